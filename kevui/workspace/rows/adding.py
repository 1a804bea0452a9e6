"""Add: takes in the cases of another file that the dataset lacks, in its format and with its questions."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from kevui.analysis import twins
from kevui.decision import Case, Json, Question, as_text, same_gold, shortened
from kevui.errors import KevuiError, Unreadable
from kevui.formats.base import Row
from kevui.formats.losses import LOSSES
from kevui.formats.table import TableFormat
from kevui.formats.values import case_id
from kevui.storage.files import names
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal import edits
from kevui.storage.journal.entry import Address
from kevui.workspace import query
from kevui.workspace.audit.checking import peoples_gold, sound_gold
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import row_previews
from kevui.workspace.edits.editing import Preview
from kevui.workspace.edits.scope import EXAMPLES
from kevui.workspace.rows import beside, incoming
from kevui.workspace.rows.new_rows import Ids, RowMaker
from kevui.workspace.rows.planned import Planned
from kevui.workspace.rows.reasking import Reasker

_MOST_NOTES = 12
_OTHER_LABEL = "A case that is there already has a label in the file that the dataset lacks. It is not taken over."
_FILLED = "Gold that a model filled is left out, because models are measured on this split."
_LEAK = "The state is in another split, with other questions, so the case is a leak. `kevui check` will list it."
_NO_QUESTIONS = (
    "The dataset's cases ask different questions, and this table has none of its own."
    " Choose the cases whose questions it should get, with --where."
)


@dataclass
class _Known:
    """What the dataset has, and what has been added to it so far."""

    states: dict[bytes, list[tuple[str, Mapping[str, Json], frozenset[str]]]] = field(default_factory=dict)
    """By `state_key`: the split of each case, its golds, and what it asks."""
    ids: set[str] = field(default_factory=set)
    askings: Counter[int] = field(default_factory=Counter)
    questions: dict[int, Mapping[str, Question]] = field(default_factory=dict)
    """Both by `Case.wordings`, and only of the cases whose questions count."""
    text: tuple[str, ...] = ()
    """The fields of a state that is an object."""

    def add(self, case: Case) -> None:
        self.states.setdefault(twins.state_key(case), []).append((case.split, case.gold, _asked(case)))

    def shared_questions(self) -> Mapping[str, Question] | None:
        """Those of most cases."""
        common = self.askings.most_common(1)
        return self.questions[common[0][0]] if common and 2 * common[0][1] > self.askings.total() else None

    @property
    def asks_all_alike(self) -> bool:
        return len(self.askings) == 1 and self.askings.total() > 1


@dataclass
class _Arrival:
    case: Case
    """With the questions and the gold that it is to have. Its id may be empty."""
    stored: StoredCase
    remarks: dict[str, None]
    is_reasked: bool


def plan(
    dataset: Dataset, file: str | os.PathLike[str], split: str | None, like: Collection[Address] | None = None
) -> Planned:
    """With no `split`, the cases go to train. They get the questions of the cases that they are `like`, or of all."""
    path, split = Path(file).expanduser().resolve(), _split(dataset, split)
    model = _model(dataset, split)
    target = row_previews.file_for(dataset, split, model)
    known = _survey(dataset, None if like is None else set(like), path)
    adding = _Adding(dataset, known, model, split)
    text = dataset.table.text if dataset.table else known.text
    with incoming.opened(file, text, adding.questions or ()) as other:
        adding.take_all(other.standings(query.select(other)))
        skipped, guesses = other.skipped(), list(incoming.guesses(other, text))
    if skipped and not (adding.added or adding.duplicates):
        raise KevuiError(f"No row of {path.name} can be read. {skipped[0]}")
    notes = [f"{note} ({count:,} {'case' if count == 1 else 'cases'})" for note, count in adding.notes.most_common()]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"There are {len(notes) - _MOST_NOTES:,} more remarks like these."]
    notes += guesses
    notes += [f"Rows that cannot be read are left out: {len(skipped):,}. The first: {skipped[0]}"] if skipped else []
    summary: dict[str, Json] = {"added": adding.added, "duplicates": adding.duplicates}
    if not adding.added:
        is_open = any(path == its.path.resolve() for its in dataset.files.values())
        why = "lies in the dataset's folder, and so is one of its splits already" if is_open else "has no new case"
        return Planned(summary, None, [f"{path.name} {why}, so there is nothing to add.", *notes])
    files = tuple(dict.fromkeys([target, model.path.name]))
    edit = edits.AddCases(files=files, texts=tuple(adding.texts), cases=adding.added)
    return Planned(summary, Preview(edit, adding.added, adding.decisions, adding.examples, notes), notes)


class _Adding:
    def __init__(self, dataset: Dataset, known: _Known, model: Snapshot, split: str) -> None:
        self.texts, self.examples, self.notes = list[str](), list[dict[str, Json]](), Counter[str]()
        self.added = self.duplicates = self.decisions = 0
        self._known, self._split, self._ids = known, split, Ids(known.ids)
        self._maker = RowMaker(model, next(model.read([0])) if model.index.ids else None)
        format, history = model.format, dataset.edited.history
        columns = format.labels if isinstance(format, TableFormat) else None
        self.questions = known.shared_questions() if columns is None else {n: c.question for n, c in columns.items()}
        self._asks_all_alike = columns is not None or known.asks_all_alike
        made = [history.edit(id) for id in history.wanted]
        open = [name for name, column in (columns or {}).items() if column.is_open]
        self._reasker = None if self.questions is None else Reasker(self.questions, made, open)
        # A case that has been redacted must not come back with its secret.
        rewritten = (its for its in made if isinstance(its, edits.Replace | edits.EditCase))
        self._rewritten = {row.state for edit in rewritten for row in edit.rows or ()}

    def take_all(self, standings: Iterable[CaseStanding]) -> None:
        """A file may give one state several rows, each with a label for another question. The first gets them all."""
        arrivals, firsts = [its for its in map(self._arrival, standings) if its], dict[bytes, _Arrival]()
        for its in (its for its in arrivals if its.is_reasked):
            first = firsts.setdefault(twins.state_key(its.case), its)
            if more := {name: gold for name, gold in its.case.gold.items() if name not in first.case.gold}:
                questions = {**first.case.questions, **{name: its.case.questions[name] for name in more}}
                first.case = replace(first.case, questions=questions, gold={**first.case.gold, **more})
                first.remarks |= its.remarks
        for its in arrivals:
            self._take(its)

    def _arrival(self, standing: CaseStanding) -> _Arrival | None:
        own, stored, remarks = standing.case, standing.stored, dict[str, None]()
        if stored is None:
            return None
        case = replace(own, id=own.id if standing.has_id else "", split=self._split, gold=sound_gold(standing))
        faulty = {finding.question for finding in own.findings if finding.severity == "error"} | own.gold.keys()
        if any(name in faulty and name not in case.gold for name in own.questions):
            remarks[LOSSES["faulty-gold"]] = None
        if standing.filled and names.is_held_out(self._split):
            case, remarks[_FILLED] = replace(case, gold=peoples_gold(standing)), None
        elif standing.filled:
            remarks[LOSSES["filled"]] = None
        if is_reasked := self._asks_all_alike or isinstance(stored.format, TableFormat):
            if self._reasker is None:
                raise KevuiError(_NO_QUESTIONS)
            case = self._reasker.reasked(case, remarks.setdefault)
        elif not case.questions:
            self.notes[LOSSES["unreadable"]] += 1
            return None
        gold = {name: its.rounded() for name, its in case.gold.items()}
        return _Arrival(replace(case, gold=gold), stored, remarks, is_reasked)

    def _take(self, arrival: _Arrival) -> None:
        case, remark = arrival.case, arrival.remarks.setdefault
        made = list(self._cases(self._maker.rows(case, arrival.stored, remark)))
        new = [(read, rows) for read, rows in made if self._is_new(read, case, by_state=arrival.is_reasked)]
        self.duplicates += len(made) - len(new)
        for read, rows in new:
            rows = self._maker.named(rows, self._ids, case.id, remark)
            self.texts += map(self._maker.text, rows)
            self.added, self.decisions = self.added + 1, self.decisions + len(read.questions)
            self._known.add(read)
            if len(self.examples) < EXAMPLES:
                about = {"case": case_id(rows[0]), "split": self._split, "question": None}
                self.examples.append(about | {"old": None, "new": shortened(as_text(read.state), 120)})
        self.notes.update(list(arrival.remarks) if new else ())

    def _cases(self, rows: list[Row]) -> Iterator[tuple[Case, list[Row]]]:
        """As they will read in their new file, so that the next `add` knows them."""
        format = self._maker.format
        for _, own in groupby(enumerate(rows), lambda pair: format.joins_rows or pair[0]):
            its = [row for _, row in own]
            try:
                parts = list(map(format.read, its))
            except Unreadable as error:
                self.notes[f"The case is left out. {error}"] += 1
                continue
            questions = {name: question for part in parts for name, question in part.questions.items()}
            gold = {name: gold for part in parts for name, gold in part.gold.items()}
            yield replace(parts[0], questions=questions, gold=gold, split=self._split), its

    def _is_new(self, read: Case, given: Case, *, by_state: bool) -> bool:
        """Where cases ask different things, the same state with another question is a case of its own."""
        keys = {twins.state_key(read), twins.state_key(replace(read, state=given.state))}
        found = [its for key in keys for its in self._known.states.get(key, ())]
        if not (found and (by_state or _asked(read) <= frozenset[str]().union(*(asked for *_, asked in found)))):
            if not self._rewritten.isdisjoint([read.state_mark, given.state_mark]) and not found:
                return False
            self.notes.update([_LEAK] if any(split != self._split for split, *_ in found) else [])
            return True
        if any(not any(same_gold(gold, golds.get(name)) for _, golds, _ in found) for name, gold in read.gold.items()):
            self.notes[_OTHER_LABEL] += 1
        return False


def _split(dataset: Dataset, given: str | None) -> str:
    if given:
        return row_previews.split_called(dataset, given)
    splits = dataset.files.splits()
    found = [its for its in splits if names.split_name(its) == "train"] or [s for s in splits if not names.is_usual(s)]
    if len(found or splits) != 1:
        raise KevuiError(f"Say which split the cases go to, with --split: {', '.join(splits)}, or a new one.")
    return (found or splits)[0]


def _model(dataset: Dataset, split: str) -> Snapshot:
    """The file whose rows the new ones are to look like."""
    own = [dataset.files.last_file_of(split)] if split in dataset.files.splits() else []
    alike = [its for its in dataset.files.snapshots() if not own or (not its.table and not own[0].table)]
    return next((its for its in (*own, *alike) if its.index.ids), (*own, *alike)[0])


def _survey(dataset: Dataset, like: set[Address] | None, file: Path) -> _Known:
    known = _Known()
    for standing in (its for its in dataset.standings(query.select(dataset)) if its.stored):
        case = standing.case
        known.add(case)
        if standing.has_id:
            known.ids.add(case.id)
        if case.questions and (like is None or standing.address in like):
            known.askings[case.wordings] += 1
            known.questions.setdefault(case.wordings, case.questions)
            known.text = tuple(case.state) if isinstance(case.state, dict) else ()
    for case in beside.cases(dataset, but=file):
        known.add(case)
    return known


def _asked(case: Case) -> frozenset[str]:
    return frozenset(question.digest for question in case.questions.values())
