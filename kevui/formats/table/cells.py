"""What spreadsheets do with a cell's text."""

import re

from kevui.decision import Json

_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_FORMULA = re.compile(r"(?![-+]?\d+(?:[.,]\d+)?$)\s*[-+=@]\s*\S")


def is_blank(cell: Json) -> bool:
    """pandas writes a missing value as NaN, the one value that differs from itself."""
    return cell in (None, [], {}) or cell != cell or (isinstance(cell, str) and not cell.strip())


def with_decimal_point(text: str) -> str:
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text


def guarded(text: str) -> str:
    """With an apostrophe before it, if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text
