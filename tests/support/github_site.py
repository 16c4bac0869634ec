"""A repository on the fake GitHub. Where the schemas are installed, every exchange with it is held to them."""

import uuid
from urllib.parse import quote

from tests.support import github_schemas
from tests.support.fake_github import FakeGitHub
from tests.support.fake_site import FakeSite
from tickets.hosts.github import GitHub


class GitHubSite(FakeSite):
    kind, adapter, fake_class, path = "github", GitHub, FakeGitHub, "owner/app"

    def finish(self):
        super().finish()
        if github_schemas.are_installed():
            for exchange in self.fake.exchanges:
                github_schemas.check(*exchange)

    def upload(self, n, name, content):
        """An image's address has no name."""
        is_image = name.endswith(".png")
        key = f"assets/{uuid.uuid4()}" if is_image else f"files/{next(self.fake.ids)}/{quote(name)}"
        self.fake.uploads[f"/user-attachments/{key}"] = (name, content)
        return f"{self.fake.url}/user-attachments/{key}"

    def set_status(self, sha, name, state, description=""):
        status = {"context": name, "state": state, "description": description or None, "target_url": None}
        with self.fake.state_lock:
            self.fake.statuses.setdefault(sha, {})[name] = status

    def run_job(self, sha, name, passes, log=""):
        result = "success" if passes else "failure"
        with self.fake.state_lock:
            self.fake.add_run(sha, name, result, {name: result}, log=log)

    def request_changes(self, number, body, user="colleague", line_comments=()):
        self._review("CHANGES_REQUESTED", number, body, user, line_comments)

    def approve(self, number, user="colleague", body=""):
        self._review("APPROVED", number, body, user)

    def review(self, number, body, user="colleague", line_comments=()):
        self._review("COMMENTED", number, body, user, line_comments)

    def start_review(self, number, body, user="colleague", line_comments=()):
        self._review("PENDING", number, body, user, line_comments)

    def _review(self, state, number, body, user, line_comments=()):
        with self.fake.state_lock:
            pull = self.fake.pull(number)
            review = self.fake.note(pull, "review", user, body, state=state, commit_id=pull.head)
            for file, line, text in line_comments:
                self.fake.note(pull, "line", user, text, path=file, line=line, pull_request_review_id=review.id)

    def threads(self, number):
        found = {}
        for entry in self.fake.pulls[number].entries("line"):
            found.setdefault(entry.more.get("in_reply_to_id", entry.id), []).append(entry.text)
        return list(found.values())

    def set_draft(self, number, is_draft):
        with self.fake.state_lock:
            pull = self.fake.pull(number)
            self.fake.change(pull, more=pull.more | {"draft": is_draft})

    def protect(self, branch="main", checks=(), approvals=0, up_to_date=False, dismisses=False):
        self.fake.dismisses_approvals = dismisses
        self.fake.protect(branch, checks=list(checks), approvals=approvals, up_to_date=up_to_date)

    def require_queue(self):
        self.fake.rules.append({"type": "merge_queue"})
