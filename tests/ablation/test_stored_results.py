"""A baseline, ablations and a workspace that were made under routing 2, on the skills of `routing-1`.

If one is refused because its prompts have changed, raise `ROUTING`: users' folders would be refused too.
"""

import json
import shutil
import sys
from pathlib import Path

import pytest

from skillsurface.ablation.setup import _digest
from skillsurface.evaluation import ROUTING
from skillsurface.hosts import claude
from skillsurface.models import server_address
from skillsurface.settings import load_settings
from skillsurface.tasks import verdicts
from support.ablation import choose
from support.folders import write_file, write_skill
from support.provider import Provider

FORMATS = Path(__file__).parents[1] / "fixtures/formats"
OUTDATED = ROUTING != 2


@pytest.fixture
def command(bench, tmp_path, monkeypatch):
    shutil.rmtree(bench.skills)
    shutil.copytree(FORMATS / "routing-1/skills", bench.skills)
    for suite in ("short.jsonl", "long.jsonl"):
        shutil.copy(FORMATS / "routing-1" / suite, tmp_path)
    shutil.copytree(FORMATS / "routing-2", tmp_path, dirs_exist_ok=True)
    recorded = {"SKILLS": "skills", "ENCODER": "none", "LIST_CONFIDENCE": "0.28", "INLINE_CONFIDENCE": "0.8"}
    for name, value in recorded.items():
        monkeypatch.setenv(f"SKILLSURFACE_{name}", value)
    return bench.command


def test_a_baseline_guards(command):
    gate = ("check", "short.jsonl", "--baseline", "baseline.json", "--json")
    result = command(*gate)
    assert (result.status, "routed differently" in result.err) == (0, OUTDATED)
    write_skill(Path("skills"), "bill-customer", *["Bill the customer for the order."] * 2)
    assert "regression" in [found["code"] for found in json.loads(command(*gate).out)["findings"]]


def test_an_ablation_is_reported_without_paying_again(command):
    results = Path("ablation/results.jsonl")
    with Provider(respond=choose("invoices")) as provider:
        port = json.loads(results.read_text().partition("\n")[0])["settings"]["base_url"]
        here = _digest(server_address("anthropic:test", provider.url))
        results.write_text(results.read_text().replace(port, here))
        flags = ("--mode", "all-off,names", "--model", "anthropic:test", "--base-url", provider.url)
        result = command("ablate", "short.jsonl", "--out", "ablation", *flags, "--json")
    assert (result.status, len(provider.requests)) == (0, 2 * OUTDATED), result.err
    assert json.loads(result.out)["arms"][0]["outcomes"]["correct"] == 2


def test_so_is_one_in_the_users_agent(command, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "CLAUDE_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setattr(claude, "_managed", lambda: tmp_path / "managed")
    monkeypatch.setattr(shutil, "which", lambda _: sys.executable)  # which a dry run never starts
    flags = ("--out", "in-agent", "--hook", "--model", "agent:claude", "--dry-run", "--json")
    result = command("ablate", "short.jsonl", *flags)
    assert result.status == 0, result.err
    assert [json.loads(result.out)[key] for key in ("cells", "pending")] == [6, 4 * OUTDATED]


def test_a_workspace_resumes_and_its_apply_is_undone(command, tmp_path):
    manifest, labels = Path("workspace/workspace.json"), Path("skills/labels/SKILL.md")
    manifest.write_text(manifest.read_text().replace('"skills', f'"{tmp_path.as_posix()}/skills'))
    original = labels.read_bytes()
    shutil.copy("workspace" / labels, labels)
    with Provider(respond=choose("labels")) as provider:
        model = ("--model", "anthropic:test", "--base-url", provider.url)
        result = command("evolve", "long.jsonl", "--out", "workspace", "--rounds", "1", *model, "--json")
    assert (json.loads(result.out)["evolved"], bool(provider.requests)) == (["labels"], OUTDATED)
    assert command("apply", "workspace", "--undo", "--yes").status == 0
    assert labels.read_bytes() == original


def test_a_verdict_has_its_time(command):
    settings = load_settings()
    write_file(settings.library_data / verdicts.VERDICTS_FILE, Path("verdicts.jsonl").read_bytes())
    [verdict] = verdicts.read(settings)
    assert (verdict.skill, verdict.finding, verdict.time[:4]) == ("labels@labels", "validated", "2026")
