"""A call that a project's restricted network did not let through."""

from django.db import models

from agents.network.proxy import Call
from agents.network.rules import Destination, is_private
from tickets.models.project import Project
from tickets.models.ticket import Ticket


class RefusedHost(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="refused_hosts")
    ticket = models.ForeignKey(
        Ticket, models.CASCADE, null=True, related_name="refused_hosts", help_text="Empty for a check of the base"
    )
    host = models.CharField(max_length=253)
    port = models.PositiveIntegerField()
    address = models.CharField(max_length=45, blank=True, help_text="The private address that its name led to")

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return str(self.call)

    @property
    def call(self) -> Call:
        return Call(Destination(self.host, self.port), self.address)

    @property
    def is_private(self) -> bool:
        return bool(self.address) or is_private(self.host)
