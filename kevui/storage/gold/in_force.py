"""Which gold is in force for one decision. The numbers are those of the rules in `docs/storage.md`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, NamedTuple

from kevui.decision import Case, Distribution, Question, digest, same_gold
from kevui.storage import gold_text
from kevui.storage.files.snapshot import StoredCase
from kevui.storage.gold.provenance import Provenance, Subject, lineage, without
from kevui.storage.journal.entry import Change, Entry

Status = Literal["untouched", "pending", "saved", "conflict", "outside"]
DISPUTED = ("conflict", "outside")

_RIVALS = "Two corrections differ, and neither author had seen the other's."
_OBJECTION = "One person confirmed the gold while another corrected it, and neither had seen the other's choice."


class Head(NamedTuple):
    """A correction that stands: it is neither undone nor replaced. In a conflict, it may be a confirmation."""

    entry: Entry
    change: Change


class Write(NamedTuple):
    """What a save owes a decision."""

    gold: Distribution | None
    """As the row can hold it."""
    corrections: tuple[str, ...] = ()
    """The ids of the corrections that give this gold. With none, the file gets its own gold back."""
    text: tuple[gold_text.RawGold, ...] = ()
    """The gold as the file once spelled it."""
    changes_row: bool = True
    """False if the row is right as it is, and only the journal has to learn that."""


class Standing(NamedTuple):
    """One decision. `outside` is a saved correction that the file no longer holds."""

    status: Status
    gold: Distribution | None
    """The gold in force. In a dispute, that is the file's."""
    heads: tuple[Head, ...] = ()
    reason: str = ""
    write: Write | None = None
    provenance: Provenance | None = None
    confirmations: tuple[str, ...] = ()
    """The ids of those that no correction has replaced."""

    @property
    def is_corrected(self) -> bool:
        return self.status in ("pending", "saved") and bool(self.heads)

    @property
    def is_unsaved(self) -> bool:
        """Whether a save would change the row. It can in a dispute too, to take out an undone correction."""
        return self.write is not None and self.write.changes_row

    @property
    def is_tie_left_out(self) -> bool:
        """Whether the row holds one label, and that is not among the gold's tied top options."""
        label = self.heads[-1].change.label if self.is_corrected else None
        return label is not None and self.gold is not None and label not in self.gold.tops

    @property
    def head_ids(self) -> tuple[str, ...]:
        """What a correction that is made now replaces."""
        return tuple(dict.fromkeys([*self.confirmations, *(head.entry.id for head in self.heads)]))


@dataclass(frozen=True)
class Slot:
    """Where a decision lies in its file."""

    stored: StoredCase
    question: str
    copies: str | None

    @property
    def gold(self) -> Distribution | None:
        return self.stored.case.gold.get(self.question)

    @property
    def asked(self) -> Question:
        return self.stored.case.questions[self.question]

    @cached_property
    def subject(self) -> Subject:
        return Subject(self.stored.case.fingerprint(self.question), self.copies)

    def is_spelled_otherwise(self, text: Sequence[gold_text.RawGold]) -> bool:
        row = self.stored.rows[self.question].text()
        return bool(text) and gold_text.restored(row, text, self.stored.format, self.asked) not in (None, row)


def as_held(case: Case | None, gold: Distribution | None) -> Distribution | None:
    """What the case's row can keep of a gold."""
    return gold if gold is None or case is None or case.holds_soft_gold else gold.hardened()


def row_gold_of(case: Case | None, change: Change) -> Distribution | None:
    """The same for a correction. A tie has no top option to write, so there the row keeps its label."""
    if change.gold is None or change.label is None:
        return as_held(case, change.gold)
    return Distribution.hard(change.gold, change.label) if change.label in change.gold else None


def gold_mark(question: str, gold: Distribution | None) -> str:
    """What a confirmation records of a gold. It stays the same when options are added, or change their order."""
    return digest(question, gold and sorted((key, round(p, 4)) for key, p in gold.items() if round(p, 4)))[:10]


def confirms(entry: Entry, question: str, gold: Distribution | None) -> bool:
    """Whether this is the gold that a confirmation's author saw. Older entries hashed the weights in option order."""
    by_order = digest(question, gold and [round(p, 4) for p in gold.values()])[:10]
    return gold_mark(question, gold) in entry.golds or by_order in entry.golds


def weigh(history: Sequence[Entry], undone: Collection[str], slot: Slot | None) -> Standing:
    """`undone` has the ids of undone entries. There is no `slot` if the file has lost the case or the question."""
    corrections = _Corrections(history, undone, slot.stored.case if slot else None)
    standing = _Weighing(corrections, slot).standing() if slot else _without_a_row(corrections)
    return standing._replace(
        gold=slot.asked.fitted(standing.gold) if slot else None,
        provenance=corrections.provenance,
        confirmations=tuple(e.id for e in corrections.confirmations),
    )


