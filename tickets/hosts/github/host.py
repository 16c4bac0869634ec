"""GitHub's repository, issues and pull requests."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from tickets.core.checks import Check
from tickets.hosts import address, common, signatures
from tickets.hosts.base import (
    Approval,
    Board,
    ChangeRequest,
    Changes,
    Comment,
    File,
    Host,
    HostError,
    Issue,
    Labelling,
    MergeResult,
    NotFound,
    Protection,
    Pull,
    PullState,
    Repository,
)
from tickets.hosts.github import attachments, merging, releases, reviews, rules
from tickets.hosts.github.board import ProjectBoard
from tickets.hosts.github.checks import Checks
from tickets.hosts.github.client import PAGE, Client, login_of
from tickets.hosts.http import Params, basic_authorization, segment

LABEL_COLOUR = "6e7781"
# Without `since`, the URL never changes, so its ETag makes an idle poll free.
LATEST_FIRST: dict[str, str | int] = {"sort": "updated", "direction": "desc", "per_page": 30}
PAGES_WITH_FREE_TEXT = frozenset(
    {"blame", "blob", "commits", "compare", "issues", "labels", "releases", "tree", "wiki"}
)


class GitHub(Host):
    label = "GitHub"
    notices_merges = True
    numbers_pulls_as_issues = True
    pull_templates = (
        *(rf"{folder}pull_request_template(\.md|\.txt)?" for folder in (r"\.github/", "", "docs/")),
        r"(\.github/|docs/)?pull_request_template/(default|pull_request_template)\.md",
    )

    def __init__(self, source: str, token: str) -> None:
        super().__init__(source, token)
        self._api = Client(_address(source), token, self.meter)
        self._repo = self._api.repo
        self._checks = Checks(self._api)

    @classmethod
    def normalise(cls, source: str) -> str:
        return _address(source).url

    # The repository

    @property
    def git_url(self) -> str:
        return f"{self._api.address.url}.git"

    @property
    def git_authorization(self) -> str:
        return basic_authorization("x-access-token", self.token)

    def repository(self) -> Repository:
        repo = self._api.details()
        if not repo["has_issues"] or not repo.get("has_pull_requests", True):
            raise self._api.issues_off()
        if repo["full_name"].lower() != f"{self._api.owner}/{self._api.name}".lower():
            raise HostError(f"The repository is now {repo['full_name']}. Give its current address.")
        user, scopes = self._api.user()
        # `permissions` are the user's. Only a classic token says what it may do itself.
        may_push = bool(repo["permissions"]["push"] and (scopes is None or scopes & {"repo", "public_repo"}))
        return Repository(
            default_branch=repo["default_branch"],
            can_push=may_push and not repo["archived"],
            can_read_rights=may_push,
            merge_methods=rules.merge_methods(repo, rules.Rules(self._api, repo["default_branch"])),
            login=user.get("login", ""),
            commit_author=self._commit_author(user),
            deletes_merged_branches=repo.get("delete_branch_on_merge", False),
            requires_sign_off=repo.get("web_commit_signoff_required", False),
        )

    def token_problem(self) -> str:
        rights = {"issues": "Issues", "pulls": "Pull requests"}
        lacking = " and ".join(name for path, name in rights.items() if not self._api.may_post(f"{self._repo}/{path}"))
        return lacking and f"The token may not write {lacking}. Give it that permission, or the `repo` scope."

    def signature_problem(self, branch: str, method: str, *, has_key: bool) -> str:
        if (has_key and method != "rebase") or not rules.requires_signatures(self._api, branch):
            return ""
        if has_key:
            return common.signatures_required(branch, "GitHub cannot sign a rebase, so set merge_method=squash.")
        return common.signatures_required(branch)

    def protection(self, branch: str) -> Protection:
        return rules.protection(self._api, branch)

    def protect(self, branch: str, checks: Sequence[str]) -> None:
        rules.protect(self._api, branch, checks)

    def is_strict(self, branch: str, checks: Sequence[str]) -> bool:
        return rules.is_strict(self._api, branch, checks)

    def create_release(self, tag: str, sha: str, notes: str) -> str:
        return releases.create(self._api, tag, sha, notes)

    def can_write(self, login: str) -> bool:
        if not re.fullmatch(r"\w[\w-]*", login):  # an app's login ends in [bot], so no app passes
            return False
        reply = self._api.request("GET", f"{self._repo}/collaborators/{segment(login)}/permission", allow=[403, 404])
        # Maintain reads as write, triage as read, and a custom role as the one that it extends.
        return reply.status == 200 and reply.data["permission"] in ("write", "admin")

    def labels(self) -> set[str]:
        return {label["name"] for label in self._api.items(f"{self._repo}/labels", PAGE)}

    def ensure_label(self, name: str) -> None:
        self._label_as_spelled(name)

    def _commit_author(self, user: Mapping[str, Any]) -> str:
        """Uses the user's noreply address, because GitHub can refuse a push that would reveal the real one."""
        if not user:
            return "Forge <forge@noreply.invalid>"
        domain = f"users.noreply.{urlsplit(self._api.address.origin).hostname}"
        return f"{user['name'] or user['login']} <{user['id']}+{user['login']}@{domain}>"

    # Issues

    def issues(self, since: datetime | None) -> Changes:
        items, as_of = self._changed("issues", "all", since)
        return Changes([_issue(item) for item in items if not item.get("pull_request")], as_of)

    def _changed(self, kind: str, state: str, since: datetime | None) -> tuple[list[Any], datetime]:
        found: dict[int, Any] = {}
        times = []
        query: Params = {"state": state, **LATEST_FIRST} if since else {"state": "open", **PAGE}
        for page in self._api.pages(f"{self._repo}/{kind}", query):
            times.append(page.asked_at)
            fresh = [item for item in page.data if not since or _updated(item) >= since.replace(microsecond=0)]
            found |= {item["number"]: item for item in fresh}
            if len(fresh) < len(page.data):
                break
        return [found[number] for number in sorted(found)], times[0]

    def issue(self, number: int) -> Issue:
        found = self._api.by_number("issues", number)
        if found.get("pull_request"):
            raise NotFound(f"#{number} is a pull request, not an issue.")
        # A transferred issue redirects to its new home, just as any issue of a renamed repository does.
        if not self._is_ours(found):
            raise NotFound(f"#{number} was transferred to {found['html_url']}.")
        return _issue(found)

    def _is_ours(self, issue: Any) -> bool:
        home = issue["repository_url"]
        return bool(home.lower().endswith(self._repo.lower()) or home == self._api.details()["url"])

    def create_issue(self, title: str, body: str) -> Issue:
        return _issue(self._api.request("POST", f"{self._repo}/issues", {"title": title, "body": body}).data)

    def set_issue_open(self, number: int, is_open: bool) -> None:
        self._write("PATCH", number, "", {"state": "open" if is_open else "closed"})

    def blockers(self, number: int) -> list[int]:
        linked = self._api.optional_items(f"{self._repo}/issues/{number}/dependencies/blocked_by", PAGE) or []
        return sorted(item["number"] for item in linked if self._is_ours(item))

    def milestone(self, title: str) -> list[int]:
        known = self._api.items(f"{self._repo}/milestones", {"state": "all", **PAGE})
        queries = [
            {"milestone": found["number"], "state": "open"} for found in common.with_title("milestone", title, known)
        ]
        items = [item for query in queries for item in self._api.items(f"{self._repo}/issues", query | PAGE)]
        return sorted({item["number"] for item in items if not item.get("pull_request")})

    def labelling(self, number: int, label: str, *, on_pull: bool = False) -> Labelling | None:
        events = self._api.items(f"{self._repo}/issues/{number}/events", PAGE)
        matching = [e for e in events if e["event"] == "labeled" and e["label"]["name"].casefold() == label.casefold()]
        last = max(matching, key=lambda event: event["id"], default=None)
        return Labelling(str(last["id"]), login_of(last["actor"])) if last else None

    def change_labels(self, number: int, add: Sequence[str], remove: Sequence[str]) -> None:
        present = {name.casefold(): name for name in self.issue(number).labels}
        if missing := [self._label_as_spelled(name) for name in add if name.casefold() not in present]:
            self._write("POST", number, "/labels", {"labels": missing})
        for name in filter(None, (present.get(name.casefold()) for name in remove)):
            self._api.request("DELETE", f"{self._repo}/issues/{number}/labels/{segment(name)}", allow=[404])

    def comments(self, number: int, *, on_pull: bool = False) -> list[Comment]:
        found = self._api.items(f"{self._repo}/issues/{number}/comments", PAGE)
        return list(map(reviews.comment_of, found))

    def is_attachment(self, link: str, issue_url: str) -> bool:
        return attachments.is_attachment(self._api, link)

    def attachment(self, link: str, most_bytes: int) -> File:
        return attachments.fetch(self._api, self.token, link, most_bytes)

    def comment(self, number: int, body: str, *, on_pull: bool = False) -> None:
        self._write("POST", number, "/comments", {"body": body})

    def _write(self, method: str, number: int, part: str, fields: object) -> None:
        if self._api.request(method, f"{self._repo}/issues/{number}{part}", fields, allow=[410]).status == 410:
            raise NotFound(f"#{number} was deleted.")

    def _label_as_spelled(self, name: str) -> str:
        """The label's name as the repository spells it. A missing label is created."""
        reply = self._api.request("GET", f"{self._repo}/labels/{segment(name)}", allow=[404])
        if reply.status == 200:
            return str(reply.data["name"])
        self._api.request("POST", f"{self._repo}/labels", {"name": name, "color": LABEL_COLOUR}, allow=[422])
        return name

    # Pull requests

    def find_pull(self, branch: str, base: str) -> Pull | None:
        query = {"state": "open", "head": f"{self._api.owner}:{branch}", "base": base}
        for item in self._api.items(f"{self._repo}/pulls", {**query, **PAGE}):
            # The owner may have a fork too, and a filter that GitHub cannot resolve is ignored.
            if item["head"]["ref"] == branch and not _is_from_fork(item):
                return _pull(item)
        return None

    def open_pulls(self, since: datetime | None) -> list[Pull]:
        return [_pull(item) for item in self._changed("pulls", "open", since)[0]]

    def merged_pulls(self, base: str) -> list[Pull]:
        closed = self._api.get(f"{self._repo}/pulls", {"state": "closed", "base": base, **LATEST_FIRST})
        return [_pull(item | {"merged": True}) for item in closed if item["merged_at"]]

    def open_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        reply = self._api.request("POST", f"{self._repo}/pulls", fields, allow=[422])
        if reply.status != 422:
            return _pull(reply.data)
        if existing := self.find_pull(branch, base):
            return existing
        raise HostError(f"GitHub refused a pull request from {branch} ({reply.message}).")

    def pull(self, number: int) -> Pull:
        found = self._api.by_number("pulls", number)
        if found["state"] == "open" and merging.is_enqueued(self._api, number):
            return _pull(found, enqueued=True)
        return _pull(found)

    def describe_pull(self, number: int, body: str) -> None:
        self._api.request("PATCH", f"{self._repo}/pulls/{number}", {"body": body})

    def retitle_pull(self, number: int, title: str) -> None:
        self._api.request("PATCH", f"{self._repo}/pulls/{number}", {"title": title})

    def close_pull(self, number: int) -> None:
        if self._api.by_number("pulls", number)["state"] == "open":
            self._api.request("PATCH", f"{self._repo}/pulls/{number}", {"state": "closed"})

    def change_requests(self, number: int) -> list[ChangeRequest]:
        return reviews.change_requests(self._api, number)

    def approvals(self, number: int) -> dict[str, bool]:
        return reviews.approvals(self._api, number)

    def standing_approvals(self, number: int) -> list[Approval]:
        return reviews.standing_approvals(self._api, number)

    def edit_pull_comment(self, number: int, comment_id: str, body: str) -> None:
        self._api.request("PATCH", f"{self._repo}/issues/comments/{comment_id}", {"body": body})

    def reply(self, number: int, thread: str, body: str) -> None:
        if not reviews.reply(self._api, number, thread, body):
            super().reply(number, thread, body)

    def discussion(self, number: int) -> list[Comment]:
        return reviews.discussion(self._api, number)

    def merge(self, number: int, head: str, method: str, message: str) -> MergeResult:
        return merging.merge(self._api, number, head, method, message)

    def why_no_train(self, base: str, number: int) -> str:
        return merging.why_no_train(self._api, base, number)

    def waits_for_person(self, number: int) -> str:
        return merging.waits_for_person(self._api, number)

    def dequeue(self, number: int) -> None:
        merging.dequeue(self._api, number)

    def requeue(self, number: int, head: str, method: str, message: str) -> MergeResult:
        return merging.merge(self._api, number, head, method, message, requeue=True)

    # CI

    def checks(self, sha: str, pull: int | None = None) -> list[Check]:
        return self._checks.of(sha)

    def why_no_ci(self) -> str:
        reply = self._api.request("GET", f"{self._repo}/actions/permissions", allow=[403, 404])  # only for an admin
        if reply.status == 200 and not reply.data["enabled"]:
            return "Actions is off. Turn it on in the repository's settings."
        if reply.status == 200 and reply.data.get("allowed_actions") == "local_only":
            return "Actions may use only its owner's actions. Allow others in the repository's settings."
        return ""

    def job_log(self, check: Check) -> str:
        return self._checks.log(check)

    def rerun(self, checks: Sequence[Check]) -> bool:
        return self._checks.rerun(checks)

    # Optional

    def board(self, written: str) -> Board:
        return ProjectBoard(self._api, written)

    def is_signed(self, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
        return signatures.has_hub_signature(secret, headers, body)


def _address(source: str) -> address.Address:
    """GitHub has no sub-paths and no groups, so whatever follows the name is a page."""
    found = address.parse(source, PAGES_WITH_FREE_TEXT)
    if found.path[0] in ("orgs", "users"):
        raise HostError(address.NOT_AN_ADDRESS)
    return address.Address(found.origin, (found.path[0], found.path[1].removesuffix(".git")))


def _updated(item: Any) -> datetime:
    return datetime.fromisoformat(item["updated_at"])


def _issue(item: Any) -> Issue:
    return Issue(
        number=item["number"],
        title=item["title"],
        body=item["body"] or "",
        author=login_of(item["user"]),
        labels=tuple(label["name"] for label in item["labels"]),
        is_open=item["state"] == "open",
        url=item["html_url"],
        has_comments=item.get("comments") != 0,
    )


def _pull(item: Any, *, enqueued: bool = False) -> Pull:
    state = PullState.MERGED if item.get("merged") else PullState(item["state"])
    return Pull(
        number=item["number"],
        url=item["html_url"],
        state=state,
        branch=item["head"]["ref"],
        base=item["base"]["ref"],
        head=item["head"]["sha"],
        # Before the merge, `merge_commit_sha` is only GitHub's trial merge.
        merge_sha=(item["merge_commit_sha"] or "") if state is PullState.MERGED else "",
        conflicted=state is PullState.OPEN and item.get("mergeable_state") == "dirty",
        enqueued=enqueued,
        author=login_of(item["user"]),
        title=item["title"],
        body=item["body"] or "",
        is_from_fork=_is_from_fork(item),
        is_draft=item.get("draft", False),
        labels=tuple(label["name"] for label in item.get("labels", ())),
        revision=common.revision_of(item, "updated_at", "comments", "review_comments", "mergeable_state"),
    )


def _is_from_fork(item: Any) -> bool:
    return bool((item["head"]["repo"] or {}).get("id") != item["base"]["repo"]["id"])
