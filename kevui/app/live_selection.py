"""A selection in the app, whose queries get their facts from background jobs and the live models."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kevui.app.state import App
from kevui.workspace.audit.twin_pairs import Repeats
from kevui.workspace.selection import Selection
from kevui.workspace.tokens.survey import Survey, survey

if TYPE_CHECKING:
    from kevui.workspace.audit.gathering import Audit


@dataclass(kw_only=True)
class LiveSelection(Selection):
    app: App

    def _survey(self) -> Survey:
        while (settings := self.app.token_settings(self.dataset, self.settings)) is None:
            time.sleep(0.1)
        return self.app.jobs.result(self.dataset, self.dataset.version(), survey, self.split, settings)

    def repeats(self) -> Repeats:
        return self.app.audits.repeats(self.dataset, self.app.outlook(self.dataset, self.sight).shared_sight())

    def _audit(self) -> "Audit":
        sight = self.app.outlook(self.dataset, self.sight).shared_sight()
        return self.app.audits.result(self.dataset, sight, self.split)
