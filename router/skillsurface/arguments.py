"""Checks on what a program passes to the public methods. `usage` says what the argument takes."""

import os
from collections.abc import Iterable
from typing import TypeVar

from skillsurface.errors import InputError

T = TypeVar("T")


def whole_number(given: object, usage: str, most: float = float("inf")) -> None:
    if isinstance(given, bool) or not isinstance(given, int) or not 1 <= given <= most:
        raise InputError(f"{usage}, not {given!r}.")


def texts(given: Iterable[str], usage: str) -> list[str]:
    return [given] if isinstance(given, str) else listed(given, str, usage)


def listed(given: Iterable[T], kind: type[T], usage: str) -> list[T]:
    """A copy, since the caller's collection may change, or be a generator, or a deque that has no slices."""
    if isinstance(given, str | os.PathLike):
        raise InputError(f"{usage}, not a path.")
    if not isinstance(given, Iterable):
        raise InputError(f"{usage}, not {given!r:.60}.")
    items = list(given)
    for item in items:
        if not isinstance(item, kind):
            raise InputError(f"{usage}; one is {item!r:.60}.")
    return items
