"""Find recordings and their transcripts on disk, and read text however it was saved."""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path

from mediakit.command import SkillError

VIDEO = {".avi", ".flv", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".ogv", ".webm", ".wmv"}
AUDIO = {".aac", ".aiff", ".flac", ".m4a", ".mp3", ".oga", ".ogg", ".opus", ".wav", ".wma"}
MEDIA = VIDEO | AUDIO
CAPTIONS = {".srt", ".vtt"}
MAX_TEXT_BYTES = 20 * 2**20

# What comes between a recording's stem and its transcript's suffix: a language, or Zoom's label.
_LABEL = re.compile(r"\.(?:[a-z]{2,3}(?:[-_]\w+)*|transcript)$", re.IGNORECASE)

log = logging.getLogger(__name__)


def walk(folder: Path, suffixes: set[str]) -> list[Path]:
    """Files at any depth, without hidden ones such as macOS's `._` twins."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def sidecars(media: Path) -> list[Path]:
    """The transcripts beside a recording, best first: `talk.srt`, then `talk.en.srt`, then the rest."""
    stem = media.stem
    found = [
        path
        for path in (media.with_name(name) for name in os.listdir(media.parent) if name.startswith(stem))
        if path.suffix.lower() in CAPTIONS
        and (path.stem == stem or _LABEL.sub("", path.stem) in (stem, media.name))
    ]
    return sorted(found, key=lambda path: (path.stem != stem, ".en" not in path.stem, path.name))


def recordings_in(paths: Iterable[Path]) -> list[Path]:
    """The files named, and each folder's recordings. A transcript with no recording counts as one."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        media = walk(path, MEDIA)
        taken = {sidecar for file in media for sidecar in sidecars(file)}
        alone = [file for file in walk(path, CAPTIONS) if file not in taken]
        if not media and not alone:
            raise SkillError(f"{path} holds no video, audio, SRT or VTT files.")
        found += sorted(media + alone)
    return list(dict.fromkeys(found))


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise SkillError(f"{path} is over the limit of {MAX_TEXT_BYTES // 2**20} MB. Split it.")
    try:
        import chardet
    except ImportError:
        raise SkillError("Reading text needs chardet. Run: pip install -U chardet") from None
    data = path.read_bytes()
    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1)
    if not (encoding := found["encoding"]):
        raise SkillError(f"{path} is not plain text. Save it as UTF-8.")
    if not (encoding.lower().startswith("utf") or data.isascii()):
        log.warning("%s is not UTF-8 and was read as %s. If that is wrong, save it as UTF-8.", path, encoding)
    text = data.decode(encoding, "replace")
    return re.sub(r"\r+\n|\r", "\n", text).replace("\ufeff", "").rstrip("\0\x1a")
