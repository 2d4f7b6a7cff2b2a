import json
from pathlib import Path

import pytest

from skillsurface.errors import InputError
from skillsurface.planner import ModelPlanner, Trace
from skillsurface.settings import MODES
from support.provider import (
    Answer,
    Provider,
    call,
    hang,
    malformed,
    overloaded,
    parallel,
    rate_limited,
    refusal,
    say,
    spend_cap,
    truncated,
    wrong_key,
)

TASK = "Write up the decisions of this meeting."
SAMPLE = Path(__file__).parents[1] / "fixtures/formats/trace-v1/trace.json"


def choose(skill):
    return call("choose_skill", skill=skill)


def load_skill(skill):
    return call("load_skill", skill=skill)


@pytest.fixture
def plan(router, api):
    def run(*script, respond=None, mode="all-off", task=TASK, max_turns=6, **options):
        with Provider(*script, respond=respond) as provider:
            planner = ModelPlanner(provider.connect(api, **options), router, max_turns)
            return planner.plan(router.prompt(task, mode=mode), task), provider.requests

    return run


def test_it_loads_reads_and_commits(plan, router, api):
    read = call("read_skill_file", skill="minutes", path="templates/page.md")
    trace, requests = plan(load_skill("minutes"), read, choose("minutes"))
    assert (trace.choice, trace.ending, trace.loaded) == ("minutes", "committed", ("minutes",))
    assert (trace.planner, trace.proxy, trace.error, trace.tool_calls) == (f"{api}:test", False, None, 3)
    assert requests[-1].tool_results == [router.show("minutes"), "# Decisions"]
    assert trace.usage.output == sum(step.usage.output for step in trace.steps) > 0
    assert trace.seconds > trace.steps[0].seconds > 0
    assert Trace.from_json(json.loads(json.dumps(trace.to_json()))) == trace


@pytest.mark.parametrize("mode", MODES)
def test_the_prompt_arrives_whole_and_only_ranked_modes_can_search(plan, router, mode):
    _, (request,) = plan(choose("minutes"), mode=mode)
    _, (other,) = plan(choose("captions"), mode=mode, task="Fix my subtitles.")
    prompt = router.prompt(TASK, mode=mode)
    assert prompt.system in request.system
    assert prompt.message in request.user_texts[0]
    assert ("search_skills" in request.tools) == (mode in ("names", "retrieval", "auto"))
    assert (request.system, request.tools) == (other.system, other.tools)


@pytest.mark.parametrize("mode", MODES)
def test_the_tools_name_no_skill_that_the_system_prompt_hides(plan, mode):
    _, (request,) = plan(choose("none"), mode=mode)
    for name in ("captions", "invoices", "minutes", "deploy"):
        assert name not in json.dumps(request.tools) or name in request.system


def test_a_search_shows_skills_that_the_prompt_did_not(plan, searches):
    search = call("search_skills", query="write an invoice")
    trace, requests = plan(search, choose("invoices"), mode="retrieval", task="zzz")
    assert "invoices" not in requests[0].text
    assert "- invoices:" in requests[1].tool_results[0]
    assert trace.seen[0] == trace.choice == "invoices"
    assert searches == ["zzz", "write an invoice"]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (call("search_skills", query="meeting"), "No tool 'search_skills'"),
        (choose("minuts"), '("captions", "invoices", "minutes")'),
        (choose("deploy"), "No skill 'deploy'"),
        (choose(["minutes"]), 'takes "skill"'),
        (call("choose_skill"), 'takes "skill"'),
        (call("load_skill", name="minutes"), "skill"),
        (call("read_skill_file", skill="minutes", path="../../private.txt"), "no file"),
        (malformed("choose_skill"), "arguments"),
        (truncated(choose("captions")), "cut off"),
    ],
)
def test_a_mistake_is_explained_and_can_be_mended(plan, mistake, words):
    trace, requests = plan(mistake, choose("minutes"))
    assert trace.steps[0].calls[0].is_error
    assert words in requests[1].tool_results[0]
    assert (trace.choice, trace.loaded) == ("minutes", ())


def test_a_manual_skill_can_be_chosen_once_the_task_names_it(plan):
    assert plan(choose("deploy"), task="/skills:deploy now")[0].choice == "deploy"


