"""Counts the tokens in the responses that pass the gateway: Anthropic's and OpenAI's, streamed or whole."""

import json
from contextlib import suppress

import h11

from agents.network.messages import Reader

INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
LONGEST_EVENT = 16 << 20


class TokenCounter:
    def __init__(self) -> None:
        self._responses: list[dict[str, int]] = []

    def totals(self) -> tuple[int, int]:
        """Input and output so far. A response that was cut off counts with what it had reported."""
        responses = list(self._responses)
        read = sum(usage.get(name, 0) for usage in responses for name in INPUT)
        return read, sum(usage.get("output_tokens", 0) for usage in responses)

    def reader_for(self, response: h11.Response) -> Reader:
        is_stream, pending = b"event-stream" in dict(response.headers).get(b"content-type", b""), bytearray()
        self._responses.append(usage := {})

        def read(piece: bytes) -> bytes:
            pending.extend(piece)
            if is_stream and b"\n" in piece:
                *lines, pending[:] = pending.split(b"\n")
                for line in lines:
                    usage.update(_usage_in(line.removeprefix(b"data:")))
            elif not is_stream and piece.rstrip().endswith(b"}"):
                usage.update(_usage_in(pending))
            del pending[:-LONGEST_EVENT]
            return piece

        return read


def _usage_in(event: bytearray) -> dict[str, int]:
    """A later event of one response repeats a count, and does not add to it."""
    with suppress(ValueError, RecursionError):
        match b'"usage"' in event and json.loads(event):
            case {"message": {"usage": dict(usage)}} | {"response": {"usage": dict(usage)}} | {"usage": dict(usage)}:
                return {name: count for name, count in usage.items() if isinstance(count, int) and count > 0}
    return {}
