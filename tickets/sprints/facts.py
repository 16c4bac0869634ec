"""What happened in a sprint, computed from its tickets' events and runs. No model has a say in it."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta

from django.utils import timezone

from tickets.core.lifecycle import UNDER_REVIEW, Status
from tickets.core.text import one_line
from tickets.core.wording import Spend, plainly
from tickets.models import AgentRun, Event, Sprint, Ticket
from tickets.state import sprint_progress

DEVELOPED = (Status.READY, Status.IN_PROGRESS)


@dataclass
class TicketHistory:
    """What happened to one ticket, from the sprint's start to its end."""

    ticket: Ticket
    status: str = Status.BACKLOG
    rounds: int = 0  # times that its pull request went back to development
    time: timedelta | None = None  # from its first worktree to its merge
    blocks: list[Event] = field(default_factory=list)
    runs: list[AgentRun] = field(default_factory=list)

    @property
    def spend(self) -> Spend:
        return _spend(self.runs)


def _spend(runs: list[AgentRun]) -> Spend:
    return Spend(sum(run.cost_usd or 0 for run in runs), any(run.is_unpriced for run in runs))


def histories_of(sprint: Sprint) -> list[TicketHistory]:
    moves = Event.objects.filter(ticket__sprints=sprint, created_at__lte=sprint.ended_at or timezone.now())
    moves_of = defaultdict(list)
    for move in moves.exclude(new_status="").order_by("pk"):
        moves_of[move.ticket_id].append(move)
    histories = {
        ticket.pk: _history(sprint, ticket, moves_of[ticket.pk]) for ticket in sprint.tickets.order_by("number")
    }
    for run in sprint_progress.runs_of(sprint):
        histories[run.ticket_id or 0].runs.append(run)
    return list(histories.values())


def _history(sprint: Sprint, ticket: Ticket, moves: list[Event]) -> TicketHistory:
    history = TicketHistory(ticket, moves[-1].new_status if moves else ticket.status)
    within = [move for move in moves if move.created_at >= sprint.started_at]
    history.rounds = sum(move.old_status in UNDER_REVIEW and move.new_status in DEVELOPED for move in within)
    history.blocks = [move for move in within or moves[-1:] if move.new_status == Status.BLOCKED]
    began = next((move.created_at for move in within if move.new_status == Status.IN_PROGRESS), sprint.started_at)
    merges = [move for move in within if move.new_status == Status.MERGED and move.kind == Event.Kind.MOVED]
    if merges and history.status == Status.MERGED:
        history.time = merges[-1].created_at - began
    return history


def report(sprint: Sprint) -> str:
    """The facts for the sprint's retrospective, in Markdown."""
    histories = histories_of(sprint)
    runs = [run for history in histories for run in history.runs]
    unknown = sum(run.cost_usd is None for run in runs)
    spend = str(_spend(runs))
    spend += f" of a cap of ${sprint.cap_usd:,.2f}" if sprint.cap_usd else ""
    spend += f". {_count(unknown, 'run')} reported no cost" if unknown else ""
    merged = sum(history.status == Status.MERGED for history in histories)
    lines = [
        f"- Merged: {merged} of {_count(len(histories), 'ticket')}",
        f"- Blocked: {sum(history.status == Status.BLOCKED for history in histories)} at the end, "
        f"{_count(sum(len(history.blocks) for history in histories), 'block')} in all",
        f"- Rounds of repair: {sum(history.rounds for history in histories)}",
        f"- Time: {_duration((sprint.ended_at or timezone.now()) - sprint.started_at)}",
        f"- Agent runs: {len(runs)}",
        f"- Spend: {spend}",
        *([f"- End: {sprint.ending}"] if sprint.ending else []),
        "\n### Tickets\n",
        *map(_line, histories),
    ]
    blocks = [
        f"- {history.ticket.name}, {block.cause}: {one_line(plainly(block.text).partition(chr(10))[0], 300)}"
        for history in histories
        for block in history.blocks
    ]
    return "\n".join([*lines, *(["\n### Blocks\n", *blocks] if blocks else [])])


def _line(history: TicketHistory) -> str:
    outcome = history.status.replace("_", " ") + ("" if history.time is None else f" in {_duration(history.time)}")
    effort = f"{_count(history.rounds, 'round')}, {_count(len(history.runs), 'run')}, {history.spend}"
    return f"- {history.ticket.name} {one_line(history.ticket.title, 100)}: {outcome}, {effort}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _duration(time: timedelta) -> str:
    minutes, seconds = divmod(round(time.total_seconds()), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min" if minutes else f"{seconds} s"
