"""The resident process's answer to one event. Only the agent's own skills come from the event's folder."""

import json
import time
from collections.abc import Sequence

from skillsurface.errors import InputError, SettingsError
from skillsurface.hook import runs
from skillsurface.hook.advice import advise
from skillsurface.hook.client import TOO_LATE
from skillsurface.hook.conversations import History, Ledger
from skillsurface.hook.events import SESSION_START, SUBAGENT_START, Event
from skillsurface.hook.flags import Flags
from skillsurface.hook.native import NativeSkills
from skillsurface.hook.projects import Projects
from skillsurface.hook.trim import lists_nothing
from skillsurface.hosts import open_host
from skillsurface.settings import Settings, load_settings

_DELIVERY_SECONDS = 0.03


class Responder:
    def __init__(self) -> None:
        self._projects, self._history = Projects(), History()

    @property
    def busy(self) -> bool:
        return self._projects.busy

    def respond(self, flags: Flags, event: Event, deadline: float) -> tuple[str, Sequence[str]]:
        """The hook's output, and notes on whatever is amiss."""
        settings = _load_settings(flags, event)
        agent = settings.skills_of or event.sender
        is_real_prompt = event.from_agent and event.prompt is not None
        with runs.recorded(settings.cache, agent if is_real_prompt else None):
            # Gemini CLI keeps a hook's text for one turn, and a subagent is a conversation of its own.
            remembers = agent != "gemini" and event.name != SUBAGENT_START
            ledger = Ledger(settings.library_cache, event.session if remembers else None)
            if event.forgot:
                ledger.forget()
            context, notes = self._context(flags, event, settings, ledger)
            if time.time() > deadline - _DELIVERY_SECONDS:  # so what came too late is given again
                raise TimeoutError(TOO_LATE)
            ledger.save()
        return f"{json.dumps(event.answer(context))}\n" if context else "", notes

    def _context(
        self, flags: Flags, event: Event, settings: Settings, ledger: Ledger
    ) -> tuple[str, Sequence[str]]:
        # At the start of a session too, so that it is ready for the first prompt.
        project = self._projects.get(settings, afresh=event.name == SESSION_START)
        host = open_host(settings.skills_of or event.sender, flags.folder / (event.folder or ""))
        owes_names = settings.skills_of and event.takes_context and lists_nothing(host)
        if event.prompt is None and not owes_names:
            return "", ()
        live = project.live(flags.timeout, indexed=event.prompt is not None)
        router = live.router
        native = NativeSkills(host, router.library, settings)
        names = ledger.once(native.names()) if owes_names else ""
        if event.prompt is None:
            return names, live.status.notes
        history = self._history.before(event.session, event.prompt)
        try:
            advice = advise(
                router, event.prompt, ledger, history, native, bodies=flags.bodies, for_model=flags.for_model
            )
        except InputError as error:  # an empty or huge prompt is the user's affair, and no fault of the hook
            return names, [f"no skills were added. {error}"]
        return "\n\n".join(filter(None, (names, advice.text))), live.status.notes


def _load_settings(flags: Flags, event: Event) -> Settings:
    settings = load_settings(
        project=flags.project,
        folder=flags.folder / (event.folder or ""),
        skills=flags.skills,
        skills_of=flags.skills_of,
        demo=flags.demo,
        examples=flags.examples,
        encoder=flags.encoder,
    )
    if not (settings.skills or settings.skills_of):
        raise SettingsError("It has no skill folders. Give --skills DIR, or run `install-hook`.")
    return settings
