"""A maintainer and a proposer for routing that need no model.

Confusions become patterns. Patterns become example requests under `metadata.triggers`, or sentences in
a description.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from skillsurface.evolve import prose
from skillsurface.evolve.privacy import own_words
from skillsurface.evolve.proposal import Edit, Proposal, text_of
from skillsurface.evolve.raw import RawTrace
from skillsurface.evolve.roles import ProposerContext
from skillsurface.evolve.splits import prompt_key
from skillsurface.evolve.wiki import Pattern, Rejected, Wiki
from skillsurface.evolve.workspace import digest
from skillsurface.library import Skill, one_line
from skillsurface.retrieval.index import read_document, terms

_BATCH = 18
_RIVALS_BEFORE_MERGING = 3
_MAX_QUOTED = 3
_CLAUSE_END = re.compile(r"[.!?;,](?= )| [—–-] |[。！？，；]")
_SENTENCE_END = re.compile(r"[.!?]+ |[。！？]")
_CLAIM = "Claim a missed request in its description."
_DISCLAIM = "Disclaim a request in its description."


class _Case(NamedTuple):
    event: Literal["is picked", "fires wrongly", "loses to", "is missed"]
    skill: str


class RuleMaintainer:
    def update(self, sample: Sequence[RawTrace], wiki: Wiki) -> list[Pattern]:
        groups: dict[_Case, list[RawTrace]] = {}
        for trace in sample:
            if case := _case(trace):
                groups.setdefault(case, []).append(trace)
        return [
            pattern
            for (event, skill), traces in groups.items()
            for pattern in (
                _losses(skill, traces, wiki) if event == "loses to" else [_pattern(event, skill, traces)]
            )
        ]


class RuleProposer:
    def propose(self, context: ProposerContext) -> Proposal | None:
        """The first edit not yet tried, for the skill with the most to gain."""
        for skill in _agenda(context):
            for proposal in _proposals(skill, context):
                try:
                    context.prepare(proposal)
                except Rejected:
                    continue
                return proposal
        return None


def as_trigger(prompt: str, known: str = "") -> str:
    """The start of a request's own words, cut at the end of a clause. Empty if nothing fit is left."""
    text = one_line(own_words(prompt[:2_000], known)).rstrip(" :[(")
    if len(text) > (limit := prose.MAX_TRIGGER_CHARACTERS):
        ends = [end.start() for end in _CLAUSE_END.finditer(text, limit // 2, limit)]
        text = text[: ends[-1]] if ends else f"{text[: limit - 1].rsplit(' ', 1)[0]}…"
    try:
        prose.check_addition(text)
        prose.check_triggers([], [text])
    except Rejected:
        return ""
    return text if len(terms(text)) > 1 else ""


def _case(trace: RawTrace) -> _Case | None:
    if trace.passed is None:
        return None
    if trace.passed:
        return _Case("is picked", trace.choice) if trace.gold and trace.choice else None
    if not trace.gold:
        return _Case("fires wrongly", trace.choice) if trace.choice else None
    return _Case("loses to" if trace.choice else "is missed", trace.gold[0])


def _losses(skill: str, traces: Sequence[RawTrace], wiki: Wiki) -> list[Pattern]:
    """A pattern for each rival, until there are so many that one pattern supersedes them all."""
    known = [p for p in wiki.current if len(p.skills) > 1 and p.skills[0] == skill]
    new = dict.fromkeys(trace.choice for trace in traces if trace.choice)
    rivals = dict.fromkeys(other for p in known for other in p.skills[1:]) | new
    if len(rivals) < _RIVALS_BEFORE_MERGING:
        return [
            _pattern(f"loses to {rival}", skill, [t for t in traces if t.choice == rival], [rival])
            for rival in new
        ]
    general = _pattern("loses to several skills", skill, traces, rivals)
    merged = [pattern for pattern in known if pattern.id != general.id]
    cited = dict.fromkeys([*(trace for pattern in merged for trace in pattern.traces), *general.traces])
    return [replace(general, traces=tuple(cited), supersedes=tuple(pattern.id for pattern in merged))]


def _pattern(event: str, skill: str, traces: Sequence[RawTrace], rivals: Iterable[str] = ()) -> Pattern:
    advice = {
        "is picked": "Requests like these reach it, and make good examples of what it is for:",
        "fires wrongly": "It was picked for requests that are not its own, such as:",
    }.get(event, "Its text does not yet claim requests that are worded like these:")
    quoted = [f"- {trigger}" for trace in traces if (trigger := as_trigger(trace.prompt))]
    return Pattern(
        id=_slug(f"{skill} {event}"),
        kind="strategy" if event == "is picked" else "failure",
        title=f"{skill} {event}",
        lesson="\n".join([advice, "", *quoted[:_MAX_QUOTED]]),
        tasks="routing of requests " + (f"near {skill}" if event == "fires wrongly" else f"for {skill}"),
        traces=tuple(trace.id for trace in traces),
        skills=(skill, *rivals),
    )


def _slug(title: str) -> str:
    words = "-".join(re.findall(r"[a-z0-9]+", title.lower()))
    exact = words == title.replace(" ", "-") and len(words) <= 80
    return words if exact else f"{words[:70].rstrip('-')}-{digest(title)[:6]}"


def _agenda(context: ProposerContext) -> list[Skill]:
    """The skills that patterns speak of, or without a wiki that the sample does."""
    if context.wiki:
        subjects = {name for pattern in context.wiki.current for name in pattern.skills[:1]}
    else:
        subjects = {case.skill for case in map(_case, context.sample) if case}
    failures = Counter(case.skill for trace in context.traces if not trace.passed and (case := _case(trace)))
    tried = Counter(entry.skill for entry in context.history if entry.verdict == "rejected")
    examples = Counter(name for trace in context.traces for name in trace.gold)

    def promise(skill: Skill) -> float:
        unused = min(examples[skill.id], prose.MAX_TRIGGERS) - len(read_document(skill, "").triggers)
        return (max(unused, 0) * context.router_picks + failures[skill.id] / 10) * 0.5 ** tried[skill.id]

    return sorted(
        (skill for skill in context.library.skills if skill.id in subjects), key=promise, reverse=True
    )


def _proposals(skill: Skill, context: ProposerContext) -> Iterator[Proposal]:
    """The router reads triggers, and a model does not, so each gets first what it would notice."""
    kinds = (
        (_trigger_edits, _description_edits) if context.router_picks else (_description_edits, _trigger_edits)
    )
    claiming = _evidence(context, skill, lambda trace: skill.id in trace.gold)
    disclaiming = _evidence(context, skill, lambda trace: trace.choice == skill.id and trace.passed is False)
    for kind in kinds:
        for summary, edit in kind(skill, context):
            yield Proposal(
                "patch", skill.id, (edit,), summary, disclaiming if summary == _DISCLAIM else claiming
            )


def _evidence(context: ProposerContext, skill: Skill, shows: Callable[[RawTrace], bool]) -> tuple[str, ...]:
    """The patterns about a skill that cite such a trace. With a wiki, an edit that has none is not made."""
    about = (p for p in (context.wiki.current if context.wiki else ()) if skill.id in p.skills)
    return tuple(p.id for p in about if any(map(shows, filter(None, map(context.raw.get, p.traces)))))


def _trigger_edits(skill: Skill, context: ProposerContext) -> Iterator[tuple[str, Edit]]:
    """From the boldest edit to the most careful."""
    written = text_of(skill)
    present = written.triggers
    known = set(map(prompt_key, present))
    own = sorted(
        (t for t in context.traces if skill.id in t.gold), key=lambda t: (bool(t.passed), t.score, t.task)
    )
    fresh = {prompt_key(text): text for t in own if (text := as_trigger(t.prompt, written.text))}
    triggers = [text for key, text in fresh.items() if key not in known]
    size = min(_BATCH, len(triggers), prose.MAX_TRIGGERS - len(present))
    while size > 0:
        for start in range(0, len(triggers), size):
            batch = triggers[start : start + size]
            count = "an example request" if len(batch) == 1 else f"{len(batch)} example requests"
            yield f"Add {count} to its triggers.", Edit("triggers", "append", "\n".join(batch))
        size //= 2


def _description_edits(skill: Skill, context: ProposerContext) -> Iterator[tuple[str, Edit]]:
    for trace in (trace for trace in context.traces if trace.passed is False):
        # One sentence, or the router would read the second half of a disclaimer as a claim.
        text = (
            _SENTENCE_END.sub("; ", as_trigger(trace.prompt, skill.description))
            .rstrip(".!?; ")
            .replace('"', "'")
        )
        if not text or text in skill.description:
            continue
        if skill.id in trace.gold:
            yield _CLAIM, _sentence(skill, f'Use it for requests like "{text}".')
        elif trace.choice == skill.id and trace.gold:
            yield _DISCLAIM, _sentence(skill, f'Not for requests like "{text}"; use {trace.gold[0]}.')
        # The router heeds only the disclaimers that name a skill.
        elif trace.choice == skill.id and not context.router_picks:
            yield _DISCLAIM, _sentence(skill, f'Not for requests like "{text}".')


def _sentence(skill: Skill, sentence: str) -> Edit:
    if skill.description.endswith((".", "。", "!", "?")):
        return Edit("description", "append", sentence)
    return Edit("description", "replace", f"{skill.description}. {sentence}", skill.description)
