"""An ablation that stops, and what may change before it goes on."""

import _thread
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from skillsurface.ablation.runner import MAX_ERRORS_IN_A_ROW
from skillsurface.planner import prompts as opening
from skillsurface.settings import user_file
from support.ablation import LISTED, choose, outcomes, wise
from support.provider import (
    Answer,
    Failure,
    Provider,
    hang,
    spend_cap,
)

SAMPLE = Path(__file__).parents[1] / "fixtures/formats/ablation-v1"


def test_ctrl_c_keeps_finished_cells_and_writes_the_reports(bench):
    def interrupt(request):
        _thread.interrupt_main()
        return hang()

    with Provider(choose("coach"), respond=interrupt) as provider:
        result = bench.ablate(*LISTED, provider=provider)
    assert (result.status, bench.summary()["pending"]) == (130, 3)
    assert outcomes(bench.arms()["all-off"]) == {"correct": 1}


def test_a_killed_run_resumes_without_paying_twice(bench):
    with Provider(choose("coach"), choose("captions"), hang(), respond=wise) as provider:
        arguments = bench.arguments(*LISTED, provider=provider, api="openai")
        code = "from skillsurface.cli.main import main; main()"
        with subprocess.Popen([sys.executable, "-c", code, *arguments]) as process:
            while len(provider.requests) < 3 and process.poll() is None:
                time.sleep(0.02)
            rival = bench.command(*arguments)
            process.kill()
        assert rival.status == 2 and "Another run" in rival.err
        with (bench.out / "results.jsonl").open("a", encoding="utf-8") as file:
            file.write('{"version": 1, "arm": "all-o')
        assert bench.command(*arguments).status == bench.command(*arguments).status == 0
    assert len(provider.requests) == 3 + 2
    assert [record["outcome"] for record in bench.records()] == ["correct"] * 4


def test_a_run_may_grow_and_its_errors_are_tried_again(bench):
    with Provider(Failure(400, "Bad luck."), respond=wise) as provider:
        bench.ablate(*LISTED, provider=provider)
        assert bench.summary()["pending"] == 1
        bench.ablate("--mode", "all-off,default", "--trials", "2", provider=provider)
    assert len(provider.requests) == 1 + 16
    assert [outcomes(arm) for arm in bench.arms().values()] == [{"correct": 8}] * 2


CHANGES = {
    "library_version": lambda bench: bench.add_skill("extra", "Something new."),
    "format": lambda bench: Path("skillsurface.toml").write_text('format = "xml"', encoding="utf-8"),
    "has the arm": lambda bench: Path("skillsurface.toml").write_text("budget = 9000", encoding="utf-8"),
    "line 1 has been edited": lambda bench: bench.edit_suite("the rep", "the seller"),
    "has the task 'chat'": lambda bench: bench.edit_suite('"chat"', '"talk"'),
}


@pytest.mark.parametrize("cause", CHANGES)
def test_a_changed_run_is_refused_and_nothing_is_lost(bench, cause):
    bench.ablate(*LISTED)
    before = {file: file.read_bytes() for file in bench.out.glob("[!.]*.*")}
    CHANGES[cause](bench)
    result = bench.ablate(*LISTED)
    assert result.status == 2 and cause in result.err
    assert before == {file: file.read_bytes() for file in bench.out.glob("[!.]*.*")}


def test_the_server_is_one_setting_however_it_is_given(bench, monkeypatch):
    flags = (*LISTED, "--model", "openai:test")
    with Provider(respond=wise) as first, Provider() as second:
        monkeypatch.setenv("OPENAI_BASE_URL", first.url)
        assert bench.ablate(*flags).status == 0
        assert bench.ablate(*flags, "--base-url", first.url.replace("//", "//me:pw@") + "/v1/").status == 0
        monkeypatch.setenv("OPENAI_BASE_URL", second.url)
        assert "another base_url" in bench.ablate(*flags).err
    assert (len(first.requests), len(second.requests)) == (4, 0)


def test_each_request_can_be_rebuilt_from_the_folder_and_new_wording_is_refused(bench, monkeypatch):
    with Provider(respond=wise) as provider:
        bench.ablate("--mode", "all-off,retrieval", provider=provider)
        for record, request in zip(bench.records(), provider.requests, strict=True):
            text = (bench.out / record["briefing"]).read_text("utf-8").replace("{task}", record["prompt"])
            for part in filter(record.get, ("system", "turn")):
                text = text.replace(f"{{{part}}}", (bench.out / record[part]).read_text("utf-8"))
            *tools, rest = text.split("\n", len(request.tools))
            assert {tool["name"]: tool["parameters"] for tool in map(json.loads, tools)} == request.tools
            assert rest == request.text
        monkeypatch.setattr(opening, "_ROLE", opening._ROLE.replace("pick", "name"))
        assert "has changed since" in bench.ablate("--mode", "all-off,retrieval", provider=provider).err


