"""Notice when anything changes under some folders, and when one of them goes, comes or is replaced."""

import contextlib
import logging
import threading
from collections.abc import Callable, Generator, Sequence
from pathlib import Path

log = logging.getLogger(__name__)

_QUIET_MS = 80
"""An editor's save is several events. They are reported together, once they pause for this long."""
_LONGEST_BURST_MS = 1000
_IDLE_MS = 500


def watch_folders(
    roots: Callable[[], Sequence[Path]], changed: Callable[[], None], stop: threading.Event
) -> None:
    """Call `changed` after each burst of changes, until `stop` is set."""
    while not stop.is_set():
        # The system watches a folder and not its path, so one that takes its place must be watched anew.
        present = identities(roots())
        with contextlib.closing(_bursts(list(present), stop)) as bursts:
            for count, paths in enumerate(bursts):
                renewed = identities(roots()) != present or not paths.isdisjoint(present)
                if paths or renewed or count == 0:  # the first covers what happened before watching began
                    changed()
                if renewed:
                    break


def _bursts(roots: Sequence[Path], stop: threading.Event) -> Generator[set[Path], None, None]:
    """The paths of each burst, and none twice a second, even where the system will not watch."""
    from watchfiles import watch

    try:
        for burst in (
            watch(
                *roots,
                debounce=_LONGEST_BURST_MS,
                step=_QUIET_MS,
                stop_event=stop,
                rust_timeout=_IDLE_MS,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            )
            if roots
            else ()
        ):
            yield {Path(path) for _, path in burst}
    except (OSError, RuntimeError) as error:
        log.warning("The skill folders cannot be watched, so changes take longer to show: %s", error)
    while not stop.wait(_IDLE_MS / 1000):
        yield set()


def identities(roots: Sequence[Path]) -> dict[Path, tuple[int, int]]:
    """Which folder is at each root that has one."""
    found = {}
    for root in roots:
        with contextlib.suppress(OSError):
            state = root.stat()
            found[root.absolute()] = (state.st_dev, state.st_ino)
    return found
