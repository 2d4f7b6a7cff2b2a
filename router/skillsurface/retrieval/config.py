"""Every tuned number of retrieval."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class SelectionConfig:
    max_picks: int = 4
    least_confidence: float = 0.05
    least_share: float = 0.1
    """Of the best confidence. Once a message needs some skill, a pick must reach both of these."""
    need_confidence: float = 0.5
    """What the best match of one of a message's several needs must reach, to count for the whole."""
    copy_cosine: float = 0.95
    copy_overlap: float = 0.8


@dataclass(frozen=True)
class CoverageConfig:
    depth: int = 5
    """How many places of a brief's ranking are shared among its needs."""
    step_bar: float = 0.7
    clause_bar: float = 0.8
    """The score at which a match is as likely as no skill at all."""
    step_temperature: float = 0.03
    temperature: float = 0.1
    context: float = 0.5
    """How much the whole brief's evidence counts in a clause's."""


@dataclass(frozen=True)
class LearningConfig:
    neighbours: int = 96
    """How many of the nearest examples each task's regression is fitted to."""
    ridge: float = 0.15
    generated_ridge: float = 0.4
    """The noise that it assumes in a person's example, and in a model's."""
    pooled: float = 0.4
    """The share of their chances that the skills with examples divide anew."""
    support: float = 10.0
    """The log odds that a skill gains for each unit of the regression's output."""
    doubt: float = 0.5
    """How much the output for "no skill" takes off a skill's."""
    fresh_odds: float = 0.01
    """What support multiplies where a skill had no chance."""
    near: float = 0.3
    even: float = 0.55
    """Similarities: from which an example votes, and at which it equals all other evidence."""
    keeps_from: float = 0.15
    """A first pick with no examples and this confidence can be overtaken only by votes."""


@dataclass(frozen=True)
class RetrievalConfig:
    """What may differ between queries on one index. The numbers built into postings are in `index.bm25f`."""

    pool: int = 50
    """Candidates from each side: words, meaning and triggers."""
    retrieve_weights: Mapping[str, float] = field(
        default_factory=lambda: {"words": 0.5, "meaning": 0.5, "phrase": 0.5, "name": 0.1, "triggers": 1.0}
    )
    idf_prior: int = 20
    """Documents added to every library, so that idf means something in a tiny one."""
    trigger_pair_emphasis: float = 0.3
    rerank_depth: int = 10
    rerank_weights: Mapping[str, float] = field(
        default_factory=lambda: {
            "words": 0.1,
            "own words": 0.3,
            "own pairs": 0.3,
            "best line": 0.15,
            "referrals": 0.15,
        }
    )
    """They replace or add to `retrieve_weights`."""
    confidence_weight: float = 0.3
    selection: SelectionConfig = SelectionConfig()
    coverage: CoverageConfig = CoverageConfig()
    learning: LearningConfig = LearningConfig()

    @property
    def final_weights(self) -> dict[str, float]:
        return {
            **self.retrieve_weights,
            **self.rerank_weights,
            "confidence": self.confidence_weight,
            "examples": 1.0,
            "another need": 1.0,
            "likeliest": 1.0,
            "not retrieved": 1.0,
        }


DEFAULT_CONFIG = RetrievalConfig()
