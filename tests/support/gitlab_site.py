"""A project in a subgroup on the fake GitLab. Where its OpenAPI file is installed, every exchange is held to it."""

import uuid
from urllib.parse import quote

from tests.support import gitlab_schema
from tests.support.fake_gitlab import APPROVED, REQUESTED, REVIEWED, FakeGitLab
from tests.support.fake_site import FakeSite
from tickets.hosts.gitlab import GitLab


class GitLabSite(FakeSite):
    kind, adapter, fake_class, path = "gitlab", GitLab, FakeGitLab, "group/team/app"
    merge_method = "merge"

    def finish(self):
        super().finish()
        if gitlab_schema.is_installed():
            for exchange in self.fake.exchanges:
                gitlab_schema.check(*exchange)

    def upload(self, n, name, content):
        self.fake.uploads[secret := uuid.uuid4().hex] = (name, content)
        return f"/uploads/{secret}/{quote(name)}"

    def allow_rebase(self):
        self.fake.settings["merge_method"] = "ff"

    def set_status(self, sha, name, state, description=""):
        """A required name is an external status check, the only kind that GitLab requires by name."""
        status = {"failure": "failed"}.get(state, state)
        with self.fake.state_lock:
            self.fake.check_responses[sha, name] = {"success": "passed"}.get(status, status)
            if name not in dict(self.fake.required_checks()):
                self.fake.add_job(self.fake.pipeline_for(sha), name, status, "outside", description=description)

    def run_job(self, sha, name, passes, log=""):
        with self.fake.state_lock:
            self.fake.add_job(self.fake.pipeline_for(sha), name, "success" if passes else "failed", log=log)

    def request_changes(self, number, body, user="colleague", line_comments=()):
        with self.fake.state_lock:
            self._write_notes("comment", number, body, user, line_comments)
            self.fake.note(self.fake.pulls[number], "system", user, REQUESTED)

    def approve(self, number, user="colleague", body=""):
        with self.fake.state_lock:
            self._write_notes("comment", number, body, user, ())
            self.fake.note(self.fake.pulls[number], "system", user, APPROVED)

    def review(self, number, body, user="colleague", line_comments=()):
        with self.fake.state_lock:
            self._write_notes("comment", number, body, user, line_comments)
            self.fake.note(self.fake.pulls[number], "system", user, REVIEWED)

    def threads(self, number):
        threads = self.fake.threads(self.fake.pulls[number]).values()
        return [[note.text for note in notes] for notes in threads if "position" in notes[0].more]

    def start_review(self, number, body, user="colleague", line_comments=()):
        self._write_notes("draft_note", number, body, user, line_comments)

    def _write_notes(self, kind, number, body, user, line_comments):
        with self.fake.state_lock:
            pull = self.fake.pull(number)
            for file, line, text in line_comments:
                position = {"new_path": file, "old_path": file, "new_line": line, "old_line": None}
                self.fake.note(pull, kind, user, text, position=position, resolved=False, type="DiffNote")
            if body:
                self.fake.note(pull, kind, user, body)

    def set_draft(self, number, is_draft):
        with self.fake.state_lock:
            pull = self.fake.pull(number)
            title = pull.title.removeprefix("Draft: ")
            self.fake.change(pull, title=f"Draft: {title}" if is_draft else title)

    def protect(self, branch="main", checks=(), approvals=0, up_to_date=False, dismisses=False):
        self.fake.dismisses_approvals = dismisses
        self.fake.protect(branch, checks=list(checks), approvals=approvals)
        self.fake.settings["only_allow_merge_if_all_status_checks_passed"] = bool(checks)
        if up_to_date:
            self.fake.settings["merge_method"] = "rebase_merge"

    def require_queue(self):
        self.fake.settings["merge_trains_enabled"] = True
