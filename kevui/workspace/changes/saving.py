"""Save: from pending corrections in the journal to gold in the split files."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO

from kevui.decision import Distribution, option_names, same_gold
from kevui.errors import Finding, KevuiError, first_line
from kevui.formats.table import TableFormat
from kevui.storage import durable, sources
from kevui.storage.durable import Stamp
from kevui.storage.edits.row_edits import weights_of
from kevui.storage.files import manifest
from kevui.storage.files.snapshot import FileChanged, Snapshot
from kevui.storage.files.split_file import SplitFile
from kevui.storage.gold.in_force import DISPUTED, Head, Write, row_gold_of
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Entry
from kevui.storage.write import file_edits, swapping
from kevui.storage.write.intent import Intent
from kevui.workspace.changes import actions
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import describing, saving_edits

Choice = Callable[[CaseStanding], bool]

_ATTEMPTS = 5
_SAMPLE = 8
_ROW_NOTES: dict[str | None, str] = {"add": "New case added.", "remove": "New case taken out again."}


@dataclass(frozen=True)
class Written:
    """One gold that a save changed, or with no question, a case that it added or removed."""

    file: Path
    split: str
    case: str
    question: str | None
    old: Distribution | None
    new: Distribution | None
    note: str | None = None


@dataclass(frozen=True)
class SaveReport:
    written: list[Written] = field(default_factory=list)
    conflicts: list[Finding] = field(default_factory=list)
    """Corrections that were not written. They stay in the journal until someone settles them."""
    changed_outside: list[Finding] = field(default_factory=list)
    """Corrections that were saved before, and that the files no longer hold."""
    ties: list[Finding] = field(default_factory=list)
    """Golds that give no label for a row that can hold only one."""
    edits: list[str] = field(default_factory=list)
    """Each edit that was written or taken out, in a sentence."""

    def add_disputes(self, dataset: Dataset, cases: Iterable[CaseStanding]) -> None:
        lists = {"conflict": self.conflicts, "changed-outside": self.changed_outside, "tie": self.ties}
        for finding in (finding for case in cases for finding in disputes(dataset, case)):
            lists[finding.code].append(finding)

    def extend(self, other: "SaveReport") -> None:
        for name, items in vars(other).items():
            getattr(self, name).extend(items)

    @property
    def is_whole(self) -> bool:
        """Whether no correction is held back by a conflict or lost to an outside change."""
        return not (self.conflicts or self.changed_outside)

    def describe(self) -> str:
        golds = sum(written.question is not None for written in self.written)
        rows = Counter(written.note for written in self.written if written.question is None)
        counts = [f"{(note or '').removesuffix('.')}: {count:,}." for note, count in rows.items()]
        wrote = "Wrote 1 correction." if golds == 1 else f"Wrote {golds:,} corrections."
        if self.edits:
            counts.insert(0, "Wrote 1 edit." if len(self.edits) == 1 else f"Wrote {len(self.edits):,} edits.")
        return " ".join([*([wrote] if golds or not counts else []), *counts, *self.remarks()])

    def remarks(self) -> list[str]:
        """Where a file does not hold just what the journal says, conflicts aside."""
        counts = {
            "Saved earlier, but no longer in the file": len(self.changed_outside),
            "Ties that were not written, since their rows hold one label": len(self.ties),
        }
        notes = dict.fromkeys(its.note for its in self.written if its.question is not None and its.note)
        return [*(f"{what}: {count:,}." for what, count in counts.items() if count), *notes]


def save(dataset: Dataset, author: str, is_chosen: Choice = lambda _: True) -> SaveReport:
    report = SaveReport()
    dataset.refresh()
    if dataset.journal.damage:  # The damaged entry may be what replaces a correction that seems to be pending.
        return SaveReport(conflicts=dataset.journal.damage)
    if not dataset.ledger.entries:
        return report
    try:
        with dataset.journal.lock("save", "saving this dataset"):
            _finish(dataset)
            _patiently(partial(_save_edits, dataset, author, report), report)
            for name, file in dataset.files.items():
                durable.remove_drafts(file.path.resolve())
                _patiently(partial(_save_file, dataset, name, author, is_chosen, report), report)
    except OSError as error:
        remedy = "The corrections are safe in the journal. Mend the cause, and save again."
        raise KevuiError(
            f"Cannot save {error.filename or dataset.source.folder}: {first_line(error)}. {remedy}"
        ) from None
    report.add_disputes(dataset, filter(is_chosen, dataset.standings(dataset.marks.awaiting_save(None))))
    if others := _files_moved_to(dataset):
        wider = Dataset(replace(dataset.source, files=(*dataset.source.files, *others)), dataset.format)
        report.extend(save(wider, author, lambda case: _has_left(case, dataset) and is_chosen(case)))
    return report


def _files_moved_to(dataset: Dataset) -> list[Path]:
    """A lone file that has been split stays the only one that is open. Its labels must still reach their cases."""
    stage, ledger = dataset.edited.drafted.stage, dataset.ledger
    if not dataset.edited.history.edits or dataset.edited.drafted.done:
        return []
    with dataset.lock:
        names = {ledger.address_of(entry).file for entry in ledger.entries.values() if entry.file in dataset.files}
    return [stage.path_of(name) for name in sorted(names - {"", *dataset.files}) if stage.exists(name)]


def _has_left(case: CaseStanding, dataset: Dataset) -> bool:
    return case.address.file not in dataset.files and any(entry.file in dataset.files for entry in case.entries)


def recover(dataset: Dataset) -> None:
    """Finish a save that was cut short after its rename. Call it without `dataset.lock`, which a saver takes second."""
    with contextlib.suppress(OSError):  # The next save explains it.
        if dataset.journal.intent.exists():
            with dataset.journal.lock("save", "saving this dataset"):
                _finish(dataset)


def export(dataset: Dataset, name: str, out: IO[bytes]) -> SaveReport:
    """Write what a save would make of one file, and leave the file itself alone. The report is that save's."""
    snapshot, cases = _named_cases(dataset, dataset.files[name])
    if dataset.journal.damage:
        raise KevuiError(str(dataset.journal.damage[0]))
    snapshot.write(file_edits.edits_for(snapshot, cases, dataset.ledger).rows, out)
    report = SaveReport()
    _report(dataset, dataset.files[name], cases, report)
    return report


