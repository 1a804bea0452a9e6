"""The answers in a log of System One calls."""

import contextlib
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from kevui import formats
from kevui.decision import Case, Json
from kevui.errors import Unreadable
from kevui.formats.base import Row
from kevui.formats.values import column
from kevui.storage.files.records import records

_FIRST_ROWS = 25


def is_log(content: bytes) -> bool:
    return b'"response"' in content and any(formats.LOG.claims(row) for _, row in islice(_rows(content), _FIRST_ROWS))


def calls(content: bytes) -> Iterator[tuple[Case, dict[str, Json]]]:
    """Each request, with its answers by question. Opening the log reports the lines that cannot be read."""
    for line, row in _rows(content):
        with contextlib.suppress(Unreadable):
            case = formats.LOG.read(row)
            yield replace(case, id=case.id or f"line-{line}"), _answers(row)


def _answers(row: Row) -> dict[str, Json]:
    try:
        return column(column(row, "response"), "answers")
    except Unreadable:
        return {}


def _rows(content: bytes) -> Iterator[tuple[int, Row]]:
    for record in records(io.BytesIO(content)):
        with contextlib.suppress(Unreadable):
            yield record.span.line, record.row()
