"""`apply` and `transfer`: how evolved skills reach the user's library, and are kept from models they hurt."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skillsurface.errors import StoreError
from skillsurface.library import open_library
from skillsurface.settings import load_settings
from skillsurface.tasks import verdicts
from support.evolving import LABELS, RULE, contents, follow_skills, patch
from support.provider import call

FORMATS = Path(__file__).parents[1] / "fixtures/formats"


def test_apply_shows_the_diff_writes_only_when_told_and_can_be_undone(world):
    original = LABELS.replace("\n", "\r\n").encode("utf-8-sig")
    world.source.write_bytes(original)
    world.evolve(patch())
    assert world.command("apply", world.out) == 0
    assert f"+{RULE}" in world.stdout and world.source.read_bytes() == original

    assert world.command("apply", world.out, "--json") == 0
    answer = json.loads(world.stdout)
    assert answer["written"] is False and f"+{RULE}" in answer["diffs"][0]

    assert world.command("apply", world.out, "--yes") == 0
    assert contents(world.skills) == {Path("labels-v2/SKILL.md"): original + f"\r\n{RULE}\r\n".encode()}
    assert world.command("apply", world.out, "--yes") == 0 and "nothing to apply" in world.stderr

    assert world.command("apply", world.out, "--undo", "--yes") == 0
    assert f"-{RULE}" in world.stdout and world.source.read_bytes() == original
    assert world.command("apply", world.out, "--undo", "--yes") == 2


@pytest.mark.parametrize("flags", [[], ["--undo"]])
def test_a_file_edited_meanwhile_is_refused(world, flags):
    world.evolve(patch())
    if flags:
        world.command("apply", world.out, "--yes")
    world.source.write_text(f"{LABELS}Mine.\n")
    assert world.command("apply", world.out, "--yes", *flags) == 2 and "has been edited" in world.stderr
    assert world.source.read_text() == f"{LABELS}Mine.\n"


def test_a_resumed_run_says_that_it_lacks_the_users_edits(world):
    world.evolve(patch())
    world.command("apply", world.out, "--yes")
    assert world.evolve(rounds=1) == 0 and "warning" not in world.stderr
    world.source.write_text(f"{LABELS}Mine.\n")
    assert world.evolve(rounds=1) == 0 and "lacks your changes to labels." in world.stderr


def test_a_new_skill_is_applied_and_undone(world):
    about = {"description": "Print the label for a shelf.", "summary": "New.", "patterns": ["lower-case"]}
    world.evolve(call("create_skill", name="capitals", body=RULE, **about))
    world.command("apply", world.out, "--yes")
    assert RULE in (world.skills / "capitals/SKILL.md").read_text()
    world.command("apply", world.out, "--undo", "--yes")
    assert not (world.skills / "capitals").exists()


KILLED_BEFORE_THE_SECOND_FILE = """
import os
from skillsurface.cli.main import main
replace = os.replace
os.replace = lambda draft, path: os._exit(9) if "labels" in str(path) else replace(draft, path)
main()
"""


@pytest.fixture
def two_changes(world):
    """`capitals` is new, and `labels` is edited."""
    about = {"description": "Print the label for a shelf.", "summary": "New.", "patterns": ["lower-case"]}
    world.evolve(call("create_skill", name="capitals", body=RULE, **about))
    edited = world.rounds[0] | {"number": 2, "skill": "labels", "file": "labels-v2/SKILL.md"}
    world.copy.write_text(f"{LABELS}More.\n")
    with (world.out / "rounds.jsonl").open("a") as file:
        file.write(f"{json.dumps(edited)}\n")


@pytest.mark.parametrize("again", [True, False])
def test_a_killed_apply_takes_one_undo_and_leaves_nothing(world, two_changes, again):
    before = contents(world.skills)
    command = [sys.executable, "-c", KILLED_BEFORE_THE_SECOND_FILE, "apply", world.out, "--yes"]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 9
    assert len(contents(world.skills)) == 3
    if again:
        assert world.command("apply", world.out, "--yes") == 0
        assert len(contents(world.skills)) == 2 and "More." in world.source.read_text()
    assert world.command("apply", world.out, "--undo", "--yes") == 0
    assert contents(world.skills) == before
    assert world.command("apply", world.out, "--undo", "--yes") == 2


def test_a_full_disk_names_the_file_and_leaves_it_whole(world, monkeypatch):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    world.evolve(patch())
    monkeypatch.setattr(os, "replace", fill)
    assert world.command("apply", world.out, "--yes") == 2 and str(world.source) in world.stderr
    assert contents(world.skills) == {Path("labels-v2/SKILL.md"): LABELS.encode()}


@pytest.mark.parametrize("linked", [False, True])
def test_nothing_is_written_into_a_plugins_cache(world, tmp_path, linked):
    cache = tmp_path / "home/plugins/cache/shop/tools/1.0.0/skills"
    shutil.move(world.skills, cache)
    if linked and os.name == "posix":
        world.skills.symlink_to(cache)
    else:
        world.skills = cache
    world.evolve(patch())
    assert world.command("apply", world.out, "--yes", "--json") == 0
    assert json.loads(world.stdout)["skipped"] == [str(cache / "labels-v2/SKILL.md")]
    assert contents(cache) == {Path("labels-v2/SKILL.md"): LABELS.encode()}
    assert "plugin's cache" in world.stderr and str(world.copy) in world.stderr


def test_a_linked_skill_is_changed_only_by_apply_and_stays_a_link(world, tmp_path):
    real = world.source.rename(tmp_path / "labels.md")
    try:
        world.source.symlink_to(real)
    except OSError:
        pytest.skip("links cannot be made here")
    world.evolve(patch())
    assert real.read_text() == LABELS
    world.command("apply", world.out, "--yes")
    assert world.source.is_symlink() and RULE in real.read_text()


def test_a_skill_that_hurts_a_model_is_withheld_from_it_while_its_text_lasts(world):
    def selected(model):
        world.command("route", "print shelf labels", "--skills", world.skills, "--for-model", model, "--json")
        return json.loads(world.stdout)["selected"]

    def is_shown(model):
        world.command("prompt", "--skills", world.out / "skills", "--for-model", model)
        return RULE in world.stdout

    world.evolve(patch())
    world.defaults["executor"] = lambda request: follow_skills(request).swapcase()
    served = ["--model", "openai:large", "--base-url", world.provider.url]
    assert world.command("transfer", world.out, *served, "--json") == 1
    (result,) = json.loads(world.stdout)["skills"]
    assert (result["finding"], result["comparison"]["before"], result["comparison"]["after"]) == (
        "hurts",
        1,
        0,
    )
    stored = verdicts.read(load_settings(skills=[world.skills]))
    assert [(v.model, v.finding) for v in stored] == [
        ("openai:small", "validated"),
        ("openai:large", "hurts"),
    ]

    assert not is_shown("large") and is_shown("small")
    assert selected("large") == ["labels"]  # the user's text is not the one that hurts
    world.command("apply", world.out, "--yes")
    assert (selected("openai:large"), selected("small")) == ([], ["labels"])
    world.source.write_text(f"{LABELS}Rewritten.\n")
    assert selected("large") == ["labels"]


def test_a_skill_that_helps_another_model_is_not_withheld(world):
    world.evolve(patch())
    assert (
        world.command("transfer", world.out, "--model", "openai:large", "--base-url", world.provider.url) == 0
    )
    assert "helps" in world.stdout
    settings = load_settings(skills=[world.out / "skills"])
    assert verdicts.harmful(settings, open_library(settings)) == {}


def test_version_1_verdicts_open_and_newer_ones_are_refused(world):
    settings = load_settings(skills=[world.skills])
    shutil.copytree(FORMATS / "verdicts-v1", settings.library_data)
    assert verdicts.harmful(settings, open_library(settings)) == {"openai:large": ["labels@labels-v2"]}
    (settings.library_data / verdicts.VERDICTS_FILE).write_text('{"version": 2}\n')
    with pytest.raises(StoreError, match="Upgrade"):
        verdicts.read(settings)


def test_a_version_1_workspace_resumes_and_a_newer_one_is_refused(world):
    shutil.copytree(FORMATS / "workspace-v1", world.out)
    manifest = json.loads(world.read("workspace.json"))
    manifest |= {"roots": [str(world.skills)], "sources": {"labels-v2/SKILL.md": str(world.source)}}
    (world.out / "workspace.json").write_text(json.dumps(manifest))
    world.write_suite(words=["amber", "basil", "cedar"])
    assert world.evolve(rounds=8) == 0 and not world.requests("proposer")
    assert "[lower-case]" in world.read("wiki/index.md") and world.verdicts == ["rejected", "accepted"]
    assert world.command("apply", world.out, "--yes") == 0 and RULE in world.source.read_text()

    (world.out / "workspace.json").write_text(json.dumps(manifest | {"version": 2}))
    assert world.command("apply", world.out) == 2 and "Upgrade" in world.stderr
