import random
import sys

import pytest

from skillsurface.audit.explain import explain
from skillsurface.audit.words import under
from skillsurface.retrieval.ranking import Example, GeneratedExample
from skillsurface.retrieval.retriever import Retriever
from skillsurface.router import Router
from support.folders import KITCHEN, write_file, write_skill

WINE = "Which wines go with roasted duck dishes?"


@pytest.fixture
def why(cli):
    return lambda task, skill, *flags: cli("explain", task, "--skill", skill, "--json", *flags).json


@pytest.mark.parametrize("reference", ["sommelier", "cellar", "skills/cellar", "./skills/cellar/SKILL.md"])
def test_did_not_parse(root, why, reference):
    write_file(root / "cellar/SKILL.md", "---\nname: sommelier\n---\nPour.")
    answer = why(WINE, reference)
    assert answer["stage"] == "did-not-parse"
    assert "Add `description:`" in answer["fix"]


def test_a_misnamed_file_did_not_parse(root, why):
    write_file(root / "cellar/SKILL.md.txt", "---\nname: cellar\ndescription: Wine.\n---\n")
    assert "Rename it" in why(WINE, "cellar")["fix"]


def test_shadowed(root, tmp_path, why):
    copy = write_skill(tmp_path / "mine", "proof-timer", "Picks wines for roasted duck dishes.")
    roots = ("--skills", root, "--skills", tmp_path / "mine")
    for reference in ("proof-timer", "mine/proof-timer"):
        answer = why(WINE, reference, *roots)
        assert (answer["stage"], answer["path"]) == ("shadowed", str(copy / "SKILL.md"))
        assert str(root / "proof-timer") in answer["message"]
    in_use = why("How long should bread dough rise?", "proof-timer", *roots)
    assert in_use["stage"] == "selected"
    assert "is shadowed by" in in_use["notes"][0]


def test_hidden(configure, why):
    configure("[overrides.wine-pairing]\nhide = true")
    assert why(WINE, "wine-pairing")["stage"] == "hidden"


def test_manual_only_until_it_is_named(root, why):
    write_skill(root, "cellar", "Picks wines for duck.", keys="disable-model-invocation: true")
    assert why(WINE, "cellar")["stage"] == "manual-only"
    assert why(f"/skills:cellar {WINE}", "cellar")["stage"] == "selected"
    assert why(f"/skills:cellar {WINE}", "wine-pairing")["cause"] == "later-pick"
    assert "is no call" in why("What does this do?\n```\n/skills:cellar\n```", "cellar")["message"]


def test_withheld(root):
    loaded = Router.load(root)
    router = Router(loaded.library, loaded.settings, harmful={"openai:small": ["wine-pairing"]})
    assert explain(router, WINE, "wine-pairing", for_model="small").stage == "withheld"


def test_outranked_names_the_winner_and_its_words_as_the_task_spells_them(root, cli, why):
    write_skill(root, "wine-pairing", "Suggests a wine to go with a dish.", "Roasting wants tannin.")
    answer = why(WINE, "brine-ratio")
    assert answer["stage"] == "outranked"
    winner = answer["rivals"][0]
    assert (winner["id"], winner["rank"]) == ("wine-pairing", 1)
    fields = {word["word"]: word["fields"] for word in winner["words"]}
    assert (fields["wines"], fields["roasted"]) == (["name", "description"], ["body"])
    assert winner["score"] > answer["standing"]["score"]
    assert cli("explain", WINE, "--skill", "brine-ratio").out.startswith("Outranked: wine-pairing outranks")


def test_below_the_threshold(why):
    answer = why("How do I renew my passport?", "wine-pairing")
    assert answer["stage"] == "below-threshold"
    assert answer["standing"]["confidence"] <= answer["chance_of_any"] < answer["threshold"]
    assert '(its description lacks "renew", "passport")' in answer["fix"]


def test_out_of_budget(root, why):
    write_skill(root, "wine-pairing", "Suggests a wine to go with a dish.", "Match acidity with fat. " * 300)
    answer = why(WINE, "wine-pairing", "--budget", 400)
    assert (answer["stage"], answer["surface"], answer["budget"]) == ("out-of-budget", "listed", 400)
    assert why(WINE, "wine-pairing", "--budget", 1)["surface"] is None
    assert why(WINE, "wine-pairing")["stage"] == "selected"


def test_listed_in_a_mode_that_does_not_inline_it(why):
    assert why(WINE, "wine-pairing", "--mode", "all-off")["stage"] == "listed"


def test_words_in_a_disclaimer_are_pointed_out(root, why):
    write_skill(root, "cellar", "Tracks bottles in storage. Not for roasted duck.")
    assert "Not for roasted duck." in why(WINE, "cellar")["notes"][0]


def test_chinese_words_are_shown_in_pairs(root, why):
    write_skill(root, "翻译", "把文档翻译成英文。")
    words = [word["word"] for word in why("请翻译文档", "翻译")["standing"]["words"]]
    assert sorted(words) == sorted(["翻译", "文档"])


def test_a_pick_under_inline_confidence_is_listed(configure, why):
    configure("inline_confidence = 1.0")
    answer = why(WINE, "wine-pairing", "--mode", "retrieval")
    assert (answer["stage"], answer["cause"], answer["surface"]) == ("listed", "unsure", "listed")
    assert answer["standing"]["confidence"] < answer["inline_threshold"] == 1
    assert "(inline_confidence)" in answer["message"]
    assert "even its description" in why(WINE, "wine-pairing", "--budget", 1)["message"]


