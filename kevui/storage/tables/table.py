"""From some files and what was chosen for them to a table: its text columns and its questions."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kevui.decision import Json, Question, shortened
from kevui.errors import KevuiError
from kevui.formats.table import evident
from kevui.formats.table import questions as table_questions
from kevui.formats.table.cells import is_blank
from kevui.formats.table.shapes.base import PLAIN, Shape
from kevui.storage.files.table_scan import Columns
from kevui.storage.tables import heads, labels_held
from kevui.storage.tables.heads import Head
from kevui.storage.tables.settings import TableSettings

_OPTIONS = "Name the text with --text-column, and the labels with --label-column, or write --questions."
_MOST_TO_SEARCH = 8 * 2**20
"""This many bytes are read in under a second."""


class ColumnsNeeded(KevuiError):
    """The table is sound, and someone has to say which columns to read. The app shows the `head` for that."""

    def __init__(self, message: str, head: Head, text: Sequence[str]) -> None:
        super().__init__(message, head, text)
        self.head, self.text = head, tuple(text)

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass(frozen=True)
class Table:
    files: tuple[str, ...]
    """The names of the files that share these questions, be they open or only beside one that is."""
    text: tuple[str, ...]
    written: str
    """The questions as JSON, which keeps this hashable."""
    shape: str = PLAIN.name

    @cached_property
    def questions(self) -> dict[str, Question]:
        return table_questions.read(json.loads(self.written))

    @property
    def columns(self) -> Columns:
        return Columns(self.text, tuple(self.questions), self.shape)

    @property
    def settings(self) -> TableSettings:
        return TableSettings(self.text, json.loads(self.written))


def table_of(paths: Sequence[Path], chosen: TableSettings) -> tuple[Table | None, list[str]]:
    """With what the user should be told. None if no file is a table."""
    wanted = (*chosen.text, *(chosen.questions or ()))
    found = {path: head for path in paths if (head := heads.head_of(path, wanted))}
    if not found:
        return None, []
    first, head = next(iter(found.items()))
    shape = labels_held.shape_of(found)
    spare = [
        name for name in head.columns if name not in (*(chosen.questions or ()), *shape.bookkeeping, *head.labelled)
    ]
    if not chosen.text and shape is PLAIN and evident.lacks_header(head.columns, head.rows):
        raise KevuiError(f"{first} seems to have no header. Add a first row that names its columns, as in text,label.")
    text = chosen.text or tuple(filter(None, [evident.text_column(spare, head.rows)]))
    if not text:
        raise _needed(first, head, "does not show which column holds the text", ())
    _check_columns({first: head}, text, {}, ())  # Or a mistyped text column would read as doubt about the labels.
    spare, notes = [name for name in spare if name not in text], list[str]()
    if chosen.questions is None:
        questions = labels_held.own_questions(found, shape, spare)
        if questions is None:
            raise _needed(first, head, "does not show which column holds the labels", text)
    else:
        questions, notes = labels_held.matched(found, shape, spare, chosen)
    found = (
        {path: heads.head_of(path, (*text, *questions)) or its for path, its in found.items()}
        if len(found) > 1
        else found
    )
    _check_columns(found, text, questions, chosen.label_columns)
    notes += [
        f"{path.name} is not UTF-8, and was read as {its.encoding}. If letters look wrong, save it as CSV UTF-8."
        for path, its in found.items()
        if its.encoding != "utf-8"
    ]
    if not chosen.text and text[0].casefold() not in evident.TEXT_NAMES:
        notes.append(f"The first row of {first.name} is taken for its header, and `{text[0]}` for its text.")
    asked = {name: written for name, written in questions.items() if _has_options(found, shape, text, name, written)}
    if blank := [name for name in questions if name not in asked]:
        remedy = "List its options with --questions, or in the app."
        if questions[blank[0]] or blank[0] in chosen.label_columns:
            raise _needed(
                first, head, f"has no label under `{blank[0]}`, so that question has no options", text, remedy
            )
        notes.append(f"{first.name} has no label under `{blank[0]}` yet. {remedy}")
    elif not asked:
        notes.append(f"{first.name} has no question yet. Write one with --questions, or in the app.")
    files = tuple(path.name for path in paths if path in found or heads.is_empty(path))  # An edit may have emptied one.
    return Table(files, text, json.dumps(asked), shape.name), notes


def _check_columns(
    found: Mapping[Path, Head], text: Sequence[str], questions: Mapping[str, Json], label_columns: Sequence[str]
) -> None:
    first, head = next(iter(found.items()))
    if both := [name for name in text if name in questions]:
        raise _needed(first, head, f"cannot have `{both[0]}` as both its text and a question", text)
    for path, its in found.items():
        if absent := [name for name in text if name not in its.columns]:
            raise _needed(path, its, f"has no column `{absent[0]}`", ())
    if absent := [name for name in label_columns if all(name not in its.columns for its in found.values())]:
        raise _needed(first, head, f"has no column `{absent[0]}`", text)
    for path, its in found.items():  # Read as unlabelled, a split whose labels have another name would lose them.
        others = [name for name in its.columns if name.casefold() in evident.LABEL_NAMES and name not in head.columns]
        if others and (absent := [name for name in questions if name in head.columns and name not in its.columns]):
            raise KevuiError(f"{path} has `{others[0]}` where {first.name} has `{absent[0]}`. Give both one name.")


def _has_options(found: Mapping[Path, Head], shape: Shape, text: Sequence[str], name: str, written: Json) -> bool:
    """A question that lists none takes them from its column. In a large file, they may turn up as it is indexed."""
    question = table_questions.read({name: written})[name]
    if question.type != "choice" or question.criteria is not None:
        return True
    if shape is PLAIN and any(not is_blank(row.get(name)) for head in found.values() for row in head.rows):
        return True
    if sum(path.stat().st_size for path in found) > _MOST_TO_SEARCH:
        return True
    rows = (row for path in found for row in heads.all_rows(path, (*text, name)))
    return any(not is_blank(label) for row in rows for label in shape.of(row).labels(row, name))


def _needed(path: Path, head: Head, trouble: str, text: Sequence[str], remedy: str = _OPTIONS) -> ColumnsNeeded:
    columns = shortened(", ".join(f"`{name}`" for name in head.columns), 600)
    return ColumnsNeeded(f"{path} {trouble}. Its columns are {columns}. {remedy}", head, text)
