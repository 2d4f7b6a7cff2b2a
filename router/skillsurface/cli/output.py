"""Data to stdout; progress and warnings to stderr. Rich is imported only to draw."""

import contextlib
import json
import logging
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from skillsurface.errors import SkillSurfaceError
from skillsurface.library import Library
from skillsurface.library.skill import one_line

if TYPE_CHECKING:
    from rich.console import Console

INTERRUPTED = 130
"""The exit status after Ctrl-C."""

_QUIET_SECONDS = 1.0
_LOG_EVERY_SECONDS = 10.0
_NUMBER = re.compile(r"[-+$]?[\d.,]*%?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def console(*, stderr: bool = False) -> "Console":
    """Takes every string literally, since most of them are users' text."""
    from rich.console import Console

    screen = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not screen.is_terminal and screen.width == 80:
        screen.width = 120
    return screen


def print_json(value: object) -> None:
    print(
        json.dumps(value, ensure_ascii=False).translate(
            {0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}
        )
    )


def print_text(text: str) -> None:
    """Verbatim into a pipe; without control codes on a terminal, which would obey them."""
    print(_CONTROL.sub("\ufffd", text) if sys.stdout.isatty() else text)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, clip_last: bool = False) -> None:
    """Numbers align right. `clip_last` cuts the last column to one line instead of wrapping it."""
    from rich import box
    from rich.cells import cell_len
    from rich.table import Table

    screen = console()
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    used = 0
    for position, title in enumerate(columns):
        texts = [row[position] for row in cells]
        if clip_last and position == len(columns) - 1:
            table.add_column(title, no_wrap=True, overflow="ellipsis", max_width=max(12, screen.width - used))
        else:
            numeric = all(map(_NUMBER.fullmatch, texts))
            width = max(map(cell_len, [title, *texts]))
            # An id that is folded cannot be copied, so prose gives way first.
            whole = title == "Skill" and width <= screen.width // 3
            table.add_column(title, justify="right" if numeric else "left", overflow="fold", no_wrap=whole)
            used += width + 3
    for row in cells:
        table.add_row(*row)
    screen.print(table)


def tell(*messages: str) -> None:
    for message in messages:
        print(one_line(message), file=sys.stderr)


def tell_skipped(library: Library) -> None:
    """For commands that do not list diagnostics: a skill must never go missing silently."""
    if skipped := [found for found in library.diagnostics if found.level == "error"]:
        count = "1 skill" if len(skipped) == 1 else f"{len(skipped):,} skills"
        tell(f"warning: {count} did not load, such as {skipped[0].path}. See `skillsurface list`.")
    elif not library.skills:
        tell("warning: No SKILL.md was found. Check --skills or --skills-of.")


@contextlib.contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields `report(done, total)`. Quick work shows nothing; a log gets a line now and then."""
    due: float | None = None
    draw: Callable[[int, int], None] | None = None
    with contextlib.ExitStack() as stack:

        def report(done: int, total: int) -> None:
            nonlocal due, draw
            due = due or time.monotonic() + _QUIET_SECONDS
            if time.monotonic() < due:
                return
            if sys.stderr.isatty():
                draw = draw or _bar(label, stack)
                draw(done, total)
            else:
                tell(f"{label}: {done:,} of {total:,}")
                due = time.monotonic() + _LOG_EVERY_SECONDS

        yield report


def _bar(label: str, stack: contextlib.ExitStack) -> Callable[[int, int], None]:
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console(stderr=True), transient=True, redirect_stdout=False)
    task = stack.enter_context(bar).add_task(label)
    return lambda done, total: bar.update(task, completed=done, total=total)


def exit_status(command: Callable[[], int | None]) -> int:
    """Run a command, with its warnings and any error as single lines."""
    logging.getLogger("skillsurface").handlers = [_WarningHandler()]
    try:
        status = command() or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as after `| head`; keep Python from complaining at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (SkillSurfaceError, OSError) as error:
        tell(f"error: {error}")
        return 2
    return status


class _WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info:
            print(self.format(record), file=sys.stderr)
        else:
            tell(f"{getattr(record, 'label', record.levelname.lower())}: {record.getMessage()}")
