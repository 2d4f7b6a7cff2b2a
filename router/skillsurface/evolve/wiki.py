"""The second layer: what the traces have taught. It is never rolled back.

`history.jsonl` holds every revision of every pattern, and the pages are drawn from it.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from skillsurface.errors import InputError
from skillsurface.library import one_line
from skillsurface.tasks import Journal, read_records
from skillsurface.textfiles import write_text

MAX_INDEXED = 60
MAX_CITED = 30
_PATTERN_ID = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9-]{0,79}")


class Rejected(InputError):
    """A role's output that cannot be used. It is logged, and the run goes on."""


@dataclass(frozen=True)
class Pattern:
    id: str
    kind: Literal["failure", "strategy"]
    title: str
    lesson: str
    tasks: str
    """The kind of task that it applies to."""
    traces: tuple[str, ...]
    models: tuple[str, ...] = ()
    """The executors that it was seen on."""
    skills: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    round: int = 0

    @property
    def line(self) -> str:
        scope = one_line(f"{self.kind}; {self.tasks}; {', '.join(self.models)}")
        return f"- [{self.id}](patterns/{self.id}.md): {one_line(self.title)} ({scope})"


class Wiki:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._journal = Journal(folder / "history.jsonl")
        self._revisions: dict[str, list[Pattern]] = {}
        self._successors: dict[str, str] = {}
        for pattern in read_records(self._journal, Pattern):
            self._note(pattern)

    def get(self, pattern_id: str) -> Pattern | None:
        return self._revisions[pattern_id][-1] if pattern_id in self._revisions else None

    @property
    def current(self) -> list[Pattern]:
        """The patterns that nothing supersedes, the latest revised first."""
        latest = (found[-1] for key, found in self._revisions.items() if key not in self._successors)
        return sorted(latest, key=lambda pattern: (-pattern.round, pattern.id))

    def check(self, pattern: Pattern, issued: Container[str]) -> None:
        if not _PATTERN_ID.fullmatch(pattern.id):
            raise Rejected(f"The pattern id {pattern.id[:80]!r} is not lower-case words joined by hyphens.")
        if not pattern.traces:
            raise Rejected(f"The pattern {pattern.id} cites no trace.")
        if invented := [trace for trace in pattern.traces if trace not in issued]:
            raise Rejected(f"The pattern {pattern.id} cites {invented[0][:40]!r}, which is no trace's id.")
        if unknown := [old for old in pattern.supersedes if old == pattern.id or not self.get(old)]:
            raise Rejected(
                f"The pattern {pattern.id} cannot supersede {unknown[0][:80]!r}: no such other pattern."
            )

    def revise(self, pattern: Pattern) -> None:
        """Add a checked pattern, or a revision of one, which keeps the earlier evidence."""
        if earlier := self.get(pattern.id):
            pattern = replace(
                pattern,
                traces=tuple(dict.fromkeys(earlier.traces + pattern.traces))[-MAX_CITED:],
                models=tuple(dict.fromkeys(earlier.models + pattern.models)),
            )
        self._journal.append(asdict(pattern))
        self._note(pattern)
        self.draw([pattern.id, *pattern.supersedes])

    def draw(self, pattern_ids: Sequence[str] | None = None) -> None:
        """Write the index and these pages; by default, all."""
        for pattern_id in self._revisions if pattern_ids is None else pattern_ids:
            write_text(self.folder / "patterns" / f"{pattern_id}.md", self.page(pattern_id))
        write_text(self.folder / "index.md", self.index())

    def index(self) -> str:
        current = self.current
        lines = [pattern.line for pattern in current[:MAX_INDEXED]] or ["None yet."]
        if older := len(current[MAX_INDEXED:]):
            lines.append(f"\n{older} older ones are in patterns/.")
        return "\n".join(["# Patterns", "", *lines, ""])

    def page(self, pattern_id: str) -> str:
        revisions = self._revisions[pattern_id]
        pattern = revisions[-1]
        successor = self._successors.get(pattern_id)
        facts = {
            "Kind": pattern.kind,
            "Models": ", ".join(pattern.models),
            "Tasks": pattern.tasks,
            "Skills": ", ".join(pattern.skills),
            "Traces": ", ".join(pattern.traces),
            "Revised in rounds": ", ".join(str(revision.round) for revision in revisions),
            "Superseded by": f"[{successor}]({successor}.md)" if successor else "",
        }
        listed = [f"- {name}: {one_line(value)}" for name, value in facts.items() if value]
        return "\n".join([f"# {one_line(pattern.title)}", "", *listed, "", pattern.lesson, ""])

    def _note(self, pattern: Pattern) -> None:
        self._revisions.setdefault(pattern.id, []).append(pattern)
        self._successors.pop(pattern.id, None)
        self._successors |= dict.fromkeys(pattern.supersedes, pattern.id)
