from typing import Any

from django.db import migrations, models


def split_reasons(apps: Any, schema_editor: Any) -> None:
    """A ticket that waits for another had its earlier reason only as the later paragraphs of its reason."""
    for ticket in apps.get_model("tickets", "Ticket").objects.exclude(waits_for=None):
        ticket.reason_before_wait = ticket.reason.partition("\n\n")[2]
        ticket.save(update_fields=["reason_before_wait"])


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
        migrations.AddField(
            model_name="ticket",
            name="reason_before_wait",
            field=models.TextField(blank=True, help_text="Its reason before triage had it wait for another"),
        ),
        migrations.AlterField(
            model_name="pullrequest",
            name="description",
            field=models.TextField(blank=True, help_text="The description as the host has it, or is about to"),
        ),
        migrations.AlterField(
            model_name="pullrequest",
            name="last_note_shown",
            field=models.PositiveBigIntegerField(default=0, help_text="The newest note that the pushed work knew of"),
        ),
        migrations.AlterField(
            model_name="pullrequest",
            name="message",
            field=models.TextField(blank=True, help_text="The message of Forge's commit, on the whole change"),
        ),
        migrations.AlterField(
            model_name="pullrequest",
            name="objection",
            field=models.TextField(blank=True, help_text="Quotes the comments that the pushed work did not know of"),
        ),
        migrations.AlterField(
            model_name="pullrequest",
            name="objection_stands",
            field=models.BooleanField(default=False, help_text="The owner has yet to answer the objection"),
        ),
        migrations.AlterField(
            model_name="pullrequest",
            name="scan",
            field=models.CharField(
                blank=True,
                choices=[
                    ("clean", "none found"),
                    ("partial", "none found, but a file was too large to scan"),
                    ("found", "something looks like a credential"),
                ],
                help_text="The result of the scan for secrets",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="pullrequest",
            name="updating_onto",
            field=models.CharField(blank=True, help_text="Where `updating_to` leaves its base", max_length=64),
        ),
        migrations.AlterField(
            model_name="ticket",
            name="board_verdict",
            field=models.CharField(
                blank=True,
                choices=[("accepted", "Accepted"), ("refused", "Refused")],
                help_text="Whether that move was made by a trusted person",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="ticket",
            name="conflicted_tree",
            field=models.CharField(blank=True, help_text="The files as the conflicting merge left them", max_length=64),
        ),
        migrations.AlterField(
            model_name="ticket",
            name="faults",
            field=models.PositiveIntegerField(default=0, help_text="The failures that were no outage"),
        ),
        migrations.AlterField(
            model_name="ticket",
            name="last_note_shown",
            field=models.PositiveBigIntegerField(default=0, help_text="The newest note that the developer was given"),
        ),
        migrations.AlterField(
            model_name="ticket",
            name="next_fork",
            field=models.CharField(
                blank=True, help_text="The commit that the work may have been moved onto", max_length=64
            ),
        ),
        migrations.AlterField(
            model_name="ticket",
            name="order_is_read",
            field=models.BooleanField(default=False, help_text="Whether `depends_on` is up to date with the host"),
        ),
        migrations.AlterField(
            model_name="ticket",
            name="owners_commits",
            field=models.TextField(blank=True, help_text="Commits made during a takeover, and not yet pushed"),
        ),
        migrations.AlterField(
            model_name="ticket",
            name="refused_labelling",
            field=models.CharField(
                blank=True, help_text="A labelling that counts once its people are trusted", max_length=100
            ),
        ),
        migrations.AlterField(
            model_name="ticket",
            name="spend_usd",
            field=models.FloatField(default=0, help_text="Dollars in all, across renewed budgets"),
        ),
        migrations.AlterField(
            model_name="ticket",
            name="waived",
            field=models.TextField(blank=True, help_text="The dependencies that the owner will not wait for"),
        ),
        migrations.AlterField(
            model_name="event",
            name="page",
            field=models.CharField(blank=True, help_text="The path of its plan's or its sprint's page", max_length=100),
        ),
        migrations.AlterField(
            model_name="notification",
            name="error",
            field=models.TextField(blank=True, help_text="Why the last try failed"),
        ),
        migrations.AlterField(
            model_name="project",
            name="synced_to",
            field=models.DateTimeField(
                editable=False, help_text="When issues were last read, by the host's clock", null=True
            ),
        ),
        migrations.AlterField(
            model_name="pushsubscription",
            name="digest",
            field=models.CharField(
                help_text="A hash of the encrypted endpoint, to find it by", max_length=64, unique=True
            ),
        ),
        migrations.AlterField(
            model_name="ticket",
            name="kind",
            field=models.CharField(
                choices=[
                    ("issue", "issue"),
                    ("dependency", "dependency"),
                    ("promotion", "promotion"),
                    ("catch_up", "catch up"),
                    ("release", "release"),
                    ("bootstrap", "bootstrap"),
                ],
                default="issue",
                max_length=20,
            ),
        ),
        migrations.RunPython(split_reasons, migrations.RunPython.noop),
    ]