def test_a_file_that_no_ablation_wrote_is_not_replaced(bench):
    bench.out.mkdir()
    (bench.out / "results.csv").write_text("prompt,gold\nAdd subtitles,captions\n", encoding="utf-8")
    result = bench.command("ablate", "out/results.csv", "--skills", "skills", "--out", "out")
    assert result.status == 2 and "results.csv is not from an ablation" in result.err
    assert [file.read_text("utf-8")[:11] for file in bench.out.iterdir()] == ["prompt,gold"]


def test_a_proxys_cells_are_never_mixed_with_a_models(bench):
    bench.ablate(*LISTED)
    with Provider() as provider:
        result = bench.ablate(*LISTED, provider=provider)
    assert result.status == 2 and 'model was "stand-in"' in result.err


def test_a_wrong_key_or_model_stops_at_once_and_the_mended_command_runs(bench, monkeypatch):
    with Provider(respond=wise, key="right-key-1234", known_models=["test"]) as provider:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "wrong-key-1234")
        result = bench.ablate(*LISTED, "--concurrency", "4", provider=provider)
        assert (result.status, len(provider.requests)) == (2, 1) and "ANTHROPIC_API_KEY" in result.err
        monkeypatch.setenv("ANTHROPIC_API_KEY", "right-key-1234")
        assert bench.ablate(*LISTED, "--model", "anthropic:typo", provider=provider).status == 2
        assert bench.ablate(*LISTED, provider=provider).status == 0
    assert not any(b"key-1234" in file.read_bytes() for file in bench.out.rglob("*.*"))


def test_the_providers_spend_cap_stops_the_run_and_keeps_finished_cells(bench):
    with Provider(choose("coach"), spend_cap()) as provider:
        result = bench.ablate("--mode", "all-off,default", provider=provider)
    assert (result.status, len(provider.requests)) == (2, 2)
    assert outcomes(bench.arms()["all-off"]) == {"correct": 1, "error": 1}
    assert "spend cap" in (bench.out / "report.html").read_text(encoding="utf-8")


def test_max_cost_holds_under_concurrency_and_across_resumes(bench):
    flags = (*LISTED, "--trials", "10", "--concurrency", "8", "--max-cost")
    with Provider(respond=lambda request: Answer(calls=wise(request).calls, delay=0.02)) as provider:
        assert str(user_file()) in bench.ablate(*flags, "0.1", provider=provider).err
        bench.set_prices(input=10, output=10)
        for _ in range(2):
            assert bench.ablate(*flags, "0.1", provider=provider).status == 1
            assert 0.08 < bench.summary()["cost"] <= 0.1
        assert bench.ablate(*flags, "5", provider=provider).status == 0
    assert len(provider.requests) == 40


def test_an_arm_that_only_fails_is_left_for_later(bench):
    with Provider(respond=Failure(400, "prompt is too long")) as provider:
        result = bench.ablate(*LISTED, "--trials", "5", provider=provider)
    assert (result.status, len(provider.requests)) == (1, MAX_ERRORS_IN_A_ROW)
    assert bench.arms()["all-off"]["accuracy"] is None


def test_format_1_resumes_and_a_newer_one_is_refused(bench):
    results = bench.out / "results.jsonl"
    sample = [json.loads(line) for line in (SAMPLE / "results.jsonl").read_bytes().splitlines()]
    with Provider(respond=wise) as provider:
        bench.ablate(*LISTED, provider=provider)
        # These follow today's wording and port, and say nothing of the format.
        today = {key: bench.records()[0][key] for key in ("library_version", "settings", "system", "framing")}
        results.write_text("".join(json.dumps(old | today) + "\n" for old in sample), encoding="utf-8")
        assert bench.ablate(*LISTED, provider=provider).status == 0
    assert len(provider.requests) == 4 + 2
    assert outcomes(bench.arms()["all-off"]) == {"correct": 3, "misroute": 1}
    results.write_bytes(results.read_bytes().replace(b'"version": 1', b'"version": 2'))
    assert "Upgrade" in bench.ablate(*LISTED).err
