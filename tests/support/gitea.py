"""A real, throw-away Gitea on 127.0.0.1, behind a recording proxy."""

import os
import pwd
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from tests.support.git import git
from tests.support.loopback import free_port
from tests.support.proxy import Proxy
from tests.support.waiting import until

BOT_SCOPES = ("write:repository", "write:issue", "read:user", "read:organization")
CONFIG = """\
RUN_MODE = prod
RUN_USER = {user}
WORK_PATH = {root}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {public_url}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
PATH = {root}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$10$50
[api]
MAX_RESPONSE_ITEMS = {page_size}
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
; A channel can mark a pull request as queued after it was taken, and then it is "checking" for good.
[queue.pr_patch_checker]
TYPE = level
[git.config]
core.hooksPath = {root}/hooks
[log]
LEVEL = Warn
"""
# Gitea's own hooks start its large binary three times for each push. These leave out the starts in which it would
# return at once: for a push that it makes to itself, and in `update`, which only guards the refs of pull requests.
HOOK = """\
#!/bin/sh
[ "$GITEA_INTERNAL_PUSH" = true ] && exit 0
case "{name} $1" in "update refs/heads/"*) exit 0 ;; esac
GOGC=off GOMAXPROCS=1 exec {binary} hook --config={config} {name} "$@"
"""


class GiteaServer:
    page_size = 10  # small, so that a few rows make a second page

    def __init__(self, root, url, proxy, http):
        self.root, self.url, self.proxy, self.http = root, url, proxy, http
        self.password = secrets.token_hex(8)
        self.tokens = {}

    def call(self, method, path, body=None, user="owner"):
        """Goes straight to Gitea, so the proxy sees only what Forge sends."""
        headers = {"Authorization": f"Bearer {self.tokens[user]}"}
        reply = self.http.request(method, f"/api/v1{path}", json=body, headers=headers)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def add_user(self, name, scopes=("all",)):
        account = {"username": name, "email": f"{name}@example.invalid", "password": self.password}
        self.call("POST", "/admin/users", account | {"must_change_password": False}, user="root")
        self.tokens[name] = self.new_token(name, scopes)

    def new_token(self, user, scopes):
        fields = {"name": secrets.token_hex(4), "scopes": scopes}
        reply = self.http.post(f"/api/v1/users/{user}/tokens", json=fields, auth=(user, self.password))
        return reply.raise_for_status().json()["sha1"]

    def add_repository(self, path, checkout):
        """Makes a public repository of a checkout, and returns its folder. A push is much slower."""
        git_dir = self.root / "data/gitea-repositories" / f"{path}.git"
        git(None, "clone", "-q", "--bare", "--no-hardlinks", "--template=", checkout, git_dir)
        stat = self.root.stat()
        for entry in [git_dir.parent.parent, git_dir.parent, git_dir, *git_dir.rglob("*")]:
            shutil.chown(entry, stat.st_uid, stat.st_gid)
        self.call("POST", f"/admin/unadopted/{path}", user="root")
        self.call("PATCH", f"/repos/{path}", {"private": False})
        return git_dir

    def is_up(self):
        try:
            return self.http.get("/api/healthz").is_success
        except httpx.TransportError:
            return False


@contextmanager
def running_gitea(binary):
    with ExitStack() as stack:
        proxy, port = stack.enter_context(Proxy()), free_port()
        proxy.upstream = url = f"http://127.0.0.1:{port}"
        # Not pytest's tmp_path, whose parent `nobody` cannot enter.
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True)))
        http = stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))
        server = GiteaServer(root, url, proxy, http)
        command, options = _prepare(Path(binary).absolute(), server, port)

        log = stack.enter_context((root / "server.log").open("w"))
        process = subprocess.Popen([*command, "web"], stdout=log, stderr=log, **options)
        stack.callback(process.wait)
        stack.callback(process.kill)
        until("Gitea answers", lambda: process.poll() is not None or server.is_up(), seconds=120)
        assert process.poll() is None, (root / "server.log").read_text()

        admin = ["--admin", "--username=root", "--email=root@example.invalid", f"--password={server.password}"]
        create = [*command, "admin", "user", "create", *admin, "--must-change-password=false"]
        subprocess.run(create, stdout=log, stderr=log, check=True, timeout=120, **options)
        server.tokens["root"] = server.new_token("root", ["all"])
        for name in ("owner", "colleague", "renovate", "outsider"):
            server.add_user(name)
        server.add_user("bot", BOT_SCOPES)
        yield server


def _prepare(binary, server, port):
    """Writes the config, and returns the command and the options to run it with."""
    root, as_root = server.root, os.geteuid() == 0
    user = pwd.getpwnam("nobody") if as_root else pwd.getpwuid(os.geteuid())  # Gitea refuses to run as root
    config = root / "app.ini"
    config.write_text(
        CONFIG.format(user=user.pw_name, root=root, port=port, public_url=server.proxy.url, page_size=server.page_size)
    )
    (root / "hooks").mkdir()
    for name in ("pre-receive", "update", "post-receive", "proc-receive"):
        (root / "hooks" / name).write_text(HOOK.format(name=name, binary=binary, config=config))
        (root / "hooks" / name).chmod(0o755)
    # The system's git comes first, as it starts in half the time of the one that conda puts beside Gitea.
    path = os.pathsep.join([os.defpath if as_root else os.environ["PATH"], str(binary.parent)])
    env = {"PATH": path, "HOME": str(root), "USER": user.pw_name}
    options = {"cwd": root, "stdin": subprocess.DEVNULL, "env": env}
    if as_root:
        for owned in (root, config):
            os.chown(owned, user.pw_uid, user.pw_gid)
        options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    return [binary, "--config", config], options
