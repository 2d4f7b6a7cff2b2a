"""Decide, for each task, which SKILL.md skills a model sees in full, as one line, or not at all."""

TYPE_CHECKING = False  # importing `typing` would cost the hook about as much as starting Python
if TYPE_CHECKING:
    from typing import Any

    from skillsurface.errors import SkillSurfaceError
    from skillsurface.exposure import Prompt
    from skillsurface.retrieval.ranking import Example, Ranking
    from skillsurface.router import Router
    from skillsurface.session import Session
    from skillsurface.tools import SkillTools

__all__ = ["Example", "Prompt", "Ranking", "Router", "Session", "SkillSurfaceError", "SkillTools"]

_HOMES = {
    "Example": "retrieval.ranking",
    "Prompt": "exposure",
    "Ranking": "retrieval.ranking",
    "Router": "router",
    "Session": "session",
    "SkillSurfaceError": "errors",
    "SkillTools": "tools",
}


def __getattr__(name: str) -> "Any":
    """Load each export on first use, so that the hook and `--help` start at once."""
    import importlib

    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
