"""Threads for work that must stay off the event loop, behind a short queue."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from skillsurface.service.responses import BusyError

MAX_WAITING = 128
MAX_WAIT_SECONDS = 10.0

T = TypeVar("T")


class WorkerPool:
    """Used from one event loop, so the count needs no lock."""

    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        self.pending = 0
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix=name)

    async def run(self, work: Callable[[], T], *, admitted: bool = False) -> T:
        """Raises BusyError if the queue is full, or stalls. The rest of a request is `admitted` already."""
        if self.pending >= self._threads + MAX_WAITING and not admitted:
            raise BusyError
        job = self._pool.submit(work)
        # Cancelling takes effect only on a job that has not begun.
        timer = asyncio.get_running_loop().call_later(MAX_WAIT_SECONDS, job.cancel)
        self.pending += 1
        try:
            return await asyncio.wrap_future(job)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise BusyError from None
        finally:
            self.pending -= 1
            timer.cancel()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
