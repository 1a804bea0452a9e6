"""Where a case stands: what its file holds, weighed against what the journal says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from kevui.decision import Case, Distribution, digest, same_gold
from kevui.formats.values import number
from kevui.storage import rewrite
from kevui.storage.entry import Address, Change, Entry
from kevui.storage.ledger import Ledger
from kevui.storage.snapshot import Snapshot, StoredCase

Status = Literal["untouched", "pending", "saved", "conflict", "outside"]
DISPUTED = ("conflict", "outside")
Addition = Literal["add", "remove", "added"]
"""What a save still owes a new case: its row, the removal of its row, or only the record that it is written."""


class Head(NamedTuple):
    """An entry that changes a gold, and that no other entry supersedes."""

    entry: Entry
    change: Change


class Standing(NamedTuple):
    """One decision. `outside` is a saved correction that the file no longer holds."""

    status: Status
    gold: Distribution | None
    """The gold in force. In a conflict, that is the file's."""
    heads: tuple[Head, ...] = ()
    reason: str = ""

    @property
    def is_corrected(self) -> bool:
        return self.status in ("pending", "saved") and self.heads[-1].change.origin is not None

    @property
    def head_ids(self) -> tuple[str, ...]:
        return tuple(head.entry.id for head in self.heads)


class Demand(NamedTuple):
    """A request for independent answers to one decision."""

    wanted: int
    given: frozenset[str]
    """Who has answered since the case was last sent round."""


