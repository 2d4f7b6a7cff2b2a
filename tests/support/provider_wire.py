"""The wire formats behind support.provider: their rules, their replies and their prompt caches."""

import hashlib
import itertools
import json
import math
import re
from dataclasses import dataclass


class BrokenRule(Exception):
    pass


@dataclass(frozen=True)
class Request:
    """A request, read the same way for every API."""

    api: str
    body: dict
    headers: dict
    system: str
    user_texts: list[str]
    tool_results: list[str]
    tools: dict[str, dict]
    """Each tool's parameter schema, by name."""

    @property
    def max_tokens(self):
        return self.body.get("max_tokens") or self.body.get("max_output_tokens")

    @property
    def text(self):
        """Everything that the model was given to read, its own replies and the tools aside."""
        return "\n".join([self.system, *self.user_texts, *self.tool_results])


def count_tokens(value):
    return math.ceil(len(value if isinstance(value, str) else json.dumps(value)) / 2.5)


def _require(condition, rule):
    if not condition:
        raise BrokenRule(rule)


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _digest(*values):
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


class _Wire:
    def __init__(self, cache_minimum):
        self._cache_minimum, self._cache = cache_minimum, set()
        self._ids = (f"call_{number}" for number in itertools.count(1))

    def _cached(self, prefix):
        """Tokens (read, written). A short prefix is silently not cached."""
        tokens, key = count_tokens(prefix), _digest(prefix)
        if tokens < self._cache_minimum:
            return 0, 0
        seen = key in self._cache
        self._cache.add(key)
        return (tokens, 0) if seen else (0, tokens)


class AnthropicWire(_Wire):
    def read(self, body, headers):
        blocks = [b for turn in body["messages"] if turn["role"] == "user" for b in _blocks(turn["content"])]
        return Request(
            "anthropic",
            body,
            headers,
            "".join(block["text"] for block in _blocks(body.get("system"))),
            [block["text"] for block in blocks if block["type"] == "text"],
            [block["content"] for block in blocks if block["type"] == "tool_result"],
            {tool["name"]: tool["input_schema"] for tool in body.get("tools", [])},
        )

    def check(self, body):
        turns, tools = body["messages"], body.get("tools", [])
        _require(not {"temperature", "top_p", "top_k"} & set(body), "sampling settings are not supported")
        _require(body.get("tool_choice", {"type": "auto"})["type"] in ("auto", "none"), "forced tool_choice")
        _require("budget_tokens" not in body.get("thinking", {}), "budget_tokens is not supported")
        _require(body.get("max_tokens", 0) > 0, "max_tokens is required")
        _require(turns and turns[0]["role"] == turns[-1]["role"] == "user", "prefill is not supported")
        _require(all(re.fullmatch(r"[\w-]{1,128}", tool["name"]) for tool in tools), "bad tool name")
        _require(all(tool["input_schema"].get("type") == "object" for tool in tools), "bad input_schema")
        blocks = [*_blocks(body.get("system")), *(b for turn in turns for b in _blocks(turn["content"]))]
        _require(all(b["text"].strip() for b in blocks if b["type"] == "text"), "blank text block")
        _require(sum("cache_control" in b for b in [body, *tools, *blocks]) <= 4, "over four breakpoints")
        waiting = []
        for index, turn in enumerate(turns):
            content = _blocks(turn["content"])
            _require(content, "empty message")
            _require(content[-1]["type"] != "thinking", "a message must not end in thinking")
            answered = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
            _require(sorted(answered) == sorted(waiting), "each tool_use needs one tool_result, next")
            waiting = [block["id"] for block in content if block["type"] == "tool_use"]
            if turn["role"] == "assistant" and not isinstance(turn["content"], str):
                signature = self._signature(body, turns[:index], content[1:])
                _require(
                    content[0].get("signature") == signature, "thinking, or what came before it, changed"
                )

    def _signature(self, body, earlier, content):
        return _digest(body.get("tools"), body.get("system"), earlier, content)

    def reply(self, body, answer):
        content = [{"type": "text", "text": answer.text}] if answer.text else []
        for name, arguments in answer.calls:
            given = {} if isinstance(arguments, str) else arguments
            content.append({"type": "tool_use", "id": next(self._ids), "name": name, "input": given})
        if content or answer.thinking:
            signature = self._signature(body, body["messages"], content)
            content.insert(0, {"type": "thinking", "thinking": "Hmm.", "signature": signature})
        prefix = [*body.get("tools", []), *_blocks(body.get("system"))]
        marked = [index + 1 for index, block in enumerate(prefix) if "cache_control" in block]
        read, written = self._cached(prefix[: marked[-1]]) if marked else (0, 0)
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": answer.stop or ("tool_use" if answer.calls else "end_turn"),
            "usage": {
                "input_tokens": count_tokens(prefix) + count_tokens(body["messages"]) - read - written,
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": written,
                "output_tokens": count_tokens([answer.text, answer.calls]),
            },
        }

    def error(self, failure):
        kinds = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error"}
        error = {"type": kinds.get(failure.status, "api_error"), "message": failure.message}
        if failure.code:
            error["details"] = {"error_code": failure.code}
        return {"type": "error", "error": error}


