"""A CI for any site that has statuses: it runs check.sh on each new head of each branch."""

import subprocess
import tempfile
import threading
from dataclasses import dataclass

CHECK_NAME = "ci/build"
FAULT = "src/ci-only-fault"  # a file that passes the local gate, and fails here


@dataclass
class Build:
    branch: str
    sha: str
    state: str = "pending"


class Ci(threading.Thread):
    """Builds inside a `with` block. A build stays pending while `held(build)` is true."""

    def __init__(self, site):
        super().__init__(daemon=True)
        self.site, self.builds, self.held = site, [], lambda build: False
        self.check_names = [CHECK_NAME]
        self._closing = threading.Event()

    def __enter__(self):
        if "ci" in self.site.features:
            self.start()
        return self

    def __exit__(self, *error):
        self._closing.set()
        if self.is_alive():
            self.join()

    def of(self, branch):
        return [build for build in self.builds if build.branch == branch]

    def run(self):
        while not self._closing.wait(0.1):
            heads = self.site.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
            for branch, sha in map(str.split, heads.splitlines()):
                if sha not in [build.sha for build in self.of(branch)]:
                    self.builds.append(build := Build(branch, sha))
                    if self.held(build):
                        self.site.set_status(sha, CHECK_NAME, "pending")
            for build in self.builds:
                if build.state == "pending" and not self.held(build):
                    self._finish(build)

    def _finish(self, build):
        script = 'GIT_CONFIG_NOSYSTEM=1 git --git-dir="$0" archive $1 | tar x'
        script += f" && sh check.sh && ! ls {FAULT} 2>/dev/null"
        with tempfile.TemporaryDirectory() as tree:
            command = ["sh", "-c", script, self.site.git_dir, build.sha]
            done = subprocess.run(command, cwd=tree, capture_output=True, text=True)
        build.state = "failure" if done.returncode else "success"
        for name in self.check_names:
            self.site.set_status(build.sha, name, build.state, done.stdout[-200:].strip())
