"""What each signal and each encoder is worth: hit1 on the four sets, with one thing changed at a time.

    python ablations/routing_designs.py DATA --work DIR [--encoder MODEL ...]

Other encoders need the sentence-transformers extra.
"""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from routing_scores import FOUR_SETS, Dataset, prepare, save, score_router

from skillsurface import Router
from skillsurface.retrieval.config import DEFAULT_CONFIG, RetrievalConfig

SIGNALS = ("phrase", "name", "own words", "own pairs", "best line", "referrals")


def hit1s(datasets: Mapping[str, Dataset], routers: Mapping[str, Router]) -> dict[str, float]:
    figures = {name: score_router(dataset, routers[name])["hit1"] for name, dataset in datasets.items()}
    return figures | {"mean": fmean(figures.values())}


def without(signal: str) -> RetrievalConfig:
    retrieve, rerank = (
        {name: weight * (name != signal) for name, weight in weights.items()}
        for weights in (DEFAULT_CONFIG.retrieve_weights, DEFAULT_CONFIG.rerank_weights)
    )
    return replace(DEFAULT_CONFIG, retrieve_weights=retrieve, rerank_weights=rerank)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps libraries and indexes between runs")
    parser.add_argument("--encoder", action="append", default=[])
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/routing-designs.json")
    args = parser.parse_args()

    datasets = {name: prepare(args.data, args.work, name) for name in FOUR_SETS}
    routers = {name: dataset.router() for name, dataset in datasets.items()}
    first_stage = {
        name: DEFAULT_CONFIG.retrieve_weights.get(name, 0) for name in DEFAULT_CONFIG.rerank_weights
    }
    configs = {"default": DEFAULT_CONFIG} | {f"without {signal}": without(signal) for signal in SIGNALS}
    configs["without reranking"] = replace(DEFAULT_CONFIG, rerank_weights=first_stage)
    results = {
        design: hit1s(
            datasets, {name: Router(r.library, r.settings, config=config) for name, r in routers.items()}
        )
        for design, config in configs.items()
    }
    save(args.out, results)
    for encoder in args.encoder:
        results[encoder] = hit1s(
            datasets, {name: dataset.router(encoder=encoder) for name, dataset in datasets.items()}
        )
        save(args.out, results)  # a large model takes a quarter of an hour


if __name__ == "__main__":
    main()
