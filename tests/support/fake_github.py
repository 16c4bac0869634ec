"""GitHub, as its OpenAPI description and docs tell it, at Enterprise Server's paths.

The bot is an admin, so this merges past protection whenever it is asked to, as GitHub does.
"""

import hashlib
import json
import re

from tests.support.fake_github_ci import Actions
from tests.support.fake_github_delivery import Delivery
from tests.support.fake_github_graphql import GraphQL
from tests.support.fake_host import FakeHost, Refusal, route
from tests.support.loopback import Response, html_response, json_response

PERMISSIONS = {"admin": "admin", "maintain": "write", "write": "write", "triage": "read", "read": "read"}
ALLOWING = {"rebase": "allow_rebase_merge", "squash": "allow_squash_merge", "merge": "allow_merge_commit"}
QUEUE_EVENTS = ("added_to_merge_queue", "removed_from_merge_queue")
SHARED_WITH_ISSUES = ("title", "body", "user", "labels", "updated_at")
REPOSITORY_ID = 1


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def show_text(entry, time_field="created_at"):
    """A comment, a review or a line comment. A pending review has no time."""
    time = {} if entry.more.get("state") == "PENDING" else {time_field: entry.at.strftime("%Y-%m-%dT%H:%M:%SZ")}
    return {"id": entry.id, "user": user(entry.user), "body": entry.text, **time, **entry.more}


