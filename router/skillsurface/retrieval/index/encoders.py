"""Text -> unit vector, by ONNX Runtime or by sentence-transformers."""

import contextlib
import logging
import math
import os
import re
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent import futures
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from skillsurface.errors import SettingsError, import_extra
from skillsurface.retrieval.index.hub import REPOSITORIES, REVISIONS, ModelUnavailableError, fetch
from skillsurface.settings import DEFAULT_ENCODER

log = logging.getLogger(__name__)

Vector = NDArray[np.float32]
Input = TypeVar("Input")
Output = TypeVar("Output")

NO_ENCODER = "none"
MAX_TOKENS = 256
_WINDOW_TOKENS = 128
_MAX_WINDOWS = 4
_PHRASE_TOKENS = 5
_MAX_THREADS = 8
_MAX_CHARACTERS = 8_000
_CACHED_TEXTS = 10_000
_UNRELATED = (
    "Merge two PDF files into one.",
    "What should I cook for dinner tonight?",
    "The deployment fails with a network time-out.",
    "Book a flight to Lisbon in March.",
    "Explain how photosynthesis works.",
    "Reconcile last month's invoices.",
)
ONNX_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_SURROGATES = re.compile("[\ud800-\udfff]")
_FAILURE_MARKER = "model-unavailable"
_loading = threading.Lock()
_loaded: dict[str, "Encoder"] = {}


@dataclass(frozen=True)
class QueryEmbedding:
    """A task as a whole, and each of its short phrases: in a long task, one may be all that matters."""

    whole: Vector
    phrases: Vector
    floor: float = 0.0
    """The cosine that this encoder gives to unrelated texts."""

    @classmethod
    def of(cls, windows: Sequence[Vector], floor: float = 0.0) -> "QueryEmbedding":
        """From the token states of each window, so that phrases cost no further pass."""
        phrases = []
        for states in windows:
            words = states[1:-1] if len(states) > 2 else states
            width = min(_PHRASE_TOKENS, len(words))
            phrases.append(sum(words[start : len(words) - width + 1 + start] for start in range(width)))
        return cls(unit(np.vstack(windows).mean(axis=0)), unit(np.vstack(phrases)), floor)

    def beside(self, paste: "QueryEmbedding", weight: float) -> "QueryEmbedding":
        """With a paste that counts for `weight`, from 0 to 1."""
        phrases = np.vstack([self.phrases, np.float32(weight) * paste.phrases])
        return QueryEmbedding(unit(self.whole + weight * paste.whole), phrases, self.floor)

    def cosines(self, vectors: Vector) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """With the whole and with the best phrase, on a scale where unrelated is 0."""
        by_phrase = vectors[:, None] @ self.phrases.T  # row by row, to keep BLAS on this thread
        both = np.array([vectors @ self.whole, by_phrase.max(axis=(1, 2))], np.float64)
        whole, phrase = (both - self.floor) / (1 - self.floor)
        return whole, phrase


class Encoder(Hashable, Protocol):
    @property
    def name(self) -> str:
        """Vectors are comparable only between encoders of one name."""

    def encode(self, text: str) -> Vector:
        """One text at a time: under int8, a vector would depend on the others in its batch."""

    def read(self, task: str) -> QueryEmbedding: ...

    def knows(self, word: str) -> bool:
        """Whether the word is common enough to be one token, and so is no typo."""


