"""Whether an agent has the hook, and whether it really runs it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillsurface.errors import InputError
from skillsurface.hook.backups import backup_path
from skillsurface.hook.entries import installed_handlers, missing_program
from skillsurface.hook.runs import Run, last_run
from skillsurface.hook.trim import is_trimmed, lists_nothing
from skillsurface.hosts import HOSTS, Host, open_host
from skillsurface.hosts.config import read_table
from skillsurface.settings import Settings

TRUST_STEP = "Codex skips the hook in silence until you trust its entries: start Codex and open /hooks."


@dataclass(frozen=True)
class HookStatus:
    installed: bool
    trimmed: bool
    last_run: Run | None
    """The agent's latest prompt through the hook, since it was installed."""
    problem: str | None
    fix: str | None

    def to_json(self) -> dict[str, Any]:
        ran = self.last_run and self.last_run.time.astimezone().isoformat(timespec="seconds")
        return {
            "installed": self.installed,
            "trimmed": self.trimmed,
            "last_run": ran,
            "problem": self.problem,
            "fix": self.fix,
        }


def hooked_hosts(settings: Settings) -> list[Host]:
    """The agents whose own skills the hook routes over. Only those that we have written to are read."""
    hosts = (open_host(agent, Path()) for agent in HOSTS)
    return [
        host
        for host in hosts
        if host.hooks_file
        and backup_path(settings.data, Path(os.path.realpath(host.hooks_file))).exists()
        and any("--skills-of" in str(handler) for handler in _handlers(host))
    ]


def hook_status(host: Host, settings: Settings) -> HookStatus:
    handlers = _handlers(host)
    installed, run = bool(handlers), last_run(settings.cache, host.agent)
    problem = fix = None
    if not installed and lists_nothing(host):
        problem = "The hook is not installed."
        fix = f"Run `skillsurface install-hook {host.agent} --write`."
    elif installed and host.agent == "claude" and host.settings.get("disableAllHooks") is True:
        problem = f"{host.title} runs no hooks here, since its settings have disableAllHooks."
        fix = "Remove that setting."
    elif gone := next(filter(None, map(missing_program, handlers)), None):
        problem = f"The hook cannot start, since {gone} is gone."
        fix = f"Run `skillsurface install-hook {host.agent} --write{' --trim' * is_trimmed(host)}` again."
    elif installed and run and run.error:
        problem = f"The hook added nothing to the latest prompt. {run.error}"
        fix = "If that is still so after another prompt, run the hook's command by hand and read stderr."
    elif not run and any(handler.get("type") != "http" for handler in handlers):
        problem = f"{host.title} has not run the hook since it was installed."
        fix = TRUST_STEP if host.agent == "codex" else "Restart it, and send a prompt."
    if problem and lists_nothing(host):
        problem += " Its own list is off, so without the hook its model is shown no skills."
    return HookStatus(installed, is_trimmed(host), run, problem, fix)


def _handlers(host: Host) -> list[dict[str, Any]]:
    try:
        own = read_table(host.hooks_file) if host.hooks_file else {}
    except InputError:
        own = {}
    return installed_handlers(own) + installed_handlers(host.settings)  # which include the project's
