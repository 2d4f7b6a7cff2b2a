"""Push and roll back. Each makes one version in one transaction, so it happens whole or not at all."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC
from functools import partial

from skillsurface.errors import InputError, ProviderError, StoreError
from skillsurface.library import Library, Skill
from skillsurface.progress import Progress
from skillsurface.retrieval.index import NO_ENCODER, Corpus, DenseIndex, IndexCache, dense, lexical
from skillsurface.settings import Settings
from skillsurface.store import blobs, schema, search, skills, vectors, versions, words
from skillsurface.store.address import Address
from skillsurface.store.database import Connection, session
from skillsurface.store.folders import read_files
from skillsurface.store.skills import Harmful, Row
from skillsurface.store.versions import Changes, Manifest, Space, Version

log = logging.getLogger(__name__)

Stage = Callable[[str], contextlib.AbstractContextManager[Progress]]
"""Given a label, follows one stage of the work."""

_LISTING_PATIENCE = 30.0
_ABANDONED = "15min"
"""A pusher that is silent for this long, as on a laptop gone to sleep, loses its turn."""


@dataclass(frozen=True)
class Publication:
    version: Version
    """The catalogue's current version afterwards."""
    is_new: bool
    embedded: int = 0
    bytes_sent: int = 0

    def to_json(self) -> dict[str, object]:
        work = {"is_new": self.is_new, "embedded": self.embedded, "bytes_sent": self.bytes_sent}
        return self.version.to_json() | work


def unwatched(_label: str) -> contextlib.AbstractContextManager[Progress]:
    return contextlib.nullcontext(lambda _done, _total: None)


def push(
    library: Library,
    settings: Settings,
    *,
    harmful: Harmful | None = None,
    change_encoder: bool = False,
    stage: Stage = unwatched,
) -> Publication:
    address = Address.of(settings)
    if not library.skills:
        raise InputError("No skill loaded, so nothing was pushed. Check --skills.")
    corpus = Corpus(library)
    with session(address) as connection:
        schema.migrate(connection)
        _check_encoder(versions.latest(connection), settings, change_encoder)
        space, local = _local_index(corpus, settings)
        unstored = vectors.lacking(connection, space, corpus) if local else []

    # The slow work is done before taking the catalogue's lock, with no connection open.
    with stage("Embedding skills") as report:
        embedded = vectors.embed(local, unstored, report) if local else 0
    with stage("Reading files") as report:
        rows = list(_rows(library, harmful or {}, report))
    diagnostics = skills.dump_diagnostics(library.diagnostics, settings.skills)
    manifest = Manifest(tuple(row.key for row in rows), blobs.key_of(diagnostics), lexical.FORMAT)

    with session(address) as connection, _turn(connection):
        head = versions.latest(connection)
        _check_encoder(head, settings, change_encoder)
        previous = versions.manifest_of(connection, head) if head else Manifest()
        new_rows = skills.lacking(connection, rows)
        with stage("Sending skills") as report:
            # The same push again looks over every skill's files, and so mends a catalogue that has lost some.
            contents = _contents(library, new_rows or rows) | {manifest.diagnostics: lambda: diagnostics}
            sent = blobs.send(connection, contents, report) + skills.send(connection, new_rows)
        sent += vectors.send(connection, space, corpus, local) if local else 0
        if head and (previous, head.space) == (manifest, space):
            return Publication(head, False, embedded, sent)
        with stage("Indexing words") as report:
            segments, segment_bytes = words.send(connection, corpus, previous, report)
        manifest = replace(manifest, word_blocks=segments)
        version = _publish(connection, _Draft(library.version, library.skills, manifest, space), previous)
    return Publication(version, True, embedded, sent + segment_bytes)


def rollback(settings: Settings, reference: str | None = None) -> Publication:
    """Publish an earlier version's content again. Nothing is embedded, and nothing is deleted."""
    with session(Address.of(settings)) as connection, _turn(connection):
        head, target = versions.current(connection), versions.find(connection, reference)
        origin = target.restores or target.number
        if origin == (head.restores or head.number):
            return Publication(head, False)
        vectors.require_format(target.space)
        manifest = versions.manifest_of(connection, target)
        listed = [stored.skill for stored in skills.fetch(connection, manifest.skills).values()]
        draft = _Draft(target.library_version, listed, manifest, target.space, origin)
        if target.space.encoder != head.space.encoder:
            log.warning("That version's encoder is %r: restart the replicas with it.", target.space.encoder)
        return Publication(_publish(connection, draft, versions.manifest_of(connection, head)), True)


