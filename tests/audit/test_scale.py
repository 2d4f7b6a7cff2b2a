import random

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