@dataclass(frozen=True)
class CaseStanding:
    address: Address
    stored: StoredCase | None
    """None if the file no longer has the case."""
    entries: Sequence[Entry]
    live: Sequence[Entry]
    """The entries that are not undone."""
    decisions: Mapping[str, Standing]
    """Every question of the case, and any other that the journal names."""
    addition: Addition | None = None

    @property
    def case(self) -> Case:
        """The case with its corrections applied. A vanished one has only its name."""
        return self.stored.case if self.stored and not self.entries else self._corrected

    @cached_property
    def _corrected(self) -> Case:
        if self.stored is None:
            last = self.entries[-1] if self.entries else None
            return Case(last.case if last else self.address.anchor, None, {}, split=last.split if last else "")
        golds = {name: self.decisions[name].gold for name in self.stored.case.questions}
        return replace(self.stored.case, gold={name: gold for name, gold in golds.items() if gold})

    @property
    def has_id(self) -> bool:
        """False if the id that shows is made from the row's line."""
        return self.address.anchor == self.case.id or not self.address.anchor.startswith("@")

    @property
    def flagged(self) -> bool:
        return next((bool(entry.flagged) for entry in reversed(self.live) if entry.kind == "flag"), False)

    @cached_property
    def reviewed_questions(self) -> frozenset[str | None]:
        """The questions that someone confirmed or corrected as they are now. None stands for the whole case."""
        return frozenset(
            entry.question
            for entry in self._this_round
            if entry.kind in ("confirmation", "correction")
            and entry.question in (None, *self.case.questions)
            and entry.fingerprint == self.case.fingerprint(entry.question)
        )

    @property
    def reviewed(self) -> bool:
        return None in self.reviewed_questions or (
            bool(self.reviewed_questions) and self.reviewed_questions >= self.case.questions.keys()
        )

    @cached_property
    def answers(self) -> dict[str, dict[str, Entry]]:
        """By question and labeler: the latest answer to the decision as it now reads."""
        found: dict[str, dict[str, Entry]] = {}
        for entry in self.live:
            if (
                entry.answer
                and entry.question in self.case.questions
                and entry.fingerprint == self.case.fingerprint(entry.question)
            ):
                found.setdefault(entry.question or "", {})[entry.author] = entry
        return found

    @cached_property
    def demands(self) -> dict[str, Demand]:
        wanted = {entry.question: entry.wanted for entry in self.live if entry.kind == "request"}
        return {
            name: Demand(count, self._answerers(name)) for name in self.case.questions if (count := wanted.get(name))
        }

    @property
    def is_answered(self) -> bool:
        """Whether every question has had an independent answer since the case was last sent round."""
        return bool(self.answers) and all(map(self._answerers, self.case.questions))

    @property
    def is_finished(self) -> bool:
        if self.demands:
            return all(len(demand.given) >= demand.wanted for demand in self.demands.values())
        return self.reviewed or self.is_answered

    def awaits_ruling(self, question: str) -> bool:
        """Whether the decision has an answer that is later than its last correction or confirmation."""
        answers = self.answers.get(question, {}).values()
        rulings = (e for e in self.live if e.kind in ("correction", "confirmation") and e.question == question)
        return bool(answers) and max(entry.seq for entry in answers) >= max((entry.seq for entry in rulings), default=0)

    def is_settled(self, question: str) -> bool:
        """Whether someone has confirmed or corrected the decision, and neither it nor its gold has changed since."""
        if not self.live or self.reviewed_questions.isdisjoint([None, question]):
            return False
        standing, mark = self.decisions[question], gold_mark(self.case, question)
        confirmations = (
            entry for entry in self.live if entry.kind == "confirmation" and entry.question in (None, question)
        )
        is_corrected = standing.is_corrected or any(
            same_gold(c.gold, standing.gold) and c.origin for _, c in standing.heads
        )
        return is_corrected or any(mark in entry.golds or not entry.golds for entry in confirmations)

    def before(self, question: str) -> Distribution | None:
        """The gold before any correction, saved or not."""
        standing = self.decisions[question]
        if not standing.is_corrected:
            return standing.gold
        asked = (
            entry
            for entry in self.entries
            if entry.question == question and entry.fingerprint == standing.heads[-1].entry.fingerprint
        )
        return next(entry.change.base for entry in asked if entry.change)

    def votes(self, question: str) -> dict[str, float] | None:
        """How many people chose each key: by their answers in the journal, else as the row says."""
        if self.live and (
            answers := [entry.answer for entry in self.answers.get(question, {}).values() if entry.answer]
        ):
            votes = {key: sum(its.get(key, 0) for its in answers) for key in self.case.questions[question].keys}
            return votes if any(votes.values()) else None
        return self.stated_votes(question)

    def stated_votes(self, question: str) -> dict[str, float] | None:
        stated = self.case.evidence.get(question, {}).get("votes")
        if not isinstance(stated, dict):
            return None
        asked = self.case.questions[question]
        counts = {asked.key(key): max(number(count) or 0, 0) for key, count in stated.items()}
        votes = {key: counts.get(key, 0.0) for key in asked.keys}
        return votes if any(votes.values()) else None

    @cached_property
    def _this_round(self) -> Sequence[Entry]:
        return self.live[max((n + 1 for n, entry in enumerate(self.live) if entry.kind == "reopening"), default=0) :]

    def _answerers(self, question: str) -> frozenset[str]:
        recent = {entry.id for entry in self._this_round}
        return frozenset(who for who, entry in self.answers.get(question, {}).items() if entry.id in recent)


def gold_mark(case: Case, question: str) -> str:
    gold = case.gold.get(question)
    return digest(question, gold and [round(p, 4) for p in gold.values()])[:10]


def case_standing(ledger: Ledger, address: Address, stored: StoredCase | None, file: Snapshot | None) -> CaseStanding:
    entries, addition = ledger.of_case(address), _addition(ledger, address, stored)
    if stored and not entries:
        gold = stored.case.gold
        return CaseStanding(
            address, stored, (), (), {name: Standing("untouched", gold.get(name)) for name in stored.rows}
        )
    if addition == "add":
        stored, addition = (file.unwritten(ledger.new_cases[address]), addition) if file else (None, None)
    changes: dict[str, list[Head]] = {name: [] for name in (stored.case.questions if stored else ())}
    for entry in entries:
        if entry.change and entry.question is not None:
            changes.setdefault(entry.question, []).append(Head(entry, entry.change))
    decisions = {name: _standing(ledger, stored, name, history) for name, history in changes.items()}
    live = [entry for entry in entries if not ledger.is_undone(entry)]
    return CaseStanding(address, stored, entries, live, decisions, addition)


