"""Refuses a change to a table's settings that would cut labels off from their cases, questions or options."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from kevui.app import following
from kevui.decision import Distribution, Json, Question, option_names
from kevui.errors import KevuiError, Unreadable
from kevui.formats.table.labels import LabelColumn
from kevui.formats.values import quote
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.tables.table import Table
from kevui.workspace.dataset import Dataset

KEEPS_LABELS = "“Rename, merge or remove”, under the question, takes the labels along."
_GONE = "cannot be removed or renamed"


def check(dataset: Dataset, new: Table) -> None:
    assert dataset.source.table and dataset.files.table
    if new.text != dataset.source.table.text and following.count_pending_edits(dataset):
        raise KevuiError("An edit is waiting to be saved, and it knows its cases by their text. Save or undo it first.")
    for name, column in dataset.files.table.columns().items():
        if name in new.questions:
            _check_cells(column, new.questions[name])
    reasons: Counter[str] = Counter()
    family = _with_its_family(dataset)
    for case in family.standings(family.named()):
        if new.text != dataset.source.table.text:
            if case.stored and (case.flagged or case.addition == "add" or any(_journal_only(case))):
                reasons["A case is known by its text, so the text columns cannot change"] += 1
        else:
            _check_types(case, new)
            objections = (_objection(its, gold, new.questions.get(its.id)) for its, gold in _journal_only(case))
            reasons.update(set(filter(None, objections)))
    for reason, count in reasons.most_common(1):
        cases = "1 case has" if count == 1 else f"{count:,} cases have"
        raise KevuiError(
            f"{reason}: {cases} work that is not in the file, and would be stranded. Write it to the file, settle it or"
            f" undo it first.{f' {KEEPS_LABELS}' if reason.endswith(_GONE) else ''}"
        )


def key_of(column: LabelColumn, cell: Json) -> str | None:
    """None, too, for a cell that fits no option."""
    try:
        return column.key_of(cell)
    except Unreadable:
        return None


def _with_its_family(dataset: Dataset) -> Dataset:
    """Splits that are not open share the settings, and may have work of their own."""
    source = dataset.source
    closed = [name for name in (source.table.files if source.table else ()) if name not in dataset.files]
    files = (*source.files, *map(source.files[0].with_name, closed))
    return Dataset(replace(source, files=files), dataset.format, is_early=True) if closed else dataset


def _journal_only(case: CaseStanding) -> Iterator[tuple[Question, Distribution]]:
    """The golds and answers that the file does not hold."""
    for name, question in case.case.questions.items():
        standing = case.decisions[name]
        is_soft = standing.gold is not None and not standing.gold.is_hard
        golds = [standing.gold] if standing.is_unsaved or is_soft or case.addition == "add" else []
        golds += [head.change.gold for head in standing.heads if standing.status == "conflict"]
        golds += [entry.answer for entry in case.answers[name].values()] if case.awaits_ruling(name) else []
        yield from ((question, gold) for gold in golds if gold)


def _objection(old: Question, gold: Distribution, new: Question | None) -> str | None:
    if new is None:
        return f"The question `{old.id}` {_GONE}"
    if new.type != old.type:
        return f"The question `{old.id}` cannot change its type"
    if _is_open(new):  # It keeps every option that the journal uses.
        return None
    gone = (name for key, name in zip(old.keys, option_names(old), strict=True) if gold.get(key) and not new.key(key))
    return next((f"The option `{name}` of `{old.id}` {_GONE}" for name in gone), None)


def _check_types(case: CaseStanding, new: Table) -> None:
    """The journal has a correction in the keys of its type, so even a saved one would come back as a conflict."""
    for name, question in case.case.questions.items():
        if case.decisions[name].is_corrected and new.questions.get(name, question).type != question.type:
            raise KevuiError(
                f"The question `{name}` cannot change its type, because it has been labelled here. Add a question with"
                " another column, or undo those labels."
            )


def _check_cells(column: LabelColumn, new: Question) -> None:
    """A cell may hold a level's own words, so rewording a level can take its labels away, or give them to another."""
    if new.type != column.question.type or _is_open(new):
        return
    after = LabelColumn(new, column.cells)
    for cell in column.cells:
        if (key := key_of(column, cell)) is not None and key in new.keys and key_of(after, cell) != key:
            raise KevuiError(
                f"The column `{new.id}` has the label {quote(cell)}, which would no longer mean the same option. Keep"
                " that wording, and say more in its guidelines."
            )


def _is_open(question: Question) -> bool:
    return question.type == "choice" and question.criteria is None
