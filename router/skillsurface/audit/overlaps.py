"""Findings about two skills that say much the same."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from skillsurface.audit.claims import read_claims
from skillsurface.audit.finding import Finding, about
from skillsurface.audit.remedy import override
from skillsurface.audit.rivals import Survey, Threat
from skillsurface.audit.words import SharedWord, quoted, shared_words, spell
from skillsurface.library import Library, Skill
from skillsurface.settings import FILE_NAME

MAX_WORDS = 8
FEWEST_WORDS = 3
"""Any two skills may share a word or two."""
_NEAR_DUPLICATE = 0.8
_FEWEST_TERMS = 30
_RIVAL_PULL = 0.45
_MAX_RIVAL_FINDINGS = 100


@dataclass(frozen=True)
class RivalPair:
    skill: Skill
    rival: Skill
    risk: float
    """Orders the pairs of one report, and means nothing beyond that."""
    pull: float
    words: tuple[str, ...]
    misroutes: int
    """Among the labelled tasks, both ways."""

    def to_json(self) -> dict[str, Any]:
        numbers = {"risk": round(self.risk, 4), "pull": round(self.pull, 3), "misroutes": self.misroutes}
        return {"skill": self.skill.id, "rival": self.rival.id, **numbers, "words": list(self.words)}


def rival_pairs(survey: Survey, observed: Mapping[tuple[int, int], int]) -> list[RivalPair]:
    """Riskiest first, and no more than there are skills."""

    def described(threat: Threat) -> RivalPair:
        victim, rival, risk = threat
        skill, shared = survey.skill(victim), survey.neighbours.shared(victim, rival)
        words = spell(sorted(shared, key=lambda stem: -shared[stem]), _heading(skill))
        misroutes = observed.get((victim, rival), 0) + observed.get((rival, victim), 0)
        pull = survey.neighbours.pull(victim, rival)
        return RivalPair(skill, survey.skill(rival), risk, pull, tuple(words.values())[:MAX_WORDS], misroutes)

    pairs = map(described, survey.pairs(len(survey.closest), observed))
    return [pair for pair in pairs if pair.words or pair.misroutes]


def rival_findings(pairs: Sequence[RivalPair]) -> Iterator[Finding]:
    """Some pair is always the riskiest, so a finding also needs a strong pull."""
    strong = [pair for pair in pairs if pair.pull >= _RIVAL_PULL and len(pair.words) >= FEWEST_WORDS]
    for pair in strong[:_MAX_RIVAL_FINDINGS]:
        skill, rival = pair.skill, pair.rival.id
        message = (
            f"{rival} is predicted to take requests from {skill.id}: it pulls {pair.pull:.0%} on that "
            f"skill's own words, by {quoted(pair.words)}."
        )
        fix = f'Say in each description what sets it apart, or add "Not for ...; use {skill.id}" to {rival}.'
        evidence = {"pull": round(pair.pull, 3), "words": list(pair.words)}
        yield about(skill, "info", "rival", message, fix, rival=rival, evidence=evidence, weight=pair.risk)


def contested_words(library: Library, survey: Survey, victim: int, rival: int) -> list[SharedWord]:
    """The victim's words that the rival has too, and where it has them."""
    skill = survey.skill(rival)
    shared = survey.neighbours.shared(victim, rival)
    return shared_words(shared, _heading(survey.skill(victim)), skill, read_claims(library, skill).body)


def duplicate_findings(library: Library, survey: Survey) -> Iterator[Finding]:
    """Each copy is reported once, against an earlier skill."""
    originals: dict[str, Skill] = {}
    for skill in library.skills:
        if skill.routable and (original := originals.setdefault(skill.digest, skill)) is not skill:
            yield _duplicate(skill, original, "text", 1.0)
    reported = set()
    for number, closest in enumerate(survey.closest):
        for earlier, later in (sorted((number, other)) for other in closest[:3]):
            if later not in reported and (similarity := _similarity(survey, later, earlier)):
                reported.add(later)
                yield _duplicate(survey.skill(later), survey.skill(earlier), *similarity)


def _similarity(survey: Survey, first: int, second: int) -> tuple[str, float] | None:
    neighbours = survey.neighbours
    one, other = neighbours.profiles[first], neighbours.profiles[second]
    long_enough = min(len(one.inline.terms), len(other.inline.terms)) >= _FEWEST_TERMS
    if long_enough and (whole := neighbours.overlap(one.inline.terms, other.inline.terms, _NEAR_DUPLICATE)):
        return "text", whole
    if not neighbours.overlap(one.keywords, other.keywords, _NEAR_DUPLICATE / 2):  # these hold the names too
        return None
    ours, theirs = set(one.summary.tolist()), set(other.summary.tolist())
    share = len(ours & theirs) / max(1, len(ours | theirs))
    return ("description", share) if share >= _NEAR_DUPLICATE else None


def _duplicate(skill: Skill, original: Skill, part: str, share: float) -> Finding:
    message = (
        f"{skill.id} is a near-duplicate of {original.id}: {share:.0%} of the words of their {part}s agree."
    )
    hide = f"set `hide = true` under {override(skill)} in {FILE_NAME}"
    fix = f"Merge them, say what sets them apart, or {hide}."
    evidence = {"part": part, "similarity": round(share, 3), "original": original.path}
    return about(
        skill, "warning", "duplicate", message, fix, rival=original.id, evidence=evidence, weight=share
    )


def _heading(skill: Skill) -> str:
    return f"{skill.description} {skill.when_to_use} {skill.name}"
