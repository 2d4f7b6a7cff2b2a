"""Run an ASGI app over a live library until a signal comes, then finish what is in flight."""

import contextlib
import signal
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import uvicorn
from starlette.types import ASGIApp

from skillsurface.errors import SettingsError
from skillsurface.live import Live
from skillsurface.service.connections import BoundedProtocol

GRACE_SECONDS = 25
"""Just inside the 30 seconds that Kubernetes allows after SIGTERM."""
_KEEP_ALIVE_SECONDS = 75
"""Longer than load balancers keep an idle connection, so that they never reuse one as it closes."""


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
    address = host.strip("[]")
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server((address, port), family=family)
    except (OSError, ValueError, TypeError) as error:
        raise SettingsError(f"Cannot listen on {host}:{port} ({error}). Check --host and --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on its own sockets
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def make_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=BoundedProtocol,
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    return uvicorn.Server(config)


def run(app: ASGIApp, live: Live, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    """Health is answered while the library starts. If that fails, the server stops and this raises."""
    server = make_server(app)

    def stop(*_: object) -> None:
        server.should_exit = True

    def started(start: Future[None]) -> None:
        if start.exception():
            stop()
        elif not server.should_exit:
            on_ready()

    with _on_signal(stop), ThreadPoolExecutor(1, "start") as starter, contextlib.closing(live):
        start = starter.submit(live.start)
        start.add_done_callback(started)
        server.run([listener])
    start.result()


@contextlib.contextmanager
def _on_signal(handler: Callable[..., None]) -> Iterator[None]:
    """uvicorn sends the signal again once it has drained, which by default would end the process there."""
    earlier = {number: signal.signal(number, handler) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, restored in earlier.items():
            signal.signal(number, restored)
