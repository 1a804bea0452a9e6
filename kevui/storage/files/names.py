"""What a file's name says: its kind, and its split."""

import re
from typing import Literal
from urllib.parse import quote

Kind = Literal["rows", "parquet", "csv", "workbook", "text"]

USUAL = ("train", "validation", "test")
KINDS: tuple[Kind, ...] = ("rows", "parquet", "csv", "workbook", "text")
"""Where files of several kinds lie together, the first kind is the data."""
IN_PLACE: tuple[Kind, ...] = ("rows", "csv")
"""The kinds that a save can correct where they lie. The others get a working copy."""

_KIND_OF: dict[str, Kind] = {"jsonl": "rows", "ndjson": "rows", "json": "rows", "parquet": "parquet", "txt": "text"}
_KIND_OF |= {"csv": "csv", "tsv": "csv", "xlsx": "workbook", "xlsm": "workbook", "xls": "workbook"}
_SUFFIX = re.compile(rf"(?:\.({'|'.join(_KIND_OF)}))?(\.gz)?$", re.IGNORECASE)
_SHARD = re.compile(r"[-_.]\d+-of-\d+(-[0-9a-f]+)?$")
_USUAL_SHARD = re.compile(r"(train|validation|valid|val|dev|test)(?:[-_.](?:part|shard)?[-_]?\d+)?")
_SHEET = re.compile(r"(.+\.xls[xm])\[([^\[\]]+)\]\.csv", re.IGNORECASE)
_UNNAMED_SHEET = re.compile(
    r"(sheet|tabelle|feuil|feuille|hoja|foglio|blad|planilha|лист|工作表|シート) ?1?", re.IGNORECASE
)


def stem(name: str) -> str:
    """That of a sheet's copy is the sheet's name, unless the workbook's says more."""
    if match := _SHEET.fullmatch(name):
        book, sheet = stem(match[1]), match[2].strip()
        is_of_book = _UNNAMED_SHEET.fullmatch(sheet) or (is_usual(book) and not is_usual(sheet))
        return book if is_of_book else sheet
    return _SUFFIX.sub("", name, count=1)


def kind(name: str) -> Kind | None:
    match = _SUFFIX.search(name)
    if name.startswith((".", "~$")) or not (match and match[0]):  # The second is Excel's mark on an open file.
        return None
    return _KIND_OF[match[1].lower()] if match[1] else None if "." in stem(name) else "rows"


def of_sheet(book: str, sheet: str) -> str:
    """The name of a sheet's working copy, such as `tickets.xlsx[March].csv`."""
    safe = re.sub(r"[^\w .-]", lambda match: quote(match[0], "", errors="replace"), sheet)
    return f"{book if book.lower().endswith(('.xlsx', '.xlsm')) else book + '.xlsx'}[{safe}].csv"


def book_of(name: str) -> str | None:
    """The workbook's name, if this is the name of a sheet's working copy."""
    match = _SHEET.fullmatch(name)
    return match[1] if match else None


def is_usual(name: str) -> bool:
    return split_name(name) in USUAL


def is_held_out(split: str) -> bool:
    """Whether models are measured on it, so that none may learn from it or give it gold."""
    return split_name(split) in ("validation", "test")


def split_name(name: str) -> str:
    """The split that a file's name, or a user's word, stands for."""
    bare = _SHARD.sub("", stem(name))
    usual = _USUAL_SHARD.fullmatch(bare.lower())
    return bare if usual is None else usual[1] if usual[1] in USUAL else "validation"


def rank(name: str) -> tuple[int, list[str]]:
    """Sorts files with the usual splits first, and shard 2 before shard 10."""
    split = split_name(name)
    return (*USUAL, split).index(split), [
        part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)
    ]
