import json
from pathlib import Path

import pytest

from skillsurface.cli.app import run
from skillsurface.errors import StoreError
from skillsurface.service import answers
from skillsurface.tasks import decisions, read_suite
from skillsurface.tasks.decisions import DecisionLog, Fired, as_suite, summarise
from support.folders import write_file
from support.http_contract import IDS, TRIM, refused, selected, shaped
from support.serving import serving

SAMPLE = Path(__file__).parents[1] / "fixtures/formats/decisions-v1/decisions.jsonl"
WEATHER = "forecast the weather for Oslo"


def test_the_log_shows_what_fires_and_exports_a_suite(live, settings, root, tmp_path, capsys):
    with serving(live, decisions=DecisionLog.open(settings)) as client:
        selected(client, TRIM)
        client.post("/v1/route/batch", json={"tasks": [TRIM, WEATHER]})
        client.post("/v1/prompt", json={"task": "do that again", "history": [TRIM]})
        client.post("/v1/prompt", json={"task": "read this invoice", "mode": "all-off"})  # nothing is ranked
        client.post("/v1/compare", json={"task": "read this invoice"})
        client.post("/v1/feedback", json={"task": WEATHER, "gold": []})
        summary = shaped(client.get("/v1/decisions"), answers.Decisions)
    assert [(f["id"], f["selected"]) for f in summary["fired"]] == [("video-trim", 3), ("Weather Report", 1)]
    assert set(summary["never_fired"]) == set(IDS) - {"video-trim", "Weather Report"}

    command = ["decisions", "--skills", str(root)]
    assert run([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["fired"] == summary["fired"]
    assert run(command) == 0
    assert "Never fired (6)" in capsys.readouterr().out
    for name in ("suite.jsonl", "suite.csv", "suite.yaml"):
        assert run([*command, "--export", str(tmp_path / name)]) == 0
        tasks = read_suite([tmp_path / name], lambda skill: live.router.library.get(skill).id)
        assert [(task.prompt, task.gold, task.extra["labelled_by"]) for task in tasks] == [
            (TRIM, ("video-trim",), "router"),
            (WEATHER, (), "feedback"),
        ]
    assert run([*command, "--export", str(tmp_path / "suite.csv")]) == 2
    assert "exists" in capsys.readouterr().err


def test_nothing_is_logged_unless_asked(live, root, tmp_path, capsys):
    with serving(live) as client:
        selected(client, TRIM)
        assert "--log-decisions" in refused(client.get("/v1/decisions"), 404)
    assert run(["decisions", "--skills", str(root)]) == 0
    assert "No decisions" in capsys.readouterr().out
    assert run(["decisions", "--skills", str(root), "--export", str(tmp_path / "suite.jsonl")]) == 2


def test_format_1_still_opens(live):
    log, library = DecisionLog(SAMPLE), live.router.library
    summary = summarise(log.read(), library)
    assert (summary.decisions, summary.abstained, summary.since) == (3, 1, "2026-12-25T07:30:00+00:00")
    assert summary.fired == (Fired("video-trim", 2, 2, "2026-12-25T07:30:05+00:00"),)
    suite = [(task.prompt, task.gold) for task in as_suite(log.read(), library)]
    assert suite == [("cut this clip", ("video-trim@trim",)), ("good morning", ())]


def test_a_damaged_line_costs_only_itself_and_a_newer_format_is_refused(tmp_path, caplog):
    path = write_file(tmp_path / "decisions.jsonl", b'{"prompt": 3}\n' + SAMPLE.read_bytes())
    assert len(list(DecisionLog(path).read())) == 3
    assert "line 1" in caplog.text
    with pytest.raises(StoreError, match="Upgrade"):
        list(DecisionLog(write_file(path, '{"version": 2}\n')).read())


def test_the_log_is_bounded(live, tmp_path, monkeypatch):
    monkeypatch.setattr(decisions, "MAX_FILE_BYTES", 100)
    log = DecisionLog(tmp_path / "decisions.jsonl")
    for task in ("first", "second", "x" * 9000):
        log.record(live.router.library, live.router.read(task), [])
        kept = list(log.read())
    assert [(len(decision.prompt), decision.whole) for decision in kept] == [(6, True), (8000, False)]


def test_a_log_that_cannot_be_written_warns_once(live, tmp_path, caplog):
    log = DecisionLog(write_file(tmp_path / "file", "") / "decisions.jsonl")
    for _ in range(2):
        log.record(live.router.library, live.router.read(TRIM), [])
        log.close()
    assert caplog.text.count("not being logged") == 1


def test_a_follow_up_that_selects_nothing_is_no_task_of_its_own(live, settings):
    log = DecisionLog.open(settings)
    with serving(live, decisions=log) as client:
        client.post("/v1/route", json={"task": "do that again", "history": ["thanks, that worked"]})
    assert [(decision.selected, decision.whole) for decision in log.read()] == [((), False)]
