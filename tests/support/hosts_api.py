"""The model behind support.hosts: it records what an agent sends, and streams scripted replies."""

import itertools
import json
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.provider import say

_TEXT_KEYS = {"text", "content", "output", "system", "instructions"}
_ids = itertools.count(1)


@dataclass(frozen=True)
class Recorded:
    path: str
    body: dict

    @property
    def texts(self):
        """Each piece of text that the model was given, its tools' definitions aside."""
        return list(_texts({key: value for key, value in self.body.items() if key != "tools"}))

    @property
    def text(self):
        return "\n".join(self.texts)


def _texts(value, key=None):
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _texts(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner, key)
    elif isinstance(value, str) and key in _TEXT_KEYS:
        yield value


class MockApi(ThreadingHTTPServer):
    """Requests take the answers in `script` in order; then `respond`, a function of the Recorded, answers."""

    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests, self.script, self.respond = [], deque(), lambda _request: "Done."

    def answer(self, request):
        self.requests.append(request)
        answer = self.script.popleft() if self.script else self.respond(request)
        return say(answer) if isinstance(answer, str) else answer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        stream = next((stream for end, stream in _STREAMS.items() if path.endswith(end)), None)
        if stream is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in stream(body, self.server.answer(Recorded(path, body))):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, *arguments):
        pass


def _messages(body, answer):
    usage = {"input_tokens": 10, "output_tokens": 1}
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "model": body["model"]}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    text = ({"type": "text", "text": ""}, {"type": "text_delta", "text": answer.text})
    blocks = [text] if answer.text else []
    for name, arguments in answer.calls:
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": {}}
        blocks.append((block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = answer.stop or ("tool_use" if answer.calls else "end_turn")
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(_body, answer):
    response = {"id": f"resp_{next(_ids)}"}
    yield {"type": "response.created", "response": response}
    content = [{"type": "output_text", "text": answer.text}]
    items = [{"type": "message", "role": "assistant", "content": content}] if answer.text else []
    for name, arguments in answer.calls:
        namespace, _, tool = name.rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{next(_ids)}", "namespace": namespace or None}
        items.append(item | {"name": tool, "arguments": json.dumps(arguments)})
    for item in items:
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def _gemini(_body, answer):
    parts = [{"text": answer.text}] if answer.text else []
    parts += [{"functionCall": {"name": name, "args": arguments}} for name, arguments in answer.calls]
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 1, "totalTokenCount": 11}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": usage}


_STREAMS = {"/messages": _messages, "/responses": _responses, ":streamGenerateContent": _gemini}
