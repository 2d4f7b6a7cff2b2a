"""The one loop over a suite, for `check`, `ablate`, `evolve` and the benchmarks."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from skillsurface.progress import Progress

Case = TypeVar("Case")
Result = TypeVar("Result")


def run_suite(
    cases: Sequence[Case],
    solve: Callable[[Case], Result],
    progress: Progress | None = None,
    *,
    threads: int = 0,
    admit: Callable[[Case, int], bool] = lambda _case, _running: True,
) -> Iterator[Result]:
    """Each case's result, as it finishes. Only `solve` leaves the calling thread, and only with `threads`.

    A case waits until `admit` lets it start beside those running. If it may not start alone, the run ends.
    """
    finished: queue.SimpleQueue[Result | Exception] = queue.SimpleQueue()

    def work(case: Case) -> None:
        try:
            finished.put(solve(case))
        except Exception as error:  # noqa: BLE001 - raised again in the calling thread
            finished.put(error)

    started = done = 0
    report = progress or (lambda _done, _total: None)
    report(done, len(cases))
    while done < len(cases):
        running = started - done
        has_room = started < len(cases) and running < max(1, threads) and finished.empty()
        if has_room and admit(cases[started], running):
            if threads:  # a daemon, so that Ctrl-C does not wait for a slow reply
                threading.Thread(target=work, args=(cases[started],), daemon=True).start()
            else:
                work(cases[started])
            started += 1
        elif not running:
            return
        else:
            yield _next(finished)
            done += 1
            report(done, len(cases))


def _next(finished: "queue.SimpleQueue[Result | Exception]") -> Result:
    while True:
        try:
            result = finished.get(timeout=0.25)  # Windows cannot interrupt an endless wait
        except queue.Empty:
            continue
        if isinstance(result, Exception):
            raise result
        return result
