"""Every word that the planner adds to a Prompt. It is the same in all modes, but for the search tool."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from skillsurface.exposure import RANKED_MODES, Prompt
from skillsurface.library import Library
from skillsurface.models import Tool
from skillsurface.tools import LOAD, READ, SEARCH, ToolSpec

CHOOSE = "choose_skill"
REMINDER = f"Now call {CHOOSE}."
REPEATED = f"You have this result already. {REMINDER}"

_ROLE = "You pick the skill that should handle the user's request. Do not carry out the request."
_MAX_NAMES = 100


@dataclass(frozen=True)
class PlannerPrompt:
    """The first request of a tool loop."""

    system: str
    message: str
    tools: tuple[Tool, ...]
    none: str
    """The word that commits to no skill."""

    @property
    def text(self) -> str:
        """All of it as one text, to count tokens before anything is sent."""
        return "\n".join([*(json.dumps(asdict(tool)) for tool in self.tools), self.system, self.message])


def opening_prompt(prompt: Prompt, task: str, library: Library, *, shortlist: bool = False) -> PlannerPrompt:
    """With `shortlist`, the prompt's skills are the only candidates."""
    none = "none"
    while library.candidates(none):
        none = f"({none})"
    specs = [SEARCH, LOAD, READ] if prompt.mode in RANKED_MODES and not shortlist else [LOAD, READ]
    # A small model invents a name unless it is handed the real ones. An enum does that best, but must
    # not vary with the task, since tools lead the cached prefix. Otherwise the question gives them.
    names = [skill.id for skill in prompt.skills] if len(prompt.skills) <= _MAX_NAMES else []
    in_enum = shortlist or prompt.system_mode != "retrieval"
    question = f"Which skill fits this request best? {how_to_choose([] if in_enum else names, none)}"
    return PlannerPrompt(
        system=_paragraphs(_ROLE, prompt.system),
        message=_paragraphs(f"Request: {task}", prompt.turn, question),
        tools=(*map(as_tool, specs), _choose_tool(sorted(names) if in_enum else [], none)),
        none=none,
    )


def outline(prompt: Prompt, library: Library) -> str:
    """An opening's text with a placeholder for each part that is not the planner's own."""
    blanked = replace(prompt, system=prompt.system and "{system}", turn=prompt.turn and "{turn}")
    return opening_prompt(blanked, "{task}", library).text


def how_to_choose(names: Sequence[str], none: str) -> str:
    quoted = ", ".join(json.dumps(name, ensure_ascii=False) for name in names)
    examples = f" ({quoted})" if 0 < len(names) <= _MAX_NAMES else ""
    return f'Call {CHOOSE} once with the skill\'s name{examples}, or with "{none}" if no skill fits.'


def as_tool(spec: ToolSpec) -> Tool:
    return Tool(spec.name, spec.description, spec.schema)


def _choose_tool(names: list[str], none: str) -> Tool:
    about = f'Commit to the skill that will do the user\'s request, or to "{none}".'
    tool = as_tool(ToolSpec(CHOOSE, about, LOAD.parameters))
    if names:
        tool.parameters["properties"]["skill"]["enum"] = [*names, none]
    return tool


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
