"""Whether a change's tests test something: they must fail against the base's code."""

from dataclasses import dataclass

from agents.git.diffs import FileChange
from tickets.core.evidence import EXEMPTING_LABELS, Proof
from tickets.core.lifecycle import Cause
from tickets.models import Project, Ticket
from tickets.runtime.context import Blocked, StepContext
from tickets.state.trust import Trust
from tickets.steps.gates import commands


@dataclass(frozen=True)
class Result:
    proof: Proof
    detail: str
    base_is_to_blame: bool = False


def prove(context: StepContext, fork: str, tree: str, files: list[FileChange], *, gates_passed: bool) -> Result | None:
    """None where the project asks for no proof."""
    project, command = context.project, context.project.test_command
    if not project.wants_proof:
        return None
    tests = [file for file in files if file.path in project.limits.tests and not file.deleted]
    if not any(file.added for file in tests):
        return Result(Proof.NO_TESTS, "The change adds nothing to a test file.")
    context.say("Running its tests against the base's code.")
    already_run = gates_passed and command in project.gate_commands
    if not already_run and (failure := commands.on_clean_checkout(context, fork, [command], tree=tree)):
        return Result(Proof.NOT_RUN, f"With the change, {commands.report(failure)}")

    base_with_tests = context.clone.graft(fork, tree, [file.path for file in tests])
    failure = commands.on_clean_checkout(context, fork, [command], tree=base_with_tests)
    names = ", ".join(file.path for file in tests[:5])
    if not failure:
        return Result(Proof.NOT_PROVEN, f"The tests in {names} pass without the change.")
    if failure.command != command or failure.timed_out or failure.excess:
        return Result(Proof.NOT_RUN, f"On the base with the new tests, {commands.report(failure)}")
    if failure := commands.on_clean_checkout(context, fork, [command]):
        return Result(Proof.NOT_RUN, f"On the base alone, {commands.report(failure)}", base_is_to_blame=True)
    return Result(Proof.PROVEN, f"The tests in {names} fail on the base's code, and pass with the change.")


def stored(ticket: Ticket) -> Result | None:
    return Result(Proof(ticket.proof), ticket.proof_detail) if ticket.proof else None


def shortfall(context: StepContext, result: Result | None) -> str:
    """What sends the change back under proof=require."""
    if context.project.proof != Project.ProofPolicy.REQUIRE or not result or result.proof is Proof.PROVEN:
        return ""
    if context.ticket.fixes_base or _is_exempt(context):
        return ""
    if result.base_is_to_blame:
        raise Blocked(Cause.ERROR, f"proof=require cannot be met until the base is fixed. {result.detail}")
    return f"The change needs a test that fails without it (`{context.project.test_command}`). {result.detail}"


def is_lacking(context: StepContext) -> bool:
    """Whether proof=require, which may have been set since the review, is unmet."""
    if context.project.proof != Project.ProofPolicy.REQUIRE:
        return False
    return not context.ticket.proof or bool(shortfall(context, stored(context.ticket)))


def _is_exempt(context: StepContext) -> bool:
    host, number, on_pull = context.host, context.ticket.number, not context.ticket.is_issue
    present, trust = (host.pull if on_pull else host.issue)(number).labels, Trust(context.project, host)
    labellings = (
        host.labelling(number, name, on_pull=on_pull) for name in present if name.casefold() in EXEMPTING_LABELS
    )
    return any(labelling and labelling.actor in trust for labelling in labellings)
