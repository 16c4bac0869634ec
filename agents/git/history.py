"""A branch's commits: where they leave the base, whose they are, and how they are rebuilt for landing."""

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agents.git.clone import Clone, PendingCommit
from agents.git.objects import objects_of
from agents.git.repo import first_parents
from agents.git.runner import COMMITTER, printable

BREAKING = re.compile(r"(?:\A\w+(?:\([^()]*\))?!|^BREAKING[ -]CHANGE): *(.*)", re.MULTILINE)
CREDIT = re.compile(r"^Co-authored-by: .+", re.MULTILINE)
LOSSY = re.compile("[\0\ufffd]")  # where GitPython's reading of a commit differs from git's
SIGNATURE = {
    "GIT_AUTHOR_NAME": "%an",
    "GIT_AUTHOR_EMAIL": "%ae",
    "GIT_AUTHOR_DATE": "@%ad",
    "GIT_COMMITTER_NAME": "%cn",
    "GIT_COMMITTER_EMAIL": "%ce",
}


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    signature: dict[str, str]  # the variables with which git gives another commit the same people
    message: str

    @property
    def is_forges(self) -> bool:
        return self.signature["GIT_COMMITTER_NAME"] == COMMITTER

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def author(self) -> str:
        return printable("{GIT_AUTHOR_NAME} <{GIT_AUTHOR_EMAIL}>".format_map(self.signature))

    @property
    def authorship(self) -> tuple[str, str]:
        """Who wrote the commit and when, which an amend and a rebase both keep."""
        return self.author, self.signature["GIT_AUTHOR_DATE"]


def commits(clone: Clone, tip: str, *without: str) -> list[Commit]:
    """The commits of `tip` that none of `without` has, oldest first."""
    if len(set(without)) == 1 and (line := _line_of_forges(clone, tip, without[0])) is not None:
        return line
    fields = "%n".join(["%H", "%P", *SIGNATURE.values(), "%B"])
    options = ["--reverse", "--topo-order", "--date=raw", f"--format={fields}"]
    found = []
    for entry in clone.git.names("log", *options, tip, "--not", *without):
        sha, parents, *signature, message = entry.split("\n", len(SIGNATURE) + 2)
        found.append(Commit(sha, tuple(parents.split()), dict(zip(SIGNATURE, signature, strict=True)), message))
    return found


def _line_of_forges(clone: Clone, tip: str, fork: str) -> list[Commit] | None:
    """The usual branch, read without a process of its own: a straight line of Forge's commits on `fork`. Else None.

    People's commits are left to `git log`, because GitPython replaces bytes that are not UTF-8.
    """
    line: list[Commit] = []
    with objects_of(clone.git) as objects:
        tip, fork = (clone.git.resolve(f"{name}^{{commit}}") for name in (tip, fork))
        for sha in first_parents(objects, tip) if tip and fork else ():
            if sha == fork:
                return line[::-1]
            found = objects.commit(sha)
            if not found or found.committer.name != COMMITTER or found.encoding != "UTF-8" or len(found.parents) != 1:
                break
            author, committer = found.author, found.committer
            date = f"@{found.authored_date} {found.authored_datetime:%z}"
            values = [value or "" for value in (author.name, author.email, date, committer.name, committer.email)]
            if LOSSY.search("".join([*values, message := str(found.message)])):
                break
            line.append(Commit(sha, (found.parents[0].hexsha,), dict(zip(SIGNATURE, values, strict=True)), message))
    return None


def by_people(branch: Iterable[Commit]) -> list[Commit]:
    """The commits that people made. Merges are left out, because they add no work of their own."""
    return [commit for commit in branch if not commit.is_forges and len(commit.parents) == 1]


def is_shared(branch: Iterable[Commit]) -> bool:
    """Whether a person has committed on the branch."""
    return any(not commit.is_forges for commit in branch)


def fork_point(clone: Clone, base: str, heads: Sequence[str], recorded: Iterable[str]) -> str:
    """The last commit of these heads that came from the base.

    A merge base alone is wrong once commits have been taken off the base: they would count as the heads' own.
    """
    git = clone.git
    fork = git.merge_base(base, *heads)
    for earlier in dict.fromkeys(filter(None, recorded)):
        is_covered = earlier == fork or (fork and git.contains(fork, earlier))
        if not is_covered and any(git.contains(head, earlier) for head in heads):
            fork = earlier
    return fork or clone.merge_base(base, *heads)


def has_merged(clone: Clone, commit: str, head: str) -> bool:
    """Whether `head` is in the history of `commit`, and not by a merge that threw all of it away."""
    git = clone.git
    if not git.contains(commit, head):
        return False
    if commit == head:
        return True
    first = git("rev-list", "--reverse", "--topo-order", "--ancestry-path", "--parents", f"{head}..{commit}")
    merge, *parents = first.partition("\n")[0].split() or [head]
    return head not in parents[1:] or clone.tree_of(merge) != clone.tree_of(parents[0])


