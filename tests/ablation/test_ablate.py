"""`ablate` as a user runs it, with the real SDKs against a loopback provider."""

import csv
import json
import shutil

import pytest

from support.ablation import LISTED, choose, outcomes, request_of, wise
from support.provider import (
    APIS,
    Provider,
    call,
    overloaded,
    rate_limited,
    refusal,
    say,
    truncated,
)


def test_the_demo_needs_no_key_and_every_output_calls_the_stand_in_a_proxy(bench):
    result = bench.command("ablate", "--demo", "--out", "out")
    assert result.status == 0
    arms = bench.arms()
    assert list(arms) == ["all-on", "default", "all-off", "names", "retrieval", "auto"]
    assert len(bench.records()) == 6 * bench.summary()["tasks"] >= 6 * 60
    for arm in arms.values():
        assert arm["accuracy"]["low"] > 0.2, "far above guessing among 14"
        assert arm["usage"] is arm["latency"] is arm["tool_calls"] is None
    assert arms["all-on"]["tokens"]["system"] > arms["default"]["tokens"]["system"]
    assert all(record["proxy"] and not record["trace"]["steps"] for record in bench.records())
    files = ("results.jsonl", "summary.json", "summary.csv", "results.csv", "report.html")
    for text in [result.out, *((bench.out / name).read_text(encoding="utf-8") for name in files)]:
        assert "proxy" in text and "shares its scorer with retrieval" in " ".join(text.split())


@pytest.mark.parametrize("api", APIS)
def test_each_kind_of_miss_is_apart_and_a_providers_failure_is_none_of_them(bench, api):
    script = [
        *(rate_limited(), overloaded(), choose("coach")),
        *(call("load_skill", skill="video"), choose("video")),
        choose("none"),
        choose("video"),
        *[overloaded()] * 4,
        refusal(),
        *[truncated(say("The best skill is"))] * 2,
        *(say("Hello!"), say("Hello again!")),
    ]
    with Provider(*script) as provider:
        result = bench.ablate(*LISTED, "--trials", "2", provider=provider, api=api)
    arm = bench.arms()["all-off"]
    assert outcomes(arm) == {
        "correct": 2,
        "misroute": 1,
        "discovery_failure": 1,
        "false_fire": 1,
        "declined": 2,
        "error": 1,
    }
    assert arm["accuracy"]["mean"] == pytest.approx((1 + 0 + 0 + 0.5) / 4)
    assert arm["tool_calls"] == pytest.approx({"choose_skill": 0.8, "load_skill": 0.2, "total": 1.0})
    assert {"gold": ["captions"], "avoid": [], "choice": "video", "outcome": "misroute", "count": 1} in arm[
        "confusion"
    ]
    assert result.status == 0 and "529" in result.out


def test_tokens_money_and_the_cache_are_accounted_for(bench):
    bench.set_prices(input=2, output=10, cache_read=0.2, cache_write=2.5)
    with Provider(respond=wise) as provider:
        bench.ablate("--mode", "all-on,auto", "--concurrency", "3", provider=provider)
    for name, arm in bench.arms().items():
        usages = [r["trace"]["steps"][0]["usage"] for r in bench.records() if r["arm"] == name]
        assert arm["usage"]["input"] * 4 == sum(
            u["input"] + u["cache_read"] + u["cache_write"] for u in usages
        )
        assert arm["usage"]["cached_input"] * 4 == 3 * usages[0]["cache_write"] > 0
        assert (arm["latency"]["cold"]["cells"], arm["latency"]["warm"]["cells"]) == (1, 3)
        tokens = arm["tokens"]
        assert len(tokens["skills"]) == 3 and min(tokens["skills"].values()) > tokens["overhead"]
        assert tokens["planner"] > 0
    usages = [step["usage"] for record in bench.records() for step in record["trace"]["steps"]]
    bill = sum(
        2 * u["input"] + 10 * u["output"] + 0.2 * u["cache_read"] + 2.5 * u["cache_write"] for u in usages
    )
    assert bench.summary()["cost"] == pytest.approx(bill / 1e6)
    assert ["search_skills" in request.tools for request in provider.requests] == [False] * 4 + [True] * 4


