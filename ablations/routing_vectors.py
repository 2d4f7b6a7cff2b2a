"""Vectors for a scaled library, without the hour that embedding 80,000 skills can take.

Real skills are embedded. A blend gets a mix of its parents' vectors, since a search costs the same whatever
it finds. So these libraries are good for speed and memory, and say nothing of accuracy.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from routing_sets import real_skills, varied

from skillsurface.library import Library
from skillsurface.retrieval.index import Corpus, IndexCache, quantisation
from skillsurface.retrieval.index.dense import DenseIndex, save_vectors
from skillsurface.retrieval.index.encoders import Encoder, load_encoder, unit
from skillsurface.settings import DEFAULT_ENCODER, Settings

BLOCK_ROWS = 20_000


def default_encoder() -> Encoder:
    if encoder := load_encoder(DEFAULT_ENCODER):
        return encoder
    raise SystemExit("The benchmarks need the embedding model.")


def fill_vectors(data: Path, library: Library, settings: Settings) -> None:
    encoder = default_encoder()
    cache = IndexCache.at(settings.library_cache, encoder)
    if not DenseIndex(Corpus(library), cache.vectors, encoder).missing:
        return
    pool = real_skills(data)
    skills = sorted(library.skills, key=lambda skill: int(skill.folder.rpartition("-")[2]))
    real = Corpus(replace(library, skills=tuple(skills[: len(pool)])))
    shared = IndexCache.at(settings.cache / "real-skills", encoder).vectors
    embedded = DenseIndex(real, shared, encoder).of(np.arange(len(real)))

    firsts, seconds = np.array([parents for _, *parents in varied(pool, len(skills))]).T
    vectors, shares = (
        quantisation.restore(embedded),
        np.random.default_rng(0).uniform(0.5, 0.9, (len(skills), 1)),
    )
    mixed = quantisation.quantise(unit(shares * vectors[firsts] + (1 - shares) * vectors[seconds]))
    mixed[: len(embedded)] = embedded
    for segment in cache.vectors.all():
        cache.vectors.remove(segment)
    for start in range(0, len(skills), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        save_vectors(cache.vectors, [skill.digest for skill in skills[rows]], mixed[rows])
