"""Who is doing what now, and what is held back."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from operator import attrgetter

from django.conf import settings
from django.db import connection, models, transaction
from django.utils import timezone

from tickets.core.snapshot import Hold, Reach, Start
from tickets.core.steps import Step
from tickets.models.fields import EncryptedField, choices
from tickets.models.project import Project
from tickets.models.pull import PullRequest
from tickets.models.ticket import Ticket

log = logging.getLogger(__name__)

SILENT_SECONDS = 30
RETIRED_AFTER = timedelta(days=1)
MAIN = "main"  # the worker that `serve` runs


class Installation(models.Model):
    """A single row."""

    url = models.TextField(blank=True, help_text="Where `serve` last listened")
    key_digest = models.CharField(max_length=64, blank=True, help_text="Tells a worker whether it has the right key")
    environment = EncryptedField(blank=True, help_text="The variables of `serve` that hold on every machine")

    def __str__(self) -> str:
        return "Forge"

    @classmethod
    def public_url(cls) -> str:
        listening = cls.objects.values_list("url", flat=True).first()
        return str(settings.FORGE_PUBLIC_URL or listening or "http://127.0.0.1:8000")


@contextmanager
def locked() -> Iterator[None]:
    """A short transaction beside which no other changes state. Nothing in it may call git or the network."""
    with transaction.atomic():
        if connection.features.has_select_for_update:  # SQLite's transactions are exclusive as they are
            Installation.objects.select_for_update().only("pk").get_or_create(pk=1)
        yield


@contextmanager
def contained(what: str) -> Iterator[None]:
    """A savepoint for work that may fail: it is then undone and logged, and the outer transaction goes on."""
    try:
        with transaction.atomic():
            yield
    except Exception:
        log.exception("%s failed.", what)


class Worker(models.Model):
    """A machine that holds worktrees and runs steps."""

    name = models.SlugField(unique=True)
    slots = models.PositiveSmallIntegerField(default=0)
    host = models.TextField(blank=True)
    home = models.TextField(blank=True, help_text="Its FORGE_HOME")
    home_id = models.CharField(max_length=32, blank=True, help_text="Tells that folder from any other")
    public_key = models.TextField(blank=True, help_text="Present while it asks for the secret key")
    sealed_key = models.TextField(blank=True, help_text="The answer, which only the asking process can open")
    serving = models.BooleanField(default=False, help_text="Off while it stops, so that no new step starts")
    beat_at = models.DateTimeField(null=True, help_text="Its last heartbeat, by the database's clock")
    steady_since = models.DateTimeField(null=True, help_text="The end of the last gap in its heartbeats")
    lost = models.BooleanField(default=False, help_text="It fell silent, so its tickets go to other machines")
    sandbox_problem = models.TextField(blank=True, help_text="Why its agents are not confined")
    ticked_at = models.DateTimeField(null=True)
    wake_at = models.DateTimeField(null=True)
    tick_asked_at = models.DateTimeField(null=True)
    tidy_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def here(cls) -> "Worker":
        return cls.objects.get_or_create(name=settings.FORGE_WORKER, defaults={"slots": settings.FORGE_WORKTREES})[0]

    @property
    def is_main(self) -> bool:
        return self.name == MAIN

    @property
    def is_here(self) -> bool:
        return bool(self.name == settings.FORGE_WORKER)

    @property
    def is_retired(self) -> bool:
        """Whether the worker has been gone for so long that the owner needs no more reminding."""
        return self.lost and not (self.beat_at and timezone.now() - self.beat_at < RETIRED_AFTER)

    @property
    def is_ticking(self) -> bool:
        """A tick in the future is not a fresh one: the clock has been set back since."""
        recent = self.ticked_at and abs(timezone.now() - self.ticked_at).total_seconds() < SILENT_SECONDS
        return bool(self.serving and recent)


class Preflight(models.Model):
    """Whether one machine can run a project's setup and gates."""

    worker = models.ForeignKey(Worker, models.CASCADE, related_name="preflights")
    project = models.ForeignKey(Project, models.CASCADE, related_name="preflights")
    fingerprint = models.CharField(max_length=64, help_text="The settings that were tried")
    problem = models.TextField(blank=True, help_text="Why it could not be run. Empty when it passed")
    failures = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint("worker", "project", name="one_preflight_per_machine"),)

    def __str__(self) -> str:
        return f"Preflight of {self.project} on {self.worker}"


