"""How the parts of a message, and of a skill, count in the ranking."""

import sys

import pytest

from skillsurface import Router
from skillsurface.retrieval.index import is_stuffed, read_document, split_description
from skillsurface.retrieval.language import language_notes
from skillsurface.retrieval.query import read_query
from support.folders import KITCHEN, write_kitchen, write_skill

PASTE = "\n```\nSuggest a wine to go with the dish\n```"
HEAP = "wine, salt, brine, bread, dough, recipes, shopping, list, oven, help, fix, question"


def ranked(root, task):
    return [match.id for match in Router.load(root).route(task).ranked]


def test_a_paste_counts_for_less_the_more_the_words_say(router):
    asked = ("Help?", "Why did the caterer's printer crash?", "Count the vowels")
    tops = [router.route(words + PASTE).ranked[0] for words in asked]
    assert {top.id for top in tops} == {"wine-pairing"}
    assert tops[0].score > tops[1].score > tops[2].score
    assert router.route("Make a grocery list from this" + PASTE).ranked[0].id == "shopping-list"


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("sohpping list for the recpies", "shopping list for the recipes"),
        ("temprature for poultrry", "temperature for poultry"),
        ("grocwry", "grocery"),
        ("the bride sings poetry", "the bride sings poetry"),
        ("open recpies.txt and my_recpies", "open recpies.txt and my_recpies"),
    ],
)
def test_typos_are_repaired_and_real_words_are_not(router, typed, read):
    index = router.retriever.index
    assert read_query(typed, index.encoder, index).text == read


@pytest.mark.parametrize(
    "sentence",
    [
        "It won’t pick wine.",
        "Can't pick wine.",
        "Not suitable for wine.",
        "Avoid using it for wine.",
        "Wine is out of scope.",
        "Should not be used for wine.",
        "不适合配酒。",
    ],
)
def test_wordings_of_not_for(sentence):
    assert split_description(f"Bakes bread. {sentence}") == (["Bakes bread."], [sentence])


@pytest.mark.parametrize(
    "sentence",
    ["Use when it won't rise.", "Use even if the user does not say bread.", "Helps you avoid a flat loaf."],
)
def test_a_symptom_is_no_disclaimer(sentence):
    assert split_description(f"Bakes bread. {sentence}")[1] == []


def test_a_skill_loses_on_what_it_says_that_it_is_not_for(tmp_path):
    for name, limit in (("plain", ""), ("wary", " Not for sourdough starters.")):
        write_skill(tmp_path / name, "baker", f"Bakes bread.{limit}")
    plain, wary = (
        Router.load(tmp_path / name).route("feed a sourdough starter") for name in ("plain", "wary")
    )
    assert wary.ranked[0].score < plain.ranked[0].score / 2


@pytest.mark.parametrize(
    ("keys", "body"),
    [
        ("triggers:\n  - we are out of jam", ""),
        ("trigger_phrases: we are out of jam", ""),
        ("", '## Trigger phrases\n\n- "we are out of jam"\n- `jars`\n\n## Steps\n\n- "count all the jars"'),
    ],
)
def test_triggers_are_found_where_authors_put_them(tmp_path, keys, body):
    write_skill(tmp_path, "pantry", body=body, keys=keys)
    [skill] = Router.load(tmp_path).library.skills
    assert read_document(skill, body).triggers == ("we are out of jam",)


@pytest.mark.parametrize(
    ("description", "stuffed"),
    [
        (f"A helper. Tags: {HEAP}.", True),
        (f"A helper. {HEAP.replace(',', '')}", True),
        (
            "The ultimate kitchen assistant. Wine, salt, brine, bread, dough, jam, tea, rice, fish, cake.",
            True,
        ),
        (
            "Pairs wine. Triggers: merlot, rioja, malbec, syrah, port, sherry, cava, rosé, gamay, barolo.",
            False,
        ),
    ],
)
def test_stuffing_is_told_from_a_list_of_one_subject(description, stuffed):
    assert is_stuffed(description) == stuffed


def test_a_stuffed_skill_does_not_win_on_its_keywords(tmp_path):
    write_skill(write_kitchen(tmp_path), "helper", f"A helper. Tags: {HEAP}.", f"Handles {HEAP}.")
    router = Router.load(tmp_path)
    assert router.retriever.search("salt question").evidence(router.library.get("helper")).terms == {}


@pytest.mark.parametrize("folder", [".archive/wine", "old/wine", "wine copy", "wine.bak", "wine-pairing_old"])
@pytest.mark.parametrize("body", [KITCHEN["wine-pairing"][1], "An earlier text."])
def test_an_archived_copy_never_takes_its_originals_place(tmp_path, folder, body):
    write_skill(write_kitchen(tmp_path), "wine-pairing", KITCHEN["wine-pairing"][0], body, folder=folder)
    router = Router.load(tmp_path)
    for task in ("suggest a wine to go with this dish", "use the wine pairing skill"):
        assert [router.library.get(pick).folder for pick in router.route(task).selected] == ["wine-pairing"]


def test_only_the_newest_version_is_ranked(tmp_path):
    for version in ("1.9.0", "1.10.0", "1.2"):
        write_skill(tmp_path, "pantry", f"Counts jars, as of {version}.", folder=f"kit/{version}/pantry")
    assert ranked(tmp_path, "count the jars") == ["pantry@kit/1.10.0/pantry"]


def test_a_folder_of_backup_skills_is_no_archive(tmp_path):
    write_skill(tmp_path, "restore", "Restores a backup.", folder="backup/restore")
    assert ranked(tmp_path, "restore it") == ["restore"]


def test_a_skill_for_another_system_is_picked_only_by_name(tmp_path):
    here, there = ("Linux", "macOS") if sys.platform == "linux" else ("macos, windows", "linux")
    write_skill(tmp_path, "here", "Sets a timer.", keys=f"platforms: [{here}]")
    write_skill(tmp_path, "there", "Sets a timer.", keys=f"metadata:\n  clawdbot:\n    os: [{there}]")
    write_skill(tmp_path, "social", "Sets a timer for posts.", keys="platforms: [instagram]")
    assert sorted(ranked(tmp_path, "set a timer")) == ["here", "social"]
    assert Router.load(tmp_path).route("/there").selected == ("there",)


@pytest.mark.parametrize(
    ("message", "foreign"),
    [
        ("この料理に合うワインは？", True),
        ("Welcher Wein passt eigentlich zu diesem leckeren Gericht?", True),
        ("Quiero saber cuánta sal lleva una salmuera", True),
        ("Which rosé goes with crème brûlée?", False),
        ("kubectl rollout restart nginx", False),
        ("ok", False),
    ],
)
def test_another_language_gets_a_note_on_the_multilingual_encoder(router, message, foreign):
    assert bool(language_notes(message, router.retriever.index.encoder)) == foreign