class OnnxEncoder:
    def __init__(self, name: str, model: Path, tokenizer: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # else it reports its use over the network
        import onnxruntime
        from tokenizers import Tokenizer

        self.name = name
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a pass is too short to share out, so passes run in parallel
        options.enable_cpu_mem_arena = False  # it never shrinks, and saves no time here
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._opening, self._closing = self._tokenizer.encode("").ids

    def encode(self, text: str) -> Vector:
        return unit(self._states(self._ids(text)[: MAX_TOKENS - 2]).mean(axis=0))

    def read(self, task: str) -> QueryEmbedding:
        ids = self._ids(task)
        if len(ids) > _MAX_WINDOWS * _WINDOW_TOKENS:  # a request stands at one end of a paste
            ids = ids[: (_MAX_WINDOWS - 1) * _WINDOW_TOKENS] + ids[-_WINDOW_TOKENS:]
        count = max(1, math.ceil(len(ids) / _WINDOW_TOKENS))
        windows = [ids[len(ids) * n // count : len(ids) * (n + 1) // count] for n in range(count)]
        return QueryEmbedding.of(in_parallel(self._states, windows))

    def knows(self, word: str) -> bool:
        return self._tokenizer.token_to_id(word) is not None

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(_encodable(text), add_special_tokens=False).ids)

    def _states(self, ids: list[int]) -> Vector:
        row = np.array([[self._opening, *ids, self._closing]], np.int64)
        inputs = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        return np.asarray(self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0])


class SentenceTransformerEncoder:
    def __init__(self, name: str) -> None:
        module = import_extra("sentence_transformers", "sentence-transformers")
        self.name = name
        load = partial(module.SentenceTransformer, REPOSITORIES.get(name, name), revision=REVISIONS.get(name))
        try:
            self._model = load(local_files_only=True)
        except (OSError, ValueError):
            try:
                self._model = load()
            except (OSError, ValueError) as error:
                raise SettingsError(f"The encoder {name!r} cannot be loaded: {error}") from error
        if self._model.device.type == "cpu":
            self._model.float()  # half precision, which some models are stored in, is far slower there
        self._model.max_seq_length = min(self._model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
        self._lock = threading.Lock()  # its tokenizer is not safe to share between threads
        unrelated = np.stack([self.encode(text) for text in _UNRELATED])
        self._floor = max(0.0, float((unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)].mean()))

    def encode(self, text: str) -> Vector:
        with self._lock:
            return unit(self._model.encode(_encodable(text), show_progress_bar=False))

    def read(self, task: str) -> QueryEmbedding:
        with self._lock:
            output = self._model.encode(_encodable(task), output_value=None, show_progress_bar=False)
        whole = unit(output["sentence_embedding"].float().cpu().numpy())
        if "token_embeddings" in output:
            embedding = QueryEmbedding.of([output["token_embeddings"].float().cpu().numpy()], self._floor)
            # Phrases are comparable with skills only if the model pools by the mean.
            if embedding.whole.shape == whole.shape and embedding.whole @ whole > 0.99:
                return embedding
        return QueryEmbedding(whole, whole[None], self._floor)

    def knows(self, word: str) -> bool:
        with self._lock:
            tokenize = getattr(self._model.tokenizer, "tokenize", None)
            return tokenize is not None and len(tokenize(word)) == 1


class CachingEncoder:
    def __init__(self, encoder: Encoder) -> None:
        self.name = encoder.name
        self._encode = lru_cache(_CACHED_TEXTS)(encoder.encode)
        self._read = lru_cache(_CACHED_TEXTS)(encoder.read)
        self._knows = encoder.knows

    def encode(self, text: str) -> Vector:
        return self._encode(text)

    def read(self, task: str) -> QueryEmbedding:
        return self._read(task)

    def knows(self, word: str) -> bool:
        return self._knows(word)


def load_encoder(name: str, cache: Path | None = None) -> Encoder | None:
    """None, with a warning, if the default model cannot be had. A model asked for by name must load."""
    if name.lower() == NO_ENCODER:
        return None
    try:
        with _loading:
            return _load(name, cache / _FAILURE_MARKER if cache else None)
    except ModelUnavailableError as error:
        log.warning("Routing by words alone, which is less accurate: %s", error)
        return None


def retry_download(cache: Path) -> None:
    """Forget that the model could not be had a moment ago."""
    with contextlib.suppress(OSError):
        (cache / _FAILURE_MARKER).unlink()


def _load(name: str, failure: Path | None) -> Encoder:
    if name not in _loaded:
        folder = Path(os.path.expanduser(name))
        if name == DEFAULT_ENCODER:
            _loaded[name] = _onnx(name, *fetch(name, ONNX_FILES, failure))
        elif all((folder / file).is_file() for file in ONNX_FILES):
            _loaded[name] = _onnx(name, *(folder / file for file in ONNX_FILES))
        else:
            _loaded[name] = SentenceTransformerEncoder(name)
    return _loaded[name]


def _onnx(name: str, model: Path, tokenizer: Path) -> Encoder:
    try:
        return OnnxEncoder(name, model, tokenizer)
    except Exception as error:  # both libraries raise bare Exception subclasses
        raise ModelUnavailableError(f"{name} does not load ({error}). Delete {tokenizer.parent}.") from error


def in_parallel(encode: Callable[[Input], Output], inputs: Sequence[Input]) -> list[Output]:
    """Threads suffice, since a pass releases the GIL. No pool is kept: it would hang after a fork."""
    outputs: Iterable[Output] = map(encode, inputs)
    with contextlib.ExitStack() as stack:
        if (threads := min(len(inputs), os.cpu_count() or 1, _MAX_THREADS)) > 1:
            # Python refuses a pool once the main thread has ended, though a server's own threads go on.
            with contextlib.suppress(RuntimeError):
                outputs = stack.enter_context(futures.ThreadPoolExecutor(threads)).map(encode, inputs)
        return list(outputs)


def _encodable(text: str) -> str:
    return _SURROGATES.sub(" ", text[:_MAX_CHARACTERS])


def unit(vectors: NDArray[np.floating]) -> Vector:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9), np.float32)
