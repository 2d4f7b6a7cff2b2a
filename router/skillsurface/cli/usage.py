"""`usage`."""

import textwrap
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skillsurface.audit.finding import some_of
from skillsurface.audit.usage import Usage, read_usage
from skillsurface.cli import options
from skillsurface.cli.output import console, print_json, print_table, print_text, tell
from skillsurface.errors import InputError
from skillsurface.hosts import HOSTS, Host, open_host
from skillsurface.hosts.transcripts import Conversation
from skillsurface.library import one_line, open_library
from skillsurface.settings import Agent, load_settings
from skillsurface.wording import counted

_MAX_ROWS = 40


def usage(
    agent: Annotated[
        str | None, Argument(metavar="AGENT", help="Whose transcripts, if not that of --skills-of.")
    ] = None,
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    days: Annotated[int | None, Option(metavar="N", min=1, max=36_500, help="Only the last N days.")] = None,
    here: Annotated[bool, Option("--here", help="Only conversations in this folder or below it.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show which skills an agent used and which the hook suggested, from its transcripts on this machine."""
    host = open_host(load_settings(skills_of=agent or skills_of).skills_of or _only_agent())
    own = skills_of if skills or demo else skills_of or host.agent
    library = open_library(load_settings(skills=skills, demo=demo, skills_of=own))
    conversations: Iterable[Conversation] = host.conversations()
    if here:
        conversations = (each for each in conversations if Path(each.folder).is_relative_to(Path.cwd()))
    since = (datetime.now(UTC) - timedelta(days)).isoformat() if days else ""
    found = read_usage(conversations, library, since)
    if found.damaged:
        tell(f"warning: Skipped {counted(found.damaged, 'damaged record')} in the transcripts.")
    if as_json:
        print_json({"agent": host.agent} | found.to_json())
    elif found.conversations:
        _print_usage(host, found)
    else:
        limits = " that --days and --here let through" if days or here else ""
        print_text(f"{host.title} has no transcripts in {host.transcripts}{limits}.")


def _only_agent() -> Agent:
    recorded = [agent for agent in HOSTS if open_host(agent).transcripts.exists()]
    if len(recorded) != 1:
        choices = "|".join(recorded or HOSTS)
        raise InputError(f"Say whose transcripts to read: skillsurface usage {choices}")
    return recorded[0]


def _print_usage(host: Host, found: Usage) -> None:
    seen, never = found.seen, found.never_used
    since = f" since {one_line(found.since[:10])}" if found.since else ""
    print_text(
        f"{host.title} used {len(found.skills) - len(never):,} of {counted(len(found.skills), 'skill')}, in "
        f"{counted(found.prompts, 'prompt')} of {counted(found.conversations, 'conversation')}{since}.\n"
    )
    if seen:
        columns = ("Skill", "Used", "By you", "Suggested", "Then used", "Not suggested", "Last used")
        rows = [
            (s.id, s.used, s.by_user, s.suggested, s.followed, s.unsuggested, (s.last_used or "never")[:10])
            for s in seen[:_MAX_ROWS]
        ]
        print_table(columns, rows)
        print()
    hooked = any(skill.suggested for skill in seen)
    lists = {
        "Used without being suggested": [skill.id for skill in seen if skill.unsuggested and hooked],
        "Used, but not among the skills here": [name for name, _ in found.others.most_common()],
        "Never used": never,
    }
    for title, names in lists.items():
        if names:
            line = one_line(f"{title} ({len(names):,}): {some_of(names, _MAX_ROWS)}.")
            print_text(textwrap.fill(line, console().width, break_on_hyphens=False, break_long_words=False))
    if not hooked and host.hooks_file:
        print(f"The hook suggested nothing. To see why: skillsurface check --skills-of {host.agent}")
    if max(len(seen), *map(len, lists.values())) > _MAX_ROWS:
        print(f"Each list stops at {_MAX_ROWS}; --json has them all.")
