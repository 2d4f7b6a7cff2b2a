"""Each round's progress, saved step by step so that a killed run resumes, and the pages that tell of it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from skillsurface.evolve.workspace import Workspace
from skillsurface.library import one_line
from skillsurface.tasks import read_records

GateResult = Literal["accepted", "rejected", "invalid", "repeated", "nothing"]


@dataclass(frozen=True)
class Round:
    number: int
    step: Literal["read", "proposed", "done"] = "read"
    training: float = 0.0
    """The share of training tasks that were right."""
    read: tuple[str, ...] = ()
    """The tasks in the maintainer's sample."""
    notes: tuple[str, ...] = ()
    """What became of the maintainer's updates."""
    skill: str = ""
    file: str = ""
    """The SKILL.md, relative to `skills/`."""
    summary: str = ""
    patterns: tuple[str, ...] = ()
    diff: str = ""
    fingerprint: str = ""
    best: float | None = None
    """The validation score to beat."""
    score: float | None = None
    verdict: GateResult | None = None
    reason: str = ""
    model: str = ""
    """The executor that validated it."""

    @property
    def outcome(self) -> str:
        scores = f" ({self.best:.4f} to {self.score:.4f})" if self.score is not None else ""
        return one_line(f"{self.verdict}{scores}. {self.reason}")

    @property
    def line(self) -> str:
        subject = f"{self.skill}: {self.summary} -> " if self.skill else ""
        return one_line(f"Round {self.number}: {subject}{self.outcome}")


class Ledger:
    """`rounds.jsonl`. The last line about a round is its state."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._journal = workspace, workspace.journal("rounds")
        self._rounds = {entry.number: entry for entry in read_records(self._journal, Round)}

    @property
    def done(self) -> list[Round]:
        return [entry for entry in self._rounds.values() if entry.step == "done"]

    @property
    def accepted(self) -> list[Round]:
        return [entry for entry in self.done if entry.verdict == "accepted"]

    @property
    def unfinished(self) -> Round | None:
        return next((entry for entry in self._rounds.values() if entry.step != "done"), None)

    def roll_back_unjudged(self) -> None:
        """A round that was killed in the gate may have left its change in the working copy."""
        if (entry := self.unfinished) and entry.step == "proposed":
            self._workspace.roll_back(entry.number, entry.file)

    def save(self, entry: Round) -> Round:
        self._journal.append(asdict(entry))
        self._rounds[entry.number] = entry
        return entry


def log_page(rounds: Iterable[Round]) -> str:
    lines = ["# Log"]
    for entry in rounds:
        lines += ["", f"## Round {entry.number}", "", f"- Training tasks right: {entry.training:.1%}"]
        lines += [f"- {one_line(note)}" for note in entry.notes]
        lines.append(one_line(f"- Proposal{f' for {entry.skill}' if entry.skill else ''}: {entry.outcome}"))
    return "\n".join([*lines, ""])


def impact_page(rounds: Iterable[Round]) -> str:
    return "\n\n".join(["# Skill impact", *map(impact_entry, rounds)]) + "\n"


def impact_entry(entry: Round) -> str:
    facts = {
        "Change": entry.summary,
        "Patterns": ", ".join(entry.patterns),
        "Validated on": entry.model if entry.score is not None else "",
        "Verdict": entry.outcome,
    }
    lines = [one_line(f"## Round {entry.number}: {entry.skill or 'no change'}"), ""]
    lines += [f"- {name}: {one_line(value)}" for name, value in facts.items() if value]
    if entry.diff:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", entry.diff))])
        lines += ["", f"{fence}diff", entry.diff, fence]
    return "\n".join(lines)


def purpose_page(accepted: Sequence[Round], to_wiki: str) -> str:
    """Why a skill is as it is. `to_wiki` is the way from its folder to the wiki."""
    lines = [one_line(f"# Why {accepted[-1].skill} changed")]
    for entry in accepted:
        lines += ["", f"## Round {entry.number}", "", one_line(entry.summary), ""]
        lines.append(f"- Validated on {entry.model}: {entry.best:.4f} to {entry.score:.4f}")
        lines += [f"- Pattern: [{name}]({to_wiki}/patterns/{name}.md)" for name in entry.patterns]
    return "\n".join([*lines, ""])
