"""The agents that host skills: where each finds them, how it lists and loads them, and what it recorded."""

from pathlib import Path

from skillsurface.hosts.claude import Claude
from skillsurface.hosts.codex import Codex
from skillsurface.hosts.gemini import Gemini
from skillsurface.hosts.host import Flaw, Host, Listing, Root
from skillsurface.hosts.opencode import OpenCode
from skillsurface.settings import Agent

HOSTS: dict[Agent, type[Host]] = {host.agent: host for host in (Claude, Codex, Gemini, OpenCode)}


def open_host(agent: Agent, folder: Path | None = None) -> Host:
    """The agent as if it were started in `folder`. With None, it has no project."""
    return HOSTS[agent](folder)
