"""One trial of one task in one arm, and how it is scored."""

from dataclasses import dataclass
from typing import NamedTuple, get_args

from skillsurface.ablation.arms import SETUPS, Arm
from skillsurface.evaluation import Outcome, outcome_of
from skillsurface.planner import Trace
from skillsurface.tasks import Task

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
UNSCORED: tuple[Outcome, ...] = ("declined", "error")
"""The provider's doing, and so neither a hit nor a miss."""

MEANINGS: dict[Outcome, str] = {
    "correct": "chose a gold skill, or rightly chose none",
    "misroute": "needed a skill and chose another",
    "discovery_failure": "needed a skill and ended without one",
    "false_fire": "chose a skill that the task does not call for",
    "undecided": "needed no skill, and ran out of turns before saying so",
    "declined": "the reply was refused or cut off; not scored",
    "error": "the provider failed; not scored, and tried again on resuming",
}

PROXY_NOTE = (
    "The planner is the offline stand-in, a proxy for a model. It shares its scorer with "
    "retrieval, which favours the arms that use it, and it has no timings, steps or usage. "
    "Give --model to measure a real planner."
)
SELECTION_NOTE = "No skill's script was run, so latency, usage and tool calls cover selection only."
AGENT_NOTE = (
    "The agent ran with its own instructions and skills in an empty folder, and could only read. Its choice "
    "is the first skill that it opened. Its list of skills is estimated, and its usage covers the whole run."
)


class CellKey(NamedTuple):
    arm: str
    task: str
    trial: int


@dataclass(frozen=True)
class Cell:
    arm: Arm
    task: Task
    trial: int
    trace: Trace
    first: bool = False
    """Whether this process had not yet sent the cell's system prompt."""

    @property
    def key(self) -> CellKey:
        return CellKey(self.arm.name, self.task.id, self.trial)

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.task, self.trace)


def scope_note(arm: Arm, *, proxy: bool) -> str:
    """What a cell's figures cover."""
    return PROXY_NOTE if proxy else AGENT_NOTE if arm.mode in SETUPS else SELECTION_NOTE
