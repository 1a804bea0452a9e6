"""Where the Python API sends what is not a result. The command line has its own, for standard error."""

import logging
from collections.abc import Sequence

from kevui.decision import printable
from kevui.errors import Finding
from kevui.models import Downloading, Found
from kevui.workspace.predicting import Pace

_LOG = logging.getLogger("kevui")
_SHOWN = 10


class Feedback:
    def tell(self, message: str) -> None:
        _LOG.info(printable(message))

    def warn(self, message: str) -> None:
        _LOG.warning(printable(message))

    def downloading(self, done: int, total: int) -> None:
        pass

    def predicting(self, pace: Pace) -> None:
        pass

    def auditing(self, done: int, total: int) -> None:
        pass

    def model_event(self, event: Found | Downloading) -> None:
        if isinstance(event, Downloading):
            self.downloading(event.done, event.total)
        elif event.stand_in:
            self.warn(event.stand_in)

    def skipped(self, findings: Sequence[Finding]) -> None:
        for finding in findings[:_SHOWN]:
            self.warn(str(finding))
        if len(findings) > _SHOWN:
            self.warn(f"{len(findings) - _SHOWN:,} more rows were skipped. `kevui check` lists them all.")
