"""GitLab, as its API docs and source tell it. It runs quick actions, and keeps a list of those it ran."""

import re
from datetime import datetime, timedelta
from urllib.parse import quote

from tests.support.fake_gitlab_ci import Pipelines
from tests.support.fake_gitlab_delivery import Delivery
from tests.support.fake_host import FakeHost, Refusal, now, route
from tests.support.loopback import Response

PROJECT_ID = 1
QUICK_ACTION = re.compile(r"^/(merge|close|label|approve|assign)(?: [^\n]*)?(?:\s*\n|$)", re.IGNORECASE | re.MULTILINE)
APPROVED, REQUESTED = "approved this merge request", "requested changes"
REVIEWED = "left review comments"
RESET = "reset approvals from"
NOTED = r"~/(issues|merge_requests)/(\d+)/notes"


def is_draft(pull):
    return pull.title.lower().startswith(("draft:", "[draft]", "(draft)"))


class FakeGitLab(Pipelines, Delivery, FakeHost):
    api_root = "/api/v4"

    def __init__(self, path, checkout):
        super().__init__(path, checkout)
        self.levels = {"owner": 50, "bot": 40, "colleague": 30, "outsider": None, "renovate": 30}
        self.bots, self.blocked_users = {"bot"}, set()
        self.settings = {"merge_method": "merge", "squash_option": "default_off", "archived": False}
        self.settings |= {"issues_enabled": True, "merge_requests_enabled": True}
        self.settings |= {"only_allow_merge_if_pipeline_succeeds": False, "remove_source_branch_after_merge": True}
        self.protected["main"] = {}  # for Maintainers, as a new project's default branch is
        self.touch_interval = timedelta(minutes=1)
        self.unseen_branches = set()  # pushed, and not yet known to the API
        self.quick_actions = []
        self.thread_ids = {}  # of replies

    def local_path(self, request):
        project = rf"(?i)^/projects/({quote(self.path, safe='')}|{PROJECT_ID})(?=/|$)"
        return re.sub(project, "~", request.path.removeprefix(self.api_root))

    def touch(self, item):
        if now() - item.updated_at >= self.touch_interval:
            super().touch(item)

    def interpret(self, text):
        text = text.replace("\r", "").strip("\0\t\n\v\f ")
        self.quick_actions += QUICK_ACTION.findall(text)
        return QUICK_ACTION.sub("", text)

    # The project and its people

    def show_user(self, login):
        state = "blocked" if login in self.blocked_users else "active"
        return {"id": list(self.levels).index(login) + 1, "username": login, "name": login.title(), "state": state}

    def login_of(self, user_id):
        return list(self.levels)[int(user_id) - 1]

    @route("GET", "/user")
    def get_own_user(self, request):
        return self.show_user(request.user) | {"commit_email": f"{request.user}@example.invalid"}

    @route("GET", "/users")
    def list_users(self, request):
        return [self.show_user(login) for login in self.levels if login == request.query["username"].lower()]

    @route("GET", r"/users/(\d+)")
    def get_user(self, request, user_id):
        return self.show_user(login := self.login_of(user_id)) | {"bot": login in self.bots}

    @route("GET", r"~/members/all/(\d+)")
    def get_member(self, request, user_id):
        if not (level := self.levels[login := self.login_of(user_id)]):
            raise Refusal(404, "404 Not found")
        return self.show_user(login) | {"access_level": level}

    @route("GET", "~")
    def get_project(self, request):
        return {"id": PROJECT_ID, "path_with_namespace": self.path, "default_branch": "main", **self.settings}

    @route("GET", "~/repository/branches/([^/]+)")
    def get_branch(self, request, name):
        if not self.tip(name):
            raise Refusal(404, "404 Branch Not Found")
        return {"protected": name in self.protected, "can_push": name not in self.guarded or request.user == "owner"}

    @route("GET", "~/labels")
    def list_labels(self, request):
        search = request.query.get("search", "").lower()
        return self.page(request, [{"name": name} for name in self.labels if search in name.lower()])

    @route("POST", "~/labels")
    def post_label(self, request):
        if request.json["name"] in self.labels:
            raise Refusal(409, "Label already exists")
        self.labels.append(request.json["name"])
        return request.json

    @route("GET", "~/uploads/([0-9a-f]{32})/([^/]+)")
    def get_upload(self, request, secret, name):
        known, content = self.uploads.get(secret, (None, b""))
        if name != known:
            raise Refusal(404, "404 Upload Not Found")
        disposition = f"attachment; filename*=UTF-8''{quote(name)}"
        return Response(200, content, {"Content-Type": "application/octet-stream", "Content-Disposition": disposition})

    # Issues and notes

    def item(self, kind, number):
        if kind == "merge_requests":
            return self.pull(number)
        if not (issue := self.issues.get(int(number))):
            raise Refusal(404, "404 Not found")
        return issue

    def show(self, item, kind):
        return {
            "iid": item.number,
            "title": item.title,
            "description": item.body or None,
            "author": {"username": item.author},
            "labels": list(item.labels),
            "state": "opened" if item.state == "open" else item.state,
            "updated_at": item.updated_at.isoformat(),
            "user_notes_count": len(item.entries("comment")),
            "web_url": f"{self.url}/{self.path}/-/{kind}/{item.number}",
        }

    def show_issue(self, issue):
        milestone = {"id": self.milestones[issue.milestone]} if issue.milestone else None
        own = {"issue_type": "issue", "project_id": PROJECT_ID, "milestone": milestone}
        return self.show(issue, "work_items") | own | issue.more

    def update(self, item, request):
        fields = request.json
        if "title" in fields:
            self.change(item, title=fields["title"])
        if "description" in fields:
            self.change(item, body=self.interpret(fields["description"]))
        for choice, shown in (("squash", "squash"), ("remove_source_branch", "force_remove_source_branch")):
            if choice in fields:
                item.more[shown] = fields[choice]
        if "state_event" in fields and item.state != "merged":
            self.change(item, state={"close": "closed", "reopen": "open"}[fields["state_event"]])
        for name in filter(None, fields.get("add_labels", "").split(",")):
            self.add_label(item, name, request.user)
        for name in fields.get("remove_labels", "").split(","):
            self.remove_label(item, name, request.user)

    def changed(self, request, items):
        """Newest first."""
        after = request.query.get("updated_after")
        return [item for item in reversed(items) if not after or item.updated_at >= datetime.fromisoformat(after)]

    @route("GET", "~/issues")
    def list_issues(self, request):
        issues = [issue for issue in self.issues.values() if request.query.get("milestone") in (None, issue.milestone)]
        shown = map(self.show_issue, self.changed(request, issues))
        return self.page(request, [issue for issue in shown if request.query.get("state") in (None, issue["state"])])

    @route("POST", "~/issues")
    def post_issue(self, request):
        self.admit_new(request, "issues", 400)
        body = self.interpret(request.json["description"])
        return self.show_issue(self.add_issue(request.json["title"], body, request.user))

    @route("GET", r"~/issues/(\d+)")
    def get_issue(self, request, number):
        return self.show_issue(self.item("issues", number))

    @route("PUT", r"~/issues/(\d+)")
    def put_issue(self, request, number):
        self.update(issue := self.item("issues", number), request)
        return self.show_issue(issue)

    @route("GET", r"~/(issues|merge_requests)/(\d+)/resource_label_events")
    def list_label_events(self, request, kind, number):
        actions = {"labeled": "add", "unlabeled": "remove"}
        events = [
            {"id": e.id, "action": actions[e.kind], "user": {"username": e.user}, "label": {"name": e.text}}
            for e in self.item(kind, number).entries(*actions)
        ]
        of_a_deleted_label = {"id": 1, "action": "add", "user": None, "label": None}
        return self.page(request, [of_a_deleted_label, *events])

    @route("GET", NOTED)
    def list_notes(self, request, kind, number):
        notes = [
            {"id": e.id, "author": {"username": e.user}, "system": e.kind != "comment", "type": None}
            | {"created_at": e.at.isoformat()}
            | ({"body": "added 1 commit"} if e.kind == "pushed" else {"body": e.text, **e.more})
            for e in self.item(kind, number).entries("comment", "system", "pushed")
        ]
        return self.page(request, notes if request.query.get("sort") == "asc" else notes[::-1])

    @route("POST", NOTED)
    def post_note(self, request, kind, number):
        if not (text := self.interpret(request.json["body"])):
            return {"commands_changes": {}}
        return {"id": self.note(self.item(kind, number), "comment", request.user, text).id}

    @route("PUT", NOTED + r"/(\d+)")
    def put_note(self, request, kind, number, note_id):
        (note,) = [entry for entry in self.item(kind, number).entries("comment") if entry.id == int(note_id)]
        if note.user != request.user:
            raise Refusal(403, "403 Forbidden")
        note.text = self.interpret(request.json["body"])
        return {"id": note.id}

    def threads(self, pull):
        """The notes by their thread's id. A plain comment is a thread of its own."""
        found = {}
        for entry in pull.entries("comment"):
            found.setdefault(self.thread_ids.get(entry.id, f"{entry.id:040x}"), []).append(entry)
        return found

    @route("GET", r"~/merge_requests/(\d+)/discussions")
    def list_discussions(self, request, number):
        threads = self.threads(self.pull(number)).items()
        return self.page(request, [{"id": key, "notes": [{"id": e.id} for e in notes]} for key, notes in threads])

    @route("POST", r"~/merge_requests/(\d+)/discussions/(\w+)/notes")
    def post_reply(self, request, number, thread):
        first, text = self.threads(pull := self.pull(number))[thread][0], self.interpret(request.json["body"])
        note = self.note(pull, "comment", request.user, text, **first.more)
        self.thread_ids[note.id] = thread
        return {"id": note.id}

    # Merge requests

    def show_pull(self, pull):
        return self.show(pull, "merge_requests") | {
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "source_project_id": PROJECT_ID,
            "target_project_id": PROJECT_ID,
            "sha": pull.head,
            "merge_commit_sha": None,
            "squash_commit_sha": None,
            "has_conflicts": bool(pull.conflicts),
            "merge_status": {None: "checking", True: "cannot_be_merged", False: "can_be_merged"}[pull.conflicts],
            "merge_when_pipeline_succeeds": bool(pull.enqueued),
            "draft": is_draft(pull),
            "squash": self.is_ticked_to_squash(pull),
            "squash_on_merge": {"always": True, "never": False}.get(
                self.settings["squash_option"], self.is_ticked_to_squash(pull)
            ),
            "force_remove_source_branch": self.settings["remove_source_branch_after_merge"],
            **pull.more,
        }

    def is_ticked_to_squash(self, pull):
        return pull.more.get("squash", self.settings["squash_option"] == "default_on")

    @route("GET", "~/merge_requests")
    def list_pulls(self, request):
        pulls = self.open_pulls(request.query.get("source_branch"), request.query.get("target_branch"))
        if request.query.get("state") == "merged":
            pulls = [p for p in self.pulls.values() if (p.state, p.base) == ("merged", request.query["target_branch"])]
        return self.page(request, [self.show_pull(pull) for pull in self.changed(request, pulls)])

    @route("POST", "~/merge_requests")
    def post_pull(self, request):
        fields = request.json
        branches = fields["source_branch"], fields["target_branch"]
        if branches[0] in self.unseen_branches:
            raise Refusal(400, {"source_branch": ["does not exist"]})
        if self.open_pulls(*branches):
            raise Refusal(409, ["Another open merge request already exists for this source branch"])
        self.update(pull := self.add_pull(*branches, fields["title"], "", request.user), request)
        return self.show_pull(pull)

    @route("GET", r"~/merge_requests/(\d+)")
    def get_pull(self, request, number):
        self.check(pull := self.pull(number))
        only_here = {"head_pipeline": self.head_pipeline(pull), "user": {"can_merge": self.may_merge(request, pull)}}
        return only_here | {"detailed_merge_status": self.merge_status(pull)} | self.show_pull(pull)

    @route("PUT", r"~/merge_requests/(\d+)")
    def put_pull(self, request, number):
        self.update(pull := self.pull(number), request)
        return self.show_pull(pull)

    @route("GET", r"~/merge_requests/(\d+)/versions")
    def list_versions(self, request, number):
        pushes = reversed(self.pull(number).entries("opened", "pushed"))
        versions = [{"id": e.id, "head_commit_sha": e.more["head"], "created_at": e.at.isoformat()} for e in pushes]
        return self.page(request, versions)

    @route("GET", r"~/merge_requests/(\d+)/approvals")
    def get_approvals(self, request, number):
        pull = self.pull(number)
        given = [{"user": {"username": login}} for login in sorted(self.approvers(pull))]
        required = self.protected.get(pull.base, {}).get("approvals", 0)
        return {"approved_by": given} | ({"approvals_required": required} if required else {})

    def approvers(self, pull):
        approvers = set()
        for entry in pull.entries("system"):
            approvers = set() if entry.text.startswith(RESET) else approvers
            approvers |= {entry.user} if entry.text == APPROVED else set()
        return approvers

    def dismiss_approvals(self, pull):
        if names := " and ".join(f"@{login}" for login in sorted(self.approvers(pull))):
            self.note(pull, "system", "bot", f"{RESET} {names} by pushing to the branch")

    def may_merge(self, request, pull):
        return (self.levels[request.user] or 0) >= (self.merge_level(pull.base) if pull.base in self.protected else 30)

    def merge_status(self, pull):
        if pull.state != "open":
            return "not_open"
        if is_draft(pull):
            return "draft_status"
        if pull.conflicts is not False or pull.checked != (pull.head, self.tip(pull.base)):
            return "conflict" if pull.conflicts else "checking"
        if self.settings["only_allow_merge_if_pipeline_succeeds"]:
            own = [self.show_pipeline(pipeline) for pipeline in self.top_level() if pipeline["sha"] == pull.head]
            if not own or own[-1]["status"] != "success":
                return "ci_must_pass"
        if any(check["status"] != "passed" for check in self.status_checks(pull)):
            return "status_checks_must_pass"
        if len(self.approvers(pull)) < self.protected.get(pull.base, {}).get("approvals", 0):
            return "not_approved"
        return "need_rebase" if self.settings["merge_method"] != "merge" and self.is_behind(pull) else "mergeable"

    def admit(self, request, number):
        pull = self.pull(number)
        if not self.may_merge(request, pull):
            raise Refusal(401, "401 Unauthorized")
        if self.merge_status(pull) != "mergeable":
            raise Refusal(405, "405 Method Not Allowed")
        if request.json.get("sha", pull.head) != pull.head:
            raise Refusal(409, "SHA does not match HEAD of source branch")
        is_ticked = self.is_ticked_to_squash(pull) and self.settings["squash_option"] != "never"
        return pull, "squash" if request.json.get("squash") or is_ticked else "plain"  # false here unticks nothing

    @route("PUT", r"~/merge_requests/(\d+)/merge")
    def put_merge(self, request, number):
        pull, method = self.admit(request, number)
        if self.settings.get("merge_trains_enabled"):
            raise Refusal(405, "405 Method Not Allowed")
        if (method, self.settings["squash_option"]) in (("squash", "never"), ("plain", "always")):
            raise Refusal(422, "Branch cannot be merged")
        self.merge(pull, method, request.json["merge_commit_message"], request.json.get("should_remove_source_branch"))
        return self.show_pull(pull)

    def merge(self, pull, method, message, delete_branch=None):
        base, tip = self.tip(pull.base), pull.head
        tree = self.merged_tree(base, tip)
        if method == "squash":
            tip = pull.more["squash_commit_sha"] = self.commit(tree, [base], message)
        if self.settings["merge_method"] != "ff":
            tip = pull.more["merge_commit_sha"] = self.commit(tree, [base, tip], message)
        self.land(pull, tip)
        if self.show_pull(pull)["force_remove_source_branch"] if delete_branch is None else delete_branch:
            self.delete_branch_of(pull)

    def land(self, pull, tip):
        if tip not in (pull.head, pull.more.get("squash_commit_sha")):
            pull.more["merge_commit_sha"] = tip
        super().land(pull, tip)

    # Merge trains

    @route("POST", r"~/merge_trains/merge_requests/(\d+)")
    def post_car(self, request, number):
        pull, method = self.admit(request, number)
        pull.enqueued = method
        self.note(pull, "system", request.user, "started a merge train")
        return [{"status": "idle"}]

    @route("GET", r"~/merge_trains/merge_requests/(\d+)")
    def get_car(self, request, number):
        if not self.pull(number).enqueued:
            raise Refusal(404, "404 Merge Train Merge Request Not Found")
        return {"status": "fresh"}

    @route("POST", r"~/merge_requests/(\d+)/cancel_merge_when_pipeline_succeeds")
    def post_cancel(self, request, number):
        self.drop(self.pull(number), by_hand=True)
        return {"status": "success"}

    def drop(self, pull, by_hand):
        pull.enqueued = ""
        cause = "" if by_hand else " because the pipeline did not succeed"
        self.note(pull, "system", "bot", f"removed this merge request from the merge train{cause}")