def list_versions(settings: Settings) -> list[Version]:
    with session(Address.of(settings), _LISTING_PATIENCE) as connection:
        return versions.history(connection)


@dataclass(frozen=True)
class _Draft:
    library_version: str
    skills: Sequence[Skill]
    manifest: Manifest
    space: Space
    restores: int | None = None


@contextlib.contextmanager
def _turn(connection: Connection) -> Iterator[None]:
    """The transaction in which to change a catalogue. Those who race for it go one after the other."""
    with connection.durably():
        connection.execute(f"SET LOCAL idle_in_transaction_session_timeout = '{_ABANDONED}'")
        connection.execute("SET LOCAL statement_timeout = 0")
        waiting = partial(log.warning, "Waiting for another push to %r to end.", connection.catalogue)
        connection.take_lock(f"publish {connection.catalogue}", waiting)
        yield


def _publish(connection: Connection, draft: _Draft, previous: Manifest) -> Version:
    if draft.space.width:
        search.hold_only(connection, draft.space, {skill.digest for skill in draft.skills if skill.routable})
    head = versions.latest(connection)
    version = Version(
        number=head.number + 1 if head else 1,
        published=connection.value("SELECT clock_timestamp()").astimezone(UTC),
        library_version=draft.library_version,
        size=len(draft.skills),
        changes=_changes(connection, previous, draft),
        restores=draft.restores,
        space=draft.space,
    )
    versions.append(connection, version, draft.manifest)
    return version


def _changes(connection: Connection, previous: Manifest, draft: _Draft) -> Changes:
    before, after = set(previous.skills), set(draft.manifest.skills)
    gone = skills.fetch(connection, list(before - after)).values()
    staying = {skill.qualified for skill in draft.skills}
    changed = sum(stored.skill.qualified in staying for stored in gone)
    return Changes(len(after - before) - changed, changed, len(gone) - changed)


def _check_encoder(head: Version | None, settings: Settings, change_encoder: bool) -> None:
    if head and not change_encoder:
        advice = ", or --change-encoder to embed it anew and then restart its replicas with that encoder"
        vectors.require_encoder(head.space, settings.encoder, advice)
        if head.space.format > dense.FORMAT:
            vectors.require_format(head.space)


def _local_index(corpus: Corpus, settings: Settings) -> tuple[Space, DenseIndex | None]:
    cache = IndexCache.of(settings)
    if cache.encoder:
        return vectors.space_of(cache.encoder), DenseIndex(corpus, cache.vectors, cache.encoder)
    if settings.encoder.lower() != NO_ENCODER:
        raise ProviderError(
            f"Nothing was pushed, since {settings.encoder} is not available. Push again once it is, "
            "or give --encoder none to publish without vectors."
        )
    return vectors.space_of(None), None


def _rows(library: Library, harmful: Harmful, progress: Progress) -> Iterator[Row]:
    for done, skill in enumerate(library.skills):
        progress(done, len(library.skills))
        hurts = [model for model, listed in harmful.items() if skill.qualified in listed]
        yield Row.of(skill, read_files(library, skill), hurts)


def _contents(library: Library, rows: Sequence[Row]) -> dict[str, Callable[[], bytes]]:
    """Each is checked against its key as it is read, so an edit during a push cannot get under an old one."""

    def body(skill: Skill) -> bytes:
        try:
            return library.source.body(skill, exact=True).encode("utf-8", "surrogatepass")
        except StoreError:
            raise _edited(skill, "SKILL.md") from None

    def file(skill: Skill, relative: str, key: str) -> bytes:
        with contextlib.suppress(InputError):
            if blobs.key_of(content := library.read_file(skill, relative)) == key:
                return content
        raise _edited(skill, relative)

    contents: dict[str, Callable[[], bytes]] = {}
    for row in rows:
        contents[blobs.body_key(row.skill.digest)] = partial(body, row.skill)
        contents |= {key: partial(file, row.skill, path, key) for path, key in row.files.items() if key}
    return contents


def _edited(skill: Skill, relative: str) -> InputError:
    return InputError(
        f"{relative!r} of {skill.id} changed during the push, so nothing was pushed. Push again."
    )
