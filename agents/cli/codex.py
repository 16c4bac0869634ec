"""OpenAI's Codex as an agent: its command line, its confinement, and what `doctor` asks it."""

import contextlib
import json
import os
import pwd
import re
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from agents import process
from agents.cli import codex_access, codex_config, codex_login
from agents.cli.codex_access import Connection
from agents.cli.codex_config import CodexError, Settings
from agents.cli.codex_stream import SIGN_IN, CodexStream
from agents.cli.model_access import ModelAccess, model_access
from agents.cli.outcomes import SESSION_GONE
from agents.files import find_program, write_private
from agents.interface import Ending, Health, Outcome, Reply, Request
from agents.output import LineSplitter, Tail, one_line
from agents.process import CannotStart, Launch
from agents.sandbox import Sandbox, SandboxError, confinement_problem, launch_in
from agents.sandbox.environment import command_environment

OLDEST_VERSION = (0, 177, 0)  # older versions are not known to obey the settings that ignore a repository's files
FLAGS = ("--json", "--color=never", "--ignore-rules", "--skip-git-repo-check")
CLAUDE_MODELS = re.compile(r"(sonnet|opus|opusplan|haiku|default)(\[\w+\])?|claude-.*", re.IGNORECASE)


class Codex:
    def __init__(self) -> None:
        self.program = os.environ.get("FORGE_CODEX_BIN", "").strip() or "codex"

    def run(self, request: Request[Reply]) -> Outcome[Reply]:
        if not (program := find_program(self.program)):
            return Outcome(Ending.CANNOT_START, detail=self.missing())
        try:
            cli = _Cli.for_project(program, request.sandbox.env)
            if not cli.payer:
                return Outcome(Ending.LOGIN, detail=cli.sign_in_problem())
            with _folder_for(request) as folder, model_access(request) as access:
                return access.completed(_run_cli(cli, request, folder, access))
        except (CodexError, SandboxError, CannotStart, OSError) as error:
            return Outcome(Ending.CANNOT_START, detail=one_line(str(error)))

    def missing(self) -> str:
        if find_program(self.program):
            return ""
        return (
            f"Codex was not found as `{self.program}`. Install it (npm install -g @openai/codex), "
            "or set FORGE_CODEX_BIN to its path."
        )

    def health(self) -> Health:
        if not (program := find_program(self.program)):
            return Health(problem=self.missing())
        try:
            cli = _Cli.for_project(program, {})
            with cli.scratch() as folder:
                _, answer = cli.ask(folder, "--version")
        except (CodexError, CannotStart) as error:
            return Health(one_line(str(error)))
        if not (version := re.search(r"codex-cli ((\d+)\.(\d+)\.(\d+))", answer)):
            return Health(f"`{program} --version` gave no version ({one_line(answer)}). Reinstall Codex.")
        if tuple(map(int, version.groups()[1:])) < OLDEST_VERSION:
            oldest = ".".join(map(str, OLDEST_VERSION))
            return Health(f"Codex {version[1]} is older than {oldest}. Run `npm install -g @openai/codex`.", version[1])
        return Health("" if cli.payer else cli.sign_in_problem(), version[1], cli.payer)


