"""A repository on the real Gitea of tests/support/gitea.py."""

import itertools

from tests.support.git import sample_checkout
from tests.support.sites import READY, Site, SitePull
from tests.support.waiting import until
from tickets.hosts.gitea import Gitea

_numbers = itertools.count(1)


class GiteaSite(Site):
    kind = "gitea"

    @classmethod
    def create(cls, request, folder):
        return cls(request.getfixturevalue("gitea_server"), folder)

    def __init__(self, server, folder, organisation=None):
        self.server, self.proxy, self.page_size = server, server.proxy, server.page_size
        self.name = f"app{next(_numbers)}"
        self.path = f"{organisation or 'owner'}/{self.name}"
        self.source, self.token = f"{self.proxy.url}/{self.path}", server.tokens["bot"]
        self.scratch = sample_checkout(folder)
        self.git_dir = server.add_repository(self.path, self.scratch)
        self.api("PUT", "/collaborators/bot", {"permission": "admin"})
        for writer in ("colleague", "renovate"):
            self.api("PUT", f"/collaborators/{writer}", {"permission": "write"})
        self.create_label(READY)
        self.proxy.reset()

    def host(self, token=None):
        return Gitea(self.source, self.token if token is None else token)

    def api(self, method, path, body=None, user="owner"):
        return self.server.call(method, f"/repos/{self.path}{path}", body, user)

    def remote(self, user):
        return self.server.url.replace("//", f"//{user}:{self.server.tokens[user]}@") + f"/{self.path}.git"

    def create_label(self, name):
        return self.api("POST", "/labels", {"name": name, "color": "#00aa00"})["id"]

    def issue(self, title="Add a feature", body="", user="owner", labels=()):
        n = self.api("POST", "/issues", {"title": title, "body": body}, user)["number"]
        for name in labels:
            self.label(n, name)
        return n

    def edit(self, n, body, user="owner"):
        self.api("PATCH", f"/issues/{n}", {"body": body}, user)

    def label(self, n, name=READY, user="owner"):
        applied = self.api("POST", f"/issues/{n}/labels", {"labels": [name]}, user)
        if name not in [label["name"] for label in applied]:
            self.api("POST", f"/issues/{n}/labels", {"labels": [self.create_label(name)]}, user)

    def unlabel(self, n, name=READY, user="owner"):
        for label in self.api("GET", f"/issues/{n}/labels"):
            if label["name"] == name:
                self.api("DELETE", f"/issues/{n}/labels/{label['id']}", user=user)

    def labels(self, n):
        return {label["name"] for label in self.api("GET", f"/issues/{n}/labels")}

    def comment(self, n, body, user="owner"):
        self.api("POST", f"/issues/{n}/comments", {"body": body}, user)

    def upload(self, n, name, content):
        headers, files = {"Authorization": f"Bearer {self.server.tokens['owner']}"}, {"attachment": (name, content)}
        reply = self.server.http.post(f"/api/v1/repos/{self.path}/issues/{n}/assets", files=files, headers=headers)
        return f"/attachments/{reply.raise_for_status().json()['uuid']}"

    def edit_comment(self, n, old_body, new_body):
        [comment] = [item for item in self.api("GET", f"/issues/{n}/comments") if item["body"] == old_body]
        self.api("PATCH", f"/issues/comments/{comment['id']}", {"body": new_body}, comment["user"]["login"])

    def bot_comments(self, n, on_pull=False):
        return [item["body"] for item in self.api("GET", f"/issues/{n}/comments") if item["user"]["login"] == "bot"]

    def close(self, n):
        self.api("PATCH", f"/issues/{n}", {"state": "closed"})

    def reopen(self, n):
        self.api("PATCH", f"/issues/{n}", {"state": "open"})

    def is_closed(self, n):
        return self.api("GET", f"/issues/{n}")["state"] == "closed"

    def block(self, n, by, elsewhere=None):
        """`elsewhere` is the site that `by` is on, if it is another."""
        owner, name = (elsewhere or self).path.split("/")
        self.api("POST", f"/issues/{n}/dependencies", {"owner": owner, "repo": name, "index": by})

    def set_milestone(self, n, title):
        known = next((found for found in self._all("/milestones") if found["title"] == title), None)
        milestone = known or self.api("POST", "/milestones", {"title": title})
        self.api("PATCH", f"/issues/{n}", {"milestone": milestone["id"]})

    def releases(self):
        return {release["tag_name"]: release["body"] for release in self._all("/releases")}

    def _all(self, path):
        found = []
        for page in itertools.count(1):
            found += (batch := self.api("GET", f"{path}?state=all&limit={self.page_size}&page={page}"))
            if len(batch) < self.page_size:
                break
        return found

    def open_pull(self, branch, title, body="", base="main", user="owner"):
        return self.api("POST", "/pulls", {"head": branch, "base": base, "title": title, "body": body}, user)["number"]

    def pulls(self, branch=None):
        pulls = sorted((_site_pull(item) for item in self._all("/pulls")), key=lambda pull: pull.number)
        return [pull for pull in pulls if branch in (None, pull.branch)]

    def comment_on_pull(self, number, body, user="owner"):
        self.comment(number, body, user)

    def merge_by_hand(self, number):
        def merges():
            """After a push, Gitea can show it as mergeable and only then begin to check it again."""
            try:
                self.api("POST", f"/pulls/{number}/merge", {"Do": "merge", "force_merge": True})
            except AssertionError as refusal:
                if "try again later" not in str(refusal):
                    raise
                return False
            return True

        until("Gitea finds it mergeable", lambda: self.api("GET", f"/pulls/{number}")["mergeable"] and merges())

    def close_pull(self, number):
        self.api("PATCH", f"/pulls/{number}", {"state": "closed"})

    def set_status(self, sha, name, state, description=""):
        self.api("POST", f"/statuses/{sha}", {"context": name, "state": state, "description": description})

    def request_changes(self, number, body, user="colleague", line_comments=()):
        self._review("REQUEST_CHANGES", number, body, user, line_comments)

    def approve(self, number, user="colleague", body=""):
        self._review("APPROVED", number, body, user)

    def review(self, number, body, user="colleague", line_comments=()):
        self._review("COMMENT", number, body, user, line_comments)

    def start_review(self, number, body, user="colleague", line_comments=()):
        self._review("PENDING", number, body, user, line_comments)

    def _review(self, event, number, body, user, line_comments=()):
        comments = [{"path": file, "new_position": line, "body": text} for file, line, text in line_comments]
        self.api("POST", f"/pulls/{number}/reviews", {"event": event, "body": body, "comments": comments}, user)

    def threads(self, number):
        found = {}
        for review in self._all(f"/pulls/{number}/reviews"):
            for note in self.api("GET", f"/pulls/{number}/reviews/{review['id']}/comments"):
                found.setdefault((note["path"], note["position"]), []).append(note["body"])
        return list(found.values())

    def label_pull(self, number, name):
        self.label(number, name)

    def unlabel_pull(self, number, name):
        self.unlabel(number, name)

    def set_draft(self, number, is_draft):
        title = self.api("GET", f"/pulls/{number}")["title"].removeprefix("WIP: ")
        self.api("PATCH", f"/pulls/{number}", {"title": f"WIP: {title}" if is_draft else title})

    def protect(self, branch="main", checks=(), approvals=0, up_to_date=False, dismisses=False, **more_settings):
        rule = {
            "rule_name": branch,
            "enable_push": True,
            "enable_push_whitelist": True,
            "push_whitelist_usernames": ["owner"],
            "enable_status_check": bool(checks),
            "status_check_contexts": list(checks),
            "required_approvals": approvals,
            "block_on_outdated_branch": up_to_date,
            "dismiss_stale_approvals": dismisses,
        }
        self.api("POST", "/branch_protections", rule | more_settings)


def _site_pull(item):
    state = "merged" if item["merged"] else item["state"]
    return SitePull(item["number"], item["head"]["label"], item["head"]["sha"], state, item["title"], item["body"])
