"""A library made of texts, for skills that are in no folder."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from skillsurface.arguments import listed
from skillsurface.errors import InputError, NotFoundError
from skillsurface.library import frontmatter
from skillsurface.library.library import Library
from skillsurface.library.reader import MAX_SKILL_BYTES, Problem, digest_of, read_fields
from skillsurface.library.skill import Diagnostic, Skill, one_line

_OTHER_WORDS_FOR_BODY = ("content", "instructions", "text")


@dataclass(frozen=True)
class _MemorySource:
    bodies: Mapping[str, str]

    def body(self, skill: Skill, *, exact: bool = False) -> str:
        return self.bodies[skill.digest]

    def file(self, skill: Skill, relative: str) -> bytes:
        raise NotFoundError(f"{skill.id} has no files.")


def library_of(texts: Iterable[tuple[str, str, str]]) -> Library:
    """From the name, description and body of each skill. Nothing is checked; names must be distinct."""
    skills, bodies = [], {}
    for name, description, body in texts:
        digest = digest_of(name, f"{description}\0{body}")
        skills.append(Skill(name, f"{name}/SKILL.md", name, name, one_line(description), digest))
        bodies[digest] = body
    return Library(tuple(skills), _MemorySource(bodies))


def library_from(records: Iterable[Mapping[str, Any]]) -> Library:
    """Each record is read as the SKILL.md that it would make. One that would not load is an error."""
    skills: dict[str, Skill] = {}
    bodies: dict[str, str] = {}
    diagnostics: list[Diagnostic] = []
    usage = "`skills` takes a list of dicts, each with a name, a description and a body"
    for position, record in enumerate(listed(records, Mapping, usage), 1):  # type: ignore[type-abstract]
        problems: list[Problem] = []
        try:
            text = _as_file(record)
            name, description, digest, kind, autoload, *rest = read_fields(
                record["name"], text, [], problems, []
            )
            if name in skills:
                raise InputError("An earlier skill has that name. Rename one.")
        except InputError as error:
            called = f" ({record['name']!r:.80})" if record.get("name") else ""
            raise InputError(f"Skill {position}{called}: {error}") from error
        path = f"{name}/SKILL.md"
        skills[name] = Skill(name, path, name, name, description, digest, kind, autoload is not False, *rest)
        bodies[digest] = frontmatter.split(text).body
        diagnostics += [Diagnostic(level, code, path, message) for level, code, message, _ in problems]
    return Library(tuple(skills.values()), _MemorySource(bodies), tuple(diagnostics))


def _as_file(record: Mapping[str, Any]) -> str:
    # A database's NULL is no value.
    keys = {str(key): value for key, value in record.items() if value is not None}
    for key in ("name", "description", "body"):
        if not isinstance(keys.get(key, ""), str):
            raise InputError(f"`{key}` must be text, not {keys[key]!r:.60}.")
    if not one_line(keys.get("name", "")):
        raise InputError("It has no `name`.")
    if "body" not in keys and (other := next(filter(keys.get, _OTHER_WORDS_FOR_BODY), None)):
        raise InputError(f"It has no `body`. Change `{other}` to `body`.")
    body = re.sub(r"\r\n?", "\n", keys.pop("body", ""))
    # JSON is YAML, and keeps each value on a line of its own.
    header = "".join(f"{_json(key)}: {_json(value)}\n" for key, value in keys.items())
    data = f"---\n{header}---\n{body}".encode("utf-8", "replace")
    if len(data) > MAX_SKILL_BYTES:
        raise InputError(f"It is over the limit of {MAX_SKILL_BYTES // 2**20} MB. Shorten its body.")
    return data.decode()


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
