"""Bounds on what a client may send before a request reaches the app. uvicorn's fast parser has none."""

import asyncio
from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from skillsurface.service.responses import error_response

MAX_HEADER_BYTES = 64 * 2**10
HEADER_SECONDS = 10.0


class BoundedProtocol(HttpToolsProtocol):
    """The same bounds hold for trailers, and for the rest of a body that was refused early."""

    _unparsed = 0
    """Bytes since the parser last got anywhere."""
    _in_headers = False
    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # uvicorn starts this clock only after a first response.
        self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._clear_deadline()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            room = MAX_HEADER_BYTES - self._unparsed
            part, data = data[:room], data[room:]
            self._unparsed += len(part)
            super().data_received(part)
            if self._unparsed >= MAX_HEADER_BYTES:
                self._refuse(431, f"The URL and headers are over the limit of {MAX_HEADER_BYTES >> 10} kB.")
        if self._is_idle and not self._deadline:
            late = "The headers did not arrive in time."
            self._deadline = self.loop.call_later(HEADER_SECONDS, self._refuse, 408, late)

    def on_message_begin(self) -> None:
        self._in_headers = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._unparsed, self._in_headers = 0, False
        self._clear_deadline()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    @property
    def _is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _clear_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def _refuse(self, status: int, message: str) -> None:
        if self._in_headers and self._is_idle and not self.transport.is_closing():
            response = error_response(status, message, {"Connection": "close"})
            lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}".encode()]
            lines += [b"%s: %s" % header for header in response.raw_headers]
            self.transport.write(b"\r\n".join([*lines, b"", bytes(response.body)]))
        self.transport.close()
