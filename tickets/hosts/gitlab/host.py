"""GitLab's project, issues and merge requests."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import unquote

from django.utils.crypto import constant_time_compare

from tickets.core.checks import Check
from tickets.hosts import address, common, signatures
from tickets.hosts.attachments import own_path
from tickets.hosts.base import (
    Approval,
    BranchUnseen,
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
from tickets.hosts.gitlab import merging, notes, pipelines, releases, rules
from tickets.hosts.gitlab.client import PAGE, Client, author_of
from tickets.hosts.http import basic_authorization, segment

DEVELOPER = 30
LABEL_COLOUR = "#6e7781"
UPLOAD = re.compile(r"(?:^|/)uploads/([0-9a-f]{32})/(?!\.+$)([^/]+)$")
WEB_PAGES = frozenset({"-", "issues", "merge_requests"})
ISSUE_TYPES = ("issue", "task")  # not incidents, test cases or Service Desk tickets
STATES = {"merged": PullState.MERGED, "closed": PullState.CLOSED}  # "locked" is a merge under way
# A comment or a label within a minute of an issue's last update does not move its `updated_at`.
UPDATED_AT_LAG = timedelta(seconds=60)


class GitLab(Host):
    label = "GitLab"
    notices_merges = True
    pull_templates = (r"\.gitlab/merge_request_templates/default\.md",)

    def __init__(self, source: str, token: str) -> None:
        super().__init__(source, token)
        self._client = Client(address.parse(self.normalise(source), WEB_PAGES), token, self.meter)

    @classmethod
    def normalise(cls, source: str) -> str:
        # Before a "/-/", even "issues" is a group's or a project's name.
        found = address.parse(source, {"-"} if "/-/" in source else WEB_PAGES)
        return address.canonical(f"{found.url}.git", WEB_PAGES)

    # The project

    @property
    def git_url(self) -> str:
        return f"{self._client.address.url}.git"

    @property
    def git_authorization(self) -> str:
        return basic_authorization("oauth2", self.token)

    def repository(self) -> Repository:
        project, user = self._client.details(), self._client.api.get("/user")
        name = project["path_with_namespace"]
        if not (project["issues_enabled"] and project["merge_requests_enabled"]):
            raise HostError(f"{name} has issues or merge requests off. Turn both on in its settings.")
        if not self._client.address.url.lower().endswith(f"/{name.lower()}"):
            raise HostError(f"The project is now {name}. Give its current address.")
        email = user.get("commit_email") or user.get("email") or "forge@noreply.invalid"
        return Repository(
            default_branch=project.get("default_branch") or "main",
            can_push=not project["archived"] and (user.get("is_admin", False) or self._is_developer(user["id"])),
            can_read_rights=True,
            merge_methods=merging.methods(project),
            login=user["username"],
            commit_author=f"{user['name']} <{email}>",
            requires_sign_off=bool(rules.push_rule(self._client).get("reject_non_dco_commits")),
        )

    def token_problem(self) -> str:
        may_write = self._client.api.may_post(f"{self._client.project}/issues")
        return "" if may_write else "The token may not write issues. Make one with the `api` scope."

    def signature_problem(self, branch: str, method: str, *, has_key: bool) -> str:
        is_refused = not has_key and rules.push_rule(self._client).get("reject_unsigned_commits")
        return common.signatures_required(branch) if is_refused else ""

    def protection(self, branch: str) -> Protection:
        client, project = self._client, self._client.details()
        reply = client.api.request("GET", f"{client.project}/repository/branches/{segment(branch)}", allow=[404])
        if reply.status == 404:
            raise common.no_branch(project["path_with_namespace"], branch)
        # Jobs cannot be required by name. External status checks can.
        is_required = project.get("only_allow_merge_if_all_status_checks_passed")
        checks = client.paid_items("/external_status_checks") if is_required else []
        return Protection(
            protected=reply.data["protected"],
            required_checks=tuple(check["name"] for check in checks if _applies(check, branch)),
            up_to_date=project["merge_method"] != "merge" or bool(project.get("merge_trains_enabled")),
            token_can_bypass=reply.data["protected"] and reply.data["can_push"],
            requires_all_checks=bool(project.get("only_allow_merge_if_pipeline_succeeds")),
        )

    def protect(self, branch: str, checks: Sequence[str]) -> None:
        rules.protect(self._client, branch, checks)

    def is_strict(self, branch: str, checks: Sequence[str]) -> bool:
        return rules.is_strict(self._client, branch, checks)

    def create_release(self, tag: str, sha: str, notes: str) -> str:
        return releases.create(self._client, tag, sha, notes)

    def can_write(self, login: str) -> bool:
        if not re.fullmatch(r"\w[\w.-]*", login):
            return False
        api = self._client.api
        users = api.optional_items("/users", {"username": login}) or []
        user = next((user for user in users if user["username"].casefold() == login.casefold()), None)
        if not user or not self._is_developer(user["id"]):
            return False
        # An access token is a member too, but its script may act on anybody's input. Only Forge's own counts.
        return not api.get(f"/users/{user['id']}").get("bot") or api.get("/user")["id"] == user["id"]

    def labels(self) -> set[str]:
        return {label["name"] for label in self._client.items("/labels")}

    def ensure_label(self, name: str) -> None:
        if not self._label_as_spelled(name):
            self._client.write("POST", "/labels", {"name": name, "color": LABEL_COLOUR}, allow=[409])

    def _is_developer(self, user_id: int) -> bool:
        reply = self._client.api.request("GET", f"{self._client.project}/members/all/{user_id}", allow=[403, 404])
        if reply.status != 200:
            return False
        is_active = reply.data["state"] == reply.data.get("membership_state", "active") == "active"
        return bool(is_active and reply.data["access_level"] >= DEVELOPER)

    # Issues

    def issues(self, since: datetime | None) -> Changes:
        query = {"updated_after": since.astimezone(UTC).isoformat()} if since else {"state": "opened"}
        pages = list(self._client.api.pages(f"{self._client.project}/issues", {"scope": "all", **query, **PAGE}))
        found = {item["iid"]: item for page in pages for item in page.data if _is_issue_or_task(item)}
        return Changes([_issue(found[number]) for number in sorted(found)], pages[0].asked_at - UPDATED_AT_LAG)

    def issue(self, number: int) -> Issue:
        if not _is_issue_or_task(found := self._client.by_number("issues", number)):
            raise NotFound(f"#{number} is neither an issue nor a task.")
        return _issue(found)

    def create_issue(self, title: str, body: str) -> Issue:
        return _issue(self._client.write("POST", "/issues", {"title": title, "description": body}).data)

    def set_issue_open(self, number: int, is_open: bool) -> None:
        self._client.write("PUT", f"/issues/{number}", {"state_event": "reopen" if is_open else "close"})

    def blockers(self, number: int) -> list[int]:
        links = self._client.paid_items(f"/issues/{number}/links")
        blocking = [item for item in links if item.get("link_type") == "is_blocked_by" and _is_issue_or_task(item)]
        own_id = self._client.details()["id"] if blocking else None
        return sorted(item["iid"] for item in blocking if item["project_id"] == own_id)

    def milestone(self, title: str) -> list[int]:
        known = self._client.items("/milestones", include_ancestors="true")  # with the milestones of its groups
        numbers = set()
        for milestone in common.with_title("milestone", title, known):
            # To this filter, titles such as "None" and "Any" mean something else.
            for item in self._client.items("/issues", milestone=milestone["title"], state="opened", scope="all"):
                if _is_issue_or_task(item) and (item["milestone"] or {}).get("id") == milestone["id"]:
                    numbers.add(item["iid"])
        return sorted(numbers)

    def labelling(self, number: int, label: str, *, on_pull: bool = False) -> Labelling | None:
        events = self._client.items(f"/{_kind(on_pull)}/{number}/resource_label_events")
        added = [event for event in events if event["action"] == "add"]
        matching = [event for event in added if event["label"] and common.same_name(event["label"]["name"], label)]
        last = max(matching, key=lambda event: event["id"], default=None)
        return Labelling(str(last["id"]), author_of(last, "user")) if last else None

    def change_labels(self, number: int, add: Sequence[str], remove: Sequence[str]) -> None:
        # GitLab creates a missing label, and would treat a name in another letter case as missing.
        present = self.issue(number).labels
        changes = {
            "add_labels": [
                self._label_as_spelled(name) or name
                for name in add
                if not any(common.same_name(name, p) for p in present)
            ],
            "remove_labels": [label for label in present if any(common.same_name(label, name) for name in remove)],
        }
        if fields := {field: ",".join(names) for field, names in changes.items() if names}:
            self._client.write("PUT", f"/issues/{number}", fields)

    def comments(self, number: int, *, on_pull: bool = False) -> list[Comment]:
        found = [note for note in notes.read(self._client, _kind(on_pull), number) if not note["system"]]
        return [Comment(str(note["id"]), author_of(note), note["body"], at=common.time_of(note)) for note in found]

    def is_attachment(self, link: str, issue_url: str) -> bool:
        return bool(UPLOAD.search(own_path(link, self.source, issue_url) or ""))

    def attachment(self, link: str, most_bytes: int) -> File:
        """The link itself leads to the sign-in page. The API has had this way since GitLab 17.4."""
        secret, name = UPLOAD.findall(re.split(r"[?#]", link)[0])[-1]
        return self._client.api.fetch(f"{self._client.project}/uploads/{secret}/{segment(unquote(name))}", most_bytes)

    def comment(self, number: int, body: str, *, on_pull: bool = False) -> None:
        self._client.write("POST", f"/{_kind(on_pull)}/{number}/notes", {"body": body})

    def _label_as_spelled(self, name: str) -> str:
        """The label's name as the project spells it. Empty for a label that does not exist."""
        known = (label["name"] for label in self._client.items("/labels", search=name))
        return next((spelling for spelling in known if common.same_name(spelling, name)), "")

    # Merge requests

    def find_pull(self, branch: str, base: str) -> Pull | None:
        found = self._client.items("/merge_requests", state="opened", source_branch=branch, target_branch=base)
        return next((pull for pull in map(_pull, found) if not pull.is_from_fork), None)

    def open_pulls(self, since: datetime | None) -> list[Pull]:
        changed = {"updated_after": since.astimezone(UTC).isoformat()} if since else {}
        found = {item["iid"]: item for item in self._client.items("/merge_requests", state="opened", **changed)}
        return [_pull(found[number]) for number in sorted(found)]

    def merged_pulls(self, base: str) -> list[Pull]:
        query = {"state": "merged", "target_branch": base, "order_by": "updated_at"}
        return list(map(_pull, self._client.api.get(f"{self._client.project}/merge_requests", query)))

    def open_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        fields = {"source_branch": branch, "target_branch": base, "title": title, "description": body}
        # These two options are set now, since the project's defaults would override what the merge asks for.
        choices = {"squash": False, "remove_source_branch": False}
        reply = self._client.write("POST", "/merge_requests", fields | choices, allow=[400, 409, 422])
        if reply.status < 300:
            return _pull(reply.data)
        if re.search(r"source.branch.*does not exist", reply.message, re.IGNORECASE):
            raise BranchUnseen(f"GitLab does not see the branch {branch} yet. It can lag a push by a minute.")
        if existing := self.find_pull(branch, base):
            return existing
        raise HostError(f"GitLab refused a merge request from {branch} ({reply.message}).")

    def pull(self, number: int) -> Pull:
        found = self._client.by_number("merge_requests", number)
        return _pull(found, enqueued=found["state"] not in STATES and merging.is_enqueued(self._client, found))

    def describe_pull(self, number: int, body: str) -> None:
        self._client.write("PUT", f"/merge_requests/{number}", {"description": body})

    def retitle_pull(self, number: int, title: str) -> None:
        pull = _pull(self._client.by_number("merge_requests", number))
        if (title := common.title_keeping_draft(pull, title)) != pull.title:
            self._client.write("PUT", f"/merge_requests/{number}", {"title": title})

    def close_pull(self, number: int) -> None:
        if self._client.by_number("merge_requests", number)["state"] not in STATES:
            self._client.write("PUT", f"/merge_requests/{number}", {"state_event": "close"})

    def change_requests(self, number: int) -> list[ChangeRequest]:
        return notes.change_requests(notes.read(self._client, "merge_requests", number))

    def approvals(self, number: int) -> dict[str, bool]:
        return notes.approvals(notes.read(self._client, "merge_requests", number))

    def standing_approvals(self, number: int) -> list[Approval]:
        return notes.standing_approvals(self._client, number)

    def edit_pull_comment(self, number: int, comment_id: str, body: str) -> None:
        self._client.write("PUT", f"/merge_requests/{number}/notes/{comment_id}", {"body": body})

    def reply(self, number: int, thread: str, body: str) -> None:
        if not notes.reply(self._client, number, thread, body):
            super().reply(number, thread, body)

    def discussion(self, number: int) -> list[Comment]:
        return notes.discussion(notes.read(self._client, "merge_requests", number))

    def merge(self, number: int, head: str, method: str, message: str) -> MergeResult:
        return merging.merge(self._client, number, head, method, message)

    def why_no_train(self, base: str, number: int) -> str:
        return merging.why_no_train(self._client, number)

    def waits_for_person(self, number: int) -> str:
        return merging.waits_for_person(self._client, number)

    def commit_url(self, sha: str) -> str:
        return f"{self.source}/-/commit/{sha}"

    def dequeue(self, number: int) -> None:
        merging.dequeue(self._client, number)

    def requeue(self, number: int, head: str, method: str, message: str) -> MergeResult:
        return merging.merge(self._client, number, head, method, message, requeue=True)

    # CI

    def checks(self, sha: str, pull: int | None = None) -> list[Check]:
        return pipelines.checks(self._client, sha, pull)

    def why_no_ci(self) -> str:
        project = self._client.details()
        if project.get("builds_access_level") == "disabled":
            return "CI/CD is off. Turn it on in the project's settings."
        if (path := project.get("ci_config_path")) and path != ".gitlab-ci.yml":
            return f"The project reads its CI from {path}. Clear that setting to use .gitlab-ci.yml."
        return ""

    def job_log(self, check: Check) -> str:
        return pipelines.log(self._client, check)

    def rerun(self, checks: Sequence[Check]) -> bool:
        return pipelines.rerun(self._client, checks)

    # Optional

    def is_signed(self, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
        has_secret_token = constant_time_compare(headers.get("X-Gitlab-Token", ""), secret)
        return has_secret_token or signatures.has_standard_signature(secret, headers, body)


def _kind(on_pull: bool) -> str:
    return "merge_requests" if on_pull else "issues"


def _is_issue_or_task(item: Any) -> bool:
    return item.get("issue_type", "issue") in ISSUE_TYPES


def _applies(status_check: Any, branch: str) -> bool:
    """A status check that names no branch applies to all. In a branch's name, only * is special."""
    patterns = [re.escape(found["name"]).replace(r"\*", ".*") for found in status_check["protected_branches"]]
    return not patterns or any(re.fullmatch(pattern, branch) for pattern in patterns)


def _issue(item: Any) -> Issue:
    return Issue(
        number=item["iid"],
        title=item["title"],
        body=item["description"] or "",
        author=author_of(item),
        labels=tuple(item["labels"]),
        is_open=item["state"] == "opened",
        url=item["web_url"],
        has_comments=item.get("user_notes_count") != 0,
    )


def _pull(item: Any, *, enqueued: bool = False) -> Pull:
    state = STATES.get(item["state"], PullState.OPEN)
    return Pull(
        number=item["iid"],
        url=item["web_url"],
        state=state,
        branch=item["source_branch"],
        base=item["target_branch"],
        head=item["sha"] or "",
        merge_sha=merging.merge_sha(item) if state is PullState.MERGED else "",
        # `detailed_merge_status` gives one reason at a time, and a missing pipeline comes before a conflict.
        conflicted=state is PullState.OPEN and item["has_conflicts"] and item["merge_status"] == "cannot_be_merged",
        enqueued=enqueued,
        author=author_of(item),
        title=item["title"],
        body=item["description"] or "",
        is_from_fork=item["source_project_id"] != item["target_project_id"],
        is_draft=item["draft"],
        labels=tuple(item.get("labels", ())),
        revision=common.revision_of(item, "updated_at", "user_notes_count", "detailed_merge_status")
        + common.revision_of(item.get("head_pipeline") or {}, "id", "status", "updated_at"),
        ci_is_running=pipelines.is_running(item),
    )
