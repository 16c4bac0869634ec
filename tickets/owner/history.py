"""All that was said about a ticket, in order, for its page and for `ticket show`."""

from dataclasses import dataclass
from datetime import datetime

from tickets.models import Event, Note, Review, Ticket
from tickets.models.note import DEVELOPER

READERS = {"develop": "the developer", "review": "the reviewer", "triage": "triage", "docs": "the docs pass"}


@dataclass(frozen=True)
class Said:
    id: str
    at: datetime
    author: str
    text: str
    is_by_a_person: bool = False
    kind: str = Note.Kind.COMMENT
    source: str = "forge"  # or "issue", or "pull_request"
    place: str = ""
    read_by: str = ""  # a role
    is_edit: bool = False

    @property
    def where(self) -> str:
        return f"{'Edited on' if self.is_edit else 'On'} the {self.source.replace('_', ' ')}" * (self.source != "forge")

    @property
    def receipt(self) -> str:
        if not self.is_by_a_person:
            return ""
        return f"Read by {READERS[self.read_by]}" if self.read_by else "Not read yet"


def conversation(ticket: Ticket) -> list[Said]:
    verdicts = (
        Said(f"review-{review.pk}", review.created_at, "The reviewer", _verdict(review), kind="review")
        for review in Review.objects.filter(pull__ticket=ticket)
    )
    triage = (
        Said(f"event-{event.pk}", event.created_at, "Triage", event.text, kind="triage")
        for event in Event.objects.filter(ticket=ticket, actor="triage")
    )
    notes = list(ticket.notes.all())
    firsts = {note.host_id: note for note in reversed(notes)}
    said = (_of_note(note, is_edit=bool(note.host_id) and firsts[note.host_id] != note) for note in notes)
    return sorted([*said, *verdicts, *triage], key=lambda said: said.at)


def _of_note(note: Note, *, is_edit: bool) -> Said:
    author = note.author if note.is_by_a_person else "The developer" if note.author == DEVELOPER else "Forge"
    source = "pull_request" if note.is_on_pull else "issue" if note.host_id else "forge"
    facts = (note.is_by_a_person, note.kind, source, note.place, note.read_by, is_edit)
    return Said(f"note-{note.pk}", note.created_at, author, note.text, *facts)


def _verdict(review: Review) -> str:
    commit = review.content[:8]
    return f"I ask for changes to {commit}.\n\n{review.findings}" if review.findings else f"I approve {commit}."
