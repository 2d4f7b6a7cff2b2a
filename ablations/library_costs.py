"""What `allow` costs in time, and what a conversation costs in tokens beside deepagents' skills list.

python ablations/library_costs.py DATA TRAFFIC --work DIR

TRAFFIC is a folder with `skills.jsonl.gz` and `messages.jsonl`: what people typed to coding agents.
It needs the `frameworks` extra, and calls no model.
"""

import argparse
import json
import logging
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

from deepagents.backends.filesystem import FilesystemBackend
from deepagents.middleware.skills import SkillsMiddleware
from langchain.agents.middleware import ModelRequest
from routing_scores import save
from routing_sets import read_set_tasks, read_skills, real_skills, write_library

from skillsurface import Router

ALLOWED = 100
ROUTES = 300
MESSAGES = 20
CONVERSATIONS = 20


def allow_cost(router: Router, tasks: Sequence[str]) -> dict[str, float]:
    """Median CPU milliseconds. The two kinds of call take turns at going first."""
    chance, ids = random.Random(0), [skill.id for skill in router.library.skills]
    times: dict[bool, list[float]] = {False: [], True: []}
    router.index()
    router.route(tasks[0])
    for turn, task in enumerate(chance.choices(tasks, k=ROUTES)):
        for limited in (False, True) if turn % 2 else (True, False):
            allow = chance.sample(ids, ALLOWED) if limited else None
            start = time.process_time()
            router.route(task, allow=allow)
            times[limited].append(1000 * (time.process_time() - start))
    plain, allowed = median(times[False]), median(times[True])
    return {"skills": len(ids), "plain_ms": plain, "allow_ms": allowed, "ratio": allowed / plain}


def deepagents_prefix(root: Path) -> tuple[str, int]:
    """What its middleware adds to the system prompt, and how many skills that lists."""
    backend = FilesystemBackend(root_dir=root.parent, virtual_mode=True)
    middleware: Any = SkillsMiddleware(backend=backend, sources=[f"/{root.name}/"])
    state = middleware.before_agent({}, None, {})
    no_model: Any = None
    request = middleware.modify_request(ModelRequest(model=no_model, messages=[], state=state))
    return request.system_message.text, len(state["skills_metadata"])


def conversation_cost(router: Router, root: Path, draw: Callable[[], list[str]]) -> dict[str, Any]:
    """Tokens that skills add to a conversation, before the model loads any itself."""
    router.index()
    in_system = {shown.id: shown.tokens for shown in router.prompt().skills}
    turns, bodies, body_tokens = [], [], []
    for _ in range(CONVERSATIONS):
        session = router.session()
        prompts = [session.prompt(message) for message in draw()]
        turns.append(sum(prompt.tokens.turn for prompt in prompts))
        sent = [shown for prompt in prompts for shown in prompt.skills if shown.form == "body"]
        bodies.append(len(sent))
        body_tokens.append(sum(shown.tokens - in_system.get(shown.id, 0) for shown in sent))
    prefix, listed = deepagents_prefix(root)
    return {
        "skills": len(router.library.skills),
        "system_mode": prompts[0].system_mode,
        "system": prompts[0].tokens.system,
        "turns": {"mean": fmean(turns), "least": min(turns), "most": max(turns)},
        "bodies": {"count": fmean(bodies), "tokens": fmean(body_tokens)},
        "deepagents": {"system": router.counter.count(prefix), "listed": listed},
        "counter": router.counter.name,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("traffic", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--large", type=Path, help="a folder of skills to time `allow` on; by default DATA's")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "library-costs.json")
    given = parser.parse_args()
    logging.getLogger("deepagents").setLevel(logging.ERROR)  # it warns of every name that breaks the spec

    def library(name: str, folder: Path) -> tuple[Router, Path]:
        root = write_library(given.work / name / "skills", read_skills(folder.parent, folder.name))
        return Router.load(root, load_with="tool"), root

    chance = random.Random(0)
    lines = (given.traffic / "messages.jsonl").read_text("utf-8").split("\n")
    rows = [json.loads(line) for line in lines if line]
    tasks = [task.prompt for task in read_set_tasks(given.data, "nvidia")]

    def on_own_skills() -> list[str]:
        return [row["prompt"] for row in chance.sample(rows, MESSAGES)]

    def on_nvidias() -> list[str]:
        """The same mix, with one of its tasks for each message that needs a skill."""
        drawn = chance.sample(rows, MESSAGES)
        return [chance.choice(tasks) if row["need"] == "yes" else row["prompt"] for row in drawn]

    large = given.large or write_library(given.work / "large" / "skills", real_skills(given.data))
    results = {
        "allow": allow_cost(Router.load(large), tasks),
        "allow_without_encoder": allow_cost(Router.load(large, encoder="none"), tasks),
        "conversations": [
            conversation_cost(*library("traffic", given.traffic), on_own_skills),
            conversation_cost(*library("nvidia", given.data / "nvidia"), on_nvidias),
        ],
    }
    save(given.out, results)


if __name__ == "__main__":
    main()
