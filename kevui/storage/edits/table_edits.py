"""What an edit makes of a table's questions, and of the file that keeps them."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import replace

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.formats.table import TableFormat
from kevui.formats.table import questions as table_questions
from kevui.formats.table.labels import LabelColumn, Remembered
from kevui.formats.table.shapes import SHAPES
from kevui.storage.edits import asking
from kevui.storage.edits.row_edits import QuestionChange
from kevui.storage.journal import edits
from kevui.storage.tables.settings import TableSettings
from kevui.storage.tables.table import Table


def changes_to(
    table: Table, columns: Mapping[str, LabelColumn], edit: edits.Edit
) -> tuple[list[QuestionChange], dict[str, Json]]:
    """With the questions as they are then written."""
    written: dict[str, Json] = json.loads(table.written)
    if isinstance(edit, edits.AddQuestions):
        new = {name: its for name, its in edit.questions.items() if name not in written}
        if taken := new.keys() & table.text:
            raise KevuiError(f"The column `{min(taken)}` holds the text. Give the question another id.")
        asked = [LabelColumn.of(its, (), Remembered(), False).question for its in table_questions.read(new).values()]
        return [QuestionChange(None, question) for question in asked], written | new
    if not isinstance(edit, edits.OfQuestion) or (column := columns.get(edit.question)) is None:
        return [], written
    if isinstance(edit, edits.RemoveQuestion):
        return [QuestionChange(column.question, None)], {k: v for k, v in written.items() if k != edit.question}
    if (change := asking.reasked(edit, column.question)) is None:
        return [], written
    if SHAPES[table.shape].keeps_answers and any(old != new for old, new in change.keys.items()):
        raise KevuiError(
            "These rows hold annotators' own answers, which kevui does not rewrite. Convert the data to CSV first."
        )
    own: dict[str, Json] = written[edit.question] or {"type": "choice", "instructions": table_questions.INSTRUCTIONS}
    fields: dict[str, Json] = own | dict(change.typed_fields(own))
    if notes := own.get("option_guidelines"):
        staying = {old: new for old, new in zip(change.origins, change.new.keys, strict=True) if old}
        gone = change.keys.keys() - staying.keys()
        fields["option_guidelines"] = {staying.get(key, key): text for key, text in notes.items() if key not in gone}
    table_questions.read({edit.question: fields})
    if column.is_open and None not in change.origins and _cells_tell(change.new.criteria, table, edit.question):
        fields.pop("criteria", None)
    return [QuestionChange.of(change)], written if fields == own else written | {edit.question: fields}


def format_after(format: TableFormat, changes: list[QuestionChange]) -> TableFormat:
    labels = dict(format.labels)
    for change in changes:
        old = labels.get(change.question.id)
        if change.new is None:
            del labels[change.question.id]
        else:
            labels[change.new.id] = replace(old, question=change.new) if old else LabelColumn(change.new)
    return replace(format, labels=labels)


def settings_with(content: bytes | None, table: Table) -> bytes:
    """Only the questions that differ are written anew, so that comments on the others stay."""
    import yaml

    from kevui.storage.tables import plain_yaml

    wanted = json.loads(table.written)
    with contextlib.suppress(ValueError, KeyError, TypeError, yaml.YAMLError, KevuiError):
        text = plain_yaml.with_members((content or b"").decode(), "questions", wanted)
        if repr(table_questions.read(plain_yaml.load(text)["questions"])) == repr(table.questions):
            return text.encode()
    return TableSettings(table.text, wanted).content()


def _cells_tell(criteria: Json, table: Table, name: str) -> bool:
    """Whether a column that had only these labels would be read as just these options."""
    open_question = replace(table.questions[name], criteria=None)
    return (
        isinstance(criteria, list)
        and list(LabelColumn.of(open_question, criteria, Remembered(), False).question.keys) == criteria
    )
