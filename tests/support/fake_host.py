"""What the fake GitHub and the fake GitLab share: one real git repository, its issues and pull requests, and HTTP."""

import base64
import itertools
import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import unquote, urlencode

from tests.support.git import git
from tests.support.loopback import Response, json_response
from tests.support.proxy import Proxy

USERS = ("owner", "bot", "colleague", "outsider", "renovate")
ONLY_THE_OWNER_PUSHES = """#!/bin/sh
[ "${REMOTE_USER:-owner}" = owner ] || ! grep -qxF "$1" protected || { echo "$1 is protected" >&2; exit 1; }
"""


def now():
    return datetime.now(UTC)


@dataclass
class Entry:
    """Something that happened on an issue or a pull request."""

    id: int
    kind: str
    user: str
    text: str = ""
    more: dict = field(default_factory=dict)
    at: datetime = field(default_factory=now)


@dataclass
class Issue:
    number: int
    title: str
    body: str
    author: str
    state: str = "open"
    labels: list = field(default_factory=list)
    history: list = field(default_factory=list)
    milestone: str = ""
    blockers: list = field(default_factory=list)
    updated_at: datetime = field(default_factory=now)
    more: dict = field(default_factory=dict)  # fields that override what the API shows

    def entries(self, *kinds):
        return [entry for entry in self.history if entry.kind in kinds]


@dataclass
class Pull(Issue):
    branch: str = ""
    base: str = ""
    head: str = ""
    merge_sha: str = ""
    enqueued: str = ""  # the method that the queue will use
    checked: tuple = ()  # the head and the base's tip that `conflicts` is about
    conflicts: bool | None = None


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.response = json_response({"message": message}, status, headers)


def is_a_trial(request):
    """Forge tries a token with a write that is invalid on purpose."""
    return request.method == "POST" and request.path.endswith(("/issues", "/pulls")) and not request.json


def route(method, pattern):
    """Marks a method as the answer to a path under the API's root. It gets the request and the pattern's groups."""

    def mark(function):
        function.route = (method, re.compile(pattern))
        return function

    return mark


