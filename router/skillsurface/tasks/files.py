"""Read and write task files, whatever their format."""

import itertools
import json
import logging
import re
import sys
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from skillsurface.errors import InputError, TooLargeError
from skillsurface.tasks.documents import json_rows, yaml_rows
from skillsurface.tasks.evals import is_eval_file, is_trigger_file, merge_triggers, subject_of
from skillsurface.tasks.rows import MAX_ROWS, Row, check_row_count, join_skills, to_task
from skillsurface.tasks.tables import table_rows, write_csv
from skillsurface.tasks.task import Task, resolve_gold
from skillsurface.textfiles import Decoded, decode, read_text, write_text

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 64 * 2**20
_YAML = (".yaml", ".yml")
_TABLES = (".csv", ".tsv")
_JSON = (".jsonl", ".ndjson", ".json")
SUFFIXES = _JSON + _YAML + _TABLES
_NOT_THE_USERS = (".", "~$", "__MACOSX", "node_modules")


def read_tasks(path: str | Path, *, labelled: bool = True) -> list[Task]:
    """The tasks in a file, in a folder of files, or on stdin if `path` is `-`.

    JSON Lines, JSON, YAML, CSV, TSV and skills' eval files are understood. Unless
    `labelled`, labels are neither needed nor read. A bad row raises InputError with its line.
    """
    if str(path) == "-":
        return _parse(_read_stdin(), "stdin", None, labelled=labelled)
    path = Path(path)
    if path.is_dir():
        return _read_folder(path, labelled=labelled)
    return _parse(read_text(path, MAX_FILE_BYTES), str(path), path, labelled=labelled)


def read_suite(paths: Iterable[str | Path], resolve: Callable[[str], str]) -> list[Task]:
    """Tasks that are fit to be scored: at least one in each file, with distinct ids and known skills."""
    tasks: dict[str, Task] = {}
    for path in paths:
        found = read_tasks(path)
        if not found:
            raise InputError(f'{path}: it holds no tasks. Write lines like {{"prompt": "...", "gold": []}}.')
        for task in found:
            first = tasks.get(task.id)
            if first and (first == task or not task.tested):
                raise InputError(f"{task.source}: the id {task.id!r} is also at {first.source}; change one.")
            free = free_id(task.id, tasks)  # each list of evals counts from 1
            tasks[free] = replace(task, id=free) if first else task
    return resolve_gold(tasks.values(), resolve)


def free_id(wanted: str, taken: Container[str]) -> str:
    numbered = (f"{wanted}~{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([wanted], numbered) if each not in taken)


def write_tasks(path: Path, tasks: Iterable[Task]) -> None:
    """Write tasks atomically: as CSV, YAML or JSON if the name ends so, else as JSON Lines."""
    rows = [task.to_json() for task in tasks]
    suffix = path.suffix.lower()
    if suffix == ".csv":
        header = list(dict.fromkeys(["id", "prompt", "gold", *(key for row in rows for key in row)]))
        write_csv(path, header, ([_cell(key, row.get(key, "")) for key in header] for row in rows))
    elif suffix in _YAML:
        import yaml

        write_text(path, yaml.safe_dump(rows, allow_unicode=True, sort_keys=False))
    elif suffix == ".json":
        write_text(path, json.dumps(rows, ensure_ascii=False, indent=2) + "\n")
    else:
        write_text(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def _cell(key: str, value: object) -> object:
    if key in ("gold", "avoid") and isinstance(value, list):
        return join_skills(tuple(value))
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _read_stdin() -> Decoded:
    data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise TooLargeError(f"stdin: it is over the limit of {MAX_FILE_BYTES >> 20} MB; split it.")
    try:
        return decode(data)
    except InputError as error:
        raise InputError(f"stdin: {error}.") from error


def _parse(decoded: Decoded, name: str, path: Path | None, *, labelled: bool) -> list[Task]:
    if decoded.guessed:
        log.warning("%s is not UTF-8; it was read as %s.", name, decoded.guessed)
    file_skill = subject_of(path) if path else None
    prefix = f"{path.stem}-" if path else ""
    try:
        rows = list(itertools.islice(_rows(decoded.text, path.suffix.lower() if path else ""), MAX_ROWS + 1))
        check_row_count(len(rows))
    except TooLargeError as error:
        raise TooLargeError(f"{name}: {error}.") from error
    except InputError as error:
        raise InputError(f"{name}, {error}.") from error
    tasks = []
    for number, row in enumerate(rows, 1):
        source = f"{name}, line {row.line}"
        default_id = f"{prefix}{number}"
        try:
            tasks.append(
                to_task(row, default_id=default_id, source=source, labelled=labelled, file_skill=file_skill)
            )
        except InputError as error:
            raise InputError(f"{source}: {error}.") from error
    return tasks


def _rows(text: str, suffix: str) -> Iterator[Row]:
    """Content decides where it is plain, since files get renamed and stdin has no name."""
    if fenced := re.fullmatch(r"(\s*)```\w*(\n.*\n)```\s*", text, re.DOTALL):  # pasted from a chat
        text = fenced[1] + fenced[2]
    first = re.search(r"^[ \t]*(?!#|//)(\S.*)", text, re.MULTILINE)
    if first is None:
        return iter(())
    if suffix in _YAML:
        return yaml_rows(text)
    if re.match(r'\x1e?\{\s*(?:"|$)|\[\s*(?:[{\]]|$)', first[1]):
        return json_rows(text)
    if suffix not in _TABLES and re.match(r"---|- |\w+:(?: |$)", first[1]) and suffix not in _JSON:
        return yaml_rows(text)
    return json_rows(text) if suffix in _JSON else table_rows(text)


def task_files(folder: Path) -> list[Path]:
    """The files under a folder that are in a format for tasks."""
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(part.startswith(_NOT_THE_USERS) for part in file.relative_to(folder).parts)
    ]


def _read_folder(folder: Path, *, labelled: bool) -> list[Task]:
    files = task_files(folder)
    # In a library, or among waza's suites, other data files are not tasks.
    is_mixed = any(folder.rglob("SKILL.md")) or any(file.name == "trigger_tests.yaml" for file in files)
    files = [file for file in files if is_eval_file(file) or not is_mixed]
    if not files:
        raise InputError(f"{folder}: it holds no task files (.jsonl, .json, .yaml, .csv) or eval files.")
    tasks: list[Task] = []
    for file in files:
        inside = "".join(f"{part}/" for part in file.relative_to(folder).parts[:-1])
        try:
            tasks += [replace(task, id=inside + task.id) for task in read_tasks(file, labelled=labelled)]
        except InputError as error:
            if not is_mixed or is_trigger_file(file):
                raise
            log.warning("%s The file was left out.", error)  # every harness has an evals.json of its own
        if len(tasks) > MAX_ROWS:
            raise TooLargeError(f"{folder}: it is over the limit of {MAX_ROWS:,} tasks; split it.")
    return merge_triggers(tasks)
