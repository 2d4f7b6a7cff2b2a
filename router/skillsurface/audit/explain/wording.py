"""What a skill's own words did for it, and which words would do more."""

from skillsurface.audit.explain.routed import Routed
from skillsurface.audit.explain.values import MAX_WORDS, SkillScore
from skillsurface.audit.words import SharedWord, quoted, spell
from skillsurface.library import Skill
from skillsurface.retrieval.index import read_document, terms

_WORDS_QUOTED = 4
_ASKING = "how what when where which who why help need want"
"""They are indexed, but would do a description no good."""


def evidence(own: SkillScore) -> str:
    if not own.words:
        return "It shares no word with the task, and matches by meaning."
    return f"It has the task's words {_placed(list(own.words))}."


def outranking(winner: SkillScore, own: SkillScore) -> str:
    opening = f"{winner.id} outranks {own.id}"
    if round(winner.score - own.score, 4) == 0:
        return f"{opening}: they tie, and it comes first in the library."
    weights = {word.word: word.weight for word in own.words}
    leads = [word for word in winner.words if word.weight > weights.get(word.word, 0)]
    leads.sort(key=lambda word: weights.get(word.word, 0) - word.weight)
    # Confidence is made from the other signals, so it explains nothing.
    signals = [name for name in winner.signals if name != "confidence"]
    signal = max(signals, key=lambda name: winner.signals[name] - own.signals[name])
    on = f" It leads on {_placed(leads)}." if leads else ""
    return f'{opening}, most of all in the signal "{signal}".{on}'


def advice(routed: Routed, skill: Skill, rival: str | None = None) -> str:
    text, has = routed.words, set(terms(f"{_ASKING} {skill.name} {read_document(skill, '').summary}"))
    lacking = spell((stem for stem in terms(text) if stem not in has and stem.isalpha()), text)
    words = quoted(list(lacking.values())[:MAX_WORDS])
    describe = f", or describe it in the user's words (its description lacks {words})" if words else ""
    fence = f' Or add "Not for ..." to the description of {rival}.' if rival else ""
    return f"If this is a task for {skill.id}, mark it right{describe}.{fence}"


def disclaimed(routed: Routed, skill: Skill) -> list[str]:
    """Authors are surprised that a word in a "not for" clause does not count."""
    document = read_document(skill, "")
    wanted = set(terms(routed.words)) - set(terms(f"{skill.name} {document.summary}"))
    return [
        f"These words say what {skill.id} is not for, and earn it nothing: {disclaimer}"
        for disclaimer in document.disclaimers
        if wanted & set(terms(disclaimer))
    ][:1]


def _placed(words: list[SharedWord]) -> str:
    return ", ".join(f'"{word.word}" ({", ".join(word.fields)})' for word in words[:_WORDS_QUOTED])
