import contextlib
from dataclasses import replace

import pytest

from skillsurface.library import open_library
from skillsurface.live import open_live
from skillsurface.settings import load_settings
from support.folders import write_kitchen
from support.postgres import scratch_database, unique


@pytest.fixture(scope="session")
def database():
    """Shared, since each test has a catalogue of its own."""
    with scratch_database() as url:
        yield url


@pytest.fixture
def empty_database():
    with scratch_database() as url:
        yield url


@pytest.fixture
def root(tmp_path):
    return write_kitchen(tmp_path / "skills")


@pytest.fixture
def settings(database, root, tmp_path):
    return load_settings(
        skills=[root], store=database, catalogue=unique("team"), cache=tmp_path / "cache", project=None
    )


@pytest.fixture
def push(settings):
    """Pushes the folder as it is now. Keywords are settings."""
    from skillsurface.store import publish

    def run(change_encoder=False, **changes):
        changed = replace(settings, **changes)
        return publish.push(open_library(changed), changed, change_encoder=change_encoder)

    return run


@pytest.fixture
def replica(settings, tmp_path, monkeypatch):
    """Starts a replica as on another machine: no folder, and an empty cache. Keywords are settings."""
    monkeypatch.setattr("skillsurface.live.replica._TICK_SECONDS", 0.02)  # closing waits for the next one
    with contextlib.ExitStack() as stack:

        def start(started=True, **changes):
            live = open_live(
                replace(settings, **{"skills": (), "cache": tmp_path / unique("cache")} | changes)
            )
            stack.callback(live.close)
            if started:
                live.start()
            return live

        yield start


@pytest.fixture
def embedded(monkeypatch):
    """Every skill that is embedded from now on."""
    from skillsurface.retrieval.index import dense

    documents, embed = [], dense.embed
    monkeypatch.setattr(
        dense, "embed", lambda document, *rest: documents.append(document) or embed(document, *rest)
    )
    return documents


@pytest.fixture
def nothing_held(monkeypatch):
    """As in a library too large for its bodies to be held."""
    monkeypatch.setattr("skillsurface.store.source.HELD_BYTES", 0)
