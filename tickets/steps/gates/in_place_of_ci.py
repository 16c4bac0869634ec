"""With `ci=gates`, or where the host starts no check, the gates on a clean checkout are CI."""

from django.utils import timezone

from agents.gates.runner import Failure
from tickets.core.checks import CI
from tickets.core.text import one_line
from tickets.runtime.context import StepContext
from tickets.steps.gates import commands
from tickets.steps.sync import base_branch


def check_head(context: StepContext) -> None:
    head, fork = context.pull.head, context.pull.fork
    failure, excused = commands.blame(
        lambda: commands.on_clean_checkout(context, head, commands.gates_for(context, head, fork)),
        lambda failure: _fails_on_base_too(context, failure),
    )
    with context.writing():
        if (pull := context.pull).head != head:
            return
        pull.ci, pull.ci_excused = CI.RED if failure else CI.GREEN, excused
        result = f"{one_line(failure.command)} failed" if failure else "the gates passed on a clean checkout"
        result = result if failure or context.project.gates else "there are no gates"
        pull.ci_summary = f"CI did not run, and {result}" if pull.stand_in else result
        pull.ci_report = commands.report(failure) if failure else ""
        if excused:  # the merge policy times the next try by these
            pull.ci_since, pull.ci_waits_used = timezone.now(), min(pull.ci_waits_used + 1, 1000)
        elif not pull.stand_in:
            pull.ci_waits_used = 0


def _fails_on_base_too(context: StepContext, failure: Failure) -> bool:
    if context.pull.base != context.project.base:
        return False
    fork = context.pull.fork
    is_excused = commands.fails_on(context, fork, failure)
    if is_excused and fork == context.fetch()[0]:
        base_branch.record(context, fork, {one_line(failure.command)}, by_gates=True)
    return is_excused
