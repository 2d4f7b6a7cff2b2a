"""Flags, environment and files -> Settings. Flags win, then variables, the project's file, the user's."""

import contextlib
import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, cast, get_args

import platformdirs

from skillsurface.errors import InputError, SettingsError, did_you_mean
from skillsurface.textfiles import read_text

log = logging.getLogger(__name__)

Mode = Literal["all-on", "default", "all-off", "names", "retrieval", "auto"]
Agent = Literal["claude", "codex", "gemini", "opencode"]
Kind = Literal["tool", "workflow"]
Format = Literal["markdown", "xml"]
LoadWith = Literal["command", "tool", "path"]
DenseSearch = Literal["replica", "pgvector"]
MODES: tuple[Mode, ...] = get_args(Mode)

FILE_NAME = "skillsurface.toml"
MAX_FILE_BYTES = 8 * 2**20
DEFAULT_ROOTS = ("skills", ".agents/skills", ".claude/skills", "~/.agents/skills", "~/.claude/skills")
DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"

# A project may be a stranger's clone, so it cannot choose what we download, call or trust.
_USER_ONLY_TEXTS = ("encoder", "counter", "model", "base_url", "store", "catalogue", "token")
_USER_ONLY = {*_USER_ONLY_TEXTS, "dense_search", "cache", "data"}
_LIBRARY_KEYS = ("skills", "skills_of")
_TRUTHS = dict.fromkeys(("true", "yes", "on", "y", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "n", "0"), False
)


@dataclass(frozen=True)
class Override:
    """Changes to one skill that leave its files alone."""

    kind: Kind | None = None
    autoload: bool | None = None
    pin: bool = False
    hide: bool = False


@dataclass(frozen=True)
class Settings:
    """Each field is a key of the settings files; plain ones are also `SKILLSURFACE_` variables."""

    skills: tuple[Path, ...] = ()
    skills_of: Agent | None = None
    overrides: Mapping[str, Override] = field(default_factory=dict)
    mode: Mode = "auto"
    budget: int | None = None
    list_confidence: float = 0.28
    inline_confidence: float = 0.8
    format: Format = "markdown"
    load_with: LoadWith = "command"
    examples: Path | None = None
    silence: tuple[str, ...] = ()
    prices: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    encoder: str = DEFAULT_ENCODER
    counter: str = "tiktoken"
    model: str | None = None
    base_url: str | None = field(default=None, repr=False)
    store: str | None = field(default=None, repr=False)
    catalogue: str = "default"
    dense_search: DenseSearch = "replica"
    token: str | None = field(default=None, repr=False)
    cache: Path = field(default_factory=lambda: platformdirs.user_cache_path("skillsurface", False))
    data: Path = field(default_factory=lambda: platformdirs.user_data_path("skillsurface", False))
    folder: Path | None = None
    """Where the agent of `skills_of` works. Not itself a setting."""
    given: frozenset[str] = frozenset()
    """The keys that some source has set. Not itself a setting."""

    @property
    def library_key(self) -> str:
        """Names the library by its roots, so that its data outlives edits to its skills."""
        return key_of([f"{self.skills_of}:{self.folder}"] if self.skills_of else self.skills)

    @property
    def library_cache(self) -> Path:
        """One for all of an agent's projects, which have most of their skills in common."""
        return self.cache / "libraries" / (self.skills_of or self.library_key)

    @property
    def library_data(self) -> Path:
        return self.data / "libraries" / self.library_key


