"""The owner tells a ticket's developer something, or hands Forge a pull request."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.utils import timezone

from agents.git.runner import printable
from tickets.core.lifecycle import ACTIVE, AWAIT_A_REPLY, UNDER_REVIEW, Cause, Kind, Status
from tickets.core.merge_policy import GATHERING
from tickets.core.references import mentions
from tickets.core.text import one_line
from tickets.errors import Refused, refusing
from tickets.hosts.base import File, Host, NotFound, Pull
from tickets.hosts.registry import host_of
from tickets.models import Project, Ticket
from tickets.models.settings import parsers
from tickets.owner import actions
from tickets.runtime import paths, task_queue
from tickets.shipping import handover, opening
from tickets.state import attachments, conversation, transitions
from tickets.state.trust import Trust

MOST_AT_ONCE = 100


class Remark(NamedTuple):
    text: str
    place: str = ""  # "src/a.py:12"


def tell(stale: Ticket, text: str, actor: str, files: Sequence[File] = ()) -> None:
    comment(stale, [Remark(text)], actor, files)


def comment(stale: Ticket, remarks: Sequence[Remark], actor: str, files: Sequence[File] = ()) -> None:
    """At any status. The developer gets them all in one run."""
    if not 0 < len(remarks) <= MOST_AT_ONCE:
        raise Refused(f"Write at least one comment, and send at most {MOST_AT_ONCE} at once.")
    remarks = [Remark(actions.words(text, "message"), one_line(place, 1000)) for text, place in remarks]
    if odd := next((place for _, place in remarks if not re.fullmatch(r"(.*:\d+|[^:]*)", place)), ""):
        raise Refused(f"{odd} names no line. Write it as src/cart.py:12.")
    with actions.editing(stale, "send a message to", set(Status), reverts_too=True, pulls_too=True) as ticket:
        is_heard = ticket.policy.has_agent and ticket.status in ACTIVE
        attachments.add_uploads(ticket, files, f"the message “{one_line(remarks[0].text, 60)}”")
        for text, place in remarks:
            note = ticket.notes.create(author=actor, text=text, place=place, awaits_reply=is_heard, unread=False)
        if ticket.is_train_under_way:
            conversation.hear(ticket, note)
        if not is_heard or ticket.cause == Cause.BRANCH:
            return
        if ticket.status == Status.BLOCKED and ticket.cause not in AWAIT_A_REPLY:
            actions.go_on_from_block(ticket, f"Answered: {one_line(note.text, 300)}", actor)
            return
        conversation.hear(ticket, note)
        if ticket.status in UNDER_REVIEW:
            ticket.pulls.filter(state="open").update(poll_at=timezone.now() + GATHERING)
        if ticket.status == Status.AWAITING_APPROVAL:
            transitions.move(ticket, Status.IN_REVIEW, "A message is on its way to the developer.", actor)


def what_follows(ticket: Ticket) -> str:
    """What becomes of a message that is sent now."""
    if ticket.is_train_under_way:
        return "The train then waits until you approve it or close it."
    if not ticket.policy.has_agent:
        reviews = ticket.policy.only_reviewed and ticket.status in ACTIVE
        return "The next review is given it." if reviews else "No agent works on this, so it is only kept."
    if ticket.status not in ACTIVE:
        return "It is kept, and an agent reads it if the ticket is started."
    if ticket.cause == Cause.PLAN:
        return "The developer makes a new plan."
    if ticket.taken_over or ticket.cause == Cause.BRANCH or ticket.status == Status.READY:
        return "The developer reads it when its next run begins."
    if ticket.status == Status.IN_PROGRESS:
        is_live = ticket.project.dev_agent == "claude"
        return f"The developer reads it {'while it works' if is_live else 'in a run that follows at once'}."
    if ticket.status == Status.BLOCKED:
        return "The developer goes on with it."
    return "The developer changes the code, or answers, before anything merges."


def adopt(project: Project, named: str, actor: str, *, review_only: bool = False) -> Ticket:
    """`named` is a pull request's number, its address or its branch."""
    host, kind = host_of(project), Kind.REVIEW_ONLY if review_only else Kind.ADOPTED
    by_number = re.fullmatch(r"(?i)(?:pr)?[ #!]*(\d{1,9})", named := named.strip())
    numbers = [int(by_number[1])] if by_number else [m.number for m in mentions(named, project.source, "") if m.is_pull]
    with refusing():
        seen = _pull_numbered(project, host, numbers[0]) if numbers else _pull_from(project, host, named)
        ticket = handover.take(project, Trust(project, host), seen, kind, actor)
    task_queue.ask_for_tick()
    return ticket


def _pull_numbered(project: Project, host: Host, number: int) -> Pull:
    try:
        return host.pull(number)
    except NotFound:
        raise Refused(f"{project} has no pull request {number}. If that is an issue, start its ticket.") from None


def _pull_from(project: Project, host: Host, branch: str) -> Pull:
    """A folder has no place to open one, so Forge does, with the words of the branch's last commit."""
    try:
        branch = parsers.branch(branch)
    except ValidationError:
        raise Refused(f"That names no pull request of {project}. Give its number, its address or its branch.") from None
    if found := host.find_pull(branch, project.base):
        return found
    if project.host != "local":
        raise Refused(f"No pull request from {branch} into {project.base} is open. Open one, or give its number.")
    clone = paths.clone_of(project)
    base, tip = clone.fetch(project.base, branch)
    if not tip or clone.git.contains(base, tip):
        raise Refused(f"{project} has no branch {branch} with commits that {project.base} lacks.")
    title, _, body = printable(clone.git("log", "-1", "--format=%B", tip)).partition("\n")
    return opening.find_or_open(host, branch, project.base, title, body.strip())