@dataclass(frozen=True)
class _Cli:
    """The program, with the owner's model settings and the credential that pays."""

    program: Path
    settings: Settings
    env: dict[str, str]
    payer: str  # empty when there is no credential
    uses_login: bool = False

    @classmethod
    def for_project(cls, program: Path, project: Mapping[str, str]) -> "_Cli":
        settings = codex_config.owners_settings(project)
        env, provider = codex_config.variables(settings, project), codex_config.provider_in(settings)
        name, key = settings.get("model_provider", "openai"), provider.get("env_key")
        if key or (name != "openai" and not provider.get("requires_openai_auth")):
            return cls(program, settings, env, "" if key and not env.get(key) else f"your Codex provider {name}")
        for variable in ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN"):
            if env.get(variable):
                return cls(program, settings, env, f"the credential in {variable}")
        if login := codex_login.stored_login():
            kind = "subscription" if login.get("tokens") else "API key"
            return cls(program, settings, env, f"the {kind} of your stored `codex` login", uses_login=True)
        if key := env.get("OPENAI_API_KEY"):  # Codex itself does not read this variable
            return cls(program, settings, {**env, "CODEX_API_KEY": key}, "the API key in OPENAI_API_KEY, billed by use")
        return cls(program, settings, env, "")

    def sign_in_problem(self) -> str:
        key = codex_config.provider_in(self.settings).get("env_key")
        return f"Codex's provider has no key. Set {key}." if key else f"Codex is not signed in. {SIGN_IN}"

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A Codex folder for a question that involves no model and no repository."""
        with tempfile.TemporaryDirectory() as name:
            codex_config.write_settings(Path(name), self.settings)
            yield Path(name)

    def ask(self, folder: Path, *arguments: str) -> tuple[bool, str]:
        """Runs Codex. Returns whether it succeeded, and the end of what it printed."""
        output = Tail(300)
        env = command_environment(folder, folder, {}) | self.env | {"CODEX_HOME": str(folder)}
        end = process.run(Launch([str(self.program), *arguments], folder, env), on_stdout=output.feed, total_seconds=60)
        return end.code == 0, output.text()


@contextlib.contextmanager
def _folder_for(request: Request[Reply]) -> Iterator[Path]:
    """A Codex folder for each conversation, so that no run can leave anything for another to load."""
    request.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not request.session:
        with tempfile.TemporaryDirectory(prefix="codex-", dir=request.state_dir, ignore_cleanup_errors=True) as name:
            yield Path(name)
        return
    folder = request.state_dir / f"codex-{request.session}"
    folder.mkdir(mode=0o700, exist_ok=True)
    try:
        yield folder
    finally:
        for name in (codex_login.FILE, "config.toml"):  # both files can hold credentials
            with contextlib.suppress(OSError):
                (folder / name).unlink()


def _run_cli(cli: _Cli, request: Request[Reply], folder: Path, access: ModelAccess[Reply]) -> Outcome[Reply]:
    schema = folder / "reply-schema.json"
    argv = [str(cli.program), "exec", *FLAGS, f"--output-schema={schema}"]
    if request.model and not CLAUDE_MODELS.fullmatch(request.model):
        argv.append(f"--model={request.model}")
    if not request.session:
        argv.append("--ephemeral")
    elif request.resume:
        if not (thread := _thread_in(folder)):
            return SESSION_GONE
        argv += ["resume", thread]

    if cli.uses_login:
        _renew_login(cli, request.total_seconds)
    real = Connection(cli.settings, cli.env, codex_login.stored_login() if cli.uses_login else {})
    lent = codex_access.connect(access, request, real)
    settings = {
        **lent.settings,
        **codex_config.ignoring_repository(request.sandbox.workdir),
        "developer_instructions": request.system,
        "sandbox_mode": _sandbox_mode(cli, request.sandbox),
        "shell_environment_policy": {"exclude": list(cli.env), "set": _shell_variables(request.sandbox, folder)},
    }
    codex_config.write_settings(folder, settings)
    write_private(schema, json.dumps(codex_config.strict_schema(request.reply_type.model_json_schema())))
    codex_login.lend(lent.login, folder)

    stream, stderr = CodexStream(request), Tail(300)
    lines = LineSplitter(stream.read)
    env = {**lent.env, **access.variables, "CODEX_HOME": str(folder)}
    end = process.run(
        launch_in(
            _restricted_sandbox(request.sandbox, folder), [*argv, "-"], env=env, programs=[cli.program], state=folder
        ),
        stdin=request.prompt,
        on_stdout=lines.feed,
        on_stderr=stderr.feed,
        total_seconds=request.total_seconds,
        silence_seconds=request.silence_seconds,
        should_stop=access.should_stop,
        is_done=stream.is_done,
    )
    lines.close()
    return stream.outcome(end, stderr.text())


def _shell_variables(sandbox: Sandbox, folder: Path) -> dict[str, str]:
    """Gives the checkout's PATH to Codex's shell alone. A start-up file also keeps Codex's `apply_patch` and `rg`."""
    if not sandbox.writable:
        return {}
    with contextlib.suppress(KeyError):  # a container's user may have no entry
        if Path(pwd.getpwuid(os.getuid()).pw_shell).name == "sh":  # sh reads no start-up file
            return {"PATH": sandbox.command_path}
    write_private(folder / ".zshenv", f'PATH={shlex.quote(sandbox.command_path)}:"$PATH"; unset BASH_ENV ZDOTDIR\n')
    return {"BASH_ENV": str(folder / ".zshenv"), "ZDOTDIR": str(folder)}


def _renew_login(cli: _Cli, seconds: float) -> None:
    """Codex has no command to renew a login. Listing the models renews it, but only with the built-in provider."""
    settings = {**cli.settings, "model_provider": "openai"}
    if url := codex_config.provider_in(cli.settings).get("base_url"):
        settings["openai_base_url"] = url
    with replace(cli, settings=settings).scratch() as folder:
        codex_login.renew_login(seconds, folder, lambda: cli.ask(folder, "debug", "models"))


def _thread_in(folder: Path) -> str:
    """Codex names a conversation itself, and keeps it in a file that ends with that name."""
    kept = (re.search(r"([0-9a-f][0-9a-f-]{35})\.jsonl", file.name) for file in folder.glob("sessions/*/*/*/rollout-*"))
    return next((found[1] for found in kept if found), "")


def _sandbox_mode(cli: _Cli, sandbox: Sandbox) -> str:
    """Codex's own sandbox does not always start inside Forge's, so it serves only a reader that has no other."""
    if sandbox.writable or sandbox.mode == "on" or (sandbox.mode == "auto" and not confinement_problem()):
        return "danger-full-access"
    with cli.scratch() as folder:
        works, answer = cli.ask(folder, "sandbox", "--", "/bin/sh", "-c", ":")
    if not works:  # the model would judge without being able to read a file
        raise CodexError(f"Codex has no sandbox to keep it read-only ({answer}). Make bubblewrap work here.")
    return "read-only"


def _restricted_sandbox(sandbox: Sandbox, folder: Path) -> Sandbox:
    """Codex reads through a shell, so a reader must have nothing writable that outlasts it."""
    if sandbox.writable:
        return sandbox
    paths = tuple(path.removesuffix(":rw") for path in sandbox.extra_paths)
    return replace(sandbox, home=folder / "home", cache=folder / "cache", extra_paths=paths)
