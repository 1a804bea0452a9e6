"""Previews of dropping duplicates and leaks. Neither lets anybody's work go unmentioned."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from kevui.analysis import twins
from kevui.errors import KevuiError
from kevui.formats.table import TableFormat
from kevui.storage.gold.in_force import DISPUTED
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import row_previews
from kevui.workspace.edits.editing import Preview
from kevui.workspace.edits.scope import Scope

Groups = Callable[..., list[list[Address]]]
"""Gives the sets of cases that findings with some codes hold together."""

_NAMED = 5
_STAYS_IN_THE_JOURNAL = "An undo brings them back."


class Twins(NamedTuple):
    groups: Groups
    sought: Collection[str] = ()
    """The codes that the search asks for, as with `has:duplicate`."""


def drop_duplicates(dataset: Dataset, scope: Scope, groups: Groups) -> Preview:
    """Of each set, the copy with the most work on it stays, and else the first."""
    going, staying, remarked = list[Address](), list[str](), list[str]()
    for group in groups("duplicate"):
        if not (chosen := set(filter(scope.has, group))):
            continue
        cases = list(dataset.standings(group))
        kept = max(
            cases, key=lambda its: (len(_labels(its)), _work(its), len(_remarks(its)), its.address not in chosen)
        )
        labels, remarks = _labels(kept), _remarks(kept)
        for case in (its for its in cases if its is not kept and its.address in chosen):
            if _labels(case) <= labels:
                going.append(case.address)
                remarked += [] if _remarks(case) <= remarks else [case.case.id]
            else:
                staying.append(case.case.id)
                labels, remarks = labels | _labels(case), remarks | _remarks(case)
    notes = _said("Copies that stay, as each has a label or an answer that its twin lacks", staying, "Choose by hand.")
    if in_conflict := sum(any(map(scope.has, group)) for group in groups("conflicting-gold")):
        notes.append(
            f"Sets of twins with conflicting gold stay: {in_conflict:,}. The search has:conflicting-gold lists them."
        )
    if not going:
        raise KevuiError(" ".join(["There is no duplicate to drop.", *notes]))
    notes += _said("Copies that go with a note, a flag or votes that their twin lacks", remarked, _STAYS_IN_THE_JOURNAL)
    return _dropping(dataset, going, "duplicate", ["One copy of each stays.", *notes])


def drop_leaks(dataset: Dataset, scope: Scope, groups: Groups, split: str) -> Preview:
    """The states stay in the other splits."""
    going, worked = list[Address](), list[str]()
    for group in groups("leak"):
        cases = list(dataset.standings(group))
        others = {its for case in cases if case.case.split != split for its in (*_labels(case), *_remarks(case))}
        for case in (its for its in cases if its.case.split == split and scope.has(its.address)):
            going.append(case.address)
            worked += [] if _labels(case) | _remarks(case) <= others else [case.case.id]
    if not going:
        raise KevuiError(
            f"No case of {split} {'that is selected ' if scope.is_narrowed else ''}has its state in another split."
        )
    what = "Cases that go with a label, an answer, a note or a flag that their twins lack"
    notes = ["Their states stay in the other splits.", *_said(what, worked, _STAYS_IN_THE_JOURNAL)]
    if len(going) == sum(
        its.index.tallies[split].cases for its in dataset.files.snapshots() if split in its.index.tallies
    ):
        notes.append(f"That leaves {split} with no case.")
    return _dropping(dataset, going, "leak", notes)


def drop(dataset: Dataset, scope: Scope, known: Twins) -> Preview:
    """A plain drop. It warns of `has:duplicate` and the like, which find every one of a set of twins."""
    preview, codes = row_previews.drop(dataset, scope), known.sought
    if not (codes and (count := sum(all(map(scope.has, group)) for group in known.groups(*codes)))):
        return preview
    remedies = {
        "duplicate": "To keep one of each, use drop-duplicates, or the search is:copy.",
        "leak": "To keep them in one split, use drop-leaks, or name a split.",
    }
    sets = "1 set" if count == 1 else f"{count:,} sets"
    told = f"No copy would be left of {sets} of twins, because the search finds all of a set, and not only the repeats."
    return replace(preview, notes=[" ".join([told, *filter(None, map(remedies.get, codes))]), *preview.notes])


def _dropping(dataset: Dataset, cases: Sequence[Address], finding: str, notes: list[str]) -> Preview:
    preview = row_previews.drop(dataset, Scope.of(dataset, cases))
    return replace(preview, edit=preview.edit.but(finding=finding), notes=notes + preview.notes)


def _labels(case: CaseStanding) -> set[object]:
    return set(_each_label(case))


def _each_label(case: CaseStanding) -> Iterator[object]:
    """Equal for two cases only if the one can stand in for the other."""
    format = case.stored and case.stored.format
    is_an_annotators_row = isinstance(format, TableFormat) and format.shape.keeps_answers
    for name, question in case.case.questions.items():
        asked = twins.asked(question)
        if gold := case.unfilled.gold.get(name):
            yield asked, frozenset((key, round(p, 5)) for key, p in gold.items() if p)
        yield from ((asked, who, str(entry.answer)) for who, entry in case.answers.get(name, {}).items())
        if case.decisions[name].status in DISPUTED or (is_an_annotators_row and case.stated_votes(name)):
            yield case.address, name


def _remarks(case: CaseStanding) -> set[object]:
    in_row = {repr((name, value)) for its in case.case.evidence.values() for name, value in its.items()}
    return {*in_row, *(entry.note for entry in case.live if entry.note), *([True] if case.flagged else [])}


def _work(case: CaseStanding) -> int:
    return sum(
        its.kind in ("correction", "confirmation", "answer", "note", "flag") and not its.filled for its in case.live
    )


def _said(what: str, cases: Sequence[str], remedy: str) -> list[str]:
    more = f" and {len(cases) - _NAMED:,} more" if cases[_NAMED:] else ""
    return [f"{what}: {', '.join(cases[:_NAMED])}{more}. {remedy}"] if cases else []
