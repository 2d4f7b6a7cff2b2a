"""What a Router takes from its settings, and how it puts off opening what is slow."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from skillsurface.errors import SettingsError
from skillsurface.library import Library
from skillsurface.progress import Progress
from skillsurface.retrieval.config import RetrievalConfig
from skillsurface.retrieval.ranking import Example
from skillsurface.settings import Settings, load_settings

if TYPE_CHECKING:
    from skillsurface.retrieval.index import Index, IndexCache
    from skillsurface.retrieval.retriever import Retriever

log = logging.getLogger(__name__)

_FOR_SERVERS = ("store", "catalogue", "dense_search")
_FOR_COMMANDS = ("token", "prices", "silence")

T = TypeVar("T")


def settings_for(method: str, keywords: Mapping[str, Any]) -> Settings:
    """No keyword is dropped in silence."""
    if key := next(filter(keywords.get, _FOR_SERVERS), None):
        raise SettingsError(
            f"{method} cannot use `{key}`. To route over a catalogue, run `skillsurface serve --store URL`."
        )
    for key in filter(keywords.get, _FOR_COMMANDS):
        log.warning("%s does not use `%s`, which is a setting of the commands.", method, key)
    return load_settings(**keywords)


def open_retriever(
    library: Library,
    settings: Settings,
    index: "Index | IndexCache | None",
    examples: Sequence[Example],
    config: RetrievalConfig,
    progress: Progress | None,
) -> "Retriever":
    from skillsurface.retrieval.index import Index, IndexCache
    from skillsurface.retrieval.retriever import Retriever

    if not isinstance(index, Index):
        index = (index or IndexCache.of(settings)).open(library, progress)
    return Retriever(index, examples, config, settings.list_confidence)


class Lazy(Generic[T]):
    """A value made on first use, by one thread."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._value: T | None = None
        self._lock = threading.Lock()

    def get(self) -> T:
        with self._lock:
            if self._value is None:
                self._value = self._make()
            return self._value
