"""Claude Code as an agent: its command line, and what `doctor` asks it."""

import json
import math
import re
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from agents import process
from agents.cli.claude_login import shared_login
from agents.cli.claude_stream import SIGN_IN, ClaudeStream
from agents.files import find_program, write_private
from agents.interface import Ending, Health, Outcome, Reply, Request
from agents.output import LineSplitter, Tail, one_line
from agents.process import CannotStart, Launch
from agents.sandbox import SandboxError, launch_in
from agents.sandbox.environment import agent_environment, command_environment

OLDEST_VERSION = (2, 1, 259)  # older versions reject `--permission-prompts`
COMMON_FLAGS = (
    "--print",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--include-partial-messages",  # so that a long answer does not count as silence
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--permission-prompts=none",
    '--settings={"attribution":{"commit":"","pr":""}}',
)
WRITER_FLAGS = (
    "--setting-sources=",  # a repository's own settings could run hooks, or send the credential elsewhere
    "--permission-mode=acceptEdits",
    "--tools=Bash,Read,Edit,Write,Glob,Grep",
    "--allowedTools=Bash",
    "--disallowedTools=Bash(gh:*),Bash(git push:*)",
    "--max-turns=200",
)
READER_FLAGS = ("--restricted", "--permission-mode=dontAsk", "--tools=Read,Glob,Grep", "--max-turns=60")
DEFAULT_ENV = {
    "BASH_DEFAULT_TIMEOUT_MS": "600000",
    "BASH_MAX_TIMEOUT_MS": "1800000",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # while such a task runs, the CLI does not exit after its result
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "4",  # longer outages are waited out by Forge, which holds no worker meanwhile
    "DISABLE_AUTOUPDATER": "1",
}
PAYERS = {
    "api_key": "the API key in ANTHROPIC_API_KEY, billed by use",
    "oauth_token": "the token in CLAUDE_CODE_OAUTH_TOKEN or ANTHROPIC_AUTH_TOKEN",
    "claude.ai": "the subscription of your stored `claude` login",
}


@dataclass(frozen=True)
class Claude:
    program: str

    def run(self, request: Request[Reply]) -> Outcome[Reply]:
        if not (program := find_program(self.program)):
            return Outcome(Ending.CANNOT_START, detail=self.missing())
        if request.max_usd <= 0:
            return Outcome(Ending.OVER_BUDGET, detail="No money is left for this run.", cost_usd=0.0)
        try:
            return _run_cli(program, request)
        except (SandboxError, CannotStart) as error:
            return Outcome(Ending.CANNOT_START, detail=one_line(str(error)))

    def missing(self) -> str:
        if find_program(self.program):
            return ""
        return (
            f"Claude Code was not found as `{self.program}`. Install it (npm install -g @anthropic-ai/claude-code), "
            "or set FORGE_CLAUDE_BIN to its path."
        )

    def health(self) -> Health:
        if not (program := find_program(self.program)):
            return Health(problem=self.missing())
        answer = _ask(program, "--version")
        if not (version := re.match(r"(\d+)\.(\d+)\.(\d+)", answer)):
            return Health(f"`{program} --version` gave no version ({one_line(answer)}). Reinstall Claude Code.")
        if tuple(map(int, version.groups())) < OLDEST_VERSION:
            oldest = ".".join(map(str, OLDEST_VERSION))
            return Health(f"Claude Code {version[0]} is older than {oldest}. Run `claude update`.", version[0])
        answer = _ask(program, "auth", "status")
        try:
            status = json.loads(answer)
            signed_in, method, provider = status["loggedIn"], status["authMethod"], status["apiProvider"]
        except (ValueError, KeyError, TypeError):
            return Health(f"`claude auth status` failed ({one_line(answer)}). Run `claude update`.", version[0])
        if not signed_in:
            return Health(f"Claude Code is not signed in. {SIGN_IN}", version[0])
        payer = PAYERS.get(method, method) if provider == "firstParty" else f"your {provider} account"
        return Health(version=version[0], payer=payer)


def _run_cli(program: Path, request: Request[Reply]) -> Outcome[Reply]:
    # Writers and readers have separate config folders, so that a developer can leave nothing for its reviewer to load.
    config_dir = request.state_dir / ("writer" if request.sandbox.writable else "reader")
    config_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    env = {**DEFAULT_ENV, **agent_environment(request.sandbox.env), "CLAUDE_CONFIG_DIR": str(config_dir)}
    # `client_composed` keeps the CLI from expanding `@file` and `/command` in the text.
    message = {"type": "user", "message": {"role": "user", "content": request.prompt}, "client_composed": True}
    stream, stderr = ClaudeStream(request), Tail(300)
    lines = LineSplitter(stream.read)
    system = config_dir / "system-prompt.md"
    system.unlink(missing_ok=True)  # an earlier run may have left a link in its place
    system.write_text(request.system, encoding="utf-8", errors="replace")
    if request.sandbox.writable:  # the CLI keeps the trusted PATH, and its shell reads this file before each command
        env["CLAUDE_ENV_FILE"] = str(config_dir / "path.sh")
        write_private(config_dir / "path.sh", f"export PATH={shlex.quote(request.sandbox.command_path)}\n")
    argv = [str(program), *_flags(request), f"--append-system-prompt-file={system}"]

    with shared_login(config_dir, env) as share_login:

        def should_stop() -> bool:
            share_login()
            return stream.is_refused() or request.should_stop()

        def read(chunk: bytes) -> None:
            share_login()  # a token that was just refreshed must be known before the output is redacted
            lines.feed(chunk)

        end = process.run(
            launch_in(request.sandbox, argv, env=env, programs=[program], state=config_dir),
            stdin=json.dumps(message) + "\n",
            on_stdout=read,
            on_stderr=stderr.feed,
            total_seconds=request.total_seconds,
            silence_seconds=request.silence_seconds,
            should_stop=should_stop,
            is_done=stream.is_done,
        )
    lines.close()
    return stream.outcome(end, stderr.text())


def _flags(request: Request[Reply]) -> list[str]:
    flags = [*COMMON_FLAGS, *(WRITER_FLAGS if request.sandbox.writable else READER_FLAGS)]
    flags.append(f"--json-schema={json.dumps(request.reply_type.model_json_schema())}")
    if request.model:
        flags.append(f"--model={request.model}")
    if math.isfinite(request.max_usd):
        flags.append(f"--max-budget-usd={request.max_usd}")
    if not request.session:
        return [*flags, "--no-session-persistence"]
    return [*flags, f"--resume={request.session}" if request.resume else f"--session-id={request.session}"]


def _ask(program: Path, *arguments: str) -> str:
    """What the CLI prints, given the credentials that a run would have."""
    stdout, stderr = Tail(10_000), Tail(300)
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        env = command_environment(home, home, {}) | DEFAULT_ENV | agent_environment({}) | {"CLAUDE_CONFIG_DIR": scratch}
        try:
            with shared_login(home, env):
                launch = Launch([str(program), *arguments], home, env)
                process.run(launch, on_stdout=stdout.feed, on_stderr=stderr.feed, total_seconds=30)
        except CannotStart as error:
            return str(error)
    return stdout.text() or stderr.text()