def lost_new_case(dataset: Dataset, case: CaseStanding) -> Entry | None:
    entry = dataset.ledger.new_cases.get(case.address)
    return entry if entry and case.stored is None and not dataset.ledger.is_undone(entry) else None


def disputes(dataset: Dataset, case: CaseStanding) -> Iterator[Finding]:
    """Why a case's corrections are not in its file: conflicts, outside changes, and ties that a row cannot hold."""
    if entry := lost_new_case(dataset, case):
        message = f"This new case is not in the file. `kevui reapply` adds it again. Or undo entry {entry.id}."
        yield Finding("changed-outside", "warning", message, str(dataset.source.folder / entry.file), case=entry.case)
    for entry in case.displaced:
        remedy = f"`kevui history` has its text. Keep that under another id, and undo entry {entry.id}."
        message = f"Another case has the id of the new case that {entry.author} kept. {remedy}"
        yield Finding("conflict", "error", message, str(dataset.source.folder / entry.file), case=entry.case)
    for question, standing in case.decisions.items():
        row = case.stored.rows.get(question) if case.stored else None
        place = (str(dataset.source.folder / case.address.file), row and row.span.line, case.case.id, question)
        if standing.status in DISPUTED:
            levels = _level_names(dataset, case, question)
            sides = "; ".join(_side(head, levels) for head in standing.heads)
            remedy = "Label it again" if row else "Restore it"
            message = f"{standing.reason} {sides}. {remedy}, or take an entry back: kevui undo PATH ENTRY --only"
            if standing.status == "conflict":
                yield Finding("conflict", "error", message, *place)
            else:
                yield Finding("changed-outside", "warning", message, *place)
        elif standing.is_tie_left_out:
            held = row_gold_of(case.case, standing.heads[-1].change)
            message = (
                f"The gold is a tie, and this row holds one label, so it keeps {held or 'none'}. Choose one option."
            )
            yield Finding("tie", "warning", message, *place)


