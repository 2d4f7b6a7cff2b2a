"""Judging answers, and the user's own agent and checker."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from skillsurface.evolve.judge import Judge
from skillsurface.tasks import Task
from support.evolving import RULE, WORDS, patch

AGENT = f"""
import json, os, pathlib, re, sys
prompt = sys.stdin.read()
word = re.search(r"label for (\\w+)", prompt)[1]
files = sorted(path.as_posix() for path in pathlib.Path().rglob("*") if path.is_file())
print(json.dumps([files, prompt]), file=sys.stderr)
skill = pathlib.Path(os.environ["SKILLSURFACE_SKILLS"], "labels-v2/SKILL.md").read_text()
pathlib.Path("label.txt").write_text(word.upper() if {RULE!r} in skill else word)
"""
CHECKER = """
import json, pathlib, sys
task = json.load(sys.stdin)
print("Capitals, please.")
sys.exit(pathlib.Path(task["folder"], "label.txt").read_text() != task["answer"])
"""


def program(name, source):
    Path(name).write_text(source)
    return shlex.join([Path(sys.executable).as_posix(), "-S", name])


@pytest.mark.parametrize(
    ("fields", "right", "wrong"),
    [
        ({"answer": "42 km"}, " 42  km\n", "42 km."),
        ({"extra": {"Pattern": r"^\d+ km$"}}, "7 km\n", "about 7 km"),
        ({"extra": {"tags": ["refusal"]}}, "Sorry, I can’t do that.", "I can do that."),
    ],
)
def test_answers_are_judged(fields, right, wrong):
    task = Task("1", "How far?", **fields)
    assert [Judge().judge(task, output)[0] for output in (right, wrong)] == [True, False]


def test_an_agent_needs_an_explicit_opt_in(world):
    agent = program("agent.py", "open('ran', 'w')")
    assert world.evolve(rounds=1, flags=["--agent", agent]) == 2
    assert "--allow-agent" in world.stderr and not world.out.exists()


def test_an_agent_works_on_a_copy_with_no_way_to_the_wiki(world):
    world.write_suite(words=WORDS[:3])
    (world.source.parent / "assets").mkdir()
    (world.source.parent / "assets/logo.txt").write_text("Logo.")
    commands = [
        "--agent",
        program("agent.py", AGENT),
        "--allow-agent",
        "--checker",
        program("check.py", CHECKER),
    ]
    assert world.evolve(patch(), flags=commands) == 0 and world.verdicts == ["accepted"]
    assert "Capitals, please." in world.requests("maintainer")[0].text and not world.requests("executor")
    assert '"skill_picked": "labels"' in world.requests("proposer")[0].text
    assert (world.copy.parent / "PURPOSE.md").exists()
    for result in world.lines("gate/results.jsonl"):
        files, prompt = json.loads(result["steps"][0]["stderr"])
        assert files == ["skills/labels-v2/SKILL.md", "skills/labels-v2/assets/logo.txt"]
        assert "Folder: " in prompt and str(world.out) not in prompt
    assert world.command("transfer", world.out, *commands[:3]) == 2 and "--checker" in world.stderr


def test_an_agent_that_hangs_fails_its_task(world):
    world.write_suite(words=WORDS[:3])
    agent = program("agent.py", "import time; time.sleep(60)")
    assert world.evolve(rounds=0, flags=["--agent", agent, "--allow-agent", "--timeout", 0.1]) == 0
    assert {(r["passed"], r["remark"][:24]) for r in world.lines("gate/results.jsonl")} == {
        (False, "The agent did not finish")
    }


@pytest.mark.parametrize("source", ["raise SystemExit(3)", "raise KeyError('oops')"])
@pytest.mark.parametrize("flag", ["--checker", "--agent"])
def test_a_broken_command_is_an_error_and_not_a_miss(world, flag, source):
    assert world.evolve(rounds=1, flags=[flag, program("broken.py", source), "--allow-agent"]) == 2
    assert f"{flag} failed" in world.stderr and not (world.out / "gate/results.jsonl").exists()


@pytest.mark.parametrize(
    ("task", "flags", "said"),
    [
        ({"pattern": "("}, [], "line 21: its pattern is not a regular expression"),
        ({}, ["--objective", "outcome"], "line 21: it has no `answer`"),
        ({}, [], "line 21: it has no `answer`"),
        ({"answer": "x", "split": "tets"}, [], "Did you mean 'test'?"),
        ({"answer": "x", "id": "amber"}, [], "the id 'amber' is also at"),
        ({"answer": "x"}, ["--proposer", "rules"], "must be a model"),
        ({"answer": "x"}, ["--checker", "no-such-program"], "must start with a program"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written_or_paid_for(world, task, flags, said):
    world.write_suite({"prompt": "One more"} | task)
    assert world.evolve(rounds=1, flags=flags) == 2 and said in world.stderr
    assert not world.out.exists() and not world.provider.requests
