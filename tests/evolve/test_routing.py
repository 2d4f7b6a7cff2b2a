"""The routing objective: splits, the roles that need no model, and imported traces."""

import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillsurface.evolve.raw import RawTrace
from skillsurface.evolve.rules import RuleMaintainer, as_trigger
from skillsurface.evolve.splits import prompt_key, split_tasks
from skillsurface.evolve.wiki import Wiki
from skillsurface.library import open_library
from skillsurface.request import Mask, read_request
from skillsurface.retrieval.index.document import split_description
from skillsurface.settings import load_settings
from skillsurface.tasks import Task, read_tasks, write_tasks
from skillsurface.tasks.decisions import DecisionLog
from support.evolving import WORDS, contents, patch
from support.provider import call

ASKS = {"labels": "Make a sticker for the {} crate", "invoices": "Bill the customer for the {} order"}


@pytest.fixture
def shop(world):
    (world.skills / "invoices").mkdir()
    (world.skills / "invoices/SKILL.md").write_text(
        "---\nname: invoices\ndescription: Bill a customer for an order or a crate.\n---\n"
    )
    tasks = [Task(f"{skill}-{w}", ask.format(w), (skill,)) for skill, ask in ASKS.items() for w in WORDS[:10]]
    write_tasks(world.suite, [*tasks, Task("none", "Tell me a joke", extra={"split": "validation"})])
    return world


def first_pick(world, skills, task):
    world.command("route", task, "--skills", skills, "--json")
    return json.loads(world.stdout)["ranked"][0]["id"]


@pytest.mark.parametrize("flags", [[], ["--no-wiki"]])
def test_confusions_are_mended_with_no_model_by_the_files_alone(shop, flags, monkeypatch):
    if not flags:
        monkeypatch.delenv("SKILLSURFACE_ENCODER")
    assert shop.evolve(rounds=8, model=None, flags=["--json", *flags]) == 0
    summary = json.loads(shop.stdout)
    assert summary["test"]["after"] == 1 > summary["test"]["before"]
    assert summary["optimiser_tokens"] == 0 and not shop.provider.requests
    unseen = ASKS["labels"].format("customer's")
    assert [first_pick(shop, root, unseen) for root in (shop.skills, shop.out / "skills")] == [
        "invoices",
        "labels",
    ]
    written = str(contents(shop.out / "skills")) + str(contents(shop.out / "wiki"))
    assert not [task for task in shop.lines("gate/tasks.jsonl") if task["prompt"] in written]


def test_a_run_in_two_sittings_equals_one(world, tmp_path):
    suite = load_settings(demo=True).skills[0].parent / "ablations/suites/extended.jsonl"
    for out, sittings in (("one", [6]), ("two", [3, 6])):
        for rounds in sittings:
            assert world.command("evolve", suite, "--demo", "--out", out, "--rounds", rounds) == 0
    assert (tmp_path / "one/skills/_shared").is_dir()
    for layer in ("raw", "wiki", "skills"):
        assert contents(tmp_path / "one" / layer) == contents(tmp_path / "two" / layer)


def test_a_skill_cannot_win_by_stealing(shop):
    bills = [
        Task(w, ASKS["invoices"].format(w), ("invoices",), extra={"split": "validation"}) for w in WORDS[10:]
    ]
    write_tasks(shop.suite, [*read_tasks(shop.suite), *bills])
    greedy = "\n".join(ask.format(number) for ask in ASKS.values() for number in range(15))
    edits = [
        {"part": "triggers", "op": "append", "text": greedy},
        {"part": "description", "op": "append", "text": "Bill the customer for the order."},
    ]
    steal = call("patch_skill", skill="labels", edits=edits, summary="All.", patterns=["lower-case"])
    roles = ["--maintainer", "openai:m", "--proposer", "openai:m", "--optimiser-url", shop.provider.url]
    fair = patch("\n".join(ASKS["labels"].format(word) for word in "xyz"), part="triggers")
    shop.evolve(steal, fair, model=None, flags=roles)
    assert shop.verdicts == ["rejected", "accepted"]
    assert shop.rounds[0]["score"] < shop.rounds[0]["best"]


def test_a_model_can_be_the_one_that_routes(shop):
    def choose(request):
        wants_sticker = "Request: Make a sticker" in request.text and "stickers too" in request.text
        skill = "none" if "joke" in request.user_texts[0] else "labels" if wants_sticker else "invoices"
        return call("choose_skill", skill=skill)

    shop.defaults["executor"] = choose
    shop.evolve(patch("It makes stickers too.", part="description"))
    assert shop.verdicts == ["accepted"] and shop.rounds[0]["score"] == 1


