import json
import random
from datetime import UTC, datetime

import pytest

from skillsurface.audit.usage import labelled_turns
from skillsurface.hosts.transcripts import conversation
from skillsurface.library import open_library
from skillsurface.settings import load_settings
from support.folders import write_file, write_kitchen, write_skill

RELEASED_HOOK = (
    "These skills may fit this request. To use one, first read its file, unless its text is here.\n\n"
    "### brine-ratio\nDescription: Salt.\nFile: /x\n\n### wine-pairing\nDescription: Wine.\nFile: /y"
)


def typed(text, **keys):
    return {"type": "user", "message": {"content": text}, "timestamp": "2020-01-02T03:04:05Z", **keys}


def loads(skill, failed=False):
    use = {"type": "tool_use", "id": skill, "name": "Skill", "input": {"skill": skill}}
    result = {"type": "tool_result", "tool_use_id": skill, "is_error": failed}
    return [{"type": "assistant", "message": {"content": [use]}}, typed([result])]


SESSION = [
    typed("salt for pickles", uuid="1", promptId="p1", cwd="/elsewhere"),
    {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [RELEASED_HOOK]}},
    typed("go on", uuid="2"),
    *loads("brine-ratio"),
    typed("Base directory for this skill: /x", isMeta=True),
    *loads("shopping-list", failed=True),
    typed("<command-name>/model</command-name><command-args>opus</command-args>", uuid="3"),
    typed("<task-notification>Done</task-notification>"),
    typed("and the dough?", uuid="4"),
    *loads("proof-timer"),
    typed("review this", uuid="5"),
    *loads("code-review"),
]


def record(path, records):
    return write_file(path, "".join(json.dumps(each) + "\n" for each in records))


@pytest.fixture
def transcript(home):
    write_kitchen(home / ".claude/skills")
    return record(home / ".claude/projects/-elsewhere/a.jsonl", SESSION)


def test_what_was_used_and_what_was_suggested(transcript, cli):
    usage = cli("usage", "--json").json
    assert usage["used"] == ["brine-ratio", "proof-timer"]
    assert usage["never_used"] == ["shopping-list", "wine-pairing"]
    assert usage["suggested"] == ["brine-ratio", "wine-pairing"]
    assert usage["used_unsuggested"] == ["proof-timer"]
    assert usage["others"] == {"code-review": 1}
    assert usage["skills"][0]["followed"] == 1
    text = cli("usage", "--skills-of", "claude").out
    assert "Claude Code used 2 of 4 skills" in text
    assert "Never used (2): shopping-list, wine-pairing." in text


def test_labelled_turns_hold_only_what_the_user_typed(transcript):
    turns = labelled_turns("claude", open_library(load_settings(skills_of="claude")))
    assert [(turn.prompt, turn.follows_use, [skill.id for skill in skills]) for turn, skills in turns] == [
        ("salt for pickles", False, []),
        ("go on", False, ["brine-ratio"]),
        ("and the dough?", True, ["proof-timer"]),
    ]


def test_a_fork_counts_once_and_a_subagent_counts_for_its_prompt(transcript, cli):
    record(transcript.with_name("b.jsonl"), SESSION)
    subagent = [typed("its task", isSidechain=True, promptId="p1"), *loads("wine-pairing")]
    record(transcript.with_suffix("") / "subagents/agent-1.jsonl", subagent)
    usage = cli("usage", "--json").json
    assert [(skill["used"], skill["followed"]) for skill in usage["skills"]] == [(1, 1), (1, 1), (1, 0)]


def test_days_and_here(transcript, project, cli):
    now = datetime.now(UTC).isoformat()
    record(
        transcript.with_name("b.jsonl"),
        [typed("wine?", timestamp=now, cwd=str(project)), *loads("wine-pairing")],
    )
    for limit in (("--days", 2), ("--here",)):
        assert cli("usage", "--json", *limit).json["used"] == ["wine-pairing"]


def test_damaged_and_huge_records_are_skipped_and_counted(transcript, cli, monkeypatch):
    monkeypatch.setattr(conversation, "MAX_LINE_BYTES", 200_000)
    junk = [b"\xff\xfe\0", b"[1]", b"[" * 100_000, json.dumps(typed("x" * 500_000)).encode()]
    transcript.write_bytes(b"\n".join([*junk, transcript.read_bytes(), b'{"type": "us']))
    result = cli("usage", "--json")
    assert (result.json["used"], result.json["damaged"]) == (["brine-ratio", "proof-timer"], 5)
    assert "5 damaged records" in result.err


def test_values_of_any_type_anywhere_in_a_record(transcript, cli):
    rng = random.Random(0)

    def mutated(value):
        if rng.random() < 0.1:
            return rng.choice([None, 7, "\ud800\x1b[2J", [], [None, "x"], {}, True])
        if isinstance(value, dict):
            return {key: mutated(inner) for key, inner in value.items()}
        return list(map(mutated, value)) if isinstance(value, list) else value

    record(transcript, [mutated(each) for each in SESSION * 200])
    result = cli("usage")
    assert result.status == 0
    assert "brine-ratio" in result.out
    assert "\x1b" not in result.out


@pytest.mark.parametrize(
    ("command", "used"),
    [
        ("cat ROOT/brine-ratio/SKILL.md", True),
        ("cd ROOT && sed -n '1,99p' 'brine-ratio/SKILL.md'", True),
        (r"Get-Content C:\Users\me\.agents\skills\brine-ratio\SKILL.md", True),
        ("cat > ROOT/brine-ratio/SKILL.md", False),
        ("git add ROOT/brine-ratio/SKILL.md", False),
    ],
)
def test_codex_uses_a_skill_by_reading_it(home, cli, command, used):
    root = write_kitchen(home / ".agents/skills")
    item = {"type": "function_call", "arguments": json.dumps({"cmd": command.replace("ROOT", str(root))})}
    record(home / ".codex/sessions/2020/01/02/rollout-a.jsonl", [{"type": "response_item", "payload": item}])
    assert cli("usage", "--json").json["used"] == ["brine-ratio"] * used


def test_claude_knows_a_skill_by_its_declared_name_too(home, cli):
    write_skill(home / ".claude/skills", "declared", folder="renamed")
    record(home / ".claude/projects/x/a.jsonl", [typed("hi"), *loads("declared")])
    assert cli("usage", "--json").json["used"] == ["renamed"]


def test_with_nothing_to_read(home, cli):
    assert "skillsurface usage claude|codex" in cli("usage").err
    assert "Codex has no transcripts in" in cli("usage", "codex").out
    write_file(home / ".local/share/opencode/opencode.db", "not a database")
    assert cli("usage", "--json").json["damaged"] == 1
