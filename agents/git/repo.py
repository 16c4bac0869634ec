"""Questions about a repository's refs and ancestry. The reader answers the usual ones, and a git command the rest."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from agents.git.objects import Objects, objects_of
from agents.git.runner import Git, GitError

NEARBY_COMMITS = 20  # how far back the reader looks for an ancestor, before `git merge-base` is asked
# For a ref that does not exist, git tries these in its place. See gitrevisions(7).
LOOKALIKES = ("refs/{}", "refs/tags/{}", "refs/heads/{}", "refs/remotes/{}", "refs/remotes/{}/HEAD")
REVISION_SYNTAX = re.compile(r"[~^:]|@\{")


class Repo(Git):
    def resolve(self, name: str) -> str:
        """The object's SHA. Empty if there is none."""
        if name.isprintable():
            with suppress(GitError), objects_of(self) as objects:
                # A path can name a submodule's commit, which is not among this repository's objects.
                if (found := objects.find(name)) or ":" not in name:
                    return found
        return self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", name).stdout.strip()

    def branch_tip(self, branch: str) -> str:
        """Empty if there is no such branch. Unlike `resolve`, this never takes a tag in its place."""
        ref = f"refs/heads/{branch}"
        if ref.isprintable() and not REVISION_SYNTAX.search(ref):
            with suppress(GitError), objects_of(self) as objects:
                if (found := objects.find(ref)) and not any(objects.find(form.format(ref)) for form in LOOKALIKES):
                    return found
        return self.attempt("show-ref", "--verify", "--hash", ref).stdout.strip()

    def contains(self, commit: str, ancestor: str) -> bool:
        with objects_of(self):
            if older := self._older_of(commit, ancestor):
                return older == self.resolve(f"{ancestor}^{{commit}}")
        return self.attempt("merge-base", "--is-ancestor", ancestor, commit).returncode == 0

    def merge_base(self, *commits: str) -> str:
        """Empty if the commits have no common ancestor."""
        older = self._older_of(*commits) if len(commits) == 2 else ""
        return older or self.attempt("merge-base", *commits).stdout.strip()

    def folders(self, *options: str) -> list[Path]:
        """What `rev-parse` prints for options such as `--git-dir`. A reader remembers them while they exist."""
        with objects_of(self) as objects:
            known = objects.folders
            if not all(option in known and known[option].exists() for option in options):
                paths = self("rev-parse", "--path-format=absolute", *options).split("\n")
                if len(paths) != len(options):  # a path holds a newline
                    paths = [self("rev-parse", "--path-format=absolute", option) for option in options]
                known.update(zip(options, map(Path, paths), strict=True))
            return [known[option] for option in options]

    def _older_of(self, one: str, other: str) -> str:
        """The commit that is a nearby first-parent ancestor of the other, or equal to it. Empty proves nothing."""
        with suppress(GitError), objects_of(self) as objects:
            one, other = (objects.find(f"{name}^{{commit}}") for name in (one, other))
            if one and other:
                for behind_one, behind_other in zip_longest(first_parents(objects, one), first_parents(objects, other)):
                    if behind_one == other or behind_other == one:
                        return other if behind_one == other else one
        return ""


def first_parents(objects: Objects, commit: str) -> Iterator[str]:
    """A commit, and then its nearby first parents."""
    for _ in range(NEARBY_COMMITS):
        yield commit
        if not (commit := objects.find(f"{commit}^")):
            return
