"""No proposer puts a user's logs or identifiers into a skill."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillsurface.evolve.privacy import check_not_copied
from skillsurface.evolve.raw import RawTrace
from skillsurface.evolve.rules import as_trigger
from skillsurface.tasks import Task, write_tasks
from support.evolving import contents, patch
from support.provider import call

TRACEBACK = """Traceback (most recent call last):
  File "/srv/acme/print.py", line 9, in tag
KeyError: zebra is not stocked"""
LOGS = [
    f"\n{TRACEBACK}",
    " ".join(f"; {TRACEBACK}".split()),
    ": TypeError: cannot read zebra of undefined",
    "\n```\nzebra failed\n```",
    "\n2026-03-01T10:00:00 worker zebra died",
    " [ERROR] zebra timed out",
    ' {"customer": "zebra"}',
    "\n    at zebra.run (index.js:4:2)",
    " panic: zebra is nil",
]
IDENTIFIERS = [
    "ann@example.com",
    "@annsmith",
    "https://example.com/a?b=1",
    "/srv/acme/data",
    "~/acme/notes",
    r"C:\Users\ann",
    "src/acme/billing.py",
    "acme_payroll.xlsx",
    "db1.acme.internal",
    "10.0.0.12",
    "3f2b8c1e-9d4a-4c1b-8e2f-0a1b2c3d4e5f",
    "a94f3c2",
    "ACME-4821",
    "#4821",
    "+44 20 7946 0958",
    "sk-live-Zx81LmZ0pTt44a",
    "password=hunter",
    "arn:aws:iam::123456789012:role/acme",
]


@pytest.mark.parametrize("log", LOGS)
def test_a_log_is_left_out(log):
    assert as_trigger(f"Fix the sticker printer{log}").rstrip(";") == "Fix the sticker printer"


@pytest.mark.parametrize("identifier", IDENTIFIERS)
def test_an_identifier_becomes_a_gap(identifier):
    assert as_trigger(f"Make a sticker for {identifier} today") == "Make a sticker for … today"


@pytest.mark.parametrize(
    "words",
    [
        "Set up CI/CD for my iPhone app, e.g. on GitHub",
        "Cut a 30-second 1080p MP4 at 16:9",
        "把这个视频加上字幕",
    ],
)
def test_ordinary_words_stay(words):
    assert as_trigger(words) == words


def test_a_name_that_the_skill_uses_stays():
    assert as_trigger("Edit app.yaml and my_shop", "It edits app.yaml.") == "Edit app.yaml and …"


def test_a_model_may_teach_what_an_output_names_and_what_kind_of_log_fits():
    trace = RawTrace("t", f"Fix it\n{TRACEBACK}", "m", False, remark="Expected the key due_date.")
    check_not_copied("Use it when a printer fails with a Python traceback. Write `due_date`.", "", [trace])


@given(st.text(max_size=200))
def test_any_request_gives_one_line(text):
    assert "\n" not in as_trigger(text)


@pytest.fixture
def noisy(world):
    (world.skills / "bugs").mkdir()
    (world.skills / "bugs/SKILL.md").write_text("---\nname: bugs\ndescription: Fix a sticker bug.\n---\n")
    parts = {"amber": "train", "basil": "train", "cedar": "validation", "delta": "test"}
    ask = "Fix the {} sticker for ann@acme.com, see ACME-4821\n" + TRACEBACK
    write_tasks(
        world.suite, [Task(w, ask.format(w), ("labels",), extra={"split": p}) for w, p in parts.items()]
    )
    world.defaults["executor"] = call("choose_skill", skill="bugs")
    return world


@pytest.mark.parametrize("model", [None, "openai:small"])
def test_the_rules_propose_none(noisy, model):
    noisy.evolve(rounds=3, model=model, flags=["--maintainer", "rules", "--proposer", "rules"])
    diffs = "".join(entry["diff"] for entry in noisy.rounds)
    written = f"{diffs}{contents(noisy.out / 'skills')}".lower()
    assert "sticker for …" in diffs
    assert not [word for word in ("acme", "traceback", "zebra") if word in written]


def test_a_models_copy_is_rejected(noisy):
    noisy.evolve(
        patch("Use it for ACME-4821.", part="description"),
        patch("Ask `Ann@acme.com` first."),
        patch("Fix it when keyerror: zebra is not stocked", part="triggers"),
        patch("Use it when a sticker fails to print.", part="description"),
    )
    assert noisy.verdicts == ["invalid"] * 3 + ["rejected"]
    assert all("from a trace" in entry["reason"] for entry in noisy.rounds[:3])
