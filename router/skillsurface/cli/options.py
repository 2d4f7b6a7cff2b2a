"""Flags that several commands share, so that one idea has one name."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from skillsurface.errors import InputError
from skillsurface.request import MAX_TASK_BYTES
from skillsurface.settings import Settings, load_settings
from skillsurface.textfiles import decode

Skills = Annotated[
    list[Path] | None,
    Option("--skills", metavar="DIR", help="A folder of skills. Repeat it; earlier ones shadow later ones."),
]
SkillsOf = Annotated[
    str | None,
    Option(
        "--skills-of", metavar="AGENT", help="The skills that claude, codex, gemini or opencode has here."
    ),
]
Demo = Annotated[bool, Option("--demo", help="Use the example library.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Mode = Annotated[
    str | None,
    Option(
        "--mode", metavar="MODE", help="auto (the default), all-on, default, all-off, names or retrieval."
    ),
]
Budget = Annotated[
    int | None,
    Option(
        "--budget",
        metavar="TOKENS",
        help="A hard cap on the prompt; 24,000 in auto, names and retrieval if not given.",
    ),
]
Examples = Annotated[Path | None, Option("--examples", metavar="FILE", help="Labelled tasks to learn from.")]
Encoder = Annotated[
    str | None,
    Option("--encoder", metavar="MODEL", help="An embedding model's name or folder, multilingual or none."),
]
Counter = Annotated[
    str | None,
    Option("--counter", metavar="NAME", help="tiktoken (the default), estimate, claude or anthropic:MODEL."),
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="PROVIDER:NAME",
        help="A chat model: anthropic:NAME, openai:NAME, agent:claude or agent:codex.",
    ),
]
BaseUrl = Annotated[str | None, Option("--base-url", metavar="URL", help="The chat model's server.")]
ForModel = Annotated[
    str | None, Option("--for-model", metavar="NAME", help="Withhold the skills known to hurt this model.")
]
Store = Annotated[
    str | None, Option("--store", metavar="URL", help="A shared catalogue: postgresql://USER@HOST/NAME.")
]
Catalogue = Annotated[str | None, Option("--catalogue", metavar="NAME", help="Which catalogue of --store.")]

TASK_HELP = "The user's request, or - to read it from stdin."


def folders_or_store(skills: list[Path] | None, demo: bool, **flags: Any) -> Settings:
    """Folders given by flag win over a store set elsewhere."""
    folders = skills or demo or flags.get("skills_of")
    if flags.get("store") and folders:
        raise InputError("Give either --store, or --skills, --skills-of or --demo, not both.")
    settings = load_settings(skills=skills, demo=demo, **flags)
    return replace(settings, store=None) if folders else settings


def task_text(argument: str) -> str:
    """The task itself, or stdin for `-`."""
    if argument != "-":
        return argument
    # Enough for a task just past the limit to be refused as such, even in UTF-32.
    data = sys.stdin.buffer.read(4 * MAX_TASK_BYTES + 8)
    return decode(data, json.detect_encoding(data)).text  # to chardet, "BM25" opens a bitmap
