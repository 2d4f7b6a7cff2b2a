"""Files that a SKILL.md tells the model to use, and that are not there."""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

from skillsurface.library import RESOURCE_FOLDERS

_MAX_CHECKED = 500
_FOLDERS = "|".join(RESOURCE_FOLDERS)
_FOLDER_PATHS = tuple(f"{folder}/" for folder in RESOURCE_FOLDERS)
_FENCE = re.compile(r"[\s>]{0,12}(`{3,}|~{3,})")
_CODE_SPAN = re.compile(r"`[^`]{0,300}`")
_LINK = re.compile(r"""(?:\]\(|^\[[^\]^]{1,80}\]: +)(<[^>]{1,300}>|[^\s()]{1,300})(?:\)|\s+["']|\s*$)""")
_OWN_FOLDER = r"\./|\{baseDir\}/|\$\{?(?:CLAUDE_)?SKILL_DIR\}?/"
_RESOURCE = re.compile(
    rf"(?:{_OWN_FOLDER}|(?<![\w/.~$}}>\\-]))((?:{_FOLDERS})/[\w./-]{{0,200}}\w\.[A-Za-z][A-Za-z0-9]{{0,7}})"
    r"(?![A-Za-z0-9_/*{<-])"
)
_NOT_A_FILE_HERE = re.compile(r"^(?:[A-Za-z][\w+.-]*:|[/#~]|www\.)|[<>{}$*|\[\\]|\.\.\.|path/to")
_IS_OUTPUT = re.compile(
    r"(?:\s>|\s-o|--out\w*|\b(?:creates?|generates?|e\.g\.,?)"
    r"|\b(?:saves?|writes?|written)(?: \w+){0,3} (?:to|as))[\s=`'\"]*$",
    re.IGNORECASE,
)


def missing_files(directory: str, text: str) -> dict[str, int]:
    """Each missing path, with the first line that names it."""
    seen: dict[str, int] = {}
    for line, path in _references(text):
        if len(seen) < _MAX_CHECKED:
            seen.setdefault(os.path.normpath(path).replace(os.sep, "/"), line)
    return {path: line for path, line in seen.items() if not os.path.exists(os.path.join(directory, path))}


def _references(text: str) -> Iterator[tuple[int, str]]:
    fence = ""
    for number, line in enumerate(text.split("\n"), 1):
        # Most lines end at these `in` tests, which are far quicker than the patterns.
        if ("```" in line or "~~~" in line) and (marks := _FENCE.match(line)):
            fence = marks[1] if not fence else "" if marks[1].startswith(fence) else fence
        elif "](" in line or "]:" in line or ("/" in line and any(map(line.__contains__, _FOLDER_PATHS))):
            # A link inside code is an example of Markdown; a script there is one to run.
            for link in () if fence else _LINK.findall(_CODE_SPAN.sub("", line)):
                path = unquote(re.split("[#?]", link.strip("<>"))[0])
                if re.search(r"\w[./]", path) and not _NOT_A_FILE_HERE.search(path):
                    yield number, path
            unlinked = line if fence else re.sub(r"\[[^\[\]]{0,300}\]\([^()]{0,300}\)", "", line)
            for match in _RESOURCE.finditer(unlinked):
                if not _IS_OUTPUT.search(unlinked[max(0, match.start() - 60) : match.start()]):
                    yield number, match[1]
