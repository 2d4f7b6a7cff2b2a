import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from support.folders import write_file, write_skill

SAMPLE = Path(__file__).parents[1] / "fixtures/formats/baseline-v1/baseline.json"
TASKS = (
    ("Suggest a wine for roast duck", "wine-pairing"),
    ("How much salt goes into a pickle brine?", "brine-ratio"),
    ("Renew my passport",),
)
THIEF = ("Suggest a wine for roast duck.", "Suggest a wine for roast duck, or any roast.")


@pytest.fixture
def gate(check, suite):
    assert check(suite(*TASKS), "--save-baseline", "baseline.json").status == 0
    return lambda *flags: check("suite.jsonl", "--baseline", "baseline.json", *flags)


def lost(result):
    return [
        (
            found["evidence"]["from"],
            found["evidence"]["to"],
            [task["id"] for task in found["evidence"]["tasks"]],
        )
        for found in result.findings("regression")
    ]


def test_a_harmless_change_passes(root, gate):
    write_skill(root, "knife-care", "Sharpens and hones kitchen knives.")
    assert gate().status == 0


@pytest.mark.parametrize(("name", "change"), [("roast-duck", "new"), ("proof-timer", "edited")])
def test_a_skill_that_takes_a_task_fails_the_gate(root, gate, name, change):
    write_skill(root, name, *THIEF)
    result = gate()
    assert (result.status, lost(result)) == (1, [("wine-pairing", name, ["t1"])])
    assert result.findings()[0]["message"] == f"{name} ({change}) takes 1 task from wine-pairing."
    assert result.findings("misroute") == []


def test_taking_a_task_that_needs_no_skill_fails(root, gate):
    write_skill(root, "passport", "Renew a passport.")
    assert lost(gate()) == [(None, "passport", ["t3"])]


def test_an_edit_that_loses_a_skill_its_own_task_fails(root, gate):
    write_skill(root, "wine-pairing", keys="disable-model-invocation: true")
    (found,) = gate().findings("regression")
    assert (found["skill"], found["evidence"]["from"]) == ("wine-pairing", "wine-pairing")


@pytest.mark.parametrize("state", ["no longer loads", "is gone"])
def test_breaking_or_deleting_a_skill_loses_its_tasks(root, gate, state):
    shutil.rmtree(root / "wine-pairing")
    if state == "no longer loads":
        write_file(root / "wine-pairing/SKILL.md", "No frontmatter here.")
    result = gate()
    assert (result.status, lost(result)) == (1, [("wine-pairing", None, ["t1"])])
    assert state in result.findings()[0]["message"]


def test_a_task_outlives_one_of_its_two_skills_but_not_a_typo(root, gate, suite):
    shutil.rmtree(root / "proof-timer")
    suite((TASKS[0][0], "proof-timer", "wine-pairing"))
    assert gate().status == 0
    suite((TASKS[0][0], "wine"))
    assert gate().status == 2


def test_a_task_may_move_to_a_skill_that_is_made_its_gold(root, gate, suite):
    write_skill(root, "roast-duck", *THIEF)
    suite(TASKS[1], (TASKS[0][0], "roast-duck"), ("Time my dough", "proof-timer"))
    result = gate()
    assert result.status == 0
    assert "lacks 1 task" in result.err


def test_an_old_misroute_warns_and_leads_the_rivals(root, check, suite):
    write_skill(root, "roast-duck", *THIEF)
    check(suite(*TASKS), "--save-baseline", "baseline.json")
    result = check("suite.jsonl", "--baseline", "baseline.json")
    assert (result.status, result.findings("misroute")[0]["rival"]) == (0, "roast-duck")
    assert result.json["rivals"][0]["misroutes"] == 1


def test_a_failing_run_does_not_replace_the_baseline(root, gate):
    saved = Path("baseline.json").read_bytes()
    write_skill(root, "roast-duck", *THIEF)
    assert gate("--save-baseline", "baseline.json").status == 1
    assert Path("baseline.json").read_bytes() == saved


def test_a_silenced_regression_passes(root, gate, configure):
    write_skill(root, "roast-duck", *THIEF)
    configure('silence = ["regression:roast-duck"]')
    assert gate().status == 0


def test_the_answer_ignores_the_cache_and_recorded_feedback(root, gate, cli, tmp_path, monkeypatch):
    write_skill(root, "roast-duck", *THIEF)
    first = gate().out
    assert cli("feedback", TASKS[0][0], "--skill", "wine-pairing").status == 0
    assert gate().out == first
    monkeypatch.setenv("SKILLSURFACE_CACHE", str(tmp_path / "cold"))
    assert gate().out == first


def test_the_gate_leaves_out_skills_in_the_home_folder(root, gate, check, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.delenv("SKILLSURFACE_SKILLS")
    personal = tmp_path / "home/.claude/skills"
    write_skill(personal, "roast-duck", *THIEF)
    result = gate()
    assert (result.status, result.json["counts"]["skills"]) == (0, 4)
    assert "is left out" in result.err
    assert check().json["counts"]["skills"] == 5
    assert gate("--skills", root, "--skills", personal).status == 1


def test_github_annotations_point_at_the_file_and_escape_text(root, gate, cli):
    write_skill(root, "roast,duck: 100%", *THIEF, folder="roast,duck")
    result = cli("check", "suite.jsonl", "--baseline", "baseline.json", "--github")
    *annotations, summary = result.out.splitlines()
    assert annotations[0].startswith(
        "::error file=skills/roast%2Cduck/SKILL.md,line=1,title=regression%3Aroast"
    )
    assert "duck: 100%25 (new) takes 1 task from wine-pairing.%0A- t1: " in annotations[0]
    assert all(line.startswith("::") for line in annotations)
    assert (result.status, summary.endswith("The check fails.")) == (1, True)


def test_the_version_1_sample_still_guards_by_words_alone(root, check, suite):
    shutil.copy(SAMPLE, "baseline.json")
    write_skill(root, "roast-duck", *THIEF)
    result = check(suite(*TASKS), "--baseline", "baseline.json")
    assert (result.json["retrieval"], lost(result)) == ("lexical", [("wine-pairing", "roast-duck", ["t1"])])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 2}', "upgrade skillsurface"),
        ('{\n<<<<<<< HEAD\n"version": 1}', "line 2"),
        ("[]", "not a baseline"),
        (json.dumps({"version": 1, "encoder": "none", "skills": {}, "picks": {"a": 7}}), "not a baseline"),
        (json.dumps({"version": 1, "encoder": "none", "skills": {}, "picks": {}}), "none of these tasks"),
        (json.dumps({"version": 1, "encoder": "other", "skills": {}, "picks": {}}), "cannot be compared"),
    ],
)
def test_an_unusable_baseline_is_bad_input(check, suite, text, cause):
    Path("baseline.json").write_text(text, encoding="utf-8")
    result = check(suite(*TASKS), "--baseline", "baseline.json")
    assert result.status == 2
    assert cause in result.err


def test_saving_never_replaces_another_kind_of_file(check, suite):
    before = Path(suite(*TASKS)).read_bytes()
    assert check("suite.jsonl", "--save-baseline", "suite.jsonl").status == 2
    assert Path("suite.jsonl").read_bytes() == before


def test_a_full_disk_names_the_baseline(check, suite, monkeypatch):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", fill)
    result = check(suite(*TASKS), "--save-baseline", "baseline.json")
    assert result.status == 2 and "baseline.json" in result.err and "No space" in result.err
