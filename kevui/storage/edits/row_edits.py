"""What an edit of questions or states does to each row, and what it has to keep for an undo."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from kevui.decision import Case, Distribution, Json, Question
from kevui.errors import KevuiError, Unreadable
from kevui.formats.base import Findings, Format, Place
from kevui.formats.reasking import Reasking
from kevui.formats.table import TableFormat
from kevui.formats.typed import read_question
from kevui.storage import gold_text, jsontext
from kevui.storage.edits import asking, kept, rewriting
from kevui.storage.edits.kept import Before
from kevui.storage.files.records import Record
from kevui.storage.gold_text import RawGold
from kevui.storage.journal import edits
from kevui.storage.journal.edits import Rewording
from kevui.storage.jsontext import Node, Splice

_MOST_REMEMBERED = 4096


class QuestionChange(NamedTuple):
    """One is added if there is no `old`, and removed if there is no `new`."""

    old: Question | None
    new: Question | None
    reasking: Reasking | None = None

    @classmethod
    def of(cls, reasking: Reasking) -> "QuestionChange":
        return cls(reasking.old, reasking.new, reasking)

    @property
    def question(self) -> Question:
        found = self.old or self.new
        assert found is not None
        return found

    @property
    def rewording(self) -> Rewording:
        if self.reasking:
            return asking.rewording(self.reasking)
        old, new = (its.wording if its else 0 for its in (self.old, self.new))
        return Rewording(self.question.id, old, new, changes_gold=True)


def changes_to(case: Case, edit: edits.Edit, format: Format) -> list[QuestionChange]:
    """For a case whose rows hold their own questions. Raises if its format cannot hold the result."""
    found = list(_changes(case, edit, format))
    count = len(case.questions) + sum((its.old is None) - (its.new is None) for its in found)
    if found and not count:
        raise KevuiError("It would have no question left. Drop the case instead.")
    if any(its.old is None for its in found) and format.has_one_question and not format.joins_rows:
        raise KevuiError(f"A row in the {format.name} format holds one question. Convert the data to laya first.")
    return found


def _changes(case: Case, edit: edits.Edit, format: Format) -> Iterator[QuestionChange]:
    if isinstance(edit, edits.OfQuestion) and (old := case.questions.get(edit.question)):
        if isinstance(edit, edits.RemoveQuestion):
            yield QuestionChange(old, None)
        elif reasking := asking.reasked(edit, old, has_keys=format.has_option_keys):
            yield QuestionChange.of(reasking)
    elif isinstance(edit, edits.AddQuestions | edits.EditCase):
        for name, typed in edit.questions.items():
            old, new = case.questions.get(name), None if typed is None else _question(name, typed)
            if not (old and new):
                yield from [QuestionChange(old, new)] if old or new else ()
            elif isinstance(edit, edits.EditCase) and old.wording != new.wording:
                yield QuestionChange.of(asking.replaced(old, new, has_keys=format.has_option_keys))


def _question(name: str, typed: Json) -> Question:
    try:
        return read_question(name, typed, Findings())
    except Unreadable as error:
        raise KevuiError(f"The question `{name}` cannot be used. {error}") from None


class RowEditor:
    """For the rows of one file. `after` reads them once they are edited, which for a table is another format."""

    def __init__(self, format: Format, after: Format) -> None:
        self.format, self._after = format, after
        self._remembered: dict[object, tuple[list[bytes | None], Before]] = {}

    def edited(self, record: Record, changes: Sequence[QuestionChange], state: Json = ...) -> tuple[bytes, Before]:
        """Most rows ask the same and have one of a few golds, so what was made of those fields is used again."""
        row = record.row()
        places = [place for its in changes for place in self._places(row, its)]
        if state is not ...:
            return self._anew(
                record, changes, state, places + [its.place for its in self.format.state_edits(row, state)]
            )
        fields = list(dict.fromkeys(place[0] for place in places))
        values, joined = _fields_of(record, fields)
        key = (*(its.question.wording for its in changes), *fields, *values)
        if known := self._remembered.get(key):
            return joined(known[0]), known[1]
        data, before = self._anew(record, changes, state, places)
        new, _ = _fields_of(record._replace(data=data), fields)
        has_same_fields = [its is None for its in new] == [its is None for its in values]
        if has_same_fields and len(self._remembered) < _MOST_REMEMBERED:
            self._remembered[key] = new, before
        return data, before

    def _places(self, row: Json, change: QuestionChange) -> list[Place]:
        format = self._after if change.old is None else self.format
        return rewriting.places_of(row, format, change.question)

    def _anew(
        self, record: Record, changes: Sequence[QuestionChange], state: Json, places: list[Place]
    ) -> tuple[bytes, Before]:
        format, text = self.format, record.text()
        is_table, untouched = isinstance(format, TableFormat), set[Place]()
        for change in changes:
            if change.reasking:
                own = rewriting.fields_changed(text, format, change.reasking)
                # An undo leaves the rest of the question alone, and with it any gold that was saved there since.
                untouched.update(self._places(json.loads(text), change))
                golds = format.places(json.loads(text), change.question) if change.reasking.changes_keys else []
                places, untouched = [*places, *own, *golds], untouched - {*own, *golds}
                text = rewriting.reasked(text, format, change.reasking, self._after)
            elif not is_table:
                text = (rewriting.without_question if change.old else rewriting.with_question)(
                    text, format, change.question
                )
        text = text if state is ... else rewriting.with_state(text, format, state)
        case = self._after.read(json.loads(text))
        raws = tuple(_raw(record, place) for place in dict.fromkeys(places) if place not in untouched)
        golds_left = tuple((_as_read(its, case), weights_of(case.gold.get(its.question.id))) for its in changes)
        data = record.csv.rewritten(record.data, json.loads(text), {}) if record.csv else text.encode()
        return data, Before(raws, golds_left)


def weights_of(gold: Distribution | None) -> dict[str, float] | None:
    return {key: weight for key, weight in gold.items() if weight} if gold else None


def put_back(record: Record, raws: Sequence[RawGold]) -> bytes:
    if record.csv is None:
        text = record.text()
        for raw in sorted(raws, key=lambda raw: -1 if raw.position is None else raw.position):
            if gold_text.raw_at(text, raw.place).position not in (None, raw.position) and raw.text is not None:
                text = jsontext.remove(text, raw.place)  # The edit took it out, and a later save put it last.
            text = gold_text.put_back(text, [raw])
        return text.encode()
    cells = record.csv.cells(record.data)
    for raw in (its for its in raws if its.place[0] in record.csv.names):
        if (n := record.csv.names.index(raw.place[0])) < len(cells):
            cells[n] = kept.as_bytes(raw.text or "")
    shortest = min((raw.position for raw in raws if raw.position), default=len(cells))
    while len(cells) > shortest and not cells[-1]:
        cells.pop()
    return record.csv.separator.encode().join(cells)


def _as_read(change: QuestionChange, case: Case) -> Rewording:
    """A format may hold a question in other words than it was given."""
    now, own = case.questions.get(change.question.id), change.rewording
    return own if now is None or now.is_column else msgspec.structs.replace(own, new=now.wording)


def _raw(record: Record, place: Place) -> RawGold:
    """In a CSV, `position` is the length of a row that stops short of the cell."""
    if record.csv is None:
        return gold_text.raw_at(record.text(), place)
    cells, names = record.csv.cells(record.data), record.csv.names
    if place[0] in names[: len(cells)]:
        return RawGold(place, kept.as_text(cells[names.index(place[0])]))
    return RawGold(place, None, len(cells) if len(cells) < len(names) else None)


def _fields_of(
    record: Record, fields: Sequence[str]
) -> tuple[list[bytes | None], Callable[[Sequence[bytes | None]], bytes]]:
    """The text of some of a row's own fields, and a function that gives the row with other texts there."""
    if csv := record.csv:
        cells = csv.cells(record.data)
        columns = [csv.names.index(name) if name in csv.names[: len(cells)] else None for name in fields]

        def with_cells(values: Sequence[bytes | None]) -> bytes:
            new = dict(zip(columns, values, strict=False))
            return csv.separator.encode().join(new.get(n, cell) or b"" for n, cell in enumerate(cells))

        is_short = len(cells) < len(csv.names)
        return [
            *(None if n is None else cells[n] for n in columns),
            b"%d" % len(cells) if is_short else None,
        ], with_cells
    node = Node.at(record.text(), 0)
    members = [node.member(name) for name in fields]

    def with_members(values: Sequence[bytes | None]) -> bytes:
        pairs = zip(members, values, strict=True)
        return node.spliced(
            Splice(its.value_start, its.end, new.decode()) for its, new in pairs if its and new
        ).encode()

    return [its and node.text[its.value_start : its.end].encode() for its in members], with_members
