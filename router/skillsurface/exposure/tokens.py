"""Token counters. A count means nothing without its counter's name."""

import contextlib
import functools
import hashlib
import logging
import math
import os
import re
import tempfile
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from skillsurface.errors import SettingsError, did_you_mean
from skillsurface.settings import Settings

if TYPE_CHECKING:
    from tiktoken import Encoding

log = logging.getLogger(__name__)

CLAUDE_MARGIN = 1.7
"""Claude's tokenizer gives about 2.5 characters a token, where o200k_base gives about 4.2 on skills."""

_ENCODING = "o200k_base"
_RANK_FILE_URL = "https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"
_DOWNLOAD_SECONDS = 10
_RETRY_SECONDS = 24 * 3600


class TokenCounter(Protocol):
    @property
    def name(self) -> str: ...

    def count(self, text: str) -> int: ...


class Tiktoken:
    # tiktoken slows down or overflows its stack on enormous runs, so those are counted in slices.
    _LONG_RUN = re.compile(r"(?<!\S)\S{4000}|(?<!\s)\s{4000}")
    _SLICE = 1000

    def __init__(self, encoding: "Encoding") -> None:
        self.name = f"tiktoken:{encoding.name}"
        self._encode = encoding.encode_ordinary

    def count(self, text: str) -> int:
        if not self._LONG_RUN.search(text):
            return len(self._encode(text))
        starts = range(0, len(text), self._SLICE)
        return sum(len(self._encode(text[start : start + self._SLICE])) + 1 for start in starts)


class Estimate:
    """Needs no file, and errs high: it cuts text much as o200k_base does, then adds a margin."""

    name = "estimate"

    def __init__(self) -> None:
        # Not at import, since classes this large take longer to compile than a route takes.
        self._piece = re.compile(
            r"[^\n\w\x80-\U0010ffff]?(?:[A-Z]?[a-z]{1,8}|[A-Z]{1,3})|[0-9]{1,3}"
            r"| ?[\u0370-\u06ff]{1,2}"  # Greek, Cyrillic, Hebrew, Arabic
            r"| ?([!-/:-@\[-`{-~])(?:\1{1,7}|[!-/:-@\[-`{-~])?\n{0,2}|\s{1,16}|.",
            re.DOTALL,
        )
        self._ideograph = re.compile("[\u4e00-\u9fff\uac00-\ud7af]")
        self._rare = re.compile(
            "[^\x00-\u06ff\u0900-\u0e7f\u1e00-\u1eff\u2010-\u2027\u2190-\u2194\u3000-\u30ff\u4e00-\u9fff\uac00-\ud7af]"
        )
        self._unpronounceable = re.compile(r"[b-df-hj-np-tv-xz]{5}|[a-z][A-Z][a-z]?[A-Z0-9]|[a-z][0-9][A-Z]")
        self._english = re.compile(r" (?:the|and|of|to|for|with|when|is|or|that|from|use) ")
        self._long_word_part = re.compile(r"[a-z]{4}")

    def count(self, text: str) -> int:
        pieces: float = len(self._piece.findall(text)) + 3 * len(self._unpronounceable.findall(text))
        if not text.isascii():
            pieces += 0.5 * len(self._ideograph.findall(text)) + 2 * len(self._rare.findall(text))
        if len(self._english.findall(text)) * 400 < len(text):  # other languages' words break up more
            pieces += len(self._long_word_part.findall(text))
        # Rare words average out in a long text, and not in a short one.
        return math.ceil(1.12 * pieces + 2 * math.sqrt(pieces))


class ForClaude:
    """Another counter, plus the margin by which it undercounts Claude."""

    def __init__(self, base: TokenCounter) -> None:
        self.name = f"claude:{base.name}*{CLAUDE_MARGIN}"
        self._base = base

    def count(self, text: str) -> int:
        return math.ceil(self._base.count(text) * CLAUDE_MARGIN)


def open_counter(settings: Settings) -> TokenCounter:
    return _counter(settings.counter, settings.base_url, settings.cache)


@functools.cache  # a reload must not change the counter, even if tiktoken's file has arrived since
def _counter(name: str, base_url: str | None, cache: Path) -> TokenCounter:
    provider, _, model = name.partition(":")
    if provider != "anthropic":
        return load_counter(name, cache)
    from skillsurface.models import anthropic_counter

    return anthropic_counter(model, base_url)


def load_counter(name: str, cache: Path | None = None) -> TokenCounter:
    """`tiktoken` becomes the estimate where its rank file cannot be had."""
    if name == "estimate":
        return Estimate()
    if name == "claude":
        return ForClaude(load_counter("tiktoken", cache))
    if name != "tiktoken":
        known = ("tiktoken", "estimate", "claude", "anthropic:MODEL")
        raise SettingsError(f"Unknown counter {name!r}; use {', '.join(known)}.{did_you_mean(name, known)}")
    failure = cache / "tiktoken-unavailable" if cache else None
    if _failed_lately(failure) and not _has_rank_file():
        return Estimate()
    if encoding := _get_encoding():
        return Tiktoken(encoding)
    log.warning(
        "tiktoken cannot get its rank file, so token counts are an estimate that errs high. "
        "Point TIKTOKEN_CACHE_DIR at a copy for exact counts."
    )
    if failure:
        with contextlib.suppress(OSError):
            failure.parent.mkdir(parents=True, exist_ok=True)
            failure.touch()
    return Estimate()


def _failed_lately(marker: Path | None) -> bool:
    try:
        return marker is not None and time.time() - marker.stat().st_mtime < _RETRY_SECONDS
    except OSError:
        return False


def _has_rank_file() -> bool:
    """Looks where `tiktoken.load.read_file_cached` keeps it, which may be another user's closed folder."""
    folder = os.environ.get("TIKTOKEN_CACHE_DIR") or os.environ.get("DATA_GYM_CACHE_DIR")
    name = hashlib.sha1(_RANK_FILE_URL.encode(), usedforsecurity=False).hexdigest()
    return os.path.exists(Path(folder or Path(tempfile.gettempdir(), "data-gym-cache"), name))


def _get_encoding() -> "Encoding | None":
    """On a thread, because tiktoken's download has no time-out."""
    import tiktoken

    loaded: list[Encoding] = []

    def load() -> None:
        with contextlib.suppress(OSError, ValueError):
            loaded.append(tiktoken.get_encoding(_ENCODING))

    thread = threading.Thread(target=load, daemon=True)
    thread.start()
    thread.join(_DOWNLOAD_SECONDS)
    if _has_rank_file():
        thread.join()  # only parsing is left
    return loaded[0] if loaded else None