def test_lexical_competition_is_found_and_named(bench):
    def drawn_by_inline_text(request):
        is_default = "### video" in request.system and "### coach" not in request.system
        return choose("video") if is_default and "rep" in request_of(request) else wise(request)

    with Provider(respond=drawn_by_inline_text) as provider:
        result = bench.ablate("--mode", "all-on,default,all-off", provider=provider)
    [setback] = bench.summary()["worse_with_more_exposure"]
    assert (setback["task"], setback["more"], setback["less"]) == ("coach", "default", "all-off")
    assert (setback["choice"], setback["competition"]) == ("video", True)
    gap = bench.summary()["differences"][0]
    assert (gap["arm"], gap["against"], gap["mean"]) == ("all-on", "default", 0.25)
    assert "too few tasks to tell" in result.out


def test_the_greatest_setback_comes_first_with_its_figures(bench):
    right = [choose(skill) for skill in ("coach", "captions", "video", "none")]
    inline = [choose("video"), right[1], choose("none"), right[3], *right[:2], choose("none"), right[3]]
    with Provider(*inline, respond=wise) as provider:
        result = bench.ablate("--mode", "all-on,all-off", "--trials", "2", provider=provider)
    assert [loss["task"] for loss in bench.summary()["worse_with_more_exposure"]] == ["video", "coach"]
    assert "coach all-on (50%) all-off (100%) video" in " ".join(result.out.split())


def test_the_result_comes_first_and_each_miss_has_its_evidence(bench):
    def needs_descriptions(request):
        if "Thanks" in request_of(request) or "Make subtitles" in request.system:
            return choose("video") if "Thanks" in request_of(request) else wise(request)
        return choose("video") if "subtitles" in request_of(request) else wise(request)

    with Provider(respond=needs_descriptions) as provider:
        result = bench.ablate("--mode", "all-off,names", provider=provider)
    summary, (listed, names) = bench.summary(), bench.arms().values()
    assert summary["result"] == (
        "With this model, all-off did best, with 75% of 4 tasks right "
        f"at {listed['total_tokens']:,.0f} tokens a task, "
        f"against 50% at {names['total_tokens']:,.0f} for names (too few tasks to tell)."
    )
    assert " ".join(result.out.split()).startswith(summary["result"])
    assert listed["total_tokens"] == listed["usage"]["input"] + listed["usage"]["output"]

    miss, *fires = summary["misses"]
    assert (miss["task"], miss["arm"], miss["cause"]) == ("captions", "names", "passed_over")
    assert (miss["gold"]["rank"], set(miss["gold"]["words"])) == (1, {"subtitles", "clip"})
    assert miss["gold"]["confidence"] > miss["choice"]["confidence"]
    assert (miss["choice"]["skill"], miss["choice"]["surface"], miss["choice"]["words"]) == (
        "video",
        "named",
        [],
    )
    assert [(fire["task"], fire["cause"], fire["gold"]) for fire in fires] == [
        ("chat", "own_choice", None)
    ] * 2

    waste = {"tasks": 1, "suggested": 0, "cells": 1, "false_fires": 1, "turn": 0}
    assert names["no_skill"] == waste | {"system": names["tokens"]["system"]}
    assert listed["surfaces"] == {"inline": 0, "listed": 3, "named": 0} and names["surfaces"]["named"] > 1


def test_a_miss_is_put_down_to_the_prompt_before_the_planner(bench):
    bench.edit_suite('["captions"]', '["video"]')
    with Provider(respond=wise) as provider:
        bench.ablate("--mode", "all-off,names,retrieval", provider=provider)
    causes = {miss["arm"]: miss["cause"] for miss in bench.summary()["misses"]}
    assert causes == {"all-off": "outranked", "names": "suggested", "retrieval": "not_shown"}


def test_a_name_is_less_exposure_than_a_description(bench):
    with Provider(*[choose("video")] * 4, respond=wise) as provider:
        bench.ablate("--mode", "all-off,names", provider=provider)
    lost = [
        (loss["task"], loss["more"], loss["less"]) for loss in bench.summary()["worse_with_more_exposure"]
    ]
    assert ("chat", "all-off", "names") in lost


