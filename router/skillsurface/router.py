"""Router: the one place that puts reading, retrieval and exposure together."""

import copy
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from skillsurface.arguments import listed, texts, whole_number
from skillsurface.choosing import SHORTLIST, Chooser, ask
from skillsurface.errors import InputError, SettingsError
from skillsurface.exposure import (
    RANKED_MODES,
    Prompt,
    PromptBuilder,
    SentSystem,
    Surfaces,
    TokenCounter,
    open_counter,
)
from skillsurface.library import Library, Skill, open_library
from skillsurface.library.memory import library_from
from skillsurface.progress import Progress
from skillsurface.request import Mask, Request, read_request
from skillsurface.retrieval.config import DEFAULT_CONFIG, RetrievalConfig
from skillsurface.retrieval.ranking import Example, Ranking, led_by, truncated
from skillsurface.session import Session
from skillsurface.session_state import Options
from skillsurface.settings import Mode, Settings, parse_mode
from skillsurface.startup import Lazy, open_retriever, settings_for
from skillsurface.tasks import verdicts
from skillsurface.tasks.examples import feedback_examples, file_examples
from skillsurface.tasks.taught import taught_examples

if TYPE_CHECKING:
    from skillsurface.retrieval.index import Index, IndexCache
    from skillsurface.retrieval.result import SearchResult
    from skillsurface.retrieval.retriever import Retriever

MAX_TOP = 1000
DEFAULT_TOP = 10
_ALLOW = "`allow` takes a list of skills' ids"


