"""What an agent is asked, and what comes back. Each CLI implements `Agent` in a file of its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel

from agents.sandbox import Sandbox

Reply = TypeVar("Reply", bound=BaseModel)


class StepKind(StrEnum):
    SAID = "said"  # the model's prose
    TOOL = "tool"  # a tool call, in a readable line: "Bash: pytest -q"
    RESULT = "result"  # what the tool answered
    NOTICE = "notice"  # from the CLI and not the model: a retry, an API error


@dataclass(frozen=True)
class AgentStep:
    """One readable, redacted and bounded entry of a transcript."""

    kind: StepKind
    text: str


Step = AgentStep  # its name in the first release


@dataclass(frozen=True)
class Message:
    """Words for an agent that is at work."""

    text: str
    on_heard: Callable[[], None] = lambda: None  # called when the model is given them


@dataclass(frozen=True)
class Request(Generic[Reply]):
    system: str
    prompt: str
    reply_type: type[Reply]
    model: str
    sandbox: Sandbox  # if the sandbox is not writable, the agent gets read-only tools
    state_dir: Path  # private to the agent; conversations are kept here between runs
    total_seconds: float
    silence_seconds: float
    max_usd: float
    role: str = ""  # names the role, where several roles share one type of reply
    session: str = ""  # a UUID under which to keep the conversation; empty keeps none
    resume: bool = False
    on_step: Callable[[AgentStep], None] = lambda step: None
    should_stop: Callable[[], bool] = lambda: False  # asked a few times a second
    materials: Path | None = None  # a folder that it may read. It may hold `skills`, `agents` and `commands`
    mcp_servers: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # as in .mcp.json; for a writer
    subagent_system: str = ""  # the part of `system` that holds for delegated work too
    web: bool = False  # a writer may search and fetch
    # Asked a few times a second for what is new. An agent that cannot be told anything while it runs never asks.
    messages: Callable[[], Sequence[Message]] | None = None
    on_tokens: Callable[[int, int], None] = lambda read, written: None  # the run's totals, as the gateway sees them


class Ending(StrEnum):
    REPLIED = "replied"
    NO_REPLY = "no_reply"  # no valid reply came: none given, turns spent, prompt too long, a crash, too much memory
    OVER_BUDGET = "over_budget"
    TIMED_OUT = "timed_out"  # total time or silence
    STOPPED = "stopped"  # by `should_stop`, or killed from outside
    SESSION_GONE = "session_gone"  # nothing to resume
    OVERLOADED = "overloaded"  # a passing fault of the API or the network
    USAGE_LIMIT = "usage_limit"
    LOGIN = "login"
    CREDIT = "credit"
    UNKNOWN_MODEL = "unknown_model"
    CANNOT_START = "cannot_start"  # the program or the sandbox is missing, or rejects its flags


@dataclass(frozen=True)
class Outcome(Generic[Reply]):
    ending: Ending
    reply: Reply | None = None  # set exactly when the ending is REPLIED
    detail: str = ""  # one line for the owner: the cause, and the remedy where there is one
    cost_usd: float | None = None  # of this run alone; None when unknown
    input_tokens: int = 0
    output_tokens: int = 0
    resets_at: datetime | None = None  # when a usage limit ends


@dataclass(frozen=True)
class Health:
    """What `doctor` shows of an agent."""

    problem: str = ""  # what stops the agent, with the remedy; empty when it can run
    version: str = ""
    payer: str = ""  # which credential pays, in plain words


class Agent(Protocol):
    def run(self, request: Request[Reply]) -> Outcome[Reply]: ...

    def missing(self) -> str:
        """Why the program cannot be started, with the remedy, or nothing. It starts no process."""

    def health(self) -> Health: ...
