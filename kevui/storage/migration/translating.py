"""An old copy's entries, as they would be had their authors worked on the CSV, and never saved."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice

from kevui.decision import Case, Distribution, digest, same_gold
from kevui.errors import KevuiError
from kevui.formats.table.questions import INSTRUCTIONS
from kevui.formats.values import ID_FIELDS, case_id
from kevui.storage import jsontext
from kevui.storage.files.snapshot import StoredCase
from kevui.storage.gold.in_force import confirms, gold_mark
from kevui.storage.gold.standing import copies_mark
from kevui.storage.journal.entry import Address, Change, Entry
from kevui.storage.journal.ledger import Ledger
from kevui.storage.migration.old_copy import Saves
from kevui.storage.migration.pairing import Pairing, Place, read

BY_HAND = "edit of the working copy"
"""The author of a gold that someone typed into the copy."""

_LISTED = 10


def new_name(id: str) -> str:
    """The same each time, so that no entry is carried twice. Not the old id, which may be in the same journal."""
    return digest("carried", id)[:16]


class Translation:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing, self._copy, self._csv = pairing, pairing.copy, pairing.csv
        self._labels = pairing.labels
        self._ledger = Ledger(lambda entry: Address(entry.file, entry.anchor))
        self._ledger.add(self._copy.entries)
        self._unplaced: dict[str, None] = {}
        self._differing: set[int] = set()
        """Lines of the copy that differ from the CSV, in a way that is not carried over."""
        self._by_hand: dict[tuple[str, str | None], tuple[Entry, int]] = {}
        """By old anchor and question: the correction for a gold that was typed in, and the `seq` that it follows."""
        self._lacking: list[int] = []

    def entries(self, known: Mapping[str, Entry]) -> list[Entry]:
        """`known` has the entries that the CSV's journal holds already."""
        if self._copy.is_edited and self._pairing.is_first_heir:
            self._compare_rows()
        made = {entry.id: entry for entry, _ in self._by_hand.values()}
        places: dict[str, Place] = {}
        new_cases: dict[str, Place | None] = {}
        for old in self._copy.entries:
            done = next(iter(self._ledger.reversed_by([old])), old) if old.undoes else old
            if old.kind == "saved" or not self._pairing.owns(done):
                continue
            if old.rows:
                entries, new_cases[old.anchor] = self._new_case(old, is_carried=new_name(old.id) in known)
                made |= {entry.id: entry for entry in entries}
            place = (
                new_cases[old.anchor] if old.anchor in new_cases else places.get(done.id) or self._pairing.place(old)
            )
            if place is None or place.stored is None:
                self._note_unplaced(old)
            if place is None:
                continue
            places[old.id] = place
            if earlier := known.get(new_name(done.id)):  # An undo is found by the address of what it takes back.
                place = place._replace(anchor=earlier.anchor)
            if not old.rows:
                made[new_name(old.id)] = self._translated(old, place)
        return sorted(made.values(), key=lambda entry: entry.order)

    def notes(self) -> Iterator[str]:
        copy, csv = self._copy.path, self._csv.path.name
        if self._unplaced:
            yield (
                f"{csv} has no place for these cases of {copy}: {_listed(list(self._unplaced))}."
                " Their work stays there, and the corrections of a row that has left the CSV show as conflicts."
            )
        if self._differing:
            yield (
                f"These lines of {copy} differ from {csv} in a way that no correction explains:"
                f" {_listed(sorted(self._differing))}. If you edited the copy by hand, make those edits in the CSV."
            )
        if self._lacking:
            yield f"{copy} lacks these lines of {csv}, which stay: {_listed(self._lacking)}."

    def _note_unplaced(self, old: Entry) -> None:
        if not old.undoes and not self._ledger.is_undone(old):
            self._unplaced[old.case] = None

    def _translated(self, old: Entry, place: Place) -> Entry:
        entry, stored, question = self._moved(old, place), place.stored, old.question or ""
        history = self._copy.history(old.anchor, question)
        if old.answer:
            entry = entry.but(answer=self._labels.chosen(old.answer, question))
        if old.golds and stored:
            entry = entry.but(golds=self._confirmed(old, stored))
        if old.change is None:
            return entry
        base = self._labels.found(Saves(history).bases[old.id], question, stored)
        supersedes = tuple(map(new_name, old.supersedes))
        typed, since = self._by_hand.get((old.anchor, question), (None, 0))
        if typed and typed.change and old.seq > since and same_gold(base, typed.change.gold):
            base, supersedes = typed.base_gold, (*supersedes, typed.id)
        gold = old.change.gold  # With no origin, it is the file's own, which an undo went back to.
        gold = self._labels.chosen(gold, question) if old.origin else self._labels.found(gold, question, stored)
        origin, prior = old.origin and new_name(old.origin), tuple(map(new_name, old.prior))
        return _changing(entry, stored, Change(gold, base, supersedes, origin, (), prior, old.change.settles))

    def _moved(self, old: Entry, place: Place) -> Entry:
        address, stored = Address(self._csv.path.name, place.anchor), place.stored
        entry = old.but(**address._asdict(), id=new_name(old.id), action=new_name(old.action), format=None, old=())
        entry = entry.but(undoes=old.undoes and new_name(old.undoes), split=stored.case.split if stored else old.split)
        if stored:
            entry = entry.but(case=stored.case.id, copies=copies_mark(stored.case, address, self._csv.index))
        if self._csv.table and place.is_as_seen:
            state = stored.case.state_digest if stored else self._seen(old).state_digest
            entry = entry.but(fingerprint=digest(state, old.question) if old.question else digest(state))
        return entry

    def _seen(self, old: Entry) -> Case:
        return read(self._copy.snapshot, self._copy.snapshot.index.by_anchor[old.anchor]).case

    def _confirmed(self, old: Entry, stored: StoredCase) -> tuple[str, ...]:
        """A confirmation has only hashes of the golds that it saw, so each gold that it can have seen is tried."""
        if not self._csv.table:
            return old.golds
        marks: list[str] = []
        for name in stored.case.questions:
            changes = [entry.change for entry in self._copy.history(old.anchor, name) if entry.change]
            hard = (Distribution.hard(keys, key) for keys in self._copy.option_lists for key in keys)
            golds = [None, *(its.gold for its in changes), *(its.base for its in changes)]
            if old.anchor in self._copy.snapshot.index.by_anchor:
                golds.append(self._seen(old).gold.get(name))
            seen = islice((gold for gold in chain(golds, hard) if confirms(old, name, gold)), 1)
            marks += (gold_mark(name, self._labels.found(gold, name, stored)) for gold in seen)
        return tuple(marks) or old.golds

    def _new_case(self, old: Entry, *, is_carried: bool) -> tuple[list[Entry], Place | None]:
        """No place if the CSV's columns cannot hold the case, or it has another case like it."""
        case, dialect = self._copy.snapshot.unwritten(old).case, self._csv.index.dialect
        assert dialect is not None
        try:
            rows = self._csv.format.rows(self._with_options_of_now(case), lambda _: None)
            row = {name: case.id for name in ID_FIELDS if name in dialect.names} | {
                name: cell for name, cell in rows[0].items() if name not in ID_FIELDS and isinstance(cell, str)
            }
            entry = old.but(rows=(jsontext.dumps(row),))
            stored = self._csv.unwritten(entry)
        except KevuiError:
            return [], None
        if (
            len(rows) > 1
            or stored.case.state != case.state
            or not case.questions.keys() <= stored.case.questions.keys()
        ):
            return [], None
        id, fingerprint = case_id(json.loads(entry.rows[0])), stored.case.fingerprint()
        place = Place(f"{id}@{fingerprint}#1" if self._csv.table or not id else id, stored, is_as_seen=True)
        at = self._csv.index.by_anchor.get(place.anchor)
        if at is not None and (id or is_carried) and (row_of_now := self._pairing.at(at)).stored:
            if row_of_now.stored.case.fingerprint() != fingerprint:
                return [], None
            place = row_of_now
        elif at is not None or id in self._csv.index.by_id:
            return [], None
        entry = self._moved(entry, place).but(fingerprint=fingerprint)
        golds = {name: self._labels.chosen(gold, name) for name, gold in case.gold.items()}
        soft = {name: gold for name, gold in golds.items() if not same_gold(gold, stored.case.gold.get(name))}
        if soft and not self._ledger.is_undone(old):  # The row holds one label, and a correction the rest.
            entries = [self._correction(old, place, name, gold) for name, gold in soft.items()]
            self._by_hand |= {(old.anchor, its.question): (its, old.seq) for its in entries}
            return [entry, *entries], place
        return [entry], place

    def _with_options_of_now(self, case: Case) -> Case:
        """Raises for a question or a label that a table's other cases do not share."""
        if not self._csv.table:
            return case
        asked = {name: column.question for name, column in self._labels.columns.items() if name in case.questions}
        golds = {name: its for name, gold in case.gold.items() if (its := self._labels.found(gold, name, None))}
        if not (_is_as_copied(case) and asked and len(golds) == len(case.gold)):
            raise KevuiError("The case has a question of its own.")
        return replace(case, questions=asked, gold=golds)

    def _correction(self, cause: Entry, place: Place, question: str, gold: Distribution | None) -> Entry:
        """For a gold that no entry gives."""
        assert place.stored is not None
        entry = self._moved(cause.but(kind="correction", question=question, rows=()), place)
        entry = entry.but(id=new_name(digest(cause.id, question)), fingerprint=place.stored.case.fingerprint(question))
        return _changing(entry, place.stored, Change(gold, place.stored.case.gold.get(question), origin=entry.id))

    def _compare_rows(self) -> None:
        """While the CSV is unchanged, whatever else differs in the copy was typed there."""
        snapshot, is_csv_unchanged = self._copy.snapshot, self._copy.is_made_from(self._csv.path)
        self._differing.update(its.line or 0 for its in snapshot.index.skipped if its.code != "duplicate-id")
        for at, anchor in enumerate(snapshot.index.anchors):
            old, line = read(snapshot, at).case, snapshot.index.lines[at]
            if kept := self._ledger.new_cases.get(Address(self._copy.path.name, anchor)):
                if not self._is_as_kept(old, kept):
                    self._differing.add(line)
                continue
            place = self._pairing.at(self._pairing.pairs[at]) if at in self._pairing.pairs else None
            if place is None or place.stored is None:
                self._differing.add(line)
                continue
            if not self._is_alike(old, place.stored.case):
                self._differing.add(line)
            for name in old.questions.keys() & place.stored.case.questions.keys():
                if not self._take_gold(old, anchor, name, place, is_csv_unchanged):
                    self._differing.add(line)
        if is_csv_unchanged:
            self._lacking = [self._csv.index.lines[at] for at in self._pairing.rows_without_a_copy()]

    def _is_as_kept(self, row: Case, kept: Entry) -> bool:
        """Whether a new case's row has only what kevui wrote."""
        first = self._copy.snapshot.unwritten(kept).case
        for name in first.questions:
            golds = [first.gold.get(name), *(e.change.gold for e in self._copy.history(kept.anchor, name) if e.change)]
            if not any(same_gold(gold, row.gold.get(name)) for gold in golds):
                return False
        return (row.fingerprint(), row.meta) == (first.fingerprint(), first.meta)

    def _is_alike(self, old: Case, new: Case) -> bool:
        """In all but their gold."""
        if any(new.meta.get(name, None if name not in new.questions else its) != its for name, its in old.meta.items()):
            return False
        return _is_as_copied(old) if self._csv.table else old.fingerprint() == new.fingerprint()

    def _take_gold(self, old: Case, anchor: str, name: str, place: Place, is_csv_unchanged: bool) -> bool:
        """Make a correction of a gold that was typed in. False if nobody can tell in which file it was typed."""
        assert place.stored is not None
        history, gold = self._copy.history(anchor, name), old.gold.get(name)
        saves = Saves(history)
        is_over_a_save = saves.is_written_over(gold)
        own = gold if is_over_a_save else saves.without(gold)
        last = next((entry.change for entry in reversed(history) if entry.change), None)
        if last and same_gold(own, gold) and same_gold(last.gold, gold) and not same_gold(last.base, gold):
            return True  # A save that was cut short has left no entry.
        if not is_over_a_save and self._labels.is_on_file(own, name, place.stored):
            return True
        typed = self._labels.found(own, name, place.stored)
        if not (is_csv_unchanged or is_over_a_save) or (own and not typed):
            return False
        id = digest(self._copy.path.name, anchor, name, repr(own))
        cause = Entry.new("correction", BY_HAND, old.split, old.id, Address(self._copy.path.name, anchor))
        since = saves.last.seq if saves.last and is_over_a_save else 0
        cause = cause.but(id=id, action=id, seq=since)
        self._by_hand[anchor, name] = self._correction(cause, place, name, typed), since
        return True


def _changing(entry: Entry, stored: StoredCase | None, change: Change) -> Entry:
    """With the cell's spelling, for an undo to write back, and the label that the row keeps if the gold is a tie."""
    question = entry.question or ""
    if stored and entry.kind == "correction" and question in stored.case.questions:
        if same_gold(change.base, stored.case.gold.get(question)):
            change = replace(change, old=stored.raw_gold(question))
        if change.gold and len(change.gold.tops) > 1 and not stored.case.holds_soft_gold:
            change = replace(change, label=change.base.top if change.base else "")
    return entry.changing(change)


def _is_as_copied(case: Case) -> bool:
    """Whether it asks just what a copy asked of each row of a table."""
    return [(name, its.instructions) for name, its in case.questions.items()] == [("label", INSTRUCTIONS)]


def _listed(items: Sequence[object]) -> str:
    more = f", and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return ", ".join(map(str, items[:_LISTED])) + more
