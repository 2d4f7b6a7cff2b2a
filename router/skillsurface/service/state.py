"""What the HTTP routes share."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from starlette.responses import Response

from skillsurface.live import Live
from skillsurface.request import Request
from skillsurface.router import Router
from skillsurface.service.metrics import Metrics
from skillsurface.service.responses import json_response
from skillsurface.service.workers import WorkerPool
from skillsurface.tasks.decisions import DecisionLog

# Only encoding runs outside the interpreter's lock, so more threads than this just contend for it.
_MAX_COMPUTING_THREADS = 4
_WAITING_THREADS = 16


class Service:
    def __init__(self, live: Live, decisions: DecisionLog | None = None) -> None:
        self.live = live
        self.decisions = decisions
        self.computing = WorkerPool("computing", min(max(2, os.cpu_count() or 1), _MAX_COMPUTING_THREADS))
        self.waiting = WorkerPool("waiting", _WAITING_THREADS)
        """For work that mostly waits, on a disk or a model, and so must not hold up the rest."""
        self.metrics = Metrics(live, [self.computing, self.waiting])
        if decisions:
            decisions.start()

    async def answer(
        self, work: Callable[[Router], dict[str, Any]], pool: WorkerPool | None = None
    ) -> Response:
        """Do the work in a thread, on one version of the library, and say which that was."""

        def respond() -> Response:
            router = self.live.router
            return json_response(self.stamped(work(router), router))

        return await (pool or self.computing).run(respond)

    def stamped(self, answer: dict[str, Any], router: Router) -> dict[str, Any]:
        notes = [*answer.get("notes", ()), *self.live.status.notes]
        return answer | {"library_version": router.library.version, "notes": notes}

    def decided(self, router: Router, request: Request, selected: Sequence[str]) -> None:
        """Count a decision, and log it if asked to. Never waits."""
        self.metrics.decisions.labels("selected" if selected else "abstained").inc()
        if self.decisions:
            self.decisions.record(router.library, request, selected)

    def close(self) -> None:
        self.computing.close()
        self.waiting.close()
        if self.decisions:
            self.decisions.close()
