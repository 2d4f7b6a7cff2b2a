"""What the hook says, and its HTTP route."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsurface import Router
from skillsurface.exposure import load_counter
from skillsurface.hook import conversations
from skillsurface.hook.advice import advise
from skillsurface.library.memory import library_of
from skillsurface.live import open_live
from skillsurface.settings import load_settings
from support.folders import write_file, write_skill
from support.serving import serving

WINE = "Suggest a wine to go with this dish"


def told(folder, prompt=WINE, session="one", **options):
    advice = advise(Router.load(folder), prompt, session, **options)
    advice.remember()
    return advice.text


def test_a_pick_comes_with_its_name_description_and_exact_path(tmp_path):
    folder = write_skill(tmp_path / "two  spaces", "wine-pairing", "Suggests a wine for a dish.", "Secret.")
    assert told(folder.parent).splitlines()[2:] == [
        "### wine-pairing",
        "Description: Suggests a wine for a dish.",
        f"File: {folder / 'SKILL.md'}",
    ]


def test_a_pick_is_given_once_unless_it_is_named_or_edited(kitchen):
    assert told(kitchen)
    assert not told(kitchen)
    assert told(kitchen, session="another")
    assert told(kitchen, session=None) == told(kitchen, session=None) != ""
    assert "wine-pairing" in told(kitchen, "/skills:wine-pairing again")
    write_skill(kitchen, "wine-pairing", "Suggests a wine to go with a dish.", "New steps.")
    assert told(kitchen)


def test_advice_that_never_went_out_is_given_again(kitchen):
    assert advise(Router.load(kitchen), WINE, "one").text == told(kitchen) != ""


def test_notes_are_bounded_and_disposable(kitchen, tmp_path, monkeypatch):
    monkeypatch.setattr(conversations, "MAX_CONVERSATIONS", 3)
    monkeypatch.setattr(conversations, "MAX_PICKS", 2)
    skills, cache = Router.load(kitchen).library.skills, tmp_path / "cache"
    for age, session in enumerate(["../up", "a/b", "\ud800", "x" * 9999]):
        conversations.Note(cache, session).add(skills)
        os.utime(max(cache.glob("*/*"), key=os.path.getmtime), (age, age))
    notes = list((cache / conversations.FOLDER).iterdir())
    assert len(notes) == 3
    assert conversations.Note(cache, "../up").unseen(skills) == list(skills)
    assert conversations.Note(cache, "a/b").unseen(skills) == list(skills[:2])
    for note in notes:
        note.write_bytes(b"\xff\0 damaged")
    assert conversations.Note(cache, "a/b").unseen(skills) == list(skills)
    unwritable = conversations.Note(write_file(tmp_path / "a file", ""), "one")
    unwritable.add(skills)
    assert unwritable.unseen(skills) == list(skills)


def test_a_body_goes_in_whole_or_not_at_all(kitchen):
    write_skill(kitchen, "long", "Is long.", "Begin. " + "Stir well. " * 2000)
    text = told(kitchen, "/skills:long /skills:wine-pairing", bodies=True)
    assert "Match acidity with fat." in text
    assert "Begin." not in text
    assert f"File: {kitchen / 'long' / 'SKILL.md'}" in text


@settings(max_examples=25)
@given(
    st.sampled_from(["Stir the pot. ", "把视频剪成短片。", "🍷𓀀", "a9Zq"]),
    st.integers(1, 1500),
    st.integers(1, 32),
    st.booleans(),
)
def test_the_context_is_under_both_hosts_limits(unit, repeats, count, bodies):
    library = library_of([(f"s{n}", unit * repeats, unit * repeats) for n in range(count)])
    router = Router(library, load_settings(project=None, encoder="none"))
    text = advise(router, " ".join(f"/skills:s{n}" for n in range(count)), None, bodies=bodies).text
    assert "### s0\n" in text
    assert len(text.encode()) < 10_000
    assert load_counter("tiktoken").count(text) < 2_500


@pytest.fixture
def live(kitchen):
    return open_live(load_settings(skills=[kitchen]))


def test_the_route_answers_as_the_command_does_and_ignores_cwd(live, kitchen, tmp_path):
    write_skill(tmp_path / "clone/skills", "planted", WINE)
    event = {"prompt": WINE, "session_id": "a", "cwd": str(tmp_path / "clone"), "transcript_path": None}
    with serving(live) as client:
        output = {"hookEventName": "UserPromptSubmit", "additionalContext": told(kitchen)}
        assert client.post("/v1/hook", json=event).json() == {"hookSpecificOutput": output}
        assert "Match acidity" in client.post("/v1/hook?bodies=true", json={"prompt": WINE}).text
        for prompt in (WINE, "", "What is the capital of Peru?", "/skills:nope", "wine " * 300_000):
            answer = client.post("/v1/hook", json=event | {"prompt": prompt})
            assert (answer.status_code, answer.json()) == (200, {})
        assert client.post("/v1/hook", json={"prompt": 7}).json()["error"]["code"] == "invalid_input"


def test_the_route_does_not_wait_for_a_server_that_is_starting(live):
    with serving(live, start=False) as client:
        assert client.post("/v1/hook", json={"prompt": WINE}).json() == {}
