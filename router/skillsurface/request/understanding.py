"""Settle what a message asks for, by ranking its interpretations until one selects a skill."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from skillsurface.library import Library
from skillsurface.request.request import Request


class Selects(Protocol):
    @property
    def selected(self) -> Sequence[str]: ...


R = TypeVar("R", bound=Selects)


def understand(
    library: Library, request: Request, history: Sequence[str], rank: Callable[[Request], R]
) -> tuple[Request, R]:
    for understood in request.interpretations(library, history):
        ranking = rank(understood)
        if understood.named or ranking.selected:
            break
    return understood, ranking