class _Corrections:
    """What the journal alone says of a decision."""

    def __init__(self, history: Sequence[Entry], undone: Collection[str], case: Case | None) -> None:
        self.history, self.undone = history, undone
        self.provenance = Provenance(history, partial(row_gold_of, case))
        self.replaces = _replacements(history)
        # Rule 1.
        live = [Head(e, e.change) for e in history if e.kind == "correction" and e.change and e.id not in undone]
        replaced = {id for head in live for id in self.replaces[head.entry.id]}
        heads = tuple(head for head in live if head.entry.id not in replaced)
        self.heads = tuple(head for head in heads if not head.entry.filled) or heads  # A fill is no rival to a person.
        self.ids = tuple(head.entry.id for head in self.heads)
        self.gold = self.heads[-1].change.gold if self.heads else None
        self.gold_as_held = row_gold_of(case, self.heads[-1].change) if self.heads else None
        confirmations = (entry for entry in history if entry.kind == "confirmation")
        self.confirmations = [entry for entry in confirmations if entry.id not in undone and entry.id not in replaced]

    def are_rivals(self) -> bool:
        """Rule 2."""
        return any(not same_gold(head.change.gold, self.gold) for head in self.heads)

    def have_reached_the_file(self) -> bool:
        """Whether kevui last knew the file to hold their gold: it saved it, or the gold was there already."""
        provenance = self.provenance
        saved = [save for save in provenance.saves.values() if not save.corrections.isdisjoint(self.ids)]
        seen = [version for id in self.ids for version in provenance.seen_by[id]]
        return any(same_gold(its.gold, self.gold_as_held) for its in {*saved, *seen} - provenance.written_over)


def _without_a_row(corrections: _Corrections) -> Standing:
    if corrections.are_rivals():
        return Standing("conflict", None, corrections.heads, _RIVALS)
    if not corrections.heads or corrections.have_reached_the_file():
        return Standing("untouched", None, corrections.heads)
    reason = f"The case or its question is no longer in {corrections.history[-1].file}."
    return Standing("conflict", None, corrections.heads, reason)


