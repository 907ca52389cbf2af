import datetime

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def fill(apps, schema_editor):
    apps.get_model("tenants", "ManagementKey").objects.update(life=models.F("expires_at") - models.F("created_at"))
    Consent = apps.get_model("tenants", "Consent")
    given = apps.get_model("tenants", "RefreshToken").objects.filter(revoked=None).values("application_id", "user_id")
    Consent.objects.bulk_create([Consent(**pair) for pair in given.distinct()], batch_size=1000)


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="managementkey",
            name="life",
            field=models.DurationField(default=datetime.timedelta(days=365), editable=False),
        ),
        migrations.AddField(
            model_name="tenant",
            name="record_bytes",
            field=models.BigIntegerField(default=0, editable=False),
        ),
        migrations.CreateModel(
            name="Consent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "application",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="consents",
                        to=settings.OAUTH2_PROVIDER_APPLICATION_MODEL,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="consents",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("application", "user"), name="one_consent")],
            },
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