def _level_names(dataset: Dataset, case: CaseStanding, name: str) -> dict[str, str]:
    """A score's levels, by key. For a case that is gone, they are those that others across its file agree on."""
    cases = [case.case]
    if case.stored is None:
        with contextlib.suppress(FileChanged):
            for snapshot in (its for its in dataset.files.early_snapshots() if its.path.name == case.address.file):
                count = len(snapshot.index.ids)
                cases += [its.case for its in snapshot.read(range(0, count, count // _SAMPLE + 1))]
    asked = (its.questions[name] for its in cases if name in its.questions)
    wordings = {option_names(question) if question.type == "score" else () for question in asked}
    return {str(key): level for key, level in enumerate(wordings.pop())} if len(wordings) == 1 else {}


def _side(head: Head, levels: dict[str, str]) -> str:
    entry, gold = head.entry, head.change.gold
    if gold and gold.keys() == levels.keys() and len(set(levels.values())) == len(levels):
        gold = Distribution({levels[key]: p for key, p in gold.items()})
    if entry.kind == "confirmation":
        return f"{entry.author} confirmed {gold or 'an earlier gold'} (entry {entry.id})"
    if entry.kind == "undo":
        return f"{entry.author} went back to {gold or 'no gold'} (entry {entry.id})"
    return f"{entry.author} chose {gold or 'no gold'} (entry {entry.id})"


def _finish(dataset: Dataset) -> None:
    intent = Intent.read(dataset.journal.intent)
    if intent and intent.is_published(dataset.source.folder):
        path = dataset.source.folder / intent.file
        durable.sync_folder(path.resolve().parent)
        dataset.refresh()
        _record(dataset, path, [entry for entry in intent.receipts if entry.id not in dataset.ledger.entries])
    durable.discard(dataset.journal.intent)


def _record(dataset: Dataset, path: Path, receipts: list[Entry]) -> None:
    manifest.update(path)
    try:
        if receipts:
            dataset.record(receipts[0].author, [receipts])
    except KevuiError as error:
        raise KevuiError(f"{path} is saved, but the journal does not say so yet. {error}") from None


def _patiently(attempt: Callable[[], None], report: SaveReport) -> None:
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            return attempt()
        except (FileChanged, FileNotFoundError):
            if not attempts_left:
                raise
        except swapping.InUse as error:  # The other files can still be saved.
            return report.conflicts.append(Finding("in-use", "error", error.advice, str(error.args[0])))
    return None


def _save_edits(dataset: Dataset, author: str, report: SaveReport) -> None:
    steps, troubles = saving_edits.save(dataset, author)
    report.edits.extend(map(describing.step, steps))
    report.conflicts.extend(troubles)


def _save_file(dataset: Dataset, name: str, author: str, is_chosen: Choice, report: SaveReport) -> None:
    dataset.refresh()
    file = dataset.files.get(name)
    if file is None or file.draft or dataset.edited.has_pending_questions:  # Its corrections wait for the edits.
        return
    snapshot, cases = _named_cases(dataset, file)
    cases = list(filter(is_chosen, cases))
    receipts = [_receipt(author, *decision) for decision in _owed(cases)]
    receipts += [_receipt_for_row(author, case) for case in cases if case.addition]
    rows, keeps_cases, columns = file_edits.edits_for(snapshot, cases, dataset.ledger)
    receipts[:1] = (receipt.but(columns=columns) for receipt in receipts[:1])
    if rows and not sources.can_replace(file.path):
        if not file.path.exists():
            raise FileChanged(file.path)
        message = "The file is read-only, so its corrections stay in the journal. Make it writable, and save again."
        report.conflicts.append(Finding("read-only", "error", message, str(file.path)))
        return
    if rows:
        # Labelling goes on while the draft is written, and waits only for the rename and its record.
        with swapping.drafted(snapshot, rows) as draft, dataset.lock:
            Intent(file.name, Stamp.of(draft), receipts).write(dataset.journal.intent)
            if (stamp := swapping.publish(draft, snapshot.path, snapshot.index.stamp)) and keeps_cases:
                file.adopt(snapshot, rows, stamp)
                dataset.marks.saved(file, snapshot.index.stamp)
            _record(dataset, file.path, receipts)
        durable.discard(dataset.journal.intent)
    elif receipts:
        _record(dataset, file.path, receipts)
    _report(dataset, file, cases, report)


def _owed(cases: list[CaseStanding]) -> list[tuple[CaseStanding, str, Write]]:
    return [(case, name, its.write) for case in cases for name, its in case.decisions.items() if its.write]


def _report(dataset: Dataset, file: SplitFile, cases: list[CaseStanding], report: SaveReport) -> None:
    report.written.extend(_written(file, case, name, write) for case, name, write in _owed(cases) if write.changes_row)
    for case in (case for case in cases if case.addition in _ROW_NOTES):
        note = _ROW_NOTES[case.addition]
        report.written.append(Written(file.path, case.case.split, case.case.id, None, None, None, note))
    report.add_disputes(dataset, cases)


def _named_cases(dataset: Dataset, file: SplitFile) -> tuple[Snapshot, list[CaseStanding]]:
    dataset.refresh()
    snapshot = file.snapshot()
    dataset.marks.update()
    cases = list(dataset.standings(dataset.marks.awaiting_save(file.name)))
    if file.snapshot().index.stamp != snapshot.index.stamp or dataset.files.get(file.name) is not file:
        raise FileChanged(file.path)
    return snapshot, cases


def _receipt(author: str, case: CaseStanding, question: str, write: Write) -> Entry:
    """An edit may have left the corrections without the text of the gold that they replace, so this has it then."""
    made, slot = actions.about_gold("saved", author, case, question), case.slot(question)
    lacks_text = slot and write.corrections and not any(head.entry.old for head in case.decisions[question].heads)
    old = actions.raw_gold(case, slot) if slot and lacks_text else ()
    return made.but(saves=write.corrections, wrote=weights_of(write.gold), old=old)


def _receipt_for_row(author: str, case: CaseStanding) -> Entry:
    """Uses the entries that the case was read with. An undo that came during the save is not in the file yet."""
    entry = next(its for its in reversed(case.entries) if its.rows)
    last_word = next((its for its in reversed(case.entries) if its.undoes == entry.action), entry)
    return actions.entry("saved", author, case).but(saves=(entry.id, last_word.id))


def _written(file: SplitFile, case: CaseStanding, question: str, write: Write) -> Written:
    assert case.stored is not None
    lost = "This row holds one label, so the top option was written. The distribution is in the journal."
    note = None if same_gold(write.gold, case.decisions[question].gold) else lost
    if write.corrections and isinstance(format := case.stored.format, TableFormat):
        aside = format.remark_on_write(case.stored.rows[question].row(), case.stored.case.questions[question])
        note = " ".join(filter(None, [aside, note])) or None
    old = case.stored.case.gold.get(question)
    return Written(file.path, case.case.split, case.case.id, question, old, write.gold, note)
