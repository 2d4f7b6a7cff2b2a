"""A folder of immutable, memory-mapped files of arrays: the index's only form on disk.

Each file is named after the content digests in it, appears whole or not at all, and carries a checksum.
So processes share a folder without locks, and a damaged file is simply dropped and made again.
"""

import contextlib
import hashlib
import json
import logging
import mmap
import os
import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillsurface.textfiles import replacing

log = logging.getLogger(__name__)

Arrays = Mapping[str, NDArray[Any]]

_ALIGNMENT = 64
_READ_BYTES = 2**18
_ABANDONED_SECONDS = 3600


@dataclass(frozen=True, eq=False)
class Segment:
    """Arrays about some skills. `arrays["digests"]` says which."""

    name: str
    arrays: Arrays

    @cached_property
    def digests(self) -> list[str]:
        return self.arrays["digests"].tobytes().decode().split()


class SegmentStore:
    """Keeps segments in memory where there is no folder, or it cannot be written."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._segments: dict[str, Segment] = {}
        self._warned = False

    def all(self) -> list[Segment]:
        """Every sound segment, those of other processes included; the largest first."""
        for path in self._files():
            if path.suffix == ".block" and path.name not in self._segments:
                if segment := _open(path):
                    self._segments[segment.name] = segment
            elif path.suffix == ".tmp":
                with contextlib.suppress(OSError):
                    if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                        path.unlink()
        return sorted(
            self._segments.copy().values(),
            key=lambda segment: (-len(segment.arrays["digests"]), segment.name),
        )

    def add(self, digests: Sequence[str], arrays: Arrays) -> Segment:
        listed = " ".join(digests).encode()
        name = f"{hashlib.sha256(listed).hexdigest()[:24]}.block"
        segment = Segment(name, {"digests": np.frombuffer(listed, np.uint8), **arrays})
        if self._folder:
            try:
                _write(self._folder / name, segment.arrays)
                segment = _open(self._folder / name) or segment
            except OSError as error:
                if not self._warned and not os.path.exists(self._folder / name):
                    log.warning("The index stays in memory. Set SKILLSURFACE_CACHE to keep it. %s", error)
                    self._warned = True
        self._segments[name] = segment
        return segment

    def remove(self, segment: Segment) -> None:
        """Readers that have it mapped keep it. Windows refuses meanwhile, and a later run tries again."""
        self._segments.pop(segment.name, None)
        if self._folder:
            with contextlib.suppress(OSError):
                (self._folder / segment.name).unlink()

    def _files(self) -> list[Path]:
        try:
            return list(self._folder.iterdir()) if self._folder else []
        except OSError:
            return []


def _open(path: Path) -> Segment | None:
    try:
        return Segment(path.name, _read(path))
    except OSError:
        pass  # another process has just merged it away
    except (ValueError, TypeError):
        log.info("Rebuilding the damaged index file %s.", path)
        with contextlib.suppress(OSError):
            path.unlink()
    return None


def _write(path: Path, arrays: Arrays) -> None:
    """One line of JSON that lists the arrays, the arrays, then a CRC-32 of both."""
    table = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    chunks: list[bytes | memoryview] = [
        json.dumps(table).encode() + b"\n",
        *(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data for array in arrays.values()),
    ]
    checksum = 0
    with replacing(path, durable=False) as file:
        for chunk in chunks:
            for part in (chunk, bytes(-len(chunk) % _ALIGNMENT)):
                file.write(part)
                checksum = zlib.crc32(part, checksum)
        file.write(checksum.to_bytes(4))


def _read(path: Path) -> Arrays:
    with open(path, "rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        checksum = 0
        # Read apart from the map, which would keep every page in this process's memory.
        for start in range(0, len(data) - 4, _READ_BYTES):
            checksum = zlib.crc32(file.read(min(_READ_BYTES, len(data) - 4 - start)), checksum)
    if checksum.to_bytes(4) != data[-4:]:
        raise ValueError("wrong checksum")
    offset = data.find(b"\n") + 1
    arrays = {}
    for name, (dtype, shape) in json.loads(data[:offset]).items():
        offset += -offset % _ALIGNMENT
        arrays[name] = np.ndarray(shape, dtype, data, offset)
        offset += arrays[name].nbytes
    return arrays
