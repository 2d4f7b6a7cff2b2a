"""How much of a pick the turn shows, for a given confidence."""

import pytest

from skillsurface import Ranking, Router
from skillsurface.planner.parsing import read_prompt
from skillsurface.retrieval.ranking import Match

SKILLS = [{"name": name, "description": f"About {name}.", "body": f"Body of {name}. " * 40} for name in "abc"]
TWO_NEEDS = "Trim the video to ten seconds. Also, write an invoice for the customer."


def turn_for(confidences, task="trim the video", *, selected=None, **settings):
    router = Router.from_skills(SKILLS, **{"counter": "estimate", "mode": "names"} | settings)
    ranked = tuple(Match(name, "", 1, confidence) for name, confidence in confidences.items())
    return router.render(router.read(task), Ranking(tuple(selected or confidences), ranked, "", "full"))


def surfaces(prompt):
    return [shown.surface for shown in sorted(prompt.skills, key=lambda shown: shown.id)]


@pytest.mark.parametrize(
    ("confidences", "task", "settings", "expected"),
    [
        ({"a": 0.74, "b": 0.3}, "trim it", {}, ["listed", "listed", "named"]),
        ({"a": 0.75, "b": 0.3}, "trim it", {}, ["inline", "listed", "named"]),
        ({"a": 0.3}, "trim it", {"inline_confidence": 0.3}, ["inline", "named", "named"]),
        ({"a": 0.9, "b": 0.9}, "trim it", {}, ["inline", "listed", "named"]),
        ({"a": 0.9, "b": 0.9, "c": 0.9}, TWO_NEEDS, {}, ["inline", "inline", "listed"]),
        ({"a": 0.3}, "/skills:c trim it", {"inline_confidence": 1}, ["listed", "named", "inline"]),
    ],
)
def test_only_what_is_named_or_near_certain_is_inline(confidences, task, settings, expected):
    prompt = turn_for(confidences, task, **{"inline_confidence": 0.75} | settings)
    assert surfaces(prompt) == expected
    read = [
        "inline" if seen.body else "listed" if seen.description else "named" for seen in read_prompt(prompt)
    ]
    assert read == expected


def test_a_description_in_system_is_not_repeated_and_no_runner_up_follows():
    prompt = turn_for({"a": 0.5, "b": 0.4, "c": 0.1}, selected="ab", mode="auto", budget=300)
    assert (prompt.system_mode, surfaces(prompt)) == ("all-off", ["listed"] * 3)
    assert prompt.turn == "## Skills that may fit (ignore any that don't)\n\nNames: a b"


def test_what_the_user_named_is_not_a_suggestion():
    asked, suggested = turn_for({"a": 0.9}, "/skills:b trim it").turn.split("## Skills that may fit")
    assert ("Body of b" in asked, "Body of a" in suggested) == (True, True)


def test_a_weaker_picks_body_never_outshines_one_that_did_not_fit():
    skills = [SKILLS[0], SKILLS[1] | {"body": "Short."}]
    router = Router.from_skills(skills, counter="estimate", mode="names", budget=200)
    ranking = Ranking(("a", "b"), (Match("a", "", 1, 1), Match("b", "", 1, 1)), "", "full")
    prompt = router.render(router.read(TWO_NEEDS), ranking)
    assert [shown.form for shown in prompt.skills] == ["outline", "line"]
