"""All that a worktree must pass before it is pushed: the project's gates, then Forge's own."""

from pathlib import Path

from agents.gates import coverage
from agents.gates.runner import Failure
from agents.git.diffs import changed_files, changed_paths, files_with_markers
from agents.git.leaks import find_leaks
from agents.git.runner import printable
from tickets.core.classify import Mode
from tickets.core.evidence import Paths
from tickets.core.lifecycle import Repair
from tickets.core.text import shorten
from tickets.models.fields import lines
from tickets.runtime.context import StepContext
from tickets.state import transitions
from tickets.steps.gates import commands, outages, proof

MOST_LEAKS = 10
LONGEST_LIST = 3000


def changes_nothing(context: StepContext, mode: Mode) -> bool:
    ticket, saved = context.ticket, context.worktree.save()
    unchanged = [context.fork_of(*saved.parents)]
    if ticket.known_tip and mode.repair in (Repair.CI, Repair.REVIEW):
        unchanged.append(ticket.known_tip)
    return saved.tree in map(context.clone.tree_of, unchanged)


def first_problem(context: StepContext) -> str:
    """Call it right after `changes_nothing`, which saves the worktree."""
    worktree, project = context.worktree, context.project
    saved = worktree.last_saved()
    fork = context.fork_of(*saved.parents)
    if marked := _left_with_markers(context, saved.tree):
        return f"Conflict markers are left in {', '.join(marked)}."
    if strays := _stray_files(context, fork, saved.tree):
        return strays
    earlier = coverage.report_stamps(worktree, lines(project.coverage_reports))
    failure = outages.run_or_wait(context, fork, lambda: _run_until_mended(context, fork))
    outages.end_wait(context)
    if failure:
        return f"{'The command' if failure.is_service else 'The gate'} {commands.report(failure)}"
    stamps = coverage.report_stamps(worktree, lines(project.coverage_reports))
    saved = worktree.last_saved()  # a gate may have reformatted files
    reports = [path for path, stamp in stamps.items() if stamp != earlier.get(path)]
    tree = saved.tree
    return (
        _stray_files(context, fork, tree) or _leaks(context, fork, tree) or _weak_evidence(context, fork, tree, reports)
    )


def _run_until_mended(context: StepContext, fork: str) -> Failure | None:
    """A gate that fails after tracked files were changed, as a formatter does, gets one more run with those kept."""
    worktree, run_again = context.worktree, set[str]()
    while True:
        before = worktree.last_saved()
        with worktree.running_gates(), context.in_worktree(for_gates=True) as sandbox:
            failure = commands.run_gates(context, commands.gates_for(context, before.tree, fork), sandbox)
        if not failure or failure.timed_out or failure.excess or failure.is_service or failure.command in run_again:
            return failure
        if not (mended := changed_paths(context.clone, before.tree, worktree.last_saved().tree)):
            return failure
        if outages.is_the_bases(context, fork, failure):  # a generator that is down may have emptied its file
            worktree.replace(before, context.clone.tip(context.project.base))
            outages.wait_for_gates(context, fork, failure)
        run_again.add(failure.command)
        with context.writing():
            listed = shorten(", ".join(map(printable, mended)), 500)
            transitions.record(context.ticket, f"The gates changed {listed}. That is kept, and they run again.")


def _left_with_markers(context: StepContext, tree: str) -> list[str]:
    """A file that conflicted may have been renamed or copied since."""
    ticket = context.ticket
    since = (
        changed_paths(context.clone, ticket.conflicted_tree, tree)
        if ticket.conflicts and ticket.conflicted_tree
        else []
    )
    suspects = [*lines(ticket.conflicts), *since, *context.worktree.unmerged_by_agent()]
    return files_with_markers(context.clone, tree, suspects)


def _stray_files(context: StepContext, fork: str, tree: str) -> str:
    if not (scope := context.ticket.scope):
        return ""
    packages, clone, ticket = context.project.package_map, context.clone, context.ticket
    paths = set(map(printable, changed_paths(clone, fork, tree))) - set(lines(ticket.documented))
    if ticket.known_tip:  # what is pushed has passed here before, or is a person's own
        paths &= set(map(printable, changed_paths(clone, ticket.known_tip, tree)))
    if not (strays := packages.outside(scope, paths)):
        return ""
    listed = shorten(", ".join(strays), LONGEST_LIST)
    allowed = " and ".join(f"{packages.folder_of(name)}/" for name in scope)
    remedy = f"Put those files back as they were. Only {allowed} and files outside any package may change."
    return f"The change leaves its package: {listed}. {remedy}"


def _leaks(context: StepContext, fork: str, tree: str) -> str:
    """Forge pushes only its own commit of this tree, so what earlier runs wrote and removed is in no history."""
    listed = "; ".join(
        find_leaks(context.clone, fork, tree, Paths(lines(context.project.unscanned_paths)))[:MOST_LEAKS]
    )
    return listed and f"The change holds what looks like a credential: {listed}. Take it out of the files."


def _weak_evidence(context: StepContext, fork: str, tree: str, reports: list[Path]) -> str:
    covered = coverage.measure(context.worktree, reports, fork, tree) if reports else None
    least = context.project.min_coverage
    if covered and least and covered.percent < least:
        missed = "\n".join(f"{path}: {', '.join(map(str, numbers))}" for path, numbers in covered.missed.items())
        verdict = f"The tests run {covered.percent:.0f}% of the new lines, under {least:g}%."
        return f"{verdict} Not run:\n{shorten(missed, 4000)}"
    files = changed_files(context.clone, fork, tree) if context.project.test_command else []
    result = proof.prove(context, fork, tree, files, gates_passed=True)
    with context.writing():
        ticket = context.ticket
        ticket.proof, ticket.proof_detail = (result.proof, result.detail) if result else ("", "")
        ticket.coverage, ticket.evidence_tree = covered.percent if covered else None, tree
    return proof.shortfall(context, result)
