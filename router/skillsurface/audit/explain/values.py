"""What `explain` answers."""

from dataclasses import dataclass, field
from typing import Any, Literal

from skillsurface.audit.words import SharedWord
from skillsurface.exposure import Prompt, Shown

Stage = Literal[
    "did-not-parse",
    "switched-off",
    "shadowed",
    "hidden",
    "manual-only",
    "withheld",
    "outranked",
    "below-threshold",
    "out-of-budget",
    "listed",
    "selected",
]
"""Where the skill was stopped, in the order of the stages. `selected` means that nothing stopped it."""

Cause = Literal[
    Stage, "set-aside", "forbidden", "notification", "feedback", "taught", "copy", "later-pick", "unsure"
]
"""What stopped it there. It is the stage's own name unless there is more to say."""

MAX_WORDS = 8


@dataclass(frozen=True)
class SkillScore:
    """How one skill fared in the ranking."""

    id: str
    rank: int | None
    """None if it is not in the first hundred."""
    score: float
    confidence: float
    signals: dict[str, float]
    words: tuple[SharedWord, ...]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "score": round(self.score, 4),
            "confidence": round(self.confidence, 4),
            "signals": {name: round(part, 4) for name, part in self.signals.items()},
            "words": [word.to_json() for word in self.words[:MAX_WORDS]],
        }


@dataclass(frozen=True)
class Thresholds:
    """Each is None for a skill that never reached the ranking."""

    chance_of_any: float | None = None
    list_confidence: float | None = None
    inline_confidence: float | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "chance_of_any": self.chance_of_any and round(self.chance_of_any, 4),
            "threshold": self.list_confidence,
            "inline_threshold": self.inline_confidence,
        }


@dataclass(frozen=True)
class Explanation:
    skill: str
    path: str
    stage: Stage
    message: str
    fix: str | None = None
    cause: Cause | None = None
    """None if the stage says it all."""
    score: SkillScore | None = None
    """None if the skill never reached the ranking."""
    rivals: tuple[SkillScore, ...] = ()
    """The best of those that rank above it."""
    thresholds: Thresholds = Thresholds()
    notes: tuple[str, ...] = ()
    prompt: Prompt | None = field(default=None, repr=False)

    @property
    def shown(self) -> Shown | None:
        entries = self.prompt.skills if self.prompt else ()
        return next((entry for entry in entries if entry.id == self.skill), None)

    def to_json(self) -> dict[str, Any]:
        return {
            "skill": self.skill,
            "path": self.path,
            "stage": self.stage,
            "cause": self.cause or self.stage,
            "message": self.message,
            "fix": self.fix,
            "standing": self.score and self.score.to_json(),
            "rivals": [rival.to_json() for rival in self.rivals],
            **self.thresholds.to_json(),
            "surface": self.shown and self.shown.surface,
            **_setting(self.prompt),
            "notes": list(self.notes),
        }


@dataclass(frozen=True)
class Overview:
    """Why each pick fired, or why none did."""

    message: str
    picks: tuple[Explanation, ...]
    closest: tuple[SkillScore, ...]
    """The best candidates, if there is no pick."""
    thresholds: Thresholds
    prompt: Prompt = field(repr=False)
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "message": self.message,
            "picks": [pick.to_json() for pick in self.picks],
            "closest": [score.to_json() for score in self.closest],
            **self.thresholds.to_json(),
            **_setting(self.prompt),
            "notes": list(self.notes),
        }


def _setting(prompt: Prompt | None) -> dict[str, Any]:
    return {key: prompt and getattr(prompt, key) for key in ("mode", "budget", "library_version")}
