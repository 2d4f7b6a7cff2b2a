"""The flags of `hook`. `cli.hook` has their help, and a test keeps the two in step."""

import argparse
import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from skillsurface.errors import InputError
from skillsurface.hook.client import DEFAULT_SECONDS, MAX_SECONDS, MIN_SECONDS

DEFAULT_IDLE_SECONDS = 1800.0


@dataclass(frozen=True)
class Flags:
    folder: Path
    """Where the command was run."""
    skills: Sequence[Path]
    skills_of: str | None
    demo: bool
    project: Path | None
    bodies: bool
    timeout: float
    idle: float
    examples: Path | None
    encoder: str | None
    for_model: str | None


def parse_flags(arguments: Sequence[str], folder: Path) -> Flags:
    def path(text: str) -> Path:
        return folder / Path(text).expanduser()

    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--skills", type=path, action="append", default=[])
    parser.add_argument("--timeout", type=_seconds(MIN_SECONDS, MAX_SECONDS), default=DEFAULT_SECONDS)
    parser.add_argument("--idle", type=_seconds(0, math.inf), default=DEFAULT_IDLE_SECONDS)
    for flag in ("--project", "--examples"):
        parser.add_argument(flag, type=path)
    for flag in ("--skills-of", "--encoder", "--for-model"):
        parser.add_argument(flag)
    for flag in ("--demo", "--bodies"):
        parser.add_argument(flag, action="store_true")
    return Flags(folder, **vars(parser.parse_args(arguments)))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"Bad flags: {message}.")


def _seconds(least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        with contextlib.suppress(ValueError):
            if least <= float(text) <= most:
                return float(text)
        raise argparse.ArgumentTypeError(f"give from {least} to {most} seconds")

    return parse
