from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tickets", "0002_landing_check")]

    operations = [
        # Only the names in Python change. The table and its columns keep theirs.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Chore", "StepRequest"),
                migrations.AlterModelTable("StepRequest", "tickets_chore"),
                migrations.AlterField(
                    "StepRequest",
                    "project",
                    models.ForeignKey("tickets.project", models.CASCADE, related_name="step_requests"),
                ),
                migrations.RenameField("Job", "chore", "step_request"),
                migrations.AlterField(
                    "Job",
                    "step_request",
                    models.ForeignKey(
                        "tickets.steprequest", models.SET_NULL, null=True, related_name="jobs", db_column="chore_id"
                    ),
                ),
            ]
        ),
    ]
