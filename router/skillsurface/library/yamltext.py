"""YAML read as text, lists and maps, within limits. `007` and `off` stay as they were typed."""

from collections.abc import Iterator
from typing import Any

import yaml

from skillsurface.errors import TooLargeError

MAX_DEPTH = 64
MAX_SIZE = 4_000_000
"""Characters, with aliases expanded and each value counted as at least `_VALUE_SIZE`."""
_VALUE_SIZE = 40
_TOO_DEEP = f"it nests deeper than the limit of {MAX_DEPTH} levels; flatten it"

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def load(text: str) -> Any:
    """The first document. Raises ValueError for bad YAML, and TooLargeError past a limit."""
    return Parser().load(text)


class Parser:
    """Reads the pieces of one document, which share their anchors and the limit on size.

    It works on parser events, because PyYAML's composer recurses and expands without bound.
    """

    def __init__(self) -> None:
        self._events: Iterator[Any] = iter(())
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size = 0
        self._deepest = 0

    def load(self, text: str) -> Any:
        try:
            events = self._events = yaml.parse(text, Loader=_Loader)
            first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
            if first is None:
                return ""
            value = self._build(first, 0)
            next(events), next(events)  # faults after the value surface only here
        except yaml.YAMLError as error:
            problem = getattr(error, "problem", None) or str(error).splitlines()[0]
            if "depth" in problem:  # libyaml's scanner runs ahead of the events, into a limit of its own
                raise TooLargeError(_TOO_DEEP) from error
            raise ValueError(problem) from error
        return value

    def _build(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ValueError(f"the alias *{event.anchor} is undefined")
            value, size, height = self._anchors[event.anchor]
            self._grow(size, depth + height)
            return value
        size_before, deepest_before = self._size, self._deepest
        self._deepest = depth
        self._grow(_VALUE_SIZE, depth)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
            self._grow(len(value), depth)
        else:
            value = self._children(depth + 1)
            if isinstance(event, yaml.MappingStartEvent):
                value = _mapping(value[::2], value[1::2])
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _children(self, depth: int) -> list[Any]:
        children = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            children.append(self._build(event, depth))
        return children

    def _grow(self, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise TooLargeError(_TOO_DEEP)
        if self._size > MAX_SIZE:
            raise TooLargeError(
                "its values and aliases expand past the limit of 4 MB; move the data to a file"
            )


def _mapping(keys: list[Any], values: list[Any]) -> dict[str, Any]:
    own = dict(zip(map(str, keys), values, strict=True))
    merged = own.pop("<<", [])
    inherited: dict[str, Any] = {}
    for parent in reversed(merged) if isinstance(merged, list) else [merged]:
        if isinstance(parent, dict):
            inherited.update(parent)
    return inherited | own if inherited else own
