"""Runs `hook` so that it always exits with 0, and soon. Status 2 would block the user's prompt."""

import argparse
import contextlib
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, TypeVar

if TYPE_CHECKING:
    from skillsurface.hook.run import HookRun

DEFAULT_SECONDS = 4.0
MIN_SECONDS = 0.1
MAX_SECONDS = 25
"""Claude Code drops the output of a hook that takes 30."""
_OPENING_SECONDS = 2.0
_TIDYING_SECONDS = 1.0
_MAX_EVENT_BYTES = 16 * 2**20

T = TypeVar("T")


def run_hook(arguments: Sequence[str]) -> NoReturn:
    """Ends the process itself, since a normal exit would wait for work that has missed its deadline."""
    try:
        _run(arguments, time.monotonic())
    except Exception as error:  # noqa: BLE001
        print(f"skillsurface hook: no skills were added. {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"Bad flags: {message}.")


def flag_parser() -> argparse.ArgumentParser:
    """`hook_flags` has their help, and a test keeps the two in step."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--skills", type=Path, action="append", default=[])
    parser.add_argument("--timeout", type=_seconds, default=DEFAULT_SECONDS)
    for flag, kind in {"--project": Path, "--examples": Path, "--encoder": str, "--for-model": str}.items():
        parser.add_argument(flag, type=kind)
    for flag in ("--demo", "--bodies", "--index"):
        parser.add_argument(flag, action="store_true")
    return parser


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if MIN_SECONDS <= float(text) <= MAX_SECONDS:
            return float(text)
    raise argparse.ArgumentTypeError(f"give from {MIN_SECONDS} to {MAX_SECONDS} seconds")


def _run(arguments: Sequence[str], started: float) -> None:
    # Read first, even if the flags turn out to be bad: Codex reports a hook that leaves its input unread.
    event = _in_background(_read_event)
    try:
        given = vars(flag_parser().parse_args(arguments))
        from skillsurface.hook.run import HookFlags, HookRun

        flags = HookFlags(**given)
        opening = _in_background(lambda: HookRun(flags))
    finally:
        wait([event], _OPENING_SECONDS)
    if not event.done():
        raise TimeoutError("No event came on stdin.")
    if not wait([opening], _OPENING_SECONDS).done:
        raise TimeoutError("The settings could not be read in time.")
    if flags.index:
        opening.result().build_index()
    else:
        _answer(opening.result(), event.result(), started + flags.timeout, arguments)


def _answer(run: "HookRun", event: object, deadline: float, arguments: Sequence[str]) -> None:
    prompt, session = _prompt_and_session(event)
    advice = _in_background(lambda: run.advise(prompt, session))
    in_time = wait([advice], max(0.0, deadline - time.monotonic())).done
    if run.wants_index or not in_time:
        wait([_in_background(lambda: run.start_indexing(arguments))], _TIDYING_SECONDS)
    if not in_time:
        raise TimeoutError("It ran past --timeout. Any indexing that is left goes on in the background.")
    if advice.result().text:
        print(json.dumps(advice.result().to_json()), flush=True)
        wait([_in_background(advice.result().remember)], _TIDYING_SECONDS)


def _read_event() -> object:
    """Returns as soon as the JSON is whole, whether or not stdin is then closed."""
    if os.isatty(0):
        raise ValueError('An agent runs it, with {"prompt": "..."} on stdin. See `install-hook --help`.')
    data = bytearray()
    while chunk := os.read(0, 2**20):
        data += chunk
        if len(data) > _MAX_EVENT_BYTES:
            raise ValueError(f"The event is over the limit of {_MAX_EVENT_BYTES >> 20} MB.")
        if chunk.rstrip(b" \t\r\n\0").endswith(b"}") and (event := _parsed(data)) is not None:
            return event
    return _parsed(data)


def _parsed(data: bytearray) -> object:
    try:
        return json.loads(data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, RecursionError):
        return None


def _prompt_and_session(event: object) -> tuple[str, str | None]:
    if not isinstance(event, dict) or not isinstance(event.get("prompt"), str):
        raise ValueError("It takes a JSON object on stdin, with text for `prompt`.")
    session = event.get("session_id")
    return event["prompt"], session if isinstance(session, str) else None


def _in_background(work: Callable[[], T]) -> Future[T]:
    outcome: Future[T] = Future()

    def settle() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:  # noqa: BLE001
            outcome.set_exception(error)

    threading.Thread(target=settle, daemon=True).start()
    return outcome
