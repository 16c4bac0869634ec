"""Which files belong to a change although its .gitignore names them: the base's, and those that a person added."""

import json

from agents.git.clone import Clone, PendingCommit
from agents.git.objects import objects_of
from agents.git.runner import COMMITTER


def tracked_by_base(clone: Clone, base: str, work: PendingCommit) -> set[str]:
    """The paths that the base tracks now, or tracked where the work left it."""
    forks = clone.git.attempt("merge-base", "--all", base, *work.parents).stdout.split()
    with objects_of(clone.git) as objects:
        return {path for commit in {base, *forks} for path in objects.files(commit)}


def added_by_people(clone: Clone, tips: tuple[str, ...], since: tuple[str, ...]) -> set[str]:
    if all(clone.git.resolve(tip) in since for tip in tips):
        return set()
    log = clone.git.attempt("log", "--format=%H %cn", *tips, "--not", *since, "--").stdout
    entries = [line.partition(" ") for line in log.split("\n") if line]
    if not (commits := "".join(f"{commit}\n" for commit, _, committer in entries if committer != COMMITTER)):
        return set()
    options = ["-z", "-r", "--root", "--no-commit-id", "--name-only", "--no-renames", "--diff-filter=A"]
    return set(clone.git("diff-tree", "--stdin", *options, stdin=commits).split("\0")) - {""}


def forced_ref(work_ref: str) -> str:
    """The ref that lists ignored files which the owner committed. Forge's own commit replaces the owner's commits."""
    folder, _, name = work_ref.rpartition("/")
    return f"{folder}-forced/{name}"


def read_forced(clone: Clone, work_ref: str) -> set[str]:
    with objects_of(clone.git) as objects:
        listed = objects.find(forced_ref(work_ref))
        return set(json.loads(b"".join(objects.chunks(listed)))) if listed else set()


def add_forced(clone: Clone, work_ref: str, paths: set[str]) -> None:
    with clone.exclusive():
        listed = json.dumps(sorted(read_forced(clone, work_ref) | paths))
        clone.git("update-ref", forced_ref(work_ref), clone.git("hash-object", "-w", "--stdin", stdin=listed))
