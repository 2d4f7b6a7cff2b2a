"""The index on disk: incremental, self-mending, shareable and optional."""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from skillsurface import Router
from skillsurface.library import library_of
from skillsurface.retrieval.index import IndexCache, corpus, dense, index, postings, quantisation, segments
from skillsurface.retrieval.index.encoders import unit
from skillsurface.retrieval.retriever import Retriever
from support.folders import KITCHEN, write_file, write_kitchen, write_skill

TASK = "which wine goes with roast poultry"


@pytest.fixture
def root(tmp_path):
    return write_kitchen(tmp_path / "skills")


@pytest.fixture
def embedded(monkeypatch):
    """The names of the skills that get embedded."""
    names, real = [], dense.embed
    monkeypatch.setattr(
        dense, "embed", lambda document, encoder: names.append(document.name) or real(document, encoder)
    )
    return names


def load(root, cache="cache"):
    return Router.load(root, cache=root.parent / cache)


def segment_files(root):
    return sorted((root.parent / "cache").rglob("*.block"))


def test_an_edit_costs_only_that_skill(root, embedded):
    load(root).route(TASK)
    before, embedded[:] = segment_files(root), []
    write_skill(root, "proof-timer", "Tunes a harpsichord.")
    assert load(root).route("tune my harpsichord").selected == ("proof-timer",)
    assert embedded == ["proof-timer"]
    assert set(before) < set(segment_files(root))


def test_any_history_of_edits_ranks_like_a_fresh_index(tmp_path, monkeypatch):
    monkeypatch.setattr(postings, "MAX_ROWS", 7)
    monkeypatch.setattr(postings, "_BATCH", 3)
    monkeypatch.setattr(corpus, "_SPARE_ROWS", 4)
    chance = random.Random(0)
    words = " ".join(text for pair in KITCHEN.values() for text in pair).split()
    skills = {}
    for _ in range(40):
        for name in chance.sample(range(20), 3):
            skills[name] = (f"skill-{name}", *(" ".join(chance.choices(words, k=k)) for k in (6, 30)))
        skills.pop(chance.randrange(20), None)
        library, task = library_of(skills.values()), " ".join(chance.choices(words, k=5))
        kept, fresh = (Retriever(IndexCache.at(folder, None).open(library)) for folder in (tmp_path, None))
        assert kept.rank(task, 20) == fresh.rank(task, 20)
    assert len(list(tmp_path.rglob("*.block"))) < 20


@pytest.mark.parametrize(
    "damage", [lambda d: b"", lambda d: d[: len(d) // 2], lambda d: d[:-40] + b"\xff" + d[-39:]]
)
def test_a_damaged_cache_rebuilds_itself(root, damage):
    expected = load(root).route(TASK)
    sound = {path: path.read_bytes() for path in segment_files(root)}
    for path in (root.parent / "cache").rglob("*.b*"):
        data = path.read_bytes()
        path.unlink()  # not in place, under the first router's map
        path.write_bytes(damage(data))
    assert load(root).route(TASK) == expected
    assert {path: path.read_bytes() for path in segment_files(root)} == sound


def test_a_cache_that_cannot_be_written_still_routes(root, caplog):
    write_file(root.parent / "file", "")
    assert load(root, "file/cache").route(TASK) == load(root).route(TASK)
    assert "stays in memory" in caplog.text


def test_processes_share_a_cache(root, monkeypatch):
    monkeypatch.setenv("SKILLSURFACE_CACHE", str(root.parent / "cache"))
    command = [sys.executable, "-m", "skillsurface", "route", TASK, "--skills", root, "--json"]
    running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    answers = [json.loads(process.communicate()[0]) for process in running]
    assert answers == [load(root, "other").route(TASK).to_json()] * 2
    assert len(segment_files(root)) == 2


def test_a_file_edited_after_loading_is_not_indexed_under_its_old_digest(root):
    stale = load(root)
    original = shutil.copytree(root, root.parent / "original")
    write_skill(root, "proof-timer", KITCHEN["proof-timer"][0], "Other text.")
    assert stale.route("time the rise of my dough").selected == ("proof-timer",)
    shutil.copytree(original, root, dirs_exist_ok=True)
    assert load(root).route("sourdough") == load(root, "fresh").route("sourdough")


def test_the_first_answer_does_not_wait_and_indexing_resumes(root, embedded, monkeypatch):
    monkeypatch.setattr(index, "EMBED_AT_ONCE", 0)
    monkeypatch.setattr(dense, "_CHECKPOINT", 4)
    for number in range(70):
        write_skill(root, f"form-{number}", f"Fills in form {number}.")
    first = load(root).route(TASK)
    assert (first.retrieval, first.selected[0]) == ("partial", "wine-pairing")

    def interrupt(done, total):
        if done > 55:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(root).index(interrupt)
    assert 55 < len(embedded) < 74
    load(root).index()
    assert load(root).route(TASK).retrieval == "full"
    assert len(embedded) == len(set(embedded)) == 74


def test_faiss_and_a_plain_product_find_the_same_neighbours(monkeypatch):
    vectors = unit(np.random.default_rng(0).standard_normal((500, 384)))
    stored = quantisation.quantise(vectors)
    plain = dict(zip(*reversed(quantisation.searcher(stored)(vectors[7], 10)), strict=True))
    monkeypatch.setattr(quantisation, "FAISS_FROM", 0)
    by_faiss = dict(zip(*reversed(quantisation.searcher(stored)(vectors[7], 10)), strict=True))
    assert by_faiss == pytest.approx(plain, abs=1e-4)
    assert plain == pytest.approx({row: vectors[row] @ vectors[7] for row in plain}, abs=0.005)


def test_a_segment_in_the_stored_format_opens(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "fixtures" / "segments", tmp_path / "segments")
    [segment] = segments.SegmentStore(folder).all()
    assert segment.digests == ["first", "second"]
    assert (segment.arrays["vectors"].tolist(), segment.arrays["empty"].shape) == (
        [[1, 2, 3], [4, 5, 6]],
        (2, 0),
    )


def test_a_block_reaches_its_maker_though_another_thread_clears_the_shelf(tmp_path, monkeypatch):
    shared, write = segments.SegmentStore(tmp_path), segments._write

    def write_then_clear(path, arrays):
        write(path, arrays)
        for segment in shared.all():
            shared.remove(segment)

    monkeypatch.setattr(segments, "_write", write_then_clear)
    assert shared.add(["first"], {}).digests == ["first"]
