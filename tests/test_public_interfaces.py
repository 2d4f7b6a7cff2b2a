"""What scripts and HTTP clients may rely on: commands, flags, settings, JSON keys and routes."""

import contextlib
import json
import shutil
from dataclasses import fields
from pathlib import Path

import typer.main

from skillsurface.cli.app import build_app, run
from skillsurface.hosts import claude
from skillsurface.live import open_live
from skillsurface.settings import _PARSERS, MODES, Override, load_settings
from support.ablation import choose
from support.folders import write_file, write_kitchen
from support.pinned import assert_pinned, keys_of
from support.provider import Provider
from support.serving import serving
from support.teaching import write_messages

SHOP = Path(__file__).parent / "fixtures/formats/routing-1"
TASK = "Bill the customer for the order"
OPAQUE = (".modes", ".signals", ".evidence", ".verdicts", ".labelled_by", ".tokens .skills", ".tool_calls")


def test_the_commands_and_their_flags():
    commands = typer.main.get_command(build_app()).commands
    flags = [(name, flag) for name in commands for each in commands[name].params for flag in each.opts]
    assert_pinned([(name, flag) for name, flag in flags if flag.startswith("-")], "flags")


def test_the_settings():
    names = {"keys": _PARSERS, "overrides": [field.name for field in fields(Override)], "modes": MODES}
    assert_pinned([(owner, name) for owner in names for name in names[owner]], "settings")


def test_the_routes_and_their_fields(tmp_path):
    settings = load_settings(skills=[write_kitchen(tmp_path)], encoder="none")
    with serving(open_live(settings), start=False) as client:
        document = client.get("/openapi.json").json()

    def fields_of(schema, owner):
        if reference := schema.get("$ref"):
            schema = document["components"]["schemas"][reference.rpartition("/")[2]]
        for key, inner in schema.get("properties", {}).items():
            yield owner, key
            yield from fields_of(inner, f"{owner} .{key}")
        for inner in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
            if isinstance(inner, dict):
                yield from fields_of(inner, owner)

    pairs = []
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            pairs += [(f"{route} answers", status) for status in operation["responses"]]
            pairs += [(f"{route} parameters", each["name"]) for each in operation.get("parameters", ())]
            for part, body in (
                ("takes", operation.get("requestBody")),
                ("gives", operation["responses"]["200"]),
            ):
                with contextlib.suppress(KeyError, TypeError):  # it has none, or not as JSON
                    pairs += fields_of(body["content"]["application/json"]["schema"], f"{route} {part}")
    assert_pinned(pairs, "routes")


def test_the_keys_that_commands_print(tmp_path, monkeypatch, capsys):
    shutil.copytree(SHOP, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(claude, "_managed", lambda: tmp_path / "managed")
    for name in ("HOME", "USERPROFILE", "CLAUDE_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    for name, value in {"SKILLS": "skills", "ENCODER": "none", "COUNTER": "estimate"}.items():
        monkeypatch.setenv(f"SKILLSURFACE_{name}", value)
    write_file(tmp_path / "skills/broken/SKILL.md", "---\nname: broken\n---\n")
    loaded = {"type": "tool_use", "name": "Skill", "input": {"skill": "invoices"}}
    turns = [
        {"type": "user", "message": {"content": TASK}},
        {"type": "assistant", "message": {"content": [loaded]}},
    ]
    write_file(tmp_path / "projects/shop/a.jsonl", "\n".join(map(json.dumps, turns)))
    decision = {"time": "2026-01-02T03:04:05+00:00", "prompt": TASK, "selected": ["invoices@invoices"]}
    write_file(load_settings().library_data / "decisions.jsonl", json.dumps(decision))

    def respond(request):
        return choose("invoices") if request.tools else write_messages(request)

    with Provider(respond=respond) as provider:
        model = ("--model", "anthropic:test", "--base-url", provider.url)
        ablate = ("ablate", "short.jsonl", "--out", "run", "--mode", "all-on,all-off", *model)
        commands = {
            "list": ("list",),
            "index": ("index",),
            "route": ("route", TASK),
            "prompt": ("prompt", TASK),
            "prompt --compare": ("prompt", TASK, "--compare"),
            "explain": ("explain", TASK),
            "explain --skill": ("explain", TASK, "--skill", "labels"),
            "check": ("check", "long.jsonl"),
            "check --skills-of": ("check", "--skills-of", "claude"),
            "usage": ("usage", "claude"),
            "decisions": ("decisions",),
            "feedback": ("feedback", TASK, "--skill", "labels"),
            "feedback --list": ("feedback", "--list"),
            "feedback --remove": ("feedback", "--remove", TASK),
            "ablate --dry-run": (*ablate, "--dry-run"),
            "ablate": ablate,
            "evolve": ("evolve", "long.jsonl", "--out", "evolved", "--rounds", "0", *model),
            "transfer": ("transfer", "evolved", "--skill", "labels", *model),
            "apply": ("apply", "evolved"),
            "tasks": ("tasks", "--out", "suite.jsonl", *model),
            "teach": ("teach", *model),
        }
        pairs = []
        for owner, words in commands.items():
            status, printed = run([*words, "--json"]), capsys.readouterr()
            assert status in (0, 1), printed.err
            pairs += keys_of(json.loads(printed.out), owner, OPAQUE)
    assert_pinned(pairs, "json")
