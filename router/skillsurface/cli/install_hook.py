"""`install-hook`."""

import json
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skillsurface.cli import options
from skillsurface.cli.hook import DEFAULT_SECONDS
from skillsurface.cli.hook_flags import Bodies, Timeout
from skillsurface.cli.output import tell, tell_skipped
from skillsurface.errors import InputError, did_you_mean
from skillsurface.hook import install
from skillsurface.hook.install import Agent
from skillsurface.hook.run import COMMAND
from skillsurface.library import open_library
from skillsurface.settings import FILE_NAME, Settings, load_settings
from skillsurface.tasks.examples import file_examples

_AGENTS: dict[str, Agent] = {"claude": "claude", "claude-code": "claude", "codex": "codex"}


def install_hook(
    agent: Annotated[str, Argument(metavar="AGENT", help="claude or codex.")] = "claude",
    skills: options.Skills = None,
    demo: options.Demo = False,
    write: Annotated[bool, Option("--write", help="Merge it into the agent's settings.")] = False,
    remove: Annotated[bool, Option("--remove", help="Take it out of the agent's settings.")] = False,
    file: Annotated[
        Path | None, Option("--file", metavar="FILE", help="The settings to change, if not your own.")
    ] = None,
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="Ask a running `serve` instead (Claude Code only).")
    ] = None,
    bodies: Bodies = False,
    timeout: Timeout = DEFAULT_SECONDS,
    examples: options.Examples = None,
    encoder: options.Encoder = None,
    for_model: options.ForModel = None,
) -> None:
    """Print the settings that add the prompt hook to Claude Code or Codex, or merge them with --write."""
    host = _AGENTS.get(agent.lower())
    if host is None:
        raise InputError(f"Unknown agent {agent!r}; use claude or codex.{did_you_mean(agent, _AGENTS)}")
    path = file or install.user_file(host)
    if remove:
        removed = install.update_file(path, None)
        return tell(f"Removed the hook from {path}." if removed else f"{path} has no such hook.")
    if url is None:
        settings = load_settings(skills=skills, demo=demo, examples=examples, encoder=encoder)
        words = [*COMMAND, *_library_flags(settings, demo, own_examples=examples is not None)]
        words += ["--bodies"] if bodies else []
        words += ["--timeout", f"{timeout:g}"] if timeout != DEFAULT_SECONDS else []
        words += ["--for-model", for_model] if for_model else []
        handler = install.command_handler(words)
    elif host == "codex":
        raise InputError("Codex has no HTTP hooks. Leave out --url.")
    elif skills or demo or examples or encoder or for_model:
        raise InputError("With --url the server does the routing. Give only --bodies or --timeout.")
    else:
        handler = install.http_handler(url, timeout, bodies=bodies)
    if not write:
        print(json.dumps(install.merged({}, handler), ensure_ascii=False, indent=2))
        return tell(f"Add --write to merge this into {path}.")
    if not install.update_file(path, handler):
        return tell(f"{path} has this hook already.")
    approval = " Codex runs it once you have trusted it under /hooks." if host == "codex" else ""
    return tell(f"Wrote the hook to {path}. Restart the agent to use it.{approval}")


def _library_flags(settings: Settings, demo: bool, *, own_examples: bool) -> list[str]:
    """Absolute, since the hook runs in any folder. Checked now, since the hook will fail in silence."""
    library = open_library(settings)
    file_examples(settings, library)
    tell_skipped(library)
    tell(f"The hook routes over {len(library.skills):,} skills in {', '.join(map(str, settings.skills))}.")
    words = ["--demo"] if demo else [word for root in settings.skills for word in ("--skills", str(root))]
    if not demo and Path(FILE_NAME).is_file():
        words += ["--project", os.getcwd()]
    if own_examples:
        words += ["--examples", str(settings.examples)]
    if "encoder" in settings.given:
        folder = os.path.expanduser(settings.encoder)
        words += ["--encoder", os.path.abspath(folder) if os.path.isdir(folder) else settings.encoder]
    return words
