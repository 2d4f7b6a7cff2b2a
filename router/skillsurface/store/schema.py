"""The tables, and the steps that bring an older database up to them.

Rows are named by their content and never change, so a version is only a list of keys, and readers need
no transaction. Users' text lies in `bytea` or in ASCII JSON, because `text` cannot hold NUL.
"""

import psycopg

from skillsurface.errors import SettingsError, StoreError
from skillsurface.store.database import Connection

MIN_PGVECTOR = (0, 8)

# Released steps are never edited: a change is a new step at the end.
MIGRATIONS = (
    """
    CREATE TABLE skillsurface.versions (
        catalogue text NOT NULL,
        number integer NOT NULL,
        published timestamptz NOT NULL DEFAULT clock_timestamp(),
        library_version text NOT NULL,
        encoder text NOT NULL,
        vector_format integer NOT NULL,
        width integer NOT NULL,
        word_format integer NOT NULL,
        skills bigint[] NOT NULL,
        word_blocks text[] NOT NULL,
        diagnostics text NOT NULL,
        size integer NOT NULL,
        added integer NOT NULL,
        changed integer NOT NULL,
        removed integer NOT NULL,
        restores integer,
        PRIMARY KEY (catalogue, number)
    );
    CREATE TABLE skillsurface.skills (
        catalogue text NOT NULL,
        key bigint NOT NULL,
        record text NOT NULL,
        files text NOT NULL,
        PRIMARY KEY (catalogue, key)
    );
    CREATE TABLE skillsurface.blobs (
        catalogue text NOT NULL,
        key text NOT NULL,
        deflated bytea NOT NULL,
        PRIMARY KEY (catalogue, key)
    );
    CREATE TABLE skillsurface.vectors (
        catalogue text NOT NULL,
        space text NOT NULL,
        digest text NOT NULL,
        codes bytea NOT NULL,
        PRIMARY KEY (catalogue, space, digest)
    );
    CREATE TABLE skillsurface.word_blocks (
        catalogue text NOT NULL,
        format integer NOT NULL,
        name text NOT NULL,
        digests text NOT NULL,
        arrays bytea NOT NULL,
        PRIMARY KEY (catalogue, format, name)
    );
    CREATE TABLE skillsurface.feedback (
        catalogue text NOT NULL,
        number bigint NOT NULL,
        given timestamptz NOT NULL DEFAULT clock_timestamp(),
        task text NOT NULL,
        PRIMARY KEY (catalogue, number)
    );
    ALTER TABLE skillsurface.blobs ALTER deflated SET STORAGE EXTERNAL;
    ALTER TABLE skillsurface.word_blocks ALTER arrays SET STORAGE EXTERNAL;
    """,
)


class NotPushedError(StoreError):
    """The catalogue needs a push before it can be read."""


def migrate(connection: Connection) -> None:
    """All steps or none. Safe to run from several machines at once."""
    if _installed(connection) == len(MIGRATIONS):
        return
    with connection.durably():
        connection.take_lock("schema")
        _enable_pgvector(connection)
        if not connection.value("SELECT count(*) FROM pg_namespace WHERE nspname = 'skillsurface'"):
            connection.execute("CREATE SCHEMA skillsurface")  # IF NOT EXISTS would ask for the right anyway
        connection.execute(
            "CREATE TABLE IF NOT EXISTS skillsurface.migrations"
            " (number integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now())"
        )
        done = _installed(connection)
        for number, step in enumerate(MIGRATIONS[done:], done + 1):
            connection.execute(step)
            connection.execute("INSERT INTO skillsurface.migrations VALUES (%s)", [number])


def require_current(connection: Connection) -> None:
    """For readers, which may lack the right to migrate."""
    installed = _installed(connection)
    if not installed:
        raise NotPushedError("Nothing has been pushed to this database. Run `skillsurface push`.")
    if installed < len(MIGRATIONS):
        raise NotPushedError(
            f"The database has schema {installed}, and this release reads {len(MIGRATIONS)}. "
            "Run `skillsurface push` with this release, which migrates it."
        )


def _installed(connection: Connection) -> int:
    if not connection.value(
        "SELECT count(*) FROM pg_tables WHERE schemaname = 'skillsurface' AND tablename = 'migrations'"
    ):
        return 0
    installed: int = connection.value("SELECT max(number) FROM skillsurface.migrations") or 0
    if installed > len(MIGRATIONS):
        raise SettingsError(
            f"The database has schema {installed}, and this release knows only {len(MIGRATIONS)}. "
            "Upgrade skillsurface."
        )
    return installed


def _enable_pgvector(connection: Connection) -> None:
    wanted = f"pgvector {'.'.join(map(str, MIN_PGVECTOR))} or later"
    try:
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except psycopg.errors.InsufficientPrivilege:
        raise SettingsError(
            "This role may not enable pgvector. Have a superuser run `CREATE EXTENSION vector` once."
        ) from None
    except (psycopg.errors.FeatureNotSupported, psycopg.errors.UndefinedFile):
        raise SettingsError(f"The database server lacks pgvector. Install {wanted} on it.") from None
    found = connection.value("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    if tuple(map(int, found.split(".")[:2])) < MIN_PGVECTOR:
        raise SettingsError(
            f"The database has pgvector {found}. Install {wanted}, and run `ALTER EXTENSION vector UPDATE`."
        )
