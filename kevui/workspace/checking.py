"""Everything that is wrong with a dataset, gathered from where each kind of fault shows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from kevui.analysis.tokens import TokenCheck
from kevui.errors import Finding
from kevui.layouts import Encoder
from kevui.storage.standing import CaseStanding
from kevui.workspace.dataset import Dataset
from kevui.workspace.saving import disputes


def file_findings(dataset: Dataset, split: str | None = None) -> Iterator[Finding]:
    """What belongs to no case that could be shown: unreadable rows, the file's form, corrections with no case."""
    for snapshot in dataset.snapshots():
        if split in (None, dataset.files[snapshot.path.name].split, *snapshot.index.facets["split"]):
            found = [*snapshot.index.skipped, *snapshot.index.quirks]
            yield from map(snapshot.locate, sorted(found, key=lambda finding: finding.line or 0))
    in_conflict = sorted(address for address, marks in dataset.marks().items() if "conflict" in marks.statuses)
    for case in dataset.standings(in_conflict):
        if case.stored is None and split in (None, case.case.split):
            yield from disputes(dataset, case)
    yield from dataset.journal.damage


def case_findings(dataset: Dataset, cases: Iterable[CaseStanding], encoder: Encoder | None = None) -> Iterator[Finding]:
    tokens = TokenCheck(encoder) if encoder else None
    for standing in cases:
        case = standing.case
        yield from case.findings
        yield from disputes(dataset, standing)
        if encoder and tokens and standing.stored:
            file = str(dataset.files[standing.address.file].path)
            for question, row in standing.stored.rows.items():
                found = tokens.findings(case, question, encoder.encode(case, question))
                yield from (replace(finding, file=file, line=row.span.line) for finding in found)
