import datetime
import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import tickets.core.checks
import tickets.core.lifecycle
import tickets.hosts.base
import tickets.models.fields
import tickets.models.notify
import tickets.notify.services


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Installation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("url", models.TextField(blank=True, help_text="Where `serve` last listened")),
                (
                    "key_digest",
                    models.CharField(
                        blank=True, help_text="Tells a worker whether it has the right key", max_length=64
                    ),
                ),
                (
                    "environment",
                    tickets.models.fields.EncryptedField(
                        blank=True, help_text="The variables of `serve` that hold on every machine"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "destination",
                    models.CharField(db_index=True, help_text="Its key, which gives no secret away", max_length=32),
                ),
                (
                    "topic",
                    models.CharField(
                        choices=[
                            ("approval", "To approve"),
                            ("blocked", "Blocked"),
                            ("paused", "Paused"),
                            ("trouble", "In trouble"),
                            ("merged", "Merged"),
                            ("test", "Test"),
                        ],
                        max_length=10,
                    ),
                ),
                ("title", models.TextField()),
                ("body", models.TextField()),
                ("path", models.TextField(help_text="The page that it opens")),
                (
                    "held",
                    models.BooleanField(default=False, help_text="It met the quiet hours, and goes in their digest"),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "due_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, help_text="Empty once finished", null=True
                    ),
                ),
                ("tries", models.PositiveIntegerField(default=0)),
                ("tried_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True, help_text="Of the last try")),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Preferences",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "apprise_urls",
                    tickets.models.fields.EncryptedField(
                        blank=True,
                        help_text="Apprise URLs, such as ntfys://ntfy.sh/TOPIC",
                        validators=[tickets.notify.services.validate_urls],
                        verbose_name="channels",
                    ),
                ),
                ("notify_approval", models.BooleanField(default=True, verbose_name="a change needs approval")),
                (
                    "notify_blocked",
                    models.BooleanField(default=True, verbose_name="a ticket is blocked or has a question"),
                ),
                ("notify_merged", models.BooleanField(default=True, verbose_name="a change has merged")),
                ("notify_paused", models.BooleanField(default=True, verbose_name="Forge has paused itself")),
                ("notify_trouble", models.BooleanField(default=True, verbose_name="a fault keeps coming back")),
                (
                    "time_zone",
                    models.CharField(
                        blank=True,
                        help_text="Such as Europe/Paris. Empty for the machine's own",
                        max_length=64,
                        validators=[tickets.models.notify.validate_time_zone],
                    ),
                ),
                (
                    "quiet_hours",
                    models.BooleanField(default=False, help_text="Hold notifications, and then send one digest"),
                ),
                ("quiet_start", models.TimeField(default=datetime.time(22, 0), verbose_name="from")),
                ("quiet_end", models.TimeField(default=datetime.time(7, 0), verbose_name="until")),
                (
                    "heartbeat_url",
                    tickets.models.fields.EncryptedField(
                        blank=True,
                        help_text="Requested every minute while Forge runs, so that a monitor notices when it stops",
                        validators=[
                            django.core.validators.URLValidator(
                                ["http", "https"], message="Give an http:// or https:// address."
                            )
                        ],
                        verbose_name="heartbeat URL",
                    ),
                ),
                ("heartbeat_at", models.DateTimeField(editable=False, help_text="When the next one is due", null=True)),
                ("heartbeat_error", models.TextField(blank=True, editable=False)),
            ],
            options={
                "verbose_name_plural": "preferences",
            },
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "dev_attempts",
                    models.PositiveSmallIntegerField(
                        default=3,
                        help_text="Tries at a first change that passes the gates",
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "gate_fixes",
                    models.PositiveSmallIntegerField(default=2, help_text="Fix runs after a red gate, in each attempt"),
                ),
                (
                    "review_rounds",
                    models.PositiveSmallIntegerField(default=4, help_text="Repairs after red CI or a rejection"),
                ),
                ("conflict_fixes", models.PositiveSmallIntegerField(default=2, help_text="Repairs after a conflict")),
                ("resumes", models.PositiveSmallIntegerField(default=3, help_text="Resumes after a timeout")),
                (
                    "ticket_runs",
                    models.PositiveSmallIntegerField(
                        default=30, help_text="Agent runs", validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                (
                    "ticket_usd",
                    models.FloatField(
                        default=20, help_text="Dollars", validators=[django.core.validators.MinValueValidator(0.001)]
                    ),
                ),
                ("name", models.SlugField(unique=True)),
                ("host", models.CharField(max_length=20)),
                ("source", models.TextField(help_text="The repository's web address, or its folder")),
                ("token", tickets.models.fields.EncryptedField(blank=True)),
                ("login", models.CharField(blank=True, help_text="The token's user", max_length=255)),
                ("base", models.CharField(help_text="The branch that changes are merged into", max_length=255)),
                (
                    "merge",
                    models.CharField(
                        choices=[("ask", "Ask"), ("auto", "Auto")],
                        default="ask",
                        help_text="Whether you approve merges",
                        max_length=10,
                    ),
                ),
                (
                    "merge_method",
                    models.CharField(
                        choices=[("rebase", "Rebase"), ("squash", "Squash"), ("merge", "Merge")],
                        default="rebase",
                        max_length=10,
                    ),
                ),
                (
                    "ci",
                    models.CharField(
                        choices=[("host", "Host"), ("gates", "Gates")], default="host", max_length=10, verbose_name="CI"
                    ),
                ),
                ("ready_label", models.CharField(default="ready-to-dev", max_length=50)),
                ("commit_author", models.CharField(help_text="Name <email>", max_length=255)),
                ("trusted_users", models.TextField(blank=True, help_text="Trusted besides those with write access")),
                ("board", models.CharField(blank=True, help_text="A GitHub project's URL or number", max_length=255)),
                (
                    "webhook_secret",
                    tickets.models.fields.EncryptedField(
                        blank=True, help_text="Turns on webhooks, which must be signed with it"
                    ),
                ),
                ("gates", models.TextField(blank=True, help_text="Lint, test and build commands, one a line")),
                ("setup", models.TextField(blank=True, help_text="Runs first in each new worktree")),
                ("env", tickets.models.fields.EncryptedField(blank=True, help_text="NAME=value, one a line")),
                ("copy_files", models.TextField(blank=True, help_text="Copied into each worktree and never committed")),
                (
                    "sandbox_paths",
                    models.TextField(blank=True, help_text="Shown inside the sandbox; PATH:rw is writable"),
                ),
                (
                    "test_command",
                    models.TextField(blank=True, help_text="Runs the tests, to prove that new ones fail on the base"),
                ),
                (
                    "proof",
                    models.CharField(
                        choices=[("show", "Show"), ("require", "Require"), ("off", "Off")],
                        default="show",
                        max_length=10,
                    ),
                ),
                (
                    "test_paths",
                    models.TextField(blank=True, help_text="Patterns as in .gitignore, in place of the usual ones"),
                ),
                ("protected_paths", models.TextField(blank=True, help_text="A change to these always needs you")),
                ("unscanned_paths", models.TextField(blank=True, help_text="Files that may hold dummy credentials")),
                (
                    "max_diff_lines",
                    models.PositiveIntegerField(default=2000, help_text="A larger change always needs you"),
                ),
                (
                    "coverage_reports",
                    models.TextField(blank=True, help_text="Cobertura or LCOV files, in place of the usual ones"),
                ),
                (
                    "min_coverage",
                    models.FloatField(
                        default=0,
                        help_text="Percent of the new lines",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                (
                    "rerun_flaky",
                    models.BooleanField(default=False, help_text="Run a failed job once more before a repair"),
                ),
                (
                    "packages",
                    models.TextField(blank=True, help_text="NAME=FOLDER, one a line, in place of packages/NAME"),
                ),
                (
                    "package_gates",
                    models.TextField(blank=True, help_text="NAME=COMMAND, one a line; run when that package changes"),
                ),
                (
                    "docs_pass",
                    models.BooleanField(default=False, help_text="An agent updates the documentation before the gates"),
                ),
                (
                    "dependency_bots",
                    models.TextField(blank=True, help_text="Logins whose pull requests are dependency updates"),
                ),
                (
                    "promote_to",
                    models.CharField(blank=True, help_text="The branch that the base is promoted to", max_length=255),
                ),
                (
                    "promote_when",
                    models.CharField(
                        choices=[("asked", "Asked"), ("sprint", "Sprint"), ("merge", "Merge")],
                        default="asked",
                        max_length=10,
                    ),
                ),
                (
                    "release_when",
                    models.CharField(
                        choices=[("asked", "Asked"), ("promotion", "Promotion")], default="asked", max_length=10
                    ),
                ),
                ("context", models.TextField(blank=True, help_text="What every agent should know about the project")),
                ("dev_rules", models.TextField(blank=True, help_text="Your rules for the developer")),
                ("review_rules", models.TextField(blank=True, help_text="Your rules for the reviewer")),
                ("triage_rules", models.TextField(blank=True, help_text="Your rules for triage")),
                ("plan_rules", models.TextField(blank=True, help_text="Your rules for the planner")),
                ("docs_rules", models.TextField(blank=True, help_text="Your rules for the docs pass")),
                (
                    "vault",
                    models.TextField(
                        blank=True, help_text="The folder for notes on merges, in place of FORGE_HOME/vault"
                    ),
                ),
                ("dev_agent", models.CharField(default="claude", max_length=20)),
                ("review_agent", models.CharField(default="claude", max_length=20)),
                ("triage_agent", models.CharField(default="claude", max_length=20)),
                ("agent_command", models.TextField(blank=True, help_text="The program behind the `command` agent")),
                ("dev_model", models.CharField(default="sonnet", max_length=255)),
                ("review_model", models.CharField(default="opus", max_length=255)),
                ("triage_model", models.CharField(default="opus", max_length=255)),
                (
                    "poll_seconds",
                    models.FloatField(
                        default=10,
                        validators=[
                            django.core.validators.MinValueValidator(0.05),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                    ),
                ),
                (
                    "run_timeout_seconds",
                    models.FloatField(
                        default=2700,
                        validators=[
                            django.core.validators.MinValueValidator(0.05),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                    ),
                ),
                (
                    "silence_seconds",
                    models.FloatField(
                        default=600,
                        validators=[
                            django.core.validators.MinValueValidator(0.05),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                    ),
                ),
                (
                    "gate_timeout_seconds",
                    models.FloatField(
                        default=1800,
                        validators=[
                            django.core.validators.MinValueValidator(0.05),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                    ),
                ),
                (
                    "ci_timeout_seconds",
                    models.FloatField(
                        default=1800,
                        validators=[
                            django.core.validators.MinValueValidator(0.05),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                    ),
                ),
                (
                    "ci_waits",
                    models.PositiveSmallIntegerField(
                        default=3, validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                (
                    "ci_settle_seconds",
                    models.FloatField(
                        default=15,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                    ),
                ),
                (
                    "stall_seconds",
                    models.FloatField(
                        default=7200,
                        validators=[
                            django.core.validators.MinValueValidator(0.05),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                    ),
                ),
                (
                    "triage_delay_seconds",
                    models.FloatField(
                        default=900,
                        validators=[
                            django.core.validators.MinValueValidator(0.05),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                    ),
                ),
                ("sync_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("synced_to", models.DateTimeField(editable=False, help_text="By the host's clock", null=True)),
                ("full_sync_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("problem", models.TextField(blank=True, editable=False)),
                ("failures", models.PositiveIntegerField(default=0, editable=False)),
                ("quiet_until", models.DateTimeField(editable=False, null=True)),
                ("base_checked", models.CharField(blank=True, editable=False, max_length=64)),
                ("base_failures", models.TextField(blank=True, editable=False)),
                ("base_overruled", models.CharField(blank=True, editable=False, max_length=64)),
                ("gates_passed_on", models.CharField(blank=True, editable=False, max_length=64)),
                ("gates_failed_on", models.CharField(blank=True, editable=False, max_length=64)),
                ("watch_base_until", models.DateTimeField(editable=False, null=True)),
                ("pulls_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("pulls_read_to", models.DateTimeField(editable=False, null=True)),
                ("released", models.CharField(blank=True, editable=False, max_length=100)),
                ("release_url", models.TextField(blank=True, editable=False)),
                ("blocks_in_a_row", models.PositiveIntegerField(default=0, editable=False)),
            ],
            options={
                "ordering": ("name",),
            },
        ),
        migrations.CreateModel(
            name="PushKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("private_key", tickets.models.fields.EncryptedField()),
            ],
        ),
        migrations.CreateModel(
            name="PushSubscription",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(help_text="Of the endpoint, which cannot be searched", max_length=64, unique=True),
                ),
                ("endpoint", tickets.models.fields.EncryptedField()),
                ("p256dh", models.TextField()),
                ("auth", tickets.models.fields.EncryptedField()),
                ("device", models.CharField(blank=True, max_length=100)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.SlugField(unique=True)),
                ("slots", models.PositiveSmallIntegerField(default=0)),
                ("host", models.TextField(blank=True)),
                ("home", models.TextField(blank=True, help_text="Its FORGE_HOME")),
                ("home_id", models.CharField(blank=True, help_text="Tells that folder from any other", max_length=32)),
                ("public_key", models.TextField(blank=True, help_text="Present while it asks for the secret key")),
                (
                    "sealed_key",
                    models.TextField(blank=True, help_text="The answer, which only the asking process can open"),
                ),
                (
                    "serving",
                    models.BooleanField(default=False, help_text="Off while it stops, so that no new step starts"),
                ),
                ("beat_at", models.DateTimeField(help_text="Its last heartbeat, by the database's clock", null=True)),
                (
                    "steady_since",
                    models.DateTimeField(help_text="The end of the last gap in its heartbeats", null=True),
                ),
                (
                    "lost",
                    models.BooleanField(default=False, help_text="It fell silent, so its tickets go to other machines"),
                ),
                ("sandbox_problem", models.TextField(blank=True, help_text="Why its agents are not confined")),
                ("ticked_at", models.DateTimeField(null=True)),
                ("wake_at", models.DateTimeField(null=True)),
                ("tick_asked_at", models.DateTimeField(null=True)),
                ("tidy_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="LocalComment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("folder", models.TextField()),
                ("number", models.PositiveIntegerField()),
                ("on_pull", models.BooleanField()),
                ("body", models.TextField()),
            ],
            options={
                "ordering": ("id",),
                "indexes": [models.Index(fields=["folder", "number"], name="tickets_loc_folder_b89c55_idx")],
            },
        ),
        migrations.CreateModel(
            name="LocalIssue",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("folder", models.TextField()),
                ("number", models.PositiveIntegerField()),
                ("title", models.TextField()),
                ("body", models.TextField(blank=True)),
                ("labels", models.TextField(blank=True)),
                ("is_open", models.BooleanField(default=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
            options={
                "indexes": [models.Index(fields=["folder", "updated_at"], name="tickets_loc_folder_d03371_idx")],
                "constraints": [
                    models.UniqueConstraint(models.F("folder"), models.F("number"), name="one_local_issue_per_number")
                ],
            },
        ),
        migrations.CreateModel(
            name="LocalPull",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("folder", models.TextField()),
                ("number", models.PositiveIntegerField()),
                ("title", models.TextField()),
                ("body", models.TextField(blank=True)),
                ("branch", models.CharField(max_length=255)),
                ("base", models.CharField(max_length=255)),
                ("head", models.CharField(max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "open"), ("merged", "merged"), ("closed", "closed")],
                        default=tickets.hosts.base.PullState["OPEN"],
                        max_length=10,
                    ),
                ),
                ("merge_sha", models.CharField(blank=True, max_length=64)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(models.F("folder"), models.F("number"), name="one_local_pull_per_number")
                ],
            },
        ),
        migrations.CreateModel(
            name="Chore",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "step",
                    models.CharField(
                        choices=[
                            ("sync", "sync"),
                            ("deliver", "deliver"),
                            ("preflight", "preflight"),
                            ("develop", "develop"),
                            ("restore", "restore"),
                            ("release", "release"),
                            ("watch", "watch"),
                            ("check", "check"),
                            ("review", "review"),
                            ("merge", "merge"),
                            ("update", "update"),
                            ("replay", "replay"),
                            ("triage", "triage"),
                            ("tidy", "tidy"),
                            ("notify", "notify"),
                            ("plan", "plan"),
                            ("retrospect", "retrospect"),
                            ("remember", "remember"),
                            ("promote", "promote"),
                            ("tag", "tag"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "subject",
                    models.PositiveBigIntegerField(default=0, help_text="The id of the row that the step is about"),
                ),
                ("actor", models.CharField(default="forge", max_length=255)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="chores", to="tickets.project"
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="PullRequest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("url", models.TextField(blank=True)),
                ("title", models.CharField(max_length=255)),
                ("description", models.TextField(blank=True, help_text="As the host has it, or is about to")),
                ("branch", models.CharField(max_length=255)),
                ("base", models.CharField(max_length=255)),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "open"), ("merged", "merged"), ("closed", "closed")],
                        db_index=True,
                        default=tickets.hosts.base.PullState["OPEN"],
                        max_length=10,
                    ),
                ),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("is_revert", models.BooleanField(default=False)),
                ("owner_note", models.TextField(blank=True, help_text="Why the owner undid the merge")),
                ("fork", models.CharField(blank=True, help_text="Where the head leaves its base", max_length=64)),
                ("head", models.CharField(max_length=64)),
                ("content", models.CharField(max_length=64)),
                (
                    "updating_to",
                    models.CharField(blank=True, help_text="A clean update that may have been pushed", max_length=64),
                ),
                ("reviewed_content", models.CharField(blank=True, max_length=64)),
                ("approved_content", models.CharField(blank=True, max_length=64)),
                ("refused_content", models.CharField(blank=True, help_text="What a person sent back", max_length=64)),
                (
                    "owner_reason",
                    models.TextField(blank=True, help_text="Why the owner must decide, whatever the merge setting"),
                ),
                ("verdicts_missed", models.PositiveSmallIntegerField(default=0)),
                (
                    "requests_answered",
                    models.TextField(blank=True, help_text="People's reviews that have armed a repair"),
                ),
                (
                    "ci",
                    models.CharField(
                        choices=[("green", "green"), ("red", "red"), ("pending", "pending")],
                        default=tickets.core.checks.CI["PENDING"],
                        max_length=10,
                        verbose_name="CI",
                    ),
                ),
                ("ci_summary", models.TextField(blank=True)),
                ("ci_report", models.TextField(blank=True, help_text="The failed jobs and the ends of their logs")),
                (
                    "ci_excused",
                    models.BooleanField(default=False, help_text="Its failed checks failed on the base too"),
                ),
                (
                    "rerun_jobs",
                    models.TextField(blank=True, help_text="This head's failed jobs that were run once more"),
                ),
                ("ci_needs_person", models.BooleanField(default=False)),
                ("ci_since", models.DateTimeField(default=django.utils.timezone.now)),
                ("green_since", models.DateTimeField(blank=True, null=True)),
                ("ci_waits_used", models.PositiveSmallIntegerField(default=0)),
                ("replayed", models.BooleanField(default=False)),
                ("conflicted", models.BooleanField(default=False)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("poll_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("idle_since", models.DateTimeField(blank=True, null=True)),
                ("queued_at", models.DateTimeField(blank=True, null=True)),
                ("merge_at", models.DateTimeField(blank=True, null=True)),
                ("held_reason", models.TextField(blank=True)),
                ("refusal", models.TextField(blank=True)),
                (
                    "awaits",
                    models.TextField(blank=True, help_text="What will bring it up to date, where Forge may not push"),
                ),
                ("enqueued", models.BooleanField(default=False)),
                (
                    "merged_onto",
                    models.CharField(blank=True, help_text="The base's tip at the last try to merge", max_length=64),
                ),
                ("merge_sha", models.CharField(blank=True, max_length=64)),
                ("merged_at", models.DateTimeField(blank=True, null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="pulls", to="tickets.project"
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="ChangedFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField()),
                ("added", models.PositiveIntegerField()),
                ("removed", models.PositiveIntegerField()),
                ("patch", models.TextField(blank=True, help_text="Empty when it is too large to keep")),
                (
                    "pull",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="files", to="tickets.pullrequest"
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("content", models.CharField(max_length=64)),
                (
                    "verdict",
                    models.CharField(
                        choices=[("approve", "Approve"), ("request-changes", "Request Changes")], max_length=20
                    ),
                ),
                ("findings", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "pull",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="reviews", to="tickets.pullrequest"
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="Criterion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("met", models.BooleanField()),
                ("evidence", models.TextField(blank=True)),
                (
                    "review",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="criteria", to="tickets.review"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "criteria",
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Sprint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.UUIDField(default=uuid.uuid4, help_text="Marks the issue, so that it can be found again"),
                ),
                ("tried_at", models.DateTimeField(help_text="When a request left that may have opened it", null=True)),
                ("look_since", models.DateTimeField(help_text="Before that request, by the host's clock", null=True)),
                ("name", models.CharField(max_length=100)),
                ("cap_usd", models.FloatField(null=True)),
                ("capped_at", models.DateTimeField(help_text="Since when its cap holds its agents", null=True)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
                ("ending", models.TextField(blank=True, help_text="Why it ended")),
                ("facts", models.TextField(blank=True, help_text="The first part of the retrospective")),
                (
                    "tries",
                    models.PositiveSmallIntegerField(default=0, help_text="Runs that were asked for suggestions"),
                ),
                (
                    "advised",
                    models.BooleanField(default=False, help_text="A model has given its suggestions, or failed to"),
                ),
                ("problem", models.TextField(blank=True, help_text="Why there are no suggestions")),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="sprints", to="tickets.project"
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="Plan",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("title", models.CharField(max_length=100)),
                ("specification", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("planning", "Planning"),
                            ("failed", "Failed"),
                            ("drafted", "Drafted"),
                            ("accepting", "Accepting"),
                            ("accepted", "Accepted"),
                            ("discarded", "Discarded"),
                        ],
                        default="planning",
                        max_length=10,
                    ),
                ),
                ("tries", models.PositiveSmallIntegerField(default=0)),
                ("problem", models.TextField(blank=True, help_text="What was wrong with the last try")),
                (
                    "sprint_name",
                    models.CharField(blank=True, help_text="Its issues are to start as this sprint", max_length=100),
                ),
                ("cap_usd", models.FloatField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="plans", to="tickets.project"
                    ),
                ),
                (
                    "sprint",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="plan",
                        to="tickets.sprint",
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="Lesson",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[("suggested", "Suggested"), ("accepted", "Accepted"), ("dropped", "Dropped")],
                        default="suggested",
                        max_length=10,
                    ),
                ),
                (
                    "sprint",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="lessons", to="tickets.sprint"
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "dev_attempts",
                    models.PositiveSmallIntegerField(
                        default=3,
                        help_text="Tries at a first change that passes the gates",
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "gate_fixes",
                    models.PositiveSmallIntegerField(default=2, help_text="Fix runs after a red gate, in each attempt"),
                ),
                (
                    "review_rounds",
                    models.PositiveSmallIntegerField(default=4, help_text="Repairs after red CI or a rejection"),
                ),
                ("conflict_fixes", models.PositiveSmallIntegerField(default=2, help_text="Repairs after a conflict")),
                ("resumes", models.PositiveSmallIntegerField(default=3, help_text="Resumes after a timeout")),
                (
                    "ticket_runs",
                    models.PositiveSmallIntegerField(
                        default=30, help_text="Agent runs", validators=[django.core.validators.MinValueValidator(1)]
                    ),
                ),
                (
                    "ticket_usd",
                    models.FloatField(
                        default=20, help_text="Dollars", validators=[django.core.validators.MinValueValidator(0.001)]
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("issue", "issue"),
                            ("dependency", "dependency"),
                            ("promotion", "promotion"),
                            ("catch_up", "catch up"),
                            ("release", "release"),
                            ("bootstrap", "bootstrap"),
                        ],
                        default=tickets.core.lifecycle.Kind["ISSUE"],
                        max_length=10,
                    ),
                ),
                (
                    "number",
                    models.PositiveIntegerField(help_text="Its issue's, or its pull request's if it has no issue"),
                ),
                ("title", models.CharField(max_length=255)),
                ("body", models.TextField(blank=True)),
                ("priority", models.SmallIntegerField(default=0, help_text="Higher starts sooner")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("backlog", "backlog"),
                            ("ready", "ready"),
                            ("in_progress", "in progress"),
                            ("in_review", "in review"),
                            ("awaiting_approval", "awaiting approval"),
                            ("blocked", "blocked"),
                            ("merged", "merged"),
                            ("closed", "closed"),
                        ],
                        default=tickets.core.lifecycle.Status["BACKLOG"],
                        max_length=20,
                    ),
                ),
                (
                    "mode",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("armed-fix-ci", "armed-fix-ci"),
                            ("armed-fix-review", "armed-fix-review"),
                            ("armed-fix-conflict", "armed-fix-conflict"),
                            ("idle-resume", "idle-resume"),
                            ("new", "new"),
                        ],
                        max_length=20,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("url", models.TextField(blank=True)),
                ("author", models.CharField(blank=True, max_length=255)),
                ("labels", models.TextField(blank=True)),
                ("issue_open", models.BooleanField(default=True)),
                ("text_digest", models.CharField(blank=True, max_length=64)),
                ("last_labelling", models.CharField(blank=True, max_length=100)),
                (
                    "refused_labelling",
                    models.CharField(blank=True, help_text="It counts once its people are trusted", max_length=100),
                ),
                (
                    "board_move",
                    models.CharField(blank=True, help_text="The last move of its card to Todo", max_length=100),
                ),
                (
                    "board_verdict",
                    models.CharField(
                        blank=True,
                        choices=[("accepted", "Accepted"), ("refused", "Refused")],
                        help_text="On that move",
                        max_length=10,
                    ),
                ),
                ("depends_on", models.TextField(blank=True, help_text="The tickets that must merge first")),
                ("waived", models.TextField(blank=True, help_text="Those of them that the owner will not wait for")),
                (
                    "order_is_read",
                    models.BooleanField(default=False, help_text="`depends_on` is as its text and the host have it"),
                ),
                ("dead_end", models.TextField(blank=True, help_text="Why its dependencies will never be met")),
                ("slot", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("has_work", models.BooleanField(default=False, help_text="Its worker has saved work on it")),
                ("taken_over", models.BooleanField(default=False)),
                (
                    "stage",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("prepare", "prepare"),
                            ("agent", "agent"),
                            ("docs", "docs"),
                            ("gates", "gates"),
                            ("publish", "publish"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "repair",
                    models.CharField(
                        blank=True,
                        choices=[("ci", "ci"), ("review", "review"), ("conflict", "conflict")],
                        max_length=10,
                    ),
                ),
                ("feedback", models.TextField(blank=True, help_text="What the repair must act on")),
                ("setback", models.TextField(blank=True, help_text="Why the last run's work was not accepted")),
                ("conflicts", models.TextField(blank=True, help_text="Files that were left with conflict markers")),
                (
                    "session",
                    models.CharField(blank=True, help_text="The conversation that was interrupted", max_length=36),
                ),
                (
                    "before_docs",
                    models.CharField(blank=True, help_text="The files as the docs pass found them", max_length=64),
                ),
                ("documented", models.TextField(blank=True, help_text="The files that docs passes have changed")),
                ("commit_message", models.TextField(blank=True)),
                ("pr_body", models.TextField(blank=True)),
                (
                    "known_tip",
                    models.CharField(blank=True, help_text="The pushed commit that the work includes", max_length=64),
                ),
                (
                    "pushing",
                    models.CharField(blank=True, help_text="A commit that may have been pushed", max_length=64),
                ),
                (
                    "proof",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("proven", "proven"),
                            ("not proven", "not proven"),
                            ("no tests", "no tests"),
                            ("not run", "not run"),
                        ],
                        max_length=10,
                    ),
                ),
                ("proof_detail", models.TextField(blank=True)),
                ("coverage", models.FloatField(blank=True, help_text="Percent of the new lines", null=True)),
                ("evidence_tree", models.CharField(blank=True, max_length=64)),
                ("fixes_base", models.BooleanField(default=False, help_text="It may merge onto a red base")),
                (
                    "awaits_base",
                    models.BooleanField(default=False, help_text="Its gates are due again, on a newer base"),
                ),
                ("reverting", models.BooleanField(default=False, help_text="Its open pull request undoes its merge")),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("question", "question"),
                            ("attempts", "attempts"),
                            ("rounds", "rounds"),
                            ("conflicts", "conflicts"),
                            ("timeouts", "timeouts"),
                            ("spend", "spend"),
                            ("ci", "ci"),
                            ("red", "red"),
                            ("stalled", "stalled"),
                            ("verdict", "verdict"),
                            ("merge", "merge"),
                            ("error", "error"),
                            ("owner", "owner"),
                        ],
                        max_length=10,
                    ),
                ),
                ("options", models.TextField(blank=True, help_text="The answers that the agent offered")),
                ("triage_at", models.DateTimeField(blank=True, null=True)),
                ("triage_trigger", models.TextField(blank=True)),
                ("triage_passes", models.PositiveSmallIntegerField(default=0)),
                ("triage_granted", models.BooleanField(default=False)),
                ("not_before", models.DateTimeField(blank=True, null=True)),
                ("error", models.TextField(blank=True)),
                ("failed_step", models.CharField(blank=True, max_length=20)),
                ("failures", models.PositiveIntegerField(default=0, help_text="Steps that failed in a row")),
                ("faults", models.PositiveIntegerField(default=0, help_text="Those of them that were no outage")),
                ("dev_attempts_used", models.PositiveSmallIntegerField(default=0)),
                ("gate_fixes_used", models.PositiveSmallIntegerField(default=0)),
                ("review_rounds_used", models.PositiveSmallIntegerField(default=0)),
                ("conflict_fixes_used", models.PositiveSmallIntegerField(default=0)),
                ("resumes_used", models.PositiveSmallIntegerField(default=0)),
                ("ticket_runs_used", models.PositiveSmallIntegerField(default=0)),
                ("ticket_usd_used", models.FloatField(default=0)),
                ("spend_usd", models.FloatField(default=0, help_text="In all, across renewed budgets")),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tickets", to="tickets.project"
                    ),
                ),
                (
                    "waits_for",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="waiters",
                        to="tickets.ticket",
                    ),
                ),
                (
                    "worker",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="tickets",
                        to="tickets.worker",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="sprint",
            name="issue",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="opened_for_%(class)s",
                to="tickets.ticket",
            ),
        ),
        migrations.AddField(
            model_name="sprint",
            name="left_out",
            field=models.ManyToManyField(
                help_text="Strangers wrote them", related_name="left_out_of", to="tickets.ticket"
            ),
        ),
        migrations.AddField(
            model_name="sprint",
            name="tickets",
            field=models.ManyToManyField(related_name="sprints", to="tickets.ticket"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="ticket",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="pulls", to="tickets.ticket"
            ),
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author", models.CharField(max_length=255)),
                ("text", models.TextField()),
                ("host_id", models.CharField(blank=True, max_length=100)),
                ("unread", models.BooleanField(default=True, help_text="No agent has been shown it")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "ticket",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="notes", to="tickets.ticket"
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("lane", models.CharField(max_length=300, unique=True)),
                (
                    "step",
                    models.CharField(
                        choices=[
                            ("sync", "sync"),
                            ("deliver", "deliver"),
                            ("preflight", "preflight"),
                            ("develop", "develop"),
                            ("restore", "restore"),
                            ("release", "release"),
                            ("watch", "watch"),
                            ("check", "check"),
                            ("review", "review"),
                            ("merge", "merge"),
                            ("update", "update"),
                            ("replay", "replay"),
                            ("triage", "triage"),
                            ("tidy", "tidy"),
                            ("notify", "notify"),
                            ("plan", "plan"),
                            ("retrospect", "retrospect"),
                            ("remember", "remember"),
                            ("promote", "promote"),
                            ("tag", "tag"),
                        ],
                        max_length=20,
                    ),
                ),
                ("folder", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("enqueued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("claimed", models.BooleanField(default=False)),
                ("stop_asked", models.BooleanField(default=False)),
                (
                    "spare_slot",
                    models.PositiveSmallIntegerField(help_text="FORGE_SLOT in its temporary checkout", null=True),
                ),
                (
                    "chore",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="jobs", to="tickets.chore"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="tickets.project",
                    ),
                ),
                (
                    "pull",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="tickets.pullrequest",
                    ),
                ),
                (
                    "ticket",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="tickets.ticket"
                    ),
                ),
                (
                    "worker",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="tickets.worker"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HostWrite",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("labels", "Labels"),
                            ("comment", "Comment"),
                            ("pull_comment", "Pull Comment"),
                            ("close_issue", "Close Issue"),
                            ("reopen_issue", "Reopen Issue"),
                            ("describe_pull", "Describe Pull"),
                            ("close_pull", "Close Pull"),
                            ("delete_branch", "Delete Branch"),
                        ],
                        max_length=20,
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("key", models.UUIDField(default=uuid.uuid4, help_text="Marks the comment, so that it is posted once")),
                ("tries", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "pull",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="writes",
                        to="tickets.pullrequest",
                    ),
                ),
                (
                    "ticket",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="writes", to="tickets.ticket"
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("moved", "Moved"),
                            ("noted", "Noted"),
                            ("trouble", "Trouble"),
                            ("paused", "Paused"),
                            ("resumed", "Resumed"),
                            ("drafted", "Drafted"),
                            ("looked", "Looked Back"),
                        ],
                        default="noted",
                        max_length=10,
                    ),
                ),
                ("actor", models.CharField(default="forge", max_length=255)),
                (
                    "old_status",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("backlog", "backlog"),
                            ("ready", "ready"),
                            ("in_progress", "in progress"),
                            ("in_review", "in review"),
                            ("awaiting_approval", "awaiting approval"),
                            ("blocked", "blocked"),
                            ("merged", "merged"),
                            ("closed", "closed"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "new_status",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("backlog", "backlog"),
                            ("ready", "ready"),
                            ("in_progress", "in progress"),
                            ("in_review", "in review"),
                            ("awaiting_approval", "awaiting approval"),
                            ("blocked", "blocked"),
                            ("merged", "merged"),
                            ("closed", "closed"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("question", "question"),
                            ("attempts", "attempts"),
                            ("rounds", "rounds"),
                            ("conflicts", "conflicts"),
                            ("timeouts", "timeouts"),
                            ("spend", "spend"),
                            ("ci", "ci"),
                            ("red", "red"),
                            ("stalled", "stalled"),
                            ("verdict", "verdict"),
                            ("merge", "merge"),
                            ("error", "error"),
                            ("owner", "owner"),
                        ],
                        max_length=10,
                    ),
                ),
                ("text", models.TextField()),
                ("page", models.CharField(blank=True, help_text="Of its plan or its sprint", max_length=100)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="tickets.project",
                    ),
                ),
                (
                    "ticket",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="tickets.ticket",
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.UUIDField(default=uuid.uuid4, help_text="Marks the issue, so that it can be found again"),
                ),
                ("tried_at", models.DateTimeField(help_text="When a request left that may have opened it", null=True)),
                ("look_since", models.DateTimeField(help_text="Before that request, by the host's clock", null=True)),
                ("number", models.PositiveSmallIntegerField(help_text="Within its plan")),
                ("title", models.CharField(max_length=255)),
                ("goal", models.TextField()),
                ("criteria", models.TextField(help_text="One a line")),
                ("done", models.TextField(help_text="Its definition of done")),
                ("depends_on", models.ManyToManyField(related_name="dependants", to="tickets.draft")),
                (
                    "plan",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="drafts", to="tickets.plan"
                    ),
                ),
                (
                    "issue",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="opened_for_%(class)s",
                        to="tickets.ticket",
                    ),
                ),
            ],
            options={
                "ordering": ("number",),
            },
        ),
        migrations.CreateModel(
            name="AgentRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("worker", models.CharField(max_length=50)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("develop", "Develop"),
                            ("review", "Review"),
                            ("triage", "Triage"),
                            ("docs", "Docs"),
                            ("plan", "Plan"),
                            ("retrospect", "Retrospect"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "mode",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("armed-fix-ci", "armed-fix-ci"),
                            ("armed-fix-review", "armed-fix-review"),
                            ("armed-fix-conflict", "armed-fix-conflict"),
                            ("idle-resume", "idle-resume"),
                            ("new", "new"),
                        ],
                        max_length=20,
                    ),
                ),
                ("agent", models.CharField(max_length=20)),
                ("model", models.CharField(max_length=255)),
                ("started_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "ending",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("replied", "replied"),
                            ("no_reply", "no reply"),
                            ("over_budget", "over budget"),
                            ("timed_out", "timed out"),
                            ("stopped", "stopped"),
                            ("session_gone", "session gone"),
                            ("overloaded", "overloaded"),
                            ("usage_limit", "usage limit"),
                            ("login", "login"),
                            ("credit", "credit"),
                            ("unknown_model", "unknown model"),
                            ("cannot_start", "cannot start"),
                        ],
                        max_length=20,
                    ),
                ),
                ("detail", models.TextField(blank=True)),
                ("cost_usd", models.FloatField(help_text="Empty when the agent did not say", null=True)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="runs", to="tickets.job"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        help_text="If it has no ticket",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="tickets.project",
                    ),
                ),
                (
                    "ticket",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="tickets.ticket"
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="TranscriptStep",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("said", "said"), ("tool", "tool"), ("result", "result"), ("notice", "notice")],
                        max_length=10,
                    ),
                ),
                ("text", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="steps", to="tickets.agentrun"
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Preflight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fingerprint", models.CharField(help_text="The settings that were tried", max_length=64)),
                ("problem", models.TextField(blank=True, help_text="Why it could not be run. Empty when it passed")),
                ("failures", models.PositiveIntegerField(default=0)),
                ("retry_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="preflights", to="tickets.project"
                    ),
                ),
                (
                    "worker",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="preflights", to="tickets.worker"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("owner", "Owner"),
                            ("usage_limit", "Usage Limit"),
                            ("login", "Login"),
                            ("credit", "Credit"),
                            ("unknown_model", "Unknown Model"),
                            ("cannot_start", "Cannot Start"),
                            ("daily_cap", "Daily Cap"),
                            ("disk", "Disk"),
                            ("preflight", "Preflight"),
                            ("blocks", "Blocks"),
                            ("broken_base", "Broken Base"),
                            ("red_base", "Red Base"),
                        ],
                        max_length=20,
                    ),
                ),
                ("reason", models.TextField()),
                (
                    "model",
                    models.CharField(blank=True, help_text="The agent and model that met the outage", max_length=300),
                ),
                ("until", models.DateTimeField(null=True)),
                ("probe_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        help_text="Empty for all",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pauses",
                        to="tickets.project",
                    ),
                ),
                (
                    "worker",
                    models.ForeignKey(
                        help_text="Empty for all",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pauses",
                        to="tickets.worker",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.AddConstraint(
            model_name="chore",
            constraint=models.UniqueConstraint(
                models.F("project"), models.F("step"), models.F("subject"), name="one_chore_per_subject"
            ),
        ),
        migrations.AddConstraint(
            model_name="pullrequest",
            constraint=models.UniqueConstraint(
                models.F("project"), models.F("number"), name="one_row_per_pull_request"
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["new_status", "created_at", "kind"], name="tickets_eve_new_sta_fcf49d_idx"),
        ),
        migrations.AddConstraint(
            model_name="draft",
            constraint=models.UniqueConstraint(models.F("plan"), models.F("number"), name="one_draft_per_number"),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(fields=["number"], name="tickets_tic_number_490323_idx"),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(fields=["status", "-changed_at"], name="tickets_tic_status_27afdb_idx"),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(fields=["status", "-priority", "-number"], name="tickets_tic_status_cc0405_idx"),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(fields=["project", "status", "-changed_at"], name="tickets_tic_project_9297d5_idx"),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(
                fields=["-changed_at", "status", "project", "number", "title"], name="tickets_tic_changed_b8f440_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="ticket",
            constraint=models.UniqueConstraint(
                models.F("project"), models.F("number"), models.F("kind"), name="one_ticket_per_issue"
            ),
        ),
        migrations.AddConstraint(
            model_name="ticket",
            constraint=models.UniqueConstraint(
                models.F("worker"),
                models.F("slot"),
                condition=models.Q(("slot__isnull", False)),
                name="one_ticket_per_slot",
            ),
        ),
        migrations.AddConstraint(
            model_name="preflight",
            constraint=models.UniqueConstraint(
                models.F("worker"), models.F("project"), name="one_preflight_per_machine"
            ),
        ),
    ]
