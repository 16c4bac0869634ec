"""Whose words count, and reading what they wrote."""

from functools import cache

from tickets import lifecycle, outbox
from tickets.core.text import as_seen, shorten
from tickets.hosts.base import Host
from tickets.models import Project, Ticket, locked
from tickets.models.fields import lines

LONGEST_NOTE = 20_000


def refusal_of(stranger: str) -> str:
    return f"Only you can start it: {stranger} has no write access that Forge can see, and is not in trusted_users."


class Trust:
    """Made for one step, so that a right that is withdrawn is not remembered."""

    def __init__(self, project: Project, host: Host) -> None:
        self.host = host
        self.listed = {login.casefold() for login in lines(project.trusted_users)}
        self.can_write = cache(host.can_write)

    def __contains__(self, login: str) -> bool:
        return bool(login) and (login.casefold() in self.listed or self.can_write(login))

    def read_comments(self, ticket: Ticket) -> None:
        """Keep trusted people's new comments as notes. A note is never changed: others may edit a comment."""
        known = set(ticket.notes.values_list("host_id", flat=True))
        fresh = [c for c in self.host.comments(ticket.number) if c.id not in known and not outbox.is_forges_own(c.body)]
        for comment in fresh:
            if (text := shorten(as_seen(comment.body), LONGEST_NOTE)) and comment.author in self:
                with locked():
                    ticket = Ticket.objects.get(pk=ticket.pk)
                    fields = {"author": comment.author, "text": text}
                    if ticket.notes.get_or_create(host_id=comment.id, defaults=fields)[1]:
                        lifecycle.ask_for_triage(ticket, f"{comment.author} commented.", always=True)
