"""Files that belong to a ticket. They are in the database, so that every worker and every backup has them."""

from django.db import models
from django.utils import timezone

from tickets.models.ticket import Ticket


class Attachment(models.Model):
    ticket = models.ForeignKey(Ticket, models.CASCADE, related_name="attachments")
    name = models.CharField(max_length=255)
    address = models.TextField(blank=True, help_text="As the ticket's text links to it. Empty for the owner's upload")
    origin = models.TextField(help_text="What it came with, in words")
    content = models.BinaryField(blank=True)
    size = models.PositiveIntegerField(default=0)
    image_type = models.CharField(max_length=20, blank=True, help_text="If its bytes are those of a plain picture")
    problem = models.TextField(blank=True, help_text="Why it is left out")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"{self.ticket.get_absolute_url()}attachments/{self.pk}/"
