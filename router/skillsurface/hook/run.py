"""One run of the command hook: nothing from the working folder, and nothing slow on the prompt's path."""

import os
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skillsurface.errors import SettingsError
from skillsurface.hook.advice import Advice, advise
from skillsurface.library import open_library
from skillsurface.router import Router
from skillsurface.settings import DEFAULT_ENCODER, Settings, load_settings

# -P keeps the working folder, which may be a stranger's clone, off the import path.
COMMAND = (sys.executable, "-P", "-m", "skillsurface", "hook")

_RETRY_SECONDS = 600
_STARTED_FILE = "hook-indexing.started"
_LOCK_FILE = "hook-indexing.lock"


@dataclass(frozen=True)
class HookFlags:
    skills: Sequence[Path]
    demo: bool
    project: Path | None
    bodies: bool
    timeout: float
    examples: Path | None
    encoder: str | None
    for_model: str | None
    index: bool
    """This run is the one in the background, which builds the index."""


class HookRun:
    def __init__(self, flags: HookFlags) -> None:
        self._flags = flags
        self._settings = _load_settings(flags)
        self._origin = _leave_working_folder()
        self._environment = dict(os.environ)
        self.wants_index = False

    def advise(self, prompt: str, session: str | None) -> Advice:
        from skillsurface.retrieval.index import encoders, hub

        settings, flags = self._settings, self._flags
        os.environ["HF_HUB_OFFLINE"] = "1"
        if settings.encoder == DEFAULT_ENCODER and not hub.cached(DEFAULT_ENCODER, encoders.ONNX_FILES):
            settings, self.wants_index = replace(settings, encoder=encoders.NO_ENCODER), True
        router = Router(open_library(settings), settings, feedback=True)
        try:
            advice = advise(router, prompt, session, bodies=flags.bodies, for_model=flags.for_model)
        except SettingsError:  # a named encoder that has not been downloaded
            self.wants_index = True
            raise
        self.wants_index |= advice.retrieval == "partial"
        return advice

    def start_indexing(self, arguments: Sequence[str]) -> None:
        """Start a process that outlives this one, unless one was started a moment ago."""
        import subprocess

        marker = self._settings.library_cache / _STARTED_FILE
        if marker.exists() and abs(time.time() - marker.stat().st_mtime) < _RETRY_SECONDS:
            return
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
        # A host waits for as long as anything holds the hook's pipes.
        apart: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        if sys.platform == "win32":
            apart["creationflags"] = subprocess.CREATE_NO_WINDOW | subprocess.BELOW_NORMAL_PRIORITY_CLASS
        command = [*COMMAND, "--index", *arguments]
        subprocess.Popen(command, cwd=self._origin, env=self._environment, start_new_session=True, **apart)

    def build_index(self) -> None:
        from filelock import FileLock

        if sys.platform != "win32":
            os.nice(10)
        settings = self._settings
        with FileLock(settings.library_cache / _LOCK_FILE, blocking=False):
            router = Router(open_library(settings), settings, feedback=True)
            router.index()
        # After a failure, the marker spaces out the next tries.
        if router.retriever.index.retrieval == "full":
            (settings.library_cache / _STARTED_FILE).unlink(missing_ok=True)


def _load_settings(flags: HookFlags) -> Settings:
    given = {"skills": flags.skills, "examples": flags.examples, "encoder": flags.encoder}
    settings = load_settings(project=flags.project, demo=flags.demo, **given)
    if not settings.skills:
        raise SettingsError("It has no skill folders. Give --skills DIR, or run `install-hook`.")
    return settings


def _leave_working_folder() -> str:
    """A folder there that is named like the encoder would be loaded in its place. Returns where it was."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return sys.prefix
    finally:
        os.chdir(sys.prefix)
