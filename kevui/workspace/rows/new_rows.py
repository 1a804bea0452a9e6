"""Writes a case from another file as rows like those that a split has."""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import count, product

from kevui.decision import Case, Json, as_text, same_gold
from kevui.errors import KevuiError
from kevui.formats import neighbours
from kevui.formats.base import Row
from kevui.formats.losses import LOSSES
from kevui.formats.table import TableFormat
from kevui.formats.table.cells import guarded, is_blank
from kevui.formats.values import ID_FIELDS, MAX_ROW_BYTES, case_id
from kevui.storage import jsontext
from kevui.storage.files.snapshot import Snapshot, StoredCase

Remark = Callable[[str], None]

_SPACINGS = ((",", ":"), (", ", ": "))


class Ids:
    """Gives ids that no case has. Where all are numbers, so are the new ones."""

    def __init__(self, taken: Collection[str]) -> None:
        self._taken = set(taken)
        self._are_numbers = bool(taken) and all(id.isdecimal() and len(id) < 19 for id in taken)
        self._numbers = count(max(map(int, taken)) + 1 if self._are_numbers else 0)

    def free(self, wanted: str, case: Case) -> str:
        base = wanted or case.content_digest()[:16]
        others = map(str, self._numbers) if self._are_numbers else (f"{base}-{n}" for n in count(2))
        is_usable = base not in self._taken and (wanted or not self._are_numbers)
        id = base if is_usable else next(its for its in others if its not in self._taken)
        self._taken.add(id)
        return id


class RowMaker:
    def __init__(self, like: Snapshot, neighbour: StoredCase | None) -> None:
        """With no `neighbour`, the file is empty."""
        record = next(iter(neighbour.rows.values()), None) if neighbour else None
        self.format, self._dialect = like.format, like.index.dialect
        self._neighbour = record.row() if record else {}
        self._columns = self._dialect.names if self._dialect else (*self._neighbour, *like.index.fields)
        self._has_ids = bool(case_id(self._neighbour or dict.fromkeys(self._columns or ID_FIELDS, "-")))
        self._style = like.index.trainer and like.index.trainer.style
        text = record.text() if record else ""
        styles = product(_SPACINGS, (False, True))
        own = (its for its in styles if jsontext.dumps(self._neighbour, its[0], ascii_only=its[1]) == text)
        self._spacing, self._is_ascii = next(own, (_SPACINGS['": ' in text], False))

    def rows(self, case: Case, stored: StoredCase, remark: Remark) -> list[Row]:
        """`stored` is the case as its own file has it. `case.id` may be empty."""
        format = self.format

        def lose(code: str) -> None:
            remark(LOSSES[code])

        if isinstance(format, TableFormat):
            return [self._table_row(format, case, remark)]
        if self._is_as_it_is(case, stored):
            rows = [record.row() for record in {its.span: its for its in stored.rows.values()}.values()]
            return [row | {"split": case.split} if format.read(row).split else row for row in rows]
        made = format.rows(case, lose)
        return [neighbours.shaped_like(format, row, self._neighbour) for row in made] if self._neighbour else made

    def named(self, rows: list[Row], ids: Ids, given: str, remark: Remark) -> list[Row]:
        """The rows of one case, with an id where the others have one. `given` is that in its own file."""
        own, case = case_id(rows[0]), self.format.read(rows[0])
        if not (self._has_ids or (own and given)):
            return [_without_id(row) for row in rows]
        id = ids.free(own if given or self.format.name == "dense" else "", case)
        if given and id != own:
            remark("The id is taken, so the case gets another.")
        if id == own and (not self._neighbour or _id_places(rows[0]) == _id_places(self._neighbour)):
            return [self._with_id(row, id, _id_places(row)) for row in rows]
        places = _id_places(self._neighbour or dict.fromkeys(self._columns, "-")) or _id_places(rows[0]) or ["id"]
        return [self._with_id(_without_id(row), id, places) for row in rows]

    def text(self, row: Row) -> str:
        text = jsontext.dumps(row, self._spacing, ascii_only=self._is_ascii)
        if len(text.encode()) > MAX_ROW_BYTES:
            raise KevuiError("A case would be longer than the limit of 16 MB. Shorten it.")
        return text

    def _is_as_it_is(self, case: Case, stored: StoredCase) -> bool:
        """A row that needs no change keeps every field, even those that kevui does not read."""
        old, format = stored.case, self.format
        has_its_gold = all(same_gold(old.gold.get(name), case.gold.get(name)) for name in case.questions)
        if stored.format.name != format.name or old.questions != case.questions or not has_its_gold:
            return False
        rows = [record.row() for record in stored.rows.values()]
        return all(
            self._style in (None, format.trainer(row).style)
            and _has_json_strings(row) == _has_json_strings(self._neighbour or row)
            for row in rows
        )

    def _table_row(self, format: TableFormat, case: Case, remark: Remark) -> Row:
        columns = {name: replace(its, question=case.questions[name]) for name, its in format.labels.items()}
        has_new_options = any(its.question is not format.labels[name].question for name, its in columns.items())
        writer = replace(format, labels=columns) if has_new_options else format
        (row,) = writer.rows(replace(case, id=""), lambda code: remark(LOSSES[code]))
        if case.id and self._has_ids:
            row["id"] = case.id
        for name, value in case.meta.items():
            if name in self._columns and name not in (*row, *ID_FIELDS, *format.labels):
                row[name] = guarded(as_text(value)) if self._dialect and not is_blank(value) else value
            elif not is_blank(value):
                remark(f"The dataset has no place for `{name}`, so that is left out.")
        if "split" in row:
            row["split"] = case.split
        return self._in_order(row)

    def _with_id(self, row: Row, id: str, places: list[str]) -> Row:
        for place in places:
            value: Json = int(id) if type(self._neighbour.get(place)) is int and id.isdecimal() else id
            row = row | ({"_meta": {"id": id} | (row.get("_meta") or {})} if place == "_meta" else {place: value})
        return self._in_order(row)

    def _in_order(self, row: Row) -> Row:
        return {name: row[name] for name in self._columns if name in row} | row


def _id_places(row: Row) -> list[str]:
    is_in_meta = isinstance(row.get("_meta"), dict) and "id" in row["_meta"]
    return [name for name in ID_FIELDS if row.get(name) is not None] + ["_meta"] * is_in_meta


def _without_id(row: Row) -> Row:
    row = {name: value for name, value in row.items() if name not in ID_FIELDS}
    if "_meta" in _id_places(row):
        meta = {name: value for name, value in row.pop("_meta").items() if name != "id"}
        row |= {"_meta": meta} if meta else {}
    return row


def _has_json_strings(row: Row) -> bool:
    return isinstance(row.get("questions"), str)
