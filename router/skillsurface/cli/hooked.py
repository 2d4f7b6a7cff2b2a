"""How a command differs from an installed hook, which has the agent's plugins and no project's settings."""

import contextlib
import os
from pathlib import Path

from skillsurface.cli.output import tell
from skillsurface.errors import InputError
from skillsurface.hosts.config import read_table
from skillsurface.library import Library, open_library
from skillsurface.settings import DEFAULT_ROOTS, FILE_NAME, Settings, load_settings, user_file
from skillsurface.wording import counted

_ROUTING_KEYS = ("overrides", "list_confidence", "inline_confidence", "examples")


def is_usual(settings: Settings) -> bool:
    """Whether the library is the one that a command gets with no flag or setting."""
    usual = {os.path.realpath(os.path.expanduser(root)) for root in DEFAULT_ROOTS}
    return not settings.skills_of and set(map(str, settings.skills)) == set(filter(os.path.isdir, usual))


def project_only_keys(settings: Settings) -> list[str]:
    """The keys by which this project's file changes routing. A hook over an agent's skills never reads it."""
    with contextlib.suppress(InputError):
        if written := {key.strip().lower().replace("-", "_") for key in read_table(Path(FILE_NAME))}:
            own = load_settings(project=None)
            return [k for k in _ROUTING_KEYS if k in written and getattr(settings, k) != getattr(own, k)]
    return []


def open_beside_hook(settings: Settings) -> Library:
    """The library, with a note if the user may be taking it for the hook's."""
    library = open_library(settings)
    usual = is_usual(settings)
    unread = project_only_keys(settings) if usual or settings.skills_of else []
    if not (usual or unread):
        return library
    from skillsurface.hook.status import hooked_hosts  # late, since a plain `route` must start quickly

    for host in hooked_hosts(settings):
        if unread and settings.skills_of in (None, host.agent):
            tell(
                f"note: {host.title}'s hook does not read ./{FILE_NAME}, so it routes without its "
                f"{', '.join(unread)}. The hook's settings go in {user_file()}."
            )
        if not usual:
            continue
        here = {os.path.realpath(skill.path) for skill in library.skills}
        own = open_library(Settings(skills_of=host.agent, folder=host.folder, cache=settings.cache))
        if more := [s.id for s in own.skills if s.routable and os.path.realpath(s.path) not in here]:
            tell(
                f"note: This leaves out {counted(len(more), 'skill')} that {host.title}'s hook routes over, "
                f"such as {more[0]}. For the hook's library, add --skills-of {host.agent}."
            )
    return library
