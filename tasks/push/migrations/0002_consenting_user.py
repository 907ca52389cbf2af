from urllib.parse import urlsplit

from django.db import migrations, models


def fill(apps, schema_editor):
    from a2a_platform.tenants.grants import owner_of

    configs, attempts = (apps.get_model("push", name).objects for name in ("PushConfig", "Attempt"))
    consents = apps.get_model("tenants", "Consent").objects
    users = {
        owner_of(client_id, subject): user_id
        for client_id, subject, user_id in consents.values_list("application__client_id", "user__subject", "user")
    }
    for pk, owner in list(configs.filter(task__owner__contains=":").values_list("pk", "task__owner")):
        configs.filter(pk=pk).update(user_id=users.get(owner))
    for server in {"://".join(urlsplit(url)[:2]) for url in attempts.values_list("url", flat=True).iterator()}:
        attempts.filter(url__startswith=f"{server}/").update(url=f"{server}/…"[:200])


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0002_consent_key_life_and_record_bytes"),
        ("push", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="pushconfig",
            name="user_id",
            field=models.BigIntegerField(null=True),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
