"""Chat Completions, as servers that are compatible with OpenAI speak it."""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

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

API = Api("openai", "OpenAI", ("OPENAI_API_KEY",), "OPENAI_BASE_URL")
# Some local servers leave a model's thinking at the start of its text.
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)", re.DOTALL)
_STOPS: dict[str, Stop] = {"length": "truncated", "content_filter": "refusal"}


class ChatCompletionsModel:
    def __init__(self, endpoint: Endpoint) -> None:
        self._model = endpoint.model
        self._transport = Transport(API, endpoint)
        self.name = self._transport.name
        self._is_openai = host_of(endpoint.base_url).endswith((".openai.com", ".azure.com"))

    def chat(
        self,
        system: str,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        *,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        require_tool: bool = False,
    ) -> Reply:
        turns = [{"role": "system", "content": system}] if system.strip() else []
        turns += [turn for message in messages for turn in _turns(message)]
        # OpenAI has retired `max_tokens`; not every compatible server knows its successor.
        limit = "max_completion_tokens" if self._is_openai else "max_tokens"
        request: dict[str, Any] = {"model": self._model, limit: max_tokens, "messages": turns}
        if tools:
            request["tools"] = [{"type": "function", "function": vars(tool)} for tool in tools]
            request["tool_choice"] = "required" if require_tool else "auto"
            if require_tool and not self._is_openai:
                request["parallel_tool_calls"] = False  # or a small model may repeat itself up to the limit
        method = self._transport.client.chat.completions.with_raw_response.create
        reply, seconds, attempts = self._transport.send(method, request, _reply)
        return replace(reply, seconds=seconds, attempts=attempts)


def host_of(base_url: str | None) -> str:
    return urlsplit(base_url or "//api.openai.com").hostname or ""


def tool_call(call_id: str, name: str, arguments: Any, stop: Stop) -> ToolCall:
    """A call whose arguments came as JSON text."""
    parsed = json_object(arguments or "{}")
    if parsed is None:
        return ToolCall(call_id, name, {}, unusable_calls(stop) or "The arguments must be a JSON object.")
    return ToolCall(call_id, name, parsed, unusable_calls(stop))


def usage(total_input: Any, output: Any, details: Any) -> Usage:
    """OpenAI's count of input includes what was read from the cache or written to it."""
    read, written = (int((details or {}).get(key) or 0) for key in ("cached_tokens", "cache_write_tokens"))
    return Usage(max(0, int(total_input or 0) - read - written), int(output or 0), read, written)


def result_text(result: ToolResult) -> str:
    return f"Error: {result.text}" if result.is_error else result.text


def _turns(message: Message) -> Iterator[dict[str, Any]]:
    if isinstance(message, UserMessage):
        yield {"role": "user", "content": message.text}
    elif isinstance(message, Reply):
        yield message.content or {"role": "assistant", "content": message.text}
    else:
        for result in message.results:
            yield {"role": "tool", "tool_call_id": result.call_id, "content": result_text(result)}


def _reply(body: Any) -> Reply:
    choice = body["choices"][0]
    message = {key: value for key, value in choice["message"].items() if value not in (None, [])}
    given = message.get("tool_calls", [])
    stop = _STOPS.get(choice.get("finish_reason"), "tool_use" if given else "end")
    if message.get("refusal"):
        stop = "refusal"
    calls = tuple(_call(call, stop) for call in given)
    replayed = {"role": "assistant", "content": "", **message}
    if calls:
        replayed["tool_calls"] = [_replayable(*pair) for pair in zip(given, calls, strict=True)]
    text, thoughts = _THINKING.subn("", _text(message.get("content") or message.get("refusal") or ""))
    used = body.get("usage") or {}
    tokens = usage(
        used.get("prompt_tokens"), used.get("completion_tokens"), used.get("prompt_tokens_details")
    )
    return Reply(
        text, calls, stop, tokens, thought=bool(thoughts) or _thought(message, used), content=replayed
    )


def _thought(message: Any, used: Any) -> bool:
    """OpenAI only counts its reasoning; compatible servers send theirs."""
    counted = (used.get("completion_tokens_details") or {}).get("reasoning_tokens")
    return bool(counted or message.get("reasoning_content") or message.get("reasoning"))


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _call(given: Any, stop: Stop) -> ToolCall:
    call_id, function = given.get("id") or f"call_{uuid.uuid4().hex[:12]}", given["function"]
    return tool_call(call_id, str(function["name"]), function.get("arguments"), stop)


def json_object(value: Any) -> dict[str, Any] | None:
    try:
        parsed = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def _replayable(given: Any, call: ToolCall) -> dict[str, Any]:
    """The call as it came, unless its arguments are broken: servers parse the history, and would fail."""
    arguments = given["function"].get("arguments")
    if not isinstance(arguments, str) or json_object(arguments) is None:
        arguments = json.dumps(call.arguments)
    return {
        "type": "function",
        **given,
        "id": call.id,
        "function": {**given["function"], "arguments": arguments},
    }
