"""From a folder with no labels to a measured answer, through each real SDK and each real agent command."""

import json
import re

import pytest

from skillsurface.tasks import read_tasks
from support.folders import write_kitchen
from support.hosts import Sandbox
from support.provider import WIRES, Provider, call
from support.teaching import write_messages

TOPICS = {
    "kimchi": "brine-ratio",
    "focaccia": "proof-timer",
    "uncork": "wine-pairing",
    "costco": "shopping-list",
}


def pick(request):
    """A planner that knows the answer, but can give it only if the router showed that skill."""
    task = re.search(r"Request: (.*)", request.text)[1]
    return next((skill for word, skill in TOPICS.items() if word in task and skill in request.text), "none")


def journey(run, folder, model):
    """The ablation's report."""
    run("tasks", "--out", "suite.jsonl", *model)
    run("teach", *model)
    run("ablate", "suite.jsonl", "--mode", "retrieval", "--out", "run", *model)
    return json.loads((folder / "run/summary.json").read_text("utf-8"))


def check(report):
    outcomes = report["arms"][0]["outcomes"]
    assert (report["tasks"], report["pending"], outcomes["error"], outcomes["undecided"]) == (15, 0, 0, 0)
    assert any("model-written" in note for note in report["notes"])
    assert report["settings"]["examples"], "the router was not the taught one"


@pytest.mark.parametrize("api", WIRES)
def test_through_an_sdk(cli, tmp_path, api):
    def respond(request):
        return call("choose_skill", skill=pick(request)) if request.tools else write_messages(request)

    with Provider(respond=respond) as provider:
        check(journey(cli, tmp_path, ("--model", f"{api}:test", "--base-url", provider.url)))


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_through_an_agents_command(tmp_path, agent):
    def respond(request):
        if "choose_skill" not in request.text:
            return write_messages(request)
        return json.dumps({"tool": "choose_skill", "arguments": {"skill": pick(request)}})

    with Sandbox(tmp_path, agent) as box:
        write_kitchen(box.project / "skills")
        box.environment |= {
            f"SKILLSURFACE_{k}": v
            for k, v in (("SKILLS", "skills"), ("COUNTER", "estimate"), ("ENCODER", "none"))
        }
        box.api.respond = respond
        check(journey(box.skillsurface, box.project, ("--model", f"agent:{agent}", "--concurrency", 2)))


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_suite_from_what_was_really_typed_to_an_agent(tmp_path, agent):
    sign = "/" if agent == "claude" else "$"
    with Sandbox(tmp_path, agent) as box:
        write_kitchen(box.home / f".{agent}/skills")
        box.ask(agent, "what is 2 + 2")
        box.ask(agent, f"{sign}wine-pairing something to go with trout")
        box.ask(agent, "and with lamb?", resume=True)
        sent = len(box.api.requests)
        box.skillsurface("tasks", "--out", "mine.jsonl", "--skills-of", agent, "--transcripts", agent)
        assert len(box.api.requests) == sent
    assert {task.prompt: (task.gold, task.extra) for task in read_tasks(box.project / "mine.jsonl")} == {
        "what is 2 + 2": ((), {"labelled_by": "transcript", "from": agent}),
        "something to go with trout": (("wine-pairing",), {"labelled_by": "transcript", "from": agent}),
    }
