"""Every tuned number of retrieval."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class SelectionConfig:
    max_picks: int = 4
    margin: float = 0.3
    """How far a pick may trail the best. A long task gets twice that, and one more pick."""
    least_share: float = 0.4
    """Of the best score."""
    short_task: int = 4
    long_task: int = 40
    """In distinct content words."""
    another_need: float = 0.25
    copy_cosine: float = 0.95
    copy_overlap: float = 0.8


@dataclass(frozen=True)
class LearningConfig:
    ridge: float = 0.5
    ridge_weight: float = 2.5
    centroid_weight: float = 1.0
    near: float = 0.35
    lift: float = 3.0
    """From the similarity `near` on, an example lifts its skill: gently at first, and by this at 1."""
    convinced: float = 0.3
    """From this output on, the fit alone may select a skill for a task that would get none."""
    doubt: float = 0.6
    """The share of the evidence that is lost where the fit is sure that no skill applies."""
    trusted_from: int = 4
    """Examples a skill, on average, at which the fit counts as much as the ranking."""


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
    selection: SelectionConfig = SelectionConfig()
    learning: LearningConfig = LearningConfig()

    @property
    def final_weights(self) -> dict[str, float]:
        return {**self.retrieve_weights, **self.rerank_weights, "examples": 1.0}


DEFAULT_CONFIG = RetrievalConfig()
