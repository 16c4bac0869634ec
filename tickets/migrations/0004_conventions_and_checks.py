from typing import Any

import django.core.validators
import django.utils.timezone
from django.db import migrations, models
from django.db.models.functions import Cast, Concat


def keep_branches(apps: Any, schema_editor: Any) -> None:
    """Every ticket that has begun did so on feat/N, whatever `branch_prefix` becomes."""
    has_begun = models.Q(has_work=True) | models.Q(status="in_progress") | ~models.Q(known_tip="", pushing="")
    tickets = apps.get_model("tickets", "Ticket").objects.filter(
        has_begun | models.Q(pulls__isnull=False), kind="issue"
    )
    tickets.update(own_branch=Concat(models.Value("feat/"), Cast("number", models.CharField())))


class Migration(migrations.Migration):
    dependencies = [
        ("tickets", "0003_step_requests_and_reason_before_wait"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="advisory_checks",
            field=models.TextField(blank=True, help_text="Checks that are only shown, such as style/*"),
        ),
        migrations.AddField(
            model_name="project",
            name="base_failed_gates",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="project",
            name="branch_prefix",
            field=models.CharField(
                default="feat/", help_text="A ticket's branch is this and its number", max_length=100
            ),
        ),
        migrations.AddField(
            model_name="project",
            name="ci_skips",
            field=models.TextField(blank=True, help_text="Paths for which no CI starts, so that the gates stand in"),
        ),
        migrations.AddField(
            model_name="project",
            name="commit_style",
            field=models.CharField(
                choices=[("conventional", "Conventional"), ("plain", "Plain")], default="conventional", max_length=20
            ),
        ),
        migrations.AddField(
            model_name="project",
            name="no_checks_seconds",
            field=models.FloatField(
                default=300,
                validators=[
                    django.core.validators.MinValueValidator(0.05),
                    django.core.validators.MaxValueValidator(2592000),
                ],
            ),
        ),
        migrations.AddField(
            model_name="project",
            name="paced_until",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="project",
            name="sign_off",
            field=models.BooleanField(default=False, help_text="Commits end with Signed-off-by"),
        ),
        migrations.AddField(
            model_name="project",
            name="signing_key",
            field=models.CharField(blank=True, help_text="The path of an SSH key that signs commits", max_length=1000),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="approvers",
            field=models.TextField(blank=True, help_text="Who had approved it on the host before Forge's updates"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="approvers_for",
            field=models.CharField(blank=True, help_text="The commit of the last of them", max_length=64),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="ci_is_absent",
            field=models.BooleanField(default=False, help_text="No check started, so the owner must decide"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="ci_remarks",
            field=models.TextField(blank=True, help_text="How the checks fared that decide nothing"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="dismissed_approvers",
            field=models.TextField(blank=True, help_text="Those who must approve again because of an update"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="had_checks",
            field=models.BooleanField(default=False, help_text="CI has run for one of its heads"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="read_all_at",
            field=models.DateTimeField(
                default=django.utils.timezone.now, help_text="The next look that goes beyond the digest"
            ),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="revised_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="revision",
            field=models.CharField(blank=True, help_text="A digest of what the last look showed", max_length=64),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="stand_in",
            field=models.CharField(
                blank=True,
                choices=[("skipped", "skipped"), ("absent", "absent")],
                help_text="Why the gates stand in for the host's CI",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="ticket",
            name="own_branch",
            field=models.CharField(blank=True, help_text="The branch that its work began on", max_length=255),
        ),
        migrations.RunPython(keep_branches, migrations.RunPython.noop),
    ]
