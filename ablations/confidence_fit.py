"""Rebuild the confidence model's weights, and cross-validate it.

    python ablations/confidence_fit.py DATA --work DIR [--no-validation]

DATA holds `routing/` and `traffic/`. A fold holds out whole routing sets and whole teams' traffic, from the
intent classifiers as well as from the networks, so each figure is from messages and authors that the fit
has not seen. The libraries that traffic is put to have been seen, with other teams' messages, except in
the figure for an unseen library.
"""

import argparse
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

import numpy as np
from confidence_cases import (
    FOLDS,
    SEVEN,
    UNRELATED,
    Case,
    collect,
    set_fold,
)
from confidence_intents import IntentData
from numpy.typing import NDArray
from routing_scores import FOUR_SETS, save
from routing_vectors import default_encoder
from scipy.linalg import block_diag
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from skillsurface.retrieval.confidence.intents import Intents
from skillsurface.retrieval.confidence.model import WEIGHTS, Variant, predict
from skillsurface.retrieval.config import DEFAULT_CONFIG
from skillsurface.retrieval.index import Scores
from skillsurface.retrieval.index.encoders import CachingEncoder
from skillsurface.retrieval.selection import decide
from skillsurface.settings import Settings

NETWORKS, HIDDEN, EPOCHS, PENALTY = 4, 24, 15, 0.02
THRESHOLDS = (0.05, 0.1, 0.15, 0.2, 0.25, 0.28, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_KIND_WEIGHTS = {"strangers": 0.4, "few": 0.5, "written": 0.4, "written talk": 0.5}
_TRAFFIC_WEIGHT = 3

Features = Mapping[str, Scores | float]
Judged = tuple[Case, Scores, NDArray[np.bool_]]
"""A case, and its candidates' confidence and rightness in their final order."""


def weight_of(case: Case) -> float:
    if case.message.unsure:
        return 0
    return (
        _TRAFFIC_WEIGHT
        if (case.kind, case.library) == ("own", "traffic")
        else _KIND_WEIGHTS.get(case.kind, 1)
    )


def features_of(case: Case, intents: Intents, variant: Variant) -> Features:
    vectors = case.vectors if variant == "default" else None
    return {**case.features, **intents.features(case.text, case.skills, vectors)}


def fit_networks(cases: Sequence[Case], features: Sequence[Features], variant: Variant) -> dict[str, Any]:
    names = list(features[0])
    inputs = np.vstack(
        [np.column_stack(np.broadcast_arrays(*map(row.__getitem__, names))) for row in features]
    )
    right = np.concatenate([case.right for case in cases])
    weights = np.concatenate([np.full(len(case.right), weight_of(case)) for case in cases])
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-6
    standard = ((inputs - mean) / spread).astype(np.float32)
    networks = [
        MLPClassifier(
            HIDDEN,
            alpha=PENALTY,
            batch_size=512,
            learning_rate_init=0.005,
            max_iter=EPOCHS,
            random_state=seed,
        ).fit(standard, right, sample_weight=weights)
        for seed in range(NETWORKS)
    ]
    first = np.hstack([network.coefs_[0] for network in networks]) / spread[:, None]
    arrays: dict[str, NDArray[Any]] = {
        "features": np.array(names),
        "range": np.array([inputs.min(axis=0), inputs.max(axis=0)]),
        "w1": first,
        "b1": np.concatenate([network.intercepts_[0] for network in networks]) - mean @ first,
        "w2": block_diag(*(network.coefs_[1] for network in networks)),
        "b2": np.concatenate([network.intercepts_[1] for network in networks]),
    }
    return {f"{variant}.{name}": array for name, array in arrays.items()}


def fit(
    cases: Sequence[Case],
    without: Callable[[frozenset[int]], Intents],
    variant: Variant,
    held_out: Collection[int] = (),
) -> dict[str, Any]:
    """Each case's intents come from classifiers that have not seen its message, as they will in use."""
    kept = [
        case
        for case in cases
        if weight_of(case) and case.message.fold not in held_out and set_fold(case.library) not in held_out
    ]
    features = [
        features_of(case, without(frozenset([case.message.fold, *held_out])), variant) for case in kept
    ]
    return fit_networks(kept, features, variant)


def cross_validate(
    cases: Sequence[Case], without: Callable[[frozenset[int]], Intents], variant: Variant
) -> list[Judged]:
    judged = []
    for fold in range(FOLDS):
        arrays, intents = fit(cases, without, variant, [fold]), without(frozenset([fold]))
        for case in (case for case in cases if case.message.fold == fold):
            confidence = predict(arrays, variant, features_of(case, intents, variant))
            scores = case.features["score"] + DEFAULT_CONFIG.final_weights["confidence"] * confidence
            order = np.argsort(-scores, kind="stable")
            judged.append((case, confidence[order], case.right[order]))
    return judged


def figures(judged: Sequence[Judged], least: float = Settings.list_confidence) -> dict[str, float]:
    seen: dict[str, list[float]] = {
        key: [] for key in ("hit1", "found", "fires", "inline", "inline_precision")
    }
    gaps = np.zeros(10)
    for case, confidence, right in judged:
        picks = np.array(decide(confidence, least, DEFAULT_CONFIG.selection)) == "selected"
        inlined = right[picks & (confidence >= Settings.inline_confidence)][:1]
        seen["inline_precision"] += inlined.tolist()
        if case.message.unsure:
            continue
        first = picks.argmax()  # the first pick is ranked first
        gaps[min(9, int(confidence[first] * 10))] += confidence[first] - right[first]
        hits = {"hit1": right[first], "found": right[picks].any(), "inline": inlined.any()}
        for key, value in (hits if case.needs_skill else {"fires": picks.any()}).items():
            seen[key].append(float(value))
    calibration = float(np.abs(gaps).sum() / sum(not case.message.unsure for case, _, _ in judged))
    return {key: fmean(values) for key, values in seen.items() if values} | {"calibration": calibration}


def report(judged: Sequence[Judged]) -> dict[str, Any]:
    def of(kinds: str, library: str | None = None) -> list[Judged]:
        return [
            row for row in judged if row[0].kind in kinds.split(",") and library in (None, row[0].library)
        ]

    sets = {name: figures(of("own", name)) for name in dict.fromkeys([*SEVEN, *FOUR_SETS, "briefs"])}
    traffic = of("own", "traffic")
    curve = [{"threshold": least} | figures(traffic, least) for least in THRESHOLDS]
    return {
        "traffic": figures(traffic),
        f"traffic on {UNRELATED}": figures(of("talk", UNRELATED)),
        "traffic on an unseen library": figures(
            [row for row in of("talk") if row[0].message.fold == set_fold(row[0].library)]
        ),
        "seven sets": {key: fmean(sets[name][key] for name in SEVEN) for key in sets["nvidia"]},
        "1 to 12 skills": figures(of("few")),
        "3,368 skills": figures(of("crowd,crowd talk")),
        "sets": sets,
        "curve": [{key: row[key] for key in ("threshold", "fires", "found")} for row in curve],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps libraries and indexes between runs")
    parser.add_argument("--no-validation", action="store_true")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "confidence.json")
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is meant

    encoder = CachingEncoder(default_encoder())
    embedded, worded = (list(collect(args.data, args.work, each)) for each in (encoder, None))
    data = IntentData.of(args.data, args.work, encoder)
    without = cache(lambda folds: Intents(data.fit(folds)))
    cases: dict[Variant, list[Case]] = {"default": embedded, "encoder": embedded, "words": worded}
    arrays = data.fit()
    for variant in get_args(Variant):
        arrays |= fit(cases[variant], without, variant)
    np.savez(WEIGHTS, allow_pickle=False, **arrays)
    if not args.no_validation:
        variants: tuple[Variant, ...] = ("default", "words")
        save(
            args.out,
            {variant: report(cross_validate(cases[variant], without, variant)) for variant in variants},
        )


if __name__ == "__main__":
    main()
