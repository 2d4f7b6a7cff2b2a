"""One answer to "why did this skill not fire on this task?", across every stage from file to prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from skillsurface.audit.absent import locate
from skillsurface.audit.finding import cause_and_fix
from skillsurface.audit.words import SharedWord, body_of, quoted, shared_words, spell
from skillsurface.exposure import RANKED_MODES, Prompt, Shown
from skillsurface.library import Diagnostic, Library, Skill
from skillsurface.request import COMMAND, Request
from skillsurface.retrieval.index import read_document, terms
from skillsurface.retrieval.query import condense
from skillsurface.retrieval.ranking import Ranking
from skillsurface.router import Router
from skillsurface.settings import FILE_NAME

Stage = Literal[
    "did-not-parse",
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

_RANKS_SEARCHED = 100
_MAX_RIVALS = 3
_MAX_WORDS = 8
_WORDS_QUOTED = 4


@dataclass(frozen=True)
class SkillScore:
    """How one skill fared in the ranking."""

    id: str
    rank: int | None
    """None if it is not in the first hundred."""
    score: float
    signals: dict[str, float]
    words: tuple[SharedWord, ...]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "score": round(self.score, 4),
            "signals": {name: round(part, 4) for name, part in self.signals.items()},
            "words": [word.to_json() for word in self.words[:_MAX_WORDS]],
        }


@dataclass(frozen=True)
class Explanation:
    skill: str
    path: str
    stage: Stage
    message: str
    fix: str | None = None
    score: SkillScore | None = None
    """None if the skill never reached the ranking."""
    rivals: tuple[SkillScore, ...] = ()
    """The best of those that rank above it."""
    threshold: float | None = None
    notes: tuple[str, ...] = ()
    prompt: Prompt | None = field(default=None, repr=False)

    @property
    def shown(self) -> Shown | None:
        entries = self.prompt.skills if self.prompt and self.stage != "shadowed" else ()
        return next((entry for entry in entries if entry.id == self.skill), None)

    def to_json(self) -> dict[str, Any]:
        return {
            "skill": self.skill,
            "path": self.path,
            "stage": self.stage,
            "message": self.message,
            "fix": self.fix,
            "standing": self.score and self.score.to_json(),
            "rivals": [rival.to_json() for rival in self.rivals],
            "threshold": None if self.threshold is None else round(self.threshold, 4),
            "surface": self.shown and self.shown.surface,
            "mode": self.prompt and self.prompt.mode,
            "budget": self.prompt and self.prompt.budget,
            "library_version": self.prompt and self.prompt.library_version,
            "notes": list(self.notes),
        }


def explain(
    router: Router,
    task: str,
    skill: str,
    *,
    mode: str | None = None,
    budget: int | None = None,
    history: Sequence[str] = (),
    for_model: str | None = None,
) -> Explanation:
    """The first stage that stops a skill. Raises NotFoundError if no skill or broken file is so called."""
    request, library = router.read(task, for_model=for_model), router.library
    found = locate(library, skill)
    if isinstance(found, Diagnostic):
        cause, fix = cause_and_fix(found)
        message = f"{found.location} did not load, so no task can reach it. {cause}"
        return Explanation(skill, found.path, "did-not-parse", message, fix)
    if found in library.shadowed:
        return _shadowed(library, found)
    if found.hidden:
        fix = f"Remove `hide` from its entry under [overrides] in {FILE_NAME}."
        return Explanation(found.id, found.path, "hidden", f"{found.id} is hidden by an override.", fix)
    request, ranking = router.search(request, top=_RANKS_SEARCHED, history=history)
    prompt = router.render(request, ranking, mode=mode, budget=budget)
    answer = replace(_after_loading(router, request, ranking, prompt, found), prompt=prompt)
    notes = (*answer.notes, *prompt.notes)
    return _minding_copies(library, request.query, found, replace(answer, notes=notes))


def _after_loading(
    router: Router, request: Request, ranking: Ranking, prompt: Prompt, skill: Skill
) -> Explanation:
    if skill in request.named:
        return _exposure(router, prompt, skill, "is named in the task")
    if skill.pinned:
        return _exposure(router, prompt, skill, "is pinned")
    if skill.manual_only:
        message = f"{skill.id} is shown only when the task has {COMMAND}{skill.id}."
        fix = (
            "Remove `disable-model-invocation` from its frontmatter, and "
            "`allow_implicit_invocation: false` from its agents/openai.yaml."
        )
        return Explanation(skill.id, skill.path, "manual-only", message, fix)
    if skill.id in request.mask.withheld:
        message = f"{skill.id} is withheld, because it was measured to make {request.mask.model} worse."
        return Explanation(skill.id, skill.path, "withheld", message, "Improve it, and measure it again.")
    return _ranked(router, request.query, ranking, prompt, skill)


def _ranked(router: Router, task: str, ranking: Ranking, prompt: Prompt, skill: Skill) -> Explanation:
    order = [match.id for match in ranking.ranked]
    above = order[: order.index(skill.id)] if skill.id in order else order
    rivals = [rival for rival in map(router.library.get, above[:_MAX_RIVALS]) if rival.routable]
    (own, *others), threshold = _scores(router, task, [skill, *rivals], order)
    if ranking.selected[:1] == (skill.id,):
        answer = _exposure(router, prompt, skill, "is the router's first pick")
    elif ranking.chosen_by == "task":
        message = f"The task names {ranking.selected[0]}, so the router selects nothing else."
        answer = Explanation(skill.id, skill.path, "outranked", message, f"Add {COMMAND}{skill.id} to it.")
    elif ranking.selected and others:
        answer = _outranked(task, skill, own, others[0], ranking)
    else:
        message = f"No skill is selected: the chance that any fits is under {threshold:.2f}."
        answer = Explanation(skill.id, skill.path, "below-threshold", message, _wording(task, skill))
    notes = (*answer.notes, *_disclaimed(task, skill))
    if prompt.mode not in RANKED_MODES:
        notes += (f"In {prompt.mode} mode the model chooses alone, so the ranking only predicts its choice.",)
    return replace(answer, score=own, rivals=tuple(others), threshold=threshold, notes=notes)


def _scores(
    router: Router, task: str, skills: Sequence[Skill], order: Sequence[str]
) -> tuple[list[SkillScore], float]:
    evidence = map(router.retriever.search(task, include=skills).evidence, skills)
    scores = [
        SkillScore(
            skill.id,
            order.index(skill.id) + 1 if skill.id in order else None,
            found.score,
            found.signals,
            tuple(shared_words(found.terms, condense(task), skill, body_of(router.library, skill))),
        )
        for skill, found in zip(skills, evidence, strict=True)
    ]
    return scores, router.settings.list_confidence


def _outranked(task: str, skill: Skill, own: SkillScore, winner: SkillScore, ranking: Ranking) -> Explanation:
    weights = {word.word: word.weight for word in own.words}
    leads = [word for word in winner.words if word.weight > weights.get(word.word, 0)]
    leads.sort(key=lambda word: weights.get(word.word, 0) - word.weight)
    on = ", ".join(f'"{word.word}" ({", ".join(word.fields)})' for word in leads[:_WORDS_QUOTED])
    signal = max(winner.signals, key=lambda name: winner.signals[name] - own.signals.get(name, 0))
    message = f"{winner.id} outranks {skill.id}, {winner.score:.2f} to {own.score:.2f}"
    if round(winner.score - own.score, 4) == 0:
        message += ": they tie, and it comes first in the library."
    else:
        message += f', most of all in the signal "{signal}".' + (f" It leads on {on}." if on else "")
    if skill.id in ranking.selected:
        message += f" {skill.id} is still selected, as pick {ranking.selected.index(skill.id) + 1}."
    fix = f'{_wording(task, skill)} Or add "Not for ..." to the description of {winner.id}.'
    return Explanation(skill.id, skill.path, "outranked", message, fix)


def _wording(task: str, skill: Skill) -> str:
    text = condense(task)
    needless = set(terms(f"{skill.name} {read_document(skill, '').summary}"))
    lacking = spell((stem for stem in terms(text) if stem not in needless and stem.isalpha()), text)
    words = quoted(list(lacking.values())[:_MAX_WORDS])
    advice = (
        f"describe it in the user's words (its description lacks {words}), or teach" if words else "teach"
    )
    return f"If this is a task for {skill.id}, {advice} the router with `skillsurface feedback`."


def _disclaimed(task: str, skill: Skill) -> list[str]:
    """Authors are surprised that a word in a "not for" clause does not count."""
    document = read_document(skill, "")
    wanted = set(terms(condense(task))) - set(terms(f"{skill.name} {document.summary}"))
    return [
        f"This part of its description says what it is not for, and earns it nothing: {disclaimer}"
        for disclaimer in document.disclaimers
        if wanted & set(terms(disclaimer))
    ][:1]


def _exposure(router: Router, prompt: Prompt, skill: Skill, wanted: str) -> Explanation:
    """For a skill that is wanted first: how much of it the model sees."""
    shown = next((entry for entry in prompt.skills if entry.id == skill.id), None)
    opening = f"{skill.id} {wanted}"
    if shown and shown.surface == "inline":
        return Explanation(skill.id, skill.path, "selected", f"{opening}, and the model sees it in full.")
    if shown and shown.form == "line" and prompt.mode not in RANKED_MODES and COMMAND not in prompt.task:
        inline = sum(entry.surface == "inline" for entry in prompt.skills)
        beside = f", beside {inline} inlined in full" if inline else ""
        message = f"{opening}, but {prompt.mode} mode shows it as one line{beside}."
        fix = "Use the mode `auto`, which adds the pick's body to the turn."
        return Explanation(skill.id, skill.path, "listed", message, fix)
    needed = router.counter.count(router.show(skill.id))
    seen = {"outline": "an outline", "pointer": "its name"}.get(shown.form, "one line") if shown else ""
    message = (
        f"{opening}, but its {needed:,} tokens ({prompt.tokens.counter}) do not fit: the budget is "
        f"{prompt.budget or 0:,}, and the system prompt takes {prompt.tokens.system:,}. "
        + (f"The model sees only {seen}." if seen else "The model sees nothing of it.")
    )
    fix = "Raise --budget, or move part of its body into references/."
    return Explanation(skill.id, skill.path, "out-of-budget", message, fix)


def _shadowed(library: Library, skill: Skill) -> Explanation:
    winner = library.candidates(skill.name)[0]
    message = f"{skill.path} is shadowed by {winner.path}, which has the same name in an earlier root."
    return Explanation(skill.id, skill.path, "shadowed", message, "Rename one, or put this root first.")


def _minding_copies(library: Library, task: str, skill: Skill, answer: Explanation) -> Explanation:
    """A name means the skill in use, but its author may be thinking of the copy that it shadows."""
    wanted = set(terms(condense(task)))

    def overlap(candidate: Skill) -> int:
        return len(wanted & set(terms(read_document(candidate, "").summary)))

    copies = [copy for copy in library.shadowed if copy.name == skill.name]
    for copy in copies:
        if answer.stage in ("outranked", "below-threshold") and overlap(copy) > overlap(skill):
            return replace(_shadowed(library, copy), notes=(f"As for the one in use: {answer.message}",))
    return replace(answer, notes=(*answer.notes, *(_shadowed(library, copy).message for copy in copies)))
