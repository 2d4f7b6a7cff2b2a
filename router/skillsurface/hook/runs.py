"""When an agent last ran the hook, and how that went. With nothing to add, it leaves no other trace."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from skillsurface.settings import Agent

FOLDER = "hook-runs-v1"


class Run(NamedTuple):
    time: datetime
    error: str
    """Empty if it worked."""


@contextlib.contextmanager
def recorded(cache: Path, agent: Agent | None) -> Iterator[None]:
    """With no agent, nothing is recorded."""
    outcome = ""
    try:
        yield
    except Exception as error:
        outcome = str(error) or repr(error)
        raise
    finally:
        if agent:
            with contextlib.suppress(OSError):
                (cache / FOLDER).mkdir(parents=True, exist_ok=True)
                (cache / FOLDER / agent).write_text(f"{outcome}\n", "utf-8", "replace")


def last_run(cache: Path, agent: Agent) -> Run | None:
    path = cache / FOLDER / agent
    try:
        return Run(datetime.fromtimestamp(path.stat().st_mtime), path.read_text("utf-8", "replace").strip())
    except OSError:
        return None


def forget(cache: Path, agent: Agent) -> None:
    with contextlib.suppress(OSError):
        (cache / FOLDER / agent).unlink()
