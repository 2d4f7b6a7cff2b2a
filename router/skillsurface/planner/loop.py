"""A model's tool loop: it may search, load skills and read their files, until it commits to one or none."""

from dataclasses import dataclass, field, replace
from typing import Protocol

from skillsurface.errors import InputError, NotFoundError, ProviderError, SettingsError
from skillsurface.exposure import Prompt
from skillsurface.models import (
    ChatModel,
    FatalProviderError,
    Message,
    Reply,
    ToolCall,
    ToolResult,
    ToolResults,
    UserMessage,
)
from skillsurface.planner.prompts import (
    CHOOSE,
    REMINDER,
    REPEATED,
    PlannerPrompt,
    how_to_choose,
    opening_prompt,
)
from skillsurface.planner.trace import Call, Ending, Step, Trace
from skillsurface.request import find_mentions
from skillsurface.retrieval.ranking import Ranking
from skillsurface.tools import LOAD, SkillFinder, SkillTools, ToolOutput

DEFAULT_MAX_TURNS = 6
MAX_REPLY_TOKENS = 1024
MAX_THINKING_TOKENS = 8192


class Planner(Protocol):
    """Safe to share between threads."""

    @property
    def name(self) -> str: ...

    @property
    def is_proxy(self) -> bool: ...

    def plan(self, prompt: Prompt, task: str) -> Trace:
        """A provider's failure is recorded in the trace, not raised, so the tokens paid for are kept."""


@dataclass(frozen=True)
class ModelPlanner:
    model: ChatModel
    router: SkillFinder
    max_turns: int = DEFAULT_MAX_TURNS
    shortlist: bool = False
    """Whether a prompt's skills are the only candidates, so that there is nothing to search for."""
    is_proxy = False

    def __post_init__(self) -> None:
        if self.max_turns < 1:
            raise SettingsError(f"The planner needs at least one turn, not {self.max_turns}.")

    @property
    def name(self) -> str:
        return self.model.name

    def opening_prompt(self, prompt: Prompt, task: str) -> PlannerPrompt:
        """The first request that `plan` would send."""
        return opening_prompt(prompt, task, self.router.library, shortlist=self.shortlist)

    def plan(self, prompt: Prompt, task: str) -> Trace:
        opening = self.opening_prompt(prompt, task)
        handler = _ToolHandler(self.router, opening, [skill.id for skill in prompt.skills])
        steps: list[Step] = []
        failure = None
        try:
            ending = self._converse(opening, handler, steps)
        except ProviderError as error:
            ending, failure = "error", error
        return Trace(
            task=task,
            planner=self.name,
            choice=handler.choice,
            ending=ending,
            steps=tuple(steps),
            loaded=tuple(dict.fromkeys(handler.tools.loaded)),
            seen=handler.seen,
            error=str(failure) if failure else None,
            fatal=isinstance(failure, FatalProviderError),
        )

    def _converse(self, opening: PlannerPrompt, handler: "_ToolHandler", steps: list[Step]) -> Ending:
        messages: list[Message] = [UserMessage(opening.message)]
        room = MAX_REPLY_TOKENS
        for turns_left in reversed(range(self.max_turns)):
            reply = self.model.chat(
                opening.system, messages, opening.tools, max_tokens=room, require_tool=True
            )
            if reply.stop == "truncated" and reply.thought:
                room = MAX_THINKING_TOKENS
            asked = reply.tool_calls or handler.commands_in(reply)
            calls = [Call(call.name, call.arguments, *handler.answer(call)) for call in asked]
            if turns_left == 1 and calls and not handler.committed and REMINDER not in calls[-1].result:
                calls[-1] = replace(calls[-1], result=f"{calls[-1].result}\n\n{REMINDER}")
            steps.append(
                Step(reply.text, tuple(calls), reply.stop, reply.usage, reply.seconds, reply.attempts)
            )
            if ending := "committed" if handler.committed else _given_up(steps, turns_left):
                return ending
            messages = [*messages, reply, _response(reply, calls)]
        return "turn_cap"


