"""How workers share the work."""

from django.db import models


class Lease(models.Model):
    """One per worker, renewed by the database's clock. When it runs out, the worker's tasks go to others."""

    id = models.CharField(primary_key=True, max_length=36)
    host = models.CharField(max_length=255)
    pid = models.IntegerField()
    started_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    running = models.IntegerField(default=0)


class Turn(models.Model):
    """Counts the claims on a tenant's tasks. Of two workers that looked at the same count, one wins, so limits hold."""

    tenant = models.OneToOneField("tenants.Tenant", models.CASCADE, primary_key=True, db_constraint=False)
    number = models.BigIntegerField()
