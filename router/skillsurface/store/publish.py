"""Push and roll back. Each makes one version in one transaction, so it happens whole or not at all."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC
from functools import partial

from skillsurface.errors import InputError, ProviderError, StoreError
from skillsurface.library import Library, Skill, skill_roots
from skillsurface.progress import Progress
from skillsurface.retrieval.index import NO_ENCODER, Corpus, DenseIndex, IndexCache, dense, lexical
from skillsurface.settings import Settings
from skillsurface.store import blobs, schema, search, skills, vectors, versions, words
from skillsurface.store.address import Address
from skillsurface.store.database import Connection, batches, session
from skillsurface.store.row_cache import RowCache
from skillsurface.store.skills import Harmful, Row
from skillsurface.store.versions import Changes, Manifest, Space, Version

log = logging.getLogger(__name__)

Stage = Callable[[str], contextlib.AbstractContextManager[Progress]]
"""Given a label, follows one stage of the work."""

_ABANDONED = "15min"
"""A pusher that is silent for this long, as on a laptop gone to sleep, loses its turn."""
_REPORT_EVERY = 100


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
    corpus, cache = Corpus(library), RowCache(library, harmful or {}, settings.library_cache)
    with session(address) as connection:
        schema.migrate(connection)
        head = versions.latest(connection)
        _check_encoder(head, settings, change_encoder)
        previous = versions.manifest_of(connection, head) if head else Manifest()

    # The slow work is done before taking the catalogue's lock, with no connection open.
    space, local = _local_index(corpus, settings)
    with stage("Reading files") as report:
        keyed = _keyed(library, cache, report)
    with session(address) as connection:
        unsent = _to_send(connection, keyed, previous, head, space)
        unstored = vectors.lacking(connection, space, corpus, list(unsent.values())) if local else []
    with stage("Embedding skills") as report:
        embedded = vectors.embed(local, unstored, report) if local else 0
    diagnostics = skills.dump_diagnostics(library.diagnostics, skill_roots(settings))
    manifest = Manifest(tuple(keyed), blobs.key_of(diagnostics), lexical.FORMAT)

    with session(address) as connection, turn(connection):
        if (latest := versions.latest(connection)) != head:
            head = latest
            _check_encoder(head, settings, change_encoder)
            previous = versions.manifest_of(connection, head) if head else Manifest()
            unsent = _to_send(connection, keyed, previous, head, space)
        with stage("Sending skills") as report:
            rows = [_row(cache, key, skill) for key, skill in unsent.items()]
            contents = _contents(library, rows) | {manifest.diagnostics: lambda: diagnostics}
            lacking = skills.lacking(connection, list(unsent))
            sent = blobs.send(connection, contents, report)
            sent += skills.send(connection, [row for row in rows if row.key in lacking])
        sent += vectors.send(connection, space, corpus, local, list(unsent.values())) if local else 0
        if head and (previous, head.space) == (manifest, space):
            return Publication(head, False, embedded, sent)
        with stage("Indexing words") as report:
            segments, segment_bytes = words.send(connection, corpus, previous, report)
        manifest = replace(manifest, word_blocks=segments)
        version = _publish(connection, _Draft(library.version, library.skills, manifest, space), previous)
    return Publication(version, True, embedded, sent + segment_bytes)


def rollback(settings: Settings, reference: str | None = None) -> Publication:
    """Publish an earlier version's content again. Nothing is embedded, and nothing is deleted."""
    with session(Address.of(settings)) as connection, turn(connection):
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
    with session(Address.of(settings)) as connection:
        return versions.history(connection)


@dataclass(frozen=True)
class _Draft:
    library_version: str
    skills: Sequence[Skill]
    manifest: Manifest
    space: Space
    restores: int | None = None


@contextlib.contextmanager
def turn(connection: Connection) -> Iterator[None]:
    """The transaction in which to change a catalogue. Those who race for it go one after the other."""
    with connection.durably():
        connection.execute(f"SET LOCAL idle_in_transaction_session_timeout = '{_ABANDONED}'")
        connection.execute("SET LOCAL statement_timeout = 0")
        waiting = partial(log.warning, "Waiting for another push to %r to end.", connection.catalogue)
        connection.take_lock(f"publish {connection.catalogue}", waiting)
        yield


def _publish(connection: Connection, draft: _Draft, previous: Manifest) -> Version:
    if draft.space.width:
        with connection.long_wait():
            search.hold_only(connection, draft.space, {s.digest for s in draft.skills if s.routable})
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
    names = {stored.skill.name for stored in gone}
    staying = {skill.qualified for skill in draft.skills if skill.name in names}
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


def _keyed(library: Library, cache: RowCache, progress: Progress) -> dict[int, Skill]:
    keyed: dict[int, Skill] = {}
    for batch in batches(library.skills, _REPORT_EVERY):
        progress(len(keyed), len(library.skills))
        keyed.update(zip(map(cache.key, batch), batch, strict=True))
    cache.finish()
    return keyed


def _to_send(
    connection: Connection, keyed: dict[int, Skill], previous: Manifest, head: Version | None, space: Space
) -> dict[int, Skill]:
    """The skills to send. The same push again looks them all over, and so mends a catalogue."""
    if not head or head.space != space:
        return keyed
    if tuple(keyed) != previous.skills:
        before = set(previous.skills)
        return {key: skill for key, skill in keyed.items() if key not in before}
    held, stored = blobs.all_keys(connection), vectors.all_digests(connection, space)
    whole = {
        key
        for key, files in skills.files_of(connection, list(keyed))
        if held.issuperset([blobs.body_key(keyed[key].digest), *filter(None, files.values())])
        and (keyed[key].digest in stored or not (space.width and keyed[key].routable))
    }
    return {key: skill for key, skill in keyed.items() if key not in whole}


def _row(cache: RowCache, key: int, skill: Skill) -> Row:
    row = cache.row(skill)
    if row.key != key:
        raise _edited(skill, ".")
    return row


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
