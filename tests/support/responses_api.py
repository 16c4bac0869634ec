"""A scripted stand-in for OpenAI's Responses API on loopback, for the real Codex CLI to talk to.

A script is a list of answers. Answer N is for the request whose history holds N of the model's own items, so a retry
gets the same answer. The last one repeats. An answer is an item, a `Response`, or a function that returns one.
"""

import json
import uuid

from tests.support.loopback import LoopbackServer, Response, json_response

USAGE = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}


def say(text):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def reply(**fields):
    return say(json.dumps(fields))


def call(tool, argument):
    """Codex's current models call their tools from a script."""
    script = f"text(await tools.{tool}({json.dumps(argument)}))"
    return {"type": "custom_tool_call", "call_id": uuid.uuid4().hex, "name": "exec", "input": script}


def shell(command):
    return call("exec_command", {"cmd": command, "yield_time_ms": 30_000})


def add_file(name):
    return call("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+text\n*** End Patch")


def refuse(status, message="Refused by the script", **error):
    return json_response({"error": {"message": message, **error}}, status)


def fail(code, message="Failed by the script"):
    """An error that arrives in the stream, after a status of 200."""
    return _stream({"type": "response.failed", "response": {"error": {"code": code, "message": message}}})


class ResponsesApi(LoopbackServer):
    def __init__(self, script=()):
        super().__init__(self._respond)
        self.script, self.requests = script, []

    @property
    def bodies(self):
        return [json.loads(request.body) for request in self.requests]

    def shown(self, number=-1):
        """Everything that the model was shown in a request, as JSON."""
        return json.dumps(self.bodies[number], ensure_ascii=False)

    def _respond(self, request):
        if request.path != "/v1/responses":
            return refuse(404)
        if request.method != "POST":
            return refuse(426)  # makes Codex give up on a WebSocket
        self.requests.append(request)
        body = json.loads(request.body)
        if fault := next(_strictness_faults(body["text"]["format"]["schema"]), None):
            return refuse(400, f"Invalid schema: {fault}", code="invalid_json_schema")
        turn = sum(item.get("role") == "assistant" or item["type"].endswith("_call") for item in body["input"])
        answer = self.script[min(turn, len(self.script) - 1)]
        answer = answer() if callable(answer) else answer
        if not isinstance(answer, dict):
            return answer
        name = f"resp_{uuid.uuid4().hex}"
        return _stream(
            {"type": "response.created", "response": {"id": name}},
            {"type": "response.output_item.done", "item": answer},
            {"type": "response.completed", "response": {"id": name, "usage": USAGE}},
        )


def _stream(*events):
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response(body=text.encode(), headers={"Content-Type": "text/event-stream"})


def _strictness_faults(schema):
    """What the API refuses in a strict schema."""
    if "default" in schema:
        yield "default is not permitted"
    if "$ref" in schema and len(schema) > 1:
        yield "$ref cannot have keywords"
    if schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            yield "additionalProperties must be false"
        if set(schema.get("required", ())) != set(schema["properties"]):
            yield "every property must be required"
    children = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    for child in filter(None, [*children, schema.get("items")]):
        yield from _strictness_faults(child)
