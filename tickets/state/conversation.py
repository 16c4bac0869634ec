"""Brings a person's words to the developer, and its reply back to where they spoke. Call these inside `locked()`."""

from django.utils import timezone

from agents.secrets.detection import scrub
from tickets.core.comments import objection
from tickets.core.lifecycle import AWAIT_A_REPLY, Cause, Repair, Stage
from tickets.core.text import one_line
from tickets.models import HostWrite, Note, PullRequest, Ticket
from tickets.models.note import DEVELOPER
from tickets.state import outbox, transitions

LOOK_AT_THE_COMMENTS = "See the newest comments above."


def hear(ticket: Ticket, note: Note) -> None:
    """For a person's new note. While the ticket is in development, the developer finds it there by itself."""
    if pull := ticket.open_pull():
        pull.approved_content = ""  # an approval covers only what had been said by then
        if note.awaits_reply:
            pull.addressed_at = timezone.now()
        if note.awaits_reply and note.host_id:
            pull.discussed_by = "\n".join(dict.fromkeys([*pull.discussers, note.author]))
        quote_unseen(pull)
        pull.save()
    if ticket.cause in AWAIT_A_REPLY:
        go_on(ticket, f"{note.author} replied: {one_line(note.text, 300)}", note.author)
    else:
        transitions.ask_for_triage(ticket, f"{note.author} commented.", always=True)


def quote_unseen(pull: PullRequest) -> None:
    pull.objection = scrub(objection(list(pull.unseen_comments())))


def go_on(ticket: Ticket, reason: str, actor: str) -> None:
    """After an answer or a plan. Neither used up a try, so nothing is paid, and no budget is renewed."""
    ticket.setback, ticket.person_asked = "", bool(ticket.repair)
    transitions.send_to_development(ticket, reason, actor)


def send_to_developer(ticket: Ticket, pull: PullRequest) -> None:
    """The words that were gathered under review. A talk is no repair, so only its runs and their cost are paid for."""
    waiting = ticket.notes.filter(awaits_reply=True)
    authors = list(dict.fromkeys(waiting.values_list("author", flat=True)))
    reason = f"The developer looks at what {' and '.join(authors)} said."
    waiting.update(unread=False)  # should a spent budget block it, they are no call for triage, which would renew that
    pull.addressed_at, pull.approved_content, pull.reply = None, "", ""
    pull.save()
    transitions.note_repair(ticket, pull, f"{' and '.join(authors)} commented")
    ticket.repair, ticket.feedback, ticket.setback, ticket.person_asked = Repair.REVIEW, LOOK_AT_THE_COMMENTS, "", True
    transitions.send_to_development(ticket, reason)


def keep_reply(ticket: Ticket, text: str, kind: Note.Kind) -> None:
    """It is in the conversation at once, and is posted when the work that it speaks of is pushed."""
    if text and text not in ticket.unposted_reply:
        ticket.notes.create(kind=kind, author=DEVELOPER, text=text, unread=False)
        ticket.unposted_reply = f"{ticket.unposted_reply}\n\n{text}".strip()


def end_with_reply(ticket: Ticket, cause: Cause, text: str) -> None:
    """The developer has an answer or a plan, and no change. The ticket waits for the owner."""
    ticket.notes.filter(pk__lte=ticket.last_note_shown).update(awaits_reply=False)
    ticket.unposted_reply, ticket.stage = "", Stage.PREPARE
    if pull := ticket.open_pull():
        pull.addressed_at = None
        pull.save()
    transitions.block(ticket, cause, text)


def post_reply(ticket: Ticket, pull: PullRequest, news: str) -> None:
    """After a push. `news` says what was pushed, for those whom the developer left without a word. Save both rows."""
    answered = list(ticket.notes.filter(awaits_reply=True, pk__lte=ticket.last_note_shown))
    ticket.notes.filter(pk__in=[note.pk for note in answered]).update(awaits_reply=False)
    pull.addressed_at = timezone.now() if ticket.notes.filter(awaits_reply=True).exists() else None
    text, ticket.unposted_reply = ticket.unposted_reply, ""
    if not text and (answered or not ticket.is_issue):
        text = ticket.notes.create(kind=Note.Kind.REPLY, author=DEVELOPER, text=news, unread=False).text
    on_host = [note for note in answered if note.host_id]
    if not text or (answered and not on_host and ticket.is_issue):  # those who asked in Forge read it there
        return
    threads = {note.thread for note in on_host} - {""}
    is_for_pull = any(note.is_on_pull for note in on_host) if on_host else bool(ticket.repair)
    ticket.writes.create(
        kind=HostWrite.Kind.PULL_COMMENT if is_for_pull or not ticket.is_issue else HostWrite.Kind.COMMENT,
        pull=pull if is_for_pull or not ticket.is_issue else None,
        thread=threads.pop() if len(threads) == 1 else "",
        text=outbox.postable(f"**Forge:** {text}", outbox.LONGEST_ANSWER),
    )
