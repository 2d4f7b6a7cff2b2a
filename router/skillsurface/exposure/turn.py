"""Which skills go into `turn`, and how much of each, in the room that `system` left."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from skillsurface.errors import StoreError
from skillsurface.exposure.plan import Entry, Materials, SystemPlan, render
from skillsurface.exposure.surfaces import headings
from skillsurface.library import Skill

_MAX_HEADINGS = 64


class Pick(NamedTuple):
    skill: Skill
    reason: str
    inline: bool = False
    """Whether the router is sure enough of it to spend its body."""


@dataclass(frozen=True)
class Wanted:
    """What one task calls for, most wanted first."""

    named: Sequence[Skill] = ()
    picks: Sequence[Pick] = ()
    loaded: Collection[str] = ()


@dataclass
class TurnPlan:
    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    text: str = ""
    tokens: int = 0
    frame: str = ""


def plan_turn(wanted: Wanted, system: SystemPlan, budget: int | None, materials: Materials) -> TurnPlan:
    """Adds up remembered counts of the pieces; if the whole proves larger, counts the whole at each step."""
    room = None if budget is None else budget - system.tokens
    plan = _Filler(wanted, system, room, materials, exact=False).fill()
    plan.tokens = materials.count(plan.text)
    if room is None or plan.tokens <= room:
        return plan
    return _Filler(wanted, system, room, materials, exact=True).fill()


@dataclass
class _Filler:
    wanted: Wanted
    system: SystemPlan
    room: int | None
    materials: Materials
    exact: bool
    plan: TurnPlan = field(default_factory=TurnPlan)

    def fill(self) -> TurnPlan:
        named = self.wanted.named
        for position, skill in enumerate(named, 1):
            self._present(Pick(skill, "named in the task", inline=True), reserve=named[position:])
        bodies_allowed = True
        for pick in self.wanted.picks:
            if pick.inline and not bodies_allowed:
                # A weaker pick's body must not outshine a stronger pick that did not fit.
                self._present(Pick(pick.skill, f"{pick.reason}; a stronger pick's body is not shown"))
            elif not self._present(pick) and pick.inline:
                bodies_allowed = False
        return self.plan

    def _present(self, pick: Pick, reserve: Sequence[Skill] = ()) -> bool:
        """Add the fullest form that leaves room to point at `reserve`. True if the model has the body."""
        skill, reason, surfaces = pick.skill, pick.reason, self.materials.surfaces
        if skill.id in self.wanted.loaded or self.system.forms.get(skill.id) == "body":
            where = "loaded" if skill.id in self.wanted.loaded else "inline in the system prompt"
            self._add(Entry(skill, "reminder", f"{reason}; already {where}", surfaces.reminder(skill)))
            return True
        spare = sum(self.materials.count(surfaces.pointer(other)) + 1 for other in reserve)
        for entry in self._inline_forms(skill, reason) if pick.inline else self._listed_forms(skill, reason):
            if self._add(entry, spare if entry.form != "pointer" else 0):
                return entry.form == "body"
        self.plan.notes.append(
            f"{skill.id} ({reason}) does not fit the budget, even by name. Raise the budget."
        )
        return False

    def _add(self, entry: Entry, spare: int = 0) -> bool:
        entries = [*self.plan.entries, entry]
        text, frame = render(self.materials.surfaces.turn, self._grouped(entries))
        count = self.materials.count
        tokens = count(text) if self.exact else count(frame) + sum(count(shown.text) for shown in entries)
        if self.room is not None and tokens + spare > self.room and not self.exact:
            tokens = count(text)  # the pieces may add up to more than the whole
        if self.room is not None and tokens + spare > self.room:
            return False
        self.plan = replace(self.plan, entries=entries, text=text, tokens=tokens, frame=frame)
        return True

    def _grouped(self, entries: Iterable[Entry]) -> list[list[Entry]]:
        """As `Surfaces.turn` takes them."""
        asked, sections, lines, names = groups = [list[Entry]() for _ in range(4)]
        for entry in entries:
            suggested = {"line": lines, "name": names}.get(entry.form, sections)
            (asked if entry.skill in self.wanted.named else suggested).append(entry)
        return groups

    def _listed_forms(self, skill: Skill, reason: str) -> Iterator[Entry]:
        surfaces = self.materials.surfaces
        if self.system.forms.get(skill.id) == "line":
            why = "the system prompt has its description"
        else:
            yield Entry(skill, "line", reason, surfaces.line(skill))
            why = "its description does not fit the budget"
        yield Entry(skill, "name", f"{reason}; {why}", surfaces.name(skill))

    def _inline_forms(self, skill: Skill, reason: str) -> Iterator[Entry]:
        surfaces = self.materials.surfaces
        why = "its body does not fit the budget"
        sections: list[str] = []
        try:
            body = self.materials.body(skill)
        except StoreError as error:
            why = "its body cannot be read just now"
            self.plan.notes.append(str(error))
        else:
            yield Entry(skill, "body", reason, surfaces.inline(skill, body))
            sections = headings(body)
        for shown in dict.fromkeys(min(len(sections), most) for most in (_MAX_HEADINGS, 16, 4, 0)):
            yield Entry(skill, "outline", f"{reason}; {why}", surfaces.outline(skill, sections, shown))
        yield Entry(skill, "pointer", f"{reason}; {why}", surfaces.pointer(skill))
