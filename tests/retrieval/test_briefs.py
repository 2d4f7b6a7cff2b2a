"""A long message with several needs."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsurface import Router
from skillsurface.audit.explain import explain
from skillsurface.request.briefs import read_brief
from skillsurface.retrieval.config import CoverageConfig, RetrievalConfig
from skillsurface.settings import DEFAULT_ENCODER
from support.folders import write_skill

SUBJECT = (
    "I keep forty beehives on a hillside apiary, and the colonies had a hard winter. Several queens failed, "
    "varroa mites spread from hive to hive, and two colonies swarmed in April. The honey harvest from the "
    "apiary fell by a third, the brood frames in the weakest hives are patchy, and the bees are short of "
    "forage until the limes flower. The beekeepers' association wants to hear how each colony is doing. "
)
BRIEF = SUBJECT + "Please create a spreadsheet with a row for each, and translate the summary into French."
TOPICS = ("queens", "varroa mites", "swarms", "honey harvest", "brood frames", "winter", "forage", "colonies")


@pytest.fixture(scope="module", params=[DEFAULT_ENCODER, "none"])
def router(tmp_path_factory, request):
    root = tmp_path_factory.mktemp("skills")
    for topic in TOPICS:
        description = f"Advises beekeepers on {topic} in an apiary's hives, for a healthy colony of bees."
        write_skill(root, f"bee-{topic.split()[0]}", description)
    write_skill(root, "spreadsheet", "Creates a spreadsheet, with rows, columns and formulas.")
    write_skill(root, "translate", "Translates a text into French, German or Spanish.")
    write_skill(root, "tax-return", "Files income tax returns.")
    return Router.load(root, encoder=request.param)


def ids(ranking):
    return [match.id for match in ranking.ranked]


def test_the_subject_does_not_crowd_out_the_steps(router):
    config = RetrievalConfig(coverage=CoverageConfig(depth=1))
    plain = ids(Router(router.library, router.settings, config=config).route(BRIEF, top=5))
    covered = ids(router.route(BRIEF, top=5))
    assert {"spreadsheet", "translate"} - set(plain[:3])
    assert {"spreadsheet", "translate"} <= set(covered[:3])
    assert covered[0] == plain[0]


def test_a_step_brings_back_no_skill_that_is_ruled_out(router):
    allowed = [skill.id for skill in router.library.skills if skill.id != "translate"]
    assert "translate" not in ids(router.route(BRIEF, allow=allowed))
    assert "spreadsheet" not in ids(router.route(f"{BRIEF} Don't use the spreadsheet skill."))


@pytest.mark.parametrize("encoder", [DEFAULT_ENCODER, "none"])
def test_asking_for_skills_that_were_not_retrieved_changes_no_ranking(encoder):
    advice = "Advises beekeepers on {} and {} in an apiary's hives, for a healthy colony of bees."
    skills = {f"bee-{n}": advice.format(*pair) for n, pair in enumerate(product(TOPICS, TOPICS))}
    skills |= {"spreadsheet": "Makes a spreadsheet.", "translate": "Translates a text."}
    rows = [{"name": name, "description": description} for name, description in skills.items()]
    router = Router.from_skills(rows, encoder=encoder, counter="estimate")
    request, spreadsheet = router.read(BRIEF), router.library.get("spreadsheet")

    _, ranking, result = router.examine(request, top=10, include=router.library.skills)

    assert ranking == router.route(BRIEF) and "spreadsheet" not in ids(ranking)
    evidence, scores = result.evidence(spreadsheet), result.candidates.scores.tolist()
    assert (evidence.decision, list(evidence.terms)) == ("unlikely", ["spreadsheet"])
    assert sum(evidence.signals.values()) == pytest.approx(evidence.score)
    assert len(scores) == len(skills) and scores == sorted(scores, reverse=True)
    for top in (51, 1000):
        longer = router.route(BRIEF, top=top)
        assert (longer.ranked[:10], longer.selected) == (ranking.ranked, ranking.selected)
        assert len(longer.ranked) >= 51
    assert "spreadsheet is not selected" in explain(router, BRIEF, "spreadsheet").message
    allowing = router.allowing(set(skills) - {"spreadsheet"})
    _, _, result = allowing.examine(allowing.read(BRIEF), top=10, include=[spreadsheet])
    assert "spreadsheet" not in ids(result.ranking(100))


@pytest.mark.parametrize(
    ("orders", "steps"),
    [
        ("I need you to draw a map. Then email it.", ("draw a map", "email it")),
        ("To do:\n1. Draw a map\n- plot the yields\n", ("Draw a map", "plot the yields")),
        ("(1) Draw a map (2) Plot the yields", ("Draw a map (2)", "Plot the yields")),
        ("Write a long letter to all of the members about it.", ("Write a long letter to all of the",)),
        ("A map would be nice.", ()),
    ],
)
def test_a_step_is_the_opening_of_an_order(orders, steps):
    assert read_brief(SUBJECT + orders).steps == steps
    assert read_brief(orders) is None


PIECES = ["Create ", "the spreadsheet", "a ", ". ", "\n- ", ", and ", "then ", "蜂蜜", "(1) ", "!", "of the "]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from([SUBJECT, "? " * 250, "the " * 120]))
def test_any_brief_has_descending_scores_that_its_signals_add_up_to(router, pieces, opening):
    _, ranking, result = router.examine(router.read(opening + "".join(pieces)), top=20)
    scores = [match.score for match in ranking.ranked]
    assert scores == sorted(scores, reverse=True)
    assert sorted(ids(ranking)) == sorted(skill.id for skill in router.library.skills)
    for skill in router.library.skills:
        evidence = result.evidence(skill)
        assert sum(evidence.signals.values()) == pytest.approx(evidence.score)
    assert ranking.selected[:1] in ((), (ranking.ranked[0].id,))
