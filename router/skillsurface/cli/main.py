"""The entry point."""

import gc
import io
import os
import sys


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows pipes default to a code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # The matrices here are small: a pool of BLAS threads costs more to start than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        # Argument parsers exit with 2 on a usage error, which would block the user's prompt.
        from skillsurface.hook.client import run_hook

        run_hook(arguments[1:])
    if arguments[:1] == ["route"]:
        _route_if_plain(arguments[1:])
    from skillsurface.cli.app import run

    sys.exit(run(arguments))


def _route_if_plain(arguments: list[str]) -> None:
    gc.disable()  # one answer makes few cycles, and the collector would only slow the imports
    from skillsurface.cli.output import exit_status
    from skillsurface.cli.routing import plain_route

    if route := plain_route(arguments):
        status = exit_status(route)
        sys.stderr.flush()
        os._exit(status)  # every file is closed, and freeing a large library only keeps the user waiting
    gc.enable()
