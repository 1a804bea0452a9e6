"""Writes cases as CSV, with their shared questions beside it, so that it opens as the same cases."""

import contextlib
import csv
import io
import pickle
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

from kevui.decision import Case, Distribution, Json, Question, as_text
from kevui.errors import KevuiError
from kevui.formats import losses
from kevui.formats.base import Lose, Trainer
from kevui.formats.table import questions as table_questions
from kevui.formats.table.cells import guarded, is_blank
from kevui.formats.table.labels import LabelColumn
from kevui.formats.table.shapes.base import OWN
from kevui.formats.values import ID_FIELDS, quote
from kevui.storage.files import names
from kevui.storage.tables import plain_yaml
from kevui.storage.tables.settings import NAME, TableSettings

TRAINER = Trainer(
    "Laya's trainer",
    readers="`laya-train` reads one column of a CSV's labels, as a choice among those in that file, and not the written"
    " questions. For all of them, use `--to laya-train`.",
)
_RESERVED = (*ID_FIELDS, "questions", "options", "request", "qdef", "state_text", "annotation_id")
"""With one of these columns, the file would open in another way."""
_ELSEWHERE = "Convert to another format, such as laya-train."


def settings_path(out: Path, is_folder: bool) -> Path:
    """A file with a split's usual name may be joined by the others, and they then share their settings."""
    if is_folder:
        return out / NAME
    return out.with_name(NAME if names.split_name(out.name) in names.USUAL else f"{out.name}.{NAME}")


class _Row(NamedTuple):
    id: str
    state: Json
    labels: list[str]
    meta: dict[str, str]


class CsvFiles(contextlib.ExitStack):
    """A header depends on all of the rows, so they wait in temporary files."""

    def __init__(self) -> None:
        super().__init__()
        self._spools: dict[Path, IO[bytes]] = {}
        self._first: Case | None = None
        self._columns: dict[str, LabelColumn] = {}
        self._fields: tuple[str, ...] = ()
        """Those of the states, if they are objects that can be a column each."""
        self._meta: dict[str, str] = {}
        """The metadata's columns, by their names in lower case."""
        self._has_ids = False

    def add(self, path: Path, case: Case, lose: Lose) -> None:
        first = self._first or self._start(case)
        _check_shared(first, case)
        labels = []
        for name, column in self._columns.items():
            question, gold = _typed(case, name, lose)
            if column.question.typed() != question.typed():
                lose("structure" if column.question.extra == question.extra else "question-fields")
            losses.without_evidence(case, question, lose)
            if gold and not gold.is_hard:
                lose("soft-gold")
            labels.append(_label(column, gold.top) if gold else "")
        if self._fields and not (isinstance(case.state, dict) and tuple(case.state) == self._fields):
            raise KevuiError(
                f"A CSV's cases share their columns, and the state of {case.id or 'a later case'} has other fields"
                f" than the first, which has {quote(self._fields)}. Choose cases with --where. {_ELSEWHERE}"
            )
        texts = list(case.state.values()) if self._fields else [case.state]
        if all(map(is_blank, texts)):
            lose("no-state")
        if not all(isinstance(text, str) for text in texts):
            lose("structure")
        self._has_ids |= bool(case.id)
        row = _Row(_cell(case.id, lose), [_cell(text, lose) for text in texts], labels, self._metadata(case, lose))
        if path not in self._spools:
            self._spools[path] = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        pickle.dump(row, self._spools[path])

    def write(self, path: Path, file: IO[bytes]) -> None:
        """With a byte order mark, without which Excel takes it for a Windows encoding."""
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        writer, meta = csv.writer(text), list(self._meta.values())
        ids = slice(0 if self._has_ids else 1, None)
        writer.writerow(["id", *self._text, *self._columns, *meta][ids])
        for row in self._rows(path):
            writer.writerow([row.id, *row.state, *row.labels, *(row.meta.get(name, "") for name in meta)][ids])
        text.detach()

    def settings(self) -> TableSettings:
        return TableSettings(
            self._text, {name: table_questions.written(its.question) for name, its in self._columns.items()}
        )

    @property
    def _text(self) -> tuple[str, ...]:
        return self._fields or ("text",)

    def _start(self, case: Case) -> Case:
        self._first, state = case, case.state
        fields = tuple(state) if isinstance(state, dict) and len(state) > 1 else ()
        self._fields = fields if _can_be_columns([*fields, *case.questions]) else ()
        if not _can_be_columns([*self._text, *case.questions]):
            raise KevuiError(f"The questions' ids {quote([*case.questions])} cannot all name columns. {_ELSEWHERE}")
        asked = {name: _storable(_typed(case, name, lambda _: None)[0]) for name in case.questions}
        stored = plain_yaml.load(TableSettings(self._text, asked).content().decode())["questions"]
        self._columns = {name: LabelColumn(question) for name, question in table_questions.read(stored).items()}
        return case

    def _metadata(self, case: Case, lose: Lose) -> dict[str, str]:
        cells, taken = {}, {name.casefold() for name in (*self._text, *self._columns)}
        for name, value in case.meta.items():
            folded = name.casefold()
            if folded in taken or not _can_be_columns([name]) or self._meta.setdefault(folded, name) != name:
                lose("metadata")
            elif value is not None:
                cells[name] = _cell(value, lose)
        return cells

    def _rows(self, path: Path) -> Iterator[_Row]:
        if spool := self._spools.get(path):
            end = spool.tell()
            spool.seek(0)
            while spool.tell() < end:
                yield pickle.load(spool)


def _check_shared(first: Case, case: Case) -> None:
    if case.questions is first.questions:
        return
    ours, theirs = ({name: question.digest for name, question in its.questions.items()} for its in (first, case))
    if name := next((name for name in ours | theirs if ours.get(name) != theirs.get(name)), None):
        raise KevuiError(
            f"A CSV's cases share their questions, and `{name}` differs between {first.id or 'the first case'} and"
            f" {case.id or 'a later one'}. Choose cases that share them with --where. {_ELSEWHERE}"
        )


def _typed(case: Case, name: str, lose: Lose) -> tuple[Question, Distribution | None]:
    question, gold = case.questions[name], case.gold.get(name)
    is_listed = question.type == "choice" and isinstance(question.criteria, list)
    return (question, gold) if is_listed else losses.typed(question, gold, lose)


def _storable(question: Question) -> Mapping[str, Json]:
    """The settings keep every value as text, and of a question's further fields only `labels` is that."""
    return table_questions.written(replace(question, extra={k: v for k, v in question.extra.items() if k == "labels"}))


def _label(column: LabelColumn, key: str) -> str:
    return guarded(as_text(column.question.criteria[int(key)]) if column.has_numbers_for_names else key)


def _can_be_columns(columns: Sequence[str]) -> bool:
    folded = {name.casefold() for name in columns}
    is_plain = all(name and name == name.strip() == _cell(name, lambda _: None) for name in columns)
    is_free = folded.isdisjoint(_RESERVED) and not any(name.startswith(OWN) for name in columns)
    return is_plain and is_free and len(folded) == len(columns)


def _cell(value: Json, lose: Lose) -> str:
    text = "" if value is None else as_text(value)
    if (plain := text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="backslashreplace").decode()) != text:
        lose("characters")
    if (cell := guarded(plain)) != plain:
        lose("formula")
    return cell
