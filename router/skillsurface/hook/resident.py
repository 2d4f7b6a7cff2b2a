"""The process that stays between prompts, so that none waits for a library or a model to load."""

import contextlib
import hmac
import io
import marshal
import os
import secrets
import socket
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from skillsurface.hook import address
from skillsurface.hook.client import MAX_SECONDS, NOTHING_ADDED
from skillsurface.hook.events import read_event
from skillsurface.hook.flags import DEFAULT_IDLE_SECONDS, parse_flags
from skillsurface.hook.responder import Responder
from skillsurface.textfiles import stamps, write_private

_TICK_SECONDS = 0.5
_STRANGER_SECONDS = 2.0
_STUCK_SECONDS = 2 * MAX_SECONDS


class Resident:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._secrets = [secrets.token_hex(address.SECRET_LENGTH // 2).encode() for _ in range(2)]
        self._code = list(Path(__file__).parents[1].rglob("*.py"))
        self._code_stamps = stamps(self._code)
        self._responder = Responder()
        self._calls: dict[object, float] = {}
        self._last_call, self._idle_seconds = time.monotonic(), DEFAULT_IDLE_SECONDS

    def run(self) -> NoReturn:
        """Answer the client that started it, and then others for as long as it is wanted."""
        with contextlib.suppress(OSError):  # with no port or no cache, each prompt starts its own
            self._listen()
        threading.Thread(target=self._answer_pipes, daemon=True).start()
        time.sleep(_TICK_SECONDS)
        while self._wanted():
            time.sleep(_TICK_SECONDS)
        if self._is_published():
            with contextlib.suppress(OSError):
                self._file.unlink()
        os._exit(0)  # without waiting for threads, of which one may be stuck

    def _wanted(self) -> bool:
        now = time.monotonic()
        if calls := list(self._calls.values()):
            return now - min(calls) < _STUCK_SECONDS
        return self._is_published() and (now - self._last_call < self._idle_seconds or self._responder.busy)

    def _is_published(self) -> bool:
        try:
            return list(address.read(str(self._file))[1:]) == self._secrets
        except (OSError, ValueError):
            return False

    def _listen(self) -> None:
        listener = socket.create_server(("127.0.0.1", 0))
        port, (clients, ours) = listener.getsockname()[1], self._secrets
        write_private(self._file, b"%d %s %s %d" % (port, clients, ours, os.getpid()))
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def _accept(self, listener: socket.socket) -> None:
        while True:
            threading.Thread(target=self._answer_socket, args=(listener.accept()[0],), daemon=True).start()

    def _answer_socket(self, client: socket.socket) -> None:
        with contextlib.suppress(OSError), client, client.makefile("rb") as reader:
            client.settimeout(_STRANGER_SECONDS)
            if not hmac.compare_digest(reader.read(address.SECRET_LENGTH), self._secrets[0]):
                return
            if stamps(self._code) != self._code_stamps:  # upgraded; the client starts the new version
                return
            client.settimeout(MAX_SECONDS)
            with self._call():
                client.sendall(self._secrets[1])
                client.sendall(self._reply(reader))
            client.shutdown(socket.SHUT_WR)
            while reader.read1():  # to close with input unread could discard the reply
                pass

    def _answer_pipes(self) -> None:
        reader, writer = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
        for descriptor in (0, 1):
            os.dup2(2, descriptor)  # which leads nowhere
        with contextlib.suppress(OSError), self._call(), reader, writer:
            writer.write(self._reply(reader))

    def _reply(self, reader: io.BufferedReader) -> bytes:
        """What the client prints on stdout and on stderr."""
        try:
            arguments, folder, deadline = marshal.load(reader)
            # Before the flags, which may be bad: Codex reports a hook that leaves its input unread.
            event = read_event(reader)
            flags = parse_flags(arguments, Path(folder))
            self._idle_seconds = flags.idle
            output, notes = self._responder.respond(flags, event, deadline)
        except Exception as error:  # noqa: BLE001
            return marshal.dumps(("", f"{NOTHING_ADDED} {error}\n"))
        return marshal.dumps((output, "".join(f"skillsurface hook: {note}\n" for note in notes)))

    @contextlib.contextmanager
    def _call(self) -> Iterator[None]:
        call = object()
        self._calls[call] = time.monotonic()
        try:
            yield
        finally:
            self._last_call = time.monotonic()
            del self._calls[call]


if __name__ == "__main__":
    Resident(Path(sys.argv[1])).run()