class FakeGitHub(Actions, Delivery, GraphQL, FakeHost):
    api_root = "/api"

    def __init__(self, path, checkout):
        super().__init__(path, checkout)
        self.roles = {"owner": "admin", "bot": "admin", "colleague": "write", "renovate": "write", "outsider": "read"}
        self.settings = {"has_issues": True, "archived": False, **dict.fromkeys(ALLOWING.values(), True)}
        self.rules = []  # of an organisation's ruleset, on `main`
        self.scopes = "repo, workflow, project"
        self.forbidden = []  # patterns of paths that are beyond the token
        self.storage_requests = []  # for attachments, which lie on another host
        self.quota = 5000
        self.gone = {}  # issue numbers, and what asking for each answers
        self.requires_signatures = False  # by classic protection

    def next_number(self, rows):
        return super().next_number([*self.issues, *self.pulls, *self.gone])

    def local_path(self, request):
        path = request.path.removeprefix("/api").removeprefix("/v3")
        return re.sub(rf"(?i)^/repos/{self.path}(?=/|$)", "~", path)

    def _answer(self, request):
        """The web server knows a classic token, which has scopes, and sends it on to a signed address."""
        if request.path not in self.uploads:
            if request.path == "/api/v3/markdown":
                path = re.search(r"/user-attachments/[^)]+", json.loads(request.body)["text"])[0]
                return Response(200, f'<img src="{self.signed(path)}">'.encode(), {"Content-Type": "text/html"})
            return super()._answer(request)
        if "jwt" in request.query:
            self.storage_requests.append(request)
            return Response(200, self.uploads[request.path][1])
        is_known = self.scopes and self._user_of(request.headers.get("authorization", "").removeprefix("Bearer "))
        return Response(302, headers={"Location": self.signed(request.path)}) if is_known else html_response(404)

    def signed(self, path):
        return f"{self.url.replace('127.0.0.1', 'localhost')}{path}?jwt=signed"

    def dispatch(self, request):
        if any(re.search(pattern, request.path) for pattern in self.forbidden):
            raise Refusal(403, "Resource not accessible by personal access token")
        return super().dispatch(request)

    def serve_api(self, request):
        if self.quota <= 0:
            return self.quota_spent(request)
        response = super().serve_api(request)
        if request.method == "GET" and response.status == 200:
            response.headers["ETag"] = f'W/"{hashlib.sha256(response.body).hexdigest()}"'
            if request.headers.get("if-none-match") == response.headers["ETag"]:
                return Response(304)
        self.quota -= 1
        return response

    def quota_spent(self, request):
        headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": self.in_an_hour()}
        if request.path.endswith("/graphql"):
            return json_response({"errors": [{"type": "RATE_LIMITED", "message": "API rate limit"}]}, 200, headers)
        return json_response({"message": "API rate limit exceeded"}, 403, headers)

    # The repository

    @route("GET", "/user")
    def get_user(self, request):
        request.reply_headers["X-OAuth-Scopes"] = self.scopes
        return {**user(request.user), "id": 7, "name": None}

    @route("GET", "~")
    def get_repository(self, request):
        rights = PERMISSIONS[self.roles[request.user]]
        permissions = {"admin": rights == "admin", "push": rights != "read"}
        names = {"full_name": self.path, "url": self.repository_url, "default_branch": "main"}
        return {**names, "permissions": permissions, **self.settings}

    @property
    def repository_url(self):
        return f"{self.url}/api/v3/repos/{self.path}"

    @route("GET", "~/collaborators/([^/]+)/permission")
    def get_permission(self, request, login):
        if not (role := self.roles.get(login.lower())):
            raise Refusal(404, f"{login} is not a user")
        return {"permission": PERMISSIONS[role], "role_name": role}

    @route("GET", "~/branches/([^/]+)")
    def get_branch(self, request, name):
        if not self.tip(name):
            raise Refusal(404, "Branch not found")
        contexts = self.protected.get(name, {}).get("checks", [])
        checks = {"enforcement_level": "non_admins" if contexts else "off", "contexts": contexts}
        protection = {"enabled": name in self.protected, "required_status_checks": checks}
        return {
            "name": name,
            "protected": name in self.protected or bool(self.rules_on(name)),
            "protection": protection,
        }

    @route("GET", "~/branches/([^/]+)/protection")
    def get_protection(self, request, name):
        if self.roles[request.user] != "admin" or name not in self.protected:
            raise Refusal(404, "Not Found")
        strict = {"strict": self.protected[name].get("up_to_date", False)}
        return {"required_status_checks": strict, "enforce_admins": {"enabled": False}}

    @route("GET", "~/labels")
    def list_labels(self, request):
        return self.page(request, [{"name": name} for name in self.labels])

    @route("GET", "~/labels/([^/]+)")
    def get_label(self, request, name):
        if not (known := [label for label in self.labels if label.lower() == name.lower()]):
            raise Refusal(404, "Not Found")
        return {"name": known[0]}

    @route("POST", "~/labels")
    def post_label(self, request):
        self.labels.append(request.json["name"])
        return {"name": request.json["name"]}

    # Issues, of which pull requests are a kind

    def item(self, number):
        if response := self.gone.get(int(number)):
            refusal = Refusal(response.status, "")
            refusal.response = response
            raise refusal
        return self.issues.get(int(number)) or self.pull(number)

    def show_issue(self, item):
        return {
            "number": item.number,
            "title": item.title,
            "body": item.body or None,
            "user": user(item.author),
            "labels": [{"name": name} for name in item.labels],
            "state": "open" if item.state == "open" else "closed",
            "updated_at": item.updated_at.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "html_url": f"{self.url}/{self.path}/issues/{item.number}",
            "repository_url": self.repository_url,
            "comments": len(item.entries("comment")),
            **({"pull_request": {"url": self.repository_url}} if item.number in self.pulls else {}),
        }

    @route("GET", "~/issues")
    def list_issues(self, request):
        order = "updated_at" if request.query.get("sort") == "updated" else "number"
        items = sorted([*self.issues.values(), *self.pulls.values()], key=lambda i: getattr(i, order), reverse=True)
        wanted = request.query.get("state", "open")
        if milestone := request.query.get("milestone"):
            items = [item for item in items if self.milestones.get(item.milestone) == int(milestone)]
        return self.page(request, [self.show_issue(item) for item in items if wanted in ("all", item.state)])

    @route("POST", "~/issues")
    def post_issue(self, request):
        self.admit_new(request, "issues", 422)
        return self.show_issue(self.add_issue(request.json["title"], request.json["body"], request.user))

    @route("GET", r"~/issues/(\d+)")
    def get_issue(self, request, number):
        return self.show_issue(self.item(number))

    @route("PATCH", r"~/issues/(\d+)")
    def patch_issue(self, request, number):
        self.change(self.item(number), **request.json)
        return self.get_issue(request, number)

    @route("GET", r"~/issues/(\d+)/(?:events|timeline)")
    def list_events(self, request, number):
        entries = self.item(number).entries("labeled", "unlabeled", *QUEUE_EVENTS)
        events = [{"id": e.id, "event": e.kind, "actor": user(e.user), "label": {"name": e.text}} for e in entries]
        return self.page(request, events)

    @route("POST", r"~/issues/(\d+)/labels")
    def post_issue_labels(self, request, number):
        for name in request.json["labels"]:
            self.add_label(self.item(number), name, request.user)
        return json_response(self.get_issue(request, number)["labels"])

    @route("DELETE", r"~/issues/(\d+)/labels/([^/]+)")
    def delete_issue_label(self, request, number, name):
        if name not in self.item(number).labels:
            raise Refusal(404, "Label does not exist")
        self.remove_label(self.item(number), name, request.user)
        return self.get_issue(request, number)["labels"]

    @route("GET", r"~/issues/(\d+)/comments")
    def list_comments(self, request, number):
        entries = self.item(number).entries("comment")
        return self.page(request, [show_text(entry) for entry in entries])

    @route("POST", r"~/issues/(\d+)/comments")
    def post_comment(self, request, number):
        if len(request.json["body"]) > 65_536:
            raise Refusal(422, "Body is too long")
        return {"id": self.note(self.item(number), "comment", request.user, request.json["body"]).id}

    @route("PATCH", r"~/issues/comments/(\d+)")
    def patch_comment(self, request, comment_id):
        for item in [*self.issues.values(), *self.pulls.values()]:
            for entry in item.entries("comment"):
                if entry.id == int(comment_id):
                    entry.text = request.json["body"]
                    return {"id": entry.id}
        raise Refusal(404, "Not Found")

    # Pull requests

    def show_pull(self, pull):
        repository = {"id": REPOSITORY_ID}
        return {
            "number": pull.number,
            **{name: value for name, value in self.show_issue(pull).items() if name in SHARED_WITH_ISSUES},
            "node_id": f"PR_{pull.number}",
            "html_url": f"{self.url}/{self.path}/pull/{pull.number}",
            "state": "open" if pull.state == "open" else "closed",
            "head": {"ref": pull.branch, "sha": pull.head, "repo": repository},
            "base": {"ref": pull.base, "repo": repository},
            "merge_commit_sha": pull.merge_sha or "f" * 40,
            "merged_at": self.show_issue(pull)["updated_at"] if pull.state == "merged" else None,
            "draft": False,
            **pull.more,
        }

    @route("GET", "~/pulls")
    def list_pulls(self, request):
        pulls = self.open_pulls(request.query.get("head", "").partition(":")[2] or None, request.query.get("base"))
        if request.query.get("state") == "closed":
            pulls = [
                pull for pull in self.pulls.values() if pull.state != "open" and pull.base == request.query["base"]
            ]
        order = "updated_at" if request.query.get("sort") == "updated" else "number"
        pulls.sort(key=lambda pull: getattr(pull, order), reverse=True)
        return self.page(request, [self.show_pull(pull) for pull in pulls])

    @route("POST", "~/pulls")
    def post_pull(self, request):
        self.admit_new(request, "pulls", 422)
        fields = request.json
        if not self.tip(fields["head"]) or self.open_pulls(fields["head"], fields["base"]):
            raise Refusal(422, "A pull request already exists, or its head is invalid")
        return self.show_pull(
            self.add_pull(fields["head"], fields["base"], fields["title"], fields["body"], request.user)
        )

    @route("GET", r"~/pulls/(\d+)")
    def get_pull(self, request, number):
        self.check(pull := self.pull(number))
        mergeable = None if pull.conflicts is None else not pull.conflicts
        state = {"merged": pull.state == "merged", "mergeable": mergeable, "mergeable_state": self.merge_state(pull)}
        counts = {"comments": len(pull.entries("comment")), "review_comments": len(pull.entries("line"))}
        return state | counts | self.show_pull(pull)

    def changed_paths(self, pull):
        return self.git("diff", "--name-only", f"{self.tip(pull.base)}...{pull.head}").splitlines()

    @route("GET", r"~/pulls/(\d+)/files")
    def list_files(self, request, number):
        return self.page(request, [{"filename": path} for path in self.changed_paths(self.pull(number))])

    def dismiss_approvals(self, pull):
        for review in pull.entries("review"):
            if review.more["state"] == "APPROVED":
                review.more["state"] = "DISMISSED"

    @route("PATCH", r"~/pulls/(\d+)")
    def patch_pull(self, request, number):
        if (pull := self.pull(number)).state == "merged" and "state" in request.json:
            raise Refusal(422, "Validation Failed")
        self.change(pull, **request.json)
        return self.show_pull(pull)

    @route("GET", r"~/pulls/(\d+)/reviews")
    def list_reviews(self, request, number):
        reviews = self.pull(number).entries("review")
        return self.page(request, [show_text(review, "submitted_at") for review in reviews])

    @route("GET", r"~/pulls/(\d+)/comments")
    def list_line_comments(self, request, number):
        return self.page(request, [show_text(entry) for entry in self.pull(number).entries("line")])

    @route("POST", r"~/pulls/(\d+)/comments/(\d+)/replies")
    def post_reply(self, request, number, first_id):
        """A reply is a review of its own, and a user has one pending review at most."""
        pull = self.pull(number)
        firsts = {entry.id: entry for entry in pull.entries("line") if "in_reply_to_id" not in entry.more}
        if not (first := firsts.get(int(first_id))):
            raise Refusal(404, "Not Found")
        if any((review.user, review.more["state"]) == (request.user, "PENDING") for review in pull.entries("review")):
            raise Refusal(422, "user_id can only have one pending review per pull request")
        review = self.note(pull, "review", request.user, state="COMMENTED", commit_id=pull.head)
        more = first.more | {"in_reply_to_id": first.id, "pull_request_review_id": review.id}
        return {"id": self.note(pull, "line", request.user, request.json["body"], **more).id}

    def parameters(self, kind, branch):
        return [rule.get("parameters", {}) for rule in self.rules_on(branch) if rule["type"] == kind]

    def review_decision(self, pull):
        if not (needed := self.protected.get(pull.base, {}).get("approvals")):
            return None
        reviews = [review for review in pull.entries("review") if review.more["state"] not in ("COMMENTED", "PENDING")]
        verdicts = list({review.user: review.more["state"] for review in reviews}.values())
        if "CHANGES_REQUESTED" in verdicts:
            return "CHANGES_REQUESTED"
        return "APPROVED" if verdicts.count("APPROVED") >= needed else "REVIEW_REQUIRED"

    def merge_state(self, pull):
        if pull.conflicts is not False:
            return "dirty" if pull.conflicts or pull.state == "merged" else "unknown"
        protection = self.protected.get(pull.base, {})
        rules = self.parameters("required_status_checks", pull.base)
        is_strict = protection.get("up_to_date") or any(rule["strict_required_status_checks_policy"] for rule in rules)
        if is_strict and self.is_behind(pull):
            return "behind"
        required = [check["context"] for rule in rules for check in rule["required_status_checks"]]
        lacks_a_check = {*required, *protection.get("checks", ())} - self.passed(pull.head)
        lacks_a_review = self.review_decision(pull) not in (None, "APPROVED")
        lacks_a_right = "workflow" not in self.scopes and ".github/workflows/" in " ".join(self.changed_paths(pull))
        return "blocked" if lacks_a_check or lacks_a_review or lacks_a_right else "clean"

    @route("PUT", r"~/pulls/(\d+)/merge")
    def put_merge(self, request, number):
        pull, fields = self.pull(number), request.json
        if pull.state != "open" or not self.merged_tree(self.tip(pull.base), pull.head):
            raise Refusal(405, "Pull Request is not mergeable")
        if fields.get("sha", pull.head) != pull.head:
            raise Refusal(409, "Head branch was modified. Review and try the merge again.")
        if not self.settings[ALLOWING[fields["merge_method"]]]:
            raise Refusal(405, f"{fields['merge_method'].title()} merges are not allowed on this repository.")
        self.merge(pull, fields["merge_method"], f"{fields['commit_title']}\n\n{fields['commit_message']}")
        return {"sha": pull.merge_sha, "merged": True}

    def merge(self, pull, method, message):
        tip = base = self.tip(pull.base)
        if method == "rebase":  # always makes new commits, with their own authors
            for commit in self.git("rev-list", "--reverse", "--no-merges", f"{base}..{pull.head}").split():
                name, email, words = self.git("log", "-1", "--format=%an%n%ae%n%B", commit).split("\n", 2)
                author = ("-c", f"author.name={name}", "-c", f"author.email={email}")
                tip = self.git(*author, "commit-tree", self.merged_tree(base, commit), f"-p{tip}", "-m", words)
        else:
            parents = [base, pull.head] if method == "merge" else [base]
            tip = self.commit(self.merged_tree(base, pull.head), parents, message)
        self.land(pull, tip)
        if self.settings.get("delete_branch_on_merge"):
            self.delete_branch_of(pull)

    def drop(self, pull, by_hand):
        pull.enqueued = ""
        actor, reason = ("owner", "manual") if by_hand else ("github-merge-queue[bot]", "failed_checks")
        self.note(pull, "removed_from_merge_queue", actor, reason)