class Router:
    """Routes tasks over one version of a library. Safe to share between threads."""

    def __init__(
        self,
        library: Library,
        settings: Settings,
        *,
        examples: Sequence[Example] | None = None,
        feedback: bool = False,
        chooser: Chooser | None = None,
        harmful: Mapping[str, Collection[str]] | None = None,
        index: "Index | IndexCache | None" = None,
        config: RetrievalConfig = DEFAULT_CONFIG,
        progress: Progress | None = None,
    ) -> None:
        """`examples`, `harmful` (skills, by the model that they hurt) and `index` default to the settings'.

        Measurements leave `feedback` off, so that they do not depend on what this machine has been told.
        """
        self.library = library
        self.settings = settings
        self.surfaces = Surfaces(settings.format, settings.load_with)
        self._chooser = chooser
        self._allowed: frozenset[str] | None = None
        self._harmful = Lazy(lambda: verdicts.harmful(settings, library) if harmful is None else harmful)
        labelled = [
            *(taught_examples(settings, library) if feedback else ()),
            *(file_examples(settings, library) if examples is None else examples),
            *(feedback_examples(settings, library) if feedback else ()),
        ]
        # Both are slow to start, and many calls need only one of them.
        self._retriever = Lazy(lambda: open_retriever(library, settings, index, labelled, config, progress))
        self._builder = Lazy(
            lambda: PromptBuilder(library, open_counter(settings), self.surfaces, settings.inline_confidence)
        )

    @classmethod
    def load(
        cls,
        *roots: str | os.PathLike[str],
        examples: Sequence[Example] = (),
        feedback: bool = False,
        **settings: Any,
    ) -> "Router":
        """Load skill folders; by default those that the command would. Other keywords are settings.

        With `feedback` it also learns what the commands would. It calls a model only if `model=` names one.
        """
        if roots and "skills" in settings:
            raise InputError("Give the skill folders either as arguments or as `skills`, not both.")
        resolved = settings_for("Router.load", {"skills": roots} | settings)
        return cls._open(open_library(resolved), resolved, examples, feedback, settings.get("model"))

    @classmethod
    def from_skills(
        cls, skills: Iterable[Mapping[str, Any]], *, examples: Sequence[Example] = (), **settings: Any
    ) -> "Router":
        """As `load`, from each skill's `name`, `description` and `body`. Its other keys are frontmatter."""
        resolved = replace(settings_for("Router.from_skills", settings), skills=(), skills_of=None)
        if resolved.load_with == "path":
            raise SettingsError('These skills have no files for a model to read. Use load_with="tool".')
        library = library_from(skills).with_overrides(resolved.overrides)
        return cls._open(library, resolved, examples, False, settings.get("model"))

    @classmethod
    def _open(
        cls,
        library: Library,
        settings: Settings,
        examples: Sequence[Example],
        feedback: bool,
        model: str | None,
    ) -> "Router":
        examples = listed(examples, Example, "`examples` takes a list of Example(prompt, gold)")
        if feedback:
            examples = [*file_examples(settings, library), *examples]
        chooser = open_chooser(settings) if model else None
        return cls(library, settings, examples=examples, feedback=feedback, chooser=chooser)

    def route(
        self,
        task: str,
        *,
        top: int = DEFAULT_TOP,
        history: Sequence[str] = (),
        for_model: str | None = None,
        allow: Collection[str] | None = None,
    ) -> Ranking:
        """Select the skills for a task, and rank the best `top`.

        `history` is the user's earlier messages. `for_model` withholds skills known to hurt that model.
        With `allow`, it is as if the library held only the skills with those ids.
        """
        router = self.allowing(allow)
        return router.decide(router.read(task, for_model=for_model), top=top, history=history)[1]

    def rank(
        self, task: str, *, top: int = DEFAULT_TOP, history: Sequence[str] = (), for_model: str | None = None
    ) -> Ranking:
        """As `route`, but never asks a model."""
        return self.search(self.read(task, for_model=for_model), top=top, history=history)[1]

    def prompt(
        self,
        task: str | None = None,
        *,
        mode: str | None = None,
        budget: int | None = None,
        loaded: Collection[str] = (),
        history: Sequence[str] = (),
        for_model: str | None = None,
        allow: Collection[str] | None = None,
    ) -> Prompt:
        """The skills part of a request, within `budget` tokens. With no task, only `system`.

        `loaded` holds the ids whose bodies the conversation has already; they are not sent again.
        """
        router = self.allowing(allow)
        request = router.read(task, for_model=for_model, optional=True)
        return router.expose(request, mode=mode, budget=budget, loaded=loaded, history=history)[1]

    def session(
        self,
        state: Mapping[str, Any] | None = None,
        *,
        mode: str | None = None,
        budget: int | None = None,
        for_model: str | None = None,
        allow: Collection[str] | None = None,
    ) -> Session:
        """Start a conversation, or go on with the one whose `to_json` gave `state`, under its options."""
        checked, _ = self._mode_and_budget(mode, budget)
        self.withheld(for_model)  # refuses a bad name before it is stored
        ids = None if allow is None else tuple(sorted(set(texts(allow, _ALLOW))))
        return Session(self, Options(None if mode is None else checked, budget, ids, for_model), state)

    def show(self, skill_id: str) -> str:
        """The text that `/skills:ID` injects."""
        skill = self.library.get(skill_id)
        return self.surfaces.inline(skill, self.library.body(skill))

    def index(self, progress: Progress | None = None) -> None:
        """Embed every skill now. Until then, a large library embeds only each task's likeliest skills."""
        self.retriever.complete(progress)

    # The pipeline is allowing, read, search, render. Callers that want several answers run its stages.

    def allowing(self, allow: Collection[str] | None) -> "Router":
        """A router that shares this one's index, but whose `library` has only these skills.

        Every name is looked up in `library`, so no error, note or tool can tell of the others.
        """
        if allow is None:
            return self
        router = copy.copy(self)
        router.library = self.library.only(texts(allow, _ALLOW))
        router._allowed = frozenset(skill.id for skill in router.library.skills)
        return router

    def read(self, task: str | None, *, for_model: str | None = None, optional: bool = False) -> Request:
        """If the task is `optional`, None gives a request that is good for `system` alone."""
        mask = self.mask(for_model)
        if task is None and optional:
            return Request(mask=mask, notes=mask.notes)
        return read_request(self.library, task or "", mask)

    def search(
        self, request: Request, *, top: int = DEFAULT_TOP, history: Sequence[str] = ()
    ) -> tuple[Request, Ranking]:
        """The ranking, and the request as it was understood: a follow-up gains the one that it follows."""
        return self.examine(request, top=top, history=history)[:2]

    def examine(
        self, request: Request, *, top: int, history: Sequence[str] = (), include: Sequence[Skill] = ()
    ) -> tuple[Request, Ranking, "SearchResult"]:
        """As `search`, with the evidence. The skills in `include` are scored however low they rank."""
        whole_number(top, f"top must be from 1 to {MAX_TOP}", MAX_TOP)
        history = texts(history, "`history` takes the texts of the user's earlier messages")
        for understood in request.interpretations(self.library, history):
            result = self.retriever.search(understood, top, include)
            ranking = result.ranking(top)
            if understood.named or ranking.selected:
                break
        if understood.named:
            picks = map(self.library.get, ranking.selected)
            ranking = led_by(
                ranking, list(dict.fromkeys([*understood.named, *picks])), "task", understood.named
            )
        return understood, truncated(replace(ranking, notes=(*ranking.notes, *request.notes)), top), result

    def decide(
        self, request: Request, *, top: int = DEFAULT_TOP, history: Sequence[str] = ()
    ) -> tuple[Request, Ranking]:
        """As `search`, and then the chooser has the last word."""
        if self._chooser is None:
            return self.search(request, top=top, history=history)
        whole_number(top, f"top must be from 1 to {MAX_TOP}", MAX_TOP)
        request, ranking = self.search(request, top=max(top, SHORTLIST), history=history)
        if ranking.chosen_by == "ranking" and ranking.ranked:
            ranking = ask(self._chooser, self, self._builder.get(), request, ranking)
        return request, truncated(ranking, top)

    def expose(
        self,
        request: Request,
        *,
        mode: str | None = None,
        budget: int | None = None,
        loaded: Collection[str] = (),
        history: Sequence[str] = (),
        sent: SentSystem | None = None,
    ) -> tuple[Request | None, Prompt]:
        """The prompt; and the request as it was understood, unless the mode had no use for a ranking."""
        understood, ranking = None, None
        used = self._builder.get().mode_used(*self._mode_and_budget(mode, budget), request.mask, sent)
        if request.task and used in RANKED_MODES:
            understood, ranking = self.search(request, history=history)
        return understood, self.render(request, ranking, mode=mode, budget=budget, loaded=loaded, sent=sent)

    def render(
        self,
        request: Request,
        ranking: Ranking | None,
        *,
        mode: str | None = None,
        budget: int | None = None,
        loaded: Collection[str] = (),
        sent: SentSystem | None = None,
    ) -> Prompt:
        ids = self.library.ids_of(texts(loaded, "`loaded` takes a list of skills' ids"))
        ranking = ranking and truncated(ranking, DEFAULT_TOP)
        return self._builder.get().build(request, ranking, *self._mode_and_budget(mode, budget), ids, sent)

    def mask(self, for_model: str | None = None) -> Mask:
        return Mask(self.withheld(for_model), for_model, self._allowed)

    def withheld(self, model: str | None) -> frozenset[str]:
        """The skills known to hurt a model, which is named with or without its `provider:`."""
        if not isinstance(model, str | None):
            raise InputError(f"`for_model` takes a model's name, not {model!r:.60}.")
        harmful = self._harmful.get() if model else {}
        known = [name for name in harmful if model in (name, name.partition(":")[2])]
        return self.library.ids_of(skill for name in known for skill in harmful[name])

    @property
    def retriever(self) -> "Retriever":
        return self._retriever.get()

    @property
    def counter(self) -> TokenCounter:
        return self._builder.get().counter

    def _mode_and_budget(self, mode: str | None, budget: int | None) -> tuple[Mode, int | None]:
        if budget is not None:
            whole_number(budget, "The budget must be a whole number of tokens above 0")
        return self.settings.mode if mode is None else parse_mode(mode), budget or self.settings.budget


def open_chooser(settings: Settings) -> Chooser | None:
    if not settings.model:
        return None
    from skillsurface.planner import ModelChooser

    return ModelChooser.connect(settings.model, settings.base_url)
