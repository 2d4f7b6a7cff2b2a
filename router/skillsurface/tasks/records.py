"""Frozen values to and from the lines of a Journal."""

from collections.abc import Iterator
from dataclasses import fields
from typing import TYPE_CHECKING, TypeVar

from skillsurface.errors import StoreError
from skillsurface.tasks.journal import Journal

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")


def read_records(journal: Journal, kind: type[T]) -> Iterator[T]:
    """Each line as a `kind`, with its lists as tuples. Keys that it lacks a field for are left out."""
    names = {field.name for field in fields(kind)}
    for line, record in journal.numbered():
        values = {k: tuple(v) if isinstance(v, list) else v for k, v in record.items() if k in names}
        try:
            yield kind(**values)
        except TypeError as error:
            raise StoreError(f"{journal.path}, line {line} is damaged ({error}). Restore it.") from error
