"""Where a case stands: what its file holds, weighed against what the journal says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from kevui.decision import Case, Distribution, digest, same_gold
from kevui.formats.values import number
from kevui.storage.files import row_names
from kevui.storage.files.anchors import parts_of
from kevui.storage.files.index import Index
from kevui.storage.files.names import is_held_out
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.gold.in_force import DISPUTED, Slot, Standing, confirms, weigh
from kevui.storage.journal.edits import Saw
from kevui.storage.journal.entry import Address, Entry
from kevui.storage.journal.ledger import Follower, Ledger
from kevui.storage.spot_checks import Draw

Addition = Literal["add", "remove", "record"]
"""What a save still owes a new case: its row, the removal of its row, or only a record that the file is right."""
LONE_ROW = "1"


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
    index: Index | None = None
    """Of the case's file."""
    follower: Follower | None = None
    draws: Sequence[Draw] = ()
    """Its decisions that a spot check has drawn, answered or not."""

    def saw(self, question: str | None) -> Saw | None:
        """For an entry about one question, or with None, about all."""
        if self.stored is None or self.index is None:
            return None
        case = self.stored.case
        row = row_names.name_of(*self.address, case, self.index)
        asked = {
            name: its.wording for name, its in case.questions.items() if question in (None, name) and not its.is_column
        }
        return Saw(
            row.state, asked, row.wordings, row.copies, row.shares_state, self.follower.edits if self.follower else ()
        )

    def is_outdated(self, question: str) -> bool:
        """Whether its gold was given before an option was added, or something was reworded."""
        if not (self.follower and self.index and self.stored and question in self.case.gold):
            return False
        row = row_names.name_of(*self.address, self.stored.case, self.index)
        return self.follower.is_outdated(self.live, self.case, row, question)

    def is_filled(self, question: str) -> bool:
        """Whether its gold is a model's, from a fill."""
        heads, gold = self.decisions[question].heads, self.decisions[question].gold
        if not heads or gold is None:
            return False
        return all(entry.filled and change.gold and gold.get(change.gold.top) == 1 for entry, change in heads)

    @property
    def filled(self) -> tuple[str, ...]:
        return self.case.filled

    @property
    def unfilled(self) -> Case:
        """The case with only the gold that people gave."""
        case = self.case
        if not case.filled:
            return case
        return replace(case, gold={name: its for name, its in case.gold.items() if name not in case.filled}, filled=())

    def is_unanswered(self, question: str) -> bool:
        """Whether it has no gold, and nobody has said anything that could become one."""
        standing = self.decisions[question]
        return standing.gold is None and standing.status not in DISPUTED and question not in self.answers

    def asks(self, question: str, fingerprint: str) -> bool:
        """Whether the case is still there, with this decision as it was."""
        is_there = self.stored is not None and self.addition != "remove" and question in self.case.questions
        return is_there and self.case.fingerprint(question) == fingerprint

    def awaits(self, draw: Draw) -> bool:
        """A flag since the draw is the way out for a case that nobody can answer."""
        is_given_up = self.flagged and any(entry.kind == "flag" and entry.seq > draw.seq for entry in self.live)
        return self.asks(draw.question, draw.fingerprint) and self.is_unanswered(draw.question) and not is_given_up

    def awaits_spot_check(self, question: str) -> bool:
        return any(draw.question == question and self.awaits(draw) for draw in self.draws)

    def history(self, question: str) -> list[Entry]:
        """The entries that bear on the decision's gold."""
        return [
            entry
            for entry in self.entries
            if (entry.question == question and entry.kind in ("correction", "undo", "redo", "saved"))
            or (entry.question in (None, question) and entry.kind == "confirmation")
        ]

    def slot(self, question: str) -> Slot | None:
        is_there = self.stored is not None and question in self.stored.case.questions
        return Slot(self.stored, question, self.copies) if self.stored and is_there else None

    @cached_property
    def copies(self) -> str | None:
        return copies_mark(self.stored.case, self.address, self.index) if self.stored and self.index else None

    @property
    def displaced(self) -> list[Entry]:
        """New cases whose id another case has. One that was saved and then reworded is not among them."""
        made = [entry for entry in self.live if entry.rows]
        if not made or self.stored is None:
            return []
        saved = {id for entry in self.entries for id in entry.saves}
        others = [entry for entry in made if entry.fingerprint != self.stored.case.fingerprint()]
        return [entry for entry in others if entry.id not in saved or len(others) < len(made)]

    @property
    def awaits_save(self) -> bool:
        """Whether a save has something to write, record or report."""
        is_lost_new_case = self.stored is None and any(entry.rows for entry in self.live)
        is_open = (its.write or its.status in DISPUTED or its.is_tie_left_out for its in self.decisions.values())
        return bool(self.addition) or is_lost_new_case or bool(self.displaced) or any(is_open)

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
        filled = tuple(filter(self.is_filled, golds))
        return replace(self.stored.case, gold={name: gold for name, gold in golds.items() if gold}, filled=filled)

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
            for entry in self.this_round
            if entry.kind in ("confirmation", "correction")
            and not entry.filled
            and entry.question in (None, *self.case.questions)
            and entry.fingerprint == self.case.fingerprint(entry.question)
            and (
                entry.question is not None or not 0 < len(entry.golds) < len(self.case.questions)
            )  # A table gains questions.
        )

    @property
    def reviewed(self) -> bool:
        if self.filled:  # Whoever reviewed it had not seen that gold.
            return False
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
                and (answer := self.case.questions[entry.question or ""].fitted(entry.answer))
            ):
                found.setdefault(entry.question or "", {})[entry.author] = entry.but(answer=answer)
        return found

    @cached_property
    def demands(self) -> dict[str, Demand]:
        wanted = {entry.question: entry.wanted for entry in self.live if entry.kind == "request"}
        return {
            name: Demand(count, self.answerers(name)) for name in self.case.questions if (count := wanted.get(name))
        }

    @property
    def is_answered(self) -> bool:
        """Whether every question has had an independent answer since the case was last sent round."""
        return bool(self.answers) and all(map(self.answerers, self.case.questions))

    @property
    def is_finished(self) -> bool:
        if self.demands:
            return all(len(demand.given) >= demand.wanted for demand in self.demands.values())
        return self.reviewed or self.is_answered

    def awaits_ruling(self, question: str) -> bool:
        """Whether the decision has an answer that is later than its last correction or confirmation."""
        answers = self.answers.get(question, {}).values()
        own = (entry for entry in self.live if entry.question == question and not entry.filled)
        rulings = (entry for entry in own if entry.kind in ("correction", "confirmation"))
        return bool(answers) and max(entry.seq for entry in answers) >= max((entry.seq for entry in rulings), default=0)

    def is_settled(self, question: str) -> bool:
        """Whether someone has confirmed or corrected the decision, and neither it nor its gold has changed since."""
        if not self.live or self.reviewed_questions.isdisjoint([None, question]):
            return False
        standing, gold = self.decisions[question], self.case.gold.get(question)
        confirmations = (
            entry for entry in self.live if entry.kind == "confirmation" and entry.question in (None, question)
        )
        is_corrected = any(same_gold(change.gold, standing.gold) for _, change in standing.heads)
        return is_corrected or any(confirms(entry, question, gold) or not entry.golds for entry in confirmations)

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
        return self.case.questions[question].fitted(next(entry.change.base for entry in asked if entry.change))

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
    def this_round(self) -> Sequence[Entry]:
        """The live entries since the case was last sent round."""
        return self.live[max((n + 1 for n, entry in enumerate(self.live) if entry.kind == "reopening"), default=0) :]

    def answerers(self, question: str) -> frozenset[str]:
        recent = {entry.id for entry in self.this_round}
        return frozenset(who for who, entry in self.answers.get(question, {}).items() if entry.id in recent)


