"""A table: rows that hold only text and labels. Its questions belong to the dataset, and each has a column."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

from kevui.decision import Case, Distribution, Json, Question, as_text
from kevui.errors import KevuiError, Unreadable
from kevui.formats import losses, weights
from kevui.formats.base import Edit, Findings, Format, Lose, Place, Row, Trainer
from kevui.formats.table.cells import guarded, is_blank, with_decimal_point
from kevui.formats.table.labels import LabelColumn
from kevui.formats.table.shapes.base import OWN, PLAIN, Shape
from kevui.formats.table.shapes.keyed import weights_in
from kevui.formats.values import case_id, metadata

TRAINER = Trainer(
    "Laya's trainer",
    readers="`laya-train` reads a table only as a UTF-8 CSV with commas, and takes its options from that one file. "
    "For any trainer, with all of the questions and options, use `kevui convert`.",
)
EXPORT_TRAINER = Trainer(
    "Laya's trainer", readers="No trainer reads these rows with their corrections. For one, use `kevui convert`."
)


@dataclass(frozen=True)
class TableFormat(Format):
    name = "table"
    layout = "laya"

    text: tuple[str, ...]
    """The columns of the state. Several make it an object."""
    labels: Mapping[str, LabelColumn] = field(default_factory=dict)
    separator: str | None = None
    """That of a CSV, whose cells are all text. None for rows of JSON."""
    shape: Shape = PLAIN

    @cached_property
    def questions(self) -> dict[str, Question]:
        return {name: column.question for name, column in self.labels.items()}

    def claims(self, row: Row) -> bool:
        return True

    def trainer(self, row: Row) -> Trainer:
        return TRAINER if self.shape is PLAIN else EXPORT_TRAINER

    def read(self, row: Row) -> Case:
        findings, gold, shape = Findings(), {}, self.shape.of(row)
        for name, column in self.labels.items():
            label = shape.label(row, name)
            try:
                if shape.holds_weights(row) and (given := weights_in(label)):
                    gold[name] = weights.read_weights(column.question, given, findings)
                elif (key := column.key_of(label)) is not None:
                    gold[name] = Distribution.hard(column.question.keys, key)
                elif len(shape.answers(row, name)) > 1:
                    findings.warning("tie", "The annotators' votes are tied, so there is no gold. Choose one.", name)
            except Unreadable as error:
                findings.append(error.finding(name))
        case = self._case(row, gold, findings)
        if not shape.keeps_answers:
            return case
        votes = {name: column.votes(case.state_digest) for name, column in self.labels.items()}
        return replace(case, evidence={name: {"votes": its} for name, its in votes.items() if its})

    def read_without_gold(self, row: Row) -> Case:
        """For the pass that finds out which labels there are."""
        return self._case(row, {}, Findings())

    def places(self, row: Row, question: Question) -> list[Place]:
        return self.shape.of(row).places(row, question)

    def edits(self, row: Row, question: Question, gold: Distribution) -> list[Edit]:
        return self.shape.of(row).edits(row, question, gold, self._cell(question.id, gold.top))

    def state_edits(self, row: Row, state: Json) -> list[Edit]:
        """A text that a spreadsheet would run as a formula is guarded, unless the cell was like that before."""
        shape, texts = self.shape.of(row), state if len(self.text) > 1 else {self.text[0]: state}
        edits = []
        for name, cell in self._text_cells(state, lambda _: None).items():
            old = as_text(shape.fields(row).get(name))
            edits.append(Edit(shape.place_of(name), texts[name] if guarded(old) != old else cell))
        return edits

    def remark_on_write(self, row: Row, question: Question) -> str | None:
        """For whoever would look for a correction in the label's own cell."""
        if self.places(row, question)[0][-1] != OWN + question.id:
            return None
        return f"Corrections to `{question.id}` went to `{OWN}{question.id}`. The labels that the file came with stay."

    def rows(self, case: Case, lose: Lose) -> list[Row]:
        row: Row = ({"id": case.id} if case.id else {}) | self._text_cells(case.state, lose)
        for name, question in case.questions.items():
            if name not in self.labels or not set(question.keys) <= set(self.questions[name].keys):
                raise KevuiError(
                    f"A table's cases share their questions, and `{name}` is not one of them, or has other options."
                    " Change it back, or change the dataset's questions."
                )
            losses.without_evidence(case, question, lose)
            if gold := case.gold.get(name):
                for edit in self.edits(row, self.questions[name], self.questions[name].fitted(gold) or gold):
                    reduce(lambda its, key: its.setdefault(key, {}), edit.place[:-1], row)[edit.place[-1]] = edit.value
                if not (gold.is_hard or self.shape.holds_weights(row)):
                    lose("soft-gold")
        return [row]

    def _case(self, row: Row, gold: dict[str, Distribution], findings: Findings) -> Case:
        shape = self.shape.of(row)
        is_soft, row = shape.holds_weights(row), shape.fields(row)
        texts = {name: row.get(name) for name in self.text}
        if all(map(is_blank, texts.values())):
            raise Unreadable("no-state", f"The row has nothing under `{'` or `'.join(self.text)}`, so it is no case.")
        state = texts if len(texts) > 1 else texts[self.text[0]]
        meta = metadata(row, *self._content)
        if self.separator:
            meta = {name: self._tidied(cell) for name, cell in meta.items()}
        id = case_id(row).strip()
        return Case(id, state, self.questions, gold, meta, findings=tuple(findings), holds_soft_gold=is_soft)

    @cached_property
    def _content(self) -> tuple[str, ...]:
        return (*self.text, *self.labels, *(OWN + name for name in self.labels))

    def _tidied(self, cell: str) -> str:
        """Spreadsheets use semicolons where the comma is the decimal sign."""
        return with_decimal_point(cell.strip()) if self.separator == ";" else cell.strip()

    def _cell(self, name: str, key: str) -> Json:
        cell = self.labels[name].cell_for(key)
        return guarded(as_text(cell)) if self.separator else cell

    def _text_cells(self, state: Json, lose: Lose) -> Row:
        if len(self.text) > 1 and not (isinstance(state, dict) and state.keys() == set(self.text)):
            raise KevuiError(f"In this table a state is an object with the fields {', '.join(self.text)}. Make it one.")
        cells: Row = dict(state) if len(self.text) > 1 else {self.text[0]: state}
        if not self.separator:
            return cells
        if not all(isinstance(cell, str) for cell in cells.values()):
            lose("structure")
        if any(guarded(as_text(cell)) != as_text(cell) for cell in cells.values()):
            lose("formula")
        return {name: guarded(as_text(cell)) for name, cell in cells.items()}
