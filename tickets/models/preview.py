"""A pull request's pages before and after its change, and the base's pictures that later previews use again."""

from django.db import models
from django.utils import timezone

from agents.preview.shots import PHONE
from tickets.models.fields import lines
from tickets.models.picture import picture_column
from tickets.models.project import Project
from tickets.models.pull import PullRequest


class BaseShot(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="base_shots")
    basis = models.CharField(max_length=64, db_index=True, help_text="A digest of all that decides how it looks")
    path = models.TextField()
    viewport = models.CharField(max_length=10)
    status = models.PositiveSmallIntegerField()
    problems = models.TextField(blank=True)
    exact = picture_column()
    picture = picture_column()
    taken_at = models.DateTimeField(default=timezone.now, help_text="The page's clock started at this time")

    def __str__(self) -> str:
        return f"{self.viewport} {self.path}"


class PagePair(models.Model):
    """One page at one width. A pull request's pairs are stored with the one that differs most first."""

    pull = models.ForeignKey(PullRequest, models.CASCADE, related_name="pairs")
    content = models.CharField(max_length=64, help_text="The pull request's content that it shows")
    path = models.TextField()
    viewport = models.CharField(max_length=10)
    has_loaded = models.BooleanField(default=True, help_text="With the change")
    is_changed = models.BooleanField(help_text="If not, it has no pictures")
    share = models.FloatField(default=0, help_text="Of the pixels, those that differ")
    problems = models.TextField(blank=True, help_text="What goes wrong with the change alone, one a line")
    notes = models.TextField(blank=True)
    before = picture_column()
    after = picture_column()
    before_excerpt = picture_column()
    after_excerpt = picture_column()
    width = models.PositiveIntegerField(default=0, help_text="Of `after`, in which the marks are")
    height = models.PositiveIntegerField(default=0)
    marks = models.TextField(blank=True, help_text="The changed areas, as an SVG path")

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"{self.path} on a {self.viewport}"

    @property
    def is_phone(self) -> bool:
        return self.viewport == PHONE

    @property
    def problem_lines(self) -> list[str]:
        return lines(self.problems)
