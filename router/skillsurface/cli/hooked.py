"""The usual folders are not the library of an installed hook, which has the agent's plugins too."""

import os

from skillsurface.cli.output import tell
from skillsurface.library import Library, open_library
from skillsurface.settings import DEFAULT_ROOTS, Settings
from skillsurface.wording import counted


def is_usual(settings: Settings) -> bool:
    """Whether the library is the one that a command gets with no flag or setting."""
    usual = {os.path.realpath(os.path.expanduser(root)) for root in DEFAULT_ROOTS}
    return not settings.skills_of and set(map(str, settings.skills)) == set(filter(os.path.isdir, usual))


def open_beside_hook(settings: Settings) -> Library:
    """The library, with a note if the user may be taking it for the hook's."""
    library = open_library(settings)
    if not is_usual(settings):
        return library
    from skillsurface.hook.status import hooked_hosts  # late, since a plain `route` must start quickly

    for host in hooked_hosts(settings):
        here = {os.path.realpath(skill.path) for skill in library.skills}
        own = open_library(Settings(skills_of=host.agent, folder=host.folder, cache=settings.cache))
        if more := [s.id for s in own.skills if s.routable and os.path.realpath(s.path) not in here]:
            tell(
                f"note: This leaves out {counted(len(more), 'skill')} that {host.title}'s hook routes over, "
                f"such as {more[0]}. For the hook's library, add --skills-of {host.agent}."
            )
    return library
