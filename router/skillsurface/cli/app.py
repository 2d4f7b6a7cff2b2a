"""The table of commands. Only the one that runs is imported."""

import importlib
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from skillsurface.cli.output import exit_status
from skillsurface.errors import InputError

_PASSWORD = re.compile(r"(://[^:/@\s]*:)\S*@")
_ROUTE, _LOOK, _IMPROVE, _DEPLOY = "Route a task", "Look at a library", "Measure and improve", "Deploy"

# Command: its module in this package, its function there, and its group in --help.
COMMANDS = {
    "route": ("route", "route", _ROUTE),
    "prompt": ("prompt", "prompt", _ROUTE),
    "list": ("library", "list_skills", _LOOK),
    "show": ("library", "show", _LOOK),
    "index": ("library", "index", _LOOK),
    "usage": ("usage", "usage", _LOOK),
    "check": ("check", "check", _IMPROVE),
    "explain": ("explain", "explain", _IMPROVE),
    "feedback": ("feedback", "feedback", _IMPROVE),
    "decisions": ("decisions", "decisions", _IMPROVE),
    "tasks": ("tasks", "tasks", _IMPROVE),
    "teach": ("teach", "teach", _IMPROVE),
    "ablate": ("ablate", "ablate", _IMPROVE),
    "evolve": ("evolve", "evolve", _IMPROVE),
    "transfer": ("evolve", "transfer", _IMPROVE),
    "apply": ("evolve_apply", "apply", _IMPROVE),
    "serve": ("serve", "serve", _DEPLOY),
    "hook": ("hook", "hook", _DEPLOY),
    "install-hook": ("install_hook", "install_hook", _DEPLOY),
    "mcp": ("mcp", "mcp", _DEPLOY),
    "push": ("store", "push", _DEPLOY),
    "versions": ("store", "versions", _DEPLOY),
    "rollback": ("store", "rollback", _DEPLOY),
    "prune": ("store", "prune", _DEPLOY),
}


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> Any:
        return _without_types(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> Any:
        return _without_types(super().get_params(ctx))


def _without_types(parameters: Any) -> Any:
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""  # help would show <bool>, as if the flag took a value
    return parameters


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(cls=_Group, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in names:
        module, function, group = COMMANDS[name]
        command = getattr(importlib.import_module(f"skillsurface.cli.{module}"), function)
        app.command(name, cls=_Command, rich_help_panel=group)(command)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    return exit_status(lambda: _dispatch(list(arguments) or ["--help"]))


def _dispatch(arguments: list[str]) -> int:
    wanted = [name for name in arguments[:1] if name in COMMANDS]
    try:
        return int(build_app(wanted or COMMANDS)(arguments, "skillsurface", standalone_mode=False) or 0)
    except SystemExit as stop:
        return int(stop.code or 0)
    except typer.Abort:
        return 1
    except typer.TyperException as error:  # a usage error, which may quote a misplaced URL
        message = _PASSWORD.sub(r"\1***@", error.format_message())
        raise InputError(f"{message} See `{' '.join(['skillsurface', *wanted, '--help'])}`.") from None


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"skillsurface {version('skillsurface')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Decide, for each task, which skills a model sees in full, as one line, or not at all.

    Start with: skillsurface route "coach the rep on this call" --demo
    """
