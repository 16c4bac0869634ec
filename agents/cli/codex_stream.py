"""Reads Codex's stream of events into steps and an outcome.

A failure has no code, only a message, so its wording decides. What the model or a command says never does.
"""

import contextlib
import json
import re
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Generic

from agents.cli.outcomes import SESSION_GONE, outcome_if_interrupted, outcome_of_reply
from agents.interface import Ending, Outcome, Reply, Request, StepKind
from agents.output import Transcript, one_line, parse_event
from agents.process import Cause, Exit

SIGN_IN = "Run `codex login`, or set CODEX_API_KEY."
# The first pattern that matches a failure's message decides. Any other failure counts as temporary.
FAILURES = {
    Ending.USAGE_LIMIT: r"hit your usage limit",
    Ending.CREDIT: r"quota exceeded|out of credits|spend cap|upgrade to plus|status:? 402",
    Ending.UNKNOWN_MODEL: r"model_not_found|model\b.{0,100}(does not exist|not found|is not supported)",
    Ending.LOGIN: r"status:? 40[13]|missing environment variable|(sign|log) in again|refresh.token",
    Ending.NO_REPLY: r"context window|incomplete response|invalid.(prompt|request)|flagged|status:? 4(00|13|22)|^\{",
}
DETAILS = {
    Ending.USAGE_LIMIT: "The Codex usage limit is reached ({cause}). Work goes on when it resets.",
    Ending.CREDIT: "The account behind Codex cannot pay ({cause}). Add credit to it.",
    Ending.UNKNOWN_MODEL: "Codex's model is unknown or closed to this account ({cause}). Change the project's model.",
    Ending.LOGIN: "Codex is not signed in, or its credential was refused ({cause}). " + SIGN_IN,
    Ending.NO_REPLY: "Codex's API gave no usable answer ({cause}).",
    Ending.OVERLOADED: "Codex's API is overloaded or out of reach ({cause}). Forge will try again.",
}


class CodexStream(Generic[Reply]):
    def __init__(self, request: Request[Reply]) -> None:
        self._request = request
        self._transcript = Transcript(request.on_step)
        self._started = self._completed = False
        self._said = ""  # the model's last message
        self._failure = ""
        self._retried = ""  # the error that is being retried, unless the model has answered since
        self._usage: dict[str, Any] = {}

    def is_done(self) -> bool:
        return self._completed or bool(self._failure)

    def read(self, line: str) -> None:
        event = parse_event(line)
        match event:
            case {"type": "thread.started"}:
                self._started = True
            case {"type": "item.completed", "item": {"type": "error", "message": str(warning)}}:
                self._transcript.add(StepKind.NOTICE, warning)
            case {"type": "item.started" | "item.completed" as stage, "item": dict(item)}:
                self._retried = ""
                self._show(stage, item)
            case {"type": "error", "message": str(message)}:
                self._retried = message
                self._transcript.add(StepKind.NOTICE, message)
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self._failure = message
            case {"type": "turn.completed", "usage": dict(usage)}:
                self._completed, self._usage = True, usage
            case None:
                self._transcript.add(StepKind.NOTICE, line)

    def outcome(self, end: Exit, stderr: str) -> Outcome[Reply]:
        read, written = (self._usage.get(name) or 0 for name in ("input_tokens", "output_tokens"))
        return replace(self._ending(end, stderr), input_tokens=read, output_tokens=written)

    def _show(self, stage: str, item: dict[str, Any]) -> None:
        match stage, item:
            case "item.started", {"type": "command_execution", "command": str(command)}:
                self._transcript.add(StepKind.TOOL, f"Shell: {command}")
            case "item.completed", {"type": "command_execution", "aggregated_output": str(output)}:
                status = f"\n[exit code {item['exit_code']}]" if item.get("exit_code") else ""
                self._transcript.add(StepKind.RESULT, output.rstrip() + status)
            case "item.completed", {"type": "file_change", "changes": list(changes)}:
                files = ", ".join(f"{change.get('kind')} {change.get('path')}" for change in changes)
                self._transcript.add(StepKind.TOOL, f"Patch ({item.get('status')}): {files}")
            case "item.completed", {"type": "reasoning", "text": str(text)}:
                self._transcript.add(StepKind.SAID, text)
            case "item.completed", {"type": "agent_message", "text": str(text)}:
                self._said = text
                self._transcript.add(StepKind.SAID, text)

    def _ending(self, end: Exit, stderr: str) -> Outcome[Reply]:
        if self._completed:
            try:
                return outcome_of_reply(json.loads(self._said), self._request.reply_type)
            except (ValueError, RecursionError):
                return Outcome(Ending.NO_REPLY, detail="The agent ended without a reply (its last words are not JSON).")
        if self._failure:
            return _api_failure(self._failure)
        if self._retried and end.cause in (Cause.TIMED_OUT, Cause.SILENT):
            return _api_failure(self._retried)
        if outcome := outcome_if_interrupted(end, self._request):
            return outcome
        if self._started and end.code == 1:  # with no failure given, this is how the CLI reports a SIGINT
            return Outcome(Ending.STOPPED, detail="The agent was interrupted from outside.")
        cause = one_line(stderr or f"exit code {end.code}")
        if self._started:
            return Outcome(Ending.NO_REPLY, detail=f"The agent ended without a reply ({cause}).")
        if self._request.resume:  # if the fault lies elsewhere, the fresh run that follows meets it too
            return SESSION_GONE
        detail = f"Codex did not start ({cause}). Update it, then run `forgeweb doctor`."
        return Outcome(Ending.CANNOT_START, detail=detail)


def _api_failure(message: str) -> Outcome[Any]:
    matches = (ending for ending, words in FAILURES.items() if re.search(words, message, re.IGNORECASE))
    ending = next(matches, Ending.OVERLOADED)
    resets_at = _reset_in(message) if ending is Ending.USAGE_LIMIT else None
    return Outcome(ending, detail=DETAILS[ending].format(cause=one_line(message)), resets_at=resets_at)


def _reset_in(message: str) -> datetime | None:
    """Codex gives the local time without its seconds, and the date unless it is today."""
    if found := re.search(r"again at (?:(\w+ \d+)\w\w(, \d+) )?(\d+:\d+ [AP]M)", message):
        day = found[1] + found[2] if found[1] else f"{datetime.now().astimezone():%b %d, %Y}"
        with contextlib.suppress(ValueError):
            return datetime.strptime(f"{day} {found[3]}", "%b %d, %Y %I:%M %p").astimezone() + timedelta(minutes=1)
    return None
