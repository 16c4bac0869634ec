"""Any shell command as an agent: it reads the prompt on standard input and prints a reply."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from agents import process
from agents.cli import claude_access
from agents.cli.command_protocol import ROLES
from agents.cli.model_access import ModelAccess, model_access
from agents.cli.outcomes import outcome_if_interrupted, outcome_of_reply
from agents.interface import Ending, Health, Outcome, Reply, Request, StepKind
from agents.output import LineSplitter, Tail, Transcript, one_line
from agents.process import CannotStart
from agents.sandbox import SandboxError, launch_in
from agents.sandbox.environment import agent_environment
from agents.sandbox.search_path import pinned

REPLY_CHARACTERS = 200_000  # the reply is looked for in this much of the output's end
CANNOT_EXECUTE = (126, 127)  # the shell's exit codes


@dataclass(frozen=True)
class Command:
    command: str

    def run(self, request: Request[Reply]) -> Outcome[Reply]:
        if problem := self.missing():
            return Outcome(Ending.CANNOT_START, detail=problem)
        try:
            with model_access(request) as access:
                return access.completed(self._run(request, access))
        except (SandboxError, CannotStart) as error:
            return Outcome(Ending.CANNOT_START, detail=one_line(str(error)))

    def _run(self, request: Request[Reply], access: ModelAccess[Reply]) -> Outcome[Reply]:
        role = ROLES[request.reply_type]
        env, _ = claude_access.connect(access, request, agent_environment(request.sandbox.env))
        env |= {"FORGE_ROLE": request.role or role.name, "FORGE_MODEL": request.model}
        env["PATH"] = request.sandbox.command_path
        command = pinned(self.command, request.sandbox.trusted_path)
        transcript = Transcript(request.on_step)
        stdout = _Stream(transcript, StepKind.SAID, REPLY_CHARACTERS)
        stderr = _Stream(transcript, StepKind.NOTICE, 200)
        end = process.run(
            launch_in(request.sandbox, ["/bin/sh", "-c", command], env=env, programs=self._files()),
            stdin=f"{request.system}\n\n{role.instructions}\n\n{request.prompt}\n",
            on_stdout=stdout.feed,
            on_stderr=stderr.feed,
            total_seconds=request.total_seconds,
            silence_seconds=request.silence_seconds,
            should_stop=access.should_stop,
        )
        said, errors = stdout.finish(), stderr.finish()

        if outcome := outcome_if_interrupted(end, request):
            return outcome
        if end.code in CANNOT_EXECUTE and not said:
            detail = f"The agent's command cannot start ({errors}). Correct it, or add its folder to sandbox_paths."
            return Outcome(Ending.CANNOT_START, detail=one_line(detail))
        if end.code:
            return Outcome(Ending.NO_REPLY, detail=one_line(f"The agent ended with exit code {end.code}. {errors}"))
        if (fields := role.parse(said)) is None:
            return Outcome(Ending.NO_REPLY, detail=f"The agent printed no {role.keyword}: line.")
        return outcome_of_reply(fields, request.reply_type)

    def missing(self) -> str:
        try:
            words = self._words()
        except ValueError as error:
            return f"The agent's command cannot be parsed ({error}). Correct its quotes."
        if not words:
            return "The command agent has no command. Set one that reads a prompt on standard input."
        # Only the shell can judge anything but an absolute path: it may be a builtin, or a file in the worktree.
        if re.fullmatch(r"/[^$`*?]+", words[0]) and not shutil.which(words[0]):
            return f"The agent's program {words[0]} is missing or not executable. Correct the command."
        return ""

    def doubt(self) -> str:
        """What looks wrong beyond `missing`. It proves nothing, as another machine may run the command."""
        if problem := self.missing():
            return problem
        program, script, *_ = [*self._words(), ""]
        lookup = ["/bin/sh", "-c", 'command -v "$0"', program]
        if re.fullmatch(r"[\w.-]+", program) and subprocess.run(lookup, capture_output=True).returncode:
            return f"The agent's program {program} is not on PATH. Install it, or correct the command."
        if re.fullmatch(r"/[^$`*?]+", script) and not os.path.lexists(script):
            return f"The agent's command names {script}, which is not there. Correct the command."
        return ""

    def health(self) -> Health:
        return Health(problem=self.missing(), payer="whatever the command uses; Forge cannot see its cost")

    def _words(self) -> list[str]:
        lexer = shlex.shlex(self.command, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        return list(lexer)

    def _files(self) -> list[Path]:
        """The program, and the files that the command names by absolute path, such as its script."""
        words = self._words()
        named = [shutil.which(words[0]) or "", *words]
        return [
            Path(word) for word in named if word.startswith("/") and os.access(word, os.R_OK) and Path(word).is_file()
        ]


class _Stream:
    """One output stream of the command. Each line becomes a step of the transcript, and the end is kept."""

    def __init__(self, transcript: Transcript, kind: StepKind, characters: int) -> None:
        self._lines = LineSplitter(lambda line: transcript.add(kind, line))
        self._tail = Tail(characters)

    def feed(self, chunk: bytes) -> None:
        self._lines.feed(chunk)
        self._tail.feed(chunk)

    def finish(self) -> str:
        self._lines.close()
        return self._tail.text()
