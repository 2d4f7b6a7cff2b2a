"""A proxy for a planner, for when there is no model. It is retrieval's scorer, shown only the prompt."""

import functools
import threading
from typing import TYPE_CHECKING

from skillsurface.exposure import Prompt
from skillsurface.library import Library, library_of
from skillsurface.planner.parsing import Visible, read_prompt
from skillsurface.planner.trace import Trace
from skillsurface.request import find_mentions
from skillsurface.settings import Settings

if TYPE_CHECKING:
    from skillsurface.retrieval.index import IndexCache
    from skillsurface.retrieval.retriever import Retriever

_TOP = 10
"""More than one, since the first pick need not rank first."""


class StandIn:
    """It is given no library, so it cannot see labels or hidden text. It neither searches nor loads."""

    name = "stand-in"
    is_proxy = True

    def __init__(self, settings: Settings) -> None:
        """The settings name the embedding model; nothing else in them is used."""
        self._settings = settings
        self._lock = threading.Lock()
        self._retriever = functools.lru_cache(maxsize=8)(self._open_retriever)

    def plan(self, prompt: Prompt, task: str) -> Trace:
        visible = tuple(read_prompt(prompt))
        seen = tuple(skill.id for skill in visible)
        return Trace(task, self.name, self._choose(visible, task), "committed", seen=seen, proxy=True)

    def _choose(self, visible: tuple[Visible, ...], task: str) -> str | None:
        if not visible:
            return None
        with self._lock:
            library, retriever = self._retriever(visible)
        # Away from the start, a name that it cannot see is mere text and not a mistyped command.
        if named := find_mentions(library, f". {task}").skills:
            return named[0].id
        return next(iter(retriever.rank(task, _TOP).selected), None)

    def _open_retriever(self, visible: tuple[Visible, ...]) -> tuple[Library, "Retriever"]:
        from skillsurface.retrieval.retriever import Retriever

        library = library_of((skill.id, skill.description, skill.body) for skill in visible)
        retriever = Retriever(self._cache.open(library))
        retriever.complete()
        return library, retriever

    @functools.cached_property
    def _cache(self) -> "IndexCache":
        from skillsurface.retrieval.index import IndexCache, load_encoder

        return IndexCache.in_memory(load_encoder(self._settings.encoder, self._settings.cache))
