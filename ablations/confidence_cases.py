"""The cases that the confidence model is fitted on: messages, each put to a library, with what is right.

`confidence_data/` is model-written and model-labelled: skills for some common intents, messages that call
for them, and messages that need no skill. The rest comes from the data folder.
"""

import json
import random
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from routing_sets import Text, read_skills, write_library

from skillsurface.library import Library, Skill, library_of, load_library
from skillsurface.library.memory import library_from
from skillsurface.request import Mask, read_request
from skillsurface.retrieval.confidence.features import DEPTH, match_features
from skillsurface.retrieval.config import DEFAULT_CONFIG, CoverageConfig
from skillsurface.retrieval.index import Encoder, IndexCache, Scores, Vector
from skillsurface.retrieval.rerank import LexicalReranker
from skillsurface.retrieval.retriever import Retriever

WRITTEN = Path(__file__).with_name("confidence_data")
SEVEN = ("uipath", "nvidia", "triggers", "pm", "golang", "researcher", "dotnet")
SETS = (*SEVEN, "metatool", "briefs")
UNRELATED = "uipath"
"""It gets all the real messages that need no skill, and the other sets a sample."""
FOLDS = 4


@dataclass(frozen=True)
class Message:
    text: str
    gold: frozenset[str]
    source: str
    """A routing set, a team whose traffic it is, or `written`."""
    fold: int
    unsure: bool = False
    """Its gold skills are acceptable, and so is none."""


@dataclass(frozen=True)
class Case:
    kind: str
    library: str
    message: Message
    needs_skill: bool
    text: str
    skills: Sequence[Skill]
    right: NDArray[np.bool_]
    features: Mapping[str, Scores | float]
    vectors: tuple[Vector, Vector] | None


def set_fold(name: str) -> int | None:
    return SETS.index(name) % FOLDS if name in SETS else None


def read_rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def written_messages() -> list[Message]:
    return [
        Message(row["prompt"], frozenset(row["gold"]), "written", zlib.crc32(row["prompt"].encode()) % FOLDS)
        for row in read_rows(WRITTEN / "messages.jsonl")
    ]


def traffic_messages(data: Path) -> list[Message]:
    """A team's messages share a fold. The smallest teams share the last."""
    rows = read_rows(data / "traffic" / "messages.jsonl")
    sources = [row["source"] for row in rows]
    teams = sorted(sorted(set(sources)), key=sources.count, reverse=True)
    return [
        Message(
            row["prompt"],
            frozenset(row["gold"]),
            row["source"],
            min(teams.index(row["source"]), FOLDS - 1),
            row["need"] == "maybe",
        )
        for row in rows
    ]


def set_messages(data: Path, name: str) -> list[Message]:
    rows = read_rows(data / "routing" / name / "tasks.jsonl")
    return [Message(row["prompt"], frozenset(row["gold"]), name, set_fold(name) or 0) for row in rows]


def open_set(data: Path, work: Path, name: str, *, distractors: bool = False) -> Library:
    skills: list[Text] = read_skills(data if name == "traffic" else data / "routing", name)
    skills += read_skills(data / "routing", "distractors") if distractors else []
    return load_library([write_library(work / f"{name}-{len(skills)}" / "skills", skills)])


def collect(data: Path, work: Path, encoder: Encoder | None) -> Iterator[Case]:
    """Each set on its own library, on a few of its skills and among thousands; and others' messages."""
    chance = random.Random(0)
    own = {name: set_messages(data, name) for name in SETS} | {"traffic": traffic_messages(data)}
    written = written_messages()
    talk = [message for message in own["traffic"] if not message.gold and not message.unsure]
    written_talk = [message for message in written if not message.gold]

    def strangers(name: str, each: int) -> list[Message]:
        picked = (m for other in SEVEN if other != name for m in chance.sample(own[other], each))
        return [replace(message, gold=frozenset()) for message in picked]

    for name, messages in own.items():
        library, cache = open_set(data, work, name), IndexCache.at(work / f"index-{name}", encoder)
        groups = {
            "own": messages,
            "written talk": chance.sample(written_talk, 900 if name == "traffic" else 200),
        }
        if name != "traffic":
            groups["talk"] = talk if name == UNRELATED else chance.sample(talk, 200)
        if name in SEVEN and name != "triggers":  # the others are general, so a stranger's task may well fit
            groups["strangers"] = strangers(name, 15)
        yield from _route(name, library, cache, groups)
        for size in (1, 1, 2, 3, 6, 12):
            few = tuple(chance.sample(library.skills, size))
            names = {skill.name for skill in few}
            fitting = [message for message in messages if message.gold & names]
            mixed = (
                chance.sample(fitting, min(15, len(fitting)))
                + chance.sample(messages, 6)
                + strangers(name, 1)
            )
            mixed += chance.sample(written_talk, 20)
            yield from _route(name, replace(library, skills=few), cache, {"few": mixed})

    foreign = [m for m in written_talk if not m.text.isascii()] + strangers("golang", 30)
    crowd = open_set(data, work, "nvidia", distractors=True)
    groups = {
        "crowd": own["nvidia"],
        "crowd talk": chance.sample(talk, 150) + chance.sample(written_talk, 250),
    }
    yield from _route("nvidia", crowd, IndexCache.at(work / "index-crowd", encoder), groups)
    yield from _written_cases(written, foreign, IndexCache.at(work / "index-written", encoder), chance)