def load_settings(
    *, demo: bool = False, project: Path | None = Path(), folder: Path | None = None, **flags: Any
) -> Settings:
    """Settings from every source. A flag that is None or empty was not given.

    `project` is the folder in which to look for a settings file and default roots; None ignores both.
    `folder` is where the agent of `skills_of` works, if not in `project`. No settings come from it.
    """
    given = {key: value for key, value in flags.items() if value not in (None, [], ())}
    chosen = [f"--{key.replace('_', '-')}" for key in _LIBRARY_KEYS if key in given] + ["--demo"] * demo
    if len(chosen) > 1:
        raise SettingsError(f"Give either {chosen[0]} or {chosen[1]}, not both.")
    values = _from_file(user_file(), trusted=True)
    if project is not None and not demo:
        from_project = _from_file(project / FILE_NAME, trusted=False)
        for key, value in from_project.items():
            if isinstance(value, dict):
                from_project[key] = values.get(key, {}) | value
        values = _overlaid(values, from_project)
    values = _overlaid(values, _from_environment())
    values = _overlaid(values, {key: _parse(key, value, Path(), "") for key, value in given.items()})
    if demo:
        values = _overlaid(values, {"skills": (demo_path("skills"),), "overrides": {}})
    if "skills_of" in values:
        if values.get("skills"):
            raise SettingsError("Both `skills` and `skills_of` are set in one place. Keep one of them.")
        folder = folder or project
        return Settings(**values, folder=folder and Path(os.path.realpath(folder)), given=frozenset(values))
    if not values.get("skills") and project is not None:
        roots = [_path(root, project) for root in DEFAULT_ROOTS]
        values["skills"] = tuple(dict.fromkeys(root for root in roots if os.path.isdir(root)))
    return Settings(**values, given=frozenset(values))


def _overlaid(weaker: dict[str, Any], stronger: dict[str, Any]) -> dict[str, Any]:
    """Either way of choosing the library replaces the other."""
    if any(map(stronger.get, _LIBRARY_KEYS)):
        weaker = {key: value for key, value in weaker.items() if key not in _LIBRARY_KEYS}
    return weaker | stronger


def key_of(roots: Iterable[str | Path]) -> str:
    return hashlib.sha256(b"\0".join(sorted(map(os.fsencode, roots)))).hexdigest()[:16]


def user_file() -> Path:
    named = os.environ.get("SKILLSURFACE_SETTINGS")
    return Path(named) if named else platformdirs.user_config_path("skillsurface", False) / FILE_NAME


def demo_path(relative: str) -> Path:
    """`skills` or `ablations/suites`, as shipped in the wheel or as they lie in a checkout."""
    package = Path(__file__).resolve().parent
    shipped = package / "demo" / relative
    return shipped if shipped.exists() else package.parents[1] / relative


def parse_mode(value: object) -> Mode:
    return cast(Mode, _parse("mode", value, Path(), ""))


def parse_truth(value: object) -> bool | None:
    """Any usual spelling of true or false; None for anything else."""
    return _TRUTHS.get(str(value).strip().lower())


def _from_file(path: Path, *, trusted: bool) -> dict[str, Any]:
    if not os.path.isfile(path):
        return {}
    import tomllib

    try:
        text, guessed = read_text(path, MAX_FILE_BYTES)
        table = tomllib.loads(text)
    except InputError as error:
        raise SettingsError(str(error)) from error
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML: {error}. {_toml_advice(text)}") from error
    if guessed:
        log.warning("%s was read as %s. Save it as UTF-8.", path, guessed)
    values = {}
    for key, value in _fold_keys(table).items():
        if key in _USER_ONLY and not trusted:
            log.warning("%s: ignoring %r, which a project may not set. Put it in %s.", path, key, user_file())
        else:
            values[key] = _parse(key, value, path.parent, f"{path}: ")
    return values


def _toml_advice(text: str) -> str:
    """Pasting from a page or a chat brings faults that the parser's message does not name."""
    if text.lstrip().startswith("```"):
        return "Remove the code fence around it."
    if any(space in text for space in "\xa0\u200b\u202f\u3000"):
        return "It holds non-breaking or invisible spaces; retype the spaces on that line."
    return "Quote text with plain quotes, and write a Windows path in single quotes."


def _from_environment() -> dict[str, Any]:
    values = {}
    for key in _PARSERS.keys() - {"overrides", "prices", "silence"}:
        name = f"SKILLSURFACE_{key.upper()}"
        if text := os.environ.get(name):
            value = list(filter(None, text.split(os.pathsep))) if key == "skills" else text
            values[key] = _parse(key, value, Path(), f"{name}: ")
    return values


