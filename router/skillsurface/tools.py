"""Tools with which a model finds and loads skills, for any tool loop."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from skillsurface.errors import InputError, NotFoundError, SkillSurfaceError, did_you_mean
from skillsurface.exposure import Surfaces
from skillsurface.library import Library, Skill
from skillsurface.request import COMMAND, Mask
from skillsurface.retrieval.ranking import Ranking
from skillsurface.textfiles import decode

SEARCH_RESULTS = 5
MAX_FILE_CHARACTERS = 100_000


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, str]
    """Each is a required string, with its description."""

    @property
    def schema(self) -> dict[str, Any]:
        properties = {
            name: {"type": "string", "description": about} for name, about in self.parameters.items()
        }
        return {"type": "object", "properties": properties, "required": list(self.parameters)}

    @property
    def docstring(self) -> str:
        """In Google's style, which every framework reads."""
        arguments = "".join(f"    {name}: {about}\n" for name, about in self.parameters.items())
        return f"{self.description}\n\nArgs:\n{arguments}"


SEARCH = ToolSpec("search_skills", "Find the skills that fit a task.", {"query": "The task, in plain words."})
LOAD = ToolSpec("load_skill", "Get a skill's full instructions.", {"skill": "The skill's name."})
READ = ToolSpec(
    "read_skill_file",
    "Read a script, template or reference that belongs to a skill.",
    {"skill": "The skill's name.", "path": "The file's path inside the skill's folder."},
)
SPECS = (SEARCH, LOAD, READ)


class ToolOutput(NamedTuple):
    text: str
    is_error: bool = False


class SkillFinder(Protocol):
    """What the tools need of a Router."""

    @property
    def library(self) -> Library: ...

    def rank(self, task: str, *, top: int = ..., for_model: str | None = ...) -> Ranking: ...

    def show(self, skill_id: str) -> str: ...

    def mask(self, for_model: str | None = ...) -> Mask: ...

    def allowing(self, allow: Collection[str] | None) -> "SkillFinder": ...


class SkillTools:
    """`named` holds the manual-only skills that the user has asked for; the model gets no others."""

    def __init__(
        self,
        router: SkillFinder,
        *,
        named: Collection[str] = (),
        for_model: str | None = None,
        allow: Collection[str] | None = None,
    ) -> None:
        self._router = router.allowing(allow)
        self._named = [named] if isinstance(named, str) else named or ()
        self._for_model = for_model

    def for_anthropic(self) -> list[dict[str, Any]]:
        """`tools` for `messages.create`."""
        return [{"name": s.name, "description": s.description, "input_schema": s.schema} for s in SPECS]

    def for_openai(self) -> list[dict[str, Any]]:
        """`tools` for `chat.completions.create`."""
        functions = [{"name": s.name, "description": s.description, "parameters": s.schema} for s in SPECS]
        return [{"type": "function", "function": function} for function in functions]

    def for_openai_responses(self) -> list[dict[str, Any]]:
        """`tools` for `responses.create`."""
        return [{"type": "function", **tool["function"], "strict": False} for tool in self.for_openai()]

    def functions(self) -> list[Callable[..., str]]:
        """The tools as plain functions, for a framework to wrap. They answer as `call` does."""

        def search_skills(query: str) -> str:
            return self.call(SEARCH.name, {"query": query}).text

        def load_skill(skill: str) -> str:
            return self.call(LOAD.name, {"skill": skill}).text

        def read_skill_file(skill: str, path: str) -> str:
            return self.call(READ.name, {"skill": skill, "path": path}).text

        functions: list[Callable[..., str]] = [search_skills, load_skill, read_skill_file]
        for function, spec in zip(functions, SPECS, strict=True):
            function.__doc__ = spec.docstring
        return functions

    def call(self, name: str, arguments: Mapping[str, object] | str) -> ToolOutput:
        """Answer a model's call. Its mistakes come back as text for it to read, and are never raised."""
        actions: dict[str, Any] = {SEARCH.name: self.search, LOAD.name: self.load, READ.name: self.read}
        try:
            spec = next((spec for spec in SPECS if spec.name == name), None)
            if spec is None:
                raise NotFoundError(f"No tool {name!r:.200}.{did_you_mean(str(name), actions)}")
            return ToolOutput(actions[name](*_values(spec, arguments)))
        except SkillSurfaceError as error:
            return ToolOutput(str(error), is_error=True)

    def search(self, query: str) -> str:
        ranking = self._rank(query)
        skills = [self._router.library.get(match.id) for match in ranking.ranked]
        lines = [Surfaces().line(skill) for skill in skills if self._is_offered(skill)]
        if not lines:
            return "No skill matches."
        heading = "Best match first:" if ranking.selected else "No skill clearly fits. The nearest are:"
        return "\n".join([heading, *lines])

    def load(self, skill: str) -> str:
        return self._router.show(self.offered(skill).id)

    def read(self, skill: str, path: str) -> str:
        found = self.offered(skill)
        # The model has been told the skill's folder, so it may well give the whole path.
        inside = path.replace("\\", "/").removeprefix(found.directory.replace("\\", "/") + "/")
        data = self._router.library.read_file(found, inside)
        try:
            text = decode(data).text
        except InputError:
            raise InputError(f"{path} is a binary file of {len(data):,} bytes, not text.") from None
        left_out = len(text) - MAX_FILE_CHARACTERS
        return f"{text[:MAX_FILE_CHARACTERS]}\n[{left_out:,} more characters]" if left_out > 0 else text

    def offered(self, reference: str) -> Skill:
        """The skill, if a model may use it."""
        name = reference.strip().removeprefix(COMMAND)
        skill = self._router.library.get(name, advice="Use a name that you were shown.")
        if not self._is_offered(skill):
            raise NotFoundError(f"The skill {skill.id} is not available here.")
        return skill

    def _rank(self, query: str) -> Ranking:
        return self._router.rank(query, top=SEARCH_RESULTS, for_model=self._for_model)

    def _is_offered(self, skill: Skill) -> bool:
        if self._was_named(skill):
            return not skill.hidden
        return self._router.mask(self._for_model).offers(skill)

    def _was_named(self, skill: Skill) -> bool:
        return skill.id in self._named


def _values(spec: ToolSpec, arguments: Mapping[str, object] | str) -> list[object]:
    try:
        given = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, Mapping) or not all(isinstance(given.get(key), str) for key in spec.parameters):
        raise InputError(f"{spec.name} takes a JSON object with text for: {', '.join(spec.parameters)}.")
    return [given[key] for key in spec.parameters]
