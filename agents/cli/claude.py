"""Claude Code as an agent: its command line, and what `doctor` asks it."""

import json
import math
import os
import re
import socket
import tempfile
import uuid
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agents import process
from agents.cli import claude_access, claude_folder
from agents.cli.claude_login import StoredLogin
from agents.cli.claude_stream import SIGN_IN, ClaudeStream
from agents.cli.model_access import ModelAccess, model_access
from agents.files import find_program
from agents.interface import Ending, Health, Outcome, Reply, Request
from agents.output import LineSplitter, Tail, one_line
from agents.process import CannotStart, Launch
from agents.sandbox import SandboxError, launch_in
from agents.sandbox.environment import CERTIFICATES, PROXIES, agent_environment, command_environment, exempting_loopback

OLDEST_VERSION = (2, 1, 259)  # older versions reject `--permission-prompts`
COMMON_FLAGS = (
    "--print",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--include-partial-messages",  # so that a long answer does not count as silence
    "--strict-mcp-config",
    "--permission-prompts=none",
    '--settings={"attribution":{"commit":"","pr":""},"disableAllHooks":true}',
)
WRITER_FLAGS = (
    # Only the run's own folder. A repository's settings could run hooks, or send the credential elsewhere.
    "--setting-sources=user",
    "--permission-mode=acceptEdits",
    "--disallowedTools=Bash(gh:*),Bash(git push:*)",
    "--max-turns=200",
)
WRITER_TOOLS = ("Bash", "Read", "Edit", "Write", "Glob", "Grep", "Skill", "Agent")
LONGEST_ARGUMENT = 120_000  # in bytes, under the kernel's limit. The oldest CLI takes no file for subagents
WEB_TOOLS = ("WebFetch", "WebSearch")
READER_FLAGS = (
    "--restricted",
    "--disable-slash-commands",
    "--permission-mode=dontAsk",
    "--tools=Read,Glob,Grep",
    "--max-turns=60",
)
DEFAULT_ENV = {
    "BASH_DEFAULT_TIMEOUT_MS": "600000",
    "BASH_MAX_TIMEOUT_MS": "1800000",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # while such a task runs, the CLI does not exit after its result
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "4",  # longer outages are waited out by Forge, which holds no worker meanwhile
    "DISABLE_AUTOUPDATER": "1",
    "ENABLE_TOOL_SEARCH": "false",  # MCP tools would be offered only through a tool that a run does not have
}
CLIENT_CERTIFICATE = ("CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY", "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE")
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
            with model_access(request) as access:
                return access.completed(_run_cli(program, request, access))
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


def _run_cli(program: Path, request: Request[Reply], access: ModelAccess[Reply]) -> Outcome[Reply]:
    config_dir, own = claude_folder.prepare(request), agent_environment(request.sandbox.env)
    login = _stored_login(program, own, request.sandbox.env)
    token = (lambda: login.token(is_refused=access.was_refused())) if login else None
    env, stand_in = claude_access.connect(access, request, own, token)
    env = {**DEFAULT_ENV, **env, "CLAUDE_CONFIG_DIR": str(config_dir)}
    stream, stderr = ClaudeStream(request), Tail(300)
    lines = LineSplitter(stream.read)
    if request.sandbox.writable:  # its shell reads this file before each command
        env["CLAUDE_ENV_FILE"] = str(config_dir / claude_folder.PATH_SCRIPT)
    argv = [str(program), *_flags(request, config_dir)]

    with login.lent(config_dir, stand_in) if login else nullcontext(lambda: None) as update_login:

        def should_stop() -> bool:
            update_login()
            return stream.is_refused() or access.should_stop()

        def messages() -> str:
            new = request.messages() if request.messages and stream.is_at_work() else ()
            return "".join(_line(message.text, stream.expect(message)) for message in new)

        end = process.run(
            launch_in(request.sandbox, argv, env=env, programs=[program], state=config_dir),
            stdin=_line(request.prompt, str(uuid.uuid4())),
            more_stdin=messages if request.messages else None,
            on_stdout=lines.feed,
            on_stderr=stderr.feed,
            total_seconds=request.total_seconds,
            silence_seconds=request.silence_seconds,
            should_stop=should_stop,
            is_done=stream.is_done,
        )
    lines.close()
    return stream.outcome(end, stderr.text())