class _Weighing:
    """The journal against the file."""

    def __init__(self, corrections: _Corrections, slot: Slot) -> None:
        self.corrections, self.provenance, self.slot = corrections, corrections.provenance, slot
        self.on_file = self.provenance.versions_of(slot.gold, slot.subject)  # Rule 3.
        self.without_undone = without(self.on_file, corrections.undone)  # Rule 4.
        self.holds_undone_gold = self.without_undone != self.on_file

    def standing(self) -> Standing:
        corrections, heads = self.corrections, self.corrections.heads
        if corrections.are_rivals():
            return self.file_wins("conflict", _RIVALS)
        if not heads:
            return self.lost_undo() or self.file_wins("untouched")
        if objections := tuple(map(self.as_rival, filter(self.objects, corrections.confirmations))):
            return self.file_wins("conflict", _OBJECTION)._replace(heads=heads + objections)
        if corrections.gold and self.slot.asked.fitted(corrections.gold) is None:
            return self.file_wins("conflict", "The question no longer has the option that this correction gives.")
        # Rule 5.
        is_same_case = all(Subject.of(head.entry).matches(self.slot.subject) for head in heads)
        is_there = same_gold(corrections.gold_as_held, self.without_undone[0].gold)
        if is_same_case and (is_there or all(map(self.is_undisturbed, heads))):
            return self.correction_wins()
        # Rule 6.
        if not corrections.have_reached_the_file():
            return self.file_wins("conflict", f"{self.what_changed()} after this correction was made.")
        if is_there:  # The case was reworded, or its id has gone to another. Either way, nothing is missing.
            return self.file_wins("untouched")
        return self.file_wins("outside", "The file changed after the save.")

    def objects(self, confirmation: Entry) -> bool:
        """Rule 2: whether it confirms another gold than a correction by someone else, which it had not seen."""
        corrections, name = self.corrections, self.slot.question
        seen = {id for its in confirmation.prior for id in (its, *corrections.replaces.get(its, ()))}
        # A correction with no `after` does not say which confirmations it had seen.
        unseen = (entry for entry, _ in corrections.heads if entry.after is not None and entry.id not in seen)
        return (
            any(entry.author != confirmation.author for entry in unseen)
            and confirmation.fingerprint == self.slot.stored.case.fingerprint(confirmation.question)
            and bool(confirmation.golds)
            and not (confirms(confirmation, name, corrections.gold) or confirms(confirmation, name, None))
        )

    def as_rival(self, confirmation: Entry) -> Head:
        changes = [entry.change for entry in self.corrections.history if entry.change]
        known = [self.slot.gold, *(its.gold for its in changes), *(its.base for its in changes)]
        gold = next((its for its in known if confirms(confirmation, self.slot.question, its)), None)
        return Head(confirmation, Change(gold, None))

    def is_undisturbed(self, head: Head) -> bool:
        """Whether kevui's saves alone lead from the gold that the correction's author saw to the file's."""
        id, past, replaces = head.entry.id, lineage(self.on_file), self.corrections.replaces
        # It goes by the gold alone, so that a file which was edited and then put back counts as unchanged.
        starts = [self.without_undone[0], *(its for its in past if its.is_the_files_own)]
        saw_such_a_gold = any(same_gold(head.change.base, its.gold) for its in starts)
        saves_since = (
            save
            for save in self.provenance.saves.values()
            if any(id == its or id in replaces.get(its, ()) for its in save.corrections)
        )
        return (saw_such_a_gold or not past.isdisjoint(self.provenance.seen_by[id])) and past.issuperset(saves_since)

    def what_changed(self) -> str:
        subjects = [Subject.of(head.entry) for head in self.corrections.heads]
        if any(subject.fingerprint != self.slot.subject.fingerprint for subject in subjects):
            return "The state or question changed in the file"
        if any(not subject.matches(self.slot.subject) for subject in subjects):
            return "Copies of this row were added, removed or moved"
        return "The gold changed in the file"

    def correction_wins(self) -> Standing:
        heads, ids, gold = self.corrections.heads, self.corrections.ids, self.corrections.gold
        if any(its.corrections.issuperset(ids) for its in self.on_file):
            return Standing("saved", gold, heads)
        golds_seen = [self.slot.gold, *(head.change.base for head in heads)]
        if self.on_file[0].save is None and all(
            same_gold(gold, its) for its in golds_seen
        ):  # It only repeats the file.
            return Standing("untouched", gold, heads)
        write = self.write(self.corrections.gold_as_held, ids)
        return Standing("pending" if write.changes_row else "saved", gold, heads, write=write)

    def file_wins(self, status: Status, reason: str = "") -> Standing:
        """The file keeps its gold. If that was saved for an undone correction, the one before is pending."""
        if not self.holds_undone_gold:
            return Standing(status, self.slot.gold, self.corrections.heads, reason)
        saved_for = {id for its in self.without_undone for id in its.corrections}.difference(self.corrections.undone)
        write = self.write(self.without_undone[0].gold, tuple(sorted(saved_for)))
        status = "pending" if status == "untouched" and write.changes_row else status
        return Standing(status, write.gold, self.corrections.heads, reason, write)

    def write(self, held: Distribution | None, saved_for: tuple[str, ...]) -> Write:
        is_going_back = self.holds_undone_gold and same_gold(held, self.without_undone[0].gold)
        text = self.provenance.text_of(self.without_undone) if is_going_back else ()
        return Write(held, saved_for, text, not same_gold(held, self.slot.gold) or self.slot.is_spelled_otherwise(text))

    def lost_undo(self) -> Standing | None:
        """Rule 6: the file has an undone correction's gold, and an outside change keeps a save from taking it out."""
        gold, undone = self.slot.gold, self.corrections.undone
        undos = [entry for entry in self.corrections.history if entry.kind == "undo"]
        for save in self.provenance.latest.values() if undos and not self.on_file[0].save else ():
            wanted = without((save,), undone)[0].gold
            was_saved = any(same_gold(its.gold, gold) and not its.is_the_files_own for its in lineage((save,)))
            if was_saved and not same_gold(wanted, gold):
                reason = "The file changed around an undo, and still has the undone gold."
                return Standing("outside", gold, (Head(undos[-1], Change(wanted, None)),), reason)
        return None


def _replacements(history: Sequence[Entry]) -> dict[str, set[str]]:
    """For each entry, the corrections and confirmations that it replaces: those it names, and all they replaced."""
    replaces: dict[str, set[str]] = {}
    stands_for: dict[str, set[str]] = {}
    for entry in history:
        replaces[entry.id] = covered = {id for named in entry.supersedes for id in stands_for.get(named, ())}
        if entry.kind == "undo":  # Whoever names an undo had not seen the undone correction in force.
            covered = covered - {its.id for its in history if its.action == entry.undoes}
        own = entry.id if entry.kind == "confirmation" else entry.origin
        stands_for[entry.id] = covered | {own} if own else covered
    return replaces
