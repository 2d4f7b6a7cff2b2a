"""An ablation inside the user's own agent: alone, with the hook's text, and with its list trimmed as well."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skillsurface.ablation.arms import SETUPS, Arm, Setup
from skillsurface.ablation.experiment import Condition, Experiment
from skillsurface.ablation.setup import AblationConfig, read_inputs, recorded
from skillsurface.audit.host_lists import list_counter
from skillsurface.errors import InputError, ProviderError
from skillsurface.exposure import Prompt, Shown
from skillsurface.exposure.hook import names_context
from skillsurface.exposure.prompt import Surface, Tokens
from skillsurface.hook.advice import advise
from skillsurface.hook.conversations import Ledger
from skillsurface.hook.native import NativeSkills
from skillsurface.hook.trim import TRIMS, is_trimmed
from skillsurface.hosts import Host, open_host
from skillsurface.hosts.config import nested
from skillsurface.hosts.transcripts.codex import files_read
from skillsurface.library import Library, Skill, open_library
from skillsurface.models import ToolCall, prices_for
from skillsurface.models.agent_trial import AgentUnderTrial, Trial
from skillsurface.models.connection import DEFAULT_TIMEOUT
from skillsurface.models.failures import FatalProviderError
from skillsurface.planner import Call, Ending, Step, Trace
from skillsurface.progress import Progress
from skillsurface.router import Router
from skillsurface.settings import Settings
from skillsurface.tasks import located

_ENDINGS: Mapping[str, Ending] = {"refusal": "refused", "truncated": "truncated", "tool_use": "turn_cap"}


def open_agent_experiment(
    settings: Settings, library: Library, config: AblationConfig, indexing: Progress
) -> Experiment:
    """The hook's text is made here, by a router that was not taught the tasks, and follows the request."""
    provider, _, spec = (settings.model or "").partition(":")
    agent = next((agent for agent in TRIMS if agent == spec.partition(":")[0]), None)
    if provider != "agent" or agent is None:
        raise InputError("--hook runs your own agent: add --model agent:claude or agent:codex.")
    if config.modes or config.budgets or config.sizes:
        raise InputError("With --hook the agent makes its own prompt. Leave out --mode, --budget and --size.")
    tasks, examples = read_inputs(settings, library, config)
    model = AgentUnderTrial(spec, DEFAULT_TIMEOUT)
    router = Router(library, settings, examples=examples)
    router.index(indexing)
    skills = _AgentSkills(open_host(agent), library, settings)
    conditions: dict[Arm, dict[str, Condition]] = {}
    for setup in SETUPS:
        arm, planner = Arm(setup), _AgentPlanner(model, skills, setup, config.max_turns)
        listing = planner.listing(router)
        conditions[arm] = {}
        for task in tasks:
            with located(task):
                prompt = _advised(listing, router, skills, task.prompt) if arm.is_ranked else listing
            conditions[arm][task.id] = Condition(arm, task, prompt, planner, 0, router)
    facts, prices = recorded(settings, config, examples), prices_for(model.name, settings.prices)
    return Experiment(library, tasks, list(conditions), config.trials, planner, conditions, {}, facts, prices)


class _AgentSkills(NativeSkills):
    """The agent runs in an empty folder, since a project's settings may be a stranger's.

    It has its personal skills there. The library's others are added as that folder's.
    """

    def __init__(self, host: Host, library: Library, settings: Settings) -> None:
        super().__init__(host, library, settings)
        own = open_library(Settings(skills_of=host.agent, folder=None, cache=settings.cache)).skills
        # Codex's plugins are off in a trial, since their MCP servers could act.
        files = {os.path.realpath(s.path): s for s in own if host.agent == "claude" or ":" not in s.name}
        self.added: dict[str, Path] = {}
        self.by_id: dict[str, Skill] = {}
        """Each skill under the agent's name for it."""
        taken = {skill.name.casefold() for skill in files.values()}
        for skill in library.skills:
            if known := files.pop(os.path.realpath(skill.path), None):
                self.by_id[skill.id] = known
            elif skill.routable:
                name = re.sub(r"[^\w-]", "-", skill.name)
                while name.casefold() in taken:
                    name += "-2"
                taken.add(name.casefold())
                self.added[name] = Path(skill.path)
                self.by_id[skill.id] = replace(skill, name=name)
        self.by_id = {skill.id: skill for skill in files.values()} | self.by_id

    def call(self, skill: Skill) -> str | None:
        own = self.by_id.get(skill.id) if self.host.agent == "claude" else None
        return self.host.how_to_load(own) if own and not own.manual_only else None

    def invoked(self, prompt: str) -> set[str]:
        """None: a task reaches the agent as text, and never as a command."""
        return set()

    def names(self) -> str:
        return names_context(list(self.by_id.values()), self.host.root_paths)

    def opened_by(self, call: ToolCall) -> Iterator[str]:
        """A skill that is built into the agent keeps the agent's name for it."""
        if call.name == "Skill":
            name = str(call.arguments.get("skill", "")).strip().removeprefix("/")
            yield next((id_ for id_, skill in self.by_id.items() if skill.name == name), name)
        command = (
            f"cat {call.arguments.get('file_path')}" if call.name == "Read" else call.arguments.get("command")
        )
        for file in files_read({"arguments": command}):
            by_path = (id_ for id_, skill in self.by_id.items() if Path(skill.path) == Path(file))
            folder = Path(file).parent.name
            by_name = (id_ for id_, skill in self.by_id.items() if skill.name == folder)
            by_folder = (id_ for id_, skill in self.by_id.items() if Path(skill.path).parent.name == folder)
            yield from [*by_path, *by_name, *by_folder][:1]