class FakeHost(Proxy):
    """Serves inside a `with` block. Like any Proxy, it records requests and injects faults."""

    api_root: str
    page_size = 10

    def __init__(self, path, checkout):
        super().__init__()
        self.path, self.git_dir = path, checkout.with_name("origin.git")
        git(None, "clone", "-q", "--bare", "--template=", checkout, self.git_dir)
        self.tokens = {user: f"token-of-{user}-0123456789" for user in USERS}
        self.issues, self.pulls, self.labels, self.protected = {}, {}, [], {}
        self.milestones, self.releases = {}, {}  # ids by title, and notes by tag
        self.uploads = {}  # a name and its content, by key
        self.guarded = set()  # branches that only the owner pushes to
        self.token_rights = {"push", "issues", "pulls"}  # what a token may write, whatever its user may
        self.rate_limit = None  # a self-hosted server has none by default
        self.dismisses_approvals = False  # on a push
        self.exchanges = []  # (request, response), to be checked against the host's schemas
        self.ids, self.state_lock = itertools.count(1000), threading.RLock()
        members = (getattr(self, name) for name in dir(type(self)))
        self.routes = [member for member in members if hasattr(member, "route")]

    # Git

    def git(self, *args):
        return git(None, f"--git-dir={self.git_dir}", *args, user="host")

    def tip(self, branch):
        loose = self.git_dir / "refs/heads" / branch
        if loose.is_file():  # far quicker than running git
            return loose.read_text().strip()
        return self.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")

    def protect(self, branch, **settings):
        self.protected[branch] = settings
        self.guard(branch)

    def guard(self, branch):
        self.guarded.add(branch)
        (self.git_dir / "protected").write_text("".join(f"refs/heads/{name}\n" for name in self.guarded))
        hook = self.git_dir / "hooks/update"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(ONLY_THE_OWNER_PUSHES)
        hook.chmod(0o755)

    def tagged(self, tag):
        """The commit."""
        if not self.git("tag", "--list", tag):
            raise Refusal(404, "Not Found")
        return self.git("rev-parse", f"refs/tags/{tag}^{{commit}}")

    def delete_branch_of(self, pull):
        if pull.branch not in self.guarded:
            self.git("update-ref", "-d", f"refs/heads/{pull.branch}")

    def merged_tree(self, *commits):
        """Empty on a conflict."""
        command = ["git", f"--git-dir={self.git_dir}", "merge-tree", "--write-tree", *commits]
        done = subprocess.run(command, capture_output=True, text=True)
        return "" if done.returncode else done.stdout.strip()

    def is_behind(self, pull):
        return self.git("merge-base", pull.head, self.tip(pull.base)) != self.tip(pull.base)

    def commit(self, tree, parents, message):
        return self.git("commit-tree", tree, *(f"-p{parent}" for parent in parents), "-m", message)

    def land(self, pull, tip):
        """Moves the base, and closes what the description says it closes."""
        self.git("update-ref", f"refs/heads/{pull.base}", tip)
        pull.state, pull.merge_sha, pull.enqueued = "merged", tip, ""
        for number in re.findall(r"(?i)\b(?:close|fix|resolve)e?[sd]? #(\d+)", pull.body):
            if pull.base == "main" and (issue := self.issues.get(int(number))):
                self.change(issue, state="closed")

    def pull(self, number):
        """As it stands after any push."""
        if not (pull := self.pulls.get(int(number))):
            raise Refusal(404, "Not Found")
        if pull.state == "open" and (tip := self.tip(pull.branch)) != pull.head:
            pull.state, pull.head, pull.enqueued = "open" if tip else "closed", tip or pull.head, ""
            self.note(pull, "pushed", "bot", head=pull.head)
            self.change(pull)
            if self.dismisses_approvals:
                self.dismiss_approvals(pull)
        return pull

    def check(self, pull):
        """Mergeability is worked out in the background: the first to ask after a change gets no answer."""
        if pull.checked != (subject := (pull.head, self.tip(pull.base))):
            pull.checked, pull.conflicts = subject, None
        elif pull.conflicts is None:
            pull.conflicts = not self.merged_tree(*subject)

    # Issues

    def next_number(self, rows):
        return max(rows, default=0) + 1

    def add_issue(self, title, body, user):
        issue = Issue(self.next_number(self.issues), title, body, user)
        return self.issues.setdefault(issue.number, issue)

    def add_pull(self, branch, base, title, body, user):
        pull = Pull(self.next_number(self.pulls), title, body, user, branch=branch, base=base, head=self.tip(branch))
        self.note(pull, "opened", user, head=pull.head)
        return self.pulls.setdefault(pull.number, pull)

    def open_pulls(self, branch=None, base=None):
        pulls = [pull for pull in map(self.pull, self.pulls) if pull.state == "open"]
        return [pull for pull in pulls if branch in (None, pull.branch) and base in (None, pull.base)]

    def change(self, item, **fields):
        vars(item).update(fields, updated_at=now())

    def touch(self, item):
        item.updated_at = now()

    def note(self, item, kind, user, text="", **more):
        item.history.append(entry := Entry(next(self.ids), kind, user, text, more))
        self.touch(item)
        return entry

    def add_label(self, issue, name, user):
        if name not in self.labels:
            self.labels.append(name)
        if name not in issue.labels:
            issue.labels.append(name)
            self.note(issue, "labeled", user, name)

    def remove_label(self, issue, name, user):
        if name in issue.labels:
            issue.labels.remove(name)
            self.note(issue, "unlabeled", user, name)

    # HTTP

    def _forward(self, request):
        response = self._answer(request)
        if self.rate_limit:
            response.headers |= self.rate_limit.headers(response.status)
        return response

    def _answer(self, request):
        if found := re.fullmatch(rf".*/{re.escape(self.path)}\.git(/.*)", request.path):
            return self._serve_git(request, found[1])
        if not request.path.startswith(f"{self.api_root}/"):
            return Response(404, b"<html>Not found</html>", {"Content-Type": "text/html"})
        with self.state_lock:
            return self.serve_api(request)

    def serve_api(self, request):
        request.user = self._user_of(request.headers.get("authorization", "").removeprefix("Bearer "))
        request.json, request.reply_headers = json.loads(request.body or "{}"), {}
        try:
            answer = self.dispatch(request)
        except Refusal as refusal:
            answer = refusal.response
        if not isinstance(answer, Response):
            answer = json_response(answer, 201 if request.method == "POST" else 200, request.reply_headers)
        if not is_a_trial(request):
            self.exchanges.append((request, answer))
        return answer

    def admit_new(self, request, right, status_if_invalid):
        """For a new issue or pull request. The token's rights are checked before its fields."""
        if right not in self.token_rights:
            raise Refusal(403, "The token lacks this scope")
        if "title" not in request.json:
            raise Refusal(status_if_invalid, "title is missing")

    def dispatch(self, request):
        if not request.user:
            raise Refusal(401, "Bad credentials")
        for handler in self.routes:
            method, pattern = handler.route
            if method == request.method and (found := pattern.fullmatch(self.local_path(request))):
                return handler(request, *map(unquote, found.groups()))
        raise Refusal(404, "Not Found")

    def local_path(self, request):
        """The path under the API's root, with "~" for this repository."""
        raise NotImplementedError

    def page(self, request, rows):
        """Pages are small, whatever is asked for."""
        number = int(request.query.get("page", 1))
        if number * self.page_size < len(rows):
            query = urlencode({**request.query, "page": number + 1})
            request.reply_headers["Link"] = f'<{self.url}{request.path}?{query}>; rel="next"'
        return rows[(number - 1) * self.page_size : number * self.page_size]

    def _user_of(self, token):
        return next((user for user, known in self.tokens.items() if known == token), "")

    def _serve_git(self, request, path):
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        user = scheme == "Basic" and self._user_of(base64.b64decode(secret).decode().partition(":")[2])
        if not user:
            return Response(401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        if (user == "outsider" or "push" not in self.token_rights) and "receive-pack" in request.target:
            return Response(403)
        env = {
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROJECT_ROOT": str(self.git_dir),
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
            "PATH_INFO": path,
            "QUERY_STRING": request.target.partition("?")[2],
            "REQUEST_METHOD": request.method,
            "REMOTE_USER": user,
            "CONTENT_TYPE": request.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=request.body, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Response(int(headers.pop("Status", "200").split()[0]), body, headers)
