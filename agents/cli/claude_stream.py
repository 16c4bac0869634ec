"""Reads Claude Code's stream of events into steps and an outcome. Only typed fields decide, never wording."""

import contextlib
import json
import uuid
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Generic

from agents.cli.outcomes import SESSION_GONE, outcome_if_interrupted, outcome_of_reply
from agents.interface import Ending, Message, Outcome, Reply, Request, StepKind
from agents.output import Transcript, one_line, parse_event
from agents.process import Cause, Exit

Event = dict[str, Any]

SIGN_IN = (
    "Run `claude setup-token` and set CLAUDE_CODE_OAUTH_TOKEN, or set ANTHROPIC_API_KEY, or run `claude` to sign in."
)
ENDING_BY_ERROR = {
    "authentication_failed": Ending.LOGIN,
    "billing_error": Ending.CREDIT,
    "model_not_found": Ending.UNKNOWN_MODEL,
    "rate_limit": Ending.OVERLOADED,
    "server_error": Ending.OVERLOADED,
    "invalid_request": Ending.NO_REPLY,
    "max_output_tokens": Ending.NO_REPLY,
}
ENDING_BY_STATUS = {
    401: Ending.LOGIN,
    402: Ending.CREDIT,
    403: Ending.LOGIN,
    400: Ending.NO_REPLY,
    413: Ending.NO_REPLY,
}
DETAILS = {
    Ending.LOGIN: "Claude Code is not signed in, or its credential was refused ({cause}). " + SIGN_IN,
    Ending.CREDIT: "The Anthropic account cannot pay ({cause}). Add credit to it.",
    Ending.UNKNOWN_MODEL: "The model {model} is unknown or closed to this account. Change the project's model.",
    Ending.USAGE_LIMIT: "The Claude usage limit is reached ({cause}). Work goes on when it resets.",
    Ending.OVERLOADED: "The Claude API is overloaded or out of reach ({cause}). Forge will try again.",
    Ending.NO_REPLY: "The Claude API gave no usable answer ({cause}).",
}
MAIN_ARGUMENTS = ("command", "pattern", "file_path", "skill", "url", "query", "description")


