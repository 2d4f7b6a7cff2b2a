"""A skill outside `allow` appears nowhere."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsurface import Example, Router, SkillSurfaceError, SkillTools
from skillsurface.audit.explain import explain
from skillsurface.errors import InputError
from skillsurface.library import library_of
from skillsurface.retrieval.index import IndexCache
from skillsurface.service.comparison import compare
from skillsurface.settings import MODES, Override, Settings
from support.folders import KITCHEN, write_kitchen, write_skill
from support.provider import Provider, call

TOPICS = ["invoice", "video", "bread", "report", "wine"]
IDS = [f"{topic}-skill-{n}" for topic in TOPICS for n in (1, 2)]
OVERRIDES = {"bread-skill-1": Override(pin=True), "wine-skill-2": Override(autoload=False)}
LIBRARY = library_of(
    (id_, f"Handles any {id_.split('-')[0]} ({id_}).", f"Body of {id_}.") for id_ in IDS
).with_overrides(OVERRIDES)
ROUTER = Router(
    LIBRARY,
    Settings(counter="estimate"),
    index=IndexCache.in_memory(None),
    examples=[Example("handle my wine", ("wine-skill-1",))],
    harmful={"small": ["video-skill-1", "report-skill-2"]},
)

references = st.sampled_from([*IDS, *(id_[:-2] for id_ in IDS)])
commands = st.builds(
    str.format, st.sampled_from(["/skills:{}", "${}", "/{}", "use the {} skill"]), references
)
tasks = st.lists(
    st.sampled_from([*TOPICS, "handle my", "do that again"]) | commands, min_size=1, max_size=4
).map(" ".join)


def said_by(ask):
    try:
        answer = ask()
    except SkillSurfaceError as error:
        return str(error)
    return json.dumps(answer.to_json() if hasattr(answer, "to_json") else answer)


@settings(max_examples=150)
@given(
    st.sets(st.sampled_from(IDS)), tasks, tasks, references, st.sampled_from(MODES), st.none() | st.just(150)
)
def test_nothing_outside_allow_leaks(allow, task, earlier, reference, mode, budget):
    given = {"history": [earlier], "for_model": "small"}
    allowed, tools = ROUTER.allowing(allow), SkillTools(ROUTER, named=IDS, allow=allow)
    session = ROUTER.session(mode=mode, budget=budget, allow=allow, for_model="small")
    asks = [
        lambda: ROUTER.route(task, allow=allow, **given),
        lambda: ROUTER.prompt(task, mode=mode, budget=budget, loaded=IDS[:3], allow=allow, **given),
        lambda: session.prompt(task),
        lambda: session.tools.call("load_skill", {"skill": reference}),
        lambda: session,
        lambda: tools.call("search_skills", {"query": task}),
        lambda: tools.call("load_skill", {"skill": reference}),
        lambda: tools.call("read_skill_file", {"skill": reference, "path": "a.md"}),
        lambda: explain(allowed, task, reference, mode=mode, **given),
        lambda: compare(allowed, task, loaded=IDS[:3], **given),
    ]
    said = "\n".join(map(said_by, asks))
    for outside in set(IDS) - allow:
        assert f"({outside})" not in said
        assert f"Body of {outside}" not in said
        # What the caller typed may be quoted back.
        assert outside not in said or outside in f"{task} {reference}"


@pytest.mark.parametrize(
    "ask", [lambda router: router.prompt("/skills:wine-skill-1"), lambda r: r.show("wine-skill-1")]
)
def test_naming_one_is_the_same_as_naming_none(ask):
    alone = Router(library_of([("video-skill-1", "Videos.", "")]), ROUTER.settings)
    assert said_by(lambda: ask(ROUTER.allowing(["video-skill-1"]))) == said_by(lambda: ask(alone))


def test_the_best_allowed_skill_is_found_however_many_outrank_it():
    rivals = [
        {"name": f"trim-{n}", "description": f"Trim a video clip, take {n}.", "body": ""} for n in range(400)
    ]
    others = [{"name": f"other-{n}", "description": f"Files tax form {n}.", "body": ""} for n in range(150)]
    weak = {"name": "media", "description": "Converts audio, pictures and sometimes a video.", "body": ""}
    router = Router.from_skills([*rivals, *others, weak], encoder="none")
    assert "media" not in [match.id for match in router.route("trim a video clip", top=400).ranked]
    ranking = router.route("trim a video clip", allow=["media", *(other["name"] for other in others)])
    assert ranking.ranked[0].id == "media"


def test_an_allowed_copy_stands_in_for_its_original(tmp_path):
    for folder in ("a", "b"):
        write_skill(write_kitchen(tmp_path), "seating", "Plans the seating for a wedding.", folder=folder)
    router = Router.load(tmp_path)
    ranking = router.route("plan the seating for our wedding", allow=["seating@b", *KITCHEN])
    assert ranking.selected == ("seating@b",)
    assert "seating@a" not in json.dumps(ranking.to_json())
    with pytest.raises(InputError, match="'seating' in `allow` names several"):
        router.route("plan", allow=["seating"])


def test_an_older_copy_is_found_if_the_newer_is_not_allowed(tmp_path):
    for version in ("1.0", "2.0"):
        folder = f"seating/{version}"
        write_skill(tmp_path, "seating", f"Plans the seating for a wedding, as of {version}.", folder=folder)
    router, task = Router.load(tmp_path, encoder="none"), "plan the seating for our wedding"
    old, new = (skill.id for skill in router.library.skills)
    assert router.route(task, allow=[old]).selected == (old,)
    assert old in router.allowing([old]).prompt("hi", mode="names").system
    assert [match.id for match in router.route(task, allow=[old, new]).ranked] == [new]


def test_an_empty_allow_allows_nothing(tmp_path):
    router = Router.load(write_kitchen(tmp_path))
    assert router.route("a wine for this dish", allow=[]).ranked == ()
    assert router.prompt("a wine for this dish", allow=[]).skills == ()


@pytest.mark.parametrize(
    ("allow", "said"),
    [(["wine-skil-1"], r"^'wine-skil-1' in `allow` is no skill's id\.$"), ([7], "list of"), (7, "list of")],
)
def test_a_bad_allow_is_named_and_nothing_is_suggested(allow, said):
    for ask in (lambda: ROUTER.route("wine", allow=allow), lambda: ROUTER.session(allow=allow)):
        with pytest.raises(InputError, match=said):
            ask()


def test_a_choosing_model_neither_sees_nor_picks_another(tmp_path):
    write_kitchen(tmp_path)
    script = (call("load_skill", skill="wine-paring"), call("choose_skill", skill="wine-pairing"))
    with Provider(*script, call("choose_skill", skill="brine-ratio")) as provider:
        pinned = {"wine-pairing": {"pin": True}}
        router = Router.load(tmp_path, model="anthropic:test", base_url=provider.url, overrides=pinned)
        assert router.route("a wine for this dish", allow=["brine-ratio"]).selected == ("brine-ratio",)
    assert "wine-pairing" not in json.dumps(provider.requests[1].body)
