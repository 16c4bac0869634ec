"""Tickets that a program or the calendar files."""

import uuid
from datetime import datetime, tzinfo
from operator import attrgetter

from django.db import models
from django.utils import timezone

from tickets.core import cron
from tickets.core.lifecycle import FINISHED
from tickets.models.project import Project
from tickets.models.ticket import Ticket


class Schedule(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="schedules")
    name = models.SlugField()
    cron = models.CharField(max_length=cron.LONGEST)
    title = models.TextField()
    body = models.TextField(blank=True)
    labels = models.TextField(blank=True)
    next_at = models.DateTimeField()
    zone = models.CharField(max_length=64, blank=True, help_text="In which `next_at` was worked out")

    class Meta:
        ordering = ("project__name", "name")
        constraints = (models.UniqueConstraint("project", "name", name="one_schedule_per_name"),)

    def __str__(self) -> str:
        return self.name

    @property
    def in_words(self) -> str:
        return cron.in_words(self.cron)

    def next_in(self, zone: tzinfo) -> datetime:
        """The next tick stores a change of the zone."""
        due = self.next_at if self.zone == str(zone) else cron.next_time(self.cron, timezone.now(), zone)
        return due.astimezone(zone)

    @property
    def last_filing(self) -> "Filing | None":
        return self.filings.select_related("issue__project").last()

    @property
    def obstacle(self) -> str:
        """Why it would file nothing now."""
        if not (last := self.last_filing) or (last.issue.status in FINISHED if last.issue else last.is_done):
            return ""
        return f"Its last ticket, {last.issue}, is not finished." if last.issue else "Its last ticket is being filed."


class Filing(models.Model):
    """The wish for one ticket. However often it is carried out, through crashes and lost replies, it makes one."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="filings")
    schedule = models.ForeignKey(Schedule, models.SET_NULL, null=True, related_name="filings")
    is_scheduled = models.BooleanField(default=False, help_text="It stays so when its schedule is removed")
    actor = models.CharField(max_length=255)
    name = models.CharField(max_length=255, blank=True, help_text="The caller's idempotency key")
    title = models.TextField()
    body = models.TextField(blank=True)
    labels = models.TextField(blank=True)
    backlog = models.BooleanField(default=False)
    plan_first = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    key = models.UUIDField(default=uuid.uuid4, help_text="Marks its issue, so that it is opened once")
    tried_at = models.DateTimeField(null=True)
    look_since = models.DateTimeField(null=True)
    issue = models.ForeignKey(Ticket, models.SET_NULL, null=True, related_name="filings")
    is_done = models.BooleanField(default=False)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.title

    wish = property(attrgetter("title", "body", "labels", "backlog", "plan_first"))