def _parse(key: str, value: object, base: Path, where: str) -> Any:
    if key not in _PARSERS:
        raise SettingsError(f"{where}Unknown setting {key!r}.{did_you_mean(key, _PARSERS)}")
    try:
        return _PARSERS[key](value, base)
    except ValueError as error:
        raise SettingsError(f"{where}Bad {key}: {error}") from None


def _fold_keys(table: object) -> dict[str, Any]:
    return {key.strip().lower().replace("-", "_"): value for key, value in _table(table).items()}


def _table(value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"expected a table, not {value!r}.")
    return value


def _text(value: object, _base: object = None) -> str:
    if not isinstance(value, str | os.PathLike) or not str(value).strip() or "\0" in str(value):
        raise ValueError("expected some text.")
    return str(value).strip()


def _path(value: object, base: Path) -> Path:
    return Path(os.path.realpath(base / os.path.expanduser(_text(value))))


def _several(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _one_of(options: tuple[str, ...]) -> Callable[[object, object], str]:
    def parse(value: object, _base: object) -> str:
        word = str(value).strip().lower().replace("_", "-")
        if word not in options:
            raise ValueError(f"{value!r} is not one of {', '.join(options)}.{did_you_mean(word, options)}")
        return word

    return parse


def _budget(value: object, _base: object) -> int:
    digits = str(value).strip().replace("_", "")
    if not (digits.isascii() and digits.isdigit() and int(digits) > 0):
        raise ValueError(f"expected a whole number of tokens above 0, not {value!r}.")
    return int(digits)


def _chance(value: object, _base: object) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (chance := float(str(value))) <= 1:
            return chance
    raise ValueError(f"expected a number from 0 to 1, such as 0.5, not {value!r}.")


def _override(skill: str, value: object) -> Override:
    if isinstance(value, Override):
        return value
    known = [entry.name for entry in fields(Override)]
    changes: dict[str, Any] = {}
    for key, setting in _fold_keys(value).items():
        if key not in known:
            raise ValueError(f"{skill!r} has {key!r}; use {', '.join(known)}.{did_you_mean(key, known)}")
        changes[key] = _one_of(get_args(Kind))(setting, None) if key == "kind" else parse_truth(setting)
        if changes[key] is None:
            raise ValueError(f"{key} of {skill!r} must be true or false, not {setting!r}.")
    if changes.get("pin") and changes.get("hide"):
        raise ValueError(f"{skill!r} is both pinned and hidden; keep one.")
    return Override(**changes)


def _price_list(value: object) -> dict[str, float]:
    known = ("input", "output", "cache_read", "cache_write")
    prices = _fold_keys(value)
    for key, price in prices.items():
        if (
            key not in known
            or isinstance(price, bool)
            or not isinstance(price, int | float)
            or not price >= 0
        ):
            raise ValueError(
                f"give dollars per million tokens for {', '.join(known)}; not {key} = {price!r}."
            )
    return prices


_PARSERS: dict[str, Callable[[Any, Path], Any]] = {
    "skills": lambda value, base: tuple(dict.fromkeys(_path(root, base) for root in _several(value))),
    "overrides": lambda value, _: {name: _override(name, entry) for name, entry in _table(value).items()},
    "mode": _one_of(MODES),
    "budget": _budget,
    "skills_of": _one_of(get_args(Agent)),
    **dict.fromkeys(("list_confidence", "inline_confidence"), _chance),
    "format": _one_of(get_args(Format)),
    "load_with": _one_of(get_args(LoadWith)),
    "dense_search": _one_of(get_args(DenseSearch)),
    "silence": lambda value, _: tuple(map(_text, _several(value))),
    "prices": lambda value, _: {model: _price_list(entry) for model, entry in _table(value).items()},
    **dict.fromkeys(("examples", "cache", "data"), _path),
    **dict.fromkeys(_USER_ONLY_TEXTS, _text),
}
