"""Forge's own bare clone of a repository: fetching, pushing, and merging without a checkout."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from subprocess import CompletedProcess
from urllib.parse import urlsplit

from filelock import FileLock

from agents.git import attributes
from agents.git.objects import LINK, objects_of, shared_readers
from agents.git.repo import Repo
from agents.git.runner import Git, GitError, error_text, printable
from agents.git.signing import Signing, signed_off

PLAIN_CONFIG = "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = true\n"
LFS_CONFIG = {"filter.lfs.process": "git-lfs filter-process", "filter.lfs.required": "true", "lfs.locksverify": "false"}
TAG_REFS = "refs/forge/tags"  # apart from refs/tags, where a tag could pass for a branch or a commit
UNSIGNED = Signing()


class RemoteDown(GitError):
    """The remote could not be reached. A push may still have gone through."""


class BranchInUse(RemoteDown):
    """The owner has the branch checked out in the folder that it is pushed to."""


class BranchMoved(GitError):
    """The branch is not where the lease expected it."""


@dataclass(frozen=True)
class PendingCommit:
    """A change as it stands: its files, and the parents that its next commit will have."""

    tree: str
    parents: tuple[str, ...]


@dataclass(frozen=True)
class Merge:
    tree: str  # has markers in the text files that conflict
    conflicts: list[str]  # files and folders; empty only for a clean merge


class Clone:
    def __init__(self, path: Path, url: str, authorization: str, author: str, signing: Signing = UNSIGNED) -> None:
        self.path, self.url, self.author, self.signing = path, url, author, signing
        self.git = Repo(path, LFS_CONFIG if shutil.which("git-lfs") else {}, {"GIT_DIR": str(path)})
        self.anonymous = self.git.with_settings({"remote.origin.url": url})
        origin = "{0.scheme}://{0.netloc}/".format(urlsplit(url))
        header = {f"http.{origin}.extraHeader": f"Authorization: {authorization}"} if authorization else {}
        self.online = self.anonymous.with_settings(header)
        self._lock = FileLock(path.with_suffix(".lock"))

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """The lock for changes to refs and worktrees. It makes the clone, clears stale locks and resets its config."""
        self.path.mkdir(parents=True, exist_ok=True)
        with self._lock:
            for stale in [*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")]:
                stale.unlink(missing_ok=True)
            self._drop_half_made_worktrees()
            if not all((self.path / part).exists() for part in ("HEAD", "objects", "refs")):
                self.git("init", "--quiet", "--bare", "--template=", "--initial-branch=unused")
            config = self.path / "config"
            if not config.exists() or config.read_bytes() != PLAIN_CONFIG.encode():
                draft = self.path / "config.plain"
                draft.write_text(PLAIN_CONFIG)
                draft.replace(config)
            yield

    def _drop_half_made_worktrees(self) -> None:
        """A killed `git worktree add` leaves a record that fails every fetch, and that is locked against pruning."""
        for lock in self.path.glob("worktrees/*/locked"):
            if lock.read_bytes().strip() == b"initializing":
                lock.with_name("gitdir").unlink(missing_ok=True)  # git ignores and prunes a record without this file
                lock.unlink()

    def fetch(self, *branches: str, tags: bool = False) -> list[str]:
        """Each branch's tip on the remote; empty for one that is not there."""
        # The refspecs are patterns, because git fails on a plain name that the remote lacks.
        refspecs = [f"+refs/heads/{branch}*:refs/remotes/origin/{branch}*" for branch in branches]
        refspecs += [f"+refs/tags/*:{TAG_REFS}/*"] if tags else []
        with self.exclusive(), shared_readers():
            done = self.online.attempt("fetch", "--quiet", "--prune", "--no-tags", "origin", *refspecs)
            if done.returncode:
                raise RemoteDown(f"Cannot fetch {self.url}: {error_text(done)}")
            return [self.tip(branch) for branch in branches]

    def remote_continues(self, branch: str, related: str, landed: str) -> bool:
        """Whether a new address has the branch, with an ancestor of `related` and with the commit `landed`.

        Either may be empty. What the clone knows of the branch stays as it is.
        """
        with self.exclusive():
            ref = "refs/forge/offered"
            found = self.online.attempt("fetch", "--quiet", "--no-tags", "origin", f"+refs/heads/{branch}:{ref}")
            checks = [("merge-base", related, ref), ("merge-base", "--is-ancestor", landed, ref)]
            fails = found.returncode or any(self.git.attempt(*check).returncode for check in checks if all(check))
            self.git("update-ref", "-d", ref)
        return not fails

    def lacks(self, *commits: str) -> list[str]:
        """Those of the commits that the clone does not have."""
        if not (self.path / "objects").exists():
            return list(commits)
        with objects_of(self.git) as objects:
            return [commit for commit in commits if not objects.find(commit)]

    def obtain(self, *commits: str) -> None:
        """Fetch commits that another clone made, even if no branch has them now. The host may have dropped some."""
        for commit in self.lacks(*commits):
            with self.exclusive():
                self.online.attempt("fetch", "--quiet", "--no-tags", "origin", commit)

    def tip(self, branch: str) -> str:
        """The branch's tip on the remote, as of the last fetch."""
        return self.git.resolve(f"refs/remotes/origin/{branch}")

    def push(self, commit: str, branch: str, lease: str) -> None:
        """Move the branch only if it is still at `lease`, or absent if that is empty. An empty `commit` deletes."""
        self.push_together({branch: commit}, lease)

    def push_together(self, commits: Mapping[str, str], lease: str = "") -> None:
        """`push` for several branches in one request, so that their CI starts at one moment."""
        with self.exclusive():
            with_lfs = [commit for commit in commits.values() if commit and self.uses_lfs(commit)]
        if with_lfs and (done := self.online.attempt("lfs", "push", "origin", *with_lfs)).returncode:
            raise RemoteDown(f"Cannot push LFS files to {self.url}: {error_text(done)}")
        branch, refs = ", ".join(commits), {f"refs/heads/{name}": commit for name, commit in commits.items()}
        done = self._push([f"--force-with-lease={ref}:{lease}" for ref in refs], [f"{c}:{r}" for r, c in refs.items()])
        if done.returncode == 0:
            return
        refusal = next((line.split("\t")[-1] for line in done.stdout.splitlines() if line.startswith("!")), "")
        if "stale info" in refusal:
            raise BranchMoved(f"{branch} has moved.")
        if "currently checked out" in refusal:
            raise BranchInUse(f"{branch} is checked out in {self.url}. Switch to another branch there.")
        if refusal or "error: 403" in done.stderr:
            raise GitError(f"The host refused the push to {branch}: {printable(refusal)} {error_text(done)}")
        raise RemoteDown(f"Cannot push to {self.url}: {error_text(done)}")

    def why_no_push(self, commit: str) -> str:
        """What the remote answers if it would take no push at all from Forge. Nothing is sent."""
        done = self._push(["--dry-run"], [f"+{commit}:refs/heads/forge-push-test"])
        if done.returncode and not re.search(r"error: 40[134]|could not read Username|not found|denied", done.stderr):
            raise RemoteDown(f"Cannot push to {self.url}: {error_text(done)}")
        return error_text(done) if done.returncode else ""

    def _push(self, options: list[str], refspecs: list[str]) -> CompletedProcess[str]:
        # A folder's hooks would run here as the owner, and a merged change can have edited them.
        no_hooks = [] if urlsplit(self.url).netloc else ["--receive-pack=git -c core.hooksPath=/dev/null receive-pack"]
        return self.online.attempt("push", "--porcelain", *no_hooks, *options, "origin", *refspecs)

    def branch_in_the_way(self, branch: str) -> str:
        """The remote's branch that keeps this one from being made: git cannot hold both `feat` and `feat/1`."""
        refs = [f"refs/heads/{name}" for name in (*map(str, PurePosixPath(branch).parents[:-1]), f"{branch}/*")]
        with self.exclusive():
            done = self.online.attempt("ls-remote", "--heads", "origin", *refs)
        if done.returncode:
            raise RemoteDown(f"Cannot list the branches of {self.url}: {error_text(done)}")
        return printable(done.stdout.partition("\trefs/heads/")[2].partition("\n")[0])

    def uses_lfs(self, tree: str) -> bool:
        with objects_of(self.git) as objects:
            if not attributes.has_lfs_rule(objects, tree):
                return False
        if not shutil.which("git-lfs"):
            raise GitError("This repository uses Git LFS. Install git-lfs.")
        return True

    def tree_of(self, commit: str) -> str:
        return self.git.resolve(name := f"{commit}^{{tree}}") or self.git("rev-parse", name)  # it raises git's error

    def read(self, commit: str, path: str) -> str | None:
        """A file's text. A link is followed only inside the repository."""
        with suppress(GitError), objects_of(self.git) as objects:
            top, _, rest = path.partition("/")
            entry = dict(objects.entries(commit)).get(top)
            if not entry and top not in ("", ".", ".."):
                return None
            if entry and entry.is_blob and entry.mode != LINK and not rest:
                return printable(os.fsdecode(b"".join(objects.chunks(entry.id))))
        answer = self.git("cat-file", "--batch", "--follow-symlinks", stdin=f"{commit}:{path}\n")
        header, _, text = answer.partition("\n")
        return printable(text) if header.split()[1:2] == ["blob"] else None

    def merge_base(self, *commits: str) -> str:
        if found := self.git.merge_base(*commits):
            return found
        names = " and ".join(commit[:8] for commit in commits)
        raise GitError(f"The commits {names} have unrelated histories. Put the branch on its base, or delete it.")

    def commit(self, work: PendingCommit, message: str) -> str:
        """A commit that may be pushed."""
        return self.git.commit(work.tree, list(work.parents), self.signed_off(message), self.author, self.signing.key)

    def private_commit(self, work: PendingCommit, message: str) -> str:
        """A commit that stays in the clone. It needs no key, so work is saved even when the key is gone."""
        return self.git.commit(work.tree, list(work.parents), message, self.author)

    def signed_off(self, message: str) -> str:
        return signed_off(message, self.author) if self.signing.sign_off else message

    def merge(self, ancestor: str, ours: str, theirs: str, *, rules_of: str = "") -> Merge:
        """Merge two trees or commits against an ancestor of the caller's choice.

        `rules_of` is a commit of the base, whose .gitattributes then apply.
        """
        sides = [self.private_commit(PendingCommit(f"{side}^{{tree}}", (ancestor,)), "side") for side in (ours, theirs)]
        with attributes.with_merge_rules(self.git, rules_of) as git:
            done = git.attempt("merge-tree", "--write-tree", "--name-only", "-z", *sides)
        listing, _, messages = done.stdout.partition("\0\0")
        tree, *files = listing.rstrip("\0").split("\0")
        if done.returncode > 1 or not tree:
            raise GitError(f"git merge-tree failed: {error_text(done)}")
        conflicts = dict.fromkeys([*files, *_folders_in_conflict(messages)] or ["."]) if done.returncode else {}
        return Merge(tree, [printable(path).replace("\n", "\\n") for path in conflicts])

    @contextmanager
    def index_of(self, tree: str) -> Iterator[Git]:
        with tempfile.TemporaryDirectory() as folder:
            git = self.git.with_settings(GIT_INDEX_FILE=f"{folder}/index")
            git("read-tree", tree)
            yield git

    def graft(self, onto: str, source: str, paths: list[str]) -> str:
        """The tree of `onto`, with these files as `source` has them."""
        with self.index_of(onto) as git:
            git("update-index", "-z", "--index-info", stdin=git("ls-tree", "-z", source, "--", *paths))
            return git("write-tree")

    def load(self, ref: str) -> PendingCommit | None:
        with objects_of(self.git) as objects:
            commit = self.git.resolve(f"{ref}^{{commit}}")
            return PendingCommit(self.tree_of(commit), objects.parents(commit)) if commit else None

    def store(self, ref: str, work: PendingCommit) -> None:
        with self.exclusive():
            self.git("update-ref", ref, self.private_commit(work, "Work saved by Forge"))


def _folders_in_conflict(messages: str) -> Iterator[str]:
    """Git lists no file for a folder that was split by renames. Only its messages name that conflict."""
    fields = iter(messages.split("\0"))
    while (count := next(fields, "")).isdecimal():
        *paths, kind, _ = islice(fields, int(count) + 2)
        if kind.startswith("CONFLICT") and "dir" in kind:
            yield paths[0]
