from django.db import models
from django.utils import timezone
from django.utils.text import get_text_list


class SignInLink(models.Model):
    """An unused sign-in link. Only its digest is kept, so a copy of the database signs nobody in."""

    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-in link until {self.expires_at}"


class ApiToken(models.Model):
    class Scope(models.TextChoices):
        READ = "read", "Read: tickets and events"
        WRITE = "write", "Write: file, answer, cancel, pause"
        APPROVE = "approve", "Approve: merge and undo"

    name = models.CharField(max_length=50, unique=True)
    digest = models.CharField(max_length=64, unique=True)
    scopes = models.CharField(max_length=30, help_text="With spaces between them")
    project = models.ForeignKey(
        "tickets.Project", models.CASCADE, null=True, related_name="+", help_text="Empty for all"
    )
    created_at = models.DateTimeField(default=timezone.now)
    used_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name

    @property
    def actor(self) -> str:
        """As events name it. The one that is not stored is the local MCP server's."""
        return f"token:{self.name}" if self.pk else self.name

    @property
    def may(self) -> str:
        return f"{get_text_list(list(self.scopes.split()), 'and')} in {self.project or 'all projects'}"


class Finding(models.Model):
    """One of `doctor`'s findings from the last check in Settings. It is kept so that showing it calls no host."""

    level = models.CharField(max_length=10)
    subject = models.TextField()
    text = models.TextField()
    checked_at = models.DateTimeField()

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}"
