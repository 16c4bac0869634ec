from typing import TYPE_CHECKING

from django.db import models
from django.utils import timezone

from tickets.core.classify import ModeName
from tickets.core.comments import among
from tickets.core.evidence import Proof
from tickets.core.lifecycle import Budget, Cause, Kind, Repair, Stage, Status
from tickets.core.merge_policy import ASK_BY_SETTING
from tickets.core.packages import scope_of
from tickets.models.fields import choices, lines
from tickets.models.project import Budgets, Project

if TYPE_CHECKING:
    from tickets.models.pull import PullRequest


class Ticket(Budgets):
    """An issue, and all that Forge has done about it. Only tickets.lifecycle changes its status."""

    class BoardVerdict(models.TextChoices):
        ACCEPTED = "accepted"  # until the card leaves Todo
        REFUSED = "refused"  # until its people are trusted

    project = models.ForeignKey(Project, models.CASCADE, related_name="tickets")
    kind = models.CharField(max_length=10, choices=choices(Kind), default=Kind.ISSUE)
    number = models.PositiveIntegerField(help_text="Its issue's, or its pull request's if it has no issue")
    title = models.CharField(max_length=255)
    body = models.TextField(blank=True)
    priority = models.SmallIntegerField(default=0, help_text="Higher starts sooner")

    status = models.CharField(max_length=20, choices=choices(Status), default=Status.BACKLOG)
    mode = models.CharField(max_length=20, choices=choices(ModeName), blank=True)
    reason = models.TextField(blank=True)
    changed_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)

    # The issue as the host last showed it. Sync acts on differences from this.
    url = models.TextField(blank=True)
    author = models.CharField(max_length=255, blank=True)
    labels = models.TextField(blank=True)
    issue_open = models.BooleanField(default=True)
    text_digest = models.CharField(max_length=64, blank=True)
    last_labelling = models.CharField(max_length=100, blank=True)
    refused_labelling = models.CharField(max_length=100, blank=True, help_text="It counts once its people are trusted")
    board_move = models.CharField(max_length=100, blank=True, help_text="The last move of its card to Todo")
    board_verdict = models.CharField(max_length=10, choices=BoardVerdict, blank=True, help_text="On that move")

    depends_on = models.TextField(blank=True, help_text="The tickets that must merge first")
    waived = models.TextField(blank=True, help_text="Those of them that the owner will not wait for")
    order_is_read = models.BooleanField(default=False, help_text="`depends_on` is as its text and the host have it")
    dead_end = models.TextField(blank=True, help_text="Why its dependencies will never be met")

    worker = models.ForeignKey("Worker", models.SET_NULL, null=True, blank=True, related_name="tickets")
    slot = models.PositiveSmallIntegerField(null=True, blank=True)
    has_work = models.BooleanField(default=False, help_text="Its worker has saved work on it")
    taken_over = models.BooleanField(default=False)
    handed_back = models.BooleanField(default=False, help_text="What the owner changed is still to be listed")
    owners_commits = models.TextField(blank=True, help_text="Made during a takeover, and not yet pushed")

    # The piece of development that is due, if any.
    stage = models.CharField(max_length=10, choices=choices(Stage), blank=True)
    repair = models.CharField(max_length=10, choices=choices(Repair), blank=True)
    feedback = models.TextField(blank=True, help_text="What the repair must act on")
    person_asked = models.BooleanField(default=False, help_text="The repair may end with a reply and no change")
    setback = models.TextField(blank=True, help_text="Why the last run's work was not accepted")
    conflicts = models.TextField(blank=True, help_text="Files and folders that git could not merge")
    conflicted_tree = models.CharField(max_length=64, blank=True, help_text="The files as that merge left them")
    unresolved = models.TextField(blank=True, help_text="Conflicts that the owner must look at")
    session = models.CharField(max_length=36, blank=True, help_text="The conversation that was interrupted")
    before_docs = models.CharField(max_length=64, blank=True, help_text="The files as the docs pass found them")
    documented = models.TextField(blank=True, help_text="The files that docs passes have changed")
    commit_message = models.TextField(blank=True)
    pr_body = models.TextField(blank=True)
    last_note_shown = models.PositiveBigIntegerField(default=0, help_text="The newest that the developer was given")
    fork = models.CharField(max_length=64, blank=True, help_text="The commit of the base that the work is built on")
    next_fork = models.CharField(max_length=64, blank=True, help_text="The one that it may have been moved onto")
    known_tip = models.CharField(max_length=64, blank=True, help_text="The pushed commit that the work includes")
    pushing = models.CharField(max_length=64, blank=True, help_text="A commit that may have been pushed")

    # What Forge established about its change, and the files that it was established on.
    proof = models.CharField(max_length=10, choices=choices(Proof), blank=True)
    proof_detail = models.TextField(blank=True)
    coverage = models.FloatField(null=True, blank=True, help_text="Percent of the new lines")
    evidence_tree = models.CharField(max_length=64, blank=True)
    fixes_base = models.BooleanField(default=False, help_text="It may merge onto a red base")
    awaits_base = models.BooleanField(default=False, help_text="Its gates are due again, on a newer base")
    reverting = models.BooleanField(default=False, help_text="Its open pull request undoes its merge")

    cause = models.CharField(max_length=10, choices=choices(Cause), blank=True)
    options = models.TextField(blank=True, help_text="The answers that the agent offered")
    waits_for = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="waiters")
    triage_at = models.DateTimeField(null=True, blank=True)
    triage_trigger = models.TextField(blank=True)
    triage_passes = models.PositiveSmallIntegerField(default=0)
    triage_granted = models.BooleanField(default=False)

    not_before = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)
    failed_step = models.CharField(max_length=20, blank=True)
    failures = models.PositiveIntegerField(default=0, help_text="Steps that failed in a row")
    faults = models.PositiveIntegerField(default=0, help_text="Those of them that were no outage")

    dev_attempts_used = models.PositiveSmallIntegerField(default=0)
    gate_fixes_used = models.PositiveSmallIntegerField(default=0)
    review_rounds_used = models.PositiveSmallIntegerField(default=0)
    conflict_fixes_used = models.PositiveSmallIntegerField(default=0)
    resumes_used = models.PositiveSmallIntegerField(default=0)
    ticket_runs_used = models.PositiveSmallIntegerField(default=0)
    ticket_usd_used = models.FloatField(default=0)
    spend_usd = models.FloatField(default=0, help_text="In all, across renewed budgets")

    class Meta:
        constraints = (
            models.UniqueConstraint("project", "number", "kind", name="one_ticket_per_issue"),
            models.UniqueConstraint(
                "worker", "slot", condition=models.Q(slot__isnull=False), name="one_ticket_per_slot"
            ),
        )
        indexes = (
            models.Index(fields=("number",)),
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
    def is_issue(self) -> bool:
        return self.kind == Kind.ISSUE

    @property
    def name(self) -> str:
        return f"#{self.number}" if self.is_issue else f"PR {self.number}"

    @property
    def key(self) -> str:
        """What names it in an address or a command."""
        return str(self.number) if self.is_issue else f"pr{self.number}"

    @staticmethod
    def with_key(key: str) -> models.Q:
        is_issue = models.Q(kind=Kind.ISSUE)
        return models.Q(~is_issue if key.startswith("pr") else is_issue, number=int(key.removeprefix("pr")))

    @property
    def branch(self) -> str:
        return f"feat/{self.number}"

    @property
    def label_names(self) -> list[str]:
        return lines(self.labels)

    @property
    def scope(self) -> list[str]:
        """The packages that its labels confine it to."""
        return scope_of(self.label_names)

    @property
    def awaited(self) -> list[int]:
        return [int(number) for number in lines(self.depends_on) if number not in lines(self.waived)]

    @property
    def offered_answers(self) -> list[str]:
        return lines(self.options)

    @property
    def has_special_reason(self) -> bool:
        """Whether it awaits approval for more than merge=ask."""
        return self.reason != ASK_BY_SETTING

    @property
    def armed_repair(self) -> Repair | None:
        return Repair(self.repair) if self.repair else None

    @property
    def evidence(self) -> list[str]:
        """One line for each fact."""
        proof = self.proof and f"Tests: {self.proof}. {self.proof_detail.splitlines()[0]}"
        coverage = "" if self.coverage is None else f"Coverage: the tests run {self.coverage:.0f}% of the new lines."
        return [fact for fact in (proof, coverage) if fact]

    def last_own_pull(self) -> "PullRequest | None":
        """The newest that carries its change and is no undo, in whatever state."""
        return self.pulls.filter(is_revert=False).first()

    def open_pull(self) -> "PullRequest | None":
        return self.pulls.filter(state="open", withdrawn=False).first()

    @property
    def hold_labels(self) -> list[str]:
        """Those on its issue."""
        return among(lines(self.project.hold_labels), self.label_names)

    def has_label(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.label_names)

    def limit(self, budget: Budget) -> float:
        return float(getattr(self, budget))

    def used(self, budget: Budget) -> float:
        return float(getattr(self, f"{budget}_used"))

    def is_spent(self, budget: Budget) -> bool:
        return self.used(budget) >= self.limit(budget)

    def charge(self, budget: Budget, amount: float = 1) -> None:
        setattr(self, f"{budget}_used", getattr(self, f"{budget}_used") + amount)

    def renew_budgets(self) -> None:
        for budget in Budget:
            setattr(self, f"{budget}_used", 0)
            setattr(self, budget, max(getattr(self, budget), getattr(self.project, budget)))


class Note(models.Model):
    """Words from a trusted person that every later prompt carries: a comment or an answer."""

    ticket = models.ForeignKey(Ticket, models.CASCADE, related_name="notes")
    author = models.CharField(max_length=255)
    text = models.TextField()
    place = models.TextField(blank=True, help_text="The file and line of an inline comment")
    host_id = models.CharField(max_length=100, blank=True)
    unread = models.BooleanField(default=True, help_text="No agent has been shown it")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"Note by {self.author}"
