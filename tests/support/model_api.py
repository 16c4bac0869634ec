"""A scripted stand-in for the Anthropic Messages API on loopback, for the real Claude Code CLI to talk to.

A script is a list of answers, or a function from a request's body to an answer. In a list, answer N is for the request
whose history holds N assistant messages, so a retry gets the same answer. The last one repeats.
"""

import contextlib
import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 1000, "output_tokens": 100}


@dataclass
class Say:
    text: str


@dataclass
class Call:
    tool: str
    input: dict


@dataclass
class Refuse:
    status: int
    type: str
    message: str = "Refused by the script"
    headers: dict = field(default_factory=dict)


class Hang:
    """Begins an answer, and never goes on."""


def bash(command):
    return Call("Bash", {"command": command})


def reply(**fields):
    return Call("StructuredOutput", fields)


def usage_limit(resets_at):
    """Counts as one only when the CLI runs on a subscription."""
    limit = {"status": "rejected", "reset": resets_at, "representative-claim": "five_hour"}
    return Refuse(429, "rate_limit_error", headers={f"anthropic-ratelimit-unified-{k}": v for k, v in limit.items()})


@dataclass
class Received:
    headers: dict
    body: dict

    @property
    def tools(self):
        return {tool["name"]: tool for tool in self.body.get("tools", [])}

    @property
    def text(self):
        """Everything that the model was shown, as JSON."""
        return json.dumps([self.body.get("system"), self.body["messages"]], ensure_ascii=False)


class ModelApi(ThreadingHTTPServer):
    """Serves inside a `with` block. Give `url` to the CLI as ANTHROPIC_BASE_URL."""

    def __init__(self, script=()):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests = script, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()

    def answer_to(self, body):
        if callable(self.script):
            return self.script(body)
        turn = sum(message["role"] == "assistant" for message in body["messages"])
        return self.script[min(turn, len(self.script) - 1)]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if not self.path.partition("?")[0].endswith("/v1/messages"):
            self.send_error(404)
            return
        self.server.requests.append(Received({name.lower(): value for name, value in self.headers.items()}, body))
        with contextlib.suppress(ConnectionError):  # the CLI was stopped
            self.send_answer(self.server.answer_to(body), body)

    def send_answer(self, answer, body):
        if isinstance(answer, Refuse):
            self.begin(answer.status, "application/json", answer.headers)
            self.send_json({"type": "error", "error": {"type": answer.type, "message": answer.message}})
        elif isinstance(answer, Hang):
            self.begin(200, "text/event-stream")
            self.send_event(next(events_of(message_of(Say(""), body["model"]))))
            self.server.closing.wait()
        elif body.get("stream"):
            self.begin(200, "text/event-stream")
            for event in events_of(message_of(answer, body["model"])):
                self.send_event(event)
        else:
            self.begin(200, "application/json")
            self.send_json(message_of(answer, body["model"]))

    def begin(self, status, content_type, headers=None):
        self.send_response(status)
        for name, value in {"content-type": content_type, **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def send_json(self, payload):
        self.wfile.write(json.dumps(payload).encode())

    def send_event(self, event):
        self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


def message_of(answer, model):
    name = uuid.uuid4().hex[:24]
    if isinstance(answer, Say):
        block, stop = {"type": "text", "text": answer.text}, "end_turn"
    else:
        block, stop = (
            {"type": "tool_use", "id": f"toolu_{name}", "name": answer.tool, "input": answer.input},
            "tool_use",
        )
    head = {"id": f"msg_{name}", "type": "message", "role": "assistant", "model": model}
    return {**head, "content": [block], "stop_reason": stop, "usage": USAGE}


def events_of(message):
    [block] = message["content"]
    if block["type"] == "text":
        empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    yield {"type": "content_block_start", "index": 0, "content_block": {**block, **empty}}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": USAGE}
    yield {"type": "message_stop"}
