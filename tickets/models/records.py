"""Events, agent runs and their transcripts, and the outbox of writes to the host."""

import uuid
from typing import Self

from django.db import models
from django.utils import timezone

from agents.interface import Ending, StepKind
from tickets.core.classify import ModeName
from tickets.core.lifecycle import Cause, Status
from tickets.core.wording import Spend
from tickets.models.fields import choices
from tickets.models.project import Project
from tickets.models.ticket import Ticket

REACHED_NO_MODEL = (Ending.LOGIN, Ending.CREDIT, Ending.UNKNOWN_MODEL, Ending.CANNOT_START, Ending.USAGE_LIMIT)
UNPRICED = models.Q(cost_usd=None, finished_at__isnull=False) & ~models.Q(ending__in=REACHED_NO_MODEL)


class Event(models.Model):
    """Who moved what, and why. Rows are only ever added."""

    class Kind(models.TextChoices):
        MOVED = "moved"
        NOTED = "noted"
        TROUBLE = "trouble"  # a fault that has lasted, and that Forge still retries
        PAUSED = "paused"
        RESUMED = "resumed"
        DRAFTED = "drafted"  # a plan waits for the owner
        LOOKED_BACK = "looked"  # a retrospective has opened

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="events")
    ticket = models.ForeignKey(Ticket, models.CASCADE, null=True, related_name="events")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.NOTED)
    actor = models.CharField(max_length=255, default="forge")
    old_status = models.CharField(max_length=20, choices=choices(Status), blank=True)
    new_status = models.CharField(max_length=20, choices=choices(Status), blank=True)
    cause = models.CharField(max_length=10, choices=choices(Cause), blank=True)
    text = models.TextField()
    page = models.CharField(max_length=100, blank=True, help_text="The path of its plan's or its sprint's page")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("-id",)
        indexes = (models.Index(fields=("new_status", "created_at", "kind")),)

    def __str__(self) -> str:
        return self.text

    @classmethod
    def merges(cls) -> models.QuerySet["Event"]:
        """The events of real merges. A revert that is given up also ends in `merged`, but as another kind of event."""
        return cls.objects.filter(new_status=Status.MERGED, kind=cls.Kind.MOVED)


class AgentRunQuerySet(models.QuerySet["AgentRun"]):
    def unpriced(self) -> Self:
        """Those that cost something, and did not say how much."""
        return self.filter(UNPRICED)

    def spend(self) -> Spend:
        found = self.aggregate(usd=models.Sum("cost_usd"), unpriced=models.Count("pk", filter=UNPRICED))
        return Spend(found["usd"] or 0, bool(found["unpriced"]))


class AgentRun(models.Model):
    class Role(models.TextChoices):
        DEVELOP = "develop"
        REVIEW = "review"
        TRIAGE = "triage"
        DOCS = "docs"
        PLAN = "plan"
        RETROSPECT = "retrospect"
        MEND = "mend"

    ticket = models.ForeignKey(Ticket, models.CASCADE, null=True, related_name="runs")
    project = models.ForeignKey(
        Project, models.CASCADE, null=True, related_name="runs", help_text="If it has no ticket"
    )
    job = models.ForeignKey("Job", models.SET_NULL, null=True, related_name="runs")
    worker = models.CharField(max_length=50)
    role = models.CharField(max_length=10, choices=Role)
    mode = models.CharField(max_length=20, choices=choices(ModeName), blank=True)
    agent = models.CharField(max_length=20)
    model = models.CharField(max_length=255)
    started_at = models.DateTimeField(default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(null=True)
    ending = models.CharField(max_length=20, choices=choices(Ending), blank=True)
    detail = models.TextField(blank=True)
    cost_usd = models.FloatField(null=True, help_text="Empty when the agent did not say")
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)

    objects = AgentRunQuerySet.as_manager()

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return f"{self.role} run {self.pk}"

    @property
    def performer(self) -> str:
        """Only Claude Code is known to use the model that it is given."""
        return self.model if self.agent == "claude" else f"{self.agent} agent"

    @property
    def is_unpriced(self) -> bool:
        return self.cost_usd is None and bool(self.finished_at) and self.ending not in REACHED_NO_MODEL

    @property
    def for_project(self) -> Project:
        return self.ticket.project if self.ticket else Project.objects.get(runs=self)

    @property
    def seconds(self) -> float:
        return ((self.finished_at or timezone.now()) - self.started_at).total_seconds()


class Brief(models.Model):
    """What a run was given."""

    run = models.OneToOneField(AgentRun, models.CASCADE, related_name="brief")
    system = models.TextField()
    prompt = models.TextField()
    loaded = models.TextField(blank=True, help_text="Its instructions, skills and files, one a line")

    def __str__(self) -> str:
        return f"Brief of {self.run}"


class TranscriptStep(models.Model):
    run = models.ForeignKey(AgentRun, models.CASCADE, related_name="steps")
    kind = models.CharField(max_length=10, choices=choices(StepKind))
    text = models.TextField()

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.text


class HostWrite(models.Model):
    """The outbox: a write that mirrors the database. It is tried until it goes through, and changes no state."""

    class Kind(models.TextChoices):
        LABELS = "labels"
        COMMENT = "comment"
        PULL_COMMENT = "pull_comment"
        VERDICT = "verdict"
        CLOSE_ISSUE = "close_issue"
        REOPEN_ISSUE = "reopen_issue"
        DESCRIBE_PULL = "describe_pull"
        RETITLE_PULL = "retitle_pull"
        CLOSE_PULL = "close_pull"
        MARK_MERGED = "mark_merged"
        DELETE_BRANCH = "delete_branch"

    ticket = models.ForeignKey(Ticket, models.CASCADE, related_name="writes")
    pull = models.ForeignKey("PullRequest", models.CASCADE, null=True, related_name="writes")
    kind = models.CharField(max_length=20, choices=Kind)
    text = models.TextField(blank=True)
    thread = models.TextField(blank=True, help_text="The host's thread that a comment on a pull request goes to")
    key = models.UUIDField(default=uuid.uuid4, help_text="Marks the comment, so that it is posted once")
    tries = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    due_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"{self.kind} for {self.ticket}"