class StepRequest(models.Model):
    """A step of a project that has been asked for. It is tried until it succeeds, and then the row goes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="step_requests")
    step = models.CharField(max_length=20, choices=choices(Step))
    subject = models.PositiveBigIntegerField(default=0, help_text="The id of the row that the step is about")
    actor = models.CharField(max_length=255, default="forge")
    due_at = models.DateTimeField(default=timezone.now)
    failures = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        db_table = "tickets_chore"
        ordering = ("id",)
        constraints = (models.UniqueConstraint("project", "step", "subject", name="one_chore_per_subject"),)

    def __str__(self) -> str:
        return f"{self.step} {self.project}"

    @classmethod
    def ask(cls, project: Project, step: Step, subject: int = 0, actor: str = "forge") -> None:
        """A step that is asked for while it runs will run again."""
        again = {"actor": actor, "due_at": timezone.now()}
        cls.objects.update_or_create(project=project, step=step, subject=subject, defaults=again)

    def as_start(self) -> Start:
        return Start(Step(self.step), self.project_id, step_request=self.pk)


class Job(models.Model):
    """A step that is queued or running. The row is the right to act: it goes when the step ends or is lost."""

    lane = models.CharField(max_length=300, unique=True)
    step = models.CharField(max_length=20, choices=choices(Step))
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="jobs")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="jobs")
    ticket = models.ForeignKey(Ticket, models.CASCADE, null=True, related_name="jobs")
    pull = models.ForeignKey(PullRequest, models.CASCADE, null=True, related_name="jobs")
    step_request = models.ForeignKey(StepRequest, models.SET_NULL, null=True, related_name="jobs", db_column="chore_id")
    folder = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    enqueued_at = models.DateTimeField(default=timezone.now)
    claimed = models.BooleanField(default=False)
    stop_asked = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.step} {self.ticket or self.project or self.folder}".strip()

    # The names of `step_request` in the first release.
    chore = property(attrgetter("step_request"))
    chore_id = property(attrgetter("step_request_id"))

    def as_start(self) -> Start:
        return Start(Step(self.step), self.project_id, self.ticket_id, self.pull_id, self.folder, self.step_request_id)


class Pause(models.Model):
    class Cause(models.TextChoices):
        OWNER = "owner"
        USAGE_LIMIT = "usage_limit"
        LOGIN = "login"
        CREDIT = "credit"
        UNKNOWN_MODEL = "unknown_model"
        CANNOT_START = "cannot_start"
        DAILY_CAP = "daily_cap"
        DISK = "disk"
        PREFLIGHT = "preflight"
        BLOCKS = "blocks"
        BROKEN_BASE = "broken_base"  # by the gates, where RED_BASE is by CI
        RED_BASE = "red_base"

    OF_ONE_MACHINE = (Cause.LOGIN, Cause.CANNOT_START, Cause.DISK, Cause.PREFLIGHT)

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="pauses", help_text="Empty for all")
    worker = models.ForeignKey(Worker, models.CASCADE, null=True, related_name="pauses", help_text="Empty for all")
    cause = models.CharField(max_length=20, choices=Cause)
    reason = models.TextField()
    model = models.CharField(max_length=300, blank=True, help_text="The agent and model that met the outage")
    until = models.DateTimeField(null=True)
    probe_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.reason

    @property
    def reach(self) -> Reach:
        if self.cause == self.Cause.OWNER:
            return Reach.EVERYTHING
        if self.cause == self.Cause.RED_BASE:
            return Reach.NO_STEP
        narrow = (self.Cause.DISK, self.Cause.PREFLIGHT, self.Cause.BLOCKS, self.Cause.BROKEN_BASE)
        return Reach.WORKTREES if self.cause in narrow else Reach.AGENTS

    def as_hold(self) -> Hold:
        spares_the_fix = self.cause == self.Cause.BROKEN_BASE
        return Hold(self.pk, self.reach, self.reason, self.project_id, self.probe_at, spares_the_fix, self.worker_id)
