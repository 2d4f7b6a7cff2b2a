"""One skill folder -> what it says, and what is wrong with it."""

import hashlib
import os
import unicodedata
from typing import Any, NamedTuple

from skillsurface.errors import InputError, nearest
from skillsurface.library import discovery, frontmatter
from skillsurface.library.frontmatter import BrokenFileError, Frontmatter, canonical
from skillsurface.library.skill import MAX_NAME, Level, one_line
from skillsurface.settings import Kind, parse_truth
from skillsurface.textfiles import decode, detect_encoding, read_bytes

MAX_SKILL_BYTES = 2 * 2**20
SPEC_DESCRIPTION = 1024
_POLICY_FILE = "agents/openai.yaml"

Problem = tuple[Level, str, str, int | None]
"""A diagnostic's level, code, message and line."""


class ParsedFolder(NamedTuple):
    """Made of built-in values only, so that the cache loads quickly."""

    file: str
    fields: tuple[Any, ...] | None
    """`Skill`'s fields from `name` to `extra`; None if the file is broken."""
    problems: tuple[Problem, ...]
    depends_on: tuple[str, ...]
    """The other paths, relative to the folder, whose change outdates this parse."""
    encoding: str = "utf-8"
    """Kept so that reading the body later needs no detection."""


class TextFile(NamedTuple):
    text: str
    guessed: str | None
    encoding: str


def read_text(path: str, encoding: str | None = None) -> TextFile:
    if not os.path.isfile(path):  # opening a pipe would hang
        raise BrokenFileError("It is a broken link or not a regular file. Replace it with a text file.")
    try:
        data = read_bytes(path, MAX_SKILL_BYTES)
        encoding = encoding or detect_encoding(data)
        return TextFile(*decode(data, encoding), encoding)
    except InputError as error:
        raise BrokenFileError(f"The file was not loaded: {error}.") from error


def digest_of(name: str, text: str) -> str:
    return hashlib.sha256(f"{name}\0{text}".encode("utf-8", "replace")).hexdigest()[:32]


def read_folder(directory: str) -> ParsedFolder:
    file = "SKILL.md"
    problems: list[Problem] = []
    depends_on: list[str] = []
    try:
        entries = discovery.entries_of(directory)
        file = found.name if (found := discovery.skill_file(entries)) else file
        text, guessed, encoding = read_text(os.path.join(directory, file))
        if guessed:
            problems.append(("warning", "encoding", f"It was read as {guessed}. Save it as UTF-8.", None))
        if file != "SKILL.md":
            problems.append(
                ("info", "file-name", "Some hosts need the exact name SKILL.md. Rename the file.", None)
            )
        fields = read_fields(directory, text, entries, problems, depends_on)
    except BrokenFileError as error:
        return ParsedFolder(file, None, (("error", "unloadable", str(error), error.line),), ())
    except OSError as error:
        message = f"The folder cannot be read ({error.strerror}). Check its rights."
        return ParsedFolder(file, None, (("error", "unloadable", message, None),), ())
    return ParsedFolder(file, fields, tuple(problems), tuple(depends_on), encoding)


def read_fields(
    directory: str,
    text: str,
    entries: list[discovery.DirEntry],
    problems: list[Problem],
    depends_on: list[str],
) -> tuple[Any, ...]:
    sections = frontmatter.split(text)
    header = frontmatter.read(sections.header, sections.header_line)
    problems += [("warning", "lenient-yaml", message, line) for line, message in header.repairs]
    if sections.preamble:
        problems.append(("info", "preamble", "Some hosts need `---` on line 1. Remove what is above it.", 1))

    keys = Keys(header, problems)
    description = keys.description()
    name = keys.name(os.path.basename(directory))
    manual_only = bool(keys.truth("disable_model_invocation"))
    files = read_resources(entries, problems, depends_on)
    for entry in filter(discovery.is_folder, entries):
        if entry.name.lower() in files:
            continue
        if entry.name == "agents":
            manual_only |= forbids_implicit_use(directory, problems, depends_on)
        elif not entry.is_symlink() and os.path.isfile(os.path.join(entry.path, "SKILL.md")):
            message = (
                f"{entry.name}/SKILL.md counts as part of this skill. Move it out to load it on its own."
            )
            problems.append(("info", "nested-skill", message, None))
    return (
        *(name, description, digest_of(name, text), kind_of(files), keys.truth("autoload")),
        *(keys.text("when_to_use"), manual_only, *files.values(), keys.extra()),
    )


