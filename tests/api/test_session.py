import asyncio
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsurface import Router
from skillsurface.errors import InputError
from skillsurface.exposure import Estimate
from skillsurface.library import library_of
from skillsurface.retrieval.index import IndexCache
from skillsurface.settings import MODES, Settings
from support.folders import KITCHEN

SAMPLE = Path(__file__).parents[1] / "fixtures/formats/session-v1/session.json"
WINE = "suggest a wine to go with this dish"
SKILLS = [{"name": name, "description": about, "body": body} for name, (about, body) in KITCHEN.items()]
DEPLOY = {"name": "deploy", "description": "Deploys it.", "body": "Push.", "disable-model-invocation": True}


def router_of(skills=SKILLS, **settings):
    return Router.from_skills(
        skills, **{"counter": "estimate", "encoder": "none", "mode": "names"} | settings
    )


def stored(session):
    return json.loads(json.dumps(session.to_json()))


TOPICS = ["invoice", "video", "bread", "会议"]
TOPICAL = Router(
    library_of(
        (f"s{n}", f"Handles {topic}.", f"Body {n}. " + topic * 40 * n) for n, topic in enumerate(TOPICS)
    ),
    Settings(counter="estimate", list_confidence=0.05, inline_confidence=0.1),
    index=IndexCache.in_memory(None),
)
words = st.sampled_from([*TOPICS, "handle", "do that again", "/skills:s0", "/skills:s3"])
steps = st.one_of(
    st.tuples(st.just("say"), st.lists(words, min_size=1, max_size=3).map(" ".join)),
    st.tuples(st.just("load"), st.sampled_from(["s0", "s1", "s3", "nope"])),
    st.tuples(st.sampled_from(["store", "compact"]), st.none()),
)


@settings(max_examples=150)
@given(st.sampled_from(MODES), st.integers(1, 2500), st.lists(steps, max_size=12))
def test_a_session_only_appends_sends_each_body_once_and_keeps_its_budget(mode, budget, script):
    session = TOPICAL.session(mode=mode, budget=budget)
    system = context = session.system
    for step, text in script:
        if step == "say":
            prompt = session.prompt(text)
            context += prompt.turn
            assert prompt.system == system
            assert Estimate().count(prompt.system) + Estimate().count(prompt.turn) <= budget
            assert all(
                f"Body {shown.id[1]}." in context for shown in prompt.skills if shown.surface == "inline"
            )
        elif step == "load":
            output = session.tools.call("load_skill", {"skill": text})
            context += output.text
            assert output.is_error or f"Body {text[1]}." in context
        elif step == "store":
            session = TOPICAL.session(stored(session))
        else:
            session.compacted()
            system = context = session.system
        assert all(context.count(f"Body {n}.") <= 1 for n in range(len(TOPICS)))


def test_a_follow_up_finds_its_request_until_compaction():
    session = router_of().session()
    assert session.prompt(WINE).selected == session.prompt("do that again").selected == ("wine-pairing",)
    session.compacted()
    assert session.prompt("do that again").selected == ()


def test_the_tools_open_a_manual_skill_once_the_user_has_named_it():
    router = router_of([*SKILLS, DEPLOY])
    session = router.session(budget=80)
    _, load_skill, _ = session.tools.functions()
    assert "not available" in load_skill("deploy")
    assert "Push." not in session.prompt("/skills:deploy").turn
    assert "Push." in router.session(stored(session)).tools.load("deploy")
    assert "Push." in load_skill("deploy")
    session.compacted()
    assert "not available" in load_skill("deploy")


def test_a_refused_message_leaves_no_trace():
    session = router_of().session()
    before = stored(session)
    with pytest.raises(InputError, match="nope"):
        session.prompt("/skills:nope")
    assert stored(session) == before


def test_it_outlives_a_change_to_the_library():
    session = router_of().session(allow=list(KITCHEN))
    first = session.prompt("/skills:wine-pairing /skills:proof-timer")
    edited = [
        skill | {"body": "Try Barbera."} if skill["name"] == "wine-pairing" else skill for skill in SKILLS[1:]
    ]
    session = router_of(edited).session(stored(session))
    later = session.prompt("/skills:wine-pairing /skills:proof-timer")
    assert later.system == first.system
    assert ("Try Barbera." in later.turn, "Sourdough" in later.turn) == (True, False)
    assert "library has changed" in later.notes[0]
    assert "no longer has brine-ratio" in later.notes[1]
    assert session.prompt("thanks").notes == ()
    assert router_of(edited).session(stored(session)).prompt("thanks").notes == ()
    session.compacted()
    assert "brine-ratio" not in session.system


def test_a_narrower_allow_gets_a_new_system():
    router = router_of()
    session = router.session(allow=list(KITCHEN))
    session.prompt("/skills:proof-timer")
    assert router.session(stored(session), allow=reversed(KITCHEN)).prompt("thanks").notes == ()
    prompt = router.session(stored(session), allow=["wine-pairing"]).prompt("do that again")
    assert "new `system`" in prompt.notes[0]
    assert "proof-timer" not in json.dumps(prompt.to_json())


def test_the_state_stays_small_in_a_long_conversation():
    session = router_of(mode="all-off").session()
    for n in range(12):
        session.prompt(f"{n} " + "word " * 8000)
    assert len(json.dumps(stored(session))) < 110_000
    assert stored(session)["history"][-1].startswith("11 ")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"version": 2}, "upgrade skillsurface"),
        ({"version": None}, "dict that `Session.to_json` gave"),
        ({"history": [7]}, "damaged at history.0"),
        ({"options": {"mode": "all"}}, "damaged at options.mode"),
        ({"options": {"budget": 5}}, "over the budget of 5"),
        ({"library_version": "0" * 16, "sample": ["pdf"], "options": {}}, "another library"),
    ],
)
def test_a_state_that_cannot_be_used_says_why(change, said):
    with pytest.raises(InputError, match=said):
        router_of().session(json.loads(SAMPLE.read_text("utf-8")) | change).prompt("thanks")


def test_a_bad_model_or_tool_is_named():
    with pytest.raises(InputError, match="`for_model` takes a model's name, not 5"):
        router_of().session(for_model=5)
    tools = router_of().session().tools
    assert tools.call(None, {}) == ("No tool None.", True)
    assert (
        tools.call("load_skill", {"skill": "pdf"}).text == "No skill 'pdf'. Use a name that you were shown."
    )


def test_a_stored_session_goes_on():
    state = json.loads(SAMPLE.read_text("utf-8"))
    session = router_of().session(state)
    assert stored(session) == state
    prompt = session.prompt("do that again")
    assert (prompt.system, prompt.budget) == (state["system"]["text"], 2000)
    assert prompt.selected == ("wine-pairing",)
    assert "Match acidity" not in prompt.turn


def test_async_code_calls_it_in_threads():
    router = router_of()

    async def converse():
        shared = router.session()
        loads = [asyncio.to_thread(shared.tools.load, "proof-timer") for _ in range(8)]
        prompts = [asyncio.to_thread(router.session().prompt, WINE) for _ in range(8)]
        return await asyncio.gather(*loads), await asyncio.gather(*prompts)

    texts, prompts = asyncio.run(converse())
    assert sum("Sourdough" in text for text in texts) == 1
    assert prompts == [router.prompt(WINE)] * 8
