"""Rank a library's skills for a task: retrieve, rerank, select."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skillsurface.errors import StoreError
from skillsurface.library import Skill
from skillsurface.progress import Progress
from skillsurface.request import Request
from skillsurface.retrieval.candidates import Candidates, retrieve
from skillsurface.retrieval.config import DEFAULT_CONFIG, RetrievalConfig
from skillsurface.retrieval.index import Index
from skillsurface.retrieval.learning import Fit, learn
from skillsurface.retrieval.query import Query, read_query
from skillsurface.retrieval.ranking import Example, Match, Ranking
from skillsurface.retrieval.rerank import LexicalReranker, Reranker
from skillsurface.retrieval.selection import Selection, Selector


@dataclass(frozen=True)
class Evidence:
    """Why one skill got its score on one task."""

    score: float
    signals: dict[str, float]
    """The parts that add up to the score, by name."""
    terms: dict[str, float]
    """How much each term that it shares with the task counts, largest first."""
    threshold: float
    """The least score that is selected on this task."""


class Retriever:
    def __init__(
        self,
        index: Index,
        examples: Sequence[Example] = (),
        config: RetrievalConfig = DEFAULT_CONFIG,
        reranker: Reranker | None = None,
    ) -> None:
        self.index = index
        self.config = config
        self._examples = examples
        self._reranker = reranker or LexicalReranker(index, config)
        self._fit = self._learn()

    def complete(self, progress: Progress | None = None) -> None:
        """Embed every document that is not embedded yet."""
        if self.index.vectors and self.index.vectors.missing:
            self.index.vectors.complete(progress)
            self._fit = self._learn()

    def rank(self, request: Request | str, top: int) -> Ranking:
        """A plain text is ranked as it stands."""
        request = Request(request, request) if isinstance(request, str) else request
        corpus = self.index.corpus
        exclude = corpus.numbers_of(map(corpus.library.get, request.mask.withheld))
        candidates, notes = self._search(request.query, top, exclude=exclude)
        numbers, scores = candidates.numbers[:top].tolist(), candidates.scores[:top].round(4).tolist()
        ranked = [
            Match(skill.id, skill.path, score)
            for number, score in zip(numbers, scores, strict=True)
            for skill in corpus.skills_of(number)
        ][:top]
        picks = {corpus.skills[numbers[slot]].id for slot in self._select(candidates).slots if slot < top}
        selected = tuple(match.id for match in ranked if match.id in picks)
        retrieval = "lexical" if notes else self.index.retrieval
        return Ranking(selected, tuple(ranked), corpus.library.version, retrieval, notes=notes)

    def explain(self, task: str, skills: Sequence[Skill]) -> list[Evidence]:
        """The evidence for each of these routable skills, however low it ranks."""
        wanted = self.index.corpus.numbers_of(skills)
        found, _ = self._search(task, 0, include=wanted)
        weights, threshold = self.config.final_weights, self._select(found).threshold

        def evidence(slot: int) -> Evidence:
            parts = found.term_scores[slot]
            return Evidence(
                float(found.scores[slot]),
                {name: weights[name] * float(values[slot]) for name, values in found.signals.items()},
                {found.query.terms[at]: float(parts[at]) for at in np.argsort(-parts) if parts[at] > 0},
                threshold,
            )

        return [evidence(found.numbers.tolist().index(number)) for number in wanted]

    def _search(
        self, task: str, count: int, include: Sequence[int] = (), exclude: Sequence[int] = ()
    ) -> tuple[Candidates, tuple[str, ...]]:
        """Retrieve and rerank. If the vectors are out of reach it does without them, and has a note."""
        query, notes = read_query(task, self.index.encoder), list[str]()
        prediction = self._fit.predict(query) if self._fit else None
        include = [*include, *(prediction.favoured if prediction else ())]
        try:
            candidates = retrieve(self.index, query, self.config, count, include, exclude)
        except StoreError as error:
            notes.append(f"Routed by words alone. {error}")
            candidates = retrieve(self._by_words, query, self.config, count, include, exclude)
        candidates = self._reranker.rerank(candidates)
        return prediction.rerank(candidates) if prediction else candidates, tuple(notes)

    def _select(self, candidates: Candidates) -> Selection:
        strictness = self._fit.strictness if self._fit else 1
        return Selector(self.index, self.config, candidates, strictness).select()

    def _learn(self) -> Fit | None:
        def untaught(index: Index, query: Query) -> Candidates:
            return self._reranker.rerank(retrieve(index, query, self.config, 0))

        try:
            return learn(self.index, self.config, self._examples, untaught)
        except StoreError:
            return learn(self._by_words, self.config, self._examples, untaught)

    @property
    def _by_words(self) -> Index:
        return replace(self.index, vectors=None)
