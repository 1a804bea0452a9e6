"""Makes a format's new row look like a row that is already in its file."""

import json

from kevui.decision import Json
from kevui.formats import laya
from kevui.formats.base import Format, Row
from kevui.formats.values import ID_FIELDS, case_id

ORIGIN = ("site", "workflow", "source")
"""Where a case comes from. Formats fill these in for their trainers, but not every file has them."""

_GROUPS = ("_meta", "meta")


def shaped_like(format: Format, row: Row, neighbour: Row) -> Row:
    """The row with its id and its gold where the neighbour has them, and its fields in the same order."""
    shaped = _less_invented(row, neighbour)
    for group in _GROUPS:
        if group in shaped:
            shaped[group] = _less_invented(_group(shaped, group), _group(neighbour, group))
    if case_id(neighbour):  # Otherwise the row keeps its own, since the journal has to name it.
        _place_id(shaped, case_id(row), neighbour)
    _place_gold(format, shaped, neighbour)
    _list_options(shaped, neighbour)
    return _in_order({k: v for k, v in shaped.items() if k in neighbour or k not in _GROUPS or v}, neighbour)


def made_from(format: Format, row: Row, original: Row, moved_to: str | None) -> Row:
    """Like `shaped_like`, with the original's other fields too. `moved_to` is the row's split, if that differs."""
    shaped, meta = shaped_like(format, row, original), format.read(original).meta
    moved = {"split": moved_to} if moved_to else {}
    shaped |= {k: moved.get(k, v) for k, v in original.items() if k in meta and k not in ID_FIELDS}
    for group in _GROUPS:
        if fields := {k: moved.get(k, v) for k, v in _group(original, group).items()}:
            shaped[group] = fields | _group(shaped, group)
    return _in_order(shaped, original)


def _less_invented(fields: Row, neighbours: Row) -> Row:
    return {name: value for name, value in fields.items() if name in neighbours or name not in ORIGIN}


def _place_id(row: Row, id: str, neighbour: Row) -> None:
    for name in ID_FIELDS:
        row.pop(name, None)
    _group(row, "_meta").pop("id", None)
    row |= {name: id for name in ID_FIELDS if name in neighbour}
    if "id" in _group(neighbour, "_meta"):
        row["_meta"] = {"id": id} | _group(row, "_meta")


def _place_gold(format: Format, row: Row, neighbour: Row) -> None:
    """Laya's gold entries stand in a column, under `_meta`, or both. `expected` alone will do for hard golds."""
    is_under_meta = "gold" in _group(neighbour, "_meta")
    if "gold" not in row and not is_under_meta:
        return
    case = format.read(row)
    entries = laya.entries_like(case, neighbour)
    if is_under_meta:
        row["_meta"] = _group(row, "_meta") | {"gold": entries}
    is_elsewhere = is_under_meta or all(gold.is_hard and "expected" in row for gold in case.gold.values())
    if is_elsewhere and "gold" not in neighbour:
        row.pop("gold", None)
    elif isinstance(row.get("gold"), str):
        row["gold"] = json.dumps(entries, ensure_ascii=False, separators=(",", ":"))
    elif "gold" in row:
        row["gold"] = entries


def _list_options(row: Row, neighbour: Row) -> None:
    """Options with no descriptions are a list of names, where the neighbour's are."""
    for name, question in _group(row, "questions").items():
        theirs = _group(_group(neighbour, "questions"), name).get("criteria")
        options = _group(question, "criteria") if question["type"] == "choice" else {}
        if isinstance(theirs, list) and options and all(text is None for text in options.values()):
            question["criteria"] = list(options)


def _group(row: Row, name: str) -> dict[str, Json]:
    fields = row.get(name)
    return fields if isinstance(fields, dict) else {}


def _in_order(row: Row, neighbour: Row) -> Row:
    return {name: row[name] for name in neighbour if name in row} | row
