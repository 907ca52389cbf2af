from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("bundles", "0001_initial")]

    operations = [migrations.AddField(model_name="build", name="crashes", field=models.PositiveIntegerField(default=0))]
