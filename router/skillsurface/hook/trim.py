"""The setting that shrinks an agent's own list of skills, and what that saves."""

from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any

from skillsurface.errors import InputError
from skillsurface.exposure.hook import names_context
from skillsurface.hosts import Host
from skillsurface.hosts.config import at, nested
from skillsurface.library import Library
from skillsurface.settings import Agent


@dataclass(frozen=True)
class Trim:
    keys: tuple[str, ...]
    value: object
    default: object

    def __str__(self) -> str:
        return f"{'.'.join(self.keys)} = {str(self.value).lower()}"

    def is_in(self, settings: Mapping[str, Any]) -> bool:
        return at(settings, *self.keys, default=object()) == self.value

    def set_in(self, settings: MutableMapping[str, Any]) -> None:
        for key in self.keys[:-1]:
            if key not in settings:
                settings[key] = {}
            if not isinstance(settings := settings[key], MutableMapping):
                raise InputError(f"`{key}` must be a table.")
        settings[self.keys[-1]] = self.value

    def undo_in(self, settings: MutableMapping[str, Any], original: Mapping[str, Any]) -> None:
        """Unless the user has given it another value since."""
        if self.is_in(settings):
            _restore(settings, original, self.keys)


TRIMS: dict[Agent, Trim] = {
    # Every name stays, and no description fits. Per-skill overrides would not reach plugins.
    "claude": Trim(("skillListingBudgetFraction",), 0.0001, 0.01),
    # Its list is a path for each name. The hook gives the same names in far fewer tokens.
    "codex": Trim(("skills", "include_instructions"), False, True),
}


def is_trimmed(host: Host) -> bool:
    return host.agent in TRIMS and TRIMS[host.agent].is_in(host.settings)


def lists_nothing(host: Host) -> bool:
    """Whether the hook must give the names."""
    return host.agent == "codex" and is_trimmed(host)


def list_costs(host: Host, library: Library, count: Callable[[str], int]) -> tuple[int, int]:
    """The tokens of a conversation's list of skills, without the trim and with it."""
    trim = TRIMS[host.agent]

    def cost(value: object) -> int:
        return host.listing(library.skills, settings=nested(trim.keys, value)).tokens(count)

    before = cost(trim.default) if is_trimmed(host) else host.listing(library.skills).tokens(count)
    names = names_context(library.skills, host.root_paths) if host.agent == "codex" else ""
    return before, cost(trim.value) + count(names)


def _restore(table: MutableMapping[str, Any], original: Mapping[str, Any], keys: tuple[str, ...]) -> None:
    key, inner = keys[0], keys[1:]
    if inner:
        _restore(table[key], original.get(key, {}), inner)
    if key not in original and not (inner and table[key]):
        del table[key]
    elif not inner:
        table[key] = original[key]
