"""A text file with a case on each line, as a CSV with one column."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path

from kevui.errors import KevuiError
from kevui.formats.table.evident import TEXT_NAMES
from kevui.storage.files.packing import Packing, text_of


def is_json(path: Path) -> bool:
    """JSON Lines are sometimes named .txt."""
    return re.match(rb'(\xef\xbb\xbf)?(#.*\n|\s)*(\[\s*)?{\s*"', next(Packing.of(path).unpack(path), b"")) is not None


def read(path: Path, note: Callable[[str], None]) -> bytes:
    try:
        text = text_of(path)
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise KevuiError(f"{path} is not text. Save it as UTF-8, with a case on each line.")
    lines = [line for line in re.split(r"\r\n?|\n", text) if line.strip()]
    if not lines:
        raise KevuiError(f"{path} is empty. Put a case on each line.")
    if _is_header(lines[0]):
        return text.encode()
    if all("\t" in line for line in lines):
        remedy = "If they part columns, add a first line that names them, such as `text` and `label`."
        note(f"Every line of {path.name} has a tab, and is read whole as a case's text. {remedy}")
    out = io.StringIO()
    has_heading = lines[0].strip().casefold() == "text"
    csv.writer(out, lineterminator="\n").writerows([line] for line in ["text", *lines[has_heading:]])
    return out.getvalue().encode()


def _is_header(line: str) -> bool:
    """Spreadsheets save a table with tabs as .txt. A sentence has commas too, so those need both usual names."""
    by_tab, by_any = ({cell.strip(' "').casefold() for cell in re.split(its, line)} for its in ("\t", "[\t,;]"))
    return (len(by_tab) > 1 and not TEXT_NAMES.isdisjoint(by_tab)) or {"text", "label"} <= by_any
