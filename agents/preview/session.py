"""One side of a preview: starts the app in its sandbox, prepares it, and has the camera photograph it in another."""

import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

from agents import process
from agents.files import find_program
from agents.gates.runner import OUTPUT_CHARACTERS, Failure, run_commands, verdict_on
from agents.gates.services import POLL_SECONDS, Service, started
from agents.output import Tail
from agents.preview.shots import ORDER, RESULT, VIEWPORTS, Order, Result, Shot
from agents.process import Cause, Stopped
from agents.sandbox import Sandbox, launch_in

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome-headless-shell")
GET_CHROMIUM = "Install it (apt install chromium), or set FORGE_CHROMIUM_BIN to its path."
IDLE_SECONDS = 30  # a command that has done nothing for this long will not open its port any more
LONGEST_START = 600
SECONDS_PER_PICTURE = 120
COOKIES = "preview-cookies"


@dataclass(frozen=True)
class Plan:
    command: str
    port: int
    paths: Sequence[str]
    chromium: Path
    clock: float
    seconds: float  # for each command
    script: str = ""  # a command that runs once the app is up
    page_script: str = ""  # the source of a Python file with `prepare(page)`
    earlier: Mapping[str, bytes] = field(default_factory=dict)  # the base's exact pictures, by `Shot.key`


@dataclass(frozen=True)
class Take:
    shots: Sequence[Shot] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)  # by `Image.file`
    failure: Failure | None = None


def find_chromium(setting: str) -> Path | None:
    return next(filter(None, map(find_program, [setting] if setting else CHROMIUM_NAMES)), None)


def chromium_problem(setting: str) -> str:
    """Why no page can be photographed here, with the remedy, or nothing."""
    if not (program := find_chromium(setting)):
        return f"Chromium was not found{f' at {setting}' if setting else ''}. {GET_CHROMIUM}"
    if program.is_relative_to("/snap") or (program.stat().st_size < 10_000 and b"/snap/" in program.read_bytes()):
        remedy = "Run `playwright install chromium` in Forge's environment, and set FORGE_CHROMIUM_BIN to its path."
        return f"{program} is a snap, which cannot run in the sandbox. {remedy}"
    return ""


def photograph(plan: Plan, sandbox: Sandbox, folder: Path, should_stop: Callable[[], bool]) -> Take:
    """`folder` is the camera's own. Raises `Stopped` or `SandboxError`, as a gate does."""
    origin, jar = f"http://localhost:{plan.port}", sandbox.home / COOKIES
    own = {"FORGE_PORT": str(plan.port), "FORGE_URL": origin, "FORGE_COOKIES": str(jar)}
    sandbox = replace(sandbox, env={**sandbox.env, **own})
    with started(plan.command, sandbox) as app:
        if failure := _wait_for_port(app, plan, should_stop):
            return Take(failure=failure)
        if plan.script and (
            failure := run_commands([plan.script], sandbox, seconds=plan.seconds, should_stop=should_stop)
        ):
            return Take(failure=app.failure or failure)
        order = Order(chromium=str(plan.chromium), origin=origin, paths=list(plan.paths), clock=plan.clock)
        order.cookies = _cookies_in(jar)
        take = _run_camera(plan, order, sandbox, folder, should_stop)
        return Take(failure=app.failure) if app.failure else take


def _wait_for_port(app: Service, plan: Plan, should_stop: Callable[[], bool]) -> Failure | None:
    """A build may take minutes, and a command that listens on the wrong port must not."""
    began = busy_at = time.monotonic()
    cpu_seconds = 0.0
    while not (app.failure or plan.port in app.ports()):
        time.sleep(POLL_SECONDS)
        if should_stop():
            raise Stopped(plan.command)
        if abs((used := app.cpu_seconds()) - cpu_seconds) > 1:
            busy_at, cpu_seconds = time.monotonic(), used
        if time.monotonic() > min(busy_at + IDLE_SECONDS, began + min(plan.seconds, LONGEST_START)):
            others = ", ".join(map(str, sorted(filter(None, app.ports()))))
            verdict = f"[it did not listen on $FORGE_PORT ({plan.port}){others and f', but on {others}'}]"
            return Failure(plan.command, app.output.followed_by(verdict), timed_out=True)
    return app.failure


def _cookies_in(jar: Path) -> dict[str, str]:
    """It has lines of NAME=VALUE, or is what `curl -c` writes."""
    if jar.is_symlink() or not jar.is_file():
        return {}
    with jar.open(errors="replace") as file:
        found = re.findall(r"(?m)^(?:(?:[^\t\n]*\t){5}([^\t\n]+)\t|([^\s#=]+)=)(\S*)\s*$", file.read(100_000))
    return {in_curls or name: value for in_curls, name, value in found}


def _run_camera(plan: Plan, order: Order, app: Sandbox, folder: Path, should_stop: Callable[[], bool]) -> Take:
    """It shares only the network with the app, which therefore cannot touch the pictures."""
    folder.mkdir(parents=True)
    order.earlier = {key: f"earlier-{number}" for number, key in enumerate(plan.earlier)}
    for key, name in order.earlier.items():
        (folder / name).write_bytes(plan.earlier[key])
    if plan.page_script:
        order.script = "preview_script.py"
        (folder / order.script).write_text(plan.page_script, encoding="utf-8")
    (folder / ORDER).write_text(order.model_dump_json(), encoding="utf-8")

    source = Path(__file__).parents[1]
    libraries = {
        str(Path(spec.origin).parents[1]) for name in ("playwright", "PIL") if (spec := find_spec(name)) and spec.origin
    }
    shown = (str(source), sys.base_prefix, *libraries, str(plan.chromium.resolve().parent))
    limits = replace(app.limits, own_folders=(folder,), sizes={})
    sandbox = replace(app, workdir=folder, home=folder, cache=folder, own_git=None, extra_paths=shown, limits=limits)
    argv, output = [sys.executable, "-P", "-m", "agents.preview.camera"], Tail(OUTPUT_CHARACTERS)
    env = {"PYTHONPATH": os.pathsep.join([str(source.parent), *libraries]), "NODE_OPTIONS": ""}
    launch = launch_in(sandbox, argv, env=env, programs=[Path(sys.executable), plan.chromium])
    total = SECONDS_PER_PICTURE * (len(plan.paths) * len(VIEWPORTS) + 1)
    end = process.run(
        launch, on_stdout=output.feed, total_seconds=total, silence_seconds=SECONDS_PER_PICTURE, should_stop=should_stop
    )
    if end.cause in (Cause.STOPPED, Cause.KILLED):
        raise Stopped("The camera was at work.")
    if end.code != 0:
        is_scripts = bool(order.script) and order.script in output.text()
        command = "prepare(page)" if is_scripts else shlex.quote(plan.chromium.name)
        is_late = end.cause in (Cause.TIMED_OUT, Cause.SILENT)
        said = output.followed_by("[it did not finish]" if is_late else verdict_on(end))
        return Take(failure=Failure(command, said, timed_out=is_late, excess=end.excess))
    shots = Result.model_validate_json((folder / RESULT).read_bytes()).shots
    return Take(shots, {file.name: file.read_bytes() for file in folder.glob("*.webp") if not file.is_symlink()})