class OpenAIWire(_Wire):
    def read(self, body, headers):
        def said_by(role):
            return [turn["content"] for turn in body["messages"] if turn["role"] == role]

        tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in body.get("tools", [])}
        return Request(
            "openai", body, headers, "".join(said_by("system")), said_by("user"), said_by("tool"), tools
        )

    def check(self, body):
        _require(body.get("tools") != [], "tools must not be empty")
        _require("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
        waiting = set()
        for turn in body["messages"]:
            if turn["role"] == "tool":
                _require(turn["tool_call_id"] in waiting, "a tool message answers no call")
                waiting.remove(turn["tool_call_id"])
                continue
            _require(not waiting, "each tool call needs a tool message, next")
            _require(turn.get("tool_calls") != [], "tool_calls must not be empty")
            _require(turn.get("content") is not None or turn.get("tool_calls"), "a message needs content")
            for call in turn.get("tool_calls", []):
                _require(_is_json(call["function"]["arguments"]), "a replayed call's arguments are not JSON")
                waiting.add(call["id"])
        _require(not waiting, "each tool call needs a tool message, next")

    def reply(self, body, answer):
        message = {"role": "assistant", "content": answer.text or None, "refusal": None, "tool_calls": []}
        if answer.stop == "refusal":
            message.update(content=None, refusal=answer.text)
        for name, arguments in answer.calls:
            function = {
                "name": name,
                "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
            }
            message["tool_calls"].append({"id": next(self._ids), "type": "function", "function": function})
        cut = answer.stop in ("max_tokens", "model_context_window_exceeded")
        finish = "length" if cut else "tool_calls" if answer.calls else "stop"
        system = [turn for turn in body["messages"] if turn["role"] == "system"]
        prefix = [*body.get("tools", []), *system]
        prompt = count_tokens(prefix) + count_tokens(body["messages"][len(system) :])
        output = count_tokens([answer.text, answer.calls])
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": prompt,
                "completion_tokens": output,
                "completion_tokens_details": {"reasoning_tokens": answer.thinking},
                "total_tokens": prompt + output,
                "prompt_tokens_details": {"cached_tokens": self._cached(prefix)[0]},
            },
        }

    def error(self, failure):
        code = "insufficient_quota" if "spend_limit" in (failure.code or "") else failure.code
        return {"error": {"message": failure.message, "type": "error", "param": None, "code": code}}


class ResponsesWire(OpenAIWire):
    """It stores nothing, so reasoning must come back whole."""

    def read(self, body, headers):
        def said_by(*roles):
            turns = [_blocks(item["content"]) for item in _items(body) if item.get("role") in roles]
            return ["".join(part["text"] for part in turn) for turn in turns]

        return Request(
            "openai-responses",
            body,
            headers,
            "".join([body.get("instructions") or "", *said_by("system", "developer")]),
            said_by("user"),
            [item["output"] for item in _items(body) if item.get("type") == "function_call_output"],
            {tool.get("name"): tool.get("parameters") for tool in body.get("tools", [])},
        )

    def check(self, body):
        _require(not {"messages", "max_tokens"} & set(body), "a parameter of Chat Completions")
        _require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens must be at least 16")
        _require("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
        for tool in body.get("tools", []):
            _require(tool["type"] == "function" and "name" in tool, "a tool's name is not nested")
            closed = tool["parameters"].get("additionalProperties") is False
            _require(closed or not tool.get("strict"), "a strict schema allows no other properties")
        items, waiting = _items(body), set()
        for item, following in itertools.zip_longest(items, items[1:], fillvalue={}):
            if item.get("type") == "function_call":
                waiting.add(item["call_id"])
            elif item.get("type") == "function_call_output":
                _require(item["call_id"] in waiting, "an output answers no call")
                waiting.remove(item["call_id"])
            elif item.get("type") == "reasoning":
                _require(item.get("encrypted_content") == _digest(item["id"]), "reasoning was not stored")
                _require(following.get("id") == f"after_{item['id']}", "reasoning needs its following item")
        _require(not waiting, "each function call needs an output")
        ids = {item.get("id") for item in items}
        leaders = {each.removeprefix("after_") for each in ids if each and each.startswith("after_")}
        _require(leaders <= ids, "an item came without its reasoning")

    def reply(self, body, answer):
        output = []
        if answer.text:
            part = {"type": "output_text", "text": answer.text, "annotations": []}
            content = [{"type": "refusal", "refusal": answer.text} if answer.stop == "refusal" else part]
            output.append({"type": "message", "role": "assistant", "status": "completed", "content": content})
        for name, given in answer.calls:
            arguments = given if isinstance(given, str) else json.dumps(given)
            call = {"call_id": next(self._ids), "name": name, "arguments": arguments}
            output.append({"type": "function_call", "status": "completed", **call})
        thought = f"rs_{next(self._ids)}"
        for position, item in enumerate(output):
            item["id"] = f"item_{next(self._ids)}" if position else f"after_{thought}"
        if output or answer.thinking:
            sealed = {"id": thought, "summary": [], "encrypted_content": _digest(thought)}
            output.insert(0, {"type": "reasoning", **sealed})
        cut = answer.stop in ("max_tokens", "model_context_window_exceeded")
        prefix = [*body.get("tools", []), body.get("instructions")]
        prompt = count_tokens(prefix) + count_tokens(body["input"])
        written = count_tokens([answer.text, answer.calls])
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 0,
            "model": body["model"],
            "status": "incomplete" if cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
            "error": None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": body.get("tool_choice", "auto"),
            "tools": body.get("tools", []),
            "usage": {
                "input_tokens": prompt,
                "input_tokens_details": {"cached_tokens": self._cached(prefix)[0], "cache_write_tokens": 0},
                "output_tokens": written,
                "output_tokens_details": {"reasoning_tokens": answer.thinking},
                "total_tokens": prompt + written,
            },
        }


def _items(body):
    return [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]


def _is_json(text):
    try:
        json.loads(text)
    except (ValueError, TypeError):
        return False
    return True
