"""What one person may see of a case. Blind labelling and requests for independent answers are both decided here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from kevui.storage.files.index import FACETS
from kevui.storage.gold.in_force import Standing
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address, Entry
from kevui.workspace.dataset import Dataset

DIRECTIONS = ("request", "reopening")
_OWN_WORK = ("answer", "flag", "note")


@dataclass(frozen=True)
class Sight:
    labeler: str | None = None
    """The name of a labeler or a viewer. None for an owner, from whom nothing is hidden."""
    is_blind: bool = False

    def hides(self, case: CaseStanding, question: str | None = None) -> bool:
        """Whether this decision is hidden, or with no `question`, whether any of the case's is.

        A request holds until the labeler has answered, or until it has all its answers and they have been ruled on.
        """
        if self.labeler is None or self.is_blind:
            return self.is_blind
        return any(
            self.labeler not in demand.given and (len(demand.given) < demand.wanted or case.awaits_ruling(name))
            for name, demand in case.demands.items()
            if question in (None, name)
        )

    def hides_predictions(self, case: CaseStanding, question: str) -> bool:
        """A spot check is answered unaided, so until then not even an owner sees what a model says."""
        return self.hides(case, question) or case.awaits_spot_check(question)

    def of(self, case: CaseStanding) -> CaseStanding:
        """The case less its hidden decisions' gold, votes and history.

        What is said of the whole case could hint at those, so that goes too: metadata, findings, others' notes.
        """
        if not self.hides(case):
            return case
        shown = {name for name in case.case.questions if not self.hides(case, name)}
        stored = case.stored and replace(
            case.stored,
            case=replace(
                (row := case.stored.case),
                gold={name: gold for name, gold in row.gold.items() if name in shown},
                evidence={name: its for name, its in row.evidence.items() if name in shown},
                findings=tuple(finding for finding in row.findings if finding.question in shown),
                meta={name: value for name, value in row.meta.items() if name in FACETS},
            ),
        )
        harmless = {entry.action for entry in case.entries if self._is_harmless(entry)}
        kept = {e.id for e in case.entries if e.question in shown or self._is_harmless(e) or e.undoes in harmless}
        return replace(
            case,
            stored=stored,
            entries=[entry for entry in case.entries if entry.id in kept],
            live=[entry for entry in case.live if entry.id in kept],
            decisions={
                name: case.decisions[name] if name in shown else Standing("untouched", None)
                for name in case.case.questions
            },
        )

    def _is_harmless(self, entry: Entry) -> bool:
        """A labeler's own correction is not, because it records the gold that it replaced."""
        return entry.kind in DIRECTIONS or (entry.author == self.labeler and entry.kind in _OWN_WORK)


FULL = Sight()


class _Seen(Dataset):
    sight = FULL

    def standings(self, addresses: Iterable[Address]) -> Iterator[CaseStanding]:
        return map(self.sight.of, super().standings(addresses))


def seen_with(sight: Sight, dataset: Dataset) -> Dataset:
    """For work that only reads, such as an audit: the dataset opened again, as if it lacked what is hidden."""
    if sight == FULL:
        return dataset
    seen = _Seen(dataset.source, dataset.format)
    seen.sight = sight
    return seen
