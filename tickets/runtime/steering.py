"""Which of a ticket's notes an agent's run was given: in its prompt, or while it was at work."""

import time
from collections.abc import Sequence
from functools import partial

from django import db

from agents.interface import Message
from tickets import prompts
from tickets.briefing import files
from tickets.hosts.base import Host
from tickets.models import AgentRun, Note, Ticket

SECONDS_BETWEEN_LOOKS = 0.5


class Steering:
    def __init__(self, host: Host, ticket: Ticket, role: AgentRun.Role) -> None:
        self.host, self.ticket, self.role = host, ticket, role
        self.given = list(ticket.notes.all())
        self._last_sent = self.given[-1].pk if self.given else 0
        self._uploads = list(ticket.attachments.filter(address="").values_list("pk", flat=True))
        self._lacks_files = False
        self._looked_at = 0.0

    @property
    def for_prompt(self) -> list[Note]:
        """A reviewer is not told what the developer says of its change, and only a planner sees earlier plans."""
        left_out = [] if self.ticket.planning else [Note.Kind.PLAN]
        left_out += [Note.Kind.REPLY] if self.role == AgentRun.Role.REVIEW else []
        return [note for note in self.given if note.kind not in left_out]

    def new_messages(self) -> list[Message]:
        if time.monotonic() - self._looked_at < SECONDS_BETWEEN_LOOKS:
            return []
        self._looked_at = time.monotonic()
        try:
            new = list(self.ticket.notes.filter(pk__gt=self._last_sent))
            self._lacks_files |= bool(new) and self._bring_files(new)
        except db.OperationalError:  # the next look finds them
            db.connection.close()
            return []
        self._last_sent = new[-1].pk if new else self._last_sent
        return [Message(prompts.render("steer.md", note=note), partial(self._heard, note)) for note in new]

    def _bring_files(self, new: Sequence[Note]) -> bool:
        is_uploaded = self.ticket.attachments.filter(address="").exclude(pk__in=self._uploads).exists()
        return is_uploaded or any(any(files.links_in(self.host, self.ticket, note.text)) for note in new)

    def _heard(self, note: Note) -> None:
        self.mark_read([note])
        if not self._lacks_files:  # files reach a run only at its start, so another run follows
            self.given.append(note)

    def mark_read(self, notes: Sequence[Note] | None = None) -> None:
        """The developer's reading is the one that counts, so no other role's replaces it."""
        rows = Note.objects.filter(pk__in=[note.pk for note in notes or self.given])
        if notes or self.given:
            (rows if self.role == AgentRun.Role.DEVELOP else rows.filter(read_by="")).update(read_by=self.role)
