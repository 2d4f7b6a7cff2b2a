"""What a planner did with one task. It covers selection only: no skill's script is ever run."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from skillsurface.errors import InputError
from skillsurface.models import Stop, Usage

VERSION = 1

Ending = Literal["committed", "answered", "refused", "truncated", "turn_cap", "error"]
"""`answered`: the model kept writing text and never committed. `error`: the provider failed."""


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Mapping[str, Any]
    result: str
    is_error: bool = False


@dataclass(frozen=True)
class Step:
    """One reply from the model, and what its tool calls returned."""

    text: str
    calls: tuple[Call, ...]
    stop: Stop
    usage: Usage
    seconds: float
    attempts: int = 1


@dataclass(frozen=True)
class Trace:
    task: str
    planner: str
    choice: str | None
    """The skill's id. None is a decision only if `ending` is `committed`."""
    ending: Ending
    steps: tuple[Step, ...] = ()
    loaded: tuple[str, ...] = ()
    """Skills that the model opened with a tool, in order."""
    seen: tuple[str, ...] = ()
    """Skills that the prompt or a tool's result showed."""
    proxy: bool = False
    """True for the stand-in, which has no steps, usage or timings."""
    error: str | None = None
    """The provider's failure. Such a trace is neither a hit nor a miss."""
    fatal: bool = False
    """Whether that failure will meet every later call too."""

    @property
    def usage(self) -> Usage:
        return sum((step.usage for step in self.steps), Usage())

    @property
    def seconds(self) -> float | None:
        """Time spent waiting for the model, without retries."""
        return None if self.proxy else sum(step.seconds for step in self.steps)

    @property
    def tool_calls(self) -> int | None:
        """All calls, the commitment included."""
        return None if self.proxy else sum(len(step.calls) for step in self.steps)

    def to_json(self) -> dict[str, Any]:
        return {"version": VERSION, **asdict(self)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Trace":
        try:
            fields = dict(data)
            if (version := fields.pop("version")) > VERSION:
                raise InputError(f"This trace has version {version}; upgrade skillsurface to read it.")
            fields["steps"] = tuple(_step(step) for step in data["steps"])
            return cls(**{**fields, "loaded": tuple(data["loaded"]), "seen": tuple(data["seen"])})
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"This is not a planner's trace ({error!r}).") from error


def _step(data: Mapping[str, Any]) -> Step:
    calls = tuple(Call(**call) for call in data["calls"])
    return Step(**{**data, "calls": calls, "usage": Usage(**data["usage"])})
