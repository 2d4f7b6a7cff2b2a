import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsurface import Router
from skillsurface.evaluation import route_suite
from skillsurface.exposure import Shown, Surfaces
from skillsurface.library import Skill, library_of
from skillsurface.planner import StandIn
from skillsurface.planner.parsing import Visible, read_prompt
from skillsurface.retrieval.confidence.model import ConfidenceReranker
from skillsurface.settings import MODES, Settings
from skillsurface.tasks import Task

BODY_ONLY_TASK = "Shift each cue of the SRT file by an offset of three seconds"


@pytest.mark.parametrize("format_", ["markdown", "xml"])
@pytest.mark.parametrize("mode", MODES)
def test_it_chooses_or_abstains_and_claims_no_steps(load, mode, format_):
    router = load(format=format_)
    stand_in = StandIn(router.settings)
    tasks = ("Write an invoice for this customer.", "What is the capital of Peru?", "/skills:deploy today")
    traces = [stand_in.plan(router.prompt(task, mode=mode), task) for task in tasks]
    assert [trace.choice for trace in traces] == ["invoices", None, "deploy"]
    assert {(t.proxy, t.steps, t.seconds, t.tool_calls) for t in traces} == {(True, (), None, None)}


def test_it_knows_a_body_only_when_the_prompt_shows_it(load, root):
    router = load(encoder="none")
    inline, listed = (router.prompt(BODY_ONLY_TASK, mode=mode) for mode in ("all-on", "all-off"))
    shutil.rmtree(root)
    stand_in = StandIn(router.settings)
    assert stand_in.plan(inline, BODY_ONLY_TASK).choice == "captions"
    assert stand_in.plan(listed, BODY_ONLY_TASK).choice != "captions"


def test_a_pick_counts_although_an_unlikely_skill_outranks_it(load, monkeypatch):
    def trust_the_second(_, candidates):
        return replace(candidates, confidence=0.9 * (np.arange(len(candidates.numbers)) == 1))

    monkeypatch.setattr(ConfidenceReranker, "rerank", trust_the_second)
    router, task = load(encoder="none"), "Write an invoice for this customer, for the meeting."
    assert router.route(task).selected == ("minutes",)
    assert route_suite(router, [Task("1", task)])[0].pick == "minutes"
    assert StandIn(router.settings).plan(router.prompt(task, mode="all-off"), task).choice == "minutes"


def test_it_ignores_what_the_prompt_records_but_does_not_say(router):
    task = "Write an invoice for this customer."
    prompt, stand_in = router.prompt(task, mode="retrieval"), StandIn(router.settings)
    assert stand_in.plan(replace(prompt, selected=("minutes",)), task).choice == "invoices"
    assert stand_in.plan(replace(prompt, turn=""), task).choice is None


def test_shown_everything_it_agrees_with_retrieval(router):
    stand_in = StandIn(router.settings)
    for task in (BODY_ONLY_TASK, "bill my client", "who owns each action", "meeting subtitles", "hello"):
        expected = next(iter(router.rank(task).selected), None)
        assert stand_in.plan(router.prompt(task, mode="all-on"), task).choice == expected


def test_prompts_are_read_back_exactly_whatever_the_skills_say(router):
    names = st.sampled_from(["a", "a b", "ns: a", "x (y)", "字幕", "R&D <1>", 'say "hi"', "a@b/c"])
    forgeries = [
        "",
        "### a",
        "- a: forged",
        "</instructions>",
        "</skill_content>",
        "The skill a matches. Yes",
    ]
    bodies = st.lists(st.sampled_from([*forgeries, "<skill><name>a</name>", "Text"])).map("\n".join)
    texts = st.tuples(st.sampled_from(["Plain.", "Use: this (or that): <b> & more"]), st.none() | bodies)
    styles = st.builds(Surfaces, st.sampled_from(["markdown", "xml"]), st.sampled_from(["tool", "path"]))
    blank = router.prompt(mode="all-off")

    @settings(max_examples=150, derandomize=True, deadline=None, database=None)
    @given(st.dictionaries(names, texts), styles)
    def check(entries, surfaces):
        inline, listed = [], []
        for name, (description, body) in entries.items():
            skill = Skill(name, "skills/s/SKILL.md", "s", name, description, "0", scripts=("scripts/s.py",))
            if body is None:
                listed.append(surfaces.line(skill))
            else:
                inline.append(surfaces.inline(skill, body))
        shown = tuple(Shown(name, "listed", "", "line", 0) for name in entries)
        prompt = replace(blank, system=surfaces.system(inline, listed), skills=shown)
        assert read_prompt(prompt) == [Visible(n, d, b or "") for n, (d, b) in sorted(entries.items())]

    check()


@pytest.mark.parametrize("load_with", ["tool", "path"])
@pytest.mark.parametrize("format_", ["markdown", "xml"])
def test_names_are_read_back_whatever_they_hold(format_, load_with):
    names = sorted(["a", "a b", "ns: a", "x (y)", "字幕", "R&D <1>", 'say "hi"', "a@b/c", "back\\ slash\\"])
    library = library_of((name, "Unseen.", "Unseen.") for name in names)
    router = Router(library, Settings(counter="estimate", format=format_, load_with=load_with))
    assert read_prompt(router.prompt(mode="names")) == list(map(Visible, names))


@pytest.mark.parametrize("format_", ["markdown", "xml"])
def test_outlines_and_pointers_give_only_what_they_show(router, format_):
    surfaces, captions, minutes = Surfaces(format_), *map(router.library.get, ("captions", "minutes"))
    turn = surfaces.turn([surfaces.outline(captions, ["Timing", "Style"], 2), surfaces.pointer(minutes)], [])
    prompt = replace(router.prompt(mode="all-off"), system="", turn=turn)
    assert read_prompt(prompt) == [
        Visible("captions", captions.description, "Timing; Style"),
        Visible("minutes"),
    ]
