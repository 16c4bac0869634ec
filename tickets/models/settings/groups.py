"""Every setting of a project, in abstract models that are the sections of the settings page, in the page's order.

A field here is all that a setting needs: the page, the admin, the command line and its help are made from it.
"""

from pathlib import Path

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from agents.network.rules import Rule
from tickets.core import train
from tickets.core.packages import PackageGate, Packages
from tickets.core.text import conventional, plain
from tickets.models.fields import lines
from tickets.models.settings import parsers
from tickets.models.settings.fields import (
    AgentSetting,
    BooleanSetting,
    CharSetting,
    ChoiceSetting,
    FilesSetting,
    FloatSetting,
    IntegerSetting,
    ListSetting,
    MegabytesSetting,
    PromptSetting,
    SecretSetting,
    SmallIntegerSetting,
    TextSetting,
    VariablesSetting,
)

A_MONTH = 30 * 86400
DURATION = [MinValueValidator(0.05), MaxValueValidator(A_MONTH)]
USUAL_MAX_PROCESSES = 1000
AT_LEAST_ONE = [MinValueValidator(1)]


class MergeSettings(models.Model):
    settings_section = "Merging"

    class Merge(models.TextChoices):
        ASK = "ask"
        AUTO = "auto"

    class MergeMethod(models.TextChoices):
        REBASE = "rebase"
        SQUASH = "squash"
        MERGE = "merge"

    merge = ChoiceSetting(
        max_length=10,
        choices=Merge,
        default=Merge.ASK,
        page_labels={Merge.ASK: "Ask me first", Merge.AUTO: "Merge without asking"},
        help_text="Whether you approve merges",
    )
    merge_method = ChoiceSetting(
        max_length=10,
        choices=MergeMethod,
        default=MergeMethod.REBASE,
        checked_on_host=True,
        cli_help="How a change's commits get onto the base",
    )
    merge_train = SmallIntegerSetting(
        default=1,
        validators=[*AT_LEAST_ONE, MaxValueValidator(train.LONGEST)],
        help_text=f"How many approved changes may be tested and merged together, up to {train.LONGEST}. "
        "1 merges them one at a time",
    )
    base = CharSetting(
        max_length=255, parser=parsers.branch, checked_on_host=True, help_text="The branch that changes are merged into"
    )
    hold_labels = ListSetting(
        blank=True, default="do-not-merge\ndo not merge\nhold\nwip", help_text="One of these labels holds the merge"
    )
    approvers = ListSetting(
        blank=True, parser=parsers.logins, help_text="Logins whose approval on the host counts as yours"
    )
    commit_author = CharSetting(max_length=255, parser=parsers.author, help_text="Name <email>")

    class Meta:
        abstract = True

    def lists_approver(self, login: str) -> bool:
        return login.casefold() in map(str.casefold, lines(self.approvers))


class CommitSettings(models.Model):
    settings_section = "Branches and commits"

    class CommitStyle(models.TextChoices):
        CONVENTIONAL = "conventional"
        PLAIN = "plain"

    branch_prefix = CharSetting(
        max_length=100,
        default="feat/",
        parser=parsers.branch_prefix,
        checked_on_host=True,
        help_text="A ticket's branch is this and its number",
    )
    commit_style = ChoiceSetting(
        max_length=20,
        choices=CommitStyle,
        default=CommitStyle.CONVENTIONAL,
        page_labels={CommitStyle.CONVENTIONAL: "Conventional Commits", CommitStyle.PLAIN: "Like the base's commits"},
        cli_help="How a commit's subject is written",
    )
    sign_off = BooleanSetting(default=False, help_text="Commits end with Signed-off-by")
    signing_key = CharSetting(
        max_length=1000, blank=True, parser=parsers.signing_key, help_text="The path of an SSH key that signs commits"
    )

    class Meta:
        abstract = True

    @property
    def has_plain_commits(self) -> bool:
        return self.commit_style == self.CommitStyle.PLAIN

    def commit_message(self, written: str, fallback: str, usual_type: str = "feat") -> str:
        """An agent's or a bot's message, as it may be committed."""
        return plain(written, fallback) if self.has_plain_commits else conventional(written, fallback, usual_type)

    def own_subject(self, commit_type: str, summary: str) -> str:
        """The subject of a commit that no agent writes."""
        return summary[0].upper() + summary[1:] if self.has_plain_commits else f"{commit_type}: {summary}"


