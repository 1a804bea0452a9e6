"""Which of a table's columns hold its text and its labels, where its names or its first rows leave no doubt."""

import re
from collections.abc import Sequence

from kevui.decision import as_text
from kevui.formats.base import Row
from kevui.formats.table.cells import is_blank
from kevui.formats.values import ID_FIELDS, number

TEXT_NAMES = frozenset(
    """text message sentence body content review tweet utterance comment query question input prompt document state
    description feedback post headline""".split()  # noqa: SIM905
)
LABEL_NAMES = frozenset(
    "label labels category class intent target sentiment tag topic gold expected cats y".split()  # noqa: SIM905
)

_BOOKKEEPING = re.compile(
    r"(?:.*[_ -])?(?:id|idx|index|no|nr|uuid|url|date|time|timestamp|at)|#|split|meta|unnamed: \d+"
)
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}")
_ENOUGH_ROWS = 10
"""With fewer, labels need not have repeated yet."""


def text_column(names: Sequence[str], rows: Sequence[Row]) -> str | None:
    """`text`, or else the only column that is named or looks like one."""
    if "text" in names:
        return "text"
    named = [name for name in names if name.casefold() in TEXT_NAMES]
    prose = [name for name in names if name.casefold() not in LABEL_NAMES and _is_prose(_cells(name, rows))]
    others = [name for name in names if not _is_bookkeeping(name)]
    if len(others) == 1 and not named and (cells := _cells(others[0], rows)) and None not in map(number, cells):
        return None
    if named and not prose:
        return _only(named)
    found = _only(prose or others)
    # A sentence in place of a name may be the first row of a file that has no header.
    return found if found and len(found.split()) <= 2 and not found.endswith((".", "!", "?")) else None


def label_columns(names: Sequence[str], rows: Sequence[Row]) -> list[str] | None:
    """Of the columns beside the text: the evident one, or an empty list if none could be. None if there is doubt."""
    if "label" in names:
        return ["label"]
    likely = likely_labels(names, rows)
    is_sole = likely == [name for name in names if not _is_bookkeeping(name)]
    is_evident = not likely or (len(likely) == 1 and (is_sole or likely[0].casefold() in LABEL_NAMES))
    return likely if is_evident else None


def likely_labels(names: Sequence[str], rows: Sequence[Row]) -> list[str]:
    """The columns that are named like labels, or else those that look like them."""
    named = [name for name in names if name.casefold() in LABEL_NAMES]
    return named or [name for name in names if not _is_bookkeeping(name) and _could_be_labels(_cells(name, rows))]


def lacks_header(names: Sequence[str], rows: Sequence[Row]) -> bool:
    """Whether a column's name comes again among its cells, as the label in a first row of data would."""
    is_known = any(name.casefold() in TEXT_NAMES | LABEL_NAMES or name in ID_FIELDS for name in names)
    return not is_known and any(name in _cells(name, rows) for name in names)


def _cells(name: str, rows: Sequence[Row]) -> list[str]:
    return [as_text(row[name]).strip() for row in rows if not is_blank(row.get(name))]


def _only(names: Sequence[str]) -> str | None:
    return names[0] if len(names) == 1 else None


def _is_bookkeeping(name: str) -> bool:
    return _BOOKKEEPING.fullmatch(name.casefold()) is not None


def _is_prose(cells: list[str]) -> bool:
    """Mostly distinct, and of several words. Chinese and Japanese have no spaces, and more bytes to a letter."""
    wordy = sum(len(cell.split()) >= 3 or len(cell.encode(errors="replace")) > 2 * len(cell) > 10 for cell in cells)
    return 2 * wordy > len(cells) and 2 * len(set(cells)) > len(cells) and not _DATE.match(cells[0])


def _could_be_labels(cells: list[str]) -> bool:
    repeats = len(cells) < _ENOUGH_ROWS or 4 * len(set(cells)) <= 3 * len(cells)
    return bool(cells) and repeats and not _DATE.match(cells[0]) and not _is_prose(cells)
