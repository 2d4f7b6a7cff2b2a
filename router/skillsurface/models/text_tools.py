"""Tool calls and earlier turns as plain text, for a model that takes one message and writes one."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from skillsurface.models.chat import Message, Reply, Tool, ToolCall, UserMessage
from skillsurface.models.openai_api import result_text, tool_call

_CALL = re.compile(r'\{\s*"(?:tool"\s*:\s*"([^"]*)"|arguments")')
_HOW_TO_CALL = (
    "These are your only tools. They are not functions that you can invoke: to call one, write a line\n"
    '{"tool": "NAME", "arguments": {...}}\n'
    "and end your reply. Its result comes in the next message."
)


def system_text(system: str, tools: Sequence[Tool], *, require_tool: bool) -> str:
    if not tools:
        return system
    must = ["Every reply must be a tool call."] if require_tool else []
    return "\n\n".join([system, *(_json(vars(tool)) for tool in tools), _HOW_TO_CALL, *must])


def conversation_text(messages: Sequence[Message]) -> str:
    """Turns are JSON, so that no text inside one can pass for another."""
    if len(messages) == 1 and isinstance(messages[0], UserMessage):
        return messages[0].text
    turns = [_json(turn) for message in messages for turn in _turns(message)]
    return "\n".join(["The conversation so far:", *turns, "Write the assistant's next reply, and only that."])


def with_calls(reply: Reply, turn: int) -> Reply:
    """The reply, with the calls that it wrote taken out of its text."""
    text, position, prose = reply.text, 0, []
    calls: list[ToolCall] = []
    while start := _CALL.search(text, position):
        prose.append(text[position : start.start()])
        try:
            written, position = json.JSONDecoder(strict=False).raw_decode(text, start.start())
            name, arguments = str(written.get("tool")), written.get("arguments")
        except (ValueError, RecursionError):
            name, arguments, position = str(start[1]), text[start.start() :], len(text)
        calls.append(tool_call(f"call_{turn}_{len(calls)}", name, arguments, reply.stop))
    if not calls:
        return reply
    rest = re.sub(r"```\w*\s*```", "", "".join([*prose, text[position:]])).strip()
    stop = "tool_use" if reply.stop == "end" else reply.stop
    return replace(reply, text=rest, tool_calls=tuple(calls), stop=stop, content=text)


def _turns(message: Message) -> Iterator[dict[str, str]]:
    if isinstance(message, UserMessage):
        yield {"user": message.text}
    elif isinstance(message, Reply):
        yield {"assistant": message.content or message.text}
    else:
        yield from ({"tool_result": result_text(result)} for result in message.results)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=dict)
