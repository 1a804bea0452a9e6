"""A table's questions as its form holds them, and back to what its settings say."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import Struct

from kevui.app.tables.opening import settings_of
from kevui.app.tables.stranding import KEEPS_LABELS, key_of
from kevui.decision import NOUL_KEYS, Json, Question, QuestionType, as_text
from kevui.errors import KevuiError
from kevui.formats.table import questions as table_questions
from kevui.formats.table.cells import is_blank
from kevui.formats.table.labels import LabelColumn, Remembered
from kevui.formats.values import quote
from kevui.storage.tables import heads
from kevui.storage.tables.heads import Head
from kevui.workspace.dataset import Dataset


class OptionDraft(Struct):
    key: str
    description: str
    guidelines: str


class QuestionDraft(Struct, rename="camel"):
    column: str
    type: QuestionType
    instructions: str
    options: list[OptionDraft]
    guidelines: str
    is_open: bool
    """Whether a choice takes its options from its column."""


class Reading(NamedTuple):
    """What a draft says. Without a `question`, the `remark` says what to mend."""

    question: Question | None
    written: Json
    remark: str | None


class TableForm:
    def __init__(self, dataset: Dataset) -> None:
        self.settings = settings_of(dataset)
        assert dataset.source.table and dataset.files.table
        self.columns = dataset.files.table.columns()
        self.first = dataset.source.files[0].with_name(dataset.source.table.files[0])

    def head(self) -> Head:
        if (head := heads.head_of(self.first, (*self.settings.text, *(self.settings.questions or ())))) is None:
            raise KevuiError(f"{self.first.name} is no longer a table. Open it again.")
        return head

    def drafts(self) -> list[QuestionDraft]:
        return [_draft(column) for column in self.columns.values()]

    def labels_in(self, name: str) -> Sequence[str]:
        """The options that a column would give to a choice."""
        column = self.columns[name]
        if not column.is_open:
            column = LabelColumn.of(Question(name, "choice", None), column.cells, Remembered(), has_semicolons=False)
        return column.question.keys

    def read(self, drafts: Sequence[QuestionDraft]) -> list[Reading]:
        head, counts = self.head(), Counter(draft.column.strip().casefold() for draft in drafts)
        taken = {name.casefold() for name in filled(head) if name not in self.columns}
        readings = []
        for draft in drafts:
            try:
                _check_column(draft.column.strip(), taken, counts)
                readings.append(self._read(draft, self.columns.get(draft.column.strip())))
            except KevuiError as error:
                readings.append(Reading(None, None, str(error)))
        return readings

    def _read(self, draft: QuestionDraft, column: LabelColumn | None) -> Reading:
        name = draft.column.strip()
        if column and draft == _draft(column):
            return Reading(column.question, (self.settings.questions or {})[name], _misfits(column))
        _check(draft)
        written = _written(draft, column.question if column else Question(name, draft.type, None, []))
        question = table_questions.read({name: written})[name]
        if not _is_open(draft):
            return Reading(question, written, _misfits(LabelColumn(question, column.cells if column else ())))
        if not (column and (keys := self.labels_in(name))):
            raise KevuiError("Its column has no labels to take the options from. List them.")
        return Reading(replace(question, criteria=list(keys)), written, None)


def written_anew(draft: QuestionDraft) -> dict[str, Json]:
    """A question that no case has yet, for a table or not."""
    _check(draft)
    return _written(draft, Question(draft.column.strip(), draft.type, None, []))


def filled(head: Head) -> list[str]:
    """The columns that have anything in the first rows."""
    return [name for name in head.columns if not all(is_blank(row.get(name)) for row in head.rows)]


def _draft(column: LabelColumn) -> QuestionDraft:
    question = column.question
    options = [
        OptionDraft(its.key, _text(its.description), question.option_guidelines.get(its.key, ""))
        for its in question.options
    ]
    instructions = _text(question.instructions)
    return QuestionDraft(question.id, question.type, instructions, options, question.guidelines, column.is_open)


def _check_column(name: str, taken: Collection[str], counts: Mapping[str, int]) -> None:
    """A CSV's header is read in any letter case."""
    if not name:
        raise KevuiError("Name the column that the answers go in.")
    if counts[name.casefold()] > 1:
        raise KevuiError(f"Two questions have the column `{name}`. Give each its own.")
    if name.casefold() in taken:
        raise KevuiError(
            f"The table has a column `{name}`, which answers would overwrite. Name another, or pick it as labels under"
            " Columns."
        )


def _check(draft: QuestionDraft) -> None:
    if not draft.instructions.strip():
        raise KevuiError("Write the question.")
    options = _given(draft)
    if draft.type == "noul" and len(options) != len(NOUL_KEYS):
        raise KevuiError("A yes-or-no question has two options. Choose its type again.")
    if len(options) < 2 and not _is_open(draft):
        raise KevuiError(f"Give it at least two {'levels' if draft.type == 'score' else 'options'}.")
    if draft.type == "score" and not all(option.description.strip() for option in options):
        raise KevuiError("Describe every level.")
    if draft.type == "choice":
        for key, count in Counter(option.key.strip() for option in options).items():
            if not key or count > 1:
                raise KevuiError(f"Two options are named `{key}`. Rename one." if key else "Give every option a name.")


def _given(draft: QuestionDraft) -> list[OptionDraft]:
    """Less the rows that were left empty. A level goes by its place, so only the last ones can go."""
    options = list(draft.options)
    if draft.type == "choice":
        return [its for its in options if (its.key + its.description + its.guidelines).strip()]
    while draft.type == "score" and options and not (options[-1].description + options[-1].guidelines).strip():
        options.pop()
    return options


def _written(draft: QuestionDraft, old: Question) -> dict[str, Json]:
    """What the form cannot show, such as a description that is an object, stays until it is retyped."""
    given = _given(draft)
    keys = {"choice": [its.key.strip() for its in given], "noul": NOUL_KEYS, "score": map(str, range(len(given)))}
    options, before = dict(zip(keys[draft.type], given, strict=True)), {its.key: its.description for its in old.options}
    described = {key: _kept(its.description, before.get(key)) for key, its in options.items()}
    criteria = {
        "choice": None if draft.is_open else described if any(described.values()) else list(described),
        "noul": {key: text for key, text in described.items() if text} or None,
        "score": list(described.values()),
    }
    extra = dict(old.extra) if old.type == draft.type else {}
    if tuple(options) != old.keys:
        extra.pop("option_order", None)  # It lists the options by their places.
    question = Question(
        *(old.id, draft.type, _kept(draft.instructions, old.instructions), criteria[draft.type], extra),
        guidelines=draft.guidelines.strip(),
        option_guidelines={key: text for key, its in options.items() if (text := its.guidelines.strip())},
    )
    return table_questions.written(question)


def _misfits(column: LabelColumn) -> str | None:
    if cells := [cell for cell in column.cells if key_of(column, cell) is None and as_text(cell) != "-1"]:
        fate = "They stay in the file, and their cases have no gold."
        return f"The column's labels {quote(cells)} fit no option. {fate} {KEEPS_LABELS}"
    return None


def _is_open(draft: QuestionDraft) -> bool:
    return draft.type == "choice" and draft.is_open


def _kept(typed: str, before: Json) -> Json:
    return before if typed == _text(before) else typed.strip() or None


def _text(value: Json) -> str:
    return "" if value is None else as_text(value)
