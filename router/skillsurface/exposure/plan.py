"""Which skills go into `system`, and how. Depends on the library and the settings, never on a task."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

from skillsurface.errors import SettingsError
from skillsurface.exposure.surfaces import Surfaces
from skillsurface.library import Skill
from skillsurface.settings import Mode

DEFAULT_BUDGET = 24_000
RANKED_MODES: tuple[Mode, ...] = ("names", "retrieval", "auto")
"""The modes whose turn holds the router's picks."""
AUTO_SHARE = 4
"""`auto` gives `system` one part in this many of the budget."""

Form = Literal["body", "outline", "pointer", "reminder", "line", "name"]


@dataclass(frozen=True)
class Entry:
    """One skill on one surface, with the text that shows it."""

    skill: Skill
    form: Form
    reason: str
    text: str


@dataclass(frozen=True)
class Materials:
    """What planning needs from outside."""

    surfaces: Surfaces
    count: Callable[[str], int]
    body: Callable[[Skill], str]


@dataclass(frozen=True)
class SystemPlan:
    mode: Mode
    entries: tuple[Entry, ...]
    text: str
    tokens: int
    frame: str
    """The text without its entries."""

    @cached_property
    def forms(self) -> dict[str, Form]:
        return {entry.skill.id: entry.form for entry in self.entries}


@dataclass(frozen=True)
class SentSystem:
    """A `system` that a conversation has already, and so must keep."""

    text: str
    mode: Mode


def plan_system(
    skills: Sequence[Skill],
    mode: Mode,
    budget: int | None,
    materials: Materials,
    why_set_aside: Callable[[Skill], str | None],
) -> SystemPlan:
    """The plan for `mode`, or the `retrieval` plan where that does not fit."""
    candidates: tuple[Mode, ...] = () if mode == "retrieval" else (mode,)
    limit = budget or (DEFAULT_BUDGET if mode in RANKED_MODES else None)
    if mode == "auto":
        candidates, limit = (
            ("all-on", "default", "all-off", "names"),
            (budget or DEFAULT_BUDGET) // AUTO_SHARE,
        )

    def is_shown(skill: Skill) -> bool:
        """The modes without a router show every skill, even an archived one."""
        return mode not in RANKED_MODES or skill.pinned or not why_set_aside(skill)

    for candidate in candidates:
        entries = _entries(filter(is_shown, skills), candidate, materials)
        if plan := _within(limit, candidate, entries, materials):
            return plan
    return _retrieval_plan(skills, budget or DEFAULT_BUDGET, materials)


def _entries(skills: Iterable[Skill], mode: Mode, materials: Materials) -> Iterator[Entry]:
    for skill in skills:
        if skill.pinned and not skill.hidden:
            inline, reason = True, "pinned"
        elif mode == "retrieval" or not skill.routable:
            continue
        elif mode == "names":
            yield Entry(skill, "name", "every skill is named", materials.surfaces.name(skill))
            continue
        elif mode == "default":
            inline, reason = skill.autoload, f"autoload is {'on' if skill.autoload else 'off'}"
        else:
            inline = mode == "all-on"
            reason = f"{mode} {'inlines' if inline else 'lists'} every skill"
        if inline:
            yield Entry(skill, "body", reason, materials.surfaces.inline(skill, materials.body(skill)))
        else:
            yield Entry(skill, "line", reason, materials.surfaces.line(skill))


def _within(
    limit: int | None, mode: Mode, entries: Iterator[Entry], materials: Materials
) -> SystemPlan | None:
    """Gives up as soon as the text is over the limit, so that a huge library is never read whole."""
    taken: list[Entry] = []
    characters, checkpoint = 0, 5 * (limit or 0)
    for entry in entries:
        taken.append(entry)
        characters += len(entry.text)
        if limit is not None and characters > checkpoint:
            if _assemble(mode, taken, materials).tokens > limit:
                return None
            checkpoint = 2 * characters
    plan = _assemble(mode, taken, materials)
    return plan if limit is None or plan.tokens <= limit else None


def _retrieval_plan(skills: Sequence[Skill], budget: int, materials: Materials) -> SystemPlan:
    pins = list(_entries(skills, "retrieval", materials))
    bare = _assemble("retrieval", pins, materials)
    if bare.tokens > budget:
        names = ", ".join(entry.skill.id for entry in pins)
        raise SettingsError(
            f"The pinned skills ({names}) take {bare.tokens:,} tokens, over the budget of {budget:,}. "
            "Raise the budget, or unpin one."
        )
    # On a tiny budget, room to name a pick matters more than advice on searching.
    advised = _assemble("retrieval", pins, materials, searchable=True)
    return advised if advised.tokens - bare.tokens <= (budget - bare.tokens) // 2 else bare


def _assemble(
    mode: Mode, entries: Sequence[Entry], materials: Materials, *, searchable: bool = False
) -> SystemPlan:
    groups = [[entry for entry in entries if entry.form == form] for form in ("body", "line", "name")]
    text, frame = render(partial(materials.surfaces.system, searchable=searchable), groups)
    return SystemPlan(mode, tuple(entries), text, materials.count(text), frame)


def render(part: Callable[..., str], groups: Sequence[Sequence[Entry]]) -> tuple[str, str]:
    """One part of a prompt, from the entries for each of its arguments; and its bare frame."""
    texts = [[entry.text for entry in group] for group in groups]
    return part(*texts), part(*([""] * bool(group) for group in groups))
