"""Documents -> a segment of the word index: BM25F postings, and each text as a sequence of term codes."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillsurface.retrieval.index import triggers
from skillsurface.retrieval.index.bm25f import BODY, NAME, QUOTES, SUMMARY, TRIGGER_LINE, saturate
from skillsurface.retrieval.index.document import Document
from skillsurface.retrieval.index.segments import Arrays
from skillsurface.retrieval.index.vocabulary import Vocabulary

MAX_ROWS = 20_000
"""Documents in one segment. Rows must fit 16 bits."""
FULL_WEIGHT = 255
NAME_TERMS = 12

_BATCH = 100
_MAX_SEQUENCE = 16_000
_MAX_VOCABULARY = 600_000


_FIELDS = (NAME, SUMMARY, BODY, QUOTES)


def build(documents: Iterable[Document]) -> Arrays:
    """Term i of the sorted `keys` has `rows` and `weights` from `starts[i]` to `starts[i + 1]`.

    `sequences` holds each row's name, summary and body, of the lengths in `extents`.
    """
    remaining = iter(documents)
    vocabulary = Vocabulary()
    batches = [_analyse([], 0, vocabulary)]
    while batch := list(islice(remaining, _BATCH)):
        if len(vocabulary) > _MAX_VOCABULARY:
            vocabulary = Vocabulary()
        batches.append(_analyse(batch, _BATCH * (len(batches) - 1), vocabulary))
    arrays = {name: np.concatenate([batch.pop(name) for batch in batches]) for name in list(batches[0])}
    postings = arrays.pop("postings")
    postings.sort()
    keys, rows, weights = _unpack(postings)
    starts = _run_starts(keys)
    return arrays | {
        "keys": keys[starts],
        "starts": np.append(starts, len(keys)).astype(np.uint32),
        "rows": rows.copy(),
        "weights": weights.astype(np.uint8),
        "presence": np.add.reduceat(presence(weights), starts, dtype=np.uint32),
    }


def presence(weights: NDArray[Any]) -> NDArray[np.uint16]:
    """How far a document counts towards a term's frequency. A passing mention counts only in part."""
    return np.minimum(2 * weights.astype(np.uint16), FULL_WEIGHT)


def short_codes(keys: NDArray[np.uint32]) -> NDArray[np.uint16]:
    """Sixteen bits a term, since a collision does little harm in a sequence. Zero ends a line."""
    return np.where(keys == 0, 0, keys % 65535 + 1).astype(np.uint16)


def _analyse(
    documents: Sequence[Document], first_row: int, vocabulary: Vocabulary
) -> dict[str, NDArray[Any]]:
    texts = (text for d in documents for text in (d.name, "\n".join(d.claims), d.body, d.quotes))
    keys, sizes = vocabulary.read(texts)
    is_term = keys != 0
    bounds = np.append(0, np.cumsum(sizes))
    lengths = np.diff(np.append(0, np.cumsum(is_term))[bounds]).reshape(-1, len(_FIELDS))
    worths = np.stack([field.worth(lengths[:, column]) for column, field in enumerate(_FIELDS)], axis=1)
    rows = np.arange(first_row, first_row + len(documents))
    occurrences = [_pack(keys[is_term], rows.repeat(len(_FIELDS)), worths.ravel(), lengths.ravel())]
    for row, document in enumerate(documents, first_row):
        if found := triggers.keys_of(document.triggers):
            occurrences.append(_pack(np.array(found, np.uint32), [row], [TRIGGER_LINE], [len(found)]))

    codes = short_codes(keys)
    extents = sizes.reshape(-1, len(_FIELDS))[:, :3].clip(max=_MAX_SEQUENCE)
    starts = bounds[:-1].reshape(-1, len(_FIELDS))[:, :3]
    pieces = [codes[start : start + size] for start, size in zip(starts.flat, extents.flat, strict=True)]
    names = np.zeros((len(documents), NAME_TERMS), np.uint16)
    for name, piece in zip(names, pieces[::3], strict=True):
        distinct = list(dict.fromkeys(filter(None, piece.tolist())))[:NAME_TERMS]
        name[: len(distinct)] = distinct
    return {
        "postings": _saturate(np.concatenate(occurrences)),
        "sequences": np.concatenate([codes[:0], *pieces]),
        "extents": extents.astype(np.uint16),
        "names": names,
        "has_triggers": np.array([bool(document.triggers) for document in documents], bool),
    }


def _pack(keys: NDArray[np.uint32], rows: Any, worths: Any, runs: Any) -> NDArray[np.uint64]:
    """Key, row and worth in one number, so that a plain sort groups them. Each run shares the last two."""
    tails = np.asarray(rows, np.uint64) << 16 | np.asarray(worths, np.float16).view(np.uint16)
    return np.asarray(keys.astype(np.uint64) << 32 | tails.repeat(runs), np.uint64)


def _unpack(packed: NDArray[np.uint64]) -> tuple[NDArray[np.uint32], NDArray[np.uint16], NDArray[np.uint16]]:
    """As views, since there are millions."""
    packed = packed.astype("<u8", copy=False)
    return packed.view("<u4")[1::2], packed.view("<u2")[1::4], packed.view("<u2")[::4]


def _saturate(occurrences: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Add up each term's occurrences in each document, and turn the sum into a weight."""
    occurrences.sort()
    starts = _run_starts(occurrences >> 16)
    counts = np.add.reduceat(_unpack(occurrences)[2].view("<f2").astype(np.float32), starts)
    weights = np.maximum(np.rint(saturate(counts, FULL_WEIGHT)), 1).astype(np.uint64)
    return np.asarray(occurrences[starts] >> 16 << 16 | weights, np.uint64)


def _run_starts(values: NDArray[Any]) -> NDArray[np.intp]:
    return np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
