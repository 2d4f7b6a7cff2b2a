"""`push`, `versions`, `rollback` and `prune`."""

import gc
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from skillsurface.cli import options
from skillsurface.cli.output import print_json, print_table, progress, tell_skipped
from skillsurface.library import open_library
from skillsurface.library.folder_cache import collector_paused
from skillsurface.settings import load_settings
from skillsurface.tasks import verdicts

if TYPE_CHECKING:
    from skillsurface.store.publish import Publication


def push(
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    store: options.Store = None,
    catalogue: options.Catalogue = None,
    encoder: options.Encoder = None,
    change_encoder: Annotated[
        bool, Option("--change-encoder", help="Allow an --encoder that differs from the catalogue's.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Publish skills, their files and their index as a catalogue's next version."""
    with collector_paused():
        from skillsurface.store import publish

        settings = load_settings(
            skills=skills, demo=demo, skills_of=skills_of, store=store, catalogue=catalogue, encoder=encoder
        )
        library = open_library(settings)
        gc.freeze()  # all this lives until the exit, so no later pass need look at it
    if library.skills:
        tell_skipped(library)
    harmful = verdicts.harmful(settings, library)
    result = publish.push(library, settings, harmful=harmful, change_encoder=change_encoder, stage=progress)
    _report(result, settings.catalogue, as_json)


def versions(
    store: options.Store = None, catalogue: options.Catalogue = None, as_json: options.Json = False
) -> None:
    """List a catalogue's versions, the current one first."""
    from skillsurface.store.publish import list_versions

    settings = load_settings(store=store, catalogue=catalogue, project=None)
    listed = list_versions(settings)
    if as_json:
        print_json({"catalogue": settings.catalogue, "versions": [version.to_json() for version in listed]})
        return
    columns = (
        "Version",
        "Published (UTC)",
        "Library version",
        "Skills",
        "Added",
        "Changed",
        "Removed",
        "Note",
    )
    rows = []
    for version in listed:
        counts = (version.size, version.changes.added, version.changes.changed, version.changes.removed)
        notes = {
            "current": version is listed[0],
            f"restores {version.restores}": version.restores,
            f"encoder {version.space.encoder}": version.space.encoder != listed[0].space.encoder,
        }
        note = ", ".join(text for text, applies in notes.items() if applies)
        published = f"{version.published:%Y-%m-%d %H:%M}"
        rows.append((version.number, published, version.library_version, *(f"{n:,}" for n in counts), note))
    print_table(columns, rows)


def rollback(
    version: Annotated[
        str | None,
        Argument(metavar="VERSION", help="A number or a library version; the previous one if not given."),
    ] = None,
    store: options.Store = None,
    catalogue: options.Catalogue = None,
    as_json: options.Json = False,
) -> None:
    """Publish an earlier version of a catalogue again."""
    from skillsurface.store import publish

    settings = load_settings(store=store, catalogue=catalogue, project=None)
    _report(publish.rollback(settings, version), settings.catalogue, as_json)


def prune(
    keep: Annotated[int, Option(metavar="N", min=1, help="How many of the newest versions to keep.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would be deleted.")] = False,
    store: options.Store = None,
    catalogue: options.Catalogue = None,
    as_json: options.Json = False,
) -> None:
    """Delete a catalogue's old versions."""
    from skillsurface.store import pruning

    settings = load_settings(store=store, catalogue=catalogue, project=None)
    pruned = pruning.prune(settings, keep, dry_run=dry_run)
    if as_json:
        print_json({"catalogue": settings.catalogue, "dry_run": dry_run, **vars(pruned)})
    elif not pruned.versions:
        print(f"Nothing to delete: {settings.catalogue!r} has no more than {keep:,} versions.")
    else:
        first, last = pruned.versions[-1], pruned.versions[0]
        which = f"version {first}" if first == last else f"versions {first} to {last}"
        verb = "Would delete" if dry_run else "Deleted"
        print(f"{verb} {which} of {settings.catalogue!r} ({pruned.rows:,} rows), keeping {pruned.kept:,}.")


def _report(result: "Publication", catalogue: str, as_json: bool) -> None:
    version, changes = result.version, result.version.changes
    named = f"version {version.number} of {catalogue!r} ({version.library_version})"
    if as_json:
        print_json({"catalogue": catalogue, **result.to_json()})
    elif not result.is_new:
        print(f"Nothing changed: {named} is current.")
    else:
        counts = f"{changes.added:,} added, {changes.changed:,} changed, {changes.removed:,} removed"
        work = f"Embedded {result.embedded:,}, and sent {result.bytes_sent / 1000:,.0f} kB."
        print(
            f"Published {named}: {counts}.",
            f"It restores version {version.restores}." if version.restores else work,
        )
