"""A session's state, and its JSON, which users store."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any

from skillsurface.errors import InputError
from skillsurface.exposure import SentSystem
from skillsurface.settings import Mode

if TYPE_CHECKING:
    from pydantic import TypeAdapter

VERSION = 1


@dataclass(frozen=True)
class Options:
    """None leaves each to the router."""

    mode: Mode | None = None
    budget: int | None = None
    allow: tuple[str, ...] | None = None
    for_model: str | None = None

    def overridden(self, given: "Options") -> "Options":
        return replace(self, **{key: value for key, value in vars(given).items() if value is not None})


@dataclass
class State:
    options: Options
    library_version: str
    sample: list[str] = field(default_factory=list)
    """A few skills' names, which tell a library that has changed from another one."""
    system: SentSystem | None = None
    history: list[str] = field(default_factory=list)
    loaded: dict[str, str] = field(default_factory=dict)
    """The digest of each body that the model has, by id."""
    named: list[str] = field(default_factory=list)
    """The skills that the user has asked for, which the tools may then open even if they are manual-only."""

    def to_json(self) -> dict[str, Any]:
        data = {"version": VERSION, **asdict(self)}
        data["options"]["allow"] = None if self.options.allow is None else list(self.options.allow)
        return data


def read_state(data: Mapping[str, Any]) -> State:
    from pydantic import ValidationError

    version = data.get("version") if isinstance(data, Mapping) else None
    if type(version) is not int:
        raise InputError(f"A session's state is the dict that `Session.to_json` gave, not {data!r:.60}.")
    if version > VERSION:
        raise InputError(f"This session has version {version}; upgrade skillsurface to go on with it.")
    try:
        return _adapter().validate_python(dict(data))
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise InputError(f"This session's state is damaged at {where}: {fault['msg']}.") from error


@cache
def _adapter() -> "TypeAdapter[State]":
    from pydantic import TypeAdapter

    return TypeAdapter(State)
