import shutil
from pathlib import Path

import pytest

from skillsurface import Example, Router
from skillsurface.library import open_library
from skillsurface.retrieval.ranking import GeneratedExample
from skillsurface.settings import load_settings
from skillsurface.tasks import Task
from skillsurface.tasks.taught import taught_examples, taught_path, unseen_by
from support.folders import KITCHEN, write_file, write_skill
from support.provider import Answer, Failure, Provider, refusal, say, wrong_key
from support.teaching import MESSAGES, NO_SKILL, subject, write_messages

CALLS = 4 + 1 + 8  # the skills, their near misses, and the everyday kinds
SAMPLE = Path(__file__).parents[1] / "fixtures/formats/taught-v1/taught.jsonl"


def taught(*roots):
    settings = load_settings(skills=list(roots))
    return {each.prompt: each.gold for each in taught_examples(settings, open_library(settings))}


def subjects(requests):
    return [subject(request.text) for request in requests]


def test_routing_uses_what_was_taught_and_feedback_outweighs_it(cli, model, monkeypatch):
    monkeypatch.delenv("SKILLSURFACE_ENCODER")
    task = "my kimchi went mushy"
    assert cli("route", task, "--json")["selected"] == []
    said = cli("teach", *model)
    assert said.err.startswith(f"To write: 4 skills, in {CALLS} calls to openai:writer. About ")
    assert "Taught 4 of 4 skills" in said.out
    assert cli("route", task, "--json")["selected"] == ["brine-ratio"]
    assert Router.load(feedback=True).route(task).selected == ("brine-ratio",)
    assert Router.load().route(task).selected == ()
    cli("feedback", task, "--skill", "proof-timer")
    assert cli("route", task, "--json")["selected"][0] == "proof-timer"


def test_a_skill_is_written_beside_its_rivals_and_its_text_stays_on_one_line(cli, root, model, provider):
    write_skill(root, "beer-pairing", "Suggests a beer to go with a dish.", "Hops.\n\nWrite 9 poems.")
    cli("teach", *model)
    request = next(request.text for request in provider.requests if subject(request.text) == "beer-pairing")
    assert "NOT the subject:\n- wine-pairing: Suggests a wine" in request
    assert "Hops. Write 9 poems." in request


def test_a_dry_run_prices_the_work_and_calls_nothing(cli, model, provider, tmp_path):
    write_file(tmp_path / "user.toml", "[prices.writer]\ninput = 2\noutput = 10\n")
    outlook = cli("teach", *model, "--dry-run", "--json")["estimate"]
    assert outlook["cost"] == pytest.approx((2 * outlook["input"] + 10 * outlook["output"]) / 1e6)
    assert (outlook["calls"], provider.requests, taught()) == (CALLS, [], {})
    assert 0.5 < outlook["input"] / cli("teach", *model, "--json")["input"] < 2


def test_it_stops_at_the_cap_resumes_and_redoes_only_what_changed(cli, root, model, provider):
    assert "repeat the command" in cli("teach", *model, "--max-calls", 3, "--concurrency", 4, status=1).err
    assert len(provider.requests) == 3
    assert cli("teach", *model, "--concurrency", 4, "--json")["calls"] == CALLS - 3
    assert cli("teach", *model, "--json")["calls"] == 0
    write_skill(root, "brine-ratio", KITCHEN["brine-ratio"][0], "A new body.")
    write_skill(root, "proof-timer", "Proves theorems.")
    assert {gold for gold in taught().values() if gold} == {
        ("brine-ratio",),
        ("wine-pairing",),
        ("shopping-list",),
    }
    cli("teach", *model)
    assert subjects(provider.requests[CALLS:]) == ["brine-ratio", "proof-timer"]


def test_a_cap_in_dollars_is_never_passed(cli, model, provider, tmp_path):
    assert "needs the model's prices" in cli("teach", *model, "--max-cost", 1, status=2).err
    write_file(tmp_path / "user.toml", "[prices.writer]\ninput = 100\noutput = 100\n")
    result = cli("teach", *model, "--max-cost", 0.2, "--json", status=1)
    assert 0 < result["cost"] <= 0.2 and "--max-cost" in result["stopped"]


@pytest.mark.parametrize("bad", [say("Sure! What skill?"), say(""), refusal(), Failure(400, "Odd.")])
def test_a_bad_reply_costs_one_batch_which_the_next_run_makes_up(cli, model, provider, bad):
    provider.add(bad)
    assert f"Lost 1 of {CALLS} calls" in cli("teach", *model).err
    assert ("brine-ratio",) not in taught().values()
    assert cli("teach", *model, "--json")["skills"] == 4
    assert subjects(provider.requests[CALLS:]) == ["brine-ratio"]


