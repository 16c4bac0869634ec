"""All that a worktree must pass before it is pushed: the project's gates, then Forge's own."""

from pathlib import Path

from agents.gates import coverage
from agents.git.diffs import changed_files, changed_paths, files_with_markers
from agents.git.leaks import find_leaks
from agents.git.runner import printable
from tickets.core.evidence import Paths
from tickets.core.lifecycle import Repair
from tickets.core.text import shorten
from tickets.models.fields import lines
from tickets.runtime.context import Assignment, Interrupted
from tickets.steps.gates import commands, proof
from tickets.steps.sync import base_branch

MOST_LEAKS = 10
LONGEST_LIST = 3000


def changes_nothing(work: Assignment) -> bool:
    ticket, saved = work.ticket, work.worktree.save()
    unchanged = [work.fork_of(*saved.parents)]
    if ticket.known_tip and ticket.repair in (Repair.CI, Repair.REVIEW):
        unchanged.append(ticket.known_tip)
    return saved.tree in map(work.clone.tree_of, unchanged)


def first_problem(work: Assignment) -> str:
    worktree, project = work.worktree, work.project
    saved = worktree.save()
    fork = work.fork_of(*saved.parents)
    if marked := _left_with_markers(work, saved.tree):
        return f"Conflict markers are left in {', '.join(marked)}."
    if strays := _strays(work, fork, saved.tree):
        return strays
    earlier = coverage.report_stamps(worktree, lines(project.coverage_reports))
    with worktree.running_gates():
        failure = commands.first_failure(work, commands.gates_for(work, saved.tree, fork), work.worktree_sandbox())
    if failure:
        if not work.ticket.fixes_base and commands.fails_on(work, fork, failure):
            base_branch.wait_for_gates(work, fork, failure.command)
            raise Interrupted
        return f"The gate {commands.report(failure)}"
    stamps = coverage.report_stamps(worktree, lines(project.coverage_reports))
    saved = worktree.save()  # a gate may have reformatted files
    reports = [path for path, stamp in stamps.items() if stamp != earlier.get(path)]
    tree = saved.tree
    return _strays(work, fork, tree) or _leaks(work, fork, tree) or _weak_evidence(work, fork, tree, reports)


def _left_with_markers(work: Assignment, tree: str) -> list[str]:
    """A file that conflicted may have been renamed or copied since."""
    ticket = work.ticket
    since = (
        changed_paths(work.clone, ticket.conflicted_tree, tree) if ticket.conflicts and ticket.conflicted_tree else []
    )
    return files_with_markers(work.clone, tree, [*lines(ticket.conflicts), *since])


def _strays(work: Assignment, fork: str, tree: str) -> str:
    if not (scope := work.ticket.scope):
        return ""
    packages, clone, ticket = work.project.package_map, work.clone, work.ticket
    paths = set(map(printable, changed_paths(clone, fork, tree))) - set(lines(ticket.documented))
    if ticket.known_tip:  # what is pushed has passed here before, or is a person's own
        paths &= set(map(printable, changed_paths(clone, ticket.known_tip, tree)))
    if not (strays := packages.outside(scope, paths)):
        return ""
    listed = shorten(", ".join(strays), LONGEST_LIST)
    allowed = " and ".join(f"{packages.folder_of(name)}/" for name in scope)
    remedy = f"Put those files back as they were. Only {allowed} and files outside any package may change."
    return f"The change leaves its package: {listed}. {remedy}"


def _leaks(work: Assignment, fork: str, tree: str) -> str:
    """Forge pushes only its own commit of this tree, so what earlier runs wrote and removed is in no history."""
    listed = "; ".join(find_leaks(work.clone, fork, tree, Paths(lines(work.project.unscanned_paths)))[:MOST_LEAKS])
    return listed and f"The change holds what looks like a credential: {listed}. Take it out of the files."


def _weak_evidence(work: Assignment, fork: str, tree: str, reports: list[Path]) -> str:
    covered = coverage.measure(work.worktree, reports, fork, tree) if reports else None
    least = work.project.min_coverage
    if covered and least and covered.percent < least:
        missed = "\n".join(f"{path}: {', '.join(map(str, numbers))}" for path, numbers in covered.missed.items())
        verdict = f"The tests run {covered.percent:.0f}% of the new lines, under {least:g}%."
        return f"{verdict} Not run:\n{shorten(missed, 4000)}"
    files = changed_files(work.clone, fork, tree) if work.project.test_command else []
    result = proof.prove(work, fork, tree, files, gates_passed=True)
    with work.writing():
        ticket = work.ticket
        ticket.proof, ticket.proof_detail = (result.proof, result.detail) if result else ("", "")
        ticket.coverage, ticket.evidence_tree = covered.percent if covered else None, tree
    return proof.shortfall(work, result)
