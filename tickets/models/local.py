"""The issue tracker of the local host. Only tickets.hosts.local reads these rows."""

from django.db import models

from tickets.core.lifecycle import PullState
from tickets.models.fields import choices


class LocalIssue(models.Model):
    folder = models.TextField()
    number = models.PositiveIntegerField()
    title = models.TextField()
    body = models.TextField(blank=True)
    labels = models.TextField(blank=True)
    is_open = models.BooleanField(default=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = (models.UniqueConstraint("folder", "number", name="one_local_issue_per_number"),)
        indexes = (models.Index(fields=("folder", "updated_at")),)

    def __str__(self) -> str:
        return self.title


class LocalPull(models.Model):
    folder = models.TextField()
    number = models.PositiveIntegerField()
    title = models.TextField()
    body = models.TextField(blank=True)
    branch = models.CharField(max_length=255)
    base = models.CharField(max_length=255)
    head = models.CharField(max_length=64)
    state = models.CharField(max_length=10, choices=choices(PullState), default=PullState.OPEN)
    merge_sha = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = (models.UniqueConstraint("folder", "number", name="one_local_pull_per_number"),)

    def __str__(self) -> str:
        return self.title


class LocalComment(models.Model):
    folder = models.TextField()
    number = models.PositiveIntegerField()
    on_pull = models.BooleanField()
    body = models.TextField()

    class Meta:
        ordering = ("id",)
        indexes = (models.Index(fields=("folder", "number")),)

    def __str__(self) -> str:
        return self.body
