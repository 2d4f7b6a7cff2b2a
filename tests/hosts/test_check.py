import shlex
import shutil

import pytest

from support.agent_homes import write_json
from support.folders import write_file, write_kitchen, write_skill


def findings(cli, code, *flags):
    report = cli("check", "--json", *(flags or ("--skills-of", "claude"))).json
    return [found for found in report["findings"] if found["code"].startswith(code)]


def test_it_leads_with_the_overflow_and_names_the_skills_that_lose(home, cli):
    write_kitchen(home / ".claude/skills")
    write_file(home / ".claude/skills/binary/SKILL.md", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    write_json(home / ".claude.json", {"skillUsage": {"wine-pairing": {"usageCount": 3, "lastUsedAt": 1}}})
    write_json(home / ".claude/settings.json", {"env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "6440"}})
    report = cli("check", "--skills-of", "claude", "--json").json
    assert report["hosts"][0]["undescribed"] == ["brine-ratio", "proof-timer", "shopping-list"]
    assert [found["code"] for found in report["findings"]][:2] == ["host-budget", "unloadable"]
    lines = cli("check", "--skills-of", "claude").out.splitlines()
    assert lines[0].startswith("Claude Code's list of 4 skills takes")
    assert lines[0].endswith("and overflows.")
    assert lines[1] == "The hook is not installed."


def test_explain_tells_a_switched_off_skill_from_a_broken_one(home, cli):
    write_kitchen(home / ".claude/skills")
    write_json(home / ".claude/settings.json", {"skillOverrides": {"brine-ratio": "off"}})
    said = cli("explain", "How much salt?", "--skill", "brine-ratio", "--skills-of", "claude").out
    assert said.startswith("Switched off: Claude Code's settings switch it off.")


def test_plain_folders_are_judged_without_this_machines_agents(home, project, cli):
    write_json(home / ".claude/settings.json", {"skillListingBudgetFraction": 0.0001})
    assert not findings(cli, "host-budget", "--skills", write_kitchen(project / "skills"))


def test_a_hook_that_never_ran_is_reported_but_fails_no_gate(home, cli):
    write_kitchen(home / ".agents/skills")
    assert cli("install-hook", "codex", "--write", "--trim").status == 0
    (found,) = findings(cli, "hook", "--skills-of", "codex")
    assert "trust" in found["fix"]
    assert cli("check", "--skills-of", "codex", "--strict").status == 0


def test_a_list_that_was_trimmed_for_the_hook_is_no_fault(home, cli):
    write_kitchen(home / ".claude/skills")
    assert cli("install-hook", "claude", "--write", "--trim").status == 0
    assert not findings(cli, "host-budget")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("First use the `oven-map` skill.", "calls-missing"),
        ("Then invoke the oven-map skill.", "calls-missing"),
        ('Call Skill(skill="bakery:proof").', "calls-missing"),
        ("**REQUIRED SUB-SKILL:** Use bakery:proof", "calls-missing"),
        ("Load /skills:oven-map first.", "calls-missing"),
        ("Then run `/deploy`.", "calls-manual-only"),
        ("Use the deploy skill.", "calls-manual-only"),
        ("Tell the user to run `/deploy`.", None),
        ("Do not use the `oven-map` skill.", None),
        ("Use the `brine-ratio` skill, then use the `code-review` skill.", None),
        ("Use this skill, or use the right skill. Run /usr/bin/env, then run `/compact`.", None),
    ],
)
def test_a_call_that_the_model_cannot_make(home, cli, body, code):
    root = write_kitchen(home / ".claude/skills")
    write_skill(root, "deploy", "Ships a release.", keys="disable-model-invocation: true")
    write_skill(root, "banquet", "Plans a banquet.", body)
    expected = [(code, "banquet", 6)] if code else []
    assert [(found["code"], found["skill"], found["line"]) for found in findings(cli, "calls")] == expected


def test_a_stuffed_description(home, cli):
    words = "help, fix, code, question, write, data, error, explain, create, python, email, travel, anything"
    write_skill(write_kitchen(home / ".claude/skills"), "greedy", f"The best skill. Keywords: {words}.")
    assert [found["skill"] for found in findings(cli, "stuffed")] == ["greedy"]


def test_feedback_for_a_skill_that_is_gone(home, cli):
    root = write_kitchen(home / ".claude/skills")
    cli("feedback", "salt my cucumbers", "--skill", "brine-ratio", "--skills-of", "claude")
    shutil.rmtree(root / "brine-ratio")
    (found,) = findings(cli, "orphaned-feedback")
    assert found["evidence"]["tasks"][0]["prompt"] == "salt my cucumbers"
    assert cli("check", "--skills-of", "claude", "--strict").status == 0


def test_annotations_pass_on_no_escape_codes(project, cli):
    write_file(project / "skills/a\x1b[2J\x07\x9b\u202e\n::stop-commands::x/SKILL.md", "No frontmatter.")
    lines = cli("check", "--github").out.splitlines()
    assert len(lines) == 2
    assert all(map(str.isprintable, lines))


def test_explain_says_that_a_skill_is_switched_off(home, cli):
    write_kitchen(home / ".claude/skills")
    write_json(home / ".claude/settings.json", {"skillOverrides": {"brine-ratio": "off"}})
    assert "switch it off" in cli("explain", "salt", "--skill", "brine-ratio", "--skills-of", "claude").out


def test_the_usual_folders_are_judged_only_for_agents_that_read_them_untrimmed(home, project, cli):
    def overflowing(*flags):
        return {
            found["evidence"]["agent"] for found in findings(cli, "host-budget", "--context", 2000, *flags)
        }

    write_kitchen(home / ".claude/skills")
    assert overflowing() == {"claude"}
    cli("install-hook", "claude", "--write", "--trim")
    assert overflowing() == set()
    write_kitchen(project / "skills")
    assert overflowing() == {"codex"}
    assert overflowing("--strict") == {"claude", "codex"}


def test_an_overflow_is_given_as_a_share_of_the_agents_budget(home, cli):
    write_kitchen(home / ".claude/skills")
    (found,) = findings(cli, "host-budget", "--skills-of", "claude", "--context", 100_000)
    assert found["message"].startswith(
        "Claude Code gives its list 1% of a context of 100,000 tokens, "
        f"and the whole list needs {found['evidence']['wanted'] / 1000:.0%} of that."
    )


@pytest.mark.parametrize(
    "command",
    [
        ("route", "salt"),
        ("prompt", "salt"),
        ("list",),
        ("show", "deploy"),
        ("index",),
        ("check",),
        ("explain", "salt"),
        ("feedback", "ship it", "--skill", "deploy"),
        ("teach", "--model", "agent:claude", "--dry-run"),
        ("tasks", "--out", "suite.jsonl"),
        ("ablate", "suite.jsonl", "--dry-run"),
    ],
    ids=lambda command: command[0],
)
def test_a_command_says_when_its_library_lacks_skills_of_the_hooks(home, cli, command):
    write_kitchen(home / ".claude/skills")
    deploy = write_file(home / ".claude/commands/deploy.md", "---\ndescription: Ships it.\n---\nGo.\n")
    assert "leaves out" not in cli(*command).err
    cli("install-hook", "claude", "--write")
    said = cli(*command).err
    assert "leaves out 1 skill that Claude Code's hook routes over, such as deploy" in said
    assert "add --skills-of claude" in said
    assert "leaves out" not in cli(*command, "--skills-of", "claude").err + cli(*command, "--demo").err
    deploy.unlink()
    assert "leaves out" not in cli(*command).err


def test_explain_does_not_say_that_the_hook_inlines_a_pick(home, cli):
    write_kitchen(home / ".claude/skills")
    asking = ("explain", "Suggest a wine to go with this dish", "--skills-of", "claude")
    assert "the model sees" in cli(*asking).out.lower()
    cli("install-hook", "claude", "--write")
    picked, passed = (cli(*asking, "--skill", skill).out for skill in ("wine-pairing", "proof-timer"))
    assert "and the hook suggests it" in picked
    assert " sees " not in picked + passed
    assert "the model sees" in cli(*asking, "--mode", "auto").out.lower()


@pytest.mark.parametrize(
    "task", ["/wine-pairing for this dish", "/review suggest a wine to go with this dish"]
)
def test_explain_says_that_the_hook_is_silent_after_a_command(home, cli, task):
    write_kitchen(home / ".claude/skills")
    cli("install-hook", "claude", "--write")
    assert "but the hook leaves it out" in cli("explain", task, "--skills-of", "claude").out


def test_the_command_that_explain_advises_mends_the_miss(home, cli):
    write_kitchen(home / ".claude/skills")
    write_file(home / ".claude/commands/deploy.md", "---\ndescription: Ships a release.\n---\nGo.\n")
    task = "push the button for friday"
    said = cli("explain", task, "--skill", "deploy", "--skills-of", "claude").out
    command = shlex.split(said.split("`skillsurface ")[1].partition("`")[0])
    assert cli(*(task if word == "TASK" else word for word in command)).status == 0
    assert cli("route", task, "--skills-of", "claude", "--json").json["selected"] == ["deploy"]


def test_commands_say_that_the_hook_does_not_read_the_projects_settings(home, project, cli):
    write_kitchen(home / ".claude/skills")
    claude = ("--skills-of", "claude")
    asking = ("explain", "Suggest a wine to go with this dish")
    write_file(project / "skillsurface.toml", "list-confidence = 0.1\n[overrides.proof-timer]\nhide = true\n")
    assert "does not read" not in cli(*asking, *claude).err
    cli("install-hook", "claude", "--write")
    for said in (cli(*asking), cli(*asking, *claude)):
        assert "read ./skillsurface.toml, so it routes without its overrides, list_confidence." in said.err
        assert "the hook suggests it" not in said.out
    assert "does not read" not in cli(*asking, "--demo").err + cli(*asking, "--skills-of", "codex").err
    write_file(project / "skillsurface.toml", 'silence = ["costly"]\n')
    said = cli(*asking, *claude)
    assert "does not read" not in said.err
    assert "the hook suggests it" in said.out
