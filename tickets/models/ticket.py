import hashlib
from typing import TYPE_CHECKING

from django.db import models
from django.utils import timezone

from tickets.core.classify import DevelopmentFacts, Mode, ModeName, mode_named
from tickets.core.comments import among
from tickets.core.kinds import POLICIES, Policy, Reviewer
from tickets.core.lifecycle import ACTIVE, PLAN_LABEL, SAID_BY_THE_DEVELOPER, Budget, Cause, Kind, Stage, Status
from tickets.models.fields import choices, lines
from tickets.models.note import DEVELOPER, FORGE, Note
from tickets.models.project import Project
from tickets.models.ticket_columns import (
    BackOff,
    BlockDetails,
    Dependencies,
    DueWork,
    Evidence,
    IssueCopy,
    Planning,
    Spending,
    Workplace,
    WorkSoFar,
)

if TYPE_CHECKING:
    from tickets.models.pull import PullRequest
    from tickets.models.refused_host import RefusedHost

TICKET_KINDS = [choice for choice in choices(Kind) if choice[0] != Kind.REVERT]


class Ticket(
    IssueCopy, Dependencies, Workplace, Planning, DueWork, WorkSoFar, Evidence, BlockDetails, BackOff, Spending
):
    """An issue, and all that Forge has done about it. Only tickets.state.transitions changes its status."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="tickets")
    kind = models.CharField(max_length=20, choices=TICKET_KINDS, default=Kind.ISSUE)
    number = models.PositiveIntegerField(help_text="Its issue's, or its pull request's if it has no issue")
    title = models.CharField(max_length=255)
    body = models.TextField(blank=True)
    priority = models.SmallIntegerField(default=0, help_text="Higher starts sooner")
    model = models.CharField(max_length=100, blank=True, help_text="The owner's choice of its developer's model")

    status = models.CharField(max_length=20, choices=choices(Status), default=Status.BACKLOG)
    mode = models.CharField(max_length=20, choices=choices(ModeName), blank=True)
    reason = models.TextField(blank=True)
    changed_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)

    own_branch = models.CharField(max_length=255, blank=True, help_text="The branch that its work began on")
    fixes_base = models.BooleanField(default=False, help_text="It may merge onto a red base")
    awaits_base = models.BooleanField(default=False, help_text="Its gates are due again, on a newer base")
    base_waits = models.PositiveSmallIntegerField(default=0, help_text="Tries in a row that failed on the base too")
    reverting = models.BooleanField(default=False, help_text="Its open pull request undoes its merge")
    undo_failed = models.BooleanField(default=False, help_text="The owner has yet to accept that it is still merged")

    seen = ""  # the `situation` in which a page showed it. An action on this object is refused in any other
    seen_change = ""  # likewise the content of its pull request

    class Meta:
        constraints = (
            models.UniqueConstraint("project", "number", "kind", name="one_ticket_per_issue"),
            models.UniqueConstraint(
                "worker", "slot", condition=models.Q(slot__isnull=False), name="one_ticket_per_slot"
            ),
        )
        indexes = (
            models.Index(fields=("number",)),
            models.Index(fields=("undo_failed",), condition=models.Q(undo_failed=True), name="failed_undos"),
            models.Index(fields=("status", "-changed_at")),
            models.Index(fields=("status", "-priority", "-number")),
            models.Index(fields=("project", "status", "-changed_at")),
            models.Index(fields=("-changed_at", "status", "project", "number", "title")),  # all that a search reads
        )

    def __str__(self) -> str:
        return f"{self.project} {self.name}"

    def get_absolute_url(self) -> str:
        return f"/t/{self.project.name}/{self.key}/"

    @property
    def is_train_under_way(self) -> bool:
        return self.policy.is_train and self.status in ACTIVE

    @property
    def is_issue(self) -> bool:
        return self.kind == Kind.ISSUE

    @property
    def name(self) -> str:
        return f"#{self.number}" if self.is_issue else f"PR {self.number}"

    @property
    def key(self) -> str:
        """The ticket's name in an address or a command."""
        return str(self.number) if self.is_issue else f"pr{self.number}"

    @staticmethod
    def with_key(key: str) -> models.Q:
        is_issue = models.Q(kind=Kind.ISSUE)
        return models.Q(~is_issue if key.startswith("pr") else is_issue, number=int(key.removeprefix("pr")))

    @property
    def branch(self) -> str:
        return self.own_branch or f"{self.project.branch_prefix}{self.number}"

    @property
    def policy(self) -> Policy:
        """The policy of the pull request that the ticket has open, or would open."""
        return POLICIES[Kind.REVERT if self.reverting else Kind(self.kind)]

    @property
    def situation(self) -> str:
        """Stands for what an action of the owner's is about. Forge's own steps towards a merge do not change it."""
        is_moving = self.status in (Status.READY, Status.IN_PROGRESS, Status.IN_REVIEW) and not self.taken_over
        rest = "" if is_moving else f"{self.status} {self.changed_at}"
        rest += f" {self.pulls.count()}" if self.undo_failed else ""  # `changed_at` stays the time of the merge
        return hashlib.sha256(f"{self.started_at} {self.reverting} {rest}".encode()).hexdigest()[:16]

    @property
    def what_failed(self) -> str:
        """The output or the findings that it could not get past. Its reason has only their first line."""
        is_spent = self.cause in (Cause.ATTEMPTS, Cause.ROUNDS, Cause.CONFLICTS, Cause.SPEND)
        text = (self.setback or self.feedback).strip() if is_spent else ""
        return "" if text in self.reason else text

    def development_facts(self) -> DevelopmentFacts:
        return DevelopmentFacts(
            status=Status(self.status),
            stage=Stage(self.stage or Stage.PREPARE),
            repair=self.armed_repair,
            has_worktree=bool(self.slot),
            has_saved_work=self.has_work,
            taken_over=self.taken_over,
            priority=self.priority,
        )

    def typed_mode(self) -> Mode | None:
        """The mode that the last tick gave the ticket."""
        return mode_named(ModeName(self.mode), self.development_facts()) if self.mode else None

    def last_own_pull(self) -> "PullRequest | None":
        """The newest pull request that carries its change and is no revert, in whatever state."""
        return self.pulls.filter(is_revert=False).first()

    @property
    def issues_url(self) -> str:
        return self.url.rstrip("0123456789")

    def notes_by_people(self) -> models.QuerySet[Note]:
        return self.notes.exclude(author__in=(DEVELOPER, FORGE), host_id="")

    def untold_notes(self) -> models.QuerySet[Note]:
        """What people have said since the developer's last reply, and it must be given before the work goes on."""
        return self.notes.filter(models.Q(unread=True) | models.Q(awaits_reply=True), pk__gt=self.last_note_shown)

    @property
    def wants_plan(self) -> bool:
        is_asked = self.plan_first or self.has_label(PLAN_LABEL) or self.project.plan_first
        return is_asked and self.is_issue and not self.plan

    @property
    def has_budgets(self) -> bool:
        return POLICIES[Kind(self.kind)].reviewer is Reviewer.MODEL

    @property
    def is_answered(self) -> bool:
        """Whether an answer is all that came of it, so that its issue closes with it."""
        return self.cause == Cause.ANSWER and self.is_issue and not self.known_tip

    @property
    def developer_has_spoken(self) -> bool:
        """Whether its reason is the developer's question, answer or plan."""
        return self.cause in SAID_BY_THE_DEVELOPER

    def shown_pull(self) -> "PullRequest | None":
        """Its own change, except while that is being undone."""
        return self.pulls.filter(is_revert=self.reverting).first()

    def last_undo(self) -> "PullRequest | None":
        return self.pulls.filter(is_revert=True).first()

    @property
    def is_unattended(self) -> bool:
        """A schedule filed it, nothing has gone wrong, and no person has had a hand in it since."""
        if not self.filings.filter(is_scheduled=True).exists() or self.gate_fixes_used or self.dev_attempts_used > 1:
            return False
        has_stopped = self.events.filter(new_status__in=(Status.BLOCKED, Status.CLOSED, Status.IN_REVIEW)).exists()
        return not (has_stopped or any(note.is_by_a_person for note in self.notes.all()))

    @property
    def hosts_still_refused(self) -> "list[RefusedHost]":
        return self.project.hosts_still_refused(self)

    def open_pull(self) -> "PullRequest | None":
        return self.pulls.filter(state="open", withdrawn=False).first()

    @property
    def hold_labels(self) -> list[str]:
        """The project's hold labels that are on its issue."""
        return among(lines(self.project.hold_labels), self.label_names)

    def renew_budgets(self) -> None:
        for budget in Budget:
            setattr(self, f"{budget}_used", 0)
        self.follow_project_budgets()

    def follow_project_budgets(self) -> None:
        """Once it has started they can only grow. One that the owner has set for this ticket stays as it is."""
        for budget in set(Budget).difference(lines(self.own_budgets)):
            setattr(self, budget, max(getattr(self.project, budget), getattr(self, budget) if self.started_at else 0))
