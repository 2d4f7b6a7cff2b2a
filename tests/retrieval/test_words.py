from collections import Counter

import bm25s
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillsurface.library import library_of
from skillsurface.retrieval.index import IndexCache, bm25f
from skillsurface.retrieval.index.analyser import term_key, terms
from skillsurface.retrieval.index.document import read_document, referrals, split_description
from skillsurface.retrieval.index.vocabulary import Vocabulary
from skillsurface.retrieval.query import MAX_CHARACTERS, condense
from skillsurface.retrieval.retriever import Retriever


def index(skills):
    return Retriever(IndexCache.in_memory(None).open(library_of(skills)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Resizing the photos", ["resiz", "photo"]),
        ("parseHTTPHeader", ["parsehttphead", "pars", "http", "header"]),
        ("ＰＤＦ转换", ["pdf", "转", "换", "转换"]),
        ("café—naïve", ["café", "naïv"]),
        ("clip2.mp4", ["clip2", "clip", "mp4"]),
        ("a" * 100, []),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


def test_a_description_splits_into_claims_and_disclaimers():
    text = "Edits photos, e.g. crops. Not for video. For audio tracks, use sound-lab."
    assert split_description(text) == (
        ["Edits photos, e.g. crops."],
        ["Not for video.", "For audio tracks, use sound-lab."],
    )
    assert referrals(text) == [("sound-lab", "For audio tracks, ")]


texts = st.lists(
    st.sampled_from(["Bread", "breads", "wineList", "the", "会议纪要", ". ", "\n", '"', "é", "7"]),
    max_size=30,
).map(" ".join)


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=5))
def test_the_packed_index_holds_plain_bm25f(skills):
    retriever = index((f"skill-{n}", *skill) for n, skill in enumerate(skills))
    library = retriever.index.corpus.library
    for number, skill in enumerate(library.skills):
        document, counts = read_document(skill, library.body(skill)), Counter()
        fields = (bm25f.NAME, bm25f.SUMMARY, bm25f.BODY, bm25f.QUOTES)
        for field, text in zip(
            fields, (document.name, document.summary, document.body, document.quotes), strict=True
        ):
            for term in terms(text):
                counts[term] += field.worth(len(terms(text)))
        found = retriever.index.words.lookup([*counts, "absent"]).weights(np.array([number]))[0]
        assert list(found) == pytest.approx([n / (n + bm25f.K1) for n in counts.values()] + [0], abs=0.004)


def test_body_weights_agree_with_bm25s():
    """At a mean length equal to the pivot, its average and our fixed pivot are the same thing."""
    chance = np.random.default_rng(0)
    vocabulary = ["salt", "wine", "bread", "oven", "milk", *["rice"] * 300]
    bodies = [list(chance.choice(vocabulary, size)) for size in (400, 1000, 1600)]
    reference = bm25s.BM25(k1=bm25f.K1, b=bm25f.BODY.b, method="lucene")
    reference.index(bodies, show_progress=False)
    ours = index((f"x{n}", "Cooks.", " ".join(body)) for n, body in enumerate(bodies))
    for term in ("salt", "wine", "rice"):
        holders = sum(term in body for body in bodies)
        idf = np.log(1 + (3 - holders + 0.5) / (holders + 0.5))
        assert ours.index.words.lookup([term]).scores(np.ones(1)) == pytest.approx(
            reference.get_scores([term]) / idf, abs=0.004
        )


def test_a_paste_is_condensed_to_its_request_and_one_line_of_each_shape():
    log = "\n".join(f"12:00:{n} retry {n:08x}" for n in range(20_000))
    assert condense(f"Before.\n{log}\nAfter.").startswith("Before.")
    assert condense(f"Before.\n{log}\nAfter.").endswith("After.")
    assert condense(f"Before.\n{log}\nAfter.").count("\n") < 10
    assert len(condense("word " * 200_000)) <= MAX_CHARACTERS + 1


@pytest.mark.parametrize("acronym", ["PDF", "GPU", "API", "CSV", "LLM", "PR"])
def test_an_acronym_matches_its_plural(acronym):
    assert terms(f"{acronym}s {acronym.lower()}s {acronym}") == [acronym.lower()] * 3


LOOKALIKES = [
    "internationalisation",
    "internatXXXXlisation",
    "abcdefghabcdefgh",
    "abcdefghbcdefgh",
    "abcdefgh",
]


@given(st.lists(st.lists(st.sampled_from([*LOOKALIKES, " ", ". ", "\n", "周报"]) | st.text()).map("".join)))
def test_reading_in_bulk_gives_the_terms_of_reading_word_by_word(texts):
    vocabulary = Vocabulary()
    for _ in range(2):  # the second time, from its table
        keys, sizes = vocabulary.read(texts)
        found = [[key for key in part.tolist() if key] for part in np.split(keys, np.cumsum(sizes))[:-1]]
        assert found == [list(map(term_key, terms(text))) for text in texts]