@dataclass(frozen=True)
class _AgentPlanner:
    """Its choice is the first skill that the agent opens."""

    model: AgentUnderTrial
    skills: _AgentSkills
    setup: Setup
    max_turns: int
    is_proxy = False

    @property
    def name(self) -> str:
        return self.model.name

    def plan(self, prompt: Prompt, task: str) -> Trace:
        message = "\n\n".join(filter(None, (task, self._names, prompt.turn)))
        trial = Trial(self.skills.added, self._settings, self.max_turns)
        seen = tuple(shown.id for shown in prompt.skills)
        try:
            reply = self.model.ask(message, trial)
        except ProviderError as error:
            fatal = isinstance(error, FatalProviderError)
            return Trace(task, self.name, None, "error", seen=seen, error=str(error), fatal=fatal)
        opened = tuple(skill for call in reply.tool_calls for skill in self.skills.opened_by(call))
        calls = tuple(Call(call.name, call.arguments, "") for call in reply.tool_calls)
        step = Step(reply.text, calls, reply.stop, reply.usage, reply.seconds)
        ending = "committed" if opened else _ENDINGS.get(reply.stop, "committed")
        return Trace(task, self.name, next(iter(opened), None), ending, (step,), opened, seen)

    def listing(self, router: Router) -> Prompt:
        """The agent's list of skills, as far as it can be worked out from outside."""
        skills = {id_: skill for id_, skill in self.skills.by_id.items() if not skill.manual_only}
        settings: dict[str, Any] = {}
        for keys, value in self._settings.items():
            settings |= nested(keys, value)
        listing = self.skills.host.listing(list(skills.values()), settings=settings)
        bare, dropped = ({skill.path for skill in part} for part in (listing.undescribed, listing.dropped))
        describes = listing.describes and not self._names
        shown = tuple(
            _shown(id_, "listed" if describes and skill.path not in bare else "named", "in the agent's list")
            for id_, skill in skills.items()
            if self._names or skill.path not in dropped
        )
        count = list_counter(router.counter)
        tokens = Tokens(listing.tokens(count) + count(self._names), 0, router.counter.name, 0)
        text, retrieval = self._names or listing.text, router.retriever.index.retrieval
        return Prompt(
            text, "", "", "auto", "names", None, tokens, shown, (), router.library.version, retrieval
        )

    @property
    def _names(self) -> str:
        return self.skills.names() if (self.skills.host.agent, self.setup) == ("codex", "trimmed") else ""

    @property
    def _settings(self) -> Mapping[tuple[str, ...], Any]:
        """An agent that the user has trimmed gets its full list back. Any other value of theirs stays."""
        host = self.skills.host
        trim = TRIMS[host.agent]
        if self.setup == "trimmed":
            return {trim.keys: trim.value}
        return {trim.keys: trim.default} if is_trimmed(host) or host.agent == "codex" else {}


def _advised(listing: Prompt, router: Router, skills: _AgentSkills, task: str) -> Prompt:
    advice = advise(router, task, Ledger(router.settings.cache, None), native=skills)
    confidence = {match.id: match.confidence for match in router.rank(task).ranked}
    picks = {
        id_: _shown(id_, "listed", f"the hook's pick {place}, with confidence {confidence.get(id_, 0):.2f}")
        for place, id_ in enumerate(advice.selected, 1)
    }
    shown = ({shown.id: shown for shown in listing.skills} | picks).values()
    tokens = replace(listing.tokens, turn=router.counter.count(advice.text))
    return replace(listing, turn=advice.text, tokens=tokens, skills=tuple(shown), selected=advice.selected)


def _shown(skill: str, surface: Surface, reason: str) -> Shown:
    return Shown(skill, surface, reason, "line" if surface == "listed" else "name", 0)