def test_for_a_model_the_rules_edit_descriptions_and_cite_the_pattern_behind_each_edit(shop):
    stray = Task("stray", "The crate is late. Tell me a joke!", extra={"split": "train"})
    parts = {"train": "labels-amber", "validation": "labels-basil", "test": "labels-cedar"}
    tasks = {task.id: task for task in read_tasks(shop.suite)}
    kept = [replace(tasks[name], extra={"split": part}) for part, name in parts.items()]
    write_tasks(shop.suite, [*kept, replace(tasks["invoices-amber"], extra={"split": "train"}), stray])
    shop.defaults["executor"] = call("choose_skill", skill="invoices")
    shop.evolve(rounds=2, flags=["--maintainer", "rules", "--proposer", "rules"])
    claim, disclaimer = (next(e for e in shop.rounds if word in e["diff"]) for word in ("Use it for", "joke"))
    assert claim["patterns"] == ["labels-loses-to-invoices"] and {claim["number"], disclaimer["number"]} == {
        1,
        2,
    }
    assert (
        "invoices-fires-wrongly" in disclaimer["patterns"]
        and "invoices-is-picked" not in disclaimer["patterns"]
    )
    added = disclaimer["diff"].partition("\n+description: ")[2].partition("\n")[0]
    assert split_description(added)[0] == ["Bill a customer for an order or a crate."]


def test_losses_to_several_skills_become_one_pattern(tmp_path):
    wiki = Wiki(tmp_path)
    for rivals in ("b", "cde"):
        lost = [RawTrace(r, "Tag a box", "router", False, gold=("a",), choice=r, id=f"t-{r}") for r in rivals]
        (pattern,) = RuleMaintainer().update(lost, wiki)
        wiki.revise(pattern)
    assert wiki.current == [pattern] and pattern.supersedes == ("a-loses-to-b",)
    assert (pattern.skills, pattern.traces) == (tuple("abcde"), ("t-b", "t-c", "t-d", "t-e"))


def test_decisions_and_ablations_import_once_without_held_out_tasks(shop, tmp_path):
    assert (
        shop.command("ablate", shop.suite, "--skills", shop.skills, "--out", "ablation", "--mode", "all-off")
        == 0
    )
    log = DecisionLog(tmp_path / "decisions.jsonl")
    library = open_library(load_settings(skills=[shop.skills]))
    for prompt in ("Something new", "tell me a JOKE!", *map(ASKS["labels"].format, WORDS[:10])):
        log.record(library, read_request(library, prompt, Mask()), ["invoices"])
    log.close()
    for _ in range(2):
        assert shop.evolve(rounds=1, model=None, flags=["--import", "ablation", "--import", log.path]) == 0
    traces = shop.lines("raw/imported.jsonl")
    held_out = {prompt_key(task["prompt"]) for task in shop.lines("gate/tasks.jsonl")}
    assert not held_out & {prompt_key(trace["prompt"]) for trace in traces}
    assert sum(trace["remark"].startswith("Ablation") for trace in traces) == 21 - len(held_out)
    decided = {trace["prompt"]: trace["passed"] for trace in traces if trace["remark"].startswith("Decided")}
    assert decided.pop("Something new") is None and set(decided.values()) == {False}
    assert shop.evolve(rounds=1, model=None, flags=["--import", shop.suite]) == 2
    assert "line 1 is not a trace" in shop.stderr


@given(st.sets(st.integers(0, 500), min_size=3, max_size=60), st.integers())
def test_splits_are_full_disjoint_and_blind_to_order(numbers, seed):
    tasks = [Task(f"{n}{end}", f"task {n}{end}", ("ab"[n % 2],)) for n in numbers for end in ("", "!")]
    splits = split_tasks(tasks)
    parts = [
        {prompt_key(task.prompt) for task in part} for part in (splits.train, splits.validation, splits.test)
    ]
    assert all(parts) and sum(map(len, parts)) == len(numbers)
    assert split_tasks(random.Random(seed).sample(tasks, len(tasks))) == splits


def test_tasks_that_need_no_skill_are_guards():
    tasks = [Task(str(n), f"task {n}", ("a",) * (n % 2)) for n in range(20)]
    splits = split_tasks(tasks)
    assert set(splits.guards) == {task for task in splits.train + splits.validation if not task.gold}


def test_a_trigger_is_short_and_holds_no_address_or_key():
    assert as_trigger("Mail ann@example.com the\nreport at https://example.com/1") == "Mail … the report at …"
    assert as_trigger("Use the key sk9Qx81LmZ0pTt44a for billing") == "Use the key … for billing"
    clause = (
        "Check whether the nightly export of all of our warehouse tables has finished in time for the report"
    )
    assert as_trigger(f"{clause}, {'and then do something else with it ' * 2}" + "x" * 200).startswith(clause)
    assert len(as_trigger("字" * 500)) <= 200