def read_resources(
    entries: list[discovery.DirEntry], problems: list[Problem], depends_on: list[str]
) -> dict[str, tuple[str, ...]]:
    """The files under each of a skill's resource folders."""
    files: dict[str, tuple[str, ...]] = dict.fromkeys(discovery.RESOURCE_FOLDERS, ())
    for entry in filter(discovery.is_folder, entries):
        if entry.name.lower() in files:
            listed, unlisted = discovery.list_files(entry, depends_on)
            files[entry.name.lower()] += listed
            problems += [("warning", "unlisted-files", why, None) for why in unlisted]
    return files


def kind_of(files: dict[str, tuple[str, ...]]) -> Kind:
    return "workflow" if len(files["templates"]) == 1 else "tool"


class Keys:
    """The frontmatter's known keys, in any letter case and with `-` or `_`."""

    def __init__(self, header: Frontmatter, problems: list[Problem]) -> None:
        self._header = header
        self._problems = problems
        self._values = {canonical(key): value for key, value in header.values.items()}
        metadata = self._values.get("metadata")
        nested = metadata if isinstance(metadata, dict) else {}
        self._metadata = {canonical(key): value for key, value in nested.items()}

    def text(self, key: str) -> str:
        value = self._values.get(key)
        return one_line(value) if isinstance(value, str) else ""

    def name(self, folder_name: str) -> str:
        # macOS spells accents in folder names decomposed; people type them composed.
        name = unicodedata.normalize("NFC", self.text("name"))
        if len(name) > MAX_NAME:
            raise BrokenFileError(f"`name` is over {MAX_NAME} characters. Shorten it.", self._line("name"))
        if name in ("", "~", "null"):
            name = unicodedata.normalize("NFC", one_line(folder_name)) or "skill"
            self._warn(
                "name", "missing-name", f"It has no name, so it takes its folder's. Add `name: {name}`."
            )
        return name

    def description(self) -> str:
        description = self.text("description")
        if description.lower() in ("null", "none") or not any(map(str.isalnum, description)):
            message = "It has no description. Add `description:` with what the skill does and when to use it."
            if "description" not in self._values and (typo := nearest("description", self._values, 0.8)):
                message = f"It has no description. Change `{typo}:` to `description:`."
            raise BrokenFileError(message, self._line("description"))
        if len(description) > SPEC_DESCRIPTION:
            length = f"The description has {len(description):,} characters, and the spec allows"
            self._warn("description", "long-description", f"{length} {SPEC_DESCRIPTION:,}. Shorten it.")
        return description

    def truth(self, key: str) -> bool | None:
        value = self._values.get(key) or self._metadata.get(key)
        if not value:
            return None
        truth = parse_truth(value)
        if truth is None:
            self._warn(key, "bad-flag", f"`{key}` is {value!r:.40}, and is ignored. Write true or false.")
        return truth

    def extra(self) -> dict[str, Any]:
        read = ("name", "description", "when_to_use")
        return {key: value for key, value in self._header.values.items() if canonical(key) not in read}

    def _line(self, key: str) -> int:
        return self._header.lines.get(key) or min(self._header.lines.values(), default=1)

    def _warn(self, key: str, code: str, message: str) -> None:
        self._problems.append(("warning", code, message, self._line(key)))


def forbids_implicit_use(directory: str, problems: list[Problem], depends_on: list[str]) -> bool:
    """Codex's counterpart of `disable-model-invocation`."""
    depends_on.append("agents")
    path = os.path.join(directory, _POLICY_FILE)
    if not os.path.exists(path):
        return False
    depends_on.append(_POLICY_FILE)
    try:
        policy = frontmatter.read(read_text(path).text).values.get("policy")
    except BrokenFileError as error:
        problems.append(("warning", "bad-policy", f"{_POLICY_FILE} is ignored. {error}", None))
        return False
    return isinstance(policy, dict) and parse_truth(policy.get("allow_implicit_invocation")) is False
