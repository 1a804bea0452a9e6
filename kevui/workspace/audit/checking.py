"""Everything that is wrong with a dataset, gathered from where each kind of fault shows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from kevui.analysis.lengths import Lengths
from kevui.analysis.tokens import TokenCheck
from kevui.decision import Case, Distribution, Question, shortened
from kevui.errors import Finding
from kevui.layouts import Encoder
from kevui.storage.files import manifest
from kevui.storage.gold.standing import CaseStanding
from kevui.workspace.dataset import Dataset
from kevui.workspace.edit.saving import disputes


def file_findings(dataset: Dataset, split: str | None = None) -> Iterator[Finding]:
    """What belongs to no case that could be shown: unreadable rows, the file's form, corrections with no case."""
    snapshots = dataset.files.early_snapshots()
    has_cases = any(split in (None, *snapshot.index.splits) and snapshot.index.ids for snapshot in snapshots)
    for snapshot in snapshots:
        index = snapshot.index
        if split in (None, dataset.files[snapshot.path.name].split, *index.splits):
            found = [*index.skipped, *(quirk for quirk in index.quirks if quirk.case is None)]
            yield from map(snapshot.locate, sorted(found, key=lambda finding: finding.line or 0))
            yield from filter(None, [None if index.is_partial else manifest.check(snapshot.path)])
            is_empty = snapshot.exists and not (index.ids or index.skipped or index.is_partial)
            if is_empty and not (has_cases and manifest.lists_as_empty(snapshot.path)):
                message = "The file has no cases, so a trainer has nothing to read. Add some, or remove it."
                yield Finding("empty-split", "error", message, str(snapshot.path))
    marks = dataset.marks.all(complete=not dataset.files.is_early)
    doubtful = (a for a, its in marks.items() if "conflict" in its.statuses or a in dataset.ledger.new_cases)
    for case in dataset.standings(sorted(doubtful)):
        if case.stored is None and split in (None, case.case.split):
            yield from disputes(dataset, case)
    yield from dataset.journal.damage


def count_unsaved(dataset: Dataset, split: str | None) -> int:
    """The corrections and new cases that kevui counts in, and that a trainer, reading the files, does not."""
    pending = {a: count for a, marks in dataset.marks.all().items() if (count := marks.statuses.count("pending"))}
    if split is None:
        return sum(pending.values())
    return sum(pending[case.address] for case in dataset.standings(sorted(pending)) if case.case.split == split)


def readers(dataset: Dataset, split: str | None) -> Iterator[str]:
    """Which programs can read the files, where that depends on the style of their rows."""
    files: defaultdict[str, list[str]] = defaultdict(list)
    for snapshot in dataset.files.snapshots():
        index = snapshot.index
        if index.trainer and index.trainer.readers and index.ids and split in (None, *index.splits):
            files[index.trainer.readers].append(snapshot.path.name)
    return (f"{shortened(', '.join(names), 80)}: {sentence}" for sentence, names in files.items())


def sound_gold(standing: CaseStanding) -> Mapping[str, Distribution]:
    """Without any gold that is only what a mistyped key, or weights of 0, leave. No one gave that answer."""
    case = standing.case
    if not case.findings:
        return case.gold
    faults = (f for f in case.findings if f.code == "zero-gold" or (f.code, f.severity) == ("unknown-key", "error"))
    faulty = {finding.question for finding in faults}
    return {
        name: gold for name, gold in case.gold.items() if name not in faulty or standing.decisions[name].is_corrected
    }


class CaseCheck:
    """With an encoder, what a case's tokens lose is found too."""

    def __init__(self, dataset: Dataset, encoder: Encoder | None) -> None:
        self._dataset, self._encoder, self._tokens = dataset, encoder, encoder and TokenCheck(encoder)
        self.lengths, self.reads_tokens = Lengths(), encoder is not None
        self._first: dict[tuple[str, ...], Finding] = {}
        self._repeats: Counter[Finding] = Counter()

    def findings(self, standing: CaseStanding, *, once: bool = False) -> Iterator[Finding]:
        """With `once`, a fault of a question's own tokens is given only for the first case that asks it."""
        case = standing.case
        yield from case.findings
        yield from disputes(self._dataset, standing)
        if self._encoder and self._tokens and standing.stored:
            file = str(self._dataset.files[standing.address.file].path)
            for question, row in standing.stored.rows.items():
                encoding = self._encoder.encode(case, question)
                self.lengths.add(encoding)
                for found in self._tokens.findings(case, question, encoding):
                    finding = replace(found, file=file, line=row.span.line or None)
                    if not (once and self._is_repeat(case, question, finding)):
                        yield finding

    def counted(self, finding: Finding) -> Finding:
        """Says how many decisions a finding stands for, once all cases have been checked."""
        if not (repeats := self._repeats[finding]):
            return finding
        count = f"This holds for {repeats + 1:,} decisions, which `--where has:{finding.code}` finds."
        return replace(finding, message=f"{finding.message} {count}")

    def _is_repeat(self, case: Case, question: str, finding: Finding) -> bool:
        first = self._first.setdefault((question, case.questions[question].digest, finding.message), finding)
        if first is finding or not (first in self._repeats or self._holds_for_any_state(case, question, finding)):
            return False
        self._repeats[first] += 1
        return True

    def _holds_for_any_state(self, case: Case, question: str, finding: Finding) -> bool:
        assert self._encoder and self._tokens
        bare = replace(case, state="a", questions={question: case.questions[question]}, gold={})
        found = self._tokens.findings(bare, question, self._encoder.encode(bare, question))
        return any(its.message == finding.message for its in found)


def in_key_order(question: Question, gold: Distribution | None) -> dict[str, float] | None:
    return None if gold is None else {key: gold.get(key, 0.0) for key in question.keys}