def _written_cases(
    messages: Sequence[Message], strangers: Sequence[Message], cache: IndexCache, chance: random.Random
) -> Iterator[Case]:
    """On libraries with next to no bodies, each with one author's version of some intents."""
    versions: dict[str, list[dict[str, str]]] = {}
    for row in read_rows(WRITTEN / "skills.jsonl"):
        versions.setdefault(row["intent"], []).append(row)
    talk = [message for message in messages if not message.gold and len(message.text) < 40]
    for size in (*[1] * 8, 2, 2, 2, 3, 4, 4, 6, 8, 8, 10, 10, 12, 15, 20, 30, 45, 60):
        chosen = {intent: chance.choice(versions[intent]) for intent in chance.sample(list(versions), size)}
        # Bodies quote what users say, and that is no reason to fire.
        quoted = chance.sample(talk, 12 * (size < 5 and chance.random() < 0.5))
        texts = {row["name"]: (row["name"], row["description"], "") for row in chosen.values()}
        first, *others = texts.values()
        library = library_of([(*first[:2], "\n".join(message.text for message in quoted)), *others])
        fitting = [message for message in messages if not message.gold.isdisjoint(chosen)]
        if size % 4 and not quoted:
            library = _with_triggers(
                library, chosen, chance.sample(fitting, min(len(fitting) // 2, 8 * size))
            )
        picked = (
            chance.sample(fitting, min(70, len(fitting)))
            + chance.sample(messages, 60)
            + chance.sample(strangers, 25)
            + quoted
        )
        named = [replace(m, gold=frozenset(chosen[g]["name"] for g in m.gold if g in chosen)) for m in picked]
        yield from _route("written", library, cache, {"written": named})


def _with_triggers(
    library: Library, chosen: Mapping[str, dict[str, str]], lines: Sequence[Message]
) -> Library:
    """Few real libraries declare any. Some of the cases repeat a trigger, as users' messages do."""
    rows = []
    for skill in library.skills:
        intents = {intent for intent, row in chosen.items() if row["name"] == skill.name}
        triggers = [line.text for line in lines if line.gold & intents and len(line.text) < 60][:6]
        rows.append(
            {"name": skill.name, "description": skill.description, "metadata": {"triggers": triggers}}
        )
    return library_from(rows)


def _route(
    name: str, library: Library, cache: IndexCache, groups: Mapping[str, Sequence[Message]]
) -> Iterator[Case]:
    index = cache.open(library)
    config = replace(DEFAULT_CONFIG, coverage=CoverageConfig(depth=1))  # a brief is reordered once judged
    retriever = Retriever(index, config=config, rerankers=[LexicalReranker(index, config)])
    retriever.complete()
    present = {skill.name for skill in library.skills}
    for kind, messages in groups.items():
        for message in messages:
            found = retriever.search(read_request(library, message.text, Mask())).candidates
            if not (len(found.numbers) and found.query.text):
                continue
            skills = [index.corpus.skills[number] for number in found.numbers[:DEPTH]]
            vectors = None
            if found.query.vector is not None and found.vectors is not None:
                vectors = found.query.vector, found.vectors[:DEPTH].copy()
            right = np.array([skill.name in message.gold for skill in skills])
            needed, features = bool(message.gold & present), match_features(index, found)
            yield Case(kind, name, message, needed, found.query.subject, skills, right, features, vectors)
