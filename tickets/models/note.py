"""A ticket's conversation."""

from django.db import models
from django.utils import timezone

FORGE, DEVELOPER = "forge", "the developer agent"  # the authors of what no person wrote


class Note(models.Model):
    """Words of a trusted person or of the developer, which later prompts carry."""

    class Kind(models.TextChoices):
        COMMENT = "comment"
        ANSWER = "answer"  # the developer's, in place of a change
        REPLY = "reply"  # the developer's, beside a change
        PLAN = "plan"

    ticket = models.ForeignKey("tickets.Ticket", models.CASCADE, related_name="notes")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.COMMENT)
    author = models.CharField(max_length=255)
    text = models.TextField()
    place = models.TextField(blank=True, help_text="The file and line of an inline comment")
    host_id = models.CharField(max_length=100, blank=True)
    thread = models.TextField(blank=True, help_text="The host's thread that it is in")
    unread = models.BooleanField(default=True, help_text="No agent has acted on it, and one is to")
    awaits_reply = models.BooleanField(default=False, help_text="It is addressed to the developer, who owes a reply")
    read_by = models.CharField(max_length=10, blank=True, help_text="The role of an agent whose model was given it")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"Note by {self.author}"

    @property
    def is_by_a_person(self) -> bool:
        return bool(self.host_id) or self.author not in (DEVELOPER, FORGE)

    @property
    def is_on_pull(self) -> bool:
        return self.host_id.startswith("pull-")
