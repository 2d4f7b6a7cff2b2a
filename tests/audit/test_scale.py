import random

from skillsurface.audit import neighbours, profiles
from skillsurface.audit.calls import CallChecker
from skillsurface.audit.neighbours import CANDIDATES, Neighbours
from skillsurface.audit.rivals import survey
from skillsurface.library import library_of
from skillsurface.retrieval.index import IndexCache
from skillsurface.router import Router
from skillsurface.settings import Settings


def test_each_skill_meets_few_others_and_the_planted_pair_is_still_found(monkeypatch):
    draw, words = random.Random(0), [f"word{number}" for number in range(3_000)]
    texts = [(f"s{n}", " ".join(["common", "everywhere", *draw.sample(words, 8)]), "") for n in range(500)]
    texts.append(("twin", f"{texts[7][1]} extra", ""))
    library = library_of(texts)
    router = Router(library, Settings(), index=IndexCache.in_memory(None))
    comparisons, weigh = [], Neighbours.weights

    def counting(self, numbers, terms):
        comparisons.extend(numbers)
        return weigh(self, numbers, terms)

    monkeypatch.setattr(Neighbours, "weights", counting)

    found = survey(router, lambda *_: None)

    assert len(texts) < len(comparisons) <= len(texts) * CANDIDATES
    (top,) = found.pairs(1)
    assert {found.skill(top.victim).id, found.skill(top.rival).id} == {"s7", "twin"}


def test_a_survey_is_the_same_whatever_the_size_of_its_batches(monkeypatch):
    draw, words = random.Random(0), [f"word{number}" for number in range(40)]
    texts = [
        (f"s{n}", " ".join(draw.sample(words, 9)), " ".join(draw.choices(words, k=n))) for n in range(150)
    ]
    router = Router(library_of(texts), Settings(), index=IndexCache.in_memory(None))
    whole = survey(router, lambda *_: None)
    monkeypatch.setattr(neighbours, "_BATCH", 20)
    monkeypatch.setattr(profiles, "_BATCH", 1)
    monkeypatch.setattr(profiles, "_MAX_VOCABULARY", 30)

    batched = survey(router, lambda *_: None)

    assert all(whole.risks) and (batched.risks, batched.closest) == (whole.risks, whole.closest)


def test_a_misspelt_call_is_matched_among_all_of_a_large_library():
    library = library_of(
        (name, "Does a thing.", "") for name in [*map("s{}".format, range(2_500)), "oven-map"]
    )
    checker = CallChecker(library, None)
    for typo in ("oven-mpa", "ovne-map"):
        (found,) = checker.findings(library.skills[0], f"First use the `{typo}` skill.")
        assert found.fix.endswith("Did you mean 'oven-map'?")