class GateSettings(models.Model):
    settings_section = "Gates and CI"

    class CISource(models.TextChoices):
        HOST = "host"
        GATES = "gates"

    gates = ListSetting(blank=True, commas_in_entries=True, help_text="Lint, test and build commands, one a line")
    setup = TextSetting(blank=True, help_text="Runs first in each new worktree")
    services = ListSetting(
        blank=True, commas_in_entries=True, help_text="Servers that run beside the agent and the gates, one a line"
    )
    ci = ChoiceSetting(
        "CI",
        max_length=10,
        choices=CISource,
        default=CISource.HOST,
        page_labels={CISource.HOST: "The host's CI", CISource.GATES: "The gates, on a clean checkout"},
        cli_help="Which checks must pass before a merge",
    )
    advisory_checks = ListSetting(
        blank=True, parser=parsers.check_names, help_text="Checks that are only shown, such as style/*"
    )
    ci_skips = ListSetting(
        blank=True, parser=parsers.path_patterns, help_text="Paths for which no CI starts, so that the gates stand in"
    )

    class Meta:
        abstract = True

    @property
    def gate_commands(self) -> list[str]:
        return lines(self.gates)

    @property
    def service_commands(self) -> list[str]:
        return lines(self.services)


class EvidenceSettings(models.Model):
    settings_section = "Evidence"

    class ProofPolicy(models.TextChoices):
        SHOW = "show"
        REQUIRE = "require"
        OFF = "off"

    test_command = TextSetting(blank=True, help_text="Runs the tests, to prove that new ones fail on the base")
    proof = ChoiceSetting(
        max_length=10,
        choices=ProofPolicy,
        default=ProofPolicy.SHOW,
        cli_help="What to do with the proof that new tests fail on the base",
    )
    test_paths = ListSetting(
        blank=True, parser=parsers.path_patterns, help_text="Patterns as in .gitignore, in place of the usual ones"
    )
    min_coverage = FloatSetting(
        default=0, validators=[MinValueValidator(0), MaxValueValidator(100)], help_text="Percent of the new lines"
    )
    coverage_reports = ListSetting(
        blank=True, parser=parsers.path_patterns, help_text="Cobertura or LCOV files, in place of the usual ones"
    )
    unscanned_paths = ListSetting(
        blank=True, parser=parsers.path_patterns, help_text="Files that may hold dummy credentials"
    )

    class Meta:
        abstract = True

    @property
    def wants_proof(self) -> bool:
        return bool(self.test_command) and self.proof != self.ProofPolicy.OFF


class PreviewSettings(models.Model):
    settings_section = "Previews"

    preview_command = TextSetting(blank=True, help_text="Serves the app on $FORGE_PORT, for pictures before and after")
    preview_paths = ListSetting(
        blank=True, parser=parsers.app_paths, help_text="The pages to photograph, in place of /"
    )
    preview_script = TextSetting(blank=True, help_text="A file of the base, or a command, that signs in or seeds data")
    preview_when = ListSetting(
        blank=True, parser=parsers.path_patterns, help_text="Only a change to one of these files gets a preview"
    )

    class Meta:
        abstract = True

    @property
    def pages_to_preview(self) -> list[str]:
        return lines(self.preview_paths) or ["/"]


class ApprovalSettings(models.Model):
    settings_section = "Changes that need you"

    protected_paths = ListSetting(
        blank=True, parser=parsers.path_patterns, help_text="A change to these always needs you"
    )
    max_diff_lines = IntegerSetting(default=2000, help_text="A larger change always needs you")
    plan_first = BooleanSetting(default=False, help_text="You approve a plan before work on a ticket begins")

    class Meta:
        abstract = True


class AgentSettings(models.Model):
    settings_section = "Agents"

    dev_agent = AgentSetting(max_length=20, default="claude", cli_help="The agent that develops")
    review_agent = AgentSetting(max_length=20, default="claude", cli_help="The agent that reviews")
    triage_agent = AgentSetting(max_length=20, default="claude", cli_help="The agent that looks at blocked tickets")
    agent_command = TextSetting(blank=True, help_text="The program behind the `command` agent")
    dev_model = CharSetting(max_length=255, default="sonnet", cli_help="The model that develops")
    review_model = CharSetting(max_length=255, default="opus", cli_help="The model that reviews")
    triage_model = CharSetting(max_length=255, default="opus", cli_help="The model that looks at blocked tickets")
    escalate_model = CharSetting(
        max_length=255, blank=True, help_text="The model for the last attempt or round before a block"
    )
    mcp_servers = ListSetting(
        "MCP servers", blank=True, help_text="The servers in the base's .mcp.json that a developer gets, by name"
    )
    web = BooleanSetting(default=False, help_text="A developer may search the web and fetch pages")
    owner_skills = ListSetting(blank=True, parser=parsers.skill_folders, help_text="Folders of your own skills")

    class Meta:
        abstract = True


