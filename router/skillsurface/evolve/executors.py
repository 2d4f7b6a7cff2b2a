"""Executors do tasks with the skills. Each is handed a Router and a task, and so never sees the wiki."""

import math
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from skillsurface.errors import ProviderError
from skillsurface.evaluation import outcome_of
from skillsurface.evolve.commands import Command
from skillsurface.evolve.judge import Judge, expectation
from skillsurface.evolve.raw import RawTrace
from skillsurface.evolve.workspace import PURPOSE, copy_skills
from skillsurface.exposure import Prompt
from skillsurface.models import ChatModel, Message, ToolCall, ToolResult, ToolResults, UserMessage
from skillsurface.planner import DEFAULT_MAX_TURNS, ModelPlanner, Trace, as_tool
from skillsurface.router import Router
from skillsurface.tasks import Task
from skillsurface.tools import SPECS, SkillTools

_ROLE = "Do the user's task, following any skill that applies. Reply with the result alone."
_SHOWN_RANKS = 5
_SCORED_RANKS = 30
_TEMPERATURE = 0.3


class Executor(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def is_free(self) -> bool:
        """Whether it costs nothing, and always does the same with the same library."""

    def run(self, router: Router, task: Task) -> RawTrace:
        """Raises ProviderError for a failure that says nothing about the skills."""


class RouterExecutor:
    """Routing, by the router's own first pick over the whole library."""

    name = "router"
    is_free = True

    def run(self, router: Router, task: Task) -> RawTrace:
        ranking = router.rank(task.prompt, top=_SCORED_RANKS)
        choice = ranking.selected[0] if ranking.selected else None
        passed = task.accepts(choice)
        scores = {match.id: match.score for match in ranking.ranked}
        # One edit flips few picks, so a gate on those alone would turn down most real gains.
        score = _gold_share(task, scores) if task.gold and choice else float(passed)
        ranks = ", ".join(f"{skill} {score:.2f}" for skill, score in list(scores.items())[:_SHOWN_RANKS])
        return replace(_trace(task, self.name, passed), score=score, choice=choice, remark=f"Ranked: {ranks}")


@dataclass(frozen=True)
class PlannerExecutor:
    """Routing, by the skill that a model commits to."""

    model: ChatModel
    is_free = False

    @property
    def name(self) -> str:
        return self.model.name

    def run(self, router: Router, task: Task) -> RawTrace:
        planned = ModelPlanner(self.model, router).plan(router.prompt(task.prompt), task.prompt)
        if planned.error:
            raise ProviderError(planned.error)
        return from_planner(task, planned)


@dataclass(frozen=True)
class ModelExecutor:
    """Outcome, by a model that is given the router's prompt and the tools to load more."""

    model: ChatModel
    judge: Judge
    is_free = False

    @property
    def name(self) -> str:
        return self.model.name

    def run(self, router: Router, task: Task) -> RawTrace:
        prompt = router.prompt(task.prompt)
        inline = [router.library.get(shown.id) for shown in prompt.skills if shown.surface == "inline"]
        # Small models call tools for no reason, so there are none unless something is left to load.
        complete = len(inline) == len(router.library.skills) and not any(
            skill.references or skill.templates or skill.assets for skill in inline
        )
        offered = [] if complete else [as_tool(spec) for spec in SPECS]
        tools = SkillTools(router, named=[shown.id for shown in prompt.skills])
        messages: list[Message] = [UserMessage(prompt.message)]
        steps: list[dict[str, Any]] = []
        for _ in range(DEFAULT_MAX_TURNS):
            reply = self.model.chat(f"{_ROLE}\n\n{prompt.system}".strip(), messages, offered)
            if not reply.tool_calls:
                break
            results = [_answer(tools, call) for call in reply.tool_calls]
            messages = [*messages, reply, ToolResults(tuple(results))]
            answered = zip(reply.tool_calls, results, strict=True)
            calls = [{"name": c.name, "arguments": dict(c.arguments), "result": r.text} for c, r in answered]
            steps.append({"text": reply.text, "calls": calls})
        passed, remark = self.judge.judge(task, reply.text, refused=reply.stop == "refusal")
        trace = _outcome(task, self.name, passed, prompt)
        return replace(trace, output=reply.text, remark=remark, steps=tuple(steps))


@dataclass(frozen=True)
class AgentExecutor:
    """Outcome, by the user's agent. It starts in a scratch folder that holds only a copy of the skills."""

    command: Command
    judge: Judge
    name: str = "agent"
    is_free = False

    def run(self, router: Router, task: Task) -> RawTrace:
        prompt = router.prompt(task.prompt)
        skills = [skill for skill in router.library.skills if not skill.hidden]
        with tempfile.TemporaryDirectory(prefix="skillsurface-", ignore_cleanup_errors=True) as scratch:
            copy = Path(scratch, "skills")
            sources = copy_skills(skills, router.settings.skills, copy, without=[PURPOSE])
            text = "\n\n".join(filter(None, (prompt.system, prompt.message)))
            for file, source in sorted(sources.items(), key=lambda entry: -len(entry[1])):
                text = text.replace(str(Path(source).parent), str((copy / file).parent))
            finished = self.command.run(
                text, Path(scratch), {"SKILLSURFACE_SKILLS": str(copy), "PWD": scratch}
            )
            if finished.status not in (0, None):
                raise ProviderError(
                    f"--agent failed with status {finished.status} on the task {task.id!r}. "
                    f"{finished.stderr[-300:]}"
                )
            passed, remark = False, f"The agent did not finish in {self.command.timeout:g} seconds."
            if finished.status is not None:
                passed, remark = self.judge.judge(task, finished.stdout, folder=Path(scratch))
        steps = ({"stderr": finished.stderr},) if finished.stderr else ()
        trace = _outcome(task, self.name, passed, prompt)
        return replace(trace, output=finished.stdout, remark=remark, steps=steps)


def from_planner(task: Task, planned: Trace) -> RawTrace:
    steps = tuple(
        {"text": step.text, "calls": [asdict(call) for call in step.calls]} for step in planned.steps
    )
    trace = _trace(task, planned.planner, outcome_of(task, planned) == "correct")
    return replace(trace, choice=planned.choice, remark=f"Ending: {planned.ending}", steps=steps)


def _trace(task: Task, model: str, passed: bool) -> RawTrace:
    return RawTrace(task.id, task.prompt, model, passed, float(passed), task.gold, task.avoid)


def _outcome(task: Task, model: str, passed: bool, prompt: Prompt) -> RawTrace:
    """With the router's pick, which in a large library is how the proposer finds the skill concerned."""
    choice = prompt.selected[0] if prompt.selected else None
    return replace(_trace(task, model, passed), expected=expectation(task), choice=choice)


def _gold_share(task: Task, scores: dict[str, float]) -> float:
    """The gold skills' part of a softmax over the ranking, whatever the scale of its scores."""
    best = max(scores.values(), default=0.0)
    if best <= 0:
        return 0.0
    weights = {skill: math.exp((score / best - 1) / _TEMPERATURE) for skill, score in scores.items()}
    return sum(weights.get(skill, 0.0) for skill in task.gold) / sum(weights.values())


def _answer(tools: SkillTools, call: ToolCall) -> ToolResult:
    if call.error:
        return ToolResult(call.id, call.error, is_error=True)
    return ToolResult(call.id, *tools.call(call.name, call.arguments))
