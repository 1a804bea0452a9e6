"""A selection in the app, whose queries get their facts from background jobs and the live models."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from kevui.app import live_meanings
from kevui.app.state import App
from kevui.process.steps import Steps
from kevui.storage.journal.entry import Address
from kevui.workspace.audit.twin_pairs import Repeats
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.sight import Sight
from kevui.workspace.learning import spot_checks
from kevui.workspace.query.fields import Table
from kevui.workspace.query.nearness import Search
from kevui.workspace.selection import Selection
from kevui.workspace.tokens.survey import Survey, survey

if TYPE_CHECKING:
    from kevui.workspace.audit.gathering import Audit


@dataclass(kw_only=True)
class LiveSelection(Selection):
    app: App
    notices: dict[str, None] = field(default_factory=dict)
    """What its queries have had to go without, each once."""

    def __post_init__(self) -> None:
        self.rank = self._rank

    def _rank(self, search: Search, among: Sequence[Address]) -> list[int]:
        places, notice = live_meanings.rank(self.app.learners.of(self.dataset), self.dataset, search, among)
        if notice:
            self.notices[f"{notice} Press R to search again."] = None
        return places

    def _check_models(self) -> None:
        """A model may be loaded at any time, so a search that needs one is no mistake."""

    def _top_answers(self) -> Any:
        sight = self.app.outlook(self.dataset, self.sight).shared_sight()
        table, models = self.app.audits.top_answers(self.dataset, sight, self.split)
        if not models:
            self.notices["No model is ready, so no decision has a prediction to search by."] = None
        elif missing := int(table["unasked"].sum()):
            self.notices[f"{missing:,} decisions have no prediction yet. Score the split in Audit, and press R."] = None
        return table

    def _facts_of_runs(self, ids: tuple[str, ...], table: Table) -> Any:
        dataset, sight = self.dataset, self.app.outlook(self.dataset, self.sight).shared_sight()
        version = dataset.version(), len(dataset.ledger.entries), tuple(spot_checks.awaited(dataset))
        return self.app.jobs.result(dataset, version, _facts_of_runs, sight, ids, self.split, table)

    def _survey(self) -> Survey:
        while (settings := self.app.token_settings(self.dataset, self.settings)) is None:
            time.sleep(0.1)
        return self.app.jobs.result(self.dataset, self.dataset.version(), survey, self.split, settings)

    def repeats(self) -> Repeats:
        return self.app.audits.repeats(self.dataset, self.app.outlook(self.dataset, self.sight).shared_sight())

    def _audit(self) -> "Audit":
        sight = self.app.outlook(self.dataset, self.sight).shared_sight()
        return self.app.audits.result(self.dataset, sight, self.split)


def _facts_of_runs(dataset: Dataset, sight: Sight, ids: Sequence[str], split: str | None, table: Table) -> Steps[Any]:
    from kevui.workspace.audit import comparing

    return comparing.facts(dataset, sight, ids, split, table)
