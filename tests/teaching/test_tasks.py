import json
from pathlib import Path

import pytest

from skillsurface.tasks import model_written_note, read_tasks
from support.folders import write_file, write_skill
from support.provider import spend_cap
from support.teaching import subject

SAMPLES = Path(__file__).parents[1] / "fixtures/formats/suite-v1"
WAZA = "skill: proof-timer\nshould_trigger_prompts:\n  - prompt: is it risen\n"


def evals(*prompts, name=None):
    return json.dumps({"skill_name": name, "evals": [{"id": n, "prompt": p} for n, p in enumerate(prompts)]})


def rows(path):
    return {task.prompt: (task.gold, task.avoid, *task.extra.values()) for task in read_tasks(path)}


@pytest.mark.parametrize("out", ["suite.jsonl", "suite.csv", "new/suite.yaml"])
def test_eval_files_make_a_suite_with_no_model(cli, root, tmp_path, out, monkeypatch):
    monkeypatch.setenv("SKILLSURFACE_MODEL", "openai:never-called")
    write_file(root / "brine-ratio/evals/evals.json", evals("how salty", name="an-old-name"))
    write_file(root / "wine-pairing/triggers.json", '[{"query": "how salty", "should_trigger": false}]')
    write_file(root / "shopping-list/evals/evals.json", '{"scenarios": 3}')
    write_file(root / "shopping-list/package.json", "{}")
    write_file(tmp_path / "evals/proof-timer/trigger_tests.yaml", WAZA)
    said = cli("tasks", "--out", out)
    assert rows(out) == {
        "how salty": (("brine-ratio",), ("wine-pairing",), "eval-file", "brine-ratio/evals/evals.json"),
        "is it risen": (("proof-timer",), (), "eval-file", "../evals/proof-timer/trigger_tests.yaml"),
    }
    assert said.err.count("left out") == 1 and "shopping-list/evals/evals.json, line 1" in said.err
    assert model_written_note(read_tasks(out)) == ""


def test_namesakes_each_keep_their_own_evals(cli, root):
    for team in ("red", "blue"):
        folder = write_skill(root, "deploy", f"Ships {team}.", folder=f"{team}/deploy")
        write_file(folder / "evals/evals.json", evals(f"ship {team}", name="deploy"))
    cli("tasks", "--out", "suite.jsonl")
    assert {prompt: row[0] for prompt, row in rows("suite.jsonl").items()} == {
        "ship blue": ("deploy@blue/deploy",),
        "ship red": ("deploy@red/deploy",),
    }


def test_labels_are_never_overwritten_and_nothing_is_paid_for_first(cli, model, provider, tmp_path):
    mine = write_file(tmp_path / "suite.jsonl", "mine")
    assert "never overwritten" in cli("tasks", "--out", mine, *model, status=2).err
    assert "is not a folder" in cli("tasks", "--out", mine / "suite.jsonl", *model, status=2).err
    assert (mine.read_text(), provider.requests) == ("mine", [])


def test_with_no_source_it_says_how_to_get_one(cli, tmp_path):
    assert "--model agent:claude" in cli("tasks", "--out", "suite.jsonl", status=2).err
    assert "one of claude" in cli("tasks", "--out", "suite.jsonl", "--transcripts", "clod", status=2).err
    assert not (tmp_path / "suite.jsonl").exists()


def test_a_model_adds_to_peoples_labels_and_a_stopped_run_goes_on(cli, root, model, provider, tmp_path):
    write_file(root / "wine-pairing/evals/evals.json", evals("Costco run tomorrow!"))
    cli("tasks", "--out", "suite.jsonl", *model, "--max-calls", 2, status=1)
    provider.add(spend_cap())
    assert "spend cap" in cli("tasks", "--out", "suite.jsonl", *model, status=2).err
    assert not (tmp_path / "suite.jsonl").exists()
    result = cli("tasks", "--out", "suite.jsonl", *model, "--json")
    assert (result["labelled_by"], len(provider.requests)) == ({"eval-file": 1, "model": 14}, 14)
    found = rows("suite.jsonl")
    assert found["Costco run tomorrow!"][0] == ("wine-pairing",)
    assert found["thanks, that worked"] == ((), (), "model", "openai:writer")
    assert model_written_note(read_tasks("suite.jsonl")).startswith("14 of the 15 tasks are model-written")
    assert cli("teach", *model, "--dry-run", "--json")["estimate"]["skills"] == 4  # a suite teaches nothing


@pytest.mark.parametrize("suffix", ["jsonl", "json", "yaml", "csv"])
def test_a_stored_suite_opens_with_its_origins(suffix):
    found = rows(SAMPLES / f"suite.{suffix}")
    assert len(found) == 9
    assert found["a rosé, with fish?"] == (("wine-pairing",), (), "eval-file", "wine-pairing/triggers.json")
    assert found["how salty"] == ((), ("wine-pairing",), "eval-file", "wine-pairing/triggers.json")
    assert found["rename the file"] == ((), (), "transcript", "claude")
    assert model_written_note(read_tasks(SAMPLES / f"suite.{suffix}")).startswith("6 of the 9 tasks")


def test_a_run_that_is_capped_can_be_finished_as_a_sample(cli, root, model, provider, tmp_path):
    for number in range(20):
        write_skill(root, f"stall-{number}", f"Stocks market stall {number}.")
    command = ("tasks", "--out", "suite.jsonl", *model)
    said = cli(*command, "--sample", 6, "--max-calls", 2, status=1).err
    assert "suite.jsonl is not written" in said and not (tmp_path / "suite.jsonl").exists()
    cli(*command, "--sample", 6, "--max-calls", 7, status=1)
    assert cli(*command, "--sample", 6).err.startswith("To write: messages that need no skill, in ")
    asked = [skill for request in provider.requests if (skill := subject(request.text))]
    assert len(asked) == 6
    assert {skill for task in read_tasks("suite.jsonl") for skill in task.gold} == set(asked)
    assert any(task.needs_no_skill for task in read_tasks("suite.jsonl"))
    assert "add --model" in cli("tasks", "--out", "other.jsonl", "--sample", 6, status=2).err