def test_an_arm_over_its_budget_is_reported_and_not_run(bench):
    with Provider(respond=wise) as provider:
        result = bench.ablate("--mode", "all-on", "--budget", "300", "--budget", "9000", provider=provider)
    arms = bench.arms()
    assert (arms["all-on budget=300"]["fits"], arms["all-on budget=9000"]["fits"]) == (False, True)
    assert {record["arm"] for record in bench.records()} == {"all-on budget=9000"}
    assert len(provider.requests) == 4 and "does not fit" in result.out


def test_arms_with_identical_prompts_are_labelled(bench):
    shutil.rmtree(bench.skills / "coach/templates")
    result = bench.ablate("--mode", "all-on,default,all-off")
    assert [arm["identical_to"] for arm in bench.arms().values()] == [["default"], ["all-on"], []]
    assert result.out.count("has prompts identical") == result.out.count("identical prompts") == 1


def test_the_result_does_not_set_an_arm_against_its_own_prompts(bench):
    shutil.rmtree(bench.skills / "coach/templates")
    with Provider(respond=wise) as provider:
        bench.ablate("--mode", "all-on,default", provider=provider)
    assert "all-on got 100% of 4 tasks right" in bench.summary()["result"]


def test_trigger_files_inside_a_library_are_a_suite(bench):
    queries = {"Add subtitles to the clip": True, "Coach the rep on this sales call": False}
    evals = [{"query": query, "should_trigger": fires} for query, fires in queries.items()]
    document = json.dumps({"skill_name": " captions ", "evals": evals})
    (bench.skills / "captions/triggers.json").write_text(document, encoding="utf-8")
    with Provider(respond=choose("captions")) as provider:
        arguments = bench.arguments(*LISTED, provider=provider)
        bench.command("ablate", "skills", *arguments[2:])
    assert [record["outcome"] for record in bench.records()] == ["correct", "false_fire"]


def test_every_size_runs_every_task_with_its_gold_skill_present(bench):
    with Provider(respond=wise) as provider:
        bench.ablate(*LISTED, "--size", "2", "--size", "99", provider=provider)
    assert [request.system.count("\n- ") for request in provider.requests] == [2] * 4 + [3] * 4
    assert [(arm["size"], arm["accuracy"]["mean"]) for arm in bench.arms().values()] == [(2, 1), (3, 1)]
    assert bench.ablate("--mode", "retrieval", "--size", "1", "--out", "ranked").status == 0
    assert all(len(record["trace"]["seen"]) <= 1 for record in bench.records("ranked"))


def test_a_server_without_a_model_is_not_taken_for_a_run_of_the_stand_in(bench):
    with Provider() as provider:
        result = bench.ablate("--base-url", provider.url)
    assert result.status == 2 and "--model" in result.err


def test_a_dry_run_sends_and_writes_nothing_and_does_not_promise_too_little(bench):
    bench.set_prices(input=2, output=10, cache_read=0.2)
    with Provider(respond=wise) as provider:
        estimate = json.loads(bench.ablate("--dry-run", "--json", provider=provider).out)
        assert not provider.requests and not bench.out.exists()
        said = bench.ablate(provider=provider).err
        assert "To run: 24 cells on " in said
        assert f"about {sum(arm['input'] for arm in estimate['arms']):,} tokens in ($" in said
        assert "To run" not in bench.ablate(provider=provider).err
        assert "0 of 24 cells" in bench.ablate("--dry-run", provider=provider).out
    assert estimate["pending"] == 24
    assert bench.summary()["cost"] < estimate["cost"] < estimate["cost_uncached"]


@pytest.mark.parametrize(("old", "new"), [('["captions"]', '["caption"]'), ('"id": "captions",', "oops")])
def test_a_bad_row_is_named_before_anything_is_spent(bench, old, new):
    bench.edit_suite(old, new)
    with Provider() as provider:
        result = bench.ablate(provider=provider)
    assert result.status == 2 and "suite.jsonl, line 2" in result.err
    assert not bench.out.exists()


def test_users_text_stays_text_in_csv_and_the_terminal(bench):
    bench.edit_suite('"id": "chat", "prompt": "', '"id": "[/red]\\u001b[2J", "prompt": "=cmd()')
    with Provider(respond=lambda r: choose("video") if "###" in r.system else wise(r)) as provider:
        result = bench.ablate("--mode", "all-on,all-off", provider=provider)
    assert "[/red]" in result.out and "\x1b" not in result.out
    with (bench.out / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.DictReader(file))[3]["prompt"].startswith("'=cmd()")
