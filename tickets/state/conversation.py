"""Brings a person's words to the developer, and its reply back to where they spoke. Call these inside `locked()`."""

from django.utils import timezone

from agents.secrets.detection import scrub
from tickets.core.comments import objection, quoted
from tickets.core.lifecycle import AWAIT_A_REPLY, Budget, Cause, Repair, Stage, Status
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
            pull.last_discussed = scrub(quoted(note))
        quote_unseen(pull)
        pull.save()
    if ticket.cause in AWAIT_A_REPLY or (note.awaits_reply and _can_reply_while_blocked(ticket)):
        go_on(ticket, f"{note.author} said: {one_line(note.text, 300)}", note.author)
    else:
        transitions.ask_for_triage(ticket, f"{note.author} commented.", always=True)


def _can_reply_while_blocked(ticket: Ticket) -> bool:
    is_spent = ticket.is_spent(Budget.RUNS) or ticket.is_spent(Budget.DOLLARS)
    return ticket.status == Status.BLOCKED and ticket.cause not in (Cause.BRANCH, Cause.OWNER) and not is_spent


def quote_unseen(pull: PullRequest) -> None:
    pull.objection = scrub(objection(list(pull.unseen_comments())))


def go_on(ticket: Ticket, reason: str, actor: str) -> None:
    """From a block, for a person's words. A talk is no try, so none is paid for, and no budget is renewed."""
    if ticket.cause in AWAIT_A_REPLY:
        ticket.setback = ""
    if not ticket.stage and ticket.open_pull():
        ticket.repair, ticket.feedback = Repair.REVIEW, LOOK_AT_THE_COMMENTS
    ticket.person_asked = bool(ticket.repair)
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


def close_with_reply(ticket: Ticket) -> None:
    """For a schedule's ticket with nothing to do. Nobody waits for the answer, so nobody is told."""
    text, ticket.unposted_reply, ticket.stage = ticket.unposted_reply, "", Stage.PREPARE
    outbox.comment(ticket, f"**Forge:** {text}", outbox.LONGEST_ANSWER)
    outbox.request(HostWrite.Kind.CLOSE_ISSUE, ticket)
    transitions.close(ticket, f"There was nothing to do. {one_line(text, 300)}")


def post_reply(ticket: Ticket, pull: PullRequest, news: str, since: int) -> None:
    """After a push. Save both rows.

    `news` says what was pushed, for those whom the developer left without a word. `since` is the newest note that the
    push before knew of.
    """
    answered = list(ticket.notes.filter(awaits_reply=True, pk__lte=ticket.last_note_shown))
    ticket.notes.filter(pk__in=[note.pk for note in answered]).update(awaits_reply=False)
    pull.addressed_at = timezone.now() if ticket.notes.filter(awaits_reply=True).exists() else None
    text, ticket.unposted_reply = ticket.unposted_reply, ""
    if answered and news and not text:
        text = ticket.notes.create(kind=Note.Kind.REPLY, author=DEVELOPER, text=news, unread=False).text
    steered = ticket.notes.filter(pk__gt=since, pk__lte=ticket.last_note_shown).exclude(host_id="")
    on_host = [note for note in answered if note.host_id] or list(steered)
    if answered and not on_host:
        text = ""  # those who asked in Forge read it there
    if not (text := text or ("" if ticket.is_issue else news)):  # a person is told of a push to their branch
        return
    threads = {note.place or note.thread: note.thread for note in on_host if note.thread}
    is_for_pull = any(note.is_on_pull for note in on_host) if on_host else bool(ticket.repair) or not ticket.is_issue
    ticket.writes.create(
        kind=HostWrite.Kind.PULL_COMMENT if is_for_pull else HostWrite.Kind.COMMENT,
        pull=pull if is_for_pull else None,
        thread=next(iter(threads.values())) if len(threads) == 1 else "",
        text=outbox.postable(f"**Forge:** {text}", outbox.LONGEST_ANSWER),
    )
    if is_for_pull and not all(note.is_on_pull for note in on_host):
        outbox.comment(ticket, f"**Forge** has replied on its pull request. {pull.url}")
