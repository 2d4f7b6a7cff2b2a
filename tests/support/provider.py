"""A scripted loopback server that speaks the three model APIs and holds clients to the providers' rules.

    with Provider(overloaded(), call("load_skill", id="captions"), say("Done.")) as provider:
        model = provider.connect("anthropic")    # or: --model anthropic:test --base-url {provider.url}
        ...
        assert provider.requests[-1].tool_results

Requests take the scripted answers in order. After those, `respond` (an answer, or a function of the
Request) supplies the rest. A request that breaks a rule gets a 400, and fails the test on exit.
"""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from skillsurface import models
from support.provider_wire import AnthropicWire, BrokenRule, OpenAIWire, Request, ResponsesWire, count_tokens

APIS = ("anthropic", "openai")
"""One for each SDK. On loopback, `openai` is Chat Completions."""
WIRES = (*APIS, "openai-responses")


@dataclass(frozen=True)
class Answer:
    text: str = ""
    calls: tuple = ()
    """(name, arguments) pairs. Arguments that are a string go out as they are."""
    stop: str | None = None
    """An Anthropic stop reason; the OpenAI side translates it."""
    delay: float = 0.0
    thinking: int = 0
    """Tokens that the model needs first. A request that allows fewer gets only thinking, cut off."""


@dataclass(frozen=True)
class Failure:
    status: int
    message: str
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    body: str
    status: int = 200


def say(text):
    return Answer(text)


def call(tool, /, **arguments):
    return Answer(calls=((tool, arguments),))


def parallel(*answers):
    return Answer(calls=tuple(each for answer in answers for each in answer.calls))


def malformed(tool, arguments='{"id": "capt'):
    return Answer(calls=((tool, arguments),), stop="schema_enforcement_failed")


def truncated(answer):
    return Answer(answer.text, answer.calls, "max_tokens")


def refusal(text="I can't help with that."):
    return Answer(text, stop="refusal")


def hang(seconds=30.0):
    """An answer that comes too late. The wait ends when the server closes."""
    return Answer("Too late.", delay=seconds)


def rate_limited(retry_after=0):
    return Failure(429, "Rate limit reached.", headers={"retry-after": str(retry_after)})


def overloaded():
    return Failure(529, "Overloaded.", headers={"retry-after": "0"})


def spend_cap():
    return Failure(429, "No more requests this month.", "enforced_spend_limit_reached")


def wrong_key():
    return Failure(401, "Invalid API key.")


class Provider:
    def __init__(self, *script, respond=None, key=None, known_models=None, cache_minimum=512):
        self.requests: list[Request] = []
        self.counted: list[str] = []
        self.broken_rules: list[str] = []
        self._script, self._respond = deque(script), respond
        self._key, self._known_models = key, known_models
        self._wires = {
            "/v1/messages": AnthropicWire(cache_minimum),
            "/v1/chat/completions": OpenAIWire(cache_minimum),
            "/v1/responses": ResponsesWire(cache_minimum),
        }
        self._lock, self._closing = threading.Lock(), threading.Event()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        assert not self.broken_rules, self.broken_rules

    def connect(self, api="anthropic", name="test", **options):
        return models.connect(f"{api}:{name}", self.url, **{"timeout": 20, **options})

    def add(self, *answers):
        self._script.extend(answers)

    def handle(self, path, headers, body):
        """(status, headers, body) for one request."""
        wire = self._wires.get(path.removesuffix("/count_tokens"))
        if wire is None:
            return 404, {}, "No such path."
        failure = self._turned_away(headers, body)
        if failure is None and path.endswith("/count_tokens"):
            self.counted.append(body["messages"][0]["content"])
            return 200, {}, {"input_tokens": 7 + count_tokens(self.counted[-1])}
        request = wire.read(body, headers)
        with self._lock:
            self.requests.append(request)
            answer = (
                failure or self._checked(wire, body) or (self._script.popleft() if self._script else None)
            )
        answer = answer or self._unscripted(request)
        if isinstance(answer, Raw):
            return answer.status, {}, answer.body
        if isinstance(answer, Failure):
            return answer.status, answer.headers, wire.error(answer)
        if answer.thinking and answer.thinking > request.max_tokens:
            answer = Answer(stop="max_tokens", thinking=request.max_tokens)
        self._closing.wait(answer.delay)
        with self._lock:
            return 200, {}, wire.reply(body, answer)

    def _turned_away(self, headers, body):
        given = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        if self._key is not None and given != self._key:
            return Failure(401, f"Incorrect API key provided: {given}")
        if self._known_models is not None and body.get("model") not in self._known_models:
            return Failure(404, f"model: {body.get('model')}")
        return None

    def _checked(self, wire, body):
        try:
            wire.check(body)
        except BrokenRule as broken:
            return self._broken(str(broken))
        return None

    def _unscripted(self, request):
        if self._respond is None:
            return self._broken("a request came after the script had ended")
        answer = self._respond(request) if callable(self._respond) else self._respond
        return say(answer) if isinstance(answer, str) else answer

    def _broken(self, rule):
        self.broken_rules.append(rule)
        return Failure(400, rule)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        status, extra, payload = self.server.provider.handle(self.path.partition("?")[0], headers, body)
        is_text = isinstance(payload, str)
        data = (payload if is_text else json.dumps(payload)).encode()
        extra = {**extra, "content-type": "text/html" if is_text else "application/json"}
        try:
            self.send_response(status)
            for name, value in {**extra, "content-length": str(len(data))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:  # the client timed out and left
            self.close_connection = True

    def log_message(self, *arguments):
        pass
