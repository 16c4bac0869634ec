"""A real `serve` process on a site, with the real CLI, a scripted model and a CI. Import the `served` fixture.

It shares the test's database, so the test reads Forge's rows through the models. Its environment is built from nothing.
"""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from django.conf import settings
from django.db import connection

from tests.support.ci import Ci
from tests.support.claude_cli import DUMMY_KEY, bundled_claude
from tests.support.loopback import free_port
from tests.support.scripted_model import ScriptedModel
from tests.support.waiting import until
from tickets.models import Ticket

MANAGE = Path(__file__).parents[2] / "manage.py"
PROJECT = "app"
PATIENCE_SECONDS = 90


@pytest.fixture
def served(site, transactional_db, tmp_path, settings):
    with ScriptedModel() as model, Served(site, tmp_path / "forge") as forge:
        forge.use_model(model)
        settings.FORGE_HOME = forge.home
        yield forge
    print(forge.story())  # pytest shows it after a failure


class Served:
    """Use it in a `with` block. Change `env` before `start()`."""

    def __init__(self, site, folder):
        self.site, self.ci, self.model, self.process = site, Ci(site), None, None
        self.folder, self.home, self.log = folder, folder / "data", folder / "serve.log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        (folder / "home").mkdir(parents=True)
        self.home.mkdir()
        self.log.touch()
        (self.home / "secret_key").write_text(settings.SECRET_KEY)
        self.env = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(folder / "home"),
            "DATABASE_URL": database_url(),
            "FORGE_HOME": str(self.home),
            "FORGE_CLAUDE_BIN": str(folder / "no-claude"),
            "FORGE_MIN_FREE_GB": "0",
        }

    def __enter__(self):
        self.ci.__enter__()
        return self

    def __exit__(self, *error):
        self.power_cut()
        self.ci.__exit__(*error)

    def use_model(self, model):
        self.model = model
        self.env |= {
            "FORGE_CLAUDE_BIN": str(bundled_claude()),
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    # Commands

    def attempt(self, *args, **env):
        options = {"env": self.env | env, "cwd": self.folder, "stdin": subprocess.DEVNULL}
        return subprocess.run(_command(args), capture_output=True, text=True, timeout=PATIENCE_SECONDS, **options)

    def cli(self, *args, **env):
        done = self.attempt(*args, **env)
        assert done.returncode == 0, f"{args} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        return done.stdout

    def add_project(self, **changes):
        values = {"merge": "auto", "poll_seconds": 0.5, "ci_settle_seconds": 0} | changes
        options = [f"--host={self.site.kind}", "--gate=sh check.sh", *(f"--set={k}={v}" for k, v in values.items())]
        token = ["--token-env=SITE_TOKEN"] if self.site.token else []
        self.cli("project", "add", PROJECT, self.site.source, *options, *token, SITE_TOKEN=self.site.token)

    def add_ticket(self, title="Add a feature"):
        """Works on every host. On the local one, a label starts nothing."""
        return int(self.cli("ticket", "add", PROJECT, title))

    def launch(self, *wrapper, args=()):
        with self.log.open("a") as log:
            options = {"env": self.env, "cwd": self.folder, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            command = [*wrapper, *_command(args or ["serve", "--port", self.port])]
            self.process = subprocess.Popen(command, start_new_session=True, **options)

    def serve(self, *wrapper):
        self.launch(*wrapper)
        until("/healthz is fine", lambda: self.process.poll() is not None or self.health() == 200, PATIENCE_SECONDS)
        assert self.process.poll() is None, self.log.read_text()

    def start(self, **project_settings):
        self.add_project(**project_settings)
        self.serve()

    # What it has done

    def health(self):
        with contextlib.suppress(httpx.TransportError):
            # With `verify`, each of these polls would load all the system's certificates.
            return httpx.get(f"{self.url}/healthz", trust_env=False, verify=False).status_code
        return None

    def ticket(self, n):
        return Ticket.objects.filter(project__name=PROJECT, kind="issue", number=n).first()

    def reaches(self, n, status):
        there = Ticket.objects.filter(project__name=PROJECT, kind="issue", number=n, status=status)
        return until(f"ticket {n} is {status}", there.first, PATIENCE_SECONDS)

    def lands(self, n):
        """Waits for the merge, holds it to what every merge promises, and returns the ticket."""
        ticket = self.reaches(n, "merged")
        until(f"issue {n} is closed", lambda: self.site.is_closed(n), PATIENCE_SECONDS)
        assert [pull.state for pull in self.site.pulls(ticket.branch)] == ["merged"]
        if "ci" in self.site.features:
            assert self.ci.of(ticket.branch)[-1].state == "success"
            assert "failure" not in [build.state for build in self.ci.of("main")]
        return ticket

    def story(self):
        tickets = [f"{ticket}: {ticket.status}. {ticket.reason} {ticket.error}" for ticket in Ticket.objects.all()]
        return "\n".join([*tickets, *self.log_lines()])

    def log_lines(self):
        return [line for line in self.log.read_text().splitlines() if not line.endswith(("█", "▀", "/healthz"))][-60:]

    # Its processes

    def processes(self):
        """The descendants of `serve`, and orphans that work in this Forge's own folder."""
        found = set()
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.pid != os.getpid() and Path(process.cwd()).is_relative_to(self.folder):
                    found.add(process)
        if self.process and self.process.poll() is None:
            with contextlib.suppress(psutil.Error):
                found.update(psutil.Process(self.process.pid).children(recursive=True))
        return found

    def running(self, *words):
        """Those of its processes whose command line ends with these words."""
        found = []
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                if tuple(process.cmdline()[-len(words) :]) == words:
                    found.append(process)
        return found

    def cluster(self):
        """The main process of the workers."""
        return until("the cluster is started", lambda: psutil.Process(self.process.pid).children())[0]

    def crash(self):
        """Kills `serve` alone, as the kernel does when memory runs out."""
        self.process.kill()
        self.process.wait()

    def power_cut(self):
        while processes := self.processes():
            kill_at_once(processes)
            if self.process:
                self.crash()


def database_url():
    """Of the test's own database."""
    form = "sqlite:///{NAME}" if connection.vendor == "sqlite" else "postgres://{USER}:{PASSWORD}@{HOST}:{PORT}/{NAME}"
    return form.format_map(connection.settings_dict)


def kill_at_once(processes):
    """All are frozen first, so that none gets to react."""
    for act in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            with contextlib.suppress(psutil.Error):
                act(process)


def _command(args):
    return [sys.executable, MANAGE, *map(str, args)]
