"""The `hook` command: it passes an agent's event to the resident process, and prints the answer.

Every prompt waits for it, so it imports next to nothing: `socket`, `json` or `typing` would each cost
about as much as starting Python. It always exits with 0, since 2 would block the prompt.
"""

import _socket
import _thread
import marshal
import os
import sys
import time

from skillsurface.hook import address

# -P keeps the working folder, which may be a stranger's clone, off the import path.
COMMAND = (sys.executable, "-P", "-m", "skillsurface", "hook")
DEFAULT_SECONDS = 4.0
MIN_SECONDS = 0.1
MAX_SECONDS = 25
"""Claude Code drops the output of a hook that takes 30."""
NOTHING_ADDED = "skillsurface hook: no skills were added."
TOO_LATE = "It ran past --timeout. Any indexing that is left goes on in the background."

_GREETING_SECONDS = 0.5
_EVENT_SECONDS = 2.0
_CHUNK = 2**16


def run_hook(arguments: list[str]) -> None:
    """Ends the process itself, since a normal exit would wait for stdin to close."""
    try:
        if "--stop" in arguments:
            address.withdraw_all()
        elif os.environ.get("SKILLSURFACE_HOOK") != "off":
            _Call(arguments).run()
    except Exception as error:  # noqa: BLE001
        _give_up(str(error))
    finally:
        os._exit(0)


class _Call:
    def __init__(self, arguments: list[str]) -> None:
        self._arguments = arguments
        self._seconds = _timeout(arguments)
        self._deadline = time.time() + self._seconds
        self._awaiting_event = False

    def run(self) -> None:
        if os.isatty(0):
            raise ValueError('An agent runs it, with {"prompt": "..."} on stdin. See `install-hook --help`.')
        _thread.start_new_thread(self._watch, ())
        environment = address.environment()
        try:
            channel: _Socket | _Pipes = _Socket(environment)
        except (OSError, ValueError):  # absent, stuck, outdated or not ours
            channel = _Pipes(environment)
        _thread.start_new_thread(self._pass_event, (channel,))
        try:
            output, complaints = channel.reply()
        except EOFError:
            raise ConnectionError("The resident process ended. The next prompt starts another.") from None
        print(output, end="", flush=True)
        print(complaints, end="", file=sys.stderr, flush=True)

    def _pass_event(self, channel: "_Socket | _Pipes") -> None:
        """In a thread, since the answer comes once the event is whole, even if stdin stays open."""
        try:
            channel.send(marshal.dumps((self._arguments, _working_folder(), self._deadline)))
            self._awaiting_event = True
            while chunk := os.read(0, _CHUNK):
                self._awaiting_event = False
                channel.send(chunk)
            self._awaiting_event = False
            channel.finish()
        except OSError:  # it has stopped listening, and its reply says why
            return

    def _watch(self) -> None:
        time.sleep(min(_EVENT_SECONDS, self._seconds))
        if self._awaiting_event:
            _give_up("No event came on stdin.")
        time.sleep(max(0.0, self._deadline - time.time()))
        _give_up(TOO_LATE)


class _Socket:
    """To a running resident. Each side proves itself with a secret before the prompt is sent."""

    def __init__(self, environment: dict[str, str]) -> None:
        port, ours, theirs = address.read(address.path(environment))
        self._socket = _socket.socket()
        self._socket.settimeout(_GREETING_SECONDS)
        self._socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        self._socket.connect(("127.0.0.1", port))
        self.send(ours)
        if self._socket.recv(_CHUNK) != theirs:
            raise ConnectionError
        self._socket.settimeout(None)

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def finish(self) -> None:
        self._socket.shutdown(_socket.SHUT_WR)

    def reply(self) -> tuple[str, str]:
        output, complaints = marshal.loads(b"".join(iter(lambda: self._socket.recv(_CHUNK), b"")))
        return output, complaints


class _Pipes:
    """To a new resident. Its first answer needs neither a port nor a cache that can be written."""

    def __init__(self, environment: dict[str, str]) -> None:
        import subprocess

        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "skillsurface.hook.resident", address.path(environment)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # an agent waits for as long as anything holds the hook's pipes
            cwd=sys.prefix,  # a project's folder that is named like the encoder would be loaded in its place
            env=os.environ | environment,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout

    def send(self, data: bytes) -> None:
        self._input.write(data)
        self._input.flush()

    def finish(self) -> None:
        self._input.close()

    def reply(self) -> tuple[str, str]:
        """Without waiting for the pipe to close: on Windows, a venv's launcher holds it open."""
        output, complaints = marshal.load(self._output)
        return output, complaints


def _timeout(arguments: list[str]) -> float:
    """The resident parses the flags, and complains of a bad one."""
    words = [part for word in arguments for part in word.split("=", 1)]
    try:
        seconds = float(words[words.index("--timeout") + 1])
    except (ValueError, IndexError):
        return DEFAULT_SECONDS
    return seconds if MIN_SECONDS <= seconds <= MAX_SECONDS else DEFAULT_SECONDS


def _working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return sys.prefix


def _give_up(reason: str) -> None:
    try:
        print(NOTHING_ADDED, reason, file=sys.stderr, flush=True)
    finally:
        os._exit(0)
