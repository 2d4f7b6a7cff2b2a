import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from skillsurface import models
from skillsurface.errors import ProviderError
from skillsurface.models import Tool, ToolResult, ToolResults, Usage, UserMessage, ask
from support.provider import Answer, Provider, Raw, call, malformed, parallel, refusal, say, truncated

TOOLS = [Tool("load", "Load a skill.", {"type": "object", "properties": {"id": {"type": "string"}}})]
LONG_SYSTEM = "Skills are listed here. " * 200


def answered(reply):
    return ToolResults(tuple(ToolResult(c.id, c.error or "ok", bool(c.error)) for c in reply.tool_calls))


def test_a_question_gets_its_text_and_usage(api):
    with Provider(say("Bonjour")) as provider:
        model = provider.connect(api, "llama3:8b")
        reply = ask(model, "Be French.", "Hello", max_tokens=50)
    (request,) = provider.requests
    assert (model.name, request.body["model"], request.max_tokens) == (
        f"{api}:llama3:8b",
        "llama3:8b",
        50,
    )
    assert (request.system, request.user_texts, request.tools) == ("Be French.", ["Hello"], {})
    assert (reply.text, reply.stop, reply.tool_calls, reply.attempts) == ("Bonjour", "end", (), 1)
    assert min(reply.usage.input, reply.usage.output, reply.seconds) > 0


def test_parallel_calls_are_all_answered_and_history_only_grows(api):
    with Provider(parallel(call("load", id="a"), call("load", id="字幕")), say("Done")) as provider:
        model, messages = provider.connect(api), [UserMessage("Go")]
        reply = model.chat("System", messages, TOOLS, require_tool=True)
        assert model.chat("System", [*messages, reply, answered(reply)], TOOLS).text == "Done"
    assert (reply.stop, [c.arguments["id"] for c in reply.tool_calls]) == ("tool_use", ["a", "字幕"])
    first, second = provider.requests
    before, after = (request.body.get("messages") or request.body["input"] for request in (first, second))
    assert after[: len(before)] == before
    assert second.tool_results == ["ok", "ok"]


@pytest.mark.parametrize("edit", ["thinking", "system", "unanswered"])
def test_the_test_server_does_enforce_its_rules(edit):
    with pytest.raises(AssertionError), Provider(call("load", id="a"), say("Done")) as provider:
        model = provider.connect("anthropic")
        reply = model.chat("System", [UserMessage("Go")], TOOLS)
        replayed = replace(reply, content=reply.content[1:]) if edit == "thinking" else reply
        last = UserMessage("And?") if edit == "unanswered" else answered(reply)
        with pytest.raises(ProviderError, match="HTTP 400"):
            model.chat("Other" if edit == "system" else "System", [UserMessage("Go"), replayed, last], TOOLS)


@pytest.mark.parametrize(
    "answer", [malformed("load"), malformed("load", "[1]"), truncated(call("load", id="a"))]
)
def test_a_call_that_must_not_run_says_so_and_the_conversation_goes_on(api, answer):
    with Provider(answer, say("Sorry")) as provider:
        model = provider.connect(api)
        reply = model.chat("", [UserMessage("Go")], TOOLS)
        assert reply.tool_calls[0].error
        assert model.chat("", [UserMessage("Go"), reply, answered(reply)], TOOLS).text == "Sorry"


@pytest.mark.parametrize(
    ("answer", "stop"),
    [
        (refusal("No."), "refusal"),
        (truncated(say("No.")), "truncated"),
        (Answer("No.", stop="model_context_window_exceeded"), "truncated"),
        (Answer("No.", stop="stop_sequence"), "end"),
    ],
)
def test_stop_reasons_are_the_same_for_all(api, answer, stop):
    with Provider(answer) as provider:
        reply = ask(provider.connect(api), "", "Go")
    assert (reply.stop, reply.text) == (stop, "No.")


def test_blank_and_unencodable_text_can_be_sent(api):
    with Provider(say(""), say("Fine")) as provider:
        model = provider.connect(api)
        empty = ask(model, " ", " ")
        assert model.chat(" ", [UserMessage(" "), empty, UserMessage("caf\udce9")]).text == "Fine"
    assert provider.requests[1].user_texts[-1] == "caf?"


def test_the_system_prompt_is_cached_across_tasks(api):
    with Provider(respond="Yes") as provider:
        model = provider.connect(api)
        cold, warm = (model.chat(LONG_SYSTEM, [UserMessage(task)], TOOLS).usage for task in ("one", "two"))
    assert cold.cache_read == warm.cache_write == 0
    assert warm.cache_read > 1900 > 50 > warm.input
    assert cold.total_input == warm.total_input
    assert cold.cache_write == (warm.cache_read if api == "anthropic" else 0)


def test_a_loose_compatible_server_is_understood():
    message = {"content": [{"type": "text", "text": "Hm"}], "reasoning_content": "Why not"}
    message["tool_calls"] = [{"function": {"name": "load", "arguments": {"id": "a"}}}]
    with Provider(Raw(json.dumps({"choices": [{"message": message}]})), say("Done")) as provider:
        model = provider.connect("openai")
        reply = model.chat("", [UserMessage("Go")], TOOLS)
        model.chat("", [UserMessage("Go"), reply, answered(reply)], TOOLS)
    assert (reply.text, reply.stop, reply.usage) == ("Hm", "tool_use", Usage())
    assert reply.tool_calls[0].arguments == {"id": "a"}
    assert provider.requests[1].body["messages"][1]["reasoning_content"] == "Why not"


@pytest.mark.parametrize(
    ("content", "text"),
    [("<think>Hm.\n</think>\n\nYes.", "Yes."), ("<think>Cut o", ""), ("Write <think>.", "Write <think>.")],
)
def test_thinking_is_no_part_of_the_text(content, text):
    with Provider(say(content)) as provider:
        reply = provider.connect("openai").chat("", [UserMessage("Go")], TOOLS)
    assert (reply.text, reply.thought) == (text, text != content)


def test_a_reply_of_thinking_alone_is_not_replayed(api):
    with Provider(Answer("Yes", thinking=500), say("Yes")) as provider:
        model = provider.connect(api)
        cut = ask(model, "", "Go", max_tokens=1)
        assert (cut.stop, cut.thought, cut.text) == ("truncated", True, "")
        assert model.chat("", [UserMessage("Go"), cut, UserMessage("Again")]).text == "Yes"


def test_openai_is_asked_to_store_nothing_and_a_failed_response_is_an_error():
    failed = {"status": "failed", "output": [], "error": {"code": "server_error", "message": "It broke."}}
    with Provider(Raw(json.dumps(failed))) as provider, pytest.raises(ProviderError, match="It broke"):
        ask(provider.connect("openai-responses"), "", "Go")
    assert provider.requests[0].body["store"] is False


def test_one_client_serves_many_threads(api):
    tasks = [f"task {number}" for number in range(12)]
    with Provider(respond=lambda request: request.user_texts[0]) as provider, ThreadPoolExecutor(4) as pool:
        model = provider.connect(api)
        assert list(pool.map(lambda task: ask(model, "", task).text, tasks)) == tasks


def test_the_counter_leaves_out_framing_and_asks_once():
    with Provider() as provider:
        counter = models.anthropic_counter("claude-test", provider.url)
        assert [counter.count(text) for text in ("x" * 100, "x" * 100, "", "\n")] == [40, 40, 0, 1]
    assert counter.name == "anthropic:claude-test"
    assert provider.counted == [".", "x" * 100, "\n."]
