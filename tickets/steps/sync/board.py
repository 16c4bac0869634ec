"""A project's board as a source of work, and as a copy of where each ticket stands."""

from datetime import timedelta

from tickets.core.lifecycle import Status
from tickets.hosts.base import Move
from tickets.models import Ticket
from tickets.runtime.context import StepContext
from tickets.state import transitions
from tickets.state.trust import Trust, refusal_of

Verdict = Ticket.BoardVerdict

CLOCK_SKEW = timedelta(minutes=1)
# The first column that the board has is used. Forge never moves a card to Todo, which would start it again.
COLUMNS = {
    Status.IN_PROGRESS: ("In Progress",),
    Status.IN_REVIEW: ("In Review", "In Progress"),
    Status.AWAITING_APPROVAL: ("Awaiting Approval", "In Review", "In Progress"),
    Status.BLOCKED: ("Blocked", "In Progress"),
    Status.MERGED: ("Merged", "Done"),
    Status.CLOSED: ("Closed", "Cancelled", "Canceled"),
}


def follow(context: StepContext, trust: Trust, *, full: bool) -> None:
    """A move to Todo counts like a labelling. One that was refused is judged again on a `full` pass."""
    if not context.project.board:
        return
    board, tickets = context.host.board(context.project.board), context.project.issues
    cards = {card.number: card for card in board.todo()}
    for ticket in tickets.filter(number__in=cards, issue_open=True).order_by("number"):
        card = cards[ticket.number]
        is_in_doubt = full and ticket.board_verdict == Verdict.REFUSED
        if card.is_current and card.move and (card.move.id != ticket.board_move or is_in_doubt):
            stranger = _stranger(trust, ticket, card.move)
            with context.writing():
                _follow_move(tickets.get(pk=ticket.pk), card.move, stranger)

    waiting = tickets.filter(status=Status.READY, board_verdict=Verdict.ACCEPTED)
    for ticket in waiting.exclude(number__in=cards):
        if not board.is_in_todo(ticket.number):
            with context.writing():
                if withdrawn := waiting.filter(pk=ticket.pk).first():
                    withdrawn.board_verdict = ""
                    transitions.move(withdrawn, Status.BACKLOG, "Its card left Todo.")


def mirror(context: StepContext, ticket: Ticket) -> None:
    if context.project.board and (columns := COLUMNS.get(Status(ticket.status))):
        # The move is recorded first, so that it is never taken for a person's withdrawal.
        Ticket.objects.filter(pk=ticket.pk).update(board_verdict="")
        if ticket.issue_open or ticket.status == Status.MERGED:  # a deleted issue has no card to ask about
            context.host.board(context.project.board).move(ticket.number, columns)


def _stranger(trust: Trust, ticket: Ticket, move: Move) -> str:
    if not (ticket.started_at or ticket.author in trust):
        return f"its author, {ticket.author},"
    return "" if move.actor in trust else f"{move.actor}, who moved it to Todo,"


def _follow_move(ticket: Ticket, move: Move, stranger: str) -> None:
    ticket.board_move, ticket.board_verdict = move.id, ""
    # A card that has lain in Todo since before the ticket stopped is nobody's wish to go on.
    is_stale = (ticket.started_at or ticket.status == Status.CLOSED) and move.at < ticket.changed_at - CLOCK_SKEW
    if stranger and ticket.status == Status.BACKLOG:
        ticket.board_verdict = Verdict.REFUSED
        ticket.reason = refusal_of(stranger)
    elif not (stranger or is_stale):
        if ticket.status == Status.BLOCKED:
            transitions.restart(ticket, "Moved to Todo again.", move.actor)
        elif ticket.status in (Status.BACKLOG, Status.CLOSED):
            transitions.start(ticket, "Moved to Todo.", move.actor)
        if ticket.status == Status.READY:
            ticket.board_verdict = Verdict.ACCEPTED
    ticket.save()
