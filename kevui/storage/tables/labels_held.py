"""Which labels a table's files hold, and whether the questions that someone wrote will find them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from kevui.decision import Json
from kevui.errors import KevuiError, Unreadable
from kevui.formats.table import evident
from kevui.formats.table import questions as table_questions
from kevui.formats.table.cells import is_blank
from kevui.formats.table.labels import LabelColumn
from kevui.formats.table.shapes import SHAPES
from kevui.formats.table.shapes.base import PLAIN, AnnotatorFiles, Shape
from kevui.formats.table.shapes.prodigy import CHOICE
from kevui.storage.files import names
from kevui.storage.tables import heads
from kevui.storage.tables.heads import Head
from kevui.storage.tables.settings import TableSettings

_UNNAMED = ("gold", "expected", CHOICE)
"""These hold the answer to whatever is asked, and so name no question."""


def shape_of(found: Mapping[Path, Head]) -> Shape:
    shapes = (head.shape for head in found.values() if head.shape is not PLAIN)
    return next(shapes, SHAPES[AnnotatorFiles.name] if _is_by_annotator(found) else PLAIN)


def own_questions(found: Mapping[Path, Head], shape: Shape, spare: Sequence[str]) -> dict[str, Json] | None:
    """Those that the files imply, with `spare` as the columns that could be labels. None if there is doubt."""
    path, head = next(iter(found.items()))
    try:
        if (stated := shape.questions(row for its in found for row in heads.all_rows(its, ()))) is not None:
            return stated
    except KevuiError as error:
        raise KevuiError(f"{path}: {error}") from None
    labels = evident.label_columns(spare, head.rows)
    if labels is None and shape.keeps_answers:  # A project may ask several questions.
        labels = evident.likely_labels(spare, head.rows)
    return None if labels is None else dict.fromkeys(labels)


def matched(
    found: Mapping[Path, Head], shape: Shape, spare: Sequence[str], chosen: TableSettings
) -> tuple[dict[str, Json], list[str]]:
    """The chosen questions, with what to tell the user if the files' labels are under none of their ids."""
    questions = dict(chosen.questions or {})
    if shape is not PLAIN and any(not questions[name] for name in chosen.label_columns):
        own = own_questions(found, shape, spare) or {}  # A column of an export may come with its options.
        questions |= {name: own.get(name) for name in chosen.label_columns if not questions[name]}
    path, head = next(iter(found.items()))
    if not questions or any(name in its.columns for name in questions for its in found.values()):
        return questions, []
    named = (name for name in spare if name.casefold() in evident.LABEL_NAMES)
    own_ids = named if shape is PLAIN else own_questions(found, shape, spare) or ()
    held = [name for name in own_ids if _labels(head, name)]
    if not held:
        return questions, []
    (name, written), column = next(iter(questions.items())), held[0]
    is_only_pair = len(questions) == len(held) == 1 and not chosen.label_columns
    if is_only_pair and column in _UNNAMED and _fit(_labels(head, column), name, written):
        return {column: written}, [f"The answers to `{name}` are under `{column}`, so the question goes by that id."]
    told = f"{path.name} has labels under `{column}`, and no question has that id, so they are not read as gold."
    return questions, [f"{told} If they answer `{name}`, rename that question to `{column}`."]


def _labels(head: Head, name: str) -> list[Json]:
    return [row[name] for row in head.rows if not is_blank(row.get(name))]


def _fit(labels: Sequence[Json], name: str, written: Json) -> bool:
    question = table_questions.read({name: written})[name]
    if question.type == "choice" and question.criteria is None:
        return True
    column = LabelColumn(question)
    return 2 * sum(_is_key(column, label) for label in labels) > len(labels)


def _is_key(column: LabelColumn, label: Json) -> bool:
    try:
        return column.key_of(label) is not None
    except Unreadable:
        return False


def _is_by_annotator(found: Mapping[Path, Head]) -> bool:
    """doccano names each file for a user, and starts them all with the same example."""
    starts = {repr((row.get("id"), row.get("text"))) for head in found.values() for row in head.rows[:1]}
    are_doccanos = all({"id", "text", "label", "Comments"} <= set(head.columns) for head in found.values())
    are_splits = any(names.split_name(path.name) in names.USUAL for path in found)
    return len(found) > 1 and len(starts) == 1 and are_doccanos and not are_splits
