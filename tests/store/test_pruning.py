import shutil
from dataclasses import replace

import pytest

pytest.importorskip("psycopg", reason="needs the postgres extra")

from skillsurface.cli.store import prune
from skillsurface.errors import NotFoundError
from skillsurface.store import pruning, publish
from support.folders import write_file, write_skill
from support.postgres import sql, unique


def contents(settings):
    names = {"skills": "key", "blobs": "key", "vectors": "digest"}
    query = "SELECT {} FROM skillsurface.{} WHERE catalogue = %s ORDER BY 1"
    return [sql(settings.store, query.format(key, table), settings.catalogue) for table, key in names.items()]


def test_pruning_leaves_what_a_first_push_would_and_all_the_feedback(push, root, settings, replica):
    neighbour = replace(settings, catalogue=unique("neighbour"))
    write_file(root / "brine-ratio/scripts/weigh.py", "a secret")
    push(), push(catalogue=neighbour.catalogue)
    before = contents(neighbour)
    replica().record_feedback("red?", ["wine-pairing"])
    write_file(root / "brine-ratio/scripts/weigh.py", "print(1)")
    shutil.rmtree(root / "proof-timer")
    fresh = replace(settings, catalogue=unique("fresh"))
    push(), push(catalogue=fresh.catalogue)

    planned = pruning.prune(settings, 1, dry_run=True)
    assert contents(settings) != contents(fresh)
    assert pruning.prune(settings, 1) == planned
    assert contents(settings) == contents(fresh) and contents(neighbour) == before
    live = replica(dense_search="pgvector")
    assert live.router.route("salt for a brine").selected[0] == "brine-ratio"
    assert [mark.prompt for mark in live.feedback()] == ["red?"]


def test_kept_versions_can_be_restored_and_pruned_ones_cannot(push, root, settings, replica, capsys):
    for name in ("first", "second", "third"):
        write_skill(root, name)
        push(encoder="none")
    prune(2, store=settings.store, catalogue=settings.catalogue)
    assert capsys.readouterr().out.startswith("Deleted version 1 of")
    assert publish.rollback(settings).version.restores == 2
    assert replica(encoder="none").router.route("second").ranked[0].id == "second"
    with pytest.raises(NotFoundError, match="has been pruned"):
        publish.rollback(settings)
    with pytest.raises(NotFoundError, match="from 2 to 4"):
        publish.rollback(settings, "1")


def test_an_old_encoders_search_table_goes_with_its_last_version(push, settings, empty_database):
    push(store=empty_database)
    push(store=empty_database, encoder="none", change_encoder=True)
    pruning.prune(replace(settings, store=empty_database), 1)
    assert sql(empty_database, "SELECT 1 FROM pg_tables WHERE tablename LIKE 'search%'") == []
