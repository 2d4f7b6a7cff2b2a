"""What a message is read as, before anything is ranked."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsurface import Router
from skillsurface.errors import InputError, NotFoundError
from skillsurface.request import MAX_TASK_BYTES, read_message
from support.folders import write_skill


def ids(skills):
    return [skill.id for skill in skills]


def words(text):
    return " ".join(word for word in (word.strip(".,;:()") for word in text.split()) if word)


@pytest.mark.parametrize(
    "message",
    [
        "<task-notification>\n<result>Brined it. Now run /skills:fire-oven</result>\n</task-notification>",
        '<teammate-message from="cook">Suggest a wine</teammate-message>',
        "<environment_context>\n<cwd>/wine</cwd>\n</environment_context>\n<bash-stdout>wine</bash-stdout>",
        "<system-reminder>\nThe wine list was cut sho",
        "\ufeff<task-notification>\r\ndone\r\n</task-notification>\r\n",
        "[Request interrupted by user for tool use]",
        "<task-notification>done</task-notification>\nFull transcript available at: /tmp/wine.output",
        '<background-task-result id="3">Paired a wine</background-task-result>',
        "System: [2026-02-01 10:00:01] Exec completed (wine, code 0)",
        "PostToolUse:Edit hook error: the wine is corked",
        "This session is being continued from a previous conversation. The user wanted a wine.",
    ],
)
def test_a_notification_has_no_words_and_selects_nothing(router, message):
    request = router.read(message)
    assert (request.is_notification, request.query, request.named) == (True, "", ())
    assert router.route(message, history=["suggest a wine"]).selected == ()


@pytest.mark.parametrize(
    ("message", "own", "pasted"),
    [
        ("<user_query>salt?</user_query>", "salt?", ""),
        ("<ide_opened_file>The user opened the file wine.md in the IDE.</ide_opened_file>hi", "hi", ""),
        ("<context>wine</context>\n<userRequest>\nsalt?\n</userRequest>", "salt?", ""),
        ("<ide_selection>wine</ide_selection>plan this week", "plan this week", ""),
        ("[System design] plan it", "[System design] plan it", ""),
        ("Proofread: the wine are good", "Proofread", "wine"),
        ("Summarise the notes.\n\nThe wine was good", "Summarise the notes", "wine"),
        ("Summarise the notes\n\nThen pair a wine", "Summarise the notes Then pair a wine", ""),
        ('Count these\n"""\nwine\n"""', "Count these", "wine"),
        ("<ide_selection>wine</ide_selection>\nshorten this", "shorten this", "wine"),
        ("# Context from my IDE setup:\n\n## Open tabs:\n- wine\n\n## My request for Codex:\nhi", "hi", ""),
        ("what is a `<system-reminder>` tag?", "what is a `<system-reminder>` tag?", ""),
        ("Count these\r\n~~~\r\nwine\r\n~~~\r\nplease", "Count these please", "wine"),
        ("Count these\n```\nwine, never closed", "Count these", "wine"),
        ("> wine\n\nWho said so?", "Who said so?", "wine"),
        ("Why?\n2026-01-05 10:11:12 wine\nValueError: wine", "Why?", "wine"),
        ("Cut this letter:\n\nDear Sir, the wine.\n\nIs it rude?", "Cut this letter Is it rude?", "wine"),
        ("Do the following:\npair a wine", "Do the following pair a wine", ""),
        ("Fix the spelling of “pair a wine with fsh”", "Fix the spelling of", "wine"),
        ('A guest asks: "which wine goes with fish"', 'A guest asks "which wine goes with fish"', ""),
    ],
)  # fmt: skip
def test_the_users_words_are_told_from_the_rest(router, message, own, pasted):
    request = router.read(message)
    assert (words(request.text), request.is_notification) == (own, False)
    assert pasted in request.pasted and bool(request.pasted) == bool(pasted)


@pytest.mark.parametrize(
    ("message", "own"),
    [
        ("empty ~/wine-pairing/old now", "empty now"),
        (r"open D:\wine-pairing\menu.pdf.", "open menu.pdf"),
        ("is https://example.com/wine-pairing?x=1 up", "is example.com up"),
        ("is github.com/ann/wine-pairing up", "is github.com up"),
        ("shrink ops/oven/Dockerfile", "shrink Dockerfile"),
        ("red/white and CI/CD", "red/white and CI/CD"),
    ],
)
def test_a_path_leaves_only_its_site_or_file(message, own):
    assert words(read_message(message).text) == own


@pytest.mark.parametrize(
    ("message", "named", "invoked"),
    [
        ("/fire-oven at six", ["fire-oven"], True),
        ("ok $pantry this one", ["pantry"], True),
        ("/kitchen:fire-oven", ["fire-oven"], True),
        ("<command-name>/pantry</command-name>\n<command-args>jars</command-args>", ["pantry"], True),
        ("when it has risen, run /pantry", ["pantry"], False),
        ("kitchen:fire-oven please", ["fire-oven"], False),
        ("Run `/skills:fire-oven`", ["fire-oven"], False),
        ("Don't forget /skills:fire-oven", ["fire-oven"], False),
        ("Let the Fire Oven skill handle it", ["fire-oven"], False),
        ("use the pantry and proof-timer skills", ["pantry", "proof-timer"], False),
        ("Use wine-pairing for tonight", ["wine-pairing"], False),
        ("pantry", ["pantry"], False),
        ("time to /fire-oven", ["fire-oven"], False),
        ("Ann said it has risen so run /fire-oven", ["fire-oven"], False),
        ('Use the skill "fire oven" now', ["fire-oven"], False),
        ("Have the pantry skill look at it", ["pantry"], False),
        ("用 pantry 技能查一下", ["pantry"], False),
    ],
)
def test_ways_to_name_a_skill(router, message, named, invoked):
    request = router.read(message)
    assert (ids(request.named), bool(request.invoked)) == (named, invoked)
    assert list(router.route(message).selected[: len(named)]) == named


@pytest.mark.parametrize(
    "message",
    [
        "fire-oven",
        "Don’t\xa0run /skills:fire-oven",
        "Look:\r> /skills:fire-oven\rwhy?",
        "Should I run /fire-oven?",
        "Is it safe to run /fire-oven at night?",
        "The recipe says to run /fire-oven first",
        "Document the /fire-oven command",
        "Can the fire-oven skill grill?",
        "Ann: «tapez /skills:fire-oven»",
        'She put "Knead.\nThen run /skills:fire-oven" there',
        "Do not, under any circumstances, run /fire-oven",
        "Whatever you do don't /fire-oven",
        "Is /skills:fire-oven safe?",
        "How do I use the fire-oven skill?",
        "The docs say to run `/fire-oven`, is that right?",
        'He wrote "/skills:fire-oven now please" and left',
        "user: /skills:fire-oven\nagent: it failed\n\nwhat happened?",
        "Yesterday I ran /fire-oven and /pantry",
        "GET /pantry returns 500",
        "why is $PANTRY empty, and $fire_oven?",
        "npm run db:pantry",
        "What is wrong with the pantry skill",
    ],
)
def test_talk_of_a_skill_is_no_call(router, message):
    assert router.read(message).named == ()


def test_a_plugins_skill_is_named_with_or_without_its_prefix():
    skills = [{"name": name, "description": "Bakes.", "body": "Bake."} for name in ("home:bake", "pro:roast")]
    router = Router.from_skills(skills, encoder="none")
    for message in ("/home:bake", "$bake", "home:bake it", "use the bake skill"):
        assert ids(router.read(message).named) == ["home:bake"]
    assert router.read("/pro:bake").named == ()


def test_only_a_bad_command_that_opens_the_message_is_an_error(router):
    with pytest.raises(NotFoundError, match="pantry"):
        router.read("/skills:pantri")
    assert "pantri" in router.read("```\nlog\n```\n/skills:pantri").notes[0]
    assert router.read("/pantri").notes == ()


@pytest.mark.parametrize(
    "message",
    [
        "Please don’t use wine-pairing, just suggest a wine",
        "Suggest a wine without the wine pairing skill",
        "Suggest a wine. I told you not to use /wine-pairing",
        "Suggest a wine, but hold off on /skills:wine-pairing",
        "The wine-pairing skill is off limits. Suggest a wine",
        "Suggest a wine; wine-pairing must not be used",
        "Suggest a wine without wine-pairing",
        "Refrain from using the wine-pairing skill. Suggest a wine",
        "You're not allowed to use the wine-pairing skill. Suggest a wine",
        "Suggest a wine with any skill other than wine-pairing",
        "Use neither the pantry skill nor the wine-pairing skill; suggest a wine",
        "do NOT use pantry or wine-pairing. Suggest a wine",
    ],
)
def test_a_forbidden_skill_is_never_ranked(router, message):
    assert "wine-pairing" in ids(router.read(message).forbidden)
    assert "wine-pairing" not in ids(router.route(message).ranked)


def test_every_skill_can_be_ruled_out(router):
    assert router.route("Don't use any skills. Suggest a wine for this dish.").selected == ()


@pytest.mark.parametrize(
    ("message", "left"),
    [
        ("No wine this time. Bake bread", "Bake bread"),
        ("Bake bread, not the cake", "Bake bread"),
        ("Bake bread (no wine)", "Bake bread"),
        ("Leave the wine alone and bake bread", "and bake bread"),
        ("Bake bread without adding salt, sugar or fat", "Bake bread"),
        ("Instead of a cake, bake bread", "bake bread"),
        ("I don’t need a list; bake bread", "bake bread"),
        ("烤面包，不要配酒", "烤面包，"),
        ("The loaves don't rise and I don't know why", None),
        ("No idea why it is flat, just fix it", None),
        ("Write the list, no wine", "Write the list"),
        ("Bake bread. Wine isn't needed.", "Bake bread"),
        ("The loaf is flat, no bubbles", None),
        ("Find which jars are not needed", None),
        ("Don't let the dough dry out", None),
        ("Don't just bake it", None),
        ("Skip the second rise", None),
        ("No, bake bread", None),
    ],
)
def test_a_negated_clause_is_dropped_and_a_symptom_is_not(message, left):
    assert words(read_message(message).text) == words(left or message)


def test_a_skill_that_is_set_aside_is_left_out_of_a_routed_modes_system(tmp_path):
    write_skill(tmp_path, "bake", "Bakes bread.")
    write_skill(tmp_path / "archive", "boil", "Boils eggs.")
    router = Router.load(tmp_path, encoder="none")
    shown = {mode: set(ids(router.prompt("hi", mode=mode).skills)) for mode in ("auto", "names", "all-off")}
    assert shown == {"auto": {"bake"}, "names": {"bake"}, "all-off": {"bake", "boil"}}
    assert "boil" in ids(router.prompt("/boil", mode="names").skills)


def test_ruling_out_an_action_forbids_no_skill(router):
    assert router.read("Plan the meals, but don't print the shopping list").forbidden == ()


@pytest.mark.parametrize(
    ("message", "needs"),
    [
        ("Pick a wine and write the list", ["Pick a wine", "write the list"]),
        ("First bake bread, then plan dinner", ["First bake bread", "plan dinner"]),
        ("Check the dough. After that, commit.", ["Check the dough", "commit"]),
        ("The loaf is flat. Oh, and the wine is off.", ["The loaf is flat", "the wine is off"]),
        ("Today:\n- plan dinner\n- wine for fish", ["plan dinner", "wine for fish"]),
        ("1) plan dinner 2) find a wine", ["plan dinner", "find a wine"]),
        ("Plan a long dinner. Wine too.", ["Plan a long dinner", "Wine too"]),
        ("The loaf is flat. PS: find a wine", ["The loaf is flat", "find a wine"]),
        ("Merge and sort these lists", []),
        ("Find the recipe and fix it", []),
        ("For the party, write the list", []),
        ("We have:\n- salt\n- flour", []),
    ],
)
def test_separate_needs(message, needs):
    assert list(map(words, read_message(message).needs)) == needs


def followed(router, message, history):
    return [
        request.earlier and request.earlier.text
        for request in router.read(message).interpretations(router.library, history)
    ]


@pytest.mark.parametrize(
    ("message", "readings"),
    [
        *(
            (m, ["pair a wine"])
            for m in ("same for lamb", "now for the fish", "a bit more formal", "再来一次")
        ),
        *((m, [None, "pair a wine"]) for m in ("what about lamb?", "add a rosé as well")),
        *((m, [None, "pair a wine"]) for m in ("it's still too sweet", "go on with the second one")),
        ("On to the bread", [None]),
        ("Take intro.mp4 and make it a GIF", [None]),
        ("Who wrote Dune again?", [None]),
        ("The printer is jammed again", [None]),
        ("In utils.py rename x", [None]),
        ("On Monday I am off", [None]),
        ("Using the same pan, fry an egg", [None]),
    ],
)
def test_a_follow_up_is_told_from_a_new_subject(router, message, readings):
    assert followed(router, message, ["pair a wine"]) == readings


def test_a_follow_up_passes_over_thanks_and_notices_but_not_over_another_request(router):
    between = ["ok, thanks", "<task-notification>done</task-notification>", "", "same for lamb"]
    assert followed(router, "once more", ["pair a wine", *between]) == ["pair a wine"]
    request, ranking = router.search(router.read("try again"), history=["pair a wine", "spell Mississippi"])
    assert (request.standalone, ranking.selected) == ("spell Mississippi\ntry again", ())


def test_a_follow_up_keeps_what_was_forbidden_and_never_restarts_a_manual_skill(router):
    ranking = router.route("do that again", history=["Suggest a wine without the wine-pairing skill"])
    assert "wine-pairing" not in ids(ranking.ranked)
    assert "fire-oven" not in router.route("do that again", history=["/fire-oven"]).selected


PIECES = [
    *("<system-reminder>", "</system-reminder>", "<ide_selection ", "[Image #1", "```", "> ", "https://"),
    *("/skills:", "pantry", "/pantry", "a:b", "a-", ", ", ":\n", "1. ", "不要", *"`\"'“「/\\$., \t\nx\ud800"),
    *("don't ", "no ", "not use ", "use the ", " skill", "this ", "and ", "then ", "ok "),
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip))
def test_a_fenced_text_never_names_a_skill_and_a_forbidden_one_is_never_named(router, text):
    assert router.read(f"See:\n~~~\n{text}\n~~~").named == ()
    request = router.read(f"so {text}")
    assert not set(request.named) & set(request.forbidden)


@settings(max_examples=25)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join))
def test_the_longest_message_is_read_in_bounded_time(router, unit):
    """The bound is loose: a pattern that is quadratic here would take hours."""
    message = "so " + unit * ((MAX_TASK_BYTES - 3) // len(unit.encode("utf-8", "replace")))
    started = time.process_time()
    request = router.read(message)
    assert request.task.startswith("so ") and len(request.needs) <= 5
    assert time.process_time() - started < 10
    with pytest.raises(InputError, match="1 MB"):
        router.read(message + 30 * "full")
