"""Every error that skillsurface raises on purpose. Each message says what to do next."""

import importlib
import sys
from collections.abc import Iterable
from types import ModuleType


class SkillSurfaceError(Exception):
    """The root of all skillsurface errors."""


class InputError(SkillSurfaceError):
    """A task, argument or file that cannot be used as given."""


class TooLargeError(InputError):
    """Input past a stated limit."""


class NotFoundError(InputError):
    """No such skill, or no such file in a skill."""


class SettingsError(SkillSurfaceError):
    """A flag, variable or settings file that cannot be used, or a missing extra."""


class ProviderError(SkillSurfaceError):
    """A model or its server failed."""


class StoreError(SkillSurfaceError):
    """Users' data could not be read or written, on disk or in the database."""


class WriteError(StoreError, OSError):
    """A file could not be written. Takes `errno`, `strerror` and `filename`, as any OSError does."""

    def __str__(self) -> str:
        return f"Cannot write {self.filename} ({self.strerror})."


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known word, with a leading space; empty if none is near."""
    found = nearest(word, known)
    return f" Did you mean {found!r}?" if found else ""


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    import difflib

    spellings = {name.casefold(): name for name in known}
    found = difflib.get_close_matches(word.casefold()[:200], spellings, n=1, cutoff=cutoff)
    return spellings[found[0]] if found else None


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SettingsError(f"This needs the {extra!r} extra ({error}). {_install_advice(extra)}") from error


def _install_advice(extra: str) -> str:
    """Names the extra's own packages, since skillsurface is on no index and may have come with no clone."""
    from importlib import metadata, util

    in_clone = f'pip install ".[{extra}]"'
    try:
        declared = metadata.requires("skillsurface") or []
    except metadata.PackageNotFoundError:
        declared = []
    marked = (line.replace("'", '"').partition(";") for line in declared)
    packages = " ".join(f'"{name.strip()}"' for name, _, marker in marked if f'extra == "{extra}"' in marker)
    if not packages:
        return f"In a clone of skillsurface, run: {in_clone}"
    # The environment is seldom activated, and one that uv made has no pip.
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    installer = f"{python} -m pip install" if util.find_spec("pip") else f"uv pip install --python {python}"
    return f"Use {in_clone} in a clone, or from anywhere run: {installer} {packages}"
