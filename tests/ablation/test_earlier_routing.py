"""A baseline, ablations and a workspace that version 0.1.0 made, before routing changed."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from skillsurface.ablation.setup import _digest
from skillsurface.evolve.raw import Raw
from skillsurface.models import server_address
from support.ablation import choose
from support.folders import write_skill
from support.provider import Provider

SAMPLE = Path(__file__).parents[1] / "fixtures/formats/routing-1"
NOTICE = "routed differently"


def planner(request):
    asked = request.user_texts[0]
    claimed = "sticker for" in asked and "Use it for" in request.text
    return choose("none" if "joke" in asked else "labels" if claimed else "invoices")


@pytest.fixture
def command(bench, tmp_path, monkeypatch):
    shutil.rmtree(bench.skills)
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("SKILLSURFACE_ENCODER", "none")
    monkeypatch.setenv("SKILLSURFACE_SKILLS", "skills")
    return bench.command


def findings(result):
    found = json.loads(result.out)["findings"]
    return {
        (f["code"], f["evidence"]["tasks"][0]["id"]) for f in found if f["code"] in ("drift", "regression")
    }


def test_a_gate_blames_only_what_is_surely_the_users(command):
    gate = ("check", "gate.jsonl", "--baseline", "baseline.json", "--json")
    with Path("skills/labels/SKILL.md").open("a") as file:
        file.write("A harmless edit.\n")
    result = command(*gate)
    assert (result.status, findings(result)) == (0, {("drift", "refused")}) and NOTICE in result.err

    write_skill(Path("skills"), "bill-customer", *["Bill the customer for the order."] * 2)
    result = command(*gate)
    assert (result.status, findings(result)) == (1, {("drift", "refused"), ("regression", "bill")})

    assert command("check", "gate.jsonl", "--save-baseline", "baseline.json").status == 0
    assert NOTICE not in command(*gate).err


def test_an_ablation_keeps_what_still_holds_and_sets_the_rest_apart(command):
    results, old_summary = Path("ablation/results.jsonl"), Path("ablation/summary.json").read_bytes()
    with Provider(respond=planner) as provider:
        port = json.loads(old_summary)["settings"]["base_url"]
        old = results.read_text().replace(port, _digest(server_address("anthropic:test", provider.url)))
        results.write_text(old)
        flags = ("ablate", "short.jsonl", "--out", "ablation", "--mode", "all-off,retrieval", "--json")
        flags += ("--model", "anthropic:test", "--base-url", provider.url)
        assert NOTICE in command(*flags, "--dry-run").out
        for _ in range(2):
            result = command(*flags)
            assert result.status == 0 and NOTICE in result.err
        assert 'model was "anthropic:test"' in command(*flags, "--model", "anthropic:other").err
    assert ["search_skills" in request.tools for request in provider.requests] == [True] * 2
    assert json.loads(result.out)["not_comparable"] == [{"arm": "retrieval", "right": 2, "cells": 2}]
    assert results.read_text().startswith(old)
    assert Path("ablation/routing-1/summary.json").read_bytes() == old_summary
    assert "not comparable" in Path("ablation/report.html").read_text("utf-8")


@pytest.mark.parametrize("library_changed", [False, True])
def test_the_stand_ins_cells_are_all_made_again(command, library_changed):
    if library_changed:  # as an upgrade changes that of --demo
        write_skill(Path("skills"), "returns", "Take back a parcel.")
    summary = json.loads(command("ablate", "short.jsonl", "--out", "stand-in", "--json").out)
    assert summary["not_comparable"] == [{"arm": "all-off", "right": 2, "cells": 2}]
    assert len(Path("stand-in/results.jsonl").read_bytes().splitlines()) == 2 + summary["cells"]


def test_a_workspace_keeps_its_changes_and_is_scored_afresh(command, tmp_path):
    manifest, old_summary = Path("workspace/workspace.json"), Path("workspace/summary.json").read_bytes()
    manifest.write_text(manifest.read_text().replace('"skills', f'"{tmp_path.as_posix()}/skills'))
    with Provider(respond=planner) as provider:
        flags = ("evolve", "long.jsonl", "--out", "workspace", "--json", "--model", "anthropic:test")
        for _ in range(2):
            result = command(*flags, "--base-url", provider.url)
            assert result.status == 0 and NOTICE in result.err
    assert len(provider.requests) == 8, "four held-out tasks, on two libraries, once"
    assert json.loads(result.out)["evolved"] == ["labels"]
    assert Path("workspace/summary-routing-1.json").read_bytes() == old_summary
    assert command("apply", "workspace", "--yes").status == 0
    assert "Use it for" in Path("skills/labels/SKILL.md").read_text()


def test_its_traces_are_known_when_they_come_again(command):
    """As they do when a run that had --import is resumed."""
    raw = Raw(Path("workspace/raw"), ())
    stored = raw.batch("round-001")
    assert (len(stored), raw.add("round-001", [replace(trace, id="") for trace in stored])) == (4, [])