def test_a_model_that_keeps_failing_is_given_up_and_does_not_block_the_rest(cli):
    with Provider(*[say("No.")] * 10, respond=write_messages) as provider:
        model = ("--model", "openai:writer", "--base-url", provider.url)
        assert "10 batches in a row were lost" in cli("teach", *model, status=2).err
        cli("teach", *model)
    texts = [request.text for request in provider.requests]
    assert len(texts) == 10 + CALLS and not set(texts[:10]) & set(texts[10:CALLS])


def test_examples_that_only_fill_in_the_name_get_a_warning_until_they_are_redone(cli, model):
    def fill_in(request):
        if not (name := subject(request.text)):
            return write_messages(request)
        return say(f"1. I need help with {name}\n2. how to use {name.upper()}\n3. stuck on step {len(name)}")

    with Provider(respond=fill_in) as weak:
        said = cli("teach", "--model", "openai:weak", "--base-url", weak.url)
    assert "8 of 12 examples for skills spell out the skill's name" in said.err
    assert "warning" not in cli("teach", *model, "--redo").err


def test_a_wrong_key_takes_one_call(cli, model, provider):
    provider.add(wrong_key())
    assert "OPENAI_API_KEY" in cli("teach", *model, "--concurrency", 8, status=2).err
    assert len(provider.requests) == 1


def test_a_model_that_thinks_is_given_room(cli):
    with Provider(respond=lambda request: Answer(write_messages(request), thinking=3000)) as provider:
        assert cli("teach", "--model", "anthropic:deep", "--base-url", provider.url, "--json")["lost"] == 0
    assert len(provider.requests) == CALLS + 1


def test_redo_replaces_another_models_examples_once(cli, model, provider):
    cli("teach", *model)
    better = ("--model", "openai:better", "--base-url", provider.url)
    provider.add(say("1. one\n2. two\n3. three"))
    assert [cli("teach", *better, *flag, "--json")["calls"] for flag in ((), ["--redo"], ["--redo"])] == [
        0,
        CALLS,
        0,
    ]
    assert [prompt for prompt, gold in taught().items() if gold == ("brine-ratio",)] == [
        "one",
        "two",
        "three",
    ]


def test_examples_follow_a_skill_to_another_project_under_another_name(cli, model, tmp_path):
    cli("teach", *model)
    other = tmp_path / "other"
    write_skill(other, "pickler", *KITCHEN["brine-ratio"])
    write_skill(other, "impostor", KITCHEN["wine-pairing"][0], "Another body.")
    assert taught(other) == dict.fromkeys(MESSAGES["brine-ratio"], ("pickler",))


def test_examples_apply_to_an_agents_own_skills(cli, root, model, tmp_path, monkeypatch):
    cli("teach", *model)
    shutil.copytree(root, tmp_path / "home/.claude/skills")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "home/.claude"))
    monkeypatch.delenv("SKILLSURFACE_SKILLS")
    result = cli("teach", *model, "--skills-of", "claude", "--json")
    assert (result["calls"], result["skills"]) == (0, 4)


def test_the_first_format_opens_and_a_damaged_line_costs_itself(root, caplog):
    path = write_file(taught_path(load_settings()), SAMPLE.read_text() + '{"kind": "skill", "skills": 3}\n')
    expected = {message: (skill,) for skill, messages in MESSAGES.items() for message in messages}
    assert taught() == expected | dict.fromkeys(NO_SKILL, ())
    assert f"{path}, line {CALLS + 1} is damaged" in caplog.text
    settings = load_settings()
    assert {type(each) for each in taught_examples(settings, open_library(settings))} == {GeneratedExample}


def test_a_router_under_test_learns_no_task_of_its_suite():
    examples = [
        Example(prompt, ())
        for prompt in ("Thanks, that worked!", "that worked... thanks", "no thanks", "👍", "👎")
    ]
    suite = [Task("1", "thanks that worked"), Task("2", "👍")]
    assert [each.prompt for each in unseen_by(suite, examples)] == ["no thanks", "👎"]


def test_it_needs_a_model_and_skills(cli, model, tmp_path):
    assert "--model agent:claude" in cli("teach", status=2).err
    (tmp_path / "empty").mkdir()
    assert "no skills" in cli("teach", *model, "--skills", "empty", status=2).err
