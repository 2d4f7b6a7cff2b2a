"""OpenAI's Responses API. Its current models take tools nowhere else."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from skillsurface.models.chat import DEFAULT_MAX_TOKENS, Message, Reply, Stop, Tool, UserMessage
from skillsurface.models.openai_api import API, result_text, tool_call, usage
from skillsurface.models.transport import Endpoint, Transport

_LEAST_TOKENS = 16  # the API refuses a lower limit


class ResponsesModel:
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
        request: dict[str, Any] = {
            "model": self._model,
            "input": [item for message in messages for item in _items(message)],
            "max_output_tokens": max(max_tokens, _LEAST_TOKENS),
            "store": False,  # so reasoning comes back encrypted, and is replayed
        }
        if system.strip():
            request["instructions"] = system
        if tools:
            # Strict is this API's default, and would make every optional argument required.
            request["tools"] = [{"type": "function", **vars(tool), "strict": False} for tool in tools]
            request["tool_choice"] = "required" if require_tool else "auto"
        method = self._transport.client.responses.with_raw_response.create
        reply, seconds, attempts = self._transport.send(method, request, _reply)
        return replace(reply, seconds=seconds, attempts=attempts)


def _items(message: Message) -> Iterator[dict[str, Any]]:
    if isinstance(message, UserMessage):
        yield {"role": "user", "content": message.text}
    elif isinstance(message, Reply):
        yield from (
            [{"role": "assistant", "content": message.text}] if message.content is None else message.content
        )
    else:
        for result in message.results:
            yield {"type": "function_call_output", "call_id": result.call_id, "output": result_text(result)}


def _reply(body: Any) -> Reply:
    items = list(body["output"])
    while items and items[-1]["type"] == "reasoning":  # it cannot be replayed without what it led to
        items.pop()
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    calls = [item for item in items if item["type"] == "function_call"]
    stop = _stop(body, parts) or ("tool_use" if calls else "end")
    used = body.get("usage") or {}
    return Reply(
        text="".join(part.get("text") or part.get("refusal") or "" for part in parts),
        tool_calls=tuple(tool_call(c["call_id"], str(c["name"]), c.get("arguments"), stop) for c in calls),
        stop=stop,
        usage=usage(used.get("input_tokens"), used.get("output_tokens"), used.get("input_tokens_details")),
        thought=any(item["type"] == "reasoning" for item in body["output"]),
        content=items,
    )


def _stop(body: Any, parts: list[Any]) -> Stop | None:
    reason = (body.get("incomplete_details") or {}).get("reason")
    if reason == "content_filter" or any(part["type"] == "refusal" for part in parts):
        return "refusal"
    return "truncated" if body.get("status") == "incomplete" else None