def test_none_is_a_commitment_even_beside_a_skill_of_that_name(plan, root, load, api):
    trace, _ = plan(choose("None"))
    assert (trace.choice, trace.ending) == (None, "committed")
    (root / "none").mkdir()
    (root / "none/SKILL.md").write_text("---\nname: none\ndescription: Nothing.\n---\n", encoding="utf-8")
    router = load()
    with Provider(choose("none"), choose("(none)")) as provider:
        planner, prompt = ModelPlanner(provider.connect(api), router), router.prompt(TASK, mode="all-off")
        assert [planner.plan(prompt, TASK).choice for _ in range(2)] == ["none", None]
    assert '"(none)"' in provider.requests[0].user_texts[0]


def test_parallel_calls_run_in_order_and_the_first_commitment_stands(plan):
    loads = parallel(load_skill("captions"), load_skill("minutes"))
    trace, _ = plan(loads, parallel(choose("minutes"), choose("captions")))
    assert (trace.choice, trace.loaded, trace.tool_calls) == ("minutes", ("captions", "minutes"), 4)


def test_the_slash_command_loads_a_skill_too(plan, router):
    trace, requests = plan(say("I need /skills:minutes."), choose("minutes"))
    assert (requests[1].user_texts[-1], trace.loaded) == (router.show("minutes"), ("minutes",))


def test_a_repeating_model_meets_the_cap_and_gets_the_body_once(plan):
    trace, requests = plan(respond=load_skill("minutes"), max_turns=4)
    assert (trace.choice, trace.ending, len(requests)) == (None, "turn_cap", 4)
    assert requests[-1].text.count("Name the owner") == 1


def test_the_last_turn_is_announced(plan):
    _, requests = plan(load_skill("captions"), load_skill("minutes"), choose("minutes"), max_turns=3)
    assert ["Now call choose_skill" in result for result in requests[-1].tool_results] == [False, True]


@pytest.mark.parametrize(
    ("answer", "ending", "turns"),
    [(say("Here you are."), "answered", 2), (say(""), "answered", 2), (refusal(), "refused", 1)]
    + [(truncated(cut), "truncated", 2) for cut in (say("Here"), choose("minutes"))],
)
def test_a_model_that_never_commits_has_no_choice(plan, answer, ending, turns):
    trace, _ = plan(respond=answer)
    assert (trace.choice, trace.ending, len(trace.steps), trace.error) == (None, ending, turns, None)


def test_a_model_that_was_cut_off_while_thinking_gets_more_room(plan):
    trace, _ = plan(respond=Answer(calls=choose("minutes").calls, thinking=3000))
    assert (trace.choice, [step.stop for step in trace.steps]) == ("minutes", ["truncated", "tool_use"])


def test_a_model_that_rambles_gets_no_more_room(router):
    with Provider(respond=truncated(say("and so on, " * 50))) as provider:
        ModelPlanner(provider.connect("openai"), router).plan(router.prompt(TASK, mode="all-off"), TASK)
    assert [request.body["max_tokens"] for request in provider.requests] == [1024, 1024]


def test_text_or_a_pause_gets_another_turn(plan):
    trace, _ = plan(Answer("Hm", stop="pause_turn"), choose("minutes"))
    assert trace.choice == "minutes"


def test_retries_are_counted_but_are_not_steps(plan):
    trace, _ = plan(rate_limited(), overloaded(), choose("minutes"))
    assert (trace.choice, [step.attempts for step in trace.steps]) == ("minutes", [3])


@pytest.mark.parametrize(
    ("failure", "fatal"), [(overloaded(), False), (wrong_key(), True), (spend_cap(), True)]
)
def test_a_provider_failure_is_recorded_with_what_was_paid_for(plan, failure, fatal):
    trace, _ = plan(load_skill("minutes"), respond=failure)
    assert (trace.choice, trace.ending, trace.fatal, len(trace.steps)) == (None, "error", fatal, 1)
    assert f"HTTP {failure.status}" in trace.error
    assert trace.usage.total_input > 0


def test_a_time_out_is_an_error_and_not_a_miss(plan):
    trace, _ = plan(hang(), timeout=0.05, retries=0)
    assert (trace.ending, trace.fatal) == ("error", False)


def test_a_stored_trace_opens_and_a_newer_or_damaged_one_is_refused():
    stored = json.loads(SAMPLE.read_text(encoding="utf-8"))
    trace = Trace.from_json(stored)
    assert (trace.choice, trace.tool_calls, trace.usage.total_input) == ("minutes", 2, 1900)
    with pytest.raises(InputError, match="upgrade"):
        Trace.from_json({**stored, "version": 2})
    with pytest.raises(InputError, match="not a planner's trace"):
        Trace.from_json({**stored, "steps": [3]})
