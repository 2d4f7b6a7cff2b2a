"""The Anthropic Messages API, at any base URL."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from skillsurface.models.chat import (
    DEFAULT_MAX_TOKENS,
    Message,
    Reply,
    Stop,
    Tool,
    ToolCall,
    ToolResult,
    UserMessage,
    unusable_calls,
)
from skillsurface.models.transport import Api, Endpoint, Transport
from skillsurface.models.usage import Usage

API = Api("anthropic", "Anthropic", ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), "ANTHROPIC_BASE_URL")
_STOPS: dict[str, Stop] = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refusal",
    "pause_turn": "paused",
    "schema_enforcement_failed": "malformed",
}
_CACHED = {"cache_control": {"type": "ephemeral"}}
_BLANK = "(empty)"  # the API rejects blank text


class AnthropicModel:
    def __init__(self, endpoint: Endpoint) -> None:
        self._model = endpoint.model
        self._transport = Transport(API, endpoint)
        self.name = self._transport.name

    def chat(
        self,
        system: str,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        *,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        require_tool: bool = False,
    ) -> Reply:
        """`require_tool` is ignored: current models reject a forced choice, as they do sampling settings."""
        turns = [turn for turn in map(_turn, messages) if turn["content"]]
        request: dict[str, Any] = {"model": self._model, "max_tokens": max_tokens, "messages": turns}
        if tools:
            request["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in tools
            ]
        # One breakpoint, after what all tasks share. The cached prefix runs tools, then system.
        if system.strip():
            request["system"] = [{"type": "text", "text": system, **_CACHED}]
        elif tools:
            request["tools"][-1].update(_CACHED)
        method = self._transport.client.messages.with_raw_response.create
        reply, seconds, attempts = self._transport.send(method, request, _reply)
        return replace(reply, seconds=seconds, attempts=attempts)


class AnthropicCounter:
    """Counts with the model's own tokenizer, at one request for each new text."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._model = endpoint.model
        self._transport = Transport(API, endpoint)
        self._as_message = functools.lru_cache(maxsize=4096)(self._request)
        self.name = self._transport.name

    def count(self, text: str) -> int:
        if not text:
            return 0
        # The API counts a whole message. A message of one token shows how much of that is framing.
        framing = self._as_message(".") - 1
        return max(1, self._as_message(text if text.strip() else text + ".") - framing)

    def _request(self, text: str) -> int:
        request = {"model": self._model, "messages": [{"role": "user", "content": text}]}
        method = self._transport.client.messages.with_raw_response.count_tokens
        return self._transport.send(method, request, lambda body: int(body["input_tokens"]))[0]


def _turn(message: Message) -> dict[str, Any]:
    if isinstance(message, UserMessage):
        return {"role": "user", "content": message.text if message.text.strip() else _BLANK}
    if isinstance(message, Reply):
        return {"role": "assistant", "content": message.text if message.content is None else message.content}
    return {"role": "user", "content": [_result(result) for result in message.results]}


def _result(result: ToolResult) -> dict[str, Any]:
    text = result.text if result.text.strip() else _BLANK
    return {
        "type": "tool_result",
        "tool_use_id": result.call_id,
        "content": text,
        "is_error": result.is_error,
    }


def _reply(body: Any) -> Reply:
    blocks = [block for block in body["content"] if block["type"] != "text" or block["text"]]
    uses = [block for block in blocks if block["type"] == "tool_use"]
    thoughts = [block for block in blocks if block["type"] in ("thinking", "redacted_thinking")]
    stop = _STOPS.get(body.get("stop_reason"), "tool_use" if uses else "end")
    used = body.get("usage") or {}
    return Reply(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        tool_calls=tuple(_call(use, stop) for use in uses),
        stop=stop,
        usage=Usage(
            input=int(used.get("input_tokens") or 0),
            output=int(used.get("output_tokens") or 0),
            cache_read=int(used.get("cache_read_input_tokens") or 0),
            cache_write=int(used.get("cache_creation_input_tokens") or 0),
        ),
        thought=bool(thoughts),
        content=blocks if len(blocks) > len(thoughts) else [],  # thinking alone is no turn to replay
    )


def _call(use: Any, stop: Stop) -> ToolCall:
    if not isinstance(use.get("input"), dict):
        return ToolCall(use["id"], str(use["name"]), {}, "The arguments must be a JSON object.")
    return ToolCall(use["id"], str(use["name"]), use["input"], unusable_calls(stop))
