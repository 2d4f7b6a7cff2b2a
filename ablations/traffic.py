"""What the default prompt shows and costs on real messages, and how peers trade found against false fires.

    python ablations/traffic.py DATA --work DIR

DATA holds `traffic/`. The shipped weights were fitted on these messages: `confidence_fit.py` has the
cross-validated figures.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from confidence_cases import Message, traffic_messages
from routing_peers import PEERS, Rank
from routing_scores import Dataset, save
from routing_sets import Text, read_skills, write_library

from skillsurface import Router
from skillsurface.retrieval.config import DEFAULT_CONFIG


def score(router: Router, messages: Sequence[Message]) -> dict[str, float | str]:
    prompts = [(message, router.prompt(message.text)) for message in messages]
    inlined = [
        (m, {shown.id for shown in prompt.skills if shown.surface == "inline"}) for m, prompt in prompts
    ]
    return {
        "fires": fmean(bool(prompt.selected) for m, prompt in prompts if not m.gold and not m.unsure),
        "found": fmean(
            not m.gold.isdisjoint(prompt.selected) for m, prompt in prompts if m.gold and not m.unsure
        ),
        "inline": fmean(bool(m.gold & ids) for m, ids in inlined if m.gold and not m.unsure),
        "inline_precision": fmean(id_ in m.gold for m, ids in inlined for id_ in ids),
        "turn": fmean(prompt.tokens.turn for _, prompt in prompts),
        "system": router.prompt().tokens.system,
        **{
            f"system, {mode}": router.prompt(mode=mode).tokens.system
            for mode in ("names", "all-off", "all-on")
        },
        "counter": router.counter.name,
    }


def curve(rank: Rank, skills: Sequence[Text], messages: Sequence[Message]) -> list[dict[str, float]]:
    """A peer fires when its best score reaches a threshold, and then always gets our most picks."""
    needed, unneeded = [], []
    for message in messages:
        ranked = rank(message.text)[: DEFAULT_CONFIG.selection.max_picks]
        best = float(ranked[0][1]) if ranked else -np.inf
        if not message.gold:
            unneeded.append(best)
        elif any(skills[position].name in message.gold for position, _ in ranked):
            needed.append(best)
        else:
            needed.append(-np.inf)
    bars = np.quantile(unneeded, np.linspace(1, 0.4, 31), method="higher")
    return [
        {"fires": fmean(best > bar for best in unneeded), "found": fmean(best > bar for best in needed)}
        for bar in bars
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps libraries and indexes between runs")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "traffic.json")
    args = parser.parse_args()

    skills, messages = read_skills(args.data, "traffic"), traffic_messages(args.data)
    root = write_library(args.work / f"traffic-{len(skills)}" / "skills", skills)
    sure = [message for message in messages if not message.unsure]
    # semantic-router, with one utterance a skill, ranks exactly as MiniLM does.
    peers = {
        name: curve(build(skills), skills, sure) for name, build in PEERS.items() if name != "semantic-router"
    }
    save(
        args.out,
        {"skillsurface": score(Dataset(root, skills, len(skills), ()).router(), messages), "peers": peers},
    )


if __name__ == "__main__":
    main()