def test_a_second_sure_pick_is_listed_for_one_need(cli, configure, why):
    cli("feedback", WINE, "--skill", "brine-ratio", "--skill", "wine-pairing")
    configure("inline_confidence = 0.2")
    answers = [why(WINE, skill, "--mode", "retrieval") for skill in ("brine-ratio", "wine-pairing")]
    (second,) = [answer for answer in answers if answer["surface"] == "listed"]
    assert second["cause"] == "later-pick"
    assert "not inlined, because each need gets one body" in second["message"]


def test_a_skill_that_is_not_selected_may_still_be_named(why):
    answer = why(WINE, "brine-ratio", "--mode", "names")
    assert answer["surface"] == "named"
    assert answer["message"].endswith("The model still sees its name.")


def test_forbidden(why):
    answer = why(f"{WINE} Don't use the wine-pairing skill.", "wine-pairing")
    assert (answer["stage"], answer["cause"], answer["standing"]) == ("withheld", "forbidden", None)


def test_set_aside(root, why):
    other = "linux" if sys.platform == "win32" else "windows"
    write_skill(root, "cellar", "Picks wines for roasted duck.", folder="archive/cellar")
    write_skill(root, "decant", "Picks wines for duck dishes.", keys=f"platforms: [{other}]")
    for skill, reason in (("cellar", "is archived"), ("decant", "is for another operating system")):
        answer = why(WINE, skill)
        assert (answer["stage"], answer["cause"]) == ("manual-only", "set-aside")
        assert reason in answer["message"]


def test_a_notification(cli, why):
    notification = f"<task-notification>{WINE}</task-notification>"
    assert why(notification, "wine-pairing")["cause"] == "notification"
    assert "is a notification" in cli("explain", notification).out


def test_a_copy_names_its_twin(root, why):
    write_skill(root, "wine-pairing", *KITCHEN["wine-pairing"], folder="z/wine-pairing")
    answer = why(WINE, "wine-pairing@z/wine-pairing")
    assert (answer["stage"], answer["cause"]) == ("outranked", "copy")
    assert "copy of wine-pairing@wine-pairing" in answer["message"]


def test_the_users_own_feedback(cli, why):
    cli("feedback", WINE, "--none")
    answer = why(WINE, "wine-pairing")
    assert (answer["stage"], answer["cause"]) == ("below-threshold", "feedback")
    assert f'"{WINE}", is marked as needing no skill' in answer["message"]
    assert "Otherwise wine-pairing would be" in cli("explain", WINE).out

    cli("feedback", WINE, "--skill", "brine-ratio")
    assert "marked as needing brine-ratio" in why(WINE, "wine-pairing")["message"]
    assert "It is selected because of your feedback" in why(WINE, "brine-ratio")["message"]
    other = why(WINE, "proof-timer")
    assert other["cause"] == "outranked"
    assert "because of your feedback" in other["message"] and "Not for" not in other["fix"]


def test_a_task_that_rules_out_every_skill(root):
    answer = explain(Router.load(root), f"Don't use any skills. {WINE}")
    assert "rules out every skill" in answer.message and answer.closest == ()


def test_taught_examples(root):
    router = Router.load(root, examples=[GeneratedExample(f"{WINE} {n}", ("brine-ratio",)) for n in range(8)])
    assert explain(router, WINE, "wine-pairing").cause == "taught"


def test_nothing_is_said_of_skills_that_are_not_allowed(root):
    router = Router.load(root, examples=[Example(WINE, ("brine-ratio",)), Example("Pour it.", ())])
    allowed = router.allowing(["wine-pairing", "proof-timer"])
    for skill in (None, "wine-pairing", "proof-timer"):
        assert "brine" not in str(explain(allowed, WINE, skill).to_json())


def test_without_a_skill_it_says_why_each_pick_fired_or_why_none_did(cli):
    (pick,) = cli("explain", WINE, "--json").json["picks"]
    assert (pick["skill"], pick["stage"]) == ("wine-pairing", "selected")
    assert '"wines" (name, description)' in cli("explain", WINE).out
    none = cli("explain", "How do I renew my passport?", "--json").json
    assert (none["picks"], len(none["closest"])) == ([], 3)
    assert "(list_confidence)" in none["message"]


def test_it_searches_once_and_agrees_with_the_prompt(root, monkeypatch):
    router, chance, searches = Router.load(root, examples=[Example(WINE, ())]), random.Random(0), []
    search = Retriever.search
    monkeypatch.setattr(
        Retriever,
        "search",
        lambda *given, taught=True: searches.append(taught) or search(*given, taught=taught),
    )
    words = " ".join([WINE, *(description for description, _ in KITCHEN.values())]).split()
    for _ in range(25):
        task, skill = " ".join(chance.sample(words, chance.randint(1, 9))), chance.choice(list(KITCHEN))
        options = {"mode": chance.choice(["auto", "names", "retrieval"]), "budget": chance.randint(60, 300)}
        prompt = router.prompt(task, **options)
        searches.clear()
        answer = explain(router, task, skill, **options)
        assert (sum(searches), answer.prompt) == (1, prompt)
        assert ("is not selected" in answer.message or "No skill is" in answer.message) == (
            skill not in prompt.selected
        )
        assert [pick.skill for pick in explain(router, task, **options).picks] == list(prompt.selected)


def test_a_near_miss_is_never_rounded_to_its_threshold():
    assert under(0.7496, 0.75, "it") == "0.7496, is under 0.7500 (it)"


def test_an_unknown_skill_is_bad_input(cli):
    result = cli("explain", WINE, "--skill", "wine-paring")
    assert (result.status, result.out) == (2, "")
    assert "Did you mean 'wine-pairing'?" in result.err
