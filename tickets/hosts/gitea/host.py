"""Gitea, through its REST API."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from tickets.core.checks import Check
from tickets.hosts import address, common, queues, signatures
from tickets.hosts.attachments import own_path
from tickets.hosts.base import (
    Approval,
    ChangeRequest,
    Changes,
    Comment,
    File,
    Host,
    HostError,
    Issue,
    Labelling,
    Merged,
    MergeResult,
    NeedsPerson,
    NotFound,
    Protection,
    Pull,
    PullState,
    Repository,
)
from tickets.hosts.gitea import refusals, releases, reviews, rules, statuses
from tickets.hosts.gitea.client import PAGE, Client, author_of
from tickets.hosts.http import Params, basic_authorization, segment

LABEL_COLOUR = "#6e7781"
ATTACHMENT = re.compile(r"(?:^|/)attachments/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$")
WEB_PAGES = frozenset(
    {"actions", "activity", "blame", "branches", "commit", "commits", "compare", "issues", "labels", "milestone"}
    | {"milestones", "packages", "projects", "pulls", "raw", "releases", "settings", "src", "tags", "wiki"}
)
MERGE_METHODS = {"rebase": "allow_rebase", "squash": "allow_squash_merge", "merge": "allow_merge_commits"}


class Gitea(Host):
    label = "Gitea"
    numbers_pulls_as_issues = True
    pull_templates = tuple(
        rf"{folder}pull_request_template\.(md|ya?ml)"
        for folder in ("", r"\.forgejo/", r"\.gitea/", r"\.github/", "docs/")
    )

    def __init__(self, source: str, token: str) -> None:
        super().__init__(source, token)
        self._api = Client(address.parse(source, WEB_PAGES), token, self.meter)
        self._repo = self._api.repo
        self._pull_authors: dict[int, str] = {}

    @classmethod
    def normalise(cls, source: str) -> str:
        return address.canonical(source, WEB_PAGES)

    # The repository

    @property
    def git_url(self) -> str:
        return f"{self._api.address.url}.git"

    @property
    def git_authorization(self) -> str:
        # Gitea finds the user by the token, and ignores the name.
        return basic_authorization("forge", self.token)

    def repository(self) -> Repository:
        repo, user = self._api.details(), self._api.user()
        if not repo["has_issues"] or repo.get("external_tracker") or not repo["has_pull_requests"]:
            raise HostError(f"{repo['full_name']} has issues or pull requests off. Turn both on in its settings.")
        name = user.get("full_name") or user.get("login") or "Forge"
        return Repository(
            default_branch=repo["default_branch"],
            can_push=repo["permissions"]["push"] and not repo["archived"] and not repo["mirror"],
            can_read_rights=repo["permissions"]["admin"],
            merge_methods=frozenset(method for method, setting in MERGE_METHODS.items() if repo[setting]),
            login=user.get("login", ""),
            commit_author=f"{name} <{user.get('email') or 'forge@noreply.invalid'}>",
        )

    def token_problem(self) -> str:
        may_write = self._api.may_post(f"{self._repo}/issues")
        return "" if may_write else "The token may not write issues. Make one that has the scope write:issue too."

    def signature_problem(self, branch: str, method: str, *, has_key: bool) -> str:
        rule = self._protection_rule(self._branch(branch)["effective_branch_protection_name"])
        if not rule.get("require_signed_commits"):
            return ""
        if not any(self._api.download(f"{self._repo}/signing-key.{kind}") for kind in ("gpg", "pub")):
            remedy = "Gitea has no key to sign a merge with, and signing_key cannot stand in. Give Gitea one."
            return common.signatures_required(branch, remedy)
        # Gitea makes a squash's commit itself. With the other methods, Forge's own commit lands.
        return "" if has_key or method == "squash" else common.signatures_required(branch)

    def protection(self, branch: str) -> Protection:
        found = self._branch(branch)
        if not found["protected"]:
            return Protection(up_to_date=False)
        rule = self._protection_rule(found["effective_branch_protection_name"])
        patterns = (found["status_check_contexts"] or ()) if found["enable_status_check"] else ()
        return Protection(
            protected=True,
            # Gitea's globs have {a,b}, and Forge's do not. Gitea still holds the merge to the exact pattern.
            required_checks=tuple(re.sub(r"\{[^{}]*,[^{}]*\}", "*", pattern) for pattern in patterns),
            up_to_date=rule["block_on_outdated_branch"] if rule else None,
            token_can_bypass=found["user_can_push"] or bool(rule and not rule.get("block_admin_merge_override")),
        )

    def protect(self, branch: str, checks: Sequence[str]) -> None:
        rules.protect(self._api, self._repo, branch, checks)

    def is_strict(self, branch: str, checks: Sequence[str]) -> bool:
        return rules.is_strict(self._api, self._repo, branch, checks)

    def create_release(self, tag: str, sha: str, notes: str) -> str:
        return releases.create(self._api, self._repo, tag, sha, notes)

    def can_write(self, login: str) -> bool:
        if not re.fullmatch(r"\w[\w.-]*", login):
            return False
        reply = self._api.request("GET", f"{self._repo}/collaborators/{segment(login)}/permission", allow=[403, 404])
        if reply.status != 403:
            return reply.status == 200 and reply.data["permission"] in ("write", "admin", "owner")
        # Only an admin may ask about other users. The repository's owner and the token's user are known without it.
        repo = self._api.details()
        if common.same_name(login, repo["owner"]["login"]):
            return True
        return bool(repo["permissions"]["push"]) and common.same_name(login, self._api.user().get("login", ""))

    def labels(self) -> set[str]:
        return {label["name"] for label in self._all_labels()}

    def ensure_label(self, name: str) -> None:
        self._label_ids([name])

    def _branch(self, name: str) -> dict[str, Any]:
        reply = self._api.request("GET", f"{self._repo}/branches/{segment(name)}", allow=[404])
        if reply.status == 404:
            raise common.no_branch(self._api.details()["full_name"], name)
        return dict(reply.data)

    def _protection_rule(self, name: str) -> dict[str, Any]:
        """The protection rule of this name. Empty unless the token's user is an admin of the repository."""
        if not name:
            return {}
        reply = self._api.request("GET", f"{self._repo}/branch_protections/{segment(name)}", allow=[403, 404])
        return dict(reply.data) if reply.status == 200 else {}

    def _all_labels(self) -> list[Any]:
        labels, owner = self._api.all_items(f"{self._repo}/labels"), self._api.details()["owner"]["login"]
        # 404: the owner is a person. 403: the token lacks read:organization.
        return labels + self._api.all_items(f"/orgs/{owner}/labels", allow=[403, 404])

    # Issues

    def issues(self, since: datetime | None) -> Changes:
        query = {"type": "issues", "state": "all" if since else "open", **_since(since), **PAGE}
        pages = list(self._api.pages(f"{self._repo}/issues", query))
        # Issues are keyed by number: one that is opened between two requests makes another appear on both pages.
        found = {item["number"]: item for page in pages for item in page.data if not item.get("pull_request")}
        return Changes([_issue(found[number]) for number in sorted(found)], pages[0].asked_at)

    def issue(self, number: int) -> Issue:
        found = self._api.by_number("issues", number)
        if found.get("pull_request"):
            raise NotFound(f"#{number} is a pull request, not an issue.")
        return _issue(found)

    def create_issue(self, title: str, body: str) -> Issue:
        return _issue(self._api.request("POST", f"{self._repo}/issues", {"title": title, "body": body}).data)

    def set_issue_open(self, number: int, is_open: bool) -> None:
        state = {"state": "open" if is_open else "closed"}
        if self._api.request("PATCH", f"{self._repo}/issues/{number}", state, allow=[412]).status == 412:
            raise HostError(f"Gitea keeps #{number} open while it depends on open issues. Close or unlink those.")

    def blockers(self, number: int) -> list[int]:
        # A 404 means that the repository has dependencies turned off.
        linked = self._api.all_items(f"{self._repo}/issues/{number}/dependencies", allow=[404])
        own_id = self._api.details()["id"] if linked else None
        return sorted(i["number"] for i in linked if i["repository"]["id"] == own_id and not i.get("pull_request"))

    def milestone(self, title: str) -> list[int]:
        known = self._api.all_items(f"{self._repo}/milestones", {"state": "all"})
        ids = {milestone["id"] for milestone in common.with_title("milestone", title, known)}
        # Gitea's own filter splits a title at commas, takes an id for a title, and then ignores what it cannot find.
        issues = self._api.items(f"{self._repo}/issues", {"type": "issues", "state": "open", **PAGE})
        return sorted({item["number"] for item in issues if (item["milestone"] or {}).get("id") in ids})

    def labelling(self, number: int, label: str, *, on_pull: bool = False) -> Labelling | None:
        events: list[Any] = []
        # The timeline has no links and no total, and hidden events leave its pages short.
        for page in self._api.numbered_pages(f"{self._repo}/issues/{number}/timeline", PAGE):
            if not page.data:
                break
            events += [event for event in page.data if event["type"] == "label" and event["body"] == "1"]
        matching = [event for event in events if event["label"] and common.same_name(event["label"]["name"], label)]
        last = max(matching, key=lambda event: event["id"], default=None)
        return Labelling(str(last["id"]), author_of(last)) if last else None

    def change_labels(self, number: int, add: Sequence[str], remove: Sequence[str]) -> None:
        if not add and not remove:
            return
        path = f"{self._repo}/issues/{number}/labels"
        # Adding by name needs no look-up and answers with the issue's labels, but it skips an unknown name in silence.
        present = (self._api.request("POST", path, {"labels": list(add)}).data if add else self._api.get(path)) or []
        if skipped := [name for name in add if not _named(present, name)]:
            self._api.request("POST", path, {"labels": self._label_ids(skipped)})
        for name in remove:
            for label in _named(present, name):
                self._api.request("DELETE", f"{path}/{label['id']}")

    def comments(self, number: int, *, on_pull: bool = False) -> list[Comment]:
        # Gitea ignores paging for comments, and sends them all.
        found = sorted(self._api.items(f"{self._repo}/issues/{number}/comments"), key=lambda item: item["id"])
        return [
            Comment(str(item["id"]), author_of(item), _with_assets(item), at=common.time_of(item)) for item in found
        ]

    def is_attachment(self, link: str, issue_url: str) -> bool:
        return bool(ATTACHMENT.search(own_path(link, self.source, issue_url) or ""))

    def attachment(self, link: str, most_bytes: int) -> File:
        *sub_path, _, _ = self._api.address.path
        key = ATTACHMENT.findall(re.split(r"[?#]", link)[0])[-1]
        return self._api.fetch("/".join([self._api.address.origin, *sub_path, "attachments", key]), most_bytes)

    def comment(self, number: int, body: str, *, on_pull: bool = False) -> None:
        self._api.request("POST", f"{self._repo}/issues/{number}/comments", {"body": body})

    def _label_ids(self, names: Sequence[str]) -> list[int]:
        """The labels' ids. A label is created only if it exists in no letter case, since Gitea accepts duplicates."""
        known = self._all_labels()
        for name in names:
            if not _named(known, name):
                label = {"name": name, "color": LABEL_COLOUR}
                known.append(self._api.request("POST", f"{self._repo}/labels", label).data)
        return [_named(known, name)[0]["id"] for name in names]

    # Pull requests

    def find_pull(self, branch: str, base: str) -> Pull | None:
        reply = self._api.request("GET", f"{self._repo}/pulls/{segment(base)}/{segment(branch)}", allow=[404])
        if reply.status == 404:
            return None
        if _is_open_from(reply.data, branch, base):
            return self._pull(reply.data)
        # That look-up gives one pull request of any state, so a closed one can hide the open one.
        candidates = self._api.items(f"{self._repo}/pulls", {"state": "open", "base_branch": base, **PAGE})
        return next((self._pull(item) for item in candidates if _is_open_from(item, branch, base)), None)

    def open_pulls(self, since: datetime | None) -> list[Pull]:
        changed = self._api.items(f"{self._repo}/issues", {"type": "pulls", "state": "open", **_since(since), **PAGE})
        authors = {item["number"]: author_of(item) for item in changed}
        if not authors:
            return []
        self._pull_authors |= authors
        found: dict[int, Any] = {}
        for page in self._api.pages(f"{self._repo}/pulls", {"state": "open", "sort": "recentupdate", **PAGE}):
            found |= {item["number"]: item for item in page.data if item["number"] in authors}
            if len(found) == len(authors):
                break
        return [self._pull(found[number]) for number in sorted(found)]

    def merged_pulls(self, base: str) -> list[Pull]:
        closed = self._api.get(f"{self._repo}/pulls", {"state": "closed", "sort": "recentupdate", "limit": 20}) or []
        return [_pull(item, author_of(item)) for item in closed if item["merged"] and item["base"]["label"] == base]

    def open_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        reply = self._api.request("POST", f"{self._repo}/pulls", fields, allow=[409])
        if reply.status != 409:
            self._pull_authors[reply.data["number"]] = author_of(reply.data)
            return self._pull(reply.data)
        if existing := self.find_pull(branch, base):
            return existing
        raise HostError(f"Gitea refused a pull request from {branch} ({reply.message}).")

    def pull(self, number: int) -> Pull:
        return self._pull(self._api.by_number("pulls", number))

    def describe_pull(self, number: int, body: str) -> None:
        self._api.request("PATCH", f"{self._repo}/pulls/{number}", {"body": body})

    def retitle_pull(self, number: int, title: str) -> None:
        pull = self.pull(number)
        if (title := common.title_keeping_draft(pull, title)) != pull.title:
            self._api.request("PATCH", f"{self._repo}/pulls/{number}", {"title": title})

    def close_pull(self, number: int) -> None:
        reply = self._api.request("PATCH", f"{self._repo}/pulls/{number}", {"state": "closed"}, allow=[412])
        if reply.status == 412 and self.pull(number).state is PullState.OPEN:
            raise HostError(f"Gitea keeps pull request #{number} open ({reply.message}). Close it by hand.")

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
        if not head:
            raise ValueError("Gitea takes an empty pin as leave to merge any head")
        subject, _, body = message.partition("\n")
        fields = {
            "Do": method,
            "head_commit_id": head,
            "MergeTitleField": subject,
            "MergeMessageField": body.strip(),
            "delete_branch_after_merge": False,  # the repository's default could delete a long-lived branch
        }
        reply = self._api.request("POST", f"{self._repo}/pulls/{number}/merge", fields, allow=[403, 404, 405, 409, 423])
        if result := refusals.known_refusal(reply):
            return result
        pull = self.pull(number)
        if pull.state is PullState.MERGED:
            return Merged(pull.merge_sha)
        if pull.state is PullState.CLOSED:
            return NeedsPerson("the pull request is closed")
        return refusals.other_result(reply)

    def why_no_train(self, base: str, number: int) -> str:
        return queues.APPROVALS if self._branch(base)["required_approvals"] else ""

    def waits_for_person(self, number: int) -> str:
        states = reviews.official_states(self._api, number)
        if "REQUEST_CHANGES" in states:
            return "a reviewer on Gitea has requested changes."
        rule = "REQUEST_REVIEW" in states and self._branch(self.pull(number).base)["effective_branch_protection_name"]
        is_awaited = rule and self._protection_rule(rule).get("block_on_official_review_requests")
        return "a review that was requested on Gitea is outstanding." if is_awaited else ""

    def mark_merged(self, number: int, sha: str) -> None:
        fields = {"Do": "manually-merged", "MergeCommitID": sha}
        if self._api.request("POST", f"{self._repo}/pulls/{number}/merge", fields, allow=[403, 405, 409]).status != 200:
            self.close_pull(number)

    def _pull(self, item: Any) -> Pull:
        number = item["number"]
        if number not in self._pull_authors:  # only the issues API says whether a pull request was migrated
            self._pull_authors[number] = author_of(self._api.by_number("issues", number))
        return _pull(item, self._pull_authors[number])

    # CI

    def checks(self, sha: str, pull: int | None = None) -> list[Check]:
        return statuses.checks(self._api, sha)

    def why_no_ci(self) -> str:
        is_on = self._api.details().get("has_actions")
        return "" if is_on else "Actions is off. Turn it on for Gitea and the repository."

    def job_log(self, check: Check) -> str:
        return statuses.log(self._api, check)

    # Optional

    def is_signed(self, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
        return signatures.has_hub_signature(secret, headers, body)


def _since(since: datetime | None) -> Params:
    return {"since": since.astimezone(UTC).isoformat(timespec="seconds")} if since else {}


def _named(labels: Sequence[Any], name: str) -> list[Any]:
    return [label for label in labels if common.same_name(label["name"], name)]


def _label_names(item: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(label["name"] for label in item["labels"] or ()))


def _with_assets(item: Any) -> str:
    """Gitea shows the files that were dropped below a text, and not into it, beside the text."""
    body = item["body"] or ""
    apart = [asset for asset in item.get("assets") or () if asset["uuid"] not in body]
    links = (f"[{re.sub(r'[][<>]', '_', asset['name'])}](/attachments/{asset['uuid']})" for asset in apart)
    return "\n\n".join(filter(None, [body, *links]))


def _issue(item: Any) -> Issue:
    return Issue(
        number=item["number"],
        title=item["title"],
        body=_with_assets(item),
        author=author_of(item),
        labels=_label_names(item),
        is_open=item["state"] == "open",
        url=item["html_url"],
        has_comments=item.get("comments") != 0,
    )


def _pull(item: Any, author: str) -> Pull:
    return Pull(
        number=item["number"],
        url=item["html_url"],
        state=PullState.MERGED if item["merged"] else PullState(item["state"]),
        branch=item["head"]["label"],  # `ref` changes once the branch is deleted
        base=item["base"]["label"],
        head=item["head"]["sha"],
        merge_sha=(item["merge_commit_sha"] or "") if item["merged"] else "",
        conflicted=False,  # `mergeable` is false for a conflict and during a check alike
        author=author,
        title=item["title"],
        body=item["body"] or "",
        # An AGit pull request, which any reader can push, is filed under this repository but names no branch.
        is_from_fork=item["head"]["repo_id"] != item["base"]["repo_id"] or not item["head"]["label"],
        is_draft=item.get("draft", False),
        labels=_label_names(item),
        revision=common.revision_of(item, "updated_at", "comments", "review_comments", "mergeable"),
    )


def _is_open_from(item: Any, branch: str, base: str) -> bool:
    head, target = item["head"], item["base"]
    is_ours = head["repo_id"] == target["repo_id"]
    return bool(item["state"] == "open" and is_ours and (head["ref"], target["ref"]) == (branch, base))
