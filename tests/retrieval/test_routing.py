"""What gets selected, with the real encoder and with none."""

import json
from collections import deque
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsurface import Router
from skillsurface.errors import InputError, TooLargeError
from skillsurface.settings import DEFAULT_ENCODER
from support.folders import KITCHEN, write_kitchen, write_skill

CHATTER = Path(__file__).parents[2] / "ablations" / "chatter.jsonl"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_kitchen(tmp_path_factory.mktemp("skills"))
    write_skill(root, "photo-editor", "Edits and crops photos. For trimming video clips, use clip-lab.")
    write_skill(root, "clip-lab", "Works on footage.")
    write_skill(
        root,
        "cluster-doctor",
        "Diagnoses faults in servers.",
        "Look up CrashLoopBackOff events with kubectl.",
    )
    write_skill(root, "会议纪要", "把会议录音整理成要点。")
    write_skill(
        root, "standup", "Posts a summary.", keys="when_to_use: When someone asks about yesterday's blockers."
    )
    write_skill(
        root,
        "ledger",
        "Keeps books.",
        keys="metadata:\n  triggers: |\n    who still owes me money\n    chase late payers",
    )
    return root


@pytest.fixture(scope="module", params=[DEFAULT_ENCODER, "none"])
def router(root, request):
    return Router.load(root, encoder=request.param)


@pytest.mark.parametrize(
    ("task", "skill"),
    [
        ("how much salt for my pickles?", "brine-ratio"),
        ("wine", "wine-pairing"),
        ("请整理这段会议录音", "会议纪要"),
        ("what were the blockers yesterday", "standup"),
    ],
)
def test_the_right_skill_is_selected(router, task, skill):
    ranking = router.route(task)
    assert ranking.selected[0] == ranking.ranked[0].id == skill
    assert ranking.retrieval == ("lexical" if router.settings.encoder == "none" else "full")


@pytest.mark.parametrize(
    ("task", "skill"), [("my pod is in CrashLoopBackOff", "cluster-doctor"), ("who owes me money?", "ledger")]
)
def test_bodies_and_triggers_count(router, task, skill):
    assert router.route(task).ranked[0].id == skill


def test_a_disclaimer_counts_for_the_skill_that_it_names(router):
    skills = [router.library.get(name) for name in ("photo-editor", "clip-lab")]
    owner, named = map(router.retriever.search("trimming video", include=skills).evidence, skills)
    assert (owner.terms, owner.signals["referrals"]) == ({}, 0)
    assert named.signals["referrals"] > 0


def test_a_file_name_does_not_outweigh_the_request(tmp_path):
    write_skill(tmp_path, "captions", "Adds subtitles.", "Run `burn.py IN.mp4 OUT.mp4`.")
    write_skill(tmp_path, "sales-coaching", "Coaches a rep on a recorded sales call.")
    assert Router.load(tmp_path).route("Coach me on demo-4.mp4").ranked[0].id == "sales-coaching"


def test_meaning_finds_a_skill_that_shares_no_word(root):
    assert (
        Router.load(root).route("is merlot or chardonnay better alongside salmon").ranked[0].id
        == "wine-pairing"
    )


def test_nothing_is_selected_for_an_unrelated_task_but_the_ranking_stays(router):
    ranking = router.route("prove that there are infinitely many primes", top=3)
    assert (ranking.selected, len(ranking.ranked)) == ((), 3)


@pytest.mark.parametrize("size", [1, 2, 4])
def test_chatter_all_but_never_selects_in_a_tiny_library(tmp_path, size):
    for name in list(KITCHEN)[:size]:
        write_skill(
            tmp_path, name, KITCHEN[name][0], "Say yes to continue. Thanks! If that worked, go ahead."
        )
    router = Router.load(tmp_path)
    messages = [json.loads(line)["prompt"] for line in CHATTER.read_text("utf-8").splitlines()]
    fired = [message for message in messages if router.route(message).selected]
    assert len(fired) <= 1, fired  # "grabbing lunch" is near enough to a kitchen's skills
    assert not {"yes", "thanks, that worked", "go ahead"} & set(fired)
    assert router.route("brine a turkey").selected == ("brine-ratio",)


def test_a_request_is_found_at_either_end_of_a_long_paste(router):
    log = "\n".join(f"2026-01-05 10:11:{n} INFO worker {n} heartbeat" for n in range(4000))
    request = "Merge these recipes into one grocery shopping list."
    assert router.route(f"{request}\n{log}").selected[0] == "shopping-list"
    assert router.route(f"{log}\n{request}").selected[0] == "shopping-list"