def needs_receipt(ledger: Ledger, standing: Standing) -> bool:
    """Besides what is pending, this covers what a save wrote just before it was killed."""
    if standing.status != "saved":
        return standing.status == "pending"
    entry, change = standing.heads[-1]
    return not ledger.is_saved(entry) and not same_gold(change.gold, change.base)


def awaits_save(ledger: Ledger, case: CaseStanding) -> bool:
    return bool(case.addition) or any(
        its.status == "conflict" or needs_receipt(ledger, its) for its in case.decisions.values()
    )


def as_held(case: Case, gold: Distribution | None) -> Distribution | None:
    """What the case's row can keep of a gold."""
    return gold if gold is None or case.holds_soft_gold else gold.hardened()


def _addition(ledger: Ledger, address: Address, stored: StoredCase | None) -> Addition | None:
    """As with a gold, the file wins once it is saved. A row goes only if kevui wrote it, and it asks the same."""
    entry = ledger.new_cases.get(address)
    if entry is None or ledger.is_saved(ledger.last_word(entry)):
        return None
    if not ledger.is_undone(entry):
        return "added" if stored else "add"
    return "remove" if stored and ledger.is_saved(entry) and stored.case.fingerprint() == entry.fingerprint else None


def _standing(ledger: Ledger, stored: StoredCase | None, question: str, history: list[Head]) -> Standing:
    on_file = stored.case.gold.get(question) if stored else None
    superseded = {name for _, change in history for name in change.supersedes}
    # An undo withdraws its author's opinion, so it gives way to a correction that it had not seen.
    heads = sorted((h for h in history if h.entry.id not in superseded), key=lambda h: h.entry.kind != "undo")
    contenders = [head for head in heads if head.entry.kind != "undo"] or heads
    if not heads:
        return Standing("untouched", on_file)

    def result(status: Status, gold: Distribution | None = on_file, reason: str = "") -> Standing:
        return Standing(status, gold, tuple(heads), reason)

    entry, change = contenders[-1]
    if any(not same_gold(other.gold, change.gold) for _, other in contenders):
        return result("conflict", reason="Two corrections differ, and neither author had seen the other's.")
    saved = any(ledger.is_saved(head.entry) for head in contenders)
    void = not saved and same_gold(change.gold, change.base)
    if stored is None or question not in stored.case.questions:
        gone = f"The {'question' if stored else 'case'} is no longer in {entry.file}."
        return result("untouched") if saved or void else result("conflict", reason=gone)

    case = stored.case
    is_held = same_gold(as_held(case, change.gold), on_file)
    is_same_question = entry.fingerprint == case.fingerprint(question)
    shown = change.gold if is_same_question else on_file
    if saved:
        if change.origin is None:
            return result("untouched")
        return result("saved", shown) if is_held else result("outside", reason="The file changed after the save.")
    if is_held and is_same_question:
        if _has_other_text(stored, question, change):
            return result("pending", shown)
        return result("untouched") if void and entry.kind == "correction" else result("saved", shown)
    # A save may have written a superseded correction just as this one was being made.
    ours = [as_held(case, c.gold) for e, c in history if ledger.is_saved(e) and same_gold(c.base, change.base)]
    if is_same_question and any(same_gold(gold, on_file) for gold in [change.base, *ours]):
        return result("pending", shown)
    if void:
        return result("untouched")
    what = "gold" if is_same_question else "state or question"
    return result("conflict", reason=f"The {what} changed in the file after this correction was made.")


def _has_other_text(stored: StoredCase, question: str, change: Change) -> bool:
    """Whether an undo still has bytes to put back, though the file's gold already has the right value."""
    if not change.restore:
        return False
    row = stored.rows[question].text()
    return rewrite.restored(row, change.restore, stored.format, stored.case.questions[question]) not in (None, row)