def _given_up(steps: list[Step], turns_left: int) -> Ending | None:
    """A reply that is cut off, or is only text, gets one more chance. A refusal gets none."""
    last = steps[-1]
    if last.stop == "refusal":
        return "refused"
    if _is_idle(last) and (not turns_left or sum(map(_is_idle, steps)) > 1):
        return "truncated" if last.stop == "truncated" else "answered"
    return None


def _is_idle(step: Step) -> bool:
    return step.stop == "truncated" or (step.stop == "end" and not step.calls)


def _response(reply: Reply, calls: list[Call]) -> Message:
    if not reply.tool_calls:
        return UserMessage("\n\n".join(call.result for call in calls) or REMINDER)
    pairs = zip(reply.tool_calls, calls, strict=True)
    return ToolResults(tuple(ToolResult(asked.id, call.result, call.is_error) for asked, call in pairs))


class _RecordingTools(SkillTools):
    """Notes the ids that the model's searches found, and those that it loaded."""

    def __init__(self, router: SkillFinder, shown: list[str]) -> None:
        super().__init__(router, named=shown)
        self.found: list[str] = []
        self.loaded: list[str] = []

    def load(self, skill: str) -> str:
        text = super().load(skill)
        self.loaded.append(self.offered(skill).id)
        return text

    def _rank(self, query: str) -> Ranking:
        ranking = super()._rank(query)
        self.found += [match.id for match in ranking.ranked]
        return ranking


@dataclass
class _ToolHandler:
    """Answers the calls of one conversation, and notes what the model has seen and chosen."""

    router: SkillFinder
    opening: PlannerPrompt
    shown: list[str]
    answered: list[tuple[str, object]] = field(default_factory=list)
    committed: bool = False
    choice: str | None = None

    def __post_init__(self) -> None:
        self.tools = _RecordingTools(self.router, self.shown)

    @property
    def seen(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.shown + self.tools.found + self.tools.loaded))

    def commands_in(self, reply: Reply) -> list[ToolCall]:
        """A prompt may tell the model to load with `/skills:NAME`, so writing that works like the tool."""
        try:
            skills = find_mentions(self.router.library, reply.text).skills if reply.stop == "end" else ()
        except InputError:
            return []
        return [ToolCall("", LOAD.name, {"skill": skill.id}) for skill in skills]

    def answer(self, call: ToolCall) -> ToolOutput:
        offered = [tool.name for tool in self.opening.tools]
        if self.committed:
            return ToolOutput("Not run: the first commitment stands.")
        if call.error:
            return ToolOutput(call.error, is_error=True)
        if call.name not in offered:
            return ToolOutput(f"No tool {call.name[:200]!r}. Use {', '.join(offered)}.", is_error=True)
        if call.name == CHOOSE:
            return self._commit(call.arguments.get("skill"))
        if (call.name, call.arguments) in self.answered:
            return ToolOutput(REPEATED)
        output = self.tools.call(call.name, call.arguments)
        if not output.is_error:
            self.answered.append((call.name, call.arguments))
        return output

    def _commit(self, name: object) -> ToolOutput:
        advice = how_to_choose(self.seen, self.opening.none)
        if not isinstance(name, str):
            return ToolOutput(f'{CHOOSE} takes "skill", as text. {advice}', is_error=True)
        if name.strip().casefold() != self.opening.none:
            try:
                self.choice = self.tools.offered(name).id
            except NotFoundError:
                # No spelling hint here: it could name a skill that this mode does not show.
                return ToolOutput(f"No skill {name[:200]!r} is available. {advice}", is_error=True)
            except InputError as error:
                return ToolOutput(f"{error} {advice}", is_error=True)
        self.committed = True
        return ToolOutput(f"Committed to {self.choice or 'no skill'}.")
