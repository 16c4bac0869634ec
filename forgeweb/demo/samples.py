"""Makes the sample repositories, and adds them as projects with their tickets."""

import shlex
import sys
import tempfile
import tomllib
from pathlib import Path

from agents.git.runner import Git, git_problem
from forgeweb.demo import SCRIPTED
from tickets.errors import Refused
from tickets.models import Project
from tickets.owner import actions, projects
from tickets.runtime import paths

AGENT, SCRIPT = (Path(__file__).resolve().with_name(name) for name in ("agent.py", "script.toml"))
AUTHOR = {"user.name": "Sample", "user.email": "sample@example.invalid"}


def add_all(actor: str) -> None:
    if problem := git_problem():
        raise Refused(problem)
    script = tomllib.loads(SCRIPT.read_text(encoding="utf-8"))
    for name, merge in script["projects"].items():
        if not Project.objects.filter(name__iexact=name).exists():
            project, _ = projects.add(name, str(_repository(name, script["files"])), "local", "", _settings(merge))
            for ticket in script["tickets"]:
                if ticket["project"] == name:
                    actions.add_ticket(project, ticket["title"], ticket["body"], actor, plan_first="plan" in ticket)


def _repository(name: str, files: dict[str, str]) -> Path:
    paths.folder("samples").mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=paths.folder("samples")))
    for path, text in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    git = Git(folder, AUTHOR)
    git("init", "--initial-branch=main")
    git("add", "--all")
    git("commit", "--message=chore: start the shop")
    return folder


def _settings(merge: str) -> dict[str, str]:
    # The link is resolved because the sandbox may hide a virtual environment.
    python = str(Path(sys.executable).resolve())
    return {
        "merge": merge,
        "gates": f"{shlex.quote(python)} -B -m unittest -q",
        "preview_command": f"{shlex.quote(python)} -m http.server --bind 127.0.0.1 --directory site $FORGE_PORT",
        "preview_paths": "/, /checkout.html",
        "preview_when": "site/",
        "sandbox_paths": sys.base_prefix,
        "agent_command": shlex.join([python, "-I", "-u", str(AGENT), str(SCRIPT)]),
        **{f"{role}_agent": "command" for role in ("dev", "review", "triage")},
        **{f"{role}_model": SCRIPTED for role in ("dev", "review", "triage")},
    }
