"""A catalogue that version 0.1 pushed, whose vectors and word index have older formats."""

from dataclasses import replace
from pathlib import Path

import pytest

pytest.importorskip("psycopg", reason="needs the postgres extra")

from skillsurface.retrieval.index import dense
from skillsurface.store import publish
from support.postgres import sql
from support.serving import eventually

SAMPLE = Path(__file__).parents[1] / "fixtures/formats/store-v1-vectors/dump.sql"


@pytest.mark.parametrize("dense_search", ["replica", "pgvector"])
def test_it_is_served_pushed_over_and_restored(
    empty_database, settings, push, replica, embedded, dense_search
):
    def serves(version):
        eventually(lambda: live.version.number == version)
        eventually(
            lambda: live.router.route("sort out sunday for the in-laws").selected == ("shopping-list",)
        )
        by_body = live.router.route("sourdough")
        return (by_body.ranked[0].id, by_body.retrieval) == ("proof-timer", "full")

    sql(empty_database, SAMPLE.read_text("utf-8"))
    where = {"store": empty_database, "catalogue": "default"}
    live = replica(**where, dense_search=dense_search)
    assert serves(1) and not embedded
    old = live.router.retriever.index.cache

    assert push(**where).version.space.format == dense.FORMAT
    assert serves(2) and live.router.retriever.index.cache is not old
    publish.rollback(replace(settings, **where))
    assert serves(3)
