import pytest

from skillsurface.planner import ModelChooser
from skillsurface.router import Router
from support.provider import Provider, call, overloaded, refusal, say, spend_cap, truncated

TASK = "Fix the subtitles of this meeting video."


def route(router, api, answer):
    with Provider(respond=answer) as provider:
        chooser = ModelChooser(provider.connect(api))
        return Router(router.library, router.settings, chooser=chooser).route(TASK), provider.requests


@pytest.mark.parametrize(("word", "selected"), [("minutes", ("minutes",)), ("none", ())])
def test_the_model_has_the_last_word(router, api, word, selected):
    ranking, (request,) = route(router, api, call("choose_skill", skill=word))
    assert router.route(TASK).selected[0] == "captions"
    assert (ranking.selected, ranking.chosen_by) == (selected, f"{api}:test")
    assert set(request.tools["choose_skill"]["properties"]["skill"]["enum"]) >= {
        "captions",
        "minutes",
        "none",
    }
    assert "search_skills" not in request.tools


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (overloaded(), "HTTP 529"),
        (spend_cap(), "spend cap"),
        (refusal(), "refused"),
        (say("Sure!"), "called no tool"),
        (truncated(say("Su")), "cut off"),
        (call("choose_skill", skill="invented"), "3 turns"),
    ],
)
def test_without_a_commitment_the_ranking_answers_and_says_why(router, api, answer, words):
    ranking, _ = route(router, api, answer)
    assert (ranking.selected, ranking.chosen_by) == (router.route(TASK).selected, "ranking")
    assert words in ranking.notes[-1]


def test_load_calls_a_model_that_it_is_given_and_never_one_from_the_settings(load, api, monkeypatch):
    with Provider(respond=call("choose_skill", skill="minutes")) as provider:
        monkeypatch.setenv("SKILLSURFACE_MODEL", f"{api}:test")
        assert load(base_url=provider.url).route(TASK).chosen_by == "ranking"
        assert not provider.requests
        assert load(model=f"{api}:test", base_url=provider.url).route(TASK).selected == ("minutes",)


def test_load_counts_with_the_provider(load):
    with Provider() as provider:
        assert (
            load(counter="anthropic:test", base_url=provider.url).prompt().tokens.counter == "anthropic:test"
        )


def test_a_chooser_costs_no_second_ranking(router, api, searches):
    ranking, _ = route(router, api, call("choose_skill", skill="minutes"))
    assert (ranking.selected, searches) == (("minutes",), [TASK])
