"""What follows the developer's reply: the gates, another run, or a wait for the owner. Call it inside `writing()`."""

from dataclasses import dataclass

from agents.replies import DevelopReply, Question
from agents.secrets.detection import scrub
from tickets.core.classify import Mode
from tickets.core.lifecycle import Cause, Repair, Stage
from tickets.core.previews import extra_paths
from tickets.core.text import one_line, shorten, visible
from tickets.models import Note, PullRequest, Ticket
from tickets.models.note import DEVELOPER
from tickets.state import conversation, transitions

MOST_OPTIONS = 6
LONGEST_TEXT = 20_000  # of a question, an option or a description
NO_CHANGE = "The agent changed nothing."
NO_PLAN = "The agent gave no plan. It belongs in `answer`."


@dataclass(frozen=True)
class Files:
    """What git says of the files that the run left."""

    are_as_pushed: bool = False  # a repair for red CI or a review has changed none
    need_signing: bool = False
    change_nothing: bool = False  # looked at only if there are words for a person


def follow(ticket: Ticket, mode: Mode, reply: DevelopReply, files: Files) -> None:
    answer = _clean(reply.answer or "", transitions.LONGEST_REASON)
    pull = ticket.last_own_pull() if files.are_as_pushed else None
    if ticket.untold_notes().exists():
        _keep_for_next_run(ticket, reply, answer)
    elif reply.needs_human:
        conversation.keep_reply(ticket, answer, Note.Kind.ANSWER)
        _ask_owner(ticket, reply.needs_human)
    elif ticket.planning:
        _propose(ticket, answer)
    elif pull and ticket.person_asked:
        _answer_on_pull(ticket, pull, reply, answer)
    elif pull and mode.repair == Repair.CI and _mends_the_commit(ticket, pull, reply, files):
        conversation.keep_reply(ticket, answer, Note.Kind.REPLY)
    elif (answer and pull) or (files.change_nothing and not pull):
        conversation.keep_reply(ticket, answer, Note.Kind.ANSWER)
        if ticket.is_unattended and not ticket.open_pull():
            conversation.close_with_reply(ticket)
        else:
            conversation.end_with_reply(ticket, Cause.ANSWER, ticket.unposted_reply)
    elif pull:
        try_again(ticket, NO_CHANGE)
    else:
        conversation.keep_reply(ticket, answer, Note.Kind.REPLY)
        _keep_description(ticket, reply)
        wants_docs = ticket.project.docs_pass and not ticket.gate_fixes_used and mode.repair in (None, Repair.REVIEW)
        ticket.stage, ticket.before_docs = Stage.DOCS if wants_docs else Stage.GATES, ""


def try_again(ticket: Ticket, problem: str) -> None:
    """This attempt or repair has failed. The next one starts from its files."""
    summary = problem.splitlines()[0]
    ticket.stage, ticket.setback = Stage.AGENT, problem
    if transitions.pay_for_another_try(ticket, summary):
        transitions.record(ticket, f"Trying again. {summary}")


def run_again_for_notes(ticket: Ticket) -> None:
    ticket.stage = Stage.AGENT
    transitions.record(ticket, "Somebody has said more, so another run follows.")


def _keep_for_next_run(ticket: Ticket, reply: DevelopReply, answer: str) -> None:
    if reply.needs_human:
        _keep_question(ticket, _clean(reply.needs_human.question), [])
    elif ticket.planning and answer:
        ticket.notes.create(kind=Note.Kind.PLAN, author=DEVELOPER, text=answer, unread=False)
    elif not ticket.planning:
        conversation.keep_reply(ticket, answer, Note.Kind.REPLY)
        _keep_description(ticket, reply)
    run_again_for_notes(ticket)


def _ask_owner(ticket: Ticket, question: Question) -> None:
    """The question and its options are not shortened, as the option that the owner taps is the answer."""
    options = [option for text in question.options[:MOST_OPTIONS] if (option := one_line(scrub(text), LONGEST_TEXT))]
    transitions.block(ticket, Cause.QUESTION, _clean(question.question), options)
    _keep_question(ticket, ticket.reason, options)


def _keep_question(ticket: Ticket, question: str, options: list[str]) -> None:
    """The answer may be a bare "Yes", and its reader is a fresh conversation."""
    ticket.notes.create(author=DEVELOPER, text="\n- ".join([f"I asked the owner: {question}", *options]), unread=False)


def _propose(ticket: Ticket, plan: str) -> None:
    if not plan:
        try_again(ticket, NO_PLAN)
        return
    ticket.notes.create(kind=Note.Kind.PLAN, author=DEVELOPER, text=plan, unread=False)
    conversation.end_with_reply(ticket, Cause.PLAN, plan)


def _answer_on_pull(ticket: Ticket, pull: PullRequest, reply: DevelopReply, answer: str) -> None:
    """A person may get an answer in place of a change. The same content then comes back to the owner."""
    _keep_message(ticket, reply)
    if answer or not ticket.unposted_reply:
        answer = answer or _clean(reply.pr_body) or "It gave no reason."
        conversation.keep_reply(ticket, f"I changed no file. {answer}", Note.Kind.ANSWER)
    pull.reply, ticket.pr_body = answer or ticket.unposted_reply, pull.account
    pull.save()
    ticket.stage = Stage.PUBLISH


def _mends_the_commit(ticket: Ticket, pull: PullRequest, reply: DevelopReply, files: Files) -> bool:
    """Red CI may need only another message, or a signature. If so, that is sent to be pushed."""
    _keep_message(ticket, reply)
    if pull.policy.is_forges_own and (ticket.commit_message != pull.message or files.need_signing):
        ticket.stage, ticket.pr_body = Stage.PUBLISH, _clean(reply.pr_body) or pull.account
        return True
    ticket.commit_message, ticket.pr_body = pull.message, pull.account
    return False


def _keep_description(ticket: Ticket, reply: DevelopReply) -> None:
    """Each reply describes the whole change as it now is."""
    ticket.pr_body = _clean(reply.pr_body) or ticket.pr_body
    ticket.preview_paths = "\n".join(extra_paths(map(scrub, reply.preview_paths))) or ticket.preview_paths
    _keep_message(ticket, reply)


def _keep_message(ticket: Ticket, reply: DevelopReply) -> None:
    written = scrub(reply.commit).strip() or ticket.commit_message
    ticket.commit_message = ticket.project.commit_message(written, fallback=ticket.title)
    old, new = (one_line(message.partition("\n")[0]) for message in (written, ticket.commit_message))
    if old != new:
        transitions.record(ticket, f'The commit message was normalised from "{old}" to "{new}".')


def _clean(text: str, limit: int = LONGEST_TEXT) -> str:
    return shorten(visible(scrub(text)).strip(), limit)