def test_a_task_with_several_needs_gets_several_picks_and_no_copies(tmp_path):
    write_skill(
        write_kitchen(tmp_path), "wine-pairing", KITCHEN["wine-pairing"][0], "Other words.", folder="fork"
    )
    router = Router.load(tmp_path)
    selected = router.route(
        "Suggest a wine for the dish, and merge the recipes into a shopping list."
    ).selected
    assert sorted(router.library.get(id_).name for id_ in selected) == ["shopping-list", "wine-pairing"]


def test_a_follow_up_takes_the_earlier_request_and_thanks_does_not(router):
    history = ["suggest a wine for this dish", "thanks"]
    assert router.route("do that again", history=history).selected[0] == "wine-pairing"
    assert router.route("thanks, that worked", history=history).selected == ()
    assert router.route("how much salt for my pickles?", history=history).selected[0] == "brine-ratio"


@pytest.mark.parametrize(
    ("task", "latest", "pick"),
    [
        ("how about a brine for poultry", "thanks", "brine-ratio"),
        ("and for the other one too", "thanks", "wine-pairing"),
        ("do that again", "work out how much salt goes in the brine, the same as last week", "brine-ratio"),
        ("do that again", "/skills:proof-timer", "proof-timer"),
        ("do that again", "/skills:gone", "wine-pairing"),
    ],
)
def test_a_follow_up_takes_the_latest_request_unless_it_has_its_own(router, task, latest, pick):
    assert router.route(task, history=["suggest a wine for this dish", latest]).selected[0] == pick


def test_named_skills_come_before_the_picks_for_the_rest_of_the_task(router):
    both = router.prompt("/skills:proof-timer and suggest a wine for this dish", mode="retrieval")
    assert [skill.id for skill in both.skills if skill.surface == "inline"] == ["proof-timer", "wine-pairing"]
    assert [skill.id for skill in router.prompt("/skills:proof-timer", mode="retrieval").skills] == [
        "proof-timer"
    ]


def test_history_may_be_any_collection_of_texts(router):
    history = deque(["suggest a wine for this dish"], maxlen=5)
    assert router.route("do that again", history=history).selected[0] == "wine-pairing"


@pytest.mark.parametrize("keyword", ["history", "loaded"])
@pytest.mark.parametrize("given", [None, [{"role": "user", "content": "hello"}]])
def test_anything_but_texts_is_refused_by_name(router, keyword, given):
    counted = Router(router.library, replace(router.settings, counter="estimate"))
    with pytest.raises(InputError, match=f"`{keyword}` takes"):
        counted.prompt("do that again", **{keyword: given})


def test_a_chooser_gets_a_task_that_can_be_sent(router):
    class Recorder:
        name = "recorder"

        def choose(self, router, prompt):
            self.sent = prompt.message.encode()

    chooser = Recorder()
    Router(router.library, router.settings, chooser=chooser).route("wine for caf\udce9 food")
    assert chooser.sent.startswith(b"wine for caf? food")


def test_a_named_skill_leads_the_selection(router):
    ranking = router.route("/skills:proof-timer suggest a wine", top=2)
    assert (ranking.selected, ranking.chosen_by) == (("proof-timer", "wine-pairing"), "task")
    assert [match.id for match in ranking.ranked] == ["proof-timer", "wine-pairing"]


def test_a_skill_is_withheld_only_from_the_model_that_it_hurts(router):
    wary = Router(router.library, router.settings, harmful={"openai:big": ["wine-pairing@wine-pairing"]})
    assert "wine-pairing" not in [match.id for match in wary.route("wine", for_model="big").ranked]
    assert "wine-pairing" not in wary.prompt("wine", mode="all-on", for_model="openai:big").system
    assert wary.route("wine", for_model="small").selected == ("wine-pairing",)
    assert wary.withheld("big") == {"wine-pairing"}


def test_an_empty_library_selects_nothing(tmp_path):
    assert Router.load(tmp_path).route("trim this video").ranked == ()


def test_empty_and_enormous_tasks_are_refused(router):
    with pytest.raises(InputError, match="empty"):
        router.route(" \n")
    with pytest.raises(TooLargeError, match="1 MB"):
        router.route("会" * 400_000)


@settings(max_examples=60)
@given(
    task=st.text(st.characters() | st.sampled_from(" wine\ud800"), min_size=1).filter(str.strip),
    top=st.integers(1, 20),
)
def test_any_text_gets_a_well_formed_ranking(router, task, top):
    ranking = router.route(task, top=top)
    scores = [match.score for match in ranking.ranked]
    assert set(ranking.selected) <= {match.id for match in ranking.ranked}
    assert (len(scores), scores) == (min(top, 10), sorted(scores, reverse=True))
    json.dumps(ranking.to_json(), allow_nan=False)
