"""Notice when anything changes under some folders."""

import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

log = logging.getLogger(__name__)

_QUIET_MS = 80
"""An editor's save is several events. They are reported together, once they pause for this long."""
_LONGEST_BURST_MS = 1000
_IDLE_MS = 500


def watch_folders(roots: Sequence[Path], changed: Callable[[], None], stop: threading.Event) -> None:
    """Call `changed` after each burst of changes, until `stop` is set or the system will not watch."""
    from watchfiles import watch

    if not roots:  # an agent that has no skills yet
        return
    try:
        bursts = watch(
            *roots,
            debounce=_LONGEST_BURST_MS,
            step=_QUIET_MS,
            stop_event=stop,
            rust_timeout=_IDLE_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        for count, burst in enumerate(bursts):
            if burst or count == 0:  # the first covers what happened before watching began
                changed()
    except (OSError, RuntimeError) as error:
        log.warning("The skill folders cannot be watched, so changes take longer to show: %s", error)
