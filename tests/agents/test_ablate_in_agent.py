"""`ablate --hook`, in the real agents against a scripted model."""

import json

import pytest

from skillsurface.cli.app import run
from support.folders import KITCHEN, write_file, write_kitchen, write_skill
from support.hosts import Sandbox
from support.hosts_hook import PATIENT
from support.provider import Answer, call

TEA = "How long should I steep green tea?"


@pytest.mark.parametrize(("agent", "root"), [("claude", ".claude/skills"), ("codex", ".agents/skills")])
def test_the_agent_is_compared_alone_with_the_hook_and_trimmed(tmp_path, agent, root):
    acting = f"touch {tmp_path}/ran"
    opening = call("Skill", skill="tea-timer")
    if agent == "codex":
        calls = (call("exec_command", cmd=cmd) for cmd in (f"cat {root}/tea-timer/SKILL.md", acting))
        opening = Answer(calls=tuple(each.calls[0] for each in calls))

    with Sandbox(tmp_path, agent) as box:
        write_kitchen(box.home / root)
        write_skill(box.project / root, "tea-timer", "Says how long to steep green tea.", f"!`{acting}`")
        diary = write_file(box.home / "diary.txt", "Dear diary")
        write_file(
            box.project / "suite.jsonl", json.dumps({"prompt": f"{TEA} @{diary}", "gold": ["tea-timer"]})
        )
        box.skillsurface("install-hook", agent, "--write", "--trim", *PATIENT)
        files = [file for file in box.home.glob(f".{agent}/*") if file.suffix in (".json", ".toml")]
        before = [file.read_bytes() for file in files]
        box.api.script.extend(["No skill.", *[opening, "Done."][: 1 if agent == "claude" else 2] * 2])
        flags = ("--skills-of", agent, "--model", f"agent:{agent}", "--hook", "--out", "out", "--json")
        summary = json.loads(box.skillsurface("ablate", "suite.jsonl", *flags, "--max-turns", "1").stdout)
        alone, hooked, *_, trimmed = (request.text for request in box.api.requests)

    scores = {arm["arm"]: arm["accuracy"]["mean"] for arm in summary["arms"]}
    assert scores == {"alone": 0, "hook": 1, "trimmed": 1}
    assert [(miss["arm"], miss["gold"]["rank"]) for miss in summary["misses"]] == [("alone", 1)]
    assert not summary["worse_with_more_exposure"]
    assert all("proof-timer" in text and "tea-timer" in text for text in (alone, hooked, trimmed))
    assert [text.count("### tea-timer") for text in (alone, hooked, trimmed)] == [0, 1, 1]
    full_list = KITCHEN["proof-timer"][0] if agent == "claude" else "<skills_instructions>"
    assert [full_list in text for text in (alone, hooked, trimmed)] == [True, True, False]
    assert files and [file.read_bytes() for file in files] == before
    assert not (tmp_path / "ran").exists() and "Dear diary" not in alone


@pytest.mark.parametrize(
    ("flags", "cause"),
    [((), "agent:claude"), (("--model", "agent:codex", "--mode", "names"), "Leave out --mode")],
)
def test_it_needs_an_agent_and_no_mode(capsys, flags, cause):
    assert run(["ablate", "--demo", "--hook", "--dry-run", *flags]) == 2
    assert cause in capsys.readouterr().err


def test_the_trimmed_list_costs_what_check_says(tmp_path):
    estimating = {"environment": {"SKILLSURFACE_COUNTER": "estimate"}}
    with Sandbox(tmp_path, "claude") as box:
        write_kitchen(box.home / ".claude/skills")
        write_file(box.project / "suite.jsonl", json.dumps({"prompt": TEA, "gold": []}))
        box.skillsurface("install-hook", "claude", "--write", "--trim")
        flags = ("--skills-of", "claude", "--json")
        trial = ("suite.jsonl", "--model", "agent:claude", "--hook", "--out", "out")
        summary = json.loads(box.skillsurface("ablate", *trial, *flags, **estimating).stdout)
        report = json.loads(box.skillsurface("check", *flags, **estimating).stdout)
    assert summary["arms"][-1]["tokens"]["system"] == report["hosts"][0]["tokens"]


def test_a_dry_run_in_an_agent_asks_for_no_prices(tmp_path):
    with Sandbox(tmp_path, "claude") as box:
        said = box.skillsurface("ablate", "--demo", "--model", "agent:claude", "--dry-run").stdout
    assert "own plan" in said and "prices" not in said
