"""The peers, each as a function from a task to the positions and scores of its best skills.

Both dense peers use the same int8 MiniLM as skillsurface, so that only the routing differs.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import bm25s
import numpy as np
import Stemmer
from routing_sets import Text
from routing_vectors import default_encoder

from skillsurface.retrieval.index import Vector
from skillsurface.settings import DEFAULT_ENCODER

TOP = 5
Rank = Callable[[str], list[tuple[int, float]]]


def encode(text: str) -> Vector:
    return default_encoder().encode(text)


encode_once = cache(encode)


def summary(skill: Text) -> str:
    return f"{skill.name}: {skill.description}"


def with_bm25s(skills: Sequence[Text]) -> Rank:
    """Stemmed, on the full text."""
    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    index = bm25s.BM25()
    index.index(bm25s.tokenize([" ".join(skill) for skill in skills], **options), show_progress=False)

    def rank(task: str) -> list[tuple[int, float]]:
        query = bm25s.tokenize(task, return_ids=False, **options)
        found = index.retrieve(query, k=min(TOP, len(skills)), show_progress=False)
        return list(zip(found.documents[0], found.scores[0], strict=True))

    return rank


def with_minilm(skills: Sequence[Text]) -> Rank:
    """The cosine with name and description."""
    vectors = np.stack([encode_once(summary(skill)) for skill in skills])

    def rank(task: str) -> list[tuple[int, float]]:
        cosines = vectors @ encode_once(task)
        return [(position, cosines[position]) for position in np.argsort(-cosines)[:TOP]]

    return rank


def with_semantic_router(
    skills: Sequence[Text],
    examples: Mapping[int, list[str]] | None = None,
    aggregation: str = "mean",
    *,
    timed: bool = False,
) -> Rank:
    """A route a skill, whose utterances are its name and description, and any examples."""
    from semantic_router import IndexedRouter, Route
    from semantic_router.encoders import DenseEncoder

    class MiniLM(DenseEncoder):  # type: ignore[misc]
        def __call__(self, docs: list[Any]) -> list[list[float]]:
            return [(encode if timed and len(docs) == 1 else encode_once)(doc).tolist() for doc in docs]

    routes = [
        Route(name=str(position), utterances=[summary(skill), *(examples or {}).get(position, [])])
        for position, skill in enumerate(skills)
    ]
    router = IndexedRouter(MiniLM(name=DEFAULT_ENCODER), routes, aggregation=aggregation)
    return lambda task: [
        (int(choice.name), choice.confidence) for choice in router(task, limit=TOP) if choice.name
    ]


def with_skillgrep(skills: Sequence[Text]) -> Rank:
    """Its own search, handed the names and descriptions, since it refuses many real names."""
    from skillgrep.cli import Skill, search

    entries = [
        Skill(str(n), skill.name, skill.description, "", Path(), Path()) for n, skill in enumerate(skills)
    ]
    return lambda task: [(int(skill.identifier), score) for score, skill in search(entries, task)[:TOP]]


PEERS: dict[str, Callable[[Sequence[Text]], Rank]] = {
    "bm25s": with_bm25s,
    "MiniLM": with_minilm,
    "semantic-router": with_semantic_router,
    "skillgrep": with_skillgrep,
}
