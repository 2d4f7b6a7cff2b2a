"""Prometheus metrics. No label holds a task or a skill's name, so their number stays small."""

import time
from collections import Counter as Tally
from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skillsurface.errors import StoreError
from skillsurface.live import Live
from skillsurface.service.workers import WorkerPool

_BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics(Collector):
    def __init__(self, live: Live, pools: Sequence[WorkerPool]) -> None:
        self._live, self._pools = live, pools
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "skillsurface_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "skillsurface_request_seconds", "Time to answer.", ["route"], buckets=_BUCKETS, registry=registry
        )
        self.decisions = Counter("skillsurface_decisions", "Tasks routed.", ["outcome"], registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        status = self._live.status
        yield GaugeMetricFamily("skillsurface_ready", "1 once it can answer promptly.", int(status.ready))
        yield GaugeMetricFamily("skillsurface_problems", "Notes that /readyz has.", len(status.notes))
        pending = {pool.name: pool.pending for pool in self._pools}
        yield _gauges("skillsurface_pending", "Requests running or waiting.", "lane", pending)
        try:
            library = self._live.router.library
        except StoreError:
            return
        yield GaugeMetricFamily("skillsurface_skills", "Skills in the library.", len(library.skills))
        yield _gauges(
            "skillsurface_library_info", "The version being served.", "version", {library.version: 1}
        )
        found = Tally[str](diagnostic.level for diagnostic in library.diagnostics)
        levels = {level: found[level] for level in ("error", "warning", "info")}
        yield _gauges("skillsurface_diagnostics", "Faults in skills' files.", "level", levels)


class Measured:
    """ASGI middleware that counts and times requests, refused ones included."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_measured(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path_format", "other")
                self._metrics.requests.labels(route, message["status"]).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, send_measured)


def _gauges(name: str, documentation: str, label: str, values: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(name, documentation, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