def is_replay(clone: Clone, tree: str, fork: str, old_fork: str, old_head: str) -> bool:
    """Whether `tree` is what git alone makes of the old change on `fork`."""
    if fork == old_fork:
        return tree == clone.tree_of(old_head)
    merge = clone.merge(old_fork, fork, old_head, rules_of=fork)
    return not merge.conflicts and merge.tree == tree


def has_change(clone: Clone, commit: str, fork: str, head: str) -> bool:
    """Whether the files of `commit` have all that `head` changes since `fork`."""
    tree = clone.tree_of(commit)
    if tree == clone.tree_of(head):
        return True
    merge = clone.merge(fork, commit, head)
    return not merge.conflicts and merge.tree == tree


def rebuild(clone: Clone, onto: str, tree: str, message: str, branch: Sequence[Commit]) -> str:
    """A straight line from `onto` to `tree` for `branch`: one commit of Forge's, and people's with their authors.

    Where people's lines and Forge's cannot be told apart, the result is a single commit that credits them.
    """
    peoples = by_people(branch)
    if line := _forge_first(clone, tree, peoples) or _people_first(clone, onto, tree, peoples):
        message = credited(message, [commit for commit in branch if commit.is_forges])
    else:
        line, message = [(None, tree)], credited(joined(message, peoples), branch)
    tip, tip_tree = onto, clone.tree_of(onto)
    for original, files in line:
        if files == tip_tree:
            continue
        if original:
            git = clone.git.with_settings(None, **original.signature)
            tip = git.commit_tree(files, [tip], original.message, clone.signing.key)
        else:
            tip = clone.commit(PendingCommit(files, (tip,)), message)
        tip_tree = files
    return tip


def made_again(clone: Clone, commit: Commit) -> str:
    """The same commit under another SHA, also within the second in which it was made."""
    later = max(int(time.time()), int(clone.git("log", "-1", "--format=%ct", commit.sha)) + 1)
    git = clone.git.with_settings(None, **commit.signature, GIT_COMMITTER_DATE=f"@{later} +0000")
    message = clone.signed_off(commit.message).rstrip()
    return git.commit_tree(f"{commit.sha}^{{tree}}", commit.parents, f"{message}\n", clone.signing.key)


def needs_signing(clone: Clone, branch: Sequence[Commit]) -> bool:
    """Whether a commit of Forge's was made before today's sign-off or key was asked for."""
    own = [commit for commit in branch if commit.is_forges]
    if any(clone.signed_off(commit.message) != commit.message for commit in own):
        return True
    with objects_of(clone.git) as objects:
        read = (objects.commit(commit.sha) for commit in own)
        return bool(clone.signing.key) and any(commit and not commit.gpgsig for commit in read)


RebuiltCommits = list[tuple[Commit | None, str]]  # each new commit's original, or None for Forge's, and its tree


def _forge_first(clone: Clone, tree: str, peoples: Sequence[Commit]) -> RebuiltCommits:
    """Puts Forge's commit first, by reverting people's commits from the final tree. Empty on a conflict."""
    line: RebuiltCommits = []
    for commit in reversed(peoples):
        line.insert(0, (commit, tree))
        undone = clone.merge(commit.sha, tree, commit.parents[0])
        if undone.conflicts:
            return []
        tree = undone.tree
    return [(None, tree), *line]


def _people_first(clone: Clone, onto: str, tree: str, peoples: Sequence[Commit]) -> RebuiltCommits:
    """Puts Forge's commit last, by applying people's commits to `onto`. Empty on a conflict."""
    line: RebuiltCommits = []
    for commit in peoples:
        applied = clone.merge(commit.parents[0], line[-1][1] if line else onto, commit.sha)
        if applied.conflicts:
            return []
        line.append((commit, applied.tree))
    return [*line, (None, tree)]


def joined(message: str, others: Sequence[Commit]) -> str:
    """One message for several commits: this one, then the others' subjects and what they break."""
    rest = [printable(commit.message).strip() or "update" for commit in others]
    breaks = [f"\nBREAKING CHANGE: {found[1]}" for text in rest if (found := BREAKING.search(text))]
    return "\n".join([message, "", *(f"* {text.splitlines()[0]}" for text in rest), *breaks]).strip()


def credited(message: str, replaced: Sequence[Commit]) -> str:
    """Adds trailers for the authors and breaking changes of these commits, and of any that Forge squashed before."""
    folded = [commit.message for commit in replaced if commit.is_forges and CREDIT.search(commit.message)]
    breaks = [found[0] for text in folded for found in BREAKING.finditer(text) if found.start()]
    credits = [credit for text in folded for credit in CREDIT.findall(text)]
    credits += [f"Co-authored-by: {commit.author}" for commit in by_people(replaced)]
    trailers = [trailer for trailer in dict.fromkeys([*breaks, *credits]) if trailer not in message]
    return "\n".join([message, "", *trailers]).strip()
