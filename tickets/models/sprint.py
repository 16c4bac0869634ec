"""From a specification to its drafts, and from a sprint to its lessons."""

import hashlib
import uuid

from django.db import models
from django.utils import timezone

from tickets.models.fields import lines
from tickets.models.project import Project
from tickets.models.ticket import Ticket


class OpensAnIssue(models.Model):
    """What tickets.sprints.issues needs to open a row's issue exactly once."""

    key = models.UUIDField(default=uuid.uuid4, help_text="Marks the issue, so that it can be found again")
    tried_at = models.DateTimeField(null=True, help_text="When a request left that may have opened it")
    look_since = models.DateTimeField(null=True, help_text="Before that request, by the host's clock")
    issue = models.OneToOneField(Ticket, models.SET_NULL, null=True, related_name="opened_for_%(class)s")

    class Meta:
        abstract = True


class Sprint(OpensAnIssue):
    """Tickets that are started together, under one optional spending cap. The sprint's `issue` is its retrospective."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="sprints")
    name = models.CharField(max_length=100)
    tickets = models.ManyToManyField(Ticket, related_name="sprints")
    left_out = models.ManyToManyField(Ticket, related_name="left_out_of", help_text="Strangers wrote them")
    cap_usd = models.FloatField(null=True)
    capped_at = models.DateTimeField(null=True, help_text="Since when its cap holds its agents")
    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    ending = models.TextField(blank=True, help_text="Why it ended")
    facts = models.TextField(blank=True, help_text="The first part of the retrospective")
    tries = models.PositiveSmallIntegerField(default=0, help_text="Runs that were asked for suggestions")
    advised = models.BooleanField(default=False, help_text="A model has given its suggestions, or failed to")
    problem = models.TextField(blank=True, help_text="Why there are no suggestions")

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/sprints/{self.pk}/"


class Lesson(models.Model):
    """A model's suggestion from a retrospective. Only one that the owner has accepted reaches a prompt."""

    class State(models.TextChoices):
        SUGGESTED = "suggested"
        ACCEPTED = "accepted"
        DROPPED = "dropped"

    sprint = models.ForeignKey(Sprint, models.CASCADE, related_name="lessons")
    text = models.TextField()
    state = models.CharField(max_length=10, choices=State, default=State.SUGGESTED)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.text

    @classmethod
    def accepted_for(cls, project: Project) -> models.QuerySet["Lesson"]:
        return cls.objects.filter(sprint__project=project, state=cls.State.ACCEPTED)


class Plan(models.Model):
    """A specification, on its way to becoming issues."""

    class State(models.TextChoices):
        PLANNING = "planning"
        FAILED = "failed"
        DRAFTED = "drafted"
        ACCEPTING = "accepting"  # its issues are being opened
        ACCEPTED = "accepted"
        DISCARDED = "discarded"

    project = models.ForeignKey(Project, models.CASCADE, related_name="plans")
    title = models.CharField(max_length=100)
    specification = models.TextField()
    state = models.CharField(max_length=10, choices=State, default=State.PLANNING)
    tries = models.PositiveSmallIntegerField(default=0)
    problem = models.TextField(blank=True, help_text="What was wrong with the last try")
    sprint_name = models.CharField(max_length=100, blank=True, help_text="Its issues are to start as this sprint")
    name_for_later = models.CharField(max_length=100, blank=True, help_text="If its issues were only opened")
    cap_usd = models.FloatField(null=True)
    sprint = models.OneToOneField(Sprint, models.SET_NULL, null=True, related_name="plan")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return f"Plan {self.pk}"

    def get_absolute_url(self) -> str:
        return f"/sprints/plans/{self.pk}/"

    @property
    def situation(self) -> str:
        """Stands for what the owner accepts or discards."""
        return _digest([str(self.state), *(draft.situation for draft in self.drafts.prefetch_related("depends_on"))])


class Draft(OpensAnIssue):
    """A ticket that a plan proposes. It becomes an issue when the owner accepts the plan."""

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="drafts")
    number = models.PositiveSmallIntegerField(help_text="Within its plan")
    title = models.CharField(max_length=255)
    goal = models.TextField()
    criteria = models.TextField(help_text="One a line")
    done = models.TextField(help_text="Its definition of done")
    depends_on = models.ManyToManyField("self", symmetrical=False, related_name="dependants")

    class Meta:
        ordering = ("number",)
        constraints = (models.UniqueConstraint("plan", "number", name="one_draft_per_number"),)

    def __str__(self) -> str:
        return f"Draft {self.number}"

    @property
    def criteria_list(self) -> list[str]:
        return lines(self.criteria)

    @property
    def situation(self) -> str:
        after = [other.number for other in self.depends_on.all()]
        return _digest([self.number, self.title, self.goal, self.criteria, self.done, after])


def _digest(facts: list[object]) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
