"""Whether a change weakens its own checks: its tests, what its gates run, or their configuration."""

from collections.abc import Iterator, Sequence

from tickets.core.evidence import ChangedFile, Paths
from tickets.core.own_checks.commands import Follower
from tickets.core.own_checks.configuration import changes_configuration
from tickets.core.own_checks.emptied import loss_in
from tickets.core.own_checks.tree import Tree


def weakened_checks(
    files: Sequence[ChangedFile], commands: Sequence[str], tests: Paths, before: Tree, after: Tree
) -> Iterator[str]:
    """One sentence for each file. `commands` run from the repository's root."""
    files = [file for file in files if not _is_only_made_executable(file)]
    paths = dict.fromkeys(path for file in files for path in (file.old_path, file.path))
    reasons = {}
    for file in files:
        if file.old_path in tests and (loss := loss_in(file, before, after)):
            reasons[file.old_path] = f"It {loss} the test file {file.old_path}."
    for path in paths:
        if changes_configuration(path, before, after):
            reasons.setdefault(path, f"It changes how tests or linters are configured: {path}.")
    for command in commands:
        for path in Follower(before, after, paths, tests).changed_under(command):
            reasons.setdefault(path, f"It changes what `{' '.join(command.split())[:80]}` runs: {path}.")
    yield from reasons.values()


def _is_only_made_executable(file: ChangedFile) -> bool:
    is_edited = file.added or file.removed or file.binary or file.path != file.old_path
    return not is_edited and file.made_executable
