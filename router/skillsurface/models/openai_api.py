"""Chat Completions, as OpenAI and compatible servers speak it."""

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
    UserMessage,
    unusable_calls,
)
from skillsurface.models.transport import Api, Endpoint, Transport
from skillsurface.models.usage import Usage

API = Api("openai", "OpenAI", ("OPENAI_API_KEY",), "OPENAI_BASE_URL")
# Some local servers leave a model's thinking at the start of its text.
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)", re.DOTALL)
_STOPS: dict[str, Stop] = {"length": "truncated", "content_filter": "refusal"}


class OpenAIModel:
    def __init__(self, endpoint: Endpoint) -> None:
        self._model = endpoint.model
        self._transport = Transport(API, endpoint)
        self.name = self._transport.name
        host = urlsplit(endpoint.base_url or "//api.openai.com").hostname or ""
        self._is_openai = host.endswith((".openai.com", ".azure.com"))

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


def _turns(message: Message) -> Iterator[dict[str, Any]]:
    if isinstance(message, UserMessage):
        yield {"role": "user", "content": message.text}
    elif isinstance(message, Reply):
        yield message.content or {"role": "assistant", "content": message.text}
    else:
        for result in message.results:
            text = f"Error: {result.text}" if result.is_error else result.text
            yield {"role": "tool", "tool_call_id": result.call_id, "content": text}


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
    return Reply(
        text, calls, stop, _usage(used), thought=bool(thoughts) or _thought(message, used), content=replayed
    )


def _thought(message: Any, used: Any) -> bool:
    """OpenAI only counts its reasoning; compatible servers send theirs."""
    counted = (used.get("completion_tokens_details") or {}).get("reasoning_tokens")
    return bool(counted or message.get("reasoning_content") or message.get("reasoning"))


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _call(given: Any, stop: Stop) -> ToolCall:
    call_id, name = given.get("id") or f"call_{uuid.uuid4().hex[:12]}", str(given["function"]["name"])
    arguments = _json_object(given["function"].get("arguments") or "{}")
    if arguments is None:
        return ToolCall(call_id, name, {}, unusable_calls(stop) or "The arguments must be a JSON object.")
    return ToolCall(call_id, name, arguments, unusable_calls(stop))


def _json_object(value: Any) -> dict[str, Any] | None:
    try:
        parsed = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def _replayable(given: Any, call: ToolCall) -> dict[str, Any]:
    """The call as it came, unless its arguments are broken: servers parse the history, and would fail."""
    arguments = given["function"].get("arguments")
    if not isinstance(arguments, str) or _json_object(arguments) is None:
        arguments = json.dumps(call.arguments)
    return {
        "type": "function",
        **given,
        "id": call.id,
        "function": {**given["function"], "arguments": arguments},
    }


def _usage(used: Any) -> Usage:
    details = used.get("prompt_tokens_details") or {}
    read, written = int(details.get("cached_tokens") or 0), int(details.get("cache_write_tokens") or 0)
    fresh = max(0, int(used.get("prompt_tokens") or 0) - read - written)
    return Usage(fresh, int(used.get("completion_tokens") or 0), read, written)
