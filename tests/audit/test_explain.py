import pytest

from skillsurface.audit.explain import explain
from skillsurface.router import Router
from support.folders import write_file, write_skill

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
    assert "names cellar" in why(f"/skills:cellar {WINE}", "wine-pairing")["message"]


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
    assert answer["standing"]["score"] < answer["threshold"]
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


def test_an_unknown_skill_is_bad_input(cli):
    result = cli("explain", WINE, "--skill", "wine-paring")
    assert (result.status, result.out) == (2, "")
    assert "Did you mean 'wine-pairing'?" in result.err
