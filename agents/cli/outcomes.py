"""The outcomes that are the same for every agent CLI."""

from typing import Any

from pydantic import ValidationError

from agents.interface import Ending, Outcome, Reply, Request
from agents.output import one_line, readable_json
from agents.process import Cause, Exit

SESSION_GONE: Outcome[Any] = Outcome(Ending.SESSION_GONE, detail="The conversation to resume is gone.")


def outcome_if_interrupted(end: Exit, request: Request[Reply]) -> Outcome[Reply] | None:
    """The outcome of a run that a limit or a signal ended."""
    if end.cause is Cause.TIMED_OUT:
        detail = f"The agent was still working after {request.total_seconds:g} seconds (run_timeout_seconds)."
        return Outcome(Ending.TIMED_OUT, detail=detail)
    if end.cause is Cause.SILENT:
        detail = f"The agent was silent for {request.silence_seconds:g} seconds (silence_seconds)."
        return Outcome(Ending.TIMED_OUT, detail=detail)
    if end.excess:
        return Outcome(Ending.NO_REPLY, detail=f"The agent was stopped, as {end.excess.text}.")
    if end.interrupted:
        detail = "The agent was stopped." if end.cause is Cause.STOPPED else "The agent was killed from outside."
        return Outcome(Ending.STOPPED, detail=detail)
    return None


def outcome_of_reply(fields: object, reply_type: type[Reply]) -> Outcome[Reply]:
    try:
        return Outcome(Ending.REPLIED, reply_type.model_validate(readable_json(fields)))
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        return Outcome(Ending.NO_REPLY, detail=one_line(f"The agent's reply is not valid ({faults})."))
