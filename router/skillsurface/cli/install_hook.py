"""`install-hook`."""

import json
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skillsurface.audit.host_lists import list_counter
from skillsurface.cli import options
from skillsurface.cli.hook import Bodies, Idle, Timeout
from skillsurface.cli.output import tell, tell_skipped
from skillsurface.errors import InputError, did_you_mean
from skillsurface.exposure import open_counter
from skillsurface.hook import address, runs
from skillsurface.hook.client import COMMAND, DEFAULT_SECONDS
from skillsurface.hook.entries import Entries, command_entries, http_entries, with_entries
from skillsurface.hook.flags import DEFAULT_IDLE_SECONDS
from skillsurface.hook.install import install
from skillsurface.hook.status import TRUST_STEP
from skillsurface.hook.trim import TRIMS, is_trimmed, list_costs
from skillsurface.hosts import Host, open_host
from skillsurface.hosts.config import read_table
from skillsurface.library import Library, open_library
from skillsurface.settings import FILE_NAME, Agent, Settings, load_settings
from skillsurface.tasks.examples import file_examples

_AGENTS: dict[str, Agent] = {
    "claude": "claude",
    "claude-code": "claude",
    "codex": "codex",
    "gemini": "gemini",
    "gemini-cli": "gemini",
}


def install_hook(
    agent: Annotated[str, Argument(metavar="AGENT", help="claude, codex or gemini.")] = "claude",
    skills: options.Skills = None,
    skills_of: options.SkillsOf = None,
    demo: options.Demo = False,
    write: Annotated[bool, Option("--write", help="Merge it into the agent's settings.")] = False,
    trim: Annotated[bool, Option("--trim", help="Also cut the agent's own list down to names.")] = False,
    remove: Annotated[bool, Option("--remove", help="Undo --write and --trim.")] = False,
    file: Annotated[
        Path | None, Option("--file", metavar="FILE", help="The settings to change, if not your own.")
    ] = None,
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="Ask a running `serve` instead (Claude Code only).")
    ] = None,
    bodies: Bodies = False,
    timeout: Timeout = DEFAULT_SECONDS,
    idle: Idle = DEFAULT_IDLE_SECONDS,
    examples: options.Examples = None,
    encoder: options.Encoder = None,
    for_model: options.ForModel = None,
) -> None:
    """Print the settings that add the prompt hook to a coding agent, or merge them with --write."""
    host = _open_host(agent)
    path = file or host.hooks_file or host.settings_file
    if remove:
        return _remove(host, path)
    if trim:
        _check_trim(host, path)
    settings = None
    if url is None:
        settings = _load_settings(host, skills, skills_of, demo, examples, encoder, trim=trim)
        library = _checked_library(settings)
        words = [*COMMAND, *_library_flags(settings, demo, own_examples=examples is not None)]
        words += ["--bodies"] if bodies else []
        words += ["--timeout", f"{timeout:g}"] if timeout != DEFAULT_SECONDS else []
        words += ["--idle", f"{idle:g}"] if idle != DEFAULT_IDLE_SECONDS else []
        words += ["--for-model", for_model] if for_model else []
        entries = command_entries(host.agent, words, trim=trim)
        if trim:
            _tell_saving(settings, library)
    elif host.agent != "claude":
        raise InputError(f"{host.title} has no HTTP hooks. Leave out --url.")
    elif skills or skills_of or demo or trim or examples or encoder or for_model:
        raise InputError("With --url the server does the routing. Give only --bodies or --timeout.")
    else:
        entries = http_entries(url, timeout, bodies=bodies)
    if write:
        _write(host, path, entries, trim=trim)
        return _tell_to_index(settings) if settings else None
    print(json.dumps(with_entries({}, entries), ensure_ascii=False, indent=2))
    return tell(f"Add --write to merge this into {path}{f', and set {TRIMS[host.agent]}' if trim else ''}.")


def _open_host(name: str) -> Host:
    if name.lower() == "opencode":
        raise InputError("OpenCode has no command hooks. Give it `skillsurface mcp --skills-of opencode`.")
    if name.lower() not in _AGENTS:
        raise InputError(f"Unknown agent {name!r}; use claude, codex or gemini.{did_you_mean(name, _AGENTS)}")
    return open_host(_AGENTS[name.lower()])


