"""What the hook's benchmarks share."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from skillsurface.library import load_library


def fill_root(root: Path, sources: Sequence[Path]) -> int:
    """Copy each skill to a folder of its name, since Claude Code looks one level deep. Returns how many."""
    folders: dict[str, str] = {}
    for skill in load_library(sources).skills:
        name = skill.name.replace("/", "-")
        folders[Path(skill.directory).name if name in folders else name] = skill.path
    for name, path in folders.items():
        if not (root / name).exists():
            (root / name).mkdir(parents=True)
            shutil.copy2(path, root / name / "SKILL.md")
    return len(folders)


def read_prompts(path: Path) -> list[str]:
    return [json.loads(line)["prompt"] for line in path.read_bytes().splitlines()]
