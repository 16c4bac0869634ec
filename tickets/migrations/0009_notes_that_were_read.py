from django.apps.registry import Apps
from django.db import migrations, models


def mark_read(apps: Apps, schema_editor: object) -> None:
    """Each run was given all the notes that there were when it began."""
    notes, runs = (apps.get_model("tickets", name).objects for name in ("Note", "AgentRun"))
    for role in ("develop", "review", "triage"):
        later = runs.filter(ticket=models.OuterRef("ticket"), role=role, started_at__gte=models.OuterRef("created_at"))
        notes.filter(models.Exists(later), read_by="").update(read_by=role)


class Migration(migrations.Migration):
    dependencies = [
        ("tickets", "0008_conversation_plans_and_adoption"),
    ]

    operations = [
        migrations.RunPython(mark_read, migrations.RunPython.noop),
    ]
