"""A folder on disk as a host. Issues and pull requests are rows, and a merge fast-forwards the owner's branch."""

import copy
import getpass
import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

from django.db.models import Max, QuerySet
from django.utils import timezone

from agents.git.repo import Repo
from agents.git.runner import Git, error_text
from tickets.core.checks import Check
from tickets.hosts import base, common
from tickets.hosts.base import HostError, NotFound, PullState, Unavailable
from tickets.hosts.local_branches import BASE_MOVED, Branches
from tickets.models import LocalComment, LocalIssue, LocalPull, locked
from tickets.models.fields import lines

OWNER = "owner"
NO_PROTECTION = "A local folder has no branch protection."
# Forge reads and writes messages as UTF-8.
OVERRIDDEN_SETTINGS = {"i18n.commitEncoding": "UTF-8", "i18n.logOutputEncoding": "UTF-8"}


class Local(base.Host):
    label = "Local folder"
    has_ci = False
    pull_templates = (r"(\.(github|gitea|forgejo)/|docs/)?pull_request_template\.md",)
    _required_base_tip = ""  # set only on the copy that `merge_onto` merges with

    @classmethod
    def normalise(cls, source: str) -> str:
        path = unquote(source.removeprefix("file://")) if source.startswith("file://") else source
        folder = Path(os.path.expanduser(path)).resolve()  # noqa: PTH111  Path's own raises on an unknown user
        if not folder.is_dir():
            raise HostError(f"There is no folder {folder}. Give a git repository's folder, or its web address.")
        found = Git(folder.parent if folder.name == ".git" else folder).attempt("rev-parse", "--show-toplevel")
        if found.returncode == 0:
            return found.stdout.removesuffix("\n")
        if Git(folder).attempt("rev-parse", "--is-bare-repository").stdout.strip() == "true":
            return str(folder)
        if "dubious ownership" in found.stderr:
            raise HostError(f"{folder} belongs to another user. Run Forge as that user.")
        raise HostError(f"{folder} is not a git repository. Run `git init` there, and commit something.")

    @property
    def git_url(self) -> str:
        return self.source

    @property
    def git(self) -> Repo:
        if not Path(self.source).is_dir():
            raise Unavailable(f"The folder {self.source} is gone. Put it back, or change the project's source.")
        # The owner's own settings apply, such as line ends and filters. Hooks never do.
        as_owner = {"GIT_CONFIG_GLOBAL": str(Path.home() / ".gitconfig"), "GIT_CONFIG_NOSYSTEM": "0"}
        return Repo(Path(self.source), OVERRIDDEN_SETTINGS, as_owner)

    def repository(self) -> base.Repository:
        if self.git("rev-parse", "--is-shallow-repository") == "true":
            raise HostError(f"{self.source} is a shallow clone. Run `git fetch --unshallow` there.")
        # `--short` would say heads/main where there is a tag main.
        branch = self.git.attempt("symbolic-ref", "HEAD").stdout.strip().removeprefix("refs/heads/")
        name = self.git.attempt("config", "user.name").stdout.strip() or getpass.getuser()
        email = self.git.attempt("config", "user.email").stdout.strip() or "forge@localhost"
        return base.Repository(
            default_branch=branch or "main",
            can_push=os.access(self.source, os.W_OK),
            can_read_rights=True,
            merge_methods=frozenset({"rebase", "squash", "merge"}),
            login=OWNER,
            commit_author=f"{name} <{email}>",
        )

    def protection(self, branch: str) -> base.Protection:
        return base.Protection()

    def protect(self, branch: str, checks: Sequence[str]) -> None:
        raise HostError(NO_PROTECTION)

    def is_strict(self, branch: str, checks: Sequence[str]) -> bool:
        raise HostError(NO_PROTECTION)

    def create_release(self, tag: str, sha: str, notes: str) -> str:
        if not self.git.resolve(f"refs/tags/{tag}"):
            name, _, email = self.repository().commit_author.removesuffix(">").partition(" <")
            git = self.git.with_settings(GIT_COMMITTER_NAME=name, GIT_COMMITTER_EMAIL=email)
            # By default git would drop the notes' headings, as comments.
            flags = ("--annotate", "--no-sign", "--cleanup=whitespace", "--file=-")
            if (done := git.attempt("tag", *flags, "--", tag, sha, stdin=notes)).returncode:
                raise HostError(f"git could not make the tag {tag} ({error_text(done)}).")
        common.require_tag_at(tag, self.git.resolve(f"refs/tags/{tag}^{{commit}}"), sha)
        return ""

    def can_write(self, login: str) -> bool:
        return login.casefold() == OWNER

    def labels(self) -> set[str]:
        in_use = LocalIssue.objects.filter(folder=self.source).values_list("labels", flat=True).distinct()
        return {label for labels in in_use for label in lines(labels)}

    def issues(self, since: datetime | None) -> base.Changes:
        as_of, rows = timezone.now(), LocalIssue.objects.filter(folder=self.source)
        rows = rows.filter(updated_at__gte=since) if since else rows.filter(is_open=True)
        return base.Changes([_issue(row) for row in rows], as_of)

    def issue(self, number: int) -> base.Issue:
        return _issue(self._issue_row(number))

    def _issue_row(self, number: int) -> LocalIssue:
        if row := LocalIssue.objects.filter(folder=self.source, number=number).first():
            return row
        raise NotFound(f"There is no issue {number}.")

    def _next_number(self, model: type[LocalIssue | LocalPull]) -> int:
        return int(model.objects.filter(folder=self.source).aggregate(last=Max("number"))["last"] or 0) + 1

    def create_issue(self, title: str, body: str) -> base.Issue:
        with locked():
            number = self._next_number(LocalIssue)
            return _issue(LocalIssue.objects.create(folder=self.source, number=number, title=title, body=body))

    def set_issue_open(self, number: int, is_open: bool) -> None:
        row = self._issue_row(number)
        row.is_open = is_open
        row.save()

    def milestone(self, title: str) -> list[int]:
        raise HostError("A local folder has no milestones. Name the tickets instead.")

    def labelling(self, number: int, label: str, *, on_pull: bool = False) -> base.Labelling | None:
        has_it = label.casefold() in map(str.casefold, self.issue(number).labels)
        return base.Labelling(label.casefold(), OWNER) if has_it else None  # nobody else can label here

    def change_labels(self, number: int, add: Sequence[str], remove: Sequence[str]) -> None:
        row = self._issue_row(number)
        labels = {label.casefold(): label for label in [*add, *lines(row.labels)]}
        for label in remove:
            labels.pop(label.casefold(), None)
        row.labels = "\n".join(sorted(labels.values()))
        row.save()

    def comments(self, number: int, *, on_pull: bool = False) -> list[base.Comment]:
        rows = LocalComment.objects.filter(folder=self.source, number=number, on_pull=on_pull)
        return [base.Comment(str(row.pk), OWNER, row.body) for row in rows]

    def comment(self, number: int, body: str, *, on_pull: bool = False) -> None:
        LocalComment.objects.create(folder=self.source, number=number, on_pull=on_pull, body=body)
        if not on_pull:
            self._issue_row(number).save()

    def edit_pull_comment(self, number: int, comment_id: str, body: str) -> None:
        LocalComment.objects.filter(folder=self.source, pk=comment_id).update(body=body)

    def find_pull(self, branch: str, base: str) -> base.Pull | None:
        row = LocalPull.objects.filter(folder=self.source, branch=branch, base=base, state=PullState.OPEN).first()
        return self.pull(row.number) if row else None

    def open_pulls(self, since: datetime | None) -> list[base.Pull]:
        return []  # only Forge opens them here

    def open_pull(self, branch: str, base: str, title: str, body: str) -> base.Pull:
        if not (head := Branches(self.git).tip(branch)):
            raise NotFound(f"There is no branch {branch}.")
        if self.find_pull(branch, base):
            raise HostError(f"A pull request from {branch} is already open.")
        with locked():
            number = self._next_number(LocalPull)
            row = LocalPull.objects.create(
                folder=self.source, number=number, branch=branch, base=base, title=title, body=body, head=head
            )
        return _pull(row)

    def pull(self, number: int) -> base.Pull:
        row = self._pull_row(number)
        if row.state != PullState.OPEN:
            return _pull(row)
        branches = Branches(self.git)
        with branches.exclusive():
            tip = branches.tip(row.branch)
            head = tip or row.head
            merge_sha = branches.landing(head, row.base)
            state = PullState.MERGED if merge_sha else PullState.OPEN if tip else PullState.CLOSED
            if (head, state) != (row.head, row.state):
                self._if_open(number).update(head=head, state=state, merge_sha=merge_sha)
        return _pull(self._pull_row(number))

    def _if_open(self, number: int) -> QuerySet[LocalPull]:
        """Another process may have stored it as merged since it was read."""
        return LocalPull.objects.filter(folder=self.source, number=number, state=PullState.OPEN)

    def _pull_row(self, number: int) -> LocalPull:
        if row := LocalPull.objects.filter(folder=self.source, number=number).first():
            return row
        raise NotFound(f"There is no pull request {number}.")

    def describe_pull(self, number: int, body: str) -> None:
        LocalPull.objects.filter(folder=self.source, number=number).update(body=body)

    def retitle_pull(self, number: int, title: str) -> None:
        LocalPull.objects.filter(folder=self.source, number=number).update(title=title)

    def close_pull(self, number: int) -> None:
        if self.pull(number).state is PullState.OPEN:
            self._if_open(number).update(state=PullState.CLOSED)

    def mark_merged(self, number: int, sha: str) -> None:
        self._if_open(number).update(state=PullState.MERGED, merge_sha=sha)

    def commit_url(self, sha: str) -> str:
        return sha

    def change_requests(self, number: int) -> list[base.ChangeRequest]:
        return []

    def checks(self, sha: str, pull: int | None = None) -> list[Check]:
        return []

    def merge_onto(self, base_tip: str, number: int, head: str, method: str, message: str) -> base.MergeResult:
        # `merge` takes no tip, and a check made before it would leave the base a moment in which to move.
        pinned = copy.copy(self)
        pinned._required_base_tip = base_tip
        return pinned.merge(number, head, method, message)

    def merge(self, number: int, head: str, method: str, message: str) -> base.MergeResult:
        pull, branches = self.pull(number), Branches(self.git)
        with branches.exclusive():
            old_tip = branches.tip(pull.base)
            if pull.state is PullState.MERGED:
                if self.git.contains(old_tip, pull.merge_sha):
                    return base.Merged(pull.merge_sha)
                return base.NeedsPerson(f"It was merged, but {pull.base} has lost it. Merge {pull.head[:10]} by hand.")
            if pull.state is PullState.CLOSED or pull.head != head or not self.git.contains(head, old_tip):
                return base.NotYet("the branch or its base has moved")
            if self._required_base_tip not in ("", old_tip):
                return BASE_MOVED
            new_tip = head
            if method != "rebase":
                author = self.git("rev-list", "-1", "--no-commit-header", "--format=%an <%ae>", head, "--")
                parents = [old_tip] if method == "squash" else [old_tip, head]
                new_tip = self.git.commit(f"{head}^{{tree}}", parents, message, author, self.signing_key)
            if refusal := branches.fast_forward(pull.base, old_tip, new_tip):
                return refusal
            row = LocalPull.objects.filter(folder=self.source, number=number)
            row.update(state=PullState.MERGED, head=head, merge_sha=new_tip)
        return base.Merged(new_tip)


def _issue(row: LocalIssue) -> base.Issue:
    return base.Issue(row.number, row.title, row.body, OWNER, tuple(lines(row.labels)), row.is_open, url="")


def _pull(row: LocalPull) -> base.Pull:
    place = (row.number, "", PullState(row.state), row.branch, row.base, row.head, row.merge_sha)
    return base.Pull(*place, author=OWNER, title=row.title, body=row.body)
