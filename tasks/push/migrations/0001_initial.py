import django.db.models.deletion
from django.db import migrations, models

import a2a_platform.tenants.vault


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tasks", "0001_initial"),
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="PushConfig",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("url", models.CharField(max_length=2048)),
                ("scheme", models.CharField(max_length=16)),
                ("secrets", a2a_platform.tenants.vault.SealedTextField(null=True)),
                ("version", models.CharField(max_length=8)),
                ("states_only", models.BooleanField()),
                ("lane", models.BigIntegerField()),
                ("head", models.IntegerField()),
                ("cursor", models.IntegerField()),
                ("piece", models.IntegerField(db_default=0)),
                ("horizon", models.IntegerField(db_default=0)),
                ("failures", models.IntegerField(db_default=0)),
                ("since", models.BigIntegerField(null=True)),
                ("due", models.FloatField(db_default=0)),
                ("lease", models.BigIntegerField(db_default=0)),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="push_configs",
                        to="tasks.task",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("config_name", models.CharField(max_length=255, verbose_name="config")),
                ("url", models.CharField(max_length=200, verbose_name="URL")),
                ("event_id", models.CharField(max_length=80, verbose_name="event id")),
                ("kind", models.CharField(max_length=32, verbose_name="event")),
                ("first_event", models.IntegerField()),
                ("last_event", models.IntegerField()),
                ("piece", models.IntegerField()),
                ("since", models.BigIntegerField()),
                ("number", models.IntegerField(verbose_name="attempt")),
                ("manual", models.BooleanField(verbose_name="sent again by hand")),
                ("at", models.DateTimeField(verbose_name="time")),
                ("duration_ms", models.IntegerField(verbose_name="duration in ms")),
                ("status", models.IntegerField(null=True, verbose_name="HTTP status")),
                ("error", models.TextField(verbose_name="error")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("delivered", "Delivered"),
                            ("retrying", "Failed, will be retried"),
                            ("refused", "Refused, skipped"),
                            ("expired", "Failed for three days, skipped"),
                            ("gone", "Webhook stopped"),
                            ("failed", "Failed when sent again"),
                        ],
                        max_length=12,
                        verbose_name="outcome",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="webhook_attempts",
                        to="tasks.task",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
                (
                    "config",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="push.pushconfig",
                    ),
                ),
            ],
            options={
                "verbose_name": "webhook attempt",
                "verbose_name_plural": "webhook attempts",
            },
        ),
        migrations.AddIndex(
            model_name="pushconfig",
            index=models.Index(condition=models.Q(("cursor__lt", models.F("head"))), fields=["due"], name="push_owed"),
        ),
        migrations.AddConstraint(
            model_name="pushconfig",
            constraint=models.UniqueConstraint(fields=("task", "name"), name="push_config_name"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["tenant", "at"], name="push_attempt_by_tenant"),
        ),
    ]
