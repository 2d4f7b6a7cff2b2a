import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import chardet
import pytest
import skills_ref

from support.example_skills import MEETING, ROOT, SKILLS, TOOLS, WORKFLOWS, read, save, srt


def suite(name):
    return [json.loads(line) for line in read(ROOT / "ablations" / "suites" / f"{name}.jsonl").splitlines()]


@pytest.mark.parametrize("name", sorted(path.parent.name for path in SKILLS.glob("*/SKILL.md")))
def test_skill_passes_the_reference_validator(name):
    assert skills_ref.validate(SKILLS / name) == []


def test_templates_mirror_the_studys_catalogue():
    counts = {name: len(list((SKILLS / name).glob("templates/*"))) for name in TOOLS + WORKFLOWS}
    assert counts == dict.fromkeys(TOOLS, 0) | dict.fromkeys(WORKFLOWS, 1) | {"media-artifact": 7}


@pytest.mark.parametrize("name", TOOLS + WORKFLOWS)
def test_instructions_name_every_script_and_only_real_flags(name):
    body = read(SKILLS / name / "SKILL.md")
    scripts = list((SKILLS / name).glob("scripts/*.py"))
    assert set(re.findall(r"scripts/(\w+\.py)", body)) == {path.name for path in scripts}
    source = "".join(map(read, [*scripts, SKILLS / "_shared" / "mediakit" / "workflow.py"]))
    assert set(re.findall(r"--[a-z]+", body)) <= set(re.findall(r'add_argument\(\s*"(--[a-z]+)"', source))


def test_a_copied_tool_needs_only_chardet(tmp_path, monkeypatch):
    for name in ("_shared", "local-search"):
        shutil.copytree(SKILLS / name, tmp_path / name)
    save(tmp_path / "talk.srt", srt(MEETING))
    command = [sys.executable, "-S", "local-search/scripts/find_phrase.py", "budget", "talk.srt"]
    assert (
        b"pip install -U chardet"
        in subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).stderr
    )
    monkeypatch.setenv("PYTHONPATH", str(Path(chardet.__file__).parents[1]))
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout)["count"] == 3


def test_suites_are_distinct_tasks_that_cover_the_library():
    tasks = suite("study") + suite("extended")
    assert len(suite("study")) == 6
    assert len({task["id"] for task in tasks}) == len({task["prompt"] for task in tasks}) == 66
    assert {name for task in tasks for name in task["gold"]} == {*TOOLS, *WORKFLOWS}


def test_ids_tell_the_kind_and_any_prefix_is_balanced():
    tasks = suite("extended")
    kinds = [task["id"].rpartition("-")[0] for task in tasks]
    allowed = {"paraphrase": TOOLS + WORKFLOWS, "rival-workflow": WORKFLOWS, "rival-tool": TOOLS, "none": []}
    for task, kind in zip(tasks, kinds, strict=True):
        assert set(task["gold"]) <= set(allowed[kind])
        assert bool(task["gold"]) == (kind != "none")
    for start in range(0, len(tasks), 5):
        assert Counter(kinds[start : start + 5]) == dict.fromkeys(allowed, 1) | {"paraphrase": 2}
