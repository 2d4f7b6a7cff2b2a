"""One conversation: what the model has been sent, so that each prompt only adds to it."""

import threading
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from skillsurface.arguments import texts
from skillsurface.errors import InputError
from skillsurface.exposure import Prompt, SentSystem
from skillsurface.library import Library, Skill
from skillsurface.request import Request
from skillsurface.request.followups import MAX_HISTORY
from skillsurface.session_state import Options, State, read_state
from skillsurface.tools import SkillTools

if TYPE_CHECKING:
    from skillsurface.router import Router

_SAMPLED_SKILLS = 8
_MAX_HISTORY_CHARACTERS = 100_000


class Session:
    """Made by `Router.session`. Safe to share between the threads that serve one conversation."""

    def __init__(self, router: "Router", options: Options, stored: Mapping[str, Any] | None = None) -> None:
        library = router.library
        state = read_state(stored) if stored else State(options, library.version)
        self._notes = _check_library(state, library)
        once_allowed = set(state.options.allow or () if stored else ())
        options = state.options.overridden(options)
        if options != state.options:
            self._notes.append("The session's options have changed, so it has a new `system`.")
            state = State(options, state.library_version, history=state.history)
        allow = options.allow
        # An id that was good when the session was stored must not end the conversation.
        if allow and (gone := {id_ for id_ in once_allowed.intersection(allow) if not library.ids_of([id_])}):
            if state.library_version != library.version:
                self._notes.append(f"The library no longer has {', '.join(sorted(gone))}.")
            allow = tuple(id_ for id_ in allow if id_ not in gone)
        self._router = router.allowing(allow)
        skills = self._router.library.skills
        sample = [skill.name for skill in skills[:: len(skills) // _SAMPLED_SKILLS + 1]]
        self._state = replace(state, library_version=library.version, sample=sample)
        self._lock = threading.RLock()
        self.tools: SkillTools = _SessionTools(self._router, self)
        """The model's tools. The session counts what they load."""

    @property
    def system(self) -> str:
        """The same text until `compacted`, whatever becomes of the library."""
        with self._lock:
            sent = self._state.system
            return sent.text if sent else self._expose(None)[1].system

    def prompt(self, message: str | None = None) -> Prompt:
        """The prompt for the user's next message, which the session takes as sent."""
        return self.expose(message)[1]

    def compacted(self) -> None:
        """Start over, because the model no longer has the earlier messages."""
        with self._lock:
            state = self._state
            self._state = State(state.options, state.library_version, state.sample)

    def to_json(self) -> dict[str, Any]:
        """The state, for `Router.session` or `/v1/prompt` to go on from."""
        with self._lock:
            return self._state.to_json()

    def expose(self, message: str | None) -> tuple[Request | None, Prompt]:
        """As `prompt`, and the request as it was understood."""
        with self._lock:
            understood, prompt = self._expose(message)
            return understood, replace(prompt, notes=(*self.take_notes(), *prompt.notes))

    def take_notes(self) -> list[str]:
        """What had changed since the state was stored. It is told once."""
        with self._lock:
            notes, self._notes = self._notes, []
            return notes

    def mark_loaded(self, ids: Iterable[str]) -> None:
        """Count these bodies as sent, though neither a prompt nor `tools` sent them."""
        library = self._router.library
        with self._lock:
            for skill in map(
                library.get, sorted(library.ids_of(texts(ids, "`loaded` takes a list of skills' ids")))
            ):
                self._state.loaded[skill.id] = skill.digest

    def _expose(self, message: str | None) -> tuple[Request | None, Prompt]:
        state, router, options = self._state, self._router, self._state.options
        request = router.read(message, for_model=options.for_model, optional=True)
        understood, prompt = router.expose(
            request,
            mode=options.mode,
            budget=options.budget,
            loaded=self._loaded(),
            history=state.history,
            sent=state.system,
        )
        state.system = SentSystem(prompt.system, prompt.system_mode)
        state.history = _recent([*state.history, request.task]) if request.task else state.history
        state.named = list(dict.fromkeys([*state.named, *(skill.id for skill in request.named)]))
        self.mark_loaded(shown.id for shown in prompt.skills if shown.surface == "inline")
        return understood, prompt

    def _loaded(self) -> Collection[str]:
        """Without those that have been edited since, which the model is sent anew."""
        return [
            skill.id
            for skill_id, digest in self._state.loaded.items()
            for skill in self._router.library.candidates(skill_id)
            if skill.digest == digest
        ]


class _SessionTools(SkillTools):
    def __init__(self, router: "Router", session: Session) -> None:
        super().__init__(router, for_model=session._state.options.for_model)
        self._session = session

    def load(self, skill: str) -> str:
        session, found = self._session, self.offered(skill)
        with session._lock:
            if found.id in session._loaded():
                return f"You have the instructions of {found.id} already, above."
            text = super().load(skill)
            session.mark_loaded([found.id])
            return text

    def _was_named(self, skill: Skill) -> bool:
        return skill.id in self._session._state.named


def _check_library(state: State, library: Library) -> list[str]:
    """Notes. A library that has none of the skills that the session knew is another one."""
    if state.library_version == library.version:
        return []
    versions = f"version {state.library_version:.40}, and this is {library.version}"
    # A few allowed skills may well all be gone from the same library.
    if state.options.allow is None and state.sample and not any(map(library.candidates, state.sample)):
        raise InputError(f"This session is from another library ({versions}). Start a new one.")
    return [f"The library has changed (the session knew {versions}). `system` stays until it is compacted."]


def _recent(history: list[str]) -> list[str]:
    """Enough for a follow-up to find its request, and little enough to send with every message."""
    recent = history[-MAX_HISTORY:]
    while len(recent) > 1 and sum(map(len, recent)) > _MAX_HISTORY_CHARACTERS:
        del recent[0]
    return recent
