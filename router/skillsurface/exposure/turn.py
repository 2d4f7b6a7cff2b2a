"""Which skills go into `turn`, and how much of each, in the room that `system` left."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from skillsurface.errors import StoreError
from skillsurface.exposure.plan import Entry, Materials, SystemPlan, render
from skillsurface.exposure.surfaces import headings
from skillsurface.library import Skill

_MAX_HEADINGS = 64


@dataclass(frozen=True)
class Wanted:
    """What one task calls for, most wanted first."""

    named: Sequence[Skill] = ()
    picks: Sequence[Skill] = ()
    runners_up: Sequence[Skill] = ()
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
    plan = _fill(wanted, _Filler(system, wanted.loaded, room, materials, exact=False))
    plan.tokens = materials.count(plan.text)
    if room is None or plan.tokens <= room:
        return plan
    return _fill(wanted, _Filler(system, wanted.loaded, room, materials, exact=True))


def _fill(wanted: Wanted, filler: "_Filler") -> TurnPlan:
    named = {skill.id for skill in wanted.named}
    for position, skill in enumerate(wanted.named):
        filler.present(skill, "named in the task", reserve=wanted.named[position + 1 :])
    bodies_allowed = True
    for position, skill in enumerate(wanted.picks, 1):
        if skill.id not in named:
            shown_whole = filler.present(skill, f"the router's pick {position}", whole=bodies_allowed)
            # A weaker pick's body must not outshine a stronger pick that did not fit.
            bodies_allowed = bodies_allowed and shown_whole
    for skill in wanted.runners_up:
        if not (
            skill.id in named
            or filler.system.forms.get(skill.id, "name") != "name"
            or skill.id in wanted.loaded
        ):
            filler.add(Entry(skill, "line", "a runner-up", filler.materials.surfaces.line(skill)))
    return filler.plan


@dataclass
class _Filler:
    system: SystemPlan
    loaded: Collection[str]
    room: int | None
    materials: Materials
    exact: bool
    plan: TurnPlan = field(default_factory=TurnPlan)

    def present(
        self, skill: Skill, reason: str, *, whole: bool = True, reserve: Sequence[Skill] = ()
    ) -> bool:
        """Add the fullest form that leaves room to point at `reserve`. True if the model has the body."""
        surfaces = self.materials.surfaces
        if skill.id in self.loaded or self.system.forms.get(skill.id) == "body":
            where = "already loaded" if skill.id in self.loaded else "already inline in the system prompt"
            self.add(Entry(skill, "reminder", f"{reason}; {where}", surfaces.reminder(skill)))
            return True
        spare = sum(self.materials.count(surfaces.pointer(other)) + 1 for other in reserve)
        for entry in self._forms(skill, reason, whole):
            if self.add(entry, spare if entry.form != "pointer" else 0):
                return entry.form == "body"
        self.plan.notes.append(
            f"{skill.id} ({reason}) does not fit the budget, even by name. Raise --budget."
        )
        return False

    def add(self, entry: Entry, spare: int = 0) -> bool:
        entries = [*self.plan.entries, entry]
        groups = [[shown for shown in entries if (shown.form == "line") == lines] for lines in (False, True)]
        text, frame = render(self.materials.surfaces.turn, groups)
        count = self.materials.count
        tokens = count(text) if self.exact else count(frame) + sum(count(shown.text) for shown in entries)
        if self.room is not None and tokens + spare > self.room and not self.exact:
            tokens = count(text)  # the pieces may add up to more than the whole
        if self.room is not None and tokens + spare > self.room:
            return False
        self.plan = replace(self.plan, entries=entries, text=text, tokens=tokens, frame=frame)
        return True

    def _forms(self, skill: Skill, reason: str, whole: bool) -> Iterator[Entry]:
        surfaces = self.materials.surfaces
        why = "its body does not fit the budget" if whole else "a stronger pick's body is not shown"
        sections: list[str] = []
        try:
            body = self.materials.body(skill)
        except StoreError as error:
            why = "its body cannot be read just now"
            self.plan.notes.append(str(error))
        else:
            if whole:
                yield Entry(skill, "body", reason, surfaces.inline(skill, body))
            sections = headings(body)
        for shown in dict.fromkeys(min(len(sections), most) for most in (_MAX_HEADINGS, 16, 4, 0)):
            yield Entry(skill, "outline", f"{reason}; {why}", surfaces.outline(skill, sections, shown))
        yield Entry(skill, "pointer", f"{reason}; {why}", surfaces.pointer(skill))
