"""The shapes of eval file that skills ship, each as its own tool writes it."""

import json

import pytest

from skillsurface.errors import InputError, NotFoundError
from skillsurface.tasks import read_suite, read_tasks
from support.folders import write_file, write_skill

YES, NO = "how much salt", "what wine"
WAZA = f"""\
skill: brine
should_trigger_prompts:
  - prompt: {YES}
    confidence: high
should_not_trigger_prompts:
  - prompt: {NO}
    reason: Another skill's job
"""
BOTH = {
    "evaluations": {
        "evaluations": [
            {"id": "p", "skill_should_trigger": True, "prompt": YES, "expected_behavior": ["Weighs"]},
            {"id": "n", "skill_should_trigger": False, "prompt": NO},
        ]
    },
    "input": {"evals": [{"input": YES, "should_trigger": True}, {"input": NO, "should_trigger": False}]},
    "two lists": {
        "skill_name": "brine",
        "evals": [{"id": 1, "prompt": YES, "expected_output": "5%", "files": []}],
        "trigger_evals": [{"id": 1, "query": NO, "should_trigger": False}],
    },
    "bare text": {"skill": "brine", "shouldTriggerPrompts": [YES], "shouldNotTriggerPrompts": [NO]},
    "short keys": {"should_trigger": [YES], "should_not_trigger": [NO]},
    "a default of yes": [{"prompt": YES}, {"prompt": NO, "skill_should_trigger": False}],
}


def known(name):
    if name not in ("brine", "wine"):
        raise NotFoundError(f"No skill {name!r}.")
    return name


def labels(tasks):
    return [(task.prompt, task.gold, task.avoid) for task in tasks]


def ship(root, skill, document, name="evals/evals.json"):
    text = document if isinstance(document, str) else json.dumps(document, indent=1)
    return write_file(write_skill(root, skill) / name, text)


@pytest.mark.parametrize("shape", [*BOTH, "waza"])
def test_every_shape_reads_alike_as_a_file_and_in_a_library(tmp_path, shape):
    path = (
        ship(tmp_path, "brine", BOTH[shape])
        if shape in BOTH
        else ship(tmp_path, "brine", WAZA, "trigger_tests.yaml")
    )
    for given in (path, tmp_path):
        tasks = read_suite([given], known)
        assert labels(tasks) == [(YES, ("brine",), ()), (NO, (), ("brine",))]
        assert len({task.id for task in tasks}) == 2
    lines = path.read_text().split("\n")
    line = int(tasks[1].source.rpartition(" ")[2])
    assert NO in "".join(lines[line - 1 : line + 3]) and YES not in "".join(lines[line - 1 :])


def test_files_that_each_count_from_one_make_one_suite(tmp_path):
    paths = [
        ship(tmp_path, s, {"skill_name": s, "evals": [{"id": 1, "prompt": s}]}) for s in ("brine", "wine")
    ]
    assert [(task.id, task.gold) for task in read_suite(paths, known)] == [
        ("1", ("brine",)),
        ("1~2", ("wine",)),
    ]
    with pytest.raises(InputError, match="is also at"):
        read_suite(paths[:1] * 2, known)


def test_a_file_that_kept_its_skills_old_name_is_about_the_skill_that_holds_it(tmp_path):
    path = ship(tmp_path, "brine", {"skill_name": "pickle", "evals": [{"prompt": YES}]})
    assert labels(read_suite([path], known)) == [(YES, ("brine",), ())]
    with pytest.raises(NotFoundError, match="'pickle'"):
        read_suite([path.rename(tmp_path / "evals.json")], known)


@pytest.mark.parametrize("key", ["should_triger", "expect_activation", "negative"])
def test_a_label_under_an_unknown_name_is_never_taken_for_yes(tmp_path, key):
    with pytest.raises(InputError, match=f"{key!r} is not understood"):
        read_tasks(ship(tmp_path, "brine", {"evals": [{"prompt": NO, key: False}]}))


def test_a_row_without_a_label_needs_a_skill_that_is_certain(tmp_path):
    with pytest.raises(InputError, match="no 'gold'"):
        read_tasks(write_file(tmp_path / "suite.json", json.dumps({"evals": [{"prompt": YES}]})))


def test_one_harnesss_own_evals_do_not_cost_a_library_the_others(tmp_path, caplog):
    ship(tmp_path, "brine", BOTH["input"])
    ship(tmp_path, "wine", {"scenarios": {"a": 1}})
    assert len(read_suite([tmp_path], known)) == 2
    assert "wine/evals/evals.json" in caplog.text


def test_wazas_folder_gives_its_trigger_tests_alone(tmp_path):
    write_file(tmp_path / "brine/trigger_tests.yaml", WAZA)
    write_file(tmp_path / "brine/eval.yaml", "skill: brine\ntasks:\n  - tasks/*.yaml\n")
    write_file(tmp_path / "brine/tasks/basic.yaml", "id: basic\ninputs:\n  prompt: x\n")
    assert [task.prompt for task in read_suite([tmp_path], known)] == [YES, NO]