def copies_mark(case: Case, address: Address, index: Index) -> str | None:
    """Changes when copies of a row come or go. Only their order tells copies apart, so corrections may then misfit.

    None while the file is still being indexed.
    """
    if index.is_partial:
        return None
    if not index.odd_anchors:  # No row repeats another.
        return LONE_ROW
    id, fingerprint, _ = parts_of(address.anchor)
    copies = row_names.count_copies(index, id, fingerprint or case.fingerprint())
    return LONE_ROW if copies <= 1 else f"{copies}:{digest(dict(case.meta))[:10]}"


def case_standing(ledger: Ledger, address: Address, stored: StoredCase | None, file: Snapshot | None) -> CaseStanding:
    entries, addition = ledger.of_case(address), _addition(ledger, address, stored)
    if addition == "add":
        stored, addition = (file.unwritten(ledger.new_cases[address]), addition) if file else (None, None)
    gold = stored.case.gold if stored else {}
    decisions = {name: Standing("untouched", gold.get(name)) for name in (stored.case.questions if stored else ())}
    undone = {entry.id for entry in entries if ledger.is_undone(entry)}
    if (filled := [entry.id for entry in entries if entry.filled]) and stored and is_held_out(stored.case.split):
        undone.update(filled)  # An undo or a merge can bring a fill to a case that has been moved there.
    if entries and stored and file and ledger.follower:
        entries = ledger.follower.fitted(entries, stored.case, copies_mark(stored.case, address, file.index))
    live = [entry for entry in entries if entry.id not in undone]
    case = CaseStanding(
        address, stored, entries, live, decisions, addition, file.index if file else None, ledger.follower
    )
    if confirmations := [entry for entry in live if entry.kind == "confirmation"]:
        for name, standing in decisions.items():
            own = tuple(entry.id for entry in confirmations if entry.question in (None, name))
            decisions[name] = standing._replace(confirmations=own)
    for name in dict.fromkeys(e.question for e in entries if e.kind == "correction" and e.question is not None):
        decisions[name] = weigh(case.history(name), undone, case.slot(name))
    if addition == "remove" and file and _has_others_work(case, ledger.new_cases[address], file):
        return replace(case, addition=None)
    return case


def _has_others_work(case: CaseStanding, new: Entry, file: Snapshot) -> bool:
    """Whether a new case's row has been edited outside, or corrected by someone else, since it was kept."""
    first = file.unwritten(new).case
    if repr([first.meta, first.evidence]) != repr([case.case.meta, case.case.evidence]):  # As text, NaN equals itself.
        return True
    return any(
        any(head.entry.author != new.author for head in standing.heads)
        or not (standing.is_corrected or same_gold(standing.gold, first.gold.get(name)))
        for name, standing in case.decisions.items()
    )


def _addition(ledger: Ledger, address: Address, stored: StoredCase | None) -> Addition | None:
    """Once a new case is saved, later changes to the file stand. An undo removes only a row that is still kevui's."""
    entry = ledger.new_cases.get(address)
    if entry is None or ledger.is_saved(ledger.latest_reversal(entry)):
        return None
    is_there = stored is not None and stored.case.fingerprint() == entry.fingerprint
    if not ledger.is_undone(entry):
        if stored is None:
            return "add"
        return "record" if is_there or ledger.is_saved(entry) else None
    if ledger.is_saved(entry) and is_there:
        return "remove"
    return "record" if ledger.is_saved(entry) and stored is None else None
