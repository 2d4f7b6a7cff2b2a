"""Get a model's files from the Hugging Face hub once, and from its cache ever after."""

import contextlib
import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path

from skillsurface.errors import ProviderError
from skillsurface.settings import DEFAULT_ENCODER

log = logging.getLogger(__name__)

MULTILINGUAL = "multilingual"
REPOSITORIES = {MULTILINGUAL: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}
"""For the encoders that have a short name."""
REVISIONS = {
    DEFAULT_ENCODER: "751bff37182d3f1213fa05d7196b954e230abad9",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
"""Pinned, since another revision's vectors would not be comparable with those already stored."""
_RETRY_SECONDS = 600


class ModelUnavailableError(ProviderError):
    """The embedding model is neither cached nor reachable."""


def fetch(repository: str, files: Sequence[str], failure: Path | None = None) -> list[Path]:
    """`failure` is a marker file that spares the next runs the wait for an unreachable hub."""
    if paths := cached(repository, files):
        return paths
    advice = f"{repository} could not be downloaded. Once online, run `skillsurface index`."
    with contextlib.suppress(OSError):
        if failure and time.time() - failure.stat().st_mtime < _RETRY_SECONDS:
            raise ModelUnavailableError(advice)
    from huggingface_hub import hf_hub_download

    log.warning("Downloading %s. This happens once.", repository, extra={"label": "note"})
    try:
        return [Path(hf_hub_download(repository, file, revision=REVISIONS.get(repository))) for file in files]
    except Exception as error:  # the hub's errors share no root with those of its HTTP client
        if failure:
            with contextlib.suppress(OSError):
                failure.parent.mkdir(parents=True, exist_ok=True)
                failure.touch()
        raise ModelUnavailableError(advice) from error


def cached(repository: str, files: Sequence[str]) -> list[Path]:
    """Reads the hub's documented cache layout, since importing its client takes longer than routing."""
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    hub = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE") or Path(home, "hub")
    folder = Path(os.path.expandvars(os.path.expanduser(hub)), f"models--{repository.replace('/', '--')}")
    try:
        revision = REVISIONS.get(repository) or (folder / "refs" / "main").read_text("utf-8").strip()
    except (OSError, UnicodeDecodeError):
        return []
    paths = [folder / "snapshots" / revision / file for file in files]
    return paths if all(map(os.path.isfile, paths)) else []
