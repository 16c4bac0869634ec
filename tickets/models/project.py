import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from tickets.core.evidence import USUAL_TEST_PATHS, Limits, Paths
from tickets.core.packages import PackageGate, Packages
from tickets.models.fields import EncryptedField, lines

if TYPE_CHECKING:
    from tickets.models.ticket import Ticket

A_MONTH = 30 * 86400
DURATION = [MinValueValidator(0.05), MaxValueValidator(A_MONTH)]
AT_LEAST_ONE = [MinValueValidator(1)]


class Budgets(models.Model):
    """A project's budgets are copied to each ticket, where the owner can raise them."""

    dev_attempts = models.PositiveSmallIntegerField(
        default=3, validators=AT_LEAST_ONE, help_text="Tries at a first change that passes the gates"
    )
    gate_fixes = models.PositiveSmallIntegerField(default=2, help_text="Fix runs after a red gate, in each attempt")
    review_rounds = models.PositiveSmallIntegerField(default=4, help_text="Repairs after red CI or a rejection")
    conflict_fixes = models.PositiveSmallIntegerField(default=2, help_text="Repairs after a conflict")
    resumes = models.PositiveSmallIntegerField(default=3, help_text="Resumes after a timeout")
    ticket_runs = models.PositiveSmallIntegerField(default=30, validators=AT_LEAST_ONE, help_text="Agent runs")
    ticket_usd = models.FloatField(default=20, validators=[MinValueValidator(0.001)], help_text="Dollars")

    class Meta:
        abstract = True


