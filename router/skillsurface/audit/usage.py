"""Which of a library's skills an agent used, by its transcripts, and which of them the hook had suggested."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

from skillsurface.exposure.hook import suggested_names
from skillsurface.hosts import open_host
from skillsurface.hosts.transcripts import Conversation, Turn
from skillsurface.library import Library, Skill
from skillsurface.settings import Agent


@dataclass(frozen=True)
class SkillTurn:
    """A turn, in terms of a library's skills."""

    prompt: str
    session: str
    folder: str
    time: str
    invoked: tuple[Skill, ...]
    """By the user."""
    loaded: tuple[Skill, ...]
    """By the model alone."""
    others: tuple[str, ...]
    """What the model loaded that is not in the library: built in, another project's, or since removed."""
    suggested: tuple[str, ...]
    """Ids."""
    by_user: bool
    """Whether the user gave a command, be it a skill or not."""
    follows_use: bool
    """Whether a skill was used earlier in the conversation."""

    @property
    def used(self) -> tuple[Skill, ...]:
        return self.invoked + self.loaded


@dataclass
class SkillUsage:
    """Each count is of turns."""

    id: str
    used: int = 0
    by_user: int = 0
    suggested: int = 0
    followed: int = 0
    """Suggestions that the conversation went on to use."""
    unsuggested: int = 0
    """Uses by the model, with no suggestion earlier in the conversation."""
    last_used: str | None = None


@dataclass
class Usage:
    skills: dict[str, SkillUsage]
    others: Counter[str] = field(default_factory=Counter)
    conversations: int = 0
    prompts: int = 0
    damaged: int = 0
    since: str | None = None

    @property
    def seen(self) -> list[SkillUsage]:
        """Those used or suggested, the most used first."""
        seen = (skill for skill in self.skills.values() if skill.used or skill.suggested)
        return sorted(seen, key=lambda skill: (-skill.used, -skill.suggested, skill.id))

    @property
    def never_used(self) -> list[str]:
        return sorted(skill.id for skill in self.skills.values() if not skill.used)

    def to_json(self) -> dict[str, Any]:
        seen = self.seen
        return {key: getattr(self, key) for key in ("conversations", "prompts", "since", "damaged")} | {
            "used": [skill.id for skill in seen if skill.used],
            "never_used": self.never_used,
            "suggested": [skill.id for skill in seen if skill.suggested],
            "used_unsuggested": [skill.id for skill in seen if skill.unsuggested],
            "skills": list(map(asdict, seen)),
            "others": dict(self.others.most_common()),
        }

    def add(self, turns: Iterable[SkillTurn]) -> None:
        """The turns of one conversation. The hook suggests a skill once, which holds for later turns."""
        suggested: set[str] = set()
        unused: set[str] = set()
        for turn in turns:
            self.prompts += bool(turn.prompt or turn.invoked)
            self.since = min(filter(None, (self.since, turn.time)), default=None)
            self.others.update(turn.others)
            suggested.update(turn.suggested)
            unused.update(turn.suggested)
            for skill_id in turn.suggested:
                self.skills[skill_id].suggested += 1
            for skill in turn.used:
                counts = self.skills[skill.id]
                counts.used += 1
                counts.by_user += skill in turn.invoked
                counts.followed += skill.id in unused
                counts.unsuggested += skill in turn.loaded and skill.id not in suggested
                counts.last_used = max(counts.last_used or "", turn.time) or None
                unused.discard(skill.id)


def read_usage(conversations: Iterable[Conversation], library: Library, since: str = "") -> Usage:
    """`since` is a time in ISO form."""
    usage, reader = Usage({skill.id: SkillUsage(skill.id) for skill in library.skills}), _Reader(library)
    for conversation in conversations:
        usage.damaged += conversation.damaged
        if turns := [turn for turn in reader.turns(conversation) if turn.time >= since]:
            usage.conversations += 1
            usage.add(turns)
    return usage


def labelled_turns(agent: Agent, library: Library) -> Iterator[tuple[SkillTurn, tuple[Skill, ...]]]:
    """What the user typed, with the skills that were then used, if any.

    Turns that used only something outside the library are left out.
    """
    reader = _Reader(library)
    for conversation in open_host(agent).conversations():
        for turn in reader.turns(conversation):
            if turn.prompt and (turn.used or not (turn.others or turn.by_user)):
                yield turn, turn.used


class _Reader:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._seen: set[str] = set()
        self._by_folder: dict[str, list[Skill]] = defaultdict(list)
        for skill in library.skills:
            self._by_folder[os.path.basename(skill.directory)].append(skill)
        self._find = cache(self._skill)

    def turns(self, conversation: Conversation) -> Iterator[SkillTurn]:
        """A turn that a fork copied counts once."""
        follows_use = False
        for turn in conversation.turns:
            read = self._read(turn, conversation, follows_use)
            follows_use |= bool(read.used or read.others)
            if (read.prompt or read.used or read.others or read.suggested) and turn.key not in self._seen:
                self._seen.update(filter(None, [turn.key]))
                yield read

    def _read(self, turn: Turn, conversation: Conversation, follows_use: bool) -> SkillTurn:
        invoked = self._skills(turn.invoked)
        unknown = (name for name in turn.loaded.values() if not self._find(name))
        suggested = self._skills(name for text in turn.added for name in suggested_names(text))
        return SkillTurn(
            *(turn.prompt, conversation.id, conversation.folder, turn.time),
            invoked=invoked,
            loaded=tuple(skill for skill in self._skills(turn.loaded.values()) if skill not in invoked),
            others=tuple(dict.fromkeys(_parts(name)[1] if _is_file(name) else name for name in unknown)),
            suggested=tuple(skill.id for skill in suggested),
            by_user=bool(turn.invoked),
            follows_use=follows_use,
        )

    def _skills(self, references: Iterable[str]) -> tuple[Skill, ...]:
        return tuple(dict.fromkeys(filter(None, map(self._find, references))))

    def _skill(self, reference: str) -> Skill | None:
        if not _is_file(reference):
            if named := self._library.candidates(reference):
                return named[0]
            aliased = self._library.aliased(reference)
            return aliased[0] if len(aliased) == 1 else None
        # A path may be relative, or lie in an earlier version of a plugin.
        parts = _parts(reference)
        return max(
            self._by_folder.get(parts[1], []),
            key=lambda skill: sum(a == b for a, b in zip(parts, _parts(skill.path), strict=False)),
            default=None,
        )


def _is_file(reference: str) -> bool:
    return reference.endswith(("/SKILL.md", "\\SKILL.md"))


def _parts(path: str) -> list[str]:
    """From the file's name upward."""
    return path.replace("\\", "/").split("/")[::-1]
