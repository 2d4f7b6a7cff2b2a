"""Confidence, and the selection that is made from it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsurface import Router, SkillSurfaceError
from skillsurface.retrieval.config import DEFAULT_CONFIG, SelectionConfig
from skillsurface.retrieval.rerank import LexicalReranker
from skillsurface.retrieval.retriever import Retriever
from skillsurface.retrieval.selection import chance_of_any, decide
from skillsurface.settings import DEFAULT_ENCODER

CODER = {
    "save-work": "Stage changes and write a commit message in the repository's style.",
    "root-cause": "Use on any bug, failing test or unexpected behaviour, before proposing a fix.",
    "explain": "Explain how a piece of code works, step by step.",
    "container-diet": "Shrink Docker images with multi-stage builds.",
    "sheet-maker": "Create and edit Excel spreadsheets with formulas.",
}


def coder(**keywords):
    skills = [
        {"name": name, "description": text, "body": "Follow the steps."} for name, text in CODER.items()
    ]
    return Router.from_skills(skills, **keywords)


@pytest.fixture(scope="module", params=[DEFAULT_ENCODER, "none"])
def router(request):
    return coder(encoder=request.param)


@pytest.mark.parametrize(
    ("message", "skill"),
    [
        ("good, now commit that", "save-work"),
        ("explain how this works", "explain"),
        ("make an Excel spreadsheet of these expenses", "sheet-maker"),
    ],
)
def test_a_request_selects_its_skill(router, message, skill):
    assert router.route(message).selected[0] == skill


def test_a_symptom_finds_the_skill_that_shares_no_word_with_it():
    assert (
        coder().route("the basket page goes blank and crashes when I press pay").selected[0] == "root-cause"
    )


@pytest.mark.parametrize(
    "message", ["yes, go with the second one", "I merged it already, what's next?", "zorble the quux"]
)
def test_talk_selects_nothing(router, message):
    assert router.route(message).selected == ()


def test_a_named_skill_is_certain(router):
    assert router.route("/skills:explain the weather").ranked[0].confidence == 1


def test_the_settings_move_both_thresholds():
    def surfaces(message, **thresholds):
        return [shown.surface for shown in coder(mode="retrieval", **thresholds).prompt(message).skills]

    assert surfaces("what's next?") == []
    assert surfaces("what's next?", list_confidence=0, inline_confidence=0)[0] == "inline"
    assert surfaces("shrink this Docker image") == ["inline"]
    assert surfaces("shrink this Docker image", inline_confidence=1) == ["listed"]
    with pytest.raises(SkillSurfaceError, match="from 0 to 1"):
        coder(list_confidence=33)


@settings(max_examples=40)
@given(st.text(min_size=1).filter(str.strip))
def test_confidence_is_a_chance(router, message):
    assert all(0 <= match["confidence"] <= 1 for match in router.route(message).to_json()["ranked"])


@given(st.lists(st.floats(0.001, 1), min_size=1, max_size=12).map(np.array), st.floats(0, 1))
def test_picks_come_only_with_a_need_and_never_trail(confidence, least):
    config = SelectionConfig()
    picks = confidence[np.array(decide(confidence, least, config)) == "selected"]
    assert bool(len(picks)) == (chance_of_any(confidence) >= least)
    assert len(picks) <= config.max_picks
    assert all(picks >= config.least_share * confidence.max())


def test_many_faint_matches_are_no_need():
    assert set(decide(np.full(10, 0.07), 0.33, SelectionConfig())) == {"nothing fits"}


@pytest.mark.parametrize(
    "disclaimer",
    ["Not for video files.", "It shouldn't be used for video files.", "Anti-triggers: video files."],
)
def test_a_skill_is_not_selected_for_what_it_disclaims(disclaimer):
    router = Router.from_skills([{"name": "audio-trim", "description": f"Trims recordings. {disclaimer}"}])
    assert router.route("trim this recording").selected == ("audio-trim",)
    assert router.route("shrink these video files").ranked[0].confidence == 0


def test_a_pick_outranks_an_unlikely_skill_with_a_better_score():
    class SureOfTheThird:
        def rerank(self, candidates):
            return replace(candidates, confidence=np.array([0.02, 0.01, 0.9, 0, 0]))

    index, message = coder(encoder="none").retriever.index, "commit the fix for this Docker bug"
    unjudged = Retriever(index, rerankers=[LexicalReranker(index, DEFAULT_CONFIG)])
    third = unjudged.rank(message, 3).ranked[2].id
    judged = Retriever(index, rerankers=[LexicalReranker(index, DEFAULT_CONFIG), SureOfTheThird()])
    assert judged.rank(message, 1).selected == (third,)