class ClaudeStream(Generic[Reply]):
    def __init__(self, request: Request[Reply]) -> None:
        self._request = request
        self._transcript = Transcript(request.on_step)
        self._started = False
        self._result: Event = {}  # empty again while a message that came too late for it has its own turn
        self._results: list[Event] = []
        self._unheard: dict[str, Message] = {}
        self._limit: Event = {}
        self._error: Event = {}  # the API's failure, unless the model has answered since
        self._retry: Event = {}  # the retry under way, unless the model has answered since
        self._refusals = 0  # how often in a row the credential was refused

    def is_done(self) -> bool:
        return bool(self._result)

    def is_at_work(self) -> bool:
        return self._started and not self._result

    def expect(self, message: Message) -> str:
        """Names a message that is being sent. The CLI echoes that name when it gives the message to the model."""
        self._unheard[name := str(uuid.uuid4())] = message
        return name

    def is_refused(self) -> bool:
        """Whether the credential was refused twice. The CLI would retry for long, but one retry may refresh a token."""
        return bool(self._retry) and self._refusals >= 2

    def read(self, line: str) -> None:
        event = parse_event(line)
        match event:
            case {"type": "system", "subtype": "init"}:
                self._started = True
                for server in event.get("mcp_servers") or ():
                    if server.get("status") not in ("connected", "pending"):
                        self._transcript.add(StepKind.NOTICE, f"The MCP server {server.get('name')} did not start.")
            case {"type": "system", "subtype": "api_retry"}:
                earlier = self._refusals if self._retry else 0
                self._retry, self._refusals = event, earlier + 1 if event.get("error") == "authentication_failed" else 0
                self._transcript.add(StepKind.NOTICE, f"Retry {event.get('attempt')} after {_retry_cause(event)}")
            case {"type": "stream_event", "event": {"type": "content_block_delta"}}:
                self._retry = {}
            case {"type": "assistant", "parent_tool_use_id": str(), "message": {"content": list(blocks)}}:
                self._retry = {}
                self._show(blocks, "Subagent: ")  # its failure is only a tool's, and its parent goes on
            case {"type": "assistant", "message": {"content": list(blocks), **message}}:
                if event.get("error"):
                    self._error, self._retry = event, {}
                if event.get("error") or message.get("model") == "<synthetic>":
                    self._transcript.add(StepKind.NOTICE, _text_of(blocks))
                else:
                    self._error, self._retry = {}, {}
                    self._show(blocks)
            case {"type": "user", "isReplay": True, "uuid": str(name)} if name in self._unheard:
                self._transcript.add(StepKind.NOTICE, "It was given a new message.")
                self._unheard.pop(name).on_heard()
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    if isinstance(block, dict) and block.get("type") == "tool_result":
                        self._transcript.add(StepKind.RESULT, _text_of(block.get("content")))
            case {"type": "rate_limit_event", "rate_limit_info": dict(limit)}:
                self._limit = limit
            case {"type": "result"}:
                self._results.append(event)
                self._result = {} if self._unheard and not event.get("is_error") else event
            case None:
                self._transcript.add(StepKind.NOTICE, line)

    def outcome(self, end: Exit, stderr: str) -> Outcome[Reply]:
        outcome = self._ending(end, stderr)
        if (usages := self._usages()) is None:
            return outcome

        def total(*names: str) -> Any:
            return sum(usage.get(name) or 0 for usage in usages for name in names)

        return replace(
            outcome,
            cost_usd=float(total("costUSD")),
            input_tokens=total("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"),
            output_tokens=total("outputTokens"),
        )

    def _usages(self) -> list[Event] | None:
        """Of this run alone, by model. None if the CLI does not tell it from the conversation's earlier runs."""
        results = self._results
        match results[-1:]:
            case [{"model_usage_since_last_result": dict()}]:
                return [usage for each in results for usage in each.get("model_usage_since_last_result", {}).values()]
            case [{"modelUsage": dict(models)}] if not self._request.resume:
                return list(models.values())
            case [{"modelUsage": dict(models), "usage": {"output_tokens": int()}}]:
                # Some older versions add the earlier runs to `modelUsage`, and none adds them to `usage`.
                own = sum(each.get("usage", {}).get("output_tokens", 0) for each in results)
                usages = list(models.values())
                return usages if own == sum(usage.get("outputTokens") or 0 for usage in usages) else None
        return None

    def _show(self, blocks: list[Any], who: str = "") -> None:
        for block in blocks:
            match block:
                case {"type": "text", "text": str(text)}:
                    self._transcript.add(StepKind.SAID, who + text)
                case {"type": "tool_use", "name": str(name), "input": dict(arguments)}:
                    main = next((arguments[key] for key in MAIN_ARGUMENTS if key in arguments), None)
                    shown = main or json.dumps(arguments, ensure_ascii=False)
                    self._transcript.add(StepKind.TOOL, f"{who}{name}: {shown}")

    def _ending(self, end: Exit, stderr: str) -> Outcome[Reply]:
        result = self._result
        if not result.get("is_error") and result.get("structured_output") is not None:
            return outcome_of_reply(result["structured_output"], self._request.reply_type)
        if self._has_nothing_to_resume():
            return SESSION_GONE
        if result.get("subtype") == "error_max_budget_usd":
            return Outcome(Ending.OVER_BUDGET, detail=f"The run spent the ${self._request.max_usd:.2f} that it had.")
        if self._retry and (self.is_refused() or end.cause in (Cause.TIMED_OUT, Cause.SILENT)):
            return self._api_failure(
                Ending.LOGIN if self.is_refused() else Ending.OVERLOADED, _retry_cause(self._retry)
            )
        if self._error and result.get("terminal_reason") in ("api_error", "prompt_too_long", "completed"):
            # Older versions report a usage limit as a rate limit, so only its reset tells the two apart.
            is_limit = self._error["error"] == "rate_limit" and self._is_at_limit()
            ending = Ending.USAGE_LIMIT if is_limit else _ending_of(self._error)
            return self._api_failure(ending, _text_of(self._error["message"]["content"]))
        if outcome := outcome_if_interrupted(end, self._request):
            return outcome
        if str(result.get("terminal_reason")).startswith("aborted"):  # how the CLI reports a SIGINT
            return Outcome(Ending.STOPPED, detail="The agent was interrupted from outside.")
        if self._is_at_limit():
            return self._api_failure(Ending.USAGE_LIMIT, str(self._limit.get("rateLimitType")))

        errors = "; ".join(map(str, result.get("errors") or []))
        cause = one_line(errors or ("it gave none" if result else stderr or f"exit code {end.code}"))
        if not self._started:
            detail = f"Claude Code did not start ({cause}). Run `claude update`, then `forgeweb doctor`."
            return Outcome(Ending.CANNOT_START, detail=detail)
        return Outcome(Ending.NO_REPLY, detail=f"The agent ended without a reply ({cause}).")

    def _has_nothing_to_resume(self) -> bool:
        if reason := self._result.get("startup_failure_reason"):
            return bool(reason == "resume_target_not_found")
        # Older versions give no reason. If the cause is another, the fresh run that follows meets it too.
        return self._request.resume and not self._started and self._result.get("subtype") == "error_during_execution"

    def _is_at_limit(self) -> bool:
        return bool(self._resets_at()) and not self._limit.get("isUsingOverage")

    def _api_failure(self, ending: Ending, cause: str) -> Outcome[Reply]:
        detail = DETAILS[ending].format(cause=one_line(cause), model=self._request.model)
        return Outcome(ending, detail=detail, resets_at=self._resets_at() if ending is Ending.USAGE_LIMIT else None)

    def _resets_at(self) -> datetime | None:
        if self._limit.get("status") == "rejected":
            with contextlib.suppress(KeyError, TypeError, ValueError, OverflowError):
                return datetime.fromtimestamp(self._limit["resetsAt"], UTC)
        return None


def _ending_of(error: Event) -> Ending:
    if error.get("api_error") == "usage_limit_reached":
        return Ending.USAGE_LIMIT
    by_status = ENDING_BY_STATUS.get(error.get("api_error_status") or 0, Ending.OVERLOADED)
    return ENDING_BY_ERROR.get(error["error"], by_status)


def _retry_cause(retry: Event) -> str:
    return f"HTTP {retry['error_status']}, {retry.get('error')}" if retry.get("error_status") else "no answer"


def _text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(str(block.get("text", "")) for block in content if isinstance(block, dict))
    return str(content or "")