def _line(text: str, name: str) -> str:
    """`client_composed` keeps the CLI from expanding `@file` and `/command` in the text."""
    message = {"role": "user", "content": text}
    return json.dumps({"type": "user", "uuid": name, "message": message, "client_composed": True}) + "\n"


def _writer_flags(request: Request[Reply], config_dir: Path) -> list[str]:
    web = WEB_TOOLS if request.web else ()
    servers = (f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', name)}" for name in request.mcp_servers)
    for_subagents = request.subagent_system.replace("\0", "").encode()[:LONGEST_ARGUMENT].decode(errors="ignore")
    return [
        *WRITER_FLAGS,
        *([f"--append-subagent-system-prompt={for_subagents}"] if for_subagents else []),
        f"--tools={','.join([*WRITER_TOOLS, *web])}",
        f"--allowedTools={','.join(['Bash', 'Skill', *web, *servers])}",
        f"--mcp-config={config_dir / claude_folder.MCP_SERVERS}",
        *(f"--add-dir={link}" for link in config_dir.glob("skills")),  # a skill names its files by this path
    ]


def _flags(request: Request[Reply], config_dir: Path) -> list[str]:
    flags = [*COMMON_FLAGS, *(_writer_flags(request, config_dir) if request.sandbox.writable else READER_FLAGS)]
    flags.append(f"--append-system-prompt-file={config_dir / claude_folder.SYSTEM_PROMPT}")
    if request.messages:
        flags.append("--replay-user-messages")
    if request.materials:
        flags.append(f"--add-dir={request.materials}")
    flags.append(f"--json-schema={json.dumps(request.reply_type.model_json_schema())}")
    if request.model:
        flags.append(f"--model={request.model}")
    if math.isfinite(request.max_usd):
        flags.append(f"--max-budget-usd={request.max_usd}")
    if not request.session:
        return [*flags, "--no-session-persistence"]
    return [*flags, f"--resume={request.session}" if request.resume else f"--session-id={request.session}"]


def _stored_login(program: Path, own: Mapping[str, str], project: Mapping[str, str]) -> StoredLogin | None:
    """If it is what pays."""
    login = StoredLogin(partial(_renew_login, program, project))
    return login if not claude_access.has_credential(own) and login.exists() else None


def _renew_login(program: Path, project: Mapping[str, str], folder: Path) -> None:
    """The CLI has no command for it, and waits for a renewal only before a request. This one goes to a closed port."""
    given = {**os.environ, **project}
    env = {name: value for name, value in given.items() if name in (*PROXIES, *CERTIFICATES, *CLIENT_CERTIFICATE)}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env |= {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{closed.getsockname()[1]}", "CLAUDE_CODE_MAX_RETRIES": "0"}
        _ask_in(folder, program, env | exempting_loopback(env), "--print", "--restricted", "--tools=", "--", "Nothing.")


def _ask(program: Path, *arguments: str) -> str:
    """What the CLI prints, given the credentials that a run would have."""
    login = _stored_login(program, env := agent_environment({}), {})
    with tempfile.TemporaryDirectory() as scratch, login.lent(Path(scratch), "stand-in") if login else nullcontext():
        return _ask_in(Path(scratch), program, env, *arguments)


def _ask_in(home: Path, program: Path, own: Mapping[str, str], *arguments: str) -> str:
    """It runs outside the sandbox, so no model may be at work in it."""
    stdout, stderr = Tail(10_000), Tail(300)
    env = {**command_environment(home, home, {}), **DEFAULT_ENV, **own, "CLAUDE_CONFIG_DIR": str(home)}
    try:
        launch = Launch([str(program), *arguments], home, env)
        process.run(launch, on_stdout=stdout.feed, on_stderr=stderr.feed, total_seconds=60)
    except CannotStart as error:
        return str(error)
    return stdout.text() or stderr.text()
