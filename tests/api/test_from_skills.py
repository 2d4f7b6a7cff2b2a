import datetime
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillsurface import Router, SkillSurfaceError
from skillsurface.library import one_line
from skillsurface.library.memory import library_from
from support.folders import KITCHEN, write_kitchen, write_skill

SKILLS = [{"name": name, "description": about, "body": body} for name, (about, body) in KITCHEN.items()]
GOOD = SKILLS[0]


def test_records_route_and_render_as_their_folders_do(tmp_path):
    folders = Router.load(write_kitchen(tmp_path))
    records = Router.from_skills(skill for skill in sorted(SKILLS, key=lambda skill: skill["name"]))
    task = "which wine goes with this dish"
    assert [replace(match, path="") for match in records.route(task).ranked] == [
        replace(match, path="") for match in folders.route(task).ranked
    ]
    assert records.prompt(task).system == folders.prompt(task).system


def test_they_are_embedded_once(tmp_path):
    def cached(skills):
        Router.from_skills(skills, cache=tmp_path).index()
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("vectors*/*")}

    first = cached(SKILLS)
    assert first
    assert cached(SKILLS[::-1]) == first
    assert cached([*SKILLS, GOOD | {"name": "new"}]).items() > first.items()


def test_other_keys_are_frontmatter_and_default_folders_play_no_part(tmp_path, monkeypatch):
    monkeypatch.chdir(write_skill(tmp_path / "skills", "stray").parents[1])
    keys = {"disable-model-invocation": True, "autoload": False, "when_to_use": "Always.", "owner": None}
    row = GOOD | keys | {"edited": datetime.date(2026, 1, 2), "description": "Long. " * 200}
    router = Router.from_skills([row], overrides={"brine-ratio": {"pin": True}})
    (skill,) = router.library.skills
    assert (skill.manual_only, skill.autoload, skill.when_to_use, skill.pinned) == (
        True,
        False,
        "Always.",
        True,
    )
    assert (skill.extra["edited"], "owner" in skill.extra) == ("2026-01-02", False)
    assert [found.code for found in router.library.diagnostics] == ["long-description"]


@given(
    st.text() | st.sampled_from(["\n---\n", '" # a: [b', "\x85\u2028\ufeff\x7f", "\\"]), st.text("-\n\ra:")
)
def test_any_text_comes_through(text, body):
    library = library_from([{"name": f"a{text[:99]}b", "description": f"c{text}d", "body": f"e{body}f"}])
    (skill,) = library.skills
    assert skill.description == one_line(f"c{text}d")
    assert library.body(skill).splitlines() == f"e{body}f".splitlines()


@pytest.mark.parametrize(
    ("skills", "settings", "said"),
    [
        ([GOOD, {"name": "pdf", "body": "x"}], {}, r"Skill 2 \('pdf'\): It has no description"),
        ([{"name": "pdf", "descripton": "Reads."}], {}, "Change `descripton"),
        ([GOOD | {"name": " "}], {}, "no `name`"),
        ([GOOD | {"body": b"x"}], {}, "`body` must be text"),
        ([{"name": "pdf", "description": "Reads.", "content": "x"}], {}, "Change `content` to `body`"),
        ([GOOD | {"body": "x" * 2**21}], {}, "over the limit"),
        ([GOOD, GOOD], {}, "earlier skill has that name"),
        (GOOD, {}, "list of dicts"),
        ("skills", {}, "not a path"),
        ([GOOD], {"load_with": "path"}, "no files"),
    ],
)
def test_bad_input_is_named(skills, settings, said):
    with pytest.raises(SkillSurfaceError, match=said):
        Router.from_skills(skills, **settings)
