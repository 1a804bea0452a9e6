"""Which of a folder's files are its splits. Predictions, settings and exports often lie beside them."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kevui.errors import KevuiError
from kevui.formats.table import evident
from kevui.storage import copies
from kevui.storage.files import manifest, names
from kevui.storage.files.packing import Packing
from kevui.storage.tables import heads, parquet, workbook
from kevui.storage.tables.heads import Head
from kevui.storage.tables.settings import NAME, TableSettings

_CASE_FIELDS = re.compile(rb'"(questions|qdef|state_text|options)"\s*:\s*["{[]|"question"\s*:\s*\{')


class Splits(NamedTuple):
    files: list[Path]
    notes: tuple[str, ...] = ()
    """Why other files that look like data are passed over."""


def splits_at(path: Path) -> Splits:
    if path.is_file():
        return Splits([path])
    if not path.is_dir():
        raise KevuiError(f"There is no file or folder {path}. Name a split file, or a folder of them.")
    data = [file for file in _data_files(path) if _kind(file) != "text" or _is_usual(file)]  # Not a README.txt.
    cases = [file for file in data if _kind(file) == "rows" and (_is_usual(file) or _holds_cases(file))]
    candidates = [file for file in data if file in cases or _kind(file) != "rows" or _could_be_a_table(file)]
    if not candidates:
        raise KevuiError(f"{path} has no split files, such as train.csv. Name the file, or its own folder.")
    best = cases[0] if cases else _best(candidates)
    lead = next((file for file in data if _is_usual(file) and _go_together(file, best) and _head(file)), None)
    found: list[Path] = []
    notes = []
    for file in candidates:
        if why_not := _objection(file, best, lead, found, is_sure=file in cases):
            notes += [] if _kind(file) == "rows" else [f"{file.name} is not opened, because {why_not}."]
        else:
            found.append(file)
    return Splits(sorted(found, key=lambda file: names.rank(file.name)), tuple(notes))


def family_of(file: Path) -> list[Path]:
    """The splits that a table is one of, and shares its options with. A table with none is alone."""
    with contextlib.suppress(KevuiError, OSError):
        if any(map(_is_usual, _data_files(file.parent))) and file in (splits := splits_at(file.parent).files):
            return splits
    return [file]


def is_table(file: Path) -> bool:
    return _kind(file) == "text" or _head(file) is not None


def holds_questions(file: Path) -> bool:
    """Whether it is a trainer's split, with rows in it."""
    return _kind(file) == "rows" and file.is_file() and _head(file) is None and _holds_cases(file)


def among_uploads(folder: Path) -> list[Path]:
    """Each was chosen, so every kind counts. The first file's kind decides where the corrections go."""
    files = [file for file in _data_files(folder) if not copies.is_copy(file)]
    found = [f for f in files if _kind(f) != "rows" or _is_usual(f) or _holds_cases(f) or _could_be_a_table(f)]
    if not found:
        raise KevuiError("None of these files holds cases. Upload a table, or splits as JSONL, JSON or Parquet.")
    return found


def _best(candidates: Sequence[Path]) -> Path:
    """The file that the others are held against. A workbook or a text may be only what the data was made from."""
    if likely := [file for file in candidates if _is_usual(file) or _kind(file) == "parquet"]:
        is_raw = _kind(likely[0]) in ("workbook", "text")
        made = (
            f for f in candidates if is_raw and _kind(f) == "csv" and (head := _head(f)) and "label" in head.columns
        )
        return next(made, likely[0])
    return next((file for file in candidates if _kind(file) != "workbook" or _head(file)), candidates[0])


def _go_together(one: Path, other: Path) -> bool:
    """Splits share a journal, so all are corrected in place, or all in one folder of working copies."""
    return _kind(one) == _kind(other) or {_kind(one), _kind(other)} <= set(names.IN_PLACE)


def _kept(folder: Path) -> TableSettings:
    with contextlib.suppress(KevuiError):
        return TableSettings.read(folder / NAME)
    return TableSettings()


def _asked(folder: Path) -> list[str]:
    """The columns that a save may have added to some of the splits, and not yet to the others."""
    return [name.casefold() for name in _kept(folder).questions or ()]


def _has_text_and_labels(own: Head, lead: Head, folder: Path) -> bool:
    """Those of the lead, whatever else it has. A model's output has them too, beside its predictions."""
    columns = set(_folded(own))
    if any(name.startswith(("pred", "probabilit")) for name in columns - set(_folded(lead))):
        return False
    text = _kept(folder).text or (evident.text_column(lead.columns, lead.rows) or "",)
    labels = _asked(folder) or evident.label_columns([name for name in lead.columns if name not in text], lead.rows)
    return columns.issuperset(map(str.casefold, text)) and not columns.isdisjoint(map(str.casefold, labels or ()))


def _objection(file: Path, best: Path, lead: Path | None, found: Sequence[Path], *, is_sure: bool) -> str | None:
    if not _go_together(file, best):
        return f"it is of another kind than {best.name}. Open it alone"
    for other in found:
        if _kind(other) != _kind(file) and names.split_name(other.name) == names.split_name(file.name):
            return f"{other.name} is the same split. Open it alone"
    is_fellow_sheet = (book := names.book_of(file.name)) is not None and book == names.book_of(best.name)  # In a Space.
    if is_sure or _is_usual(file) or file == best or is_fellow_sheet:
        return None
    model = lead or best
    own, theirs = _head(file), _head(model)
    if own is None and _kind(file) == "workbook":
        return "it cannot be read. Open it alone to see why"
    if own is None and (theirs is None or _kind(file) == "parquet") and _kind(file) == _kind(model):
        return None
    if own and theirs and set(_folded(own)) <= {*_folded(theirs), *_asked(file.parent)} and _could_be_a_table(file):
        return None
    if own and theirs and lead and _has_text_and_labels(own, theirs, file.parent):
        return None
    return f"its columns are not those of {model.name}. Open it alone"


def _data_files(folder: Path) -> list[Path]:
    """Kind by kind, with the usual splits first."""
    files = [f for f in folder.iterdir() if names.kind(f.name) and f.name != manifest.NAME and f.is_file()]
    return sorted(files, key=lambda file: (names.KINDS.index(_kind(file)), names.rank(file.name)))


def _kind(file: Path) -> names.Kind:
    return names.kind(file.name) or "rows"


def _is_usual(file: Path) -> bool:
    return names.is_usual(file.name)


def _head(file: Path) -> Head | None:
    with contextlib.suppress(KevuiError):
        if _kind(file) == "workbook":
            return workbook.sheets_of(file).head
        if _kind(file) == "parquet" and parquet.is_table(file) and (rows := parquet.first_rows(file)):
            return Head(tuple(rows[0]), rows)
        return heads.head_of(file) if _kind(file) in names.IN_PLACE else None
    return None


def _folded(head: Head) -> Iterator[str]:
    return (name.casefold() for name in head.columns)


def _could_be_a_table(file: Path) -> bool:
    """A file of settings is one row, and predictions have no text."""
    head = _head(file)
    if head is None or _kind(file) != "rows":
        return head is not None
    return (
        len(head.rows) > 1
        and "probabilities" not in head.columns
        and bool(evident.text_column(head.columns, head.rows))
    )


def _holds_cases(file: Path) -> bool:
    with contextlib.suppress(KevuiError):
        head = next(Packing.of(file).unpack(file), b"")
        return _CASE_FIELDS.search(head) is not None or (len(head) > 2**19 and b"\n" not in head)
    return True  # Opening it will say how it is damaged.
