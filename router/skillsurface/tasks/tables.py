"""Rows from CSV and TSV as spreadsheets save them, and CSV that is safe to open in one."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from skillsurface.errors import InputError
from skillsurface.tasks.rows import Row, field_of, plain_name
from skillsurface.textfiles import write_text

_SEPARATORS = ",;\t|"
_HEADER_SEARCH_LINES = 50
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table atomically. Text that a spreadsheet would run as a formula gets an apostrophe."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)  # quoted, so no locale splits a cell at ";"
    for row in itertools.chain([header], rows):
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row
        )
    write_text(path, "\ufeff" + buffer.getvalue())  # without the mark, Excel assumes a legacy encoding


def table_rows(text: str) -> Iterator[Row]:
    """The rows under the header, which is the line that names the most of a task's fields."""
    start, separator = _find_header(list(itertools.islice(_lines(text), _HEADER_SEARCH_LINES)))
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    records = _records(itertools.islice(_lines(text), start, None), separator, first_line=start + 1)
    _, header = next(records)
    names = [plain_name(heading) for heading in header]
    for name in names:
        if names.count(name) > 1 and field_of(name):
            raise InputError(f"line {start + 1}: two columns are named {name!r}; keep one")
    for line, cells in records:
        if not any(cells) or [plain_name(cell) for cell in cells] == names:
            continue
        if cells[0].startswith("#") and not any(cells[1:]) and field_of(header[0]) != "prompt":
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"line {line}: it has {len(cells)} cells under {len(header)} headings; "
                f"put double quotes around a cell that holds {separator!r}"
            )
        pairs = itertools.zip_longest(names, cells[: len(names)], fillvalue="")
        yield Row(line, {name: _unguarded(cell) for name, cell in pairs if name and (cell or field_of(name))})


def _find_header(lines: list[str]) -> tuple[int, str]:
    declared = re.match(r'"?sep=([^"\n])', lines[0], re.IGNORECASE) if lines else None
    best, found = 0, None
    for index, line in enumerate(lines):
        for separator in (declared[1] if declared else "") + _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            fields = {field_of(cell) for cell in cells} - {None}
            if "prompt" in fields and len(fields) > best:
                best, found = len(fields), (index, separator)
    if found is None:
        line_number = next((number for number, line in enumerate(lines, 1) if line.strip()), 1)
        raise InputError(
            f"line {line_number}: no header row has a 'prompt' column; start with: id,prompt,gold"
        )
    return found


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _records(lines: Iterable[str], separator: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Each record with the line on which it starts."""
    parsed, raw = itertools.tee(lines)
    reader = csv.reader(parsed, delimiter=separator, skipinitialspace=True)
    done = 0
    for cells in reader:
        record = list(itertools.islice(raw, reader.line_num - done))
        if len(record) > 1 or record[0].count('"') % 2:
            _check_quotes(record, separator, first_line + done)
        yield first_line + done, [cell.strip() for cell in cells]
        done = reader.line_num


def _check_quotes(record: list[str], separator: str, line: int) -> None:
    """A quote that was never closed would otherwise swallow the rows below it."""
    try:
        list(csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InputError(
            f'line {line}: a double quote is not closed; write one inside a cell as ""'
        ) from error


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