def _check_trim(host: Host, path: Path) -> None:
    if host.agent not in TRIMS:
        raise InputError(f"{host.title} has no setting that shortens its list. Leave out --trim.")
    # The hook would not see a trim elsewhere, and so would not give the names.
    if host.agent == "codex" and path.absolute().parent != host.home:
        raise InputError(f"--trim changes {host.settings_file}, for every project. Leave out --file.")


def _load_settings(
    host: Host,
    skills: list[Path] | None,
    skills_of: str | None,
    demo: bool,
    examples: Path | None,
    encoder: str | None,
    *,
    trim: bool,
) -> Settings:
    """The agent's own skills, unless the user has chosen a library by a flag or a setting."""
    settings = load_settings(
        skills=skills, skills_of=skills_of, demo=demo, examples=examples, encoder=encoder
    )
    if trim and (skills or demo or (skills_of and settings.skills_of != host.agent)):
        raise InputError(f"--trim needs the hook to serve {host.title}'s own skills. Give no other library.")
    if settings.skills and not trim and (skills or demo or _settings_name_roots()):
        return settings
    agent = skills_of or host.agent
    return load_settings(project=None, folder=Path(), skills_of=agent, examples=examples, encoder=encoder)


def _settings_name_roots() -> bool:
    return bool(load_settings(project=None).skills or read_table(Path(FILE_NAME)).get("skills"))


def _checked_library(settings: Settings) -> Library:
    """Checked now, since the hook will fail in silence."""
    library = open_library(settings)
    file_examples(settings, library)
    count = f"{len(library.skills):,}"
    if library.skills or not settings.skills_of:
        tell_skipped(library)
    if settings.skills_of:
        title = open_host(settings.skills_of).title
        tell(f"The hook routes over the skills that {title} has in each project: {count} in this one.")
    else:
        tell(f"The hook routes over {count} skills in {', '.join(map(str, settings.skills))}.")
    return library


def _library_flags(settings: Settings, demo: bool, *, own_examples: bool) -> list[str]:
    """Absolute, since the hook runs in any folder."""
    if settings.skills_of:
        words = ["--skills-of", settings.skills_of]
    elif demo:
        words = ["--demo"]
    else:
        words = [word for root in settings.skills for word in ("--skills", str(root))]
        words += ["--project", os.getcwd()] if Path(FILE_NAME).is_file() else []
    if own_examples:
        words += ["--examples", str(settings.examples)]
    if "encoder" in settings.given:
        folder = os.path.expanduser(settings.encoder)
        words += ["--encoder", os.path.abspath(folder) if os.path.isdir(folder) else settings.encoder]
    return words


def _tell_saving(settings: Settings, library: Library) -> None:
    assert settings.skills_of
    host = open_host(settings.skills_of, settings.folder)
    before, after = list_costs(host, library, list_counter(open_counter(settings)))
    tell(f"{host.title}'s list of skills: about {before:,} tokens before --trim, and {after:,} after.")
    if after >= before:
        tell("warning: So it saves nothing in this project.")


def _tell_to_index(settings: Settings) -> None:
    command = f"index --skills-of {settings.skills_of}`" if settings.skills_of else "index` on those skills"
    tell(f"Run `skillsurface {command}, or the first prompts may get no picks while they are indexed.")


def _write(host: Host, path: Path, entries: Entries, *, trim: bool) -> None:
    settings = load_settings(project=None)
    was_trimmed = is_trimmed(host)
    changed = install(host, path, entries, settings.data, trim=trim)
    if not changed:
        return tell(f"{path} has this hook already.")
    runs.forget(settings.cache, host.agent)
    if was_trimmed and not is_trimmed(open_host(host.agent)):
        tell(f"{host.title} has its full list again. Add --trim to keep it short.")
    tell(f"Wrote {' and '.join(map(str, changed))}. Restart {host.title} to use the hook.")
    if host.agent == "codex":
        tell(f"warning: {TRUST_STEP}{' Until then its model is shown no skills.' if trim else ''}")
    return tell(f"After a prompt, `skillsurface check --skills-of {host.agent}` tells whether it has run.")


def _remove(host: Host, path: Path) -> None:
    changed = install(host, path, {}, load_settings(project=None).data)
    if changed:
        address.withdraw_all()
    tell(
        f"Removed the hook from {' and '.join(map(str, changed))}."
        if changed
        else f"{path} has no such hook."
    )
    if is_trimmed(open_host(host.agent)):
        tell(f"warning: {host.settings_file} still has {TRIMS[host.agent]}. Delete that for the full list.")
