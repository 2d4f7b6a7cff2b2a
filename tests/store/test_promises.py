"""What later releases must keep: a catalogue as it is stored today, and the commands' JSON keys."""

import json
from pathlib import Path

import pytest

pytest.importorskip("psycopg", reason="needs the postgres extra")

from skillsurface.cli.app import run
from support.folders import write_skill
from support.pinned import assert_pinned, keys_of
from support.postgres import sql

SAMPLE = Path(__file__).parents[1] / "fixtures/formats/store-v1-withdrawn/dump.sql"
SUNDAY = "sort out sunday for the in-laws"


@pytest.mark.parametrize("dense_search", ["replica", "pgvector"])
def test_the_sample_is_served_without_its_withdrawn_mark(empty_database, replica, embedded, dense_search):
    sql(empty_database, SAMPLE.read_text("utf-8"))
    live = replica(store=empty_database, catalogue="default", dense_search=dense_search)
    assert [(mark.prompt, mark.label) for mark in live.feedback()] == [(SUNDAY, "shopping-list")]
    assert live.router.route(SUNDAY).selected == ("shopping-list",)
    by_body = live.router.route("sourdough")
    assert (by_body.ranked[0].id, by_body.retrieval, embedded) == ("proof-timer", "full", [])


def test_the_keys_that_commands_print(settings, root, capsys):
    def keys(name, *words):
        assert (
            run([name, *words, "--store", settings.store, "--catalogue", settings.catalogue, "--json"]) == 0
        )
        return list(keys_of(json.loads(capsys.readouterr().out), name))

    push = ("push", "--skills", str(root), "--encoder", "none")
    pairs = keys(*push)
    write_skill(root, "knife-care")
    pairs += keys(*push) + keys("rollback") + keys("versions") + keys("prune", "--keep", "1")
    assert_pinned(pairs + keys("feedback", SUNDAY, "--none"), "store-json")
