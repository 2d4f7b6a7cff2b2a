"""The libraries that the resident process keeps open: one for each hook's settings and project."""

import os
import sys
import threading
import time
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from skillsurface.errors import SkillSurfaceError
from skillsurface.hosts import Host, open_host
from skillsurface.live import Live, open_live
from skillsurface.settings import DEFAULT_ENCODER, Agent, Settings
from skillsurface.textfiles import stamps

MAX_OPEN = 6


class Project:
    """Opens in the background, and from then on follows its folders."""

    def __init__(self, settings: Settings, setup: object) -> None:
        self.setup = setup
        """What it cannot follow by itself, so that it must be opened again when this changes."""
        self._opened_at = time.monotonic()
        self._loaded: Future[Live] = Future()
        self._indexed: Future[Live] = Future()
        self._opener = threading.Thread(target=self._open, args=(settings,), daemon=True)
        self._opener.start()

    def live(self, patience: float, *, indexed: bool = True) -> Live:
        """`patience` counts from the opening, so a library that takes minutes holds up one prompt only."""
        stage = self._indexed if indexed else self._loaded
        if not wait([stage], max(0.0, self._opened_at + patience - time.monotonic())).done:
            raise SkillSurfaceError("The library is still being indexed in the background.")
        return stage.result()

    @property
    def failed(self) -> bool:
        return self._indexed.done() and self._indexed.exception() is not None

    @property
    def busy(self) -> bool:
        """Whether it is still indexing or learning, and getting somewhere."""
        if self.failed:
            return False
        if self._opener.is_alive():
            return True
        live = self._indexed.result()
        unfinished = live.router.retriever.index.retrieval == "partial" or live.status.learning > 0
        return unfinished and not live.status.notes

    def close(self) -> None:
        def close() -> None:
            if self._loaded.exception() is None:
                self._loaded.result().close()

        threading.Thread(target=close, daemon=True).start()

    def _open(self, settings: Settings) -> None:
        try:
            # The hook renders no prompt and asks no model, so it has no budget, tokeniser, client or store.
            unused = replace(settings, mode="retrieval", budget=sys.maxsize, counter="estimate")
            live = open_live(replace(unused, model=None, store=None))
            self._loaded.set_result(live)
            _ = live.router.retriever
            self._indexed.set_result(live)
            live.start()
        except Exception as error:  # noqa: BLE001
            for stage in (self._loaded, self._indexed):
                if not stage.done():
                    stage.set_exception(error)


class Projects:
    def __init__(self) -> None:
        self._open: dict[str, Project] = {}
        self._lock = threading.Lock()
        self._download: threading.Thread | None = None

    @property
    def busy(self) -> bool:
        downloading = self._download is not None and self._download.is_alive()
        return downloading or any(project.busy for project in list(self._open.values()))

    def get(self, settings: Settings, *, afresh: bool = False) -> Project:
        """With `afresh` it looks for the agent's plugins again, as the agent does when it starts."""
        with self._lock:
            settings, setup = _widest(self._without_missing_model(settings), afresh=afresh)
            project = self._open.pop(repr(settings), None)
            if project and (project.failed or project.setup != setup):
                project.close()
                project = None
            self._open[repr(settings)] = project = project or Project(settings, setup)
            if len(self._open) > MAX_OPEN:
                self._open.pop(next(iter(self._open))).close()
            return project

    def _without_missing_model(self, settings: Settings) -> Settings:
        """Route by words until the default model has been downloaded."""
        from skillsurface.retrieval.index import encoders, hub

        if settings.encoder != DEFAULT_ENCODER or hub.cached(DEFAULT_ENCODER, encoders.ONNX_FILES):
            return settings
        if not (self._download and self._download.is_alive()):
            arguments = (DEFAULT_ENCODER, settings.cache)
            self._download = threading.Thread(target=encoders.load_encoder, args=arguments, daemon=True)
            self._download.start()
        return replace(settings, encoder=encoders.NO_ENCODER)


def _widest(settings: Settings, *, afresh: bool) -> tuple[Settings, object]:
    """The settings with the outermost folder that has the same skills, so that folders share a library.

    Also the `setup` of its Project.
    """
    examples = stamps([settings.examples] if settings.examples else [])
    if not (settings.skills_of and settings.folder):
        return settings, (list(map(os.path.isdir, settings.skills)), examples)
    scope = _scope(settings.skills_of, settings.folder)
    if afresh or scope.stamps != stamps(scope.paths):
        _scope.cache_clear()
        scope = _scope(settings.skills_of, settings.folder)
    return replace(settings, folder=scope.folder), (scope.view, examples)


class _Scope(NamedTuple):
    folder: Path | None
    """The outermost in which the agent has the same view. None if the project adds nothing."""
    view: object
    """The agent's roots and settings."""
    paths: list[Path]
    """Those on which the view depends."""
    stamps: object


@lru_cache(64)
def _scope(agent: Agent, folder: Path) -> _Scope:
    """Kept while the agent's settings and roots are untouched, since to find plugins can take a search."""
    host = open_host(agent, folder)
    paths = [*host.settings_files, *(root.path for root in host.roots)]
    before, view = stamps(paths), _view(host)
    wider = (None, *reversed(folder.parents))
    widest = next((each for each in wider if _view(open_host(agent, each)) == view), folder)
    return _Scope(widest, view, paths, before)


def _view(host: Host) -> object:
    return list(dict.fromkeys(root for root in host.roots if os.path.isdir(root.path))), host.settings
