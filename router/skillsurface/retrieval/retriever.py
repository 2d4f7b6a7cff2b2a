"""Rank a library's skills for a request: retrieve, rerank, select."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skillsurface.errors import StoreError
from skillsurface.library import Skill
from skillsurface.progress import Progress
from skillsurface.request import Request
from skillsurface.retrieval.candidates import Candidates, retrieve
from skillsurface.retrieval.confidence.model import ConfidenceReranker
from skillsurface.retrieval.config import DEFAULT_CONFIG, RetrievalConfig
from skillsurface.retrieval.index import Index
from skillsurface.retrieval.language import language_notes
from skillsurface.retrieval.learning import Fit, learn
from skillsurface.retrieval.query import Query, read_query
from skillsurface.retrieval.ranking import Example, Ranking
from skillsurface.retrieval.rerank import LexicalReranker, Reranker
from skillsurface.retrieval.result import SearchResult
from skillsurface.retrieval.selection import promoted, select
from skillsurface.settings import Settings


class Retriever:
    def __init__(
        self,
        index: Index,
        examples: Sequence[Example] = (),
        config: RetrievalConfig = DEFAULT_CONFIG,
        list_confidence: float = Settings.list_confidence,
        rerankers: Sequence[Reranker] | None = None,
    ) -> None:
        self.index = index
        self.config = config
        self._least = list_confidence
        self._rerankers = rerankers or (LexicalReranker(index, config), ConfidenceReranker(index, config))
        self._fit = learn(index, config, examples)

    def complete(self, progress: Progress | None = None) -> None:
        """Embed every document that is not embedded yet."""
        if self.index.vectors and self.index.vectors.missing:
            self.index.vectors.complete(progress)

    def rank(self, request: Request | str, top: int) -> Ranking:
        return self.search(request, top).ranking(top)

    def search(
        self, request: Request | str, count: int = 0, include: Sequence[Skill] = (), *, taught: bool = True
    ) -> SearchResult:
        """At least `count` candidates, and the skills in `include`. A plain text is ranked as it stands.

        Unless `taught`, examples play no part.
        """
        request = Request(request, request) if isinstance(request, str) else request
        corpus, index, notes = self.index.corpus, self.index, tuple[str, ...]()
        fit = self._fit if taught else None
        try:
            candidates, example = self._for_every_need(index, request, count, corpus.numbers_of(include), fit)
        except StoreError as error:
            index, notes = self._by_words, (f"Routed by words alone. {error}",)
            candidates, example = self._for_every_need(index, request, count, corpus.numbers_of(include), fit)
        decisions = select(corpus, candidates, self._least, self.config.selection)
        if "selected" not in decisions:
            notes += language_notes(request.text, index.encoder)
        weights = self.config.final_weights
        return SearchResult(
            corpus, request.mask, candidates, decisions, weights, index.retrieval, notes, example
        )

    def _for_every_need(
        self, index: Index, request: Request, count: int, include: Sequence[int], fit: Fit | None
    ) -> tuple[Candidates, Example | None]:
        """A short second request would drown in the first, so each is also ranked alone."""

        def ranked(
            asked: Request | str, count: int, include: Sequence[int]
        ) -> tuple[Candidates, Example | None]:
            query = read_query(asked, index.encoder, index)
            prediction = fit.predict(query) if fit else None
            favoured = prediction.favoured if prediction else ()
            candidates = self._candidates(index, query, request, count, [*include, *favoured])
            return (prediction.rerank(candidates), prediction.example) if prediction else (candidates, None)

        leaders: dict[int, float] = {}
        for found, _ in (ranked(need, 0, ()) for need in request.needs):
            if len(found.numbers) and found.confidence[0] >= self.config.selection.need_confidence:
                leaders[int(found.numbers[0])] = float(found.confidence[0])
        found, example = ranked(request, count, [*include, *leaders])
        return promoted(found, leaders), example

    def _candidates(
        self, index: Index, query: Query, request: Request, count: int, include: Sequence[int]
    ) -> Candidates:
        def numbers(ids: frozenset[str]) -> list[int]:
            return index.corpus.numbers_of(map(index.corpus.library.get, ids))

        allowed = request.mask.allowed
        among = None if allowed is None else np.unique(np.array(numbers(allowed), np.intp))
        candidates = retrieve(index, query, self.config, count, include, numbers(request.excluded), among)
        for reranker in self._rerankers:
            candidates = reranker.rerank(candidates)
        return candidates

    @property
    def _by_words(self) -> Index:
        return replace(self.index, vectors=None)
