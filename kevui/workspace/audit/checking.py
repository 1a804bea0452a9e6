"""Everything that is wrong with a dataset, gathered from where each kind of fault shows."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from kevui.analysis.lengths import Lengths
from kevui.analysis.tokens import TokenCheck
from kevui.decision import Case, Distribution, Question, shortened
from kevui.errors import Finding
from kevui.layouts import Encoder
from kevui.storage.files import manifest
from kevui.storage.gold.standing import CaseStanding
from kevui.workspace.changes.saving import disputes
from kevui.workspace.dataset import Dataset


def file_findings(dataset: Dataset, split: str | None = None) -> Iterator[Finding]:
    """Findings with no case to show them on: unreadable rows, faults of a whole file, corrections to a lost case."""
    snapshots = dataset.files.early_snapshots()
    has_cases = any(split in (None, *snapshot.index.splits) and snapshot.index.ids for snapshot in snapshots)
    for snapshot in snapshots:
        index = snapshot.index
        if split in (None, dataset.files[snapshot.path.name].split, *index.splits):
            found = [*index.skipped, *(quirk for quirk in index.quirks if quirk.case is None)]
            yield from map(snapshot.locate, sorted(found, key=lambda finding: finding.line or 0))
            if not index.is_partial and (mismatch := manifest.check(snapshot.path)):
                yield mismatch
            is_empty = snapshot.exists and not (index.ids or index.skipped or index.is_partial)
            if is_empty and not (has_cases and manifest.lists_as_empty(snapshot.path)):
                message = "The file has no cases, so a trainer has nothing to read. Add some, or remove it."
                yield Finding("empty-split", "error", message, str(snapshot.path))
    if (table := dataset.files.table) and not table.awaits_scan:
        yield from map(snapshots[0].locate, table.findings())
    marks = dataset.marks.all(complete=not dataset.files.is_early)
    doubtful = (a for a, its in marks.items() if "conflict" in its.statuses or a in dataset.ledger.new_cases)
    for case in dataset.standings(sorted(doubtful)):
        if case.stored is None and split in (None, case.case.split):
            yield from disputes(dataset, case)
    yield from dataset.journal.damage


def count_unsaved(dataset: Dataset, split: str | None) -> int:
    """How many corrections and new cases are in the journal only, so that a trainer would not see them."""
    pending = {a: count for a, marks in dataset.marks.all().items() if (count := marks.statuses.count("pending"))}
    if split is None:
        return sum(pending.values())
    return sum(pending[case.address] for case in dataset.standings(sorted(pending)) if case.case.split == split)


def filled_notes(dataset: Dataset, files: Collection[str]) -> list[str]:
    """For whoever sends these files somewhere without their journal."""
    marks = dataset.marks.all() if dataset.ledger.fills else {}
    count = sum(its.filled for address, its in marks.items() if address.file in files)
    told = f"A model filled gold in {count:,} of these cases. Only the journal says so, and the files go without it."
    return [told] if count else []


def readers(dataset: Dataset, split: str | None) -> Iterator[str]:
    """Which programs can read the files, where that depends on the style of their rows."""
    files: defaultdict[str, list[str]] = defaultdict(list)
    for snapshot in dataset.files.snapshots():
        index = snapshot.index
        if index.trainer and index.trainer.readers and index.ids and split in (None, *index.splits):
            files[index.trainer.readers].append(snapshot.path.name)
    return (f"{shortened(', '.join(names), 80)}: {sentence}" for sentence, names in files.items())


def sound_gold(standing: CaseStanding) -> Mapping[str, Distribution]:
    """The case's gold, less any with a mistyped key or all weights 0, which reads as an answer that no one gave."""
    case = standing.case
    if not case.findings:
        return case.gold
    faults = (f for f in case.findings if f.code == "zero-gold" or (f.code, f.severity) == ("unknown-key", "error"))
    faulty = {finding.question for finding in faults}
    decisions = standing.decisions
    return {name: gold for name, gold in case.gold.items() if name not in faulty or decisions[name].is_corrected}


def peoples_gold(standing: CaseStanding) -> Mapping[str, Distribution]:
    """The sound gold, less what a model filled in, which is no evidence for or against anything."""
    gold, filled = sound_gold(standing), standing.filled
    return {name: its for name, its in gold.items() if name not in filled} if filled else gold


class CaseCheck:
    """Finds the faults of one case at a time. With an encoder, also those of its tokens, such as a cut state."""

    def __init__(self, dataset: Dataset, encoder: Encoder | None) -> None:
        self._dataset, self._encoder, self._tokens = dataset, encoder, encoder and TokenCheck(encoder)
        self.lengths, self.reads_tokens = Lengths(), encoder is not None
        self._first: dict[tuple[str, ...], Finding] = {}
        self._repeats: Counter[Finding] = Counter()

    def findings(self, standing: CaseStanding, *, once: bool = False) -> Iterator[Finding]:
        """With `once`, a token fault that does not depend on the state is given only for the question's first case."""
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