class RuleSettings(models.Model):
    settings_section = "Rules and memory"

    context = PromptSetting(blank=True, help_text="What every agent should know about the project")
    dev_rules = PromptSetting(blank=True, help_text="Your rules for the developer")
    review_rules = PromptSetting(blank=True, help_text="Your rules for the reviewer")
    triage_rules = PromptSetting(blank=True, help_text="Your rules for triage")
    plan_rules = PromptSetting(blank=True, help_text="Your rules for the planner")
    docs_rules = PromptSetting(blank=True, help_text="Your rules for the docs pass")
    docs_pass = BooleanSetting(default=False, help_text="An agent updates the documentation before the gates")
    vault = TextSetting(blank=True, help_text="The folder for notes on merges, in place of FORGE_HOME/vault")

    class Meta:
        abstract = True


class PackageSettings(models.Model):
    settings_section = "Packages"

    packages = ListSetting(
        blank=True, parser=parsers.package_folders, help_text="NAME=FOLDER, one a line, in place of packages/NAME"
    )
    package_gates = ListSetting(
        blank=True,
        commas_in_entries=True,
        parser=parsers.package_commands,
        help_text="NAME=COMMAND, one a line; run when that package changes",
    )

    class Meta:
        abstract = True

    @property
    def package_map(self) -> Packages:
        return Packages({name: folder for name, _, folder in (line.partition("=") for line in lines(self.packages))})

    @property
    def gates_by_package(self) -> list[PackageGate]:
        pairs = (line.partition("=") for line in lines(self.package_gates))
        return [PackageGate(name, self.package_map.folder_of(name), command) for name, _, command in pairs]


class ShippingSettings(models.Model):
    settings_section = "After the merge"

    class PromoteWhen(models.TextChoices):
        ASKED = "asked"
        SPRINT = "sprint"
        MERGE = "merge"

    class ReleaseWhen(models.TextChoices):
        ASKED = "asked"
        PROMOTION = "promotion"

    dependency_bots = ListSetting(
        blank=True, parser=parsers.bot_logins, help_text="Logins whose pull requests are dependency updates"
    )
    promote_to = CharSetting(
        max_length=255, blank=True, parser=parsers.branch, help_text="The branch that the base is promoted to"
    )
    promote_when = ChoiceSetting(
        max_length=10,
        choices=PromoteWhen,
        default=PromoteWhen.ASKED,
        page_labels={
            PromoteWhen.ASKED: "When I ask",
            PromoteWhen.SPRINT: "At the end of a sprint",
            PromoteWhen.MERGE: "After each merge",
        },
        cli_help="When the base is promoted",
    )
    release_when = ChoiceSetting(
        max_length=10,
        choices=ReleaseWhen,
        default=ReleaseWhen.ASKED,
        page_labels={ReleaseWhen.ASKED: "When I ask", ReleaseWhen.PROMOTION: "After each promotion"},
        cli_help="When a version is released",
    )

    class Meta:
        abstract = True

    def lists_bot(self, login: str) -> bool:
        """Whether `dependency_bots` has the login, with or without the "[bot]" that GitHub adds."""
        names = {login.casefold(), login.casefold().removesuffix("[bot]")}
        return any(bot.casefold() in names for bot in lines(self.dependency_bots))


class Budgets(models.Model):
    """A project's budgets are copied to each ticket, where the owner can raise them.

    Ticket inherits these fields too, and counts what it has used of each: see `Budget` in tickets.core.lifecycle.
    """

    settings_section = "Budgets for new tickets"

    dev_attempts = SmallIntegerSetting(
        default=3, validators=AT_LEAST_ONE, help_text="Tries at a first change that passes the gates"
    )
    gate_fixes = SmallIntegerSetting(default=2, help_text="Fix runs after a red gate, in each attempt")
    review_rounds = SmallIntegerSetting(default=4, help_text="Repairs after red CI or a rejection")
    conflict_fixes = SmallIntegerSetting(default=2, help_text="Repairs after a conflict")
    resumes = SmallIntegerSetting(default=3, help_text="Resumes after a timeout")
    ticket_runs = SmallIntegerSetting(default=30, validators=AT_LEAST_ONE, help_text="Agent runs")
    ticket_usd = FloatSetting(default=20, validators=[MinValueValidator(0.001)], help_text="Dollars")

    class Meta:
        abstract = True


