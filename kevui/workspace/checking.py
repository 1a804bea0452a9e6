"""Everything that is wrong with a dataset, gathered from where each kind of fault shows."""

from collections.abc import Iterator
from dataclasses import replace

from kevui.analysis.lengths import Lengths
from kevui.analysis.tokens import TokenCheck
from kevui.errors import Finding
from kevui.layouts import Encoder
from kevui.storage import manifest
from kevui.storage.standing import CaseStanding
from kevui.workspace.dataset import Dataset
from kevui.workspace.saving import disputes


def file_findings(dataset: Dataset, split: str | None = None) -> Iterator[Finding]:
    """What belongs to no case that could be shown: unreadable rows, the file's form, corrections with no case."""
    for snapshot in dataset.early_snapshots():
        index = snapshot.index
        if split in (None, dataset.files[snapshot.path.name].split, *index.splits):
            found = [*index.skipped, *(quirk for quirk in index.quirks if quirk.case is None)]
            yield from map(snapshot.locate, sorted(found, key=lambda finding: finding.line or 0))
            yield from filter(None, [None if index.is_partial else manifest.check(snapshot.path)])
    marks = dataset.marks(complete=not dataset.is_early)
    doubtful = (a for a, its in marks.items() if "conflict" in its.statuses or a in dataset.ledger.new_cases)
    for case in dataset.standings(sorted(doubtful)):
        if case.stored is None and split in (None, case.case.split):
            yield from disputes(dataset, case)
    yield from dataset.journal.damage


class CaseCheck:
    """With an encoder, what a case's tokens lose is found too."""

    def __init__(self, dataset: Dataset, encoder: Encoder | None) -> None:
        self._dataset, self._encoder, self._tokens = dataset, encoder, encoder and TokenCheck(encoder)
        self.lengths, self.reads_tokens = Lengths(), encoder is not None

    def findings(self, standing: CaseStanding) -> Iterator[Finding]:
        case = standing.case
        yield from case.findings
        yield from disputes(self._dataset, standing)
        if self._encoder and self._tokens and standing.stored:
            file = str(self._dataset.files[standing.address.file].path)
            for question, row in standing.stored.rows.items():
                encoding = self._encoder.encode(case, question)
                self.lengths.add(encoding)
                found = self._tokens.findings(case, question, encoding)
                yield from (replace(finding, file=file, line=row.span.line or None) for finding in found)
