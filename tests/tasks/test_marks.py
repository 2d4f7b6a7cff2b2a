"""Feedback, verdicts and decisions follow their skills, and stay out of other libraries."""

import json
import marshal
import shutil
import zlib
from pathlib import Path

import pytest

from skillsurface.cli import app
from skillsurface.errors import NotFoundError
from skillsurface.library import open_library
from skillsurface.request import Request
from skillsurface.settings import load_settings
from skillsurface.tasks import FeedbackLog, marks, read_tasks, verdicts
from skillsurface.tasks.decisions import DecisionLog, summarise
from skillsurface.tasks.examples import feedback_examples, record_feedback
from support.folders import KITCHEN, write_file, write_kitchen, write_skill

FORMATS = Path(__file__).parents[1] / "fixtures/formats"
WINE = {"red or white?": ("wine-pairing",)}
NONE = {"thanks": ()}


@pytest.fixture
def root(tmp_path):
    return write_kitchen(tmp_path / "kitchen")


@pytest.fixture
def other(tmp_path):
    """Unrelated, but for one name."""
    write_skill(tmp_path / "other", "wine-pairing", "Pairs a Bluetooth device under the Wine emulator.")
    return tmp_path / "other"


def opened(*roots):
    settings = load_settings(skills=roots)
    return settings, open_library(settings)


def give(labels, *roots):
    return [record_feedback(*opened(*roots), task, gold) for task, gold in labels.items()]


def give_as_0_1(labels, *roots):
    settings, library = opened(*roots)
    log = FeedbackLog(settings.library_data / "feedback.jsonl")
    for task, gold in labels.items():
        log.append(task, [library.get(name).qualified for name in gold])
    return log.path


def learned(*roots):
    return {example.prompt: example.gold for example in feedback_examples(*opened(*roots))}


def states(*roots):
    return {mark.prompt: mark.state for mark in marks.read_marks(*opened(*roots))}


@pytest.mark.parametrize("giving", [give, give_as_0_1])
def test_it_follows_an_added_root(giving, root, tmp_path):
    giving(WINE | NONE, root)
    (tmp_path / "empty").mkdir()
    write_skill(tmp_path / "more", "tea")
    assert learned(root, tmp_path / "empty") == learned(tmp_path / "more", root) == WINE | NONE


def test_it_follows_a_removed_root_and_waits_for_that_roots_skills(root, tmp_path):
    write_skill(tmp_path / "more", "tea")
    give(WINE | NONE | {"a cuppa": ("tea",)}, root, tmp_path / "more")
    assert learned(root) == WINE | NONE
    assert marks.orphaned(*opened(root)) == []
    assert learned(tmp_path / "more")["a cuppa"] == ("tea",)


def test_it_follows_moves_edits_and_new_names_one_after_another(root, tmp_path):
    give(WINE | NONE, root)
    moved = root.rename(tmp_path / "moved")
    write_skill(moved, "wine-pairing", "Wholly new words.")
    assert learned(moved) == WINE | NONE
    write_skill(moved, "sommelier", "Newer still.", folder="wine-pairing")
    assert learned(moved) == {"red or white?": ("sommelier",)} | NONE
    write_skill(tmp_path / "alone", "sommelier", "Newer still.", "Another body.")
    shutil.rmtree(moved)
    assert learned(tmp_path / "alone") == {"red or white?": ("sommelier",)}


@pytest.mark.parametrize("giving", [give, give_as_0_1])
def test_it_follows_a_new_name_in_the_same_folder(giving, root):
    giving(WINE, root)
    write_skill(root, "sommelier", folder="wine-pairing")
    assert learned(root) == {"red or white?": ("sommelier",)}


def test_it_follows_a_new_name_with_a_new_folder_by_the_description(root, tmp_path):
    give(WINE, root)
    description = KITCHEN["wine-pairing"][0]
    shutil.rmtree(root / "wine-pairing")
    write_skill(tmp_path / "elsewhere", "sommelier", description)
    assert learned(tmp_path / "elsewhere") == {}
    for name in ("sommelier", "cellar"):
        write_skill(root, name, description)
    assert states(root) == {"red or white?": "orphaned"}
    shutil.rmtree(root / "cellar")
    assert learned(root) == {"red or white?": ("sommelier",)}


def test_an_agents_projects_share_feedback_on_a_plugin_through_its_versions(tmp_path, monkeypatch):
    home = tmp_path / "claude"
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home))
    write_file(home / "settings.json", json.dumps({"enabledPlugins": {"cellar@shop": True}}))

    def agent_in(project, version):
        plugin = home / "plugins/cache/shop/cellar" / version
        write_skill(plugin / "skills", "pairing", f"The words of {version}.")
        installed = {"plugins": {"cellar@shop": [{"scope": "user", "installPath": str(plugin)}]}}
        write_file(home / "plugins/installed_plugins.json", json.dumps(installed))
        write_file(tmp_path / project / ".claude/commands/git/commit.md", f"Commits as {project} does.")
        settings = load_settings(skills_of="claude", project=tmp_path / project)
        return settings, open_library(settings)

    record_feedback(*agent_in("a", "1.0"), "red?", ["cellar:pairing"])
    record_feedback(*agent_in("a", "1.0"), "save it", ["git:commit"])
    assert [each.gold for each in feedback_examples(*agent_in("b", "1.1"))] == [("cellar:pairing",)]
    assert len(feedback_examples(*agent_in("a", "1.1"))) == 2