class EnvironmentSettings(models.Model):
    settings_section = "Environment"

    env = VariablesSetting(blank=True, help_text="NAME=value, one a line. ${FORGE_PORT} and ${FORGE_SLOT} expand")
    copy_files = FilesSetting(blank=True, help_text="Copied into each worktree and never committed")
    sandbox_paths = ListSetting(
        blank=True, parser=parsers.sandbox_paths, help_text="Shown inside the sandbox; PATH:rw is writable"
    )

    class Meta:
        abstract = True

    @property
    def environment(self) -> dict[str, str]:
        return {name: value for name, _, value in (line.partition("=") for line in lines(self.env))}

    @property
    def files_to_copy(self) -> dict[str, Path]:
        """Each file's place in a worktree, and where it comes from."""
        return {place: Path(source) for source, _, place in (line.rpartition(":") for line in lines(self.copy_files))}


class ConfinementSettings(models.Model):
    settings_section = "Network and limits"

    class Network(models.TextChoices):
        OPEN = "open"
        RESTRICTED = "restricted"

    network = ChoiceSetting(
        max_length=10,
        choices=Network,
        default=Network.OPEN,
        page_labels={Network.OPEN: "Open", Network.RESTRICTED: "Restricted to the allowed hosts"},
        cli_help="What setup, gates, services and agents can reach",
    )
    allowed_hosts = ListSetting(
        blank=True, parser=parsers.hosts, help_text="Such as pypi.org, *.example.com or 127.0.0.1:5432"
    )
    memory_mb = MegabytesSetting(
        "memory in MB", default=0, help_text="For a command with its services. With 0, only the machine's is the limit"
    )
    max_processes = IntegerSetting(default=USUAL_MAX_PROCESSES, help_text="For each command. 0 is no limit")

    class Meta:
        abstract = True

    @property
    def is_restricted(self) -> bool:
        return self.network == self.Network.RESTRICTED

    @property
    def host_rules(self) -> list[Rule]:
        return [Rule.parse(entry) for entry in lines(self.allowed_hosts)]


class HostSettings(models.Model):
    settings_section = "Host"

    ready_label = CharSetting(
        max_length=50, default="ready-to-dev", parser=parsers.label, cli_help="The label that starts a ticket"
    )
    trusted_users = ListSetting(blank=True, parser=parsers.logins, help_text="Trusted besides those with write access")
    # Only the host can parse a board's address, so ProjectForm.clean_board does it.
    board = CharSetting(max_length=255, blank=True, checked_on_host=True, help_text="A GitHub project's URL or number")
    webhook_secret = SecretSetting(
        blank=True,
        parser=parsers.signing_secret,
        folder_error="A folder on disk sends no webhooks.",
        help_text="Turns on webhooks, which must be signed with it",
    )

    class Meta:
        abstract = True


class TimingSettings(models.Model):
    settings_section = "Timing"

    poll_seconds = FloatSetting(default=10, validators=DURATION, cli_help="The time between polls of the issues")
    run_timeout_seconds = FloatSetting(default=2700, validators=DURATION, cli_help="How long an agent may run")
    silence_seconds = FloatSetting(default=600, validators=DURATION, cli_help="How long an agent may print nothing")
    gate_timeout_seconds = FloatSetting(default=1800, validators=DURATION, cli_help="How long a gate or setup may run")
    ci_timeout_seconds = FloatSetting(default=1800, validators=DURATION, cli_help="The length of one wait for CI")
    ci_waits = SmallIntegerSetting(
        default=3, validators=AT_LEAST_ONE, cli_help="Waits for CI before the pull request is pushed again"
    )
    ci_settle_seconds = FloatSetting(
        default=15,
        validators=[MinValueValidator(0), MaxValueValidator(A_MONTH)],
        cli_help="How long to wait for late checks after all have passed",
    )
    no_checks_seconds = FloatSetting(
        default=300, validators=DURATION, cli_help="How long to wait for a first check, before the gates stand in"
    )
    stall_seconds = FloatSetting(
        default=7200, validators=DURATION, cli_help="How long a pull request may stand still without a cause"
    )
    triage_delay_seconds = FloatSetting(
        default=900, validators=DURATION, cli_help="The time before triage looks at a blocked ticket"
    )

    class Meta:
        abstract = True


class OtherSettings(models.Model):
    settings_section = "More"

    rerun_flaky = BooleanSetting(default=False, help_text="Run a failed job once more before a repair")

    class Meta:
        abstract = True
