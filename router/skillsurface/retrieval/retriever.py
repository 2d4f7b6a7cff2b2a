"""Rank a library's skills for a request: retrieve, rerank, select."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from skillsurface.errors import StoreError
from skillsurface.library import Skill
from skillsurface.progress import Progress
from skillsurface.request import Request
from skillsurface.retrieval.candidates import Candidates, retrieve
from skillsurface.retrieval.confidence.model import ConfidenceReranker
from skillsurface.retrieval.config import DEFAULT_CONFIG, RetrievalConfig
from skillsurface.retrieval.coverage import covering
from skillsurface.retrieval.index import Corpus, Index
from skillsurface.retrieval.language import language_notes
from skillsurface.retrieval.learning import Fit, learn
from skillsurface.retrieval.query import read_query
from skillsurface.retrieval.ranking import Example, Ranking
from skillsurface.retrieval.rerank import LexicalReranker, Reranker
from skillsurface.retrieval.result import SearchResult
from skillsurface.retrieval.selection import moved_up, promoted, select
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
        """At least `count` candidates. A plain text is ranked as it stands.

        Those beyond the usual pool, `include` among them, are put last, so that asking changes no pick.
        Unless `taught`, examples play no part.
        """
        request = Request(request, request) if isinstance(request, str) else request
        corpus, index, notes = self.index.corpus, self.index, tuple[str, ...]()
        fit = self._fit if taught else None
        try:
            found, example = self._for_every_need(index, request, count, corpus.numbers_of(include), fit)
        except StoreError as error:
            index, notes = replace(index, vectors=None), (f"Routed by words alone. {error}",)
            found, example = self._for_every_need(index, request, count, corpus.numbers_of(include), fit)
        found, decisions = select(corpus, found, self._least, self.config.selection)
        if "selected" not in decisions:
            notes += language_notes(request.text, index.encoder)
        weights = self.config.final_weights
        return SearchResult(corpus, request.mask, found, decisions, weights, index.retrieval, notes, example)

    def _for_every_need(
        self, index: Index, request: Request, count: int, include: Sequence[int], fit: Fit | None
    ) -> tuple[Candidates, Example | None]:
        """A short second request would drown in the first, so each is also ranked alone."""
        allowed, excluded = request.mask.allowed, _numbers(index.corpus, request.excluded)
        among = None if allowed is None else np.unique(np.array(_numbers(index.corpus, allowed), np.intp))

        def ranked(asked: Request | str, include: Sequence[int]) -> tuple[Candidates, Example | None]:
            query = read_query(asked, index.encoder, index)
            prediction = fit.predict(query) if fit else None
            favoured = prediction.favoured if prediction else ()
            candidates = retrieve(index, query, self.config, 0, [*include, *favoured], excluded, among)
            for reranker in self._rerankers:
                candidates = reranker.rerank(candidates)
            return (prediction.rerank(candidates), prediction.example) if prediction else (candidates, None)

        leaders: dict[int, float] = {}
        for found, _ in (ranked(need, ()) for need in request.needs):
            if len(found.numbers) and found.confidence[0] >= self.config.selection.need_confidence:
                leaders[int(found.numbers[0])] = float(found.confidence[0])
        found, example = ranked(request, list(leaders))
        found = promoted(found, leaders)
        if request.brief and len(found.numbers) > self.config.coverage.depth:
            found = moved_up(found, covering(index, found, request.brief, self.config), "another need")
        if count > self.config.pool:
            wider = retrieve(index, found.query, self.config, count, (), excluded, among)
            include = [*include, *wider.numbers.tolist()]
        if missed := sorted(set(include).difference(found.numbers.tolist(), excluded)):
            only = np.array(missed, np.intp) if among is None else np.intersect1d(among, missed)
            others = retrieve(index, found.query, self.config, 0, missed, among=only)
            found = found.followed_by(others, self.config.final_weights)
        return found, example


def _numbers(corpus: Corpus, ids: Iterable[str]) -> list[int]:
    return corpus.numbers_of(map(corpus.library.get, ids))
