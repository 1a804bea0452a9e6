"""The `manifest.json` beside a suite's splits. Kev's loader refuses a split whose hash or count differs from it."""

import contextlib
import hashlib
import io
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from kevui.decision import Json
from kevui.errors import Finding, Unreadable, first_line
from kevui.formats.base import Place
from kevui.formats.values import column
from kevui.storage import durable, jsontext
from kevui.storage.durable import Stamp
from kevui.storage.files import names
from kevui.storage.files.packing import Packing
from kevui.storage.files.records import Record, records

NAME = "manifest.json"

_HASH = re.compile(r"(sha256:)?[0-9a-f]{64}", re.IGNORECASE)
_CHECKED = ("sha256", "records")
"""What the loader holds a split to."""


def update(split: Path) -> None:
    """Only stale values change, so that undoing a correction restores the manifest too."""
    for file in dict.fromkeys([split, split.resolve()]):
        if stale := _stale(file, (*_CHECKED, "questions", "bytes")):
            manifest = file.with_name(NAME)
            content = manifest.read_bytes().decode()
            text = content.removeprefix("\ufeff")
            bom = content.removesuffix(text)
            for place, value in stale.values():
                text = jsontext.put(text, place, value)
            durable.remove_drafts(manifest.resolve())
            with durable.replacing(manifest.resolve()) as out:
                out.write((bom + text).encode())


def check(split: Path) -> Finding | None:
    try:
        stale = _stale(split, _CHECKED) if split.exists() else {}
    except OSError as error:
        return Finding("manifest", "error", f"{NAME} cannot be read ({first_line(error)}). Mend that.", str(split))
    if not stale:
        return None
    values = " and ".join(f"{value} for its `{fact}`" for fact, (_, value) in stale.items())
    message = f"{NAME} does not match this file, so its loader refuses it. If the change is meant, write {values}."
    return Finding("manifest", "error", message, str(split))


def lists_as_empty(split: Path) -> bool:
    """A suite that is only for evaluation has an empty file for each split that it lacks."""
    with contextlib.suppress(OSError):
        return isinstance(entry := _entry(split), dict) and entry.get("records") == 0
    return False


def _entry(split: Path) -> Json:
    try:
        return json.loads(split.with_name(NAME).read_bytes().decode("utf-8-sig"))["files"][split.name]
    except (FileNotFoundError, IsADirectoryError, ValueError, KeyError, TypeError, RecursionError):
        return None


def _stale(split: Path, facts: tuple[str, ...]) -> dict[str, tuple[Place, Json]]:
    """Of the facts that the manifest states, those that are untrue, each with its place and its true value."""
    entry, place = _entry(split), ("files", split.name)
    if isinstance(entry, str) and _HASH.fullmatch(entry):
        stated: dict[str, tuple[Place, Json]] = {"sha256": (place, entry)}
    elif isinstance(entry, dict):
        stated = {fact: ((*place, fact), entry[fact]) for fact in facts if fact in entry}
    else:
        return {}
    return {fact: (at, now) for fact, (at, old) in stated.items() if (now := _true_value(split, fact, old)) != old}


def _true_value(split: Path, fact: str, stated: Json) -> Json:
    """In the stated value's style. One that kevui cannot work out stays."""
    stamp = Stamp.of(split)
    if fact == "sha256":
        actual = _hash(split, stamp)
        if not (match := _HASH.fullmatch(str(stated))):
            return actual
        return (match[1] or "") + (actual.upper() if match[0][-64:].isupper() else actual)
    if type(stated) is not int:
        return stated
    if fact == "bytes":
        return stamp.size
    return _count(split, stamp, fact) if names.kind(split.name) == "rows" else stated


@lru_cache(maxsize=64)
def _hash(path: Path, _: Stamp) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=64)
def _count(path: Path, _: Stamp, fact: str) -> int:
    return sum(1 if fact == "records" else _questions_in(record) for record in _rows(path))


def _rows(path: Path) -> Iterator[Record]:
    packing = Packing.of(path)
    with path.open("rb") if packing.is_plain else io.BytesIO(b"".join(packing.unpack(path))) as file:
        yield from (record for record in records(file) if not record.is_comment)


def _questions_in(record: Record) -> int:
    try:
        row = record.row()
        return len(column(column(row, "request") or row, "questions")) or 1  # Other formats have one to a row.
    except Unreadable:
        return 0
