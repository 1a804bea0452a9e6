"""Finds a key that one JSON object holds twice. Parsers keep the last value, and drop the others without a word."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from kevui.decision import Json
from kevui.errors import Finding
from kevui.formats.base import Place, Row
from kevui.formats.typed import SHORT
from kevui.formats.values import quote

_STRING_COLUMNS = ("questions", "gold", "expected", "request", "supervision", "qdef", "target")
_ESCAPED_COLON = re.compile(rb"\\u003[aA]")
_MOST = 10


class _Members(list[tuple[str, Json]]):
    """An object, with all that its text holds."""


def findings(text: bytes, row: Row) -> list[Finding]:
    """Nearly every row has none, and is cleared by counting, with no second parse in Python."""
    found = [] if _kept_every_member(text, row) else _in_text(text, ())
    has_string_columns = isinstance(row.get("questions"), str)  # Otherwise a state may only look like JSON.
    for name in ("state", *_STRING_COLUMNS) if has_string_columns else _STRING_COLUMNS:
        if isinstance(column := row.get(name), str) and not column.startswith('"'):
            is_usual = name == "questions" and len(column) < SHORT
            found += _in_usual_column(column, name) if is_usual else _in_column(column, name)
    return [_finding(place, key) for place, key in found[:_MOST]]


def _kept_every_member(text: bytes, value: Json) -> bool:
    """Each member has one colon, so if encoding the value again gives as many colons, the parser dropped none."""
    try:
        again = msgspec.json.encode(value)
    except UnicodeEncodeError:
        return False
    return again == text or (again.count(b":") == text.count(b":") and not _ESCAPED_COLON.search(text))


def _in_column(text: str, name: str) -> list[tuple[Place, str]]:
    try:
        if _kept_every_member(text.encode(), msgspec.json.decode(text)):
            return []
    except (ValueError, RecursionError):  # As for NaN, which only `json` reads.
        pass
    return _in_text(text, (name,))


_in_usual_column = lru_cache(maxsize=256)(_in_column)
"""Most datasets ask a few questions over and over."""


def _in_text(text: str | bytes, place: Place) -> list[tuple[Place, str]]:
    try:
        return list(_repeats(json.loads(text, object_pairs_hook=_Members), place))
    except (ValueError, RecursionError):  # That is a finding of its own.
        return []


def _repeats(value: Json, place: Place) -> Iterator[tuple[Place, str]]:
    if isinstance(value, _Members):
        yield from ((place, key) for key, count in Counter(key for key, _ in value).items() if count > 1)
        for key, item in dict(value).items():
            yield from _repeats(item, (*place, key))
    elif isinstance(value, list):
        for n, item in enumerate(value):
            yield from _repeats(item, (*place, str(n)))


def _finding(place: Place, key: str) -> Finding:
    holder = quote(".".join(place)) if place else "The row"
    message = f"{holder} has the key {quote(key)} more than once, and only the last is read. Rename or remove the rest."
    return Finding("duplicate-key", "error", message)
