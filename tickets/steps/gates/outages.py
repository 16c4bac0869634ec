"""A command that fails in a worktree and on the base too is not the ticket's fault. It waits, and tries again."""

from collections.abc import Callable
from datetime import timedelta
from typing import NoReturn

from django.utils import timezone

from agents.gates.runner import Failure
from tickets.core.lifecycle import Stage
from tickets.core.steps import seconds_to_next_gates
from tickets.core.text import one_line
from tickets.runtime.context import Interrupted, StepContext
from tickets.state import transitions
from tickets.steps.gates import commands
from tickets.steps.sync import base_branch


def run_or_wait(context: StepContext, fork: str, run: Callable[[], Failure | None]) -> Failure | None:
    """Runs setup or the gates, and returns a failure only if it is the ticket's own."""
    failure, is_excused = commands.blame(run, lambda failure: is_the_bases(context, fork, failure))
    if failure and is_excused:
        wait_for_gates(context, fork, failure)
    return failure


def is_the_bases(context: StepContext, fork: str, failure: Failure) -> bool:
    return not context.ticket.fixes_base and commands.fails_on(context, fork, failure)


def wait_for_gates(context: StepContext, fork: str, failure: Failure) -> NoReturn:
    """Parks the ticket, unpaid."""
    (tip,), gate = context.fetch(), one_line(failure.command)
    with context.writing():
        ticket, reason = context.ticket, f"`{gate}` fails on its base too, so no agent is paid to fix it."
        reason += (cause := commands.network_note(failure))
        ticket.awaits_base = ticket.stage != Stage.AGENT
        ticket.base_waits = min(ticket.base_waits + 1, 1000)
        if fork != tip:
            transitions.send_to_development(ticket, f"{reason} It moves to the newer base.")
        else:
            base_branch.hold_new_work(context, tip, gate, cause)
            ticket.slot, seconds = None, seconds_to_next_gates(ticket.base_waits)
            transitions.send_to_development(ticket, reason := f"{reason} It runs again after {seconds:.0f} s.")
            ticket.error, ticket.not_before = reason, timezone.now() + timedelta(seconds=seconds)
    raise Interrupted


def end_wait(context: StepContext) -> None:
    """A ticket that waited has come past the command that failed, or has a failure of its own."""
    if context.ticket.base_waits:
        with context.writing():
            context.ticket.base_waits = 0
            if not context.ticket.fixes_base:  # its gates would pass on a base that is still red
                base_branch.lift_hold_on_new_work(context.project, f"The gates run again on {context.project.base}.")