def test_projects_share_feedback_on_personal_skills_but_not_on_their_own(root, tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    write_skill(a, "deploy", "Ships the shop.")
    write_skill(b, "deploy", "Ships the blog.")
    give(WINE | NONE | {"ship it": ("deploy",)}, a, root)
    assert states(b, root) == {"red or white?": "used", "thanks": "used"}
    give({"thanks": ("deploy",)}, b, root)
    assert (learned(a, root)["thanks"], learned(b, root)["thanks"]) == ((), ("deploy",))
    shutil.rmtree(a)
    assert "ship it" not in learned(b, root)


@pytest.mark.parametrize("giving", [give, give_as_0_1])
def test_it_stays_out_of_an_unrelated_library(giving, root, other):
    giving(WINE | NONE, root)
    assert learned(other) == {}
    shutil.rmtree(root)
    assert learned(other) == {}


def test_old_feedback_is_anchored_when_first_read_and_its_file_is_left_alone(root, tmp_path):
    path = give_as_0_1(WINE | NONE, root)
    before = path.read_bytes()
    learned(root)
    assert learned(root.rename(tmp_path / "moved")) == WINE | NONE
    assert path.read_bytes() == before


def test_old_feedback_on_a_moved_root_is_found_through_the_old_parse_cache(
    root, other, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    root = root.rename(tmp_path / "skills")  # a default root, so its hash is known too
    path = give_as_0_1(WINE | NONE, root)
    entries = {
        str(root / name): (1, "SKILL.md", (name, description, "digest", "tool"), (), ())
        for name, (description, _) in KITCHEN.items()
    }
    data = marshal.dumps(entries)
    cache = opened(root)[0].cache / "libraries" / path.parent.name
    write_file(cache / "folders-v2-cpython-311.bin", zlib.crc32(data).to_bytes(4) + data)
    moved = root.rename(tmp_path / "moved")
    assert learned(other) == {}
    assert learned(moved) == WINE | NONE


def test_old_feedback_with_no_other_trace_is_known_by_several_skills_or_else_adopted(root, tmp_path):
    give_as_0_1(WINE | NONE, root)
    moved = root.rename(tmp_path / "moved")
    first, _ = marks.orphaned(*opened(moved))
    assert f"--adopt {first.id}" in first.problem
    marks.adopt(*opened(moved), first.id)
    assert learned(moved) == WINE | NONE

    two = {"salt?": ("brine-ratio",), "rise?": ("proof-timer",)}
    give_as_0_1(two, moved)
    assert learned(moved.rename(tmp_path / "again")) == WINE | NONE | two


def test_feedback_on_a_deleted_skill_is_orphaned_until_it_returns(root):
    give(WINE, root)
    shutil.rmtree(root / "wine-pairing")
    (orphan,) = marks.orphaned(*opened(root))
    assert "names wine-pairing, which is gone" in orphan.problem
    assert learned(write_kitchen(root)) == WINE


def test_taking_a_mark_back_leaves_its_task_with_none(root, other):
    give(WINE | NONE, root)
    (second,) = give({"red or white?": ("brine-ratio",)}, root, other)
    assert second.notes == ["This replaces the earlier mark on this task: wine-pairing."]
    marks.withdraw(*opened(root), second.mark.id)
    assert learned(root) == learned(root, other) == NONE
    assert len(read_tasks(second.mark.path)) == 1  # still a task file
    with pytest.raises(NotFoundError, match="--list"):
        marks.withdraw(*opened(root), second.mark.id)
    assert give(WINE, root)[0].notes == []
    assert learned(root) == NONE | WINE


def test_another_librarys_unreadable_log_is_only_a_warning(root, other, caplog):
    give(WINE, root)
    write_file(opened(other)[0].library_data / "feedback.jsonl", '{"version": 99}\n')
    assert learned(root) == WINE
    assert "Upgrade" in caplog.text


def test_version_1_of_origins_and_withdrawals_opens(root):
    shutil.copytree(FORMATS / "feedback-origin-v1", opened(root)[0].data / "libraries/0123456789abcdef")
    assert learned(root) == WINE | NONE


def test_verdicts_and_decisions_follow_a_moved_root(root, other, tmp_path):
    settings, library = opened(root)
    wine = library.get("wine-pairing")
    verdicts.record(settings, verdicts.Verdict(wine.qualified, wine.digest, "tiny", "hurts", 1, 0, 9))
    log = DecisionLog.open(settings)
    log.record(library, Request("red or white?"), [wine.id])
    log.close()

    def known(*roots):
        settings, library = opened(*roots)
        summary = summarise(DecisionLog.open(settings).history(library), library)
        return verdicts.harmful(settings, library), summary.decisions, [each.id for each in summary.fired]

    moved = root.rename(tmp_path / "moved")
    assert known(moved) == known(moved, other) == ({"tiny": [wine.qualified]}, 1, [wine.id])
    assert known(other) == ({}, 0, [])


def test_the_command_lists_replaces_and_removes(root, capsys):
    def run(*words):
        assert app.run(["feedback", "--skills", str(root), *words]) == 0
        return capsys.readouterr()

    write_skill(root, "deploy", keys="disable-model-invocation: true")
    assert "no feedback" in run("--list").out
    recorded = run("ship it", "--none")
    assert recorded.out.startswith('Recorded "no skill fits" in ') and recorded.err == ""
    said = run("ship it", "--skill", "deploy").err
    assert "replaces the earlier mark on this task: no skill" in said and "cannot be routed to" in said
    (mark,) = json.loads(run("--list", "--json").out)["feedback"]
    assert (mark["skills"], mark["state"]) == (["deploy"], "unroutable")
    assert mark["id"] in run("--list").out
    assert run("--remove", "ship it").out == "Took back deploy for: ship it\n"
    assert "no feedback" in run("--list").out
