"""The tokens that a real Claude Code and Codex spend on skills, alone and after `install-hook --trim`.

SKILLSURFACE_TEST_HOSTS=$(.ci/hosts) python ablations/hook_tokens.py MESSAGES SKILLS... --work DIR

Each agent holds the same conversation twice with a scripted model, which loads no skill. Alone, the cost
is its list in the last request. With the hook, it is that plus the difference between the two last
requests, so it counts all that we add and the agent's wrapping of it.
"""

import argparse
import importlib
import json
import random
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hook_setup import fill_root, read_prompts
from routing_scores import save

from skillsurface.exposure import load_counter
from skillsurface.exposure.hook import suggested_names

TURNS = 20
ROOTS = {"claude": ".claude/skills", "codex": ".agents/skills"}
LISTS = {
    "claude": re.compile(
        r"The following skills are available for use with the Skill tool:\n\n.*?(?=\n\n|\Z)", re.S
    ),
    "codex": re.compile(r"<skills_instructions>.*?</skills_instructions>", re.S),
}


def converse(box: Any, agent: str, prompts: Sequence[str]) -> list[str]:
    """The text of each turn's request."""
    return [box.ask(agent, prompt, resume=turn > 0)[-1].text for turn, prompt in enumerate(prompts)]


def measure(box: Any, agent: str, prompts: Sequence[str], count: Callable[[str], int]) -> dict[str, Any]:
    alone = converse(box, agent, prompts)
    box.skillsurface("index", "--skills-of", agent, timeout=1800)
    said = box.skillsurface("install-hook", agent, "--write", "--trim", "--timeout", "25").stderr
    ours = converse(box, agent, prompts)
    box.skillsurface("install-hook", agent, "--remove")
    listed = sum(map(count, LISTS[agent].findall(alone[-1])))
    spent = [listed + count(hooked) - count(plain) for plain, hooked in zip(alone, ours, strict=True)]
    return {
        "alone": listed,
        "first_turn": spent[0],
        "last_turn": spent[-1],
        "picks": sum(len(suggested_names(part)) for part in re.split("(?=These skills may fit)", ours[-1])),
        "ratio": spent[-1] / listed,
        "predicted_list": [int(n.replace(",", "")) for n in re.findall(r"([\d,]+) (?:tokens|after)", said)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", type=Path)
    parser.add_argument("skills", type=Path, nargs="+")
    parser.add_argument("--work", type=Path, required=True, help="keeps the indexes between runs")
    parser.add_argument("--conversations", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "hook-tokens.json")
    args = parser.parse_args()
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    sandbox = importlib.import_module("support.hosts").Sandbox
    count = load_counter("tiktoken").count
    # An agent would take a leading dash for a flag.
    prompts = [prompt for prompt in read_prompts(args.messages) if not prompt.startswith("-")]
    random.Random(0).shuffle(prompts)
    results: dict[str, Any] = {}
    for agent, root in ROOTS.items():
        with tempfile.TemporaryDirectory() as folder, sandbox(folder, agent) as box:
            box.environment["SKILLSURFACE_CACHE"] = str(args.work.resolve())
            results["skills"] = fill_root(box.home / root, args.skills)
            starts = range(0, args.conversations * TURNS, TURNS)
            results[agent] = [measure(box, agent, prompts[start : start + TURNS], count) for start in starts]
        print(agent, json.dumps(results[agent]), flush=True)
    save(args.out, results)


if __name__ == "__main__":
    main()
