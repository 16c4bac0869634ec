import hashlib
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from django.db import models
from django.utils import timezone

from agents.gates.recipes import Recipe
from tickets.core.evidence import USUAL_TEST_PATHS, Limits, Paths
from tickets.models import project_state
from tickets.models.fields import EncryptedField, lines
from tickets.models.settings import groups
from tickets.models.settings.fields import Setting
from tickets.models.settings.groups import Budgets

if TYPE_CHECKING:
    from tickets.models.refused_host import RefusedHost
    from tickets.models.ticket import Ticket

__all__ = ["SETTINGS", "Budgets", "Project"]


class Project(
    groups.MergeSettings,
    groups.CommitSettings,
    groups.GateSettings,
    groups.EvidenceSettings,
    groups.PreviewSettings,
    groups.ApprovalSettings,
    groups.AgentSettings,
    groups.RuleSettings,
    groups.PackageSettings,
    groups.ShippingSettings,
    groups.Budgets,
    groups.EnvironmentSettings,
    groups.ConfinementSettings,
    groups.HostSettings,
    groups.TimingSettings,
    groups.OtherSettings,
    project_state.PollingState,
    project_state.FailureState,
    project_state.BaseBranchState,
    project_state.TrainState,
    project_state.RecipeState,
    project_state.ReleaseState,
):
    """A repository that Forge works on. Its own fields say how to reach it; its bases hold settings and state."""

    name = models.SlugField(unique=True)
    host = models.CharField(max_length=20)
    source = models.TextField(help_text="The repository's web address, or its folder")
    token = EncryptedField(blank=True)
    login = models.CharField(max_length=255, blank=True, help_text="The token's user")

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name

    chores = property(attrgetter("step_requests"))  # its name in the first release

    @property
    def issues(self) -> models.QuerySet["Ticket"]:
        """The tickets that are issues. Look an issue's number up here, since a pull request may have the same one."""
        return self.tickets.filter(kind="issue")

    @property
    def train_size(self) -> int:
        is_suspended = self.no_trains_until and self.no_trains_until > timezone.now()
        return 1 if is_suspended else self.merge_train

    @property
    def is_without_trains(self) -> bool:
        """The owner wants them, and `train_obstacle` says why they cannot run."""
        return self.train_size < self.merge_train

    @property
    def train_branch_prefix(self) -> str:
        """It begins like a ticket's branch, so that the same CI runs for it."""
        return f"{self.branch_prefix}forge-train-"

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.setup, tuple(self.gate_commands), self.test_command)

    @property
    def agent_names(self) -> list[str]:
        return sorted({self.dev_agent, self.review_agent, self.triage_agent})

    @property
    def unpriced_agents(self) -> list[str]:
        """Those of its agents for tickets that do not say what a run costs, so that no cap counts them."""
        return sorted({self.dev_agent, self.review_agent} - {"claude"})

    def hosts_still_refused(self, ticket: "Ticket | None" = None) -> list["RefusedHost"]:
        """A ticket's, or the last check's, unless allowed since. A web server's two ports make one row."""
        rows, rules = self.refused_hosts.filter(ticket=ticket) if self.is_restricted else (), self.host_rules
        return list({str(row): row for row in rows if not row.call.is_allowed_by(rules)}.values())

    @property
    def limits(self) -> Limits:
        tests = Paths(lines(self.test_paths) or USUAL_TEST_PATHS)
        return Limits(tests, Paths(lines(self.protected_paths)), self.max_diff_lines)

    @property
    def preflight_fingerprint(self) -> str:
        """A hash of the settings that decide whether the gates can pass. It is stored, so their order must stay."""
        settings = (
            self.base,
            self.gates,
            self.setup,
            self.env,
            self.copy_files,
            self.sandbox_paths,
            self.package_gates,
            *filter(None, [self.services, self.memory_mb]),
            *([] if self.max_processes == groups.USUAL_MAX_PROCESSES else [("processes", self.max_processes)]),
            *([self.network, self.allowed_hosts] if self.is_restricted else []),
        )
        return hashlib.sha256(repr((settings, self.gate_timeout_seconds * 1.0)).encode()).hexdigest()


# Every setting by its name, in the order of groups.py.
SETTINGS: dict[str, Setting[Any]] = {field.name: field for field in Project._meta.fields if isinstance(field, Setting)}
