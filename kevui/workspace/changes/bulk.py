"""One correction for everything that a query finds. It is previewed first, and undone as one action."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from kevui.decision import Distribution, Json, Question, digest
from kevui.errors import KevuiError
from kevui.storage.gold.provenance import Subject
from kevui.storage.gold.standing import CaseStanding, case_standing
from kevui.storage.journal.entry import Address, Entry
from kevui.workspace.changes import actions, saving
from kevui.workspace.dataset import Dataset
from kevui.workspace.query import Query

Choose = Callable[[CaseStanding, str], Distribution]
"""A decision's new gold. It raises `KevuiError` where there is none."""


@dataclass
class Plan:
    entries: list[Entry] = field(default_factory=list)
    changes: list[dict[str, Json]] = field(default_factory=list)
    questions: list[Question | None] = field(default_factory=list)
    """The question of each change. A new case has none."""
    unchanged: int = 0
    confirmations: list[Entry] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    """The ids of the independent answers that it rules on."""
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def digest(self) -> str:
        """Equal for two plans only if they do the same."""
        return digest(
            [
                [e.file, e.anchor, e.fingerprint, repr(c["old"]), repr(c["new"])]
                for e, c in zip(self.entries, self.changes, strict=True)
            ],
            [[e.file, e.anchor, e.fingerprint] for e in self.confirmations],
            self.answers,
        )


def plan(
    dataset: Dataset,
    author: str,
    query: Query,
    question: str | None,
    choose: Choose,
    note: str | None = None,
    *,
    confirms: bool = False,
    listed: Sequence[Address] | None = None,
) -> Plan:
    """Nothing is recorded. What changes between now and then shows as a conflict, as with any correction.

    With `listed`, no other case is touched, and each of those is accounted for.
    """
    made = Plan()
    addresses = query.addresses() if listed is None else _still_found(listed, query, made.skipped)
    for case in dataset.standings(addresses):
        names = [name for name in query.questions(case) if question in (None, name)]
        if listed is not None and not names:
            made.skipped[f"The search finds no decision of `{question}` there."] += 1
        for name in names:
            try:
                gold = choose(case, name)
            except KevuiError as error:
                made.skipped[str(error)] += 1
                continue
            standing = case.decisions[name]
            made.answers += (entry.id for entry in case.answers.get(name, {}).values() if confirms)
            if actions.only_confirms(case, name, gold):
                made.unchanged += 1
                if confirms and case.awaits_ruling(name):
                    made.confirmations.append(actions.confirmation(author, case, name))
            else:
                made.entries.append(actions.correction(author, case, name, gold).but(note=note or None))
                about = {"case": case.case.id, "split": case.case.split, "question": name}
                made.changes.append(about | {"old": standing.gold, "new": gold})
                made.questions.append(case.case.questions[name])
    if not made.entries and not made.unchanged:
        wanted = f"decision of `{question}`" if question else "decision"
        raise KevuiError(next(iter(made.skipped), f"The query finds no {wanted}. Change it."))
    return made


def _still_found(listed: Sequence[Address], query: Query, skipped: Counter[str]) -> Iterator[Address]:
    """A list keeps a case that has stopped matching, often because someone has just corrected it by hand."""
    found = set(query.addresses())
    for address in dict.fromkeys(listed):
        if address in found:
            yield address
        else:
            skipped["The search no longer finds what has changed since the list was made."] += 1


def plan_reapplying(dataset: Dataset, author: str, is_chosen: saving.Choice) -> Plan:
    """The corrections and new cases that were saved, and that the files have since lost, as in a git merge."""
    made, marks, ledger = Plan(), dataset.marks.all(), dataset.ledger
    doubtful = sorted(a for a, its in marks.items() if "outside" in its.statuses or a in ledger.new_cases)
    for case in filter(is_chosen, dataset.standings(doubtful)):
        about = {"case": case.case.id, "split": case.case.split}
        if (lost := saving.lost_new_case(dataset, case)) and case.address.file in dataset.files:
            file = dataset.files[case.address.file].snapshot()
            case = case_standing(ledger, case.address, file.unwritten(lost), file)  # So its corrections come back too.
            again = actions.entry("new-case", author, case).but(rows=lost.rows, fingerprint=lost.fingerprint)
            made.entries.append(again)
            made.changes.append(about | {"question": None, "old": None, "new": None})
            made.questions.append(None)
        for name, standing in case.decisions.items():
            if standing.status != "outside" or not standing.heads or not (slot := case.slot(name)):
                continue
            entry, change = standing.heads[-1]
            if Subject.of(entry).matches(slot.subject):
                again = actions.correction(author, case, name, change.gold)
                made.entries.append(again.but(model=entry.model, filled=entry.filled))
                made.changes.append(about | {"question": name, "old": standing.gold, "new": change.gold})
                made.questions.append(case.case.questions[name])
            else:
                made.skipped["Their state or question has changed too, so look at each and label it again."] += 1
    return made
