"""Reading the JSON values that every format has: objects, ids and numbers."""

import json
import math
import re

import msgspec

from kevui.decision import Json, as_text, shortened
from kevui.errors import Unreadable
from kevui.formats.base import Row

MAX_ROW_BYTES = 16 * 2**20
MAX_NESTING = 64
MAX_QUESTIONS = 512
MAX_OPTIONS = 4096

SOLE_QUESTION = "question"
"""The id of the question in a row that has only one, and does not name it."""

ID_FIELDS = ("case_id", "id", "record_id")
_ORIGINAL_ID = re.compile(r"[0-9a-f]{16}")


def parse(text: str, subject: str) -> Json:
    """Parse JSON as Python's `json` does, which is what trainers use."""
    too_deep = f"{subject} is nested deeper than the limit of {MAX_NESTING} levels. Flatten it."
    try:
        value = _loads(text)
    except RecursionError:
        raise Unreadable("limit", too_deep) from None
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        if error.msg == "Extra data":
            cause += ", as when rows share a line or lines end in a bare CR"
        raise Unreadable("not-json", f"{subject} is not valid JSON ({cause}). Mend or remove it.") from None
    except ValueError:
        raise Unreadable("limit", f"{subject} has a number over 4,300 digits long. Quote it.") from None
    if len(text) > 2 * MAX_NESTING and text.count("{") + text.count("[") > MAX_NESTING and _depth(value) > MAX_NESTING:
        raise Unreadable("limit", too_deep)
    return value


def _loads(text: str) -> Json:
    try:
        return msgspec.json.decode(text)
    except (msgspec.MsgspecError, ValueError):  # It refuses NaN and lone surrogates, and explains less.
        return json.loads(text)


def _depth(value: Json) -> int:
    depth, level = 0, [value]
    while containers := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    return depth


def column(row: Row, name: str) -> dict[str, Json]:
    """An object that the row nests or holds as a JSON string. An absent one is empty."""
    value = row.get(name)
    if isinstance(value, str):
        value = parse(value, f"The `{name}` string") if value.strip() else None
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise Unreadable("bad-row", f"`{name}` is {kind_of(value)}. Make it an object.")
    return value


def kind_of(value: Json) -> str:
    kinds = {type(None): "null", bool: "a boolean", str: "text", list: "a list", dict: "an object"}
    return kinds.get(type(value), "a number")


def quote(value: Json) -> str:
    """A user's value, short enough for a message."""
    return shortened(json.dumps(value, ensure_ascii=False), 60)


def case_id(row: Row) -> str:
    meta = row.get("_meta")
    for value in (*map(row.get, ID_FIELDS), meta.get("id") if isinstance(meta, dict) else None):
        if value is not None and value != "":
            return as_text(value)
    return ""


def metadata(row: Row, *content: str) -> dict[str, Json]:
    """Every field but the id and the named `content`. The fields of `_meta` and `meta` stand beside the rest."""
    used = {*content, next((name for name in ID_FIELDS if row.get(name) is not None), None)}
    meta = {name: value for name, value in row.items() if name not in used}
    for group in ("_meta", "meta"):
        if isinstance(meta.get(group), dict):
            meta |= {k: v for k, v in meta.pop(group).items() if k not in meta and k not in {*content, "id"}}
    return meta


def build_of(case: str) -> str:
    """The generation run that a case id stands for."""
    return "original" if _ORIGINAL_ID.fullmatch(case) else case.partition("-")[0]


def number(value: Json) -> float | None:
    """A finite number, also when it is written as text."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        result = float(value)
    except (ValueError, OverflowError):
        return None
    return result if math.isfinite(result) else None