class Project(Budgets):
    class Merge(models.TextChoices):
        ASK = "ask"
        AUTO = "auto"

    class MergeMethod(models.TextChoices):
        REBASE = "rebase"
        SQUASH = "squash"
        MERGE = "merge"

    class CISource(models.TextChoices):
        HOST = "host"
        GATES = "gates"

    class ProofPolicy(models.TextChoices):
        SHOW = "show"
        REQUIRE = "require"
        OFF = "off"

    class PromoteWhen(models.TextChoices):
        ASKED = "asked"
        SPRINT = "sprint"
        MERGE = "merge"

    class ReleaseWhen(models.TextChoices):
        ASKED = "asked"
        PROMOTION = "promotion"

    name = models.SlugField(unique=True)
    host = models.CharField(max_length=20)
    source = models.TextField(help_text="The repository's web address, or its folder")
    token = EncryptedField(blank=True)
    login = models.CharField(max_length=255, blank=True, help_text="The token's user")

    base = models.CharField(max_length=255, help_text="The branch that changes are merged into")
    merge = models.CharField(max_length=10, choices=Merge, default=Merge.ASK, help_text="Whether you approve merges")
    merge_method = models.CharField(max_length=10, choices=MergeMethod, default=MergeMethod.REBASE)
    ci = models.CharField("CI", max_length=10, choices=CISource, default=CISource.HOST)
    ready_label = models.CharField(max_length=50, default="ready-to-dev")
    hold_labels = models.TextField(
        blank=True, default="do-not-merge\ndo not merge\nhold\nwip", help_text="One of these labels holds the merge"
    )
    commit_author = models.CharField(max_length=255, help_text="Name <email>")
    trusted_users = models.TextField(blank=True, help_text="Trusted besides those with write access")
    board = models.CharField(max_length=255, blank=True, help_text="A GitHub project's URL or number")
    webhook_secret = EncryptedField(blank=True, help_text="Turns on webhooks, which must be signed with it")

    gates = models.TextField(blank=True, help_text="Lint, test and build commands, one a line")
    setup = models.TextField(blank=True, help_text="Runs first in each new worktree")
    env = EncryptedField(blank=True, help_text="NAME=value, one a line")
    copy_files = models.TextField(blank=True, help_text="Copied into each worktree and never committed")
    sandbox_paths = models.TextField(blank=True, help_text="Shown inside the sandbox; PATH:rw is writable")

    test_command = models.TextField(blank=True, help_text="Runs the tests, to prove that new ones fail on the base")
    proof = models.CharField(max_length=10, choices=ProofPolicy, default=ProofPolicy.SHOW)
    test_paths = models.TextField(blank=True, help_text="Patterns as in .gitignore, in place of the usual ones")
    protected_paths = models.TextField(blank=True, help_text="A change to these always needs you")
    unscanned_paths = models.TextField(blank=True, help_text="Files that may hold dummy credentials")
    max_diff_lines = models.PositiveIntegerField(default=2000, help_text="A larger change always needs you")
    coverage_reports = models.TextField(blank=True, help_text="Cobertura or LCOV files, in place of the usual ones")
    min_coverage = models.FloatField(
        default=0, validators=[MinValueValidator(0), MaxValueValidator(100)], help_text="Percent of the new lines"
    )
    rerun_flaky = models.BooleanField(default=False, help_text="Run a failed job once more before a repair")

    packages = models.TextField(blank=True, help_text="NAME=FOLDER, one a line, in place of packages/NAME")
    package_gates = models.TextField(blank=True, help_text="NAME=COMMAND, one a line; run when that package changes")
    docs_pass = models.BooleanField(default=False, help_text="An agent updates the documentation before the gates")

    dependency_bots = models.TextField(blank=True, help_text="Logins whose pull requests are dependency updates")
    promote_to = models.CharField(max_length=255, blank=True, help_text="The branch that the base is promoted to")
    promote_when = models.CharField(max_length=10, choices=PromoteWhen, default=PromoteWhen.ASKED)
    release_when = models.CharField(max_length=10, choices=ReleaseWhen, default=ReleaseWhen.ASKED)

    context = models.TextField(blank=True, help_text="What every agent should know about the project")
    dev_rules = models.TextField(blank=True, help_text="Your rules for the developer")
    review_rules = models.TextField(blank=True, help_text="Your rules for the reviewer")
    triage_rules = models.TextField(blank=True, help_text="Your rules for triage")
    plan_rules = models.TextField(blank=True, help_text="Your rules for the planner")
    docs_rules = models.TextField(blank=True, help_text="Your rules for the docs pass")
    vault = models.TextField(blank=True, help_text="The folder for notes on merges, in place of FORGE_HOME/vault")

    dev_agent = models.CharField(max_length=20, default="claude")
    review_agent = models.CharField(max_length=20, default="claude")
    triage_agent = models.CharField(max_length=20, default="claude")
    agent_command = models.TextField(blank=True, help_text="The program behind the `command` agent")
    dev_model = models.CharField(max_length=255, default="sonnet")
    review_model = models.CharField(max_length=255, default="opus")
    triage_model = models.CharField(max_length=255, default="opus")

    poll_seconds = models.FloatField(default=10, validators=DURATION)
    run_timeout_seconds = models.FloatField(default=2700, validators=DURATION)
    silence_seconds = models.FloatField(default=600, validators=DURATION)
    gate_timeout_seconds = models.FloatField(default=1800, validators=DURATION)
    ci_timeout_seconds = models.FloatField(default=1800, validators=DURATION)
    ci_waits = models.PositiveSmallIntegerField(default=3, validators=AT_LEAST_ONE)
    ci_settle_seconds = models.FloatField(default=15, validators=[MinValueValidator(0), MaxValueValidator(A_MONTH)])
    stall_seconds = models.FloatField(default=7200, validators=DURATION)
    triage_delay_seconds = models.FloatField(default=900, validators=DURATION)

    sync_at = models.DateTimeField(default=timezone.now, editable=False)
    synced_to = models.DateTimeField(null=True, editable=False, help_text="By the host's clock")
    full_sync_at = models.DateTimeField(default=timezone.now, editable=False)
    problem = models.TextField(blank=True, editable=False)
    failures = models.PositiveIntegerField(default=0, editable=False)
    quiet_until = models.DateTimeField(null=True, editable=False)
    base_checked = models.CharField(max_length=64, blank=True, editable=False)
    base_failures = models.TextField(blank=True, editable=False)
    base_overruled = models.CharField(max_length=64, blank=True, editable=False)  # a red tip that the owner let pass
    gates_passed_on = models.CharField(max_length=64, blank=True, editable=False)
    gates_failed_on = models.CharField(max_length=64, blank=True, editable=False)
    watch_base_until = models.DateTimeField(null=True, editable=False)
    pulls_at = models.DateTimeField(default=timezone.now, editable=False)  # the next look for bots' pull requests
    pulls_read_to = models.DateTimeField(null=True, editable=False)  # by the host's clock
    released = models.CharField(max_length=100, blank=True, editable=False)  # the last tag that Forge made
    release_url = models.TextField(blank=True, editable=False)
    blocks_in_a_row = models.PositiveIntegerField(default=0, editable=False)

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name

    @property
    def issues(self) -> models.QuerySet["Ticket"]:
        """Its tickets that are issues. Look a number up here: a pull request may have the same one."""
        return self.tickets.filter(kind="issue")

    @property
    def gate_commands(self) -> list[str]:
        return lines(self.gates)

    def lists_bot(self, login: str) -> bool:
        """With or without the "[bot]" that GitHub adds."""
        names = {login.casefold(), login.casefold().removesuffix("[bot]")}
        return any(bot.casefold() in names for bot in lines(self.dependency_bots))

    @property
    def package_map(self) -> Packages:
        return Packages({name: folder for name, _, folder in (line.partition("=") for line in lines(self.packages))})

    @property
    def gates_by_package(self) -> list[PackageGate]:
        pairs = (line.partition("=") for line in lines(self.package_gates))
        return [PackageGate(name, self.package_map.folder_of(name), command) for name, _, command in pairs]

    @property
    def environment(self) -> dict[str, str]:
        return {name: value for name, _, value in (line.partition("=") for line in lines(self.env))}

    @property
    def files_to_copy(self) -> dict[str, Path]:
        """Each file's place in a worktree, and where it comes from."""
        return {place: Path(source) for source, _, place in (line.rpartition(":") for line in lines(self.copy_files))}

    @property
    def wants_proof(self) -> bool:
        return bool(self.test_command) and self.proof != self.ProofPolicy.OFF

    @property
    def limits(self) -> Limits:
        tests = Paths(lines(self.test_paths) or USUAL_TEST_PATHS)
        return Limits(tests, Paths(lines(self.protected_paths)), self.max_diff_lines)

    @property
    def preflight_fingerprint(self) -> str:
        """Changes with the settings that decide whether the gates can pass."""
        settings = (
            self.base,
            self.gates,
            self.setup,
            self.env,
            self.copy_files,
            self.sandbox_paths,
            self.package_gates,
        )
        return hashlib.sha256(repr((settings, self.gate_timeout_seconds * 1.0)).encode()).hexdigest()
