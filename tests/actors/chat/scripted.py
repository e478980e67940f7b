"""Stand-ins for a model: one in this process, and a loopback server with both wire formats."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import attrs

from hivespace_actors.chat import ModelCall, ToolCall


def says(text="", finish="stop"):
    reply = text if isinstance(text, str) else json.dumps(text)
    return ModelCall("script", "script", reply, finish, input_tokens=7, output_tokens=3)


def calls(tool, raw=None, /, **arguments):
    call = ToolCall(f"id-{tool}", tool, json.dumps(arguments) if raw is None else raw)
    return attrs.evolve(says(finish="tool_calls"), tool_calls=(call,))


class Script:
    """A model that gives its steps in order. A step may be a function of the request."""

    def __init__(self, *steps):
        self.steps, self.requests = list(steps), []

    async def complete(self, request):
        self.requests.append(request)
        step = self.steps.pop(0)
        step = step(request) if callable(step) else step
        if isinstance(step, Exception):
            raise step
        return step if isinstance(step, ModelCall) else says(step)

    def heard(self, index=-1):
        """The last message of a request."""
        return self.requests[index].messages[-1].content

    def prompt(self, index=-1):
        return "\n".join(said.content for said in self.requests[index].messages)


@attrs.frozen
class Http:
    """A reply as it is. With `drip`, the body comes a byte at a time."""

    status: int
    body: str = "{}"
    headers: dict = attrs.Factory(dict)
    drip: bool = False


HANG = object()


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.steps, self.bodies, self.headers, self.times = [], [], [], []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        pass  # a client that gave up


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        server.headers.append({name.lower(): value for name, value in self.headers.items()})
        server.times.append(time.monotonic())
        step = server.steps.pop(0) if server.steps else Http(418, '"the script has ended"')
        if step is HANG:
            server.closing.wait()
            return
        if not isinstance(step, Http):
            wire = {"/v1/chat/completions": _openai, "/v1/messages": _anthropic}[self.path]
            step = Http(200, json.dumps(wire(step if isinstance(step, ModelCall) else says(step))))
        body = step.body.encode()
        self.send_response(step.status)
        defaults = {"content-type": "application/json", "content-length": len(body)}
        for name, value in (defaults | step.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [body[i : i + 1] for i in range(len(body))] if step.drip else [body]:
            self.wfile.write(piece)
            if step.drip and server.closing.wait(0.05):
                return

    def log_message(self, *arguments):
        pass


def _openai(call):
    refused = call.finish == "refusal"
    message = {"role": "assistant", "content": None if refused else call.reply or None}
    message["refusal"] = call.reply if refused else None
    if call.tool_calls:
        message["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in call.tool_calls
        ]
    choice = {"index": 0, "message": message, "finish_reason": "stop" if refused else call.finish}
    usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
    head = {"id": "c", "object": "chat.completion", "created": 0, "model": "m"}
    return head | {"choices": [choice], "usage": usage}


def _anthropic(call):
    content = json.loads(call.verbatim or "[]")
    content += [{"type": "text", "text": call.reply}] if call.reply else []
    content += [
        {"type": "tool_use", "id": c.id, "name": c.name, "input": json.loads(c.arguments)}
        for c in call.tool_calls
    ]
    reasons = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}
    reasons |= {"invalid": "schema_enforcement_failed", "pause": "pause_turn"}
    usage = {"input_tokens": 2, "cache_read_input_tokens": 5, "output_tokens": 3}
    head = {"id": "m", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    return head | {"content": content, "stop_reason": reasons.get(call.finish, call.finish)}
