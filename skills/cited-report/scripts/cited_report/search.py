"""Find the documents, and the parts of them, that best match a question."""

from collections.abc import Iterator, Sequence

from cited_report.passages import sentences
from cited_report.sources import Document
from skillsurface import Router
from skillsurface.library import library_of
from skillsurface.retrieval.index import Encoder, IndexCache, load_encoder
from skillsurface.settings import load_settings

PASSAGE_CHARACTERS = 700
EXCERPT_CHARACTERS = 6000
MAX_EMBEDDED = 100


def search(question: str, documents: Sequence[Document], limit: int) -> list[tuple[Document, str]]:
    """Up to `limit` documents, each with its excerpt, in the order of their best passages."""
    if len(documents) <= limit and all(len(each.text) <= EXCERPT_CHARACTERS for each in documents):
        return [(document, document.text) for document in documents]
    passages = [(document, text) for document in documents for text in _passages(document.text)]
    chosen: dict[Document, list[int]] = {}
    for index in _best_first(question, passages):
        document, text = passages[index]
        if document in chosen or len(chosen) < limit:
            taken = chosen.setdefault(document, [])
            if sum(len(passages[each][1]) for each in taken) + len(text) <= EXCERPT_CHARACTERS:
                taken.append(index)
    return [
        (document, "\n\n".join(passages[index][1] for index in sorted(taken)))
        for document, taken in chosen.items()
    ]


def _passages(text: str) -> Iterator[str]:
    passage = ""
    for sentence in sentences(text):
        if len(passage) + len(sentence) > PASSAGE_CHARACTERS:
            yield passage
            passage = ""
        passage += f"\n{sentence}" if passage else sentence
    yield passage


def _best_first(question: str, passages: list[tuple[Document, str]]) -> list[int]:
    """Rank every passage by its words, then the leaders by their meaning too."""

    def ranked(indexes: Sequence[int], encoder: Encoder | None) -> list[int]:
        named = {f"{passages[index][0].title} p{index}": index for index in indexes}
        library = library_of((name, passages[at][1], passages[at][1]) for name, at in named.items())
        router = Router(library, settings, examples=(), index=IndexCache.at(None, encoder))
        router.index()
        matches = [named[match.id] for match in router.retriever.rank(question, len(named)).ranked]
        return list(dict.fromkeys([*matches, *indexes]))

    settings = load_settings(project=None)
    order = ranked(range(len(passages)), None)
    leaders = ranked(order[:MAX_EMBEDDED], load_encoder(settings.encoder, settings.cache))
    return leaders + order[MAX_EMBEDDED:]
