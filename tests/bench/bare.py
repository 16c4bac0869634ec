"""The git, CLI and API calls that a ticket needs, made back to back with nothing else."""

import json
import subprocess

from tests.support.git import git
from tests.support.waiting import until

STILL_CHECKING = 405


class BareTicket:
    def __init__(self, forge):
        self.site, self.env, self.n = forge.site, forge.env, forge.site.issue()
        self.branch, self.folder = f"bare/{self.n}", forge.site.scratch.with_name(f"bare-{self.n}")
        self.remote = self.site.remote("owner")

    def all_the_way(self):
        self.up_to_review()
        self.merge()
        self.site.close(self.n)

    def up_to_review(self):
        git(self.site.scratch, "fetch", "-q", self.remote, "main")
        git(self.site.scratch, "worktree", "add", "-qb", self.branch, self.folder, "FETCH_HEAD")
        self._ask("commit", "Bash")
        subprocess.run(["sh", "check.sh"], cwd=self.folder, check=True)
        git(self.folder, "add", "-A")
        git(self.folder, "commit", "-qm", "feat: add it")
        self._push()
        self.pull = self.site.api("POST", "/pulls", {"title": "feat: add it", "head": self.branch, "base": "main"})
        self._wait_for_ci()
        self._ask("verdict", "Read")

    def update_and_merge(self):
        """What each merge after the first needs, if only what CI has passed may merge."""
        git(self.folder, "pull", "-q", "--rebase", self.remote, "main")
        self._push()
        self._wait_for_ci()
        self.merge()

    def merge(self):
        path = f"/pulls/{self.pull['number']}"

        def is_merged():
            pull = self.site.api("GET", path)
            if not (pull["mergeable"] and pull["head"]["sha"] == self.head):
                return False
            how = {"Do": "rebase", "head_commit_id": self.head}
            owner = {"Authorization": f"Bearer {self.site.server.tokens['owner']}"}
            reply = self.site.server.http.post(f"/api/v1/repos/{self.site.path}{path}/merge", json=how, headers=owner)
            return reply.status_code != STILL_CHECKING and reply.raise_for_status()

        until("it is merged", is_merged)

    def _push(self):
        git(self.folder, "push", "-qf", self.remote, self.branch)
        self.head = git(self.folder, "rev-parse", "HEAD")

    def _wait_for_ci(self):
        until("CI is green", lambda: self.site.api("GET", f"/commits/{self.head}/status")["state"] == "success")

    def _ask(self, field, tools):
        schema = json.dumps({"type": "object", "properties": {field: {"type": "string"}}})
        flags = ["-p", "--setting-sources=", f"--json-schema={schema}", f"--tools={tools}", f"--allowedTools={tools}"]
        options = {"cwd": self.folder, "env": self.env, "text": True, "check": True, "capture_output": True}
        subprocess.run([self.env["FORGE_CLAUDE_BIN"], *flags], input=f'<ticket number="{self.n}">', **options)
