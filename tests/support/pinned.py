"""Lists of public names, in `fixtures/public/`. A name may be added to one, and never taken away."""

from pathlib import Path

from support.snapshots import assert_matches

FOLDER = Path(__file__).parents[1] / "fixtures/public"


def assert_pinned(pairs, name):
    """Each pair is an owner, such as a command, and one of its names, such as a flag."""
    pairs, path = set(pairs), FOLDER / f"{name}.txt"
    lines = (line.split(": ") for line in path.read_text("utf-8").splitlines())
    promised = {(owner, each) for owner, names in lines for each in names.split()}
    assert sorted(promised - pairs) == [], "programs rely on these"
    by_owner = {}
    for owner, each in sorted(pairs):
        by_owner.setdefault(owner, []).append(each)
    assert_matches("".join(f"{owner}: {' '.join(names)}\n" for owner, names in by_owner.items()), path)


def keys_of(value, owner, opaque=()):
    """The keys of some JSON, each with its path. Those under an `opaque` key are data, such as ids."""
    if isinstance(value, list):
        for item in value:
            yield from keys_of(item, owner, opaque)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield owner, key
            if not f"{owner} .{key}".endswith(tuple(opaque)):
                yield from keys_of(inner, f"{owner} .{key}", opaque)
