"""Where the Python API sends what is not a result. The command line has its own, for standard error."""

import logging
from collections.abc import Sequence
from typing import Literal

from kevui.decision import printable
from kevui.errors import Finding
from kevui.models import Found
from kevui.process.progress import Progress, ignore

Activity = Literal["downloading", "predicting", "auditing", "embedding", "training"]

_LOG = logging.getLogger("kevui")
_SHOWN = 10


class Feedback:
    def tell(self, message: str) -> None:
        _LOG.info(printable(message))

    def warn(self, message: str) -> None:
        _LOG.warning(printable(message))

    def progress(self, activity: Activity) -> Progress:
        """What a piece of work that is about to start should report to."""
        return ignore

    def model_found(self, found: Found) -> None:
        if found.stand_in:
            self.warn(found.stand_in)

    def skipped(self, findings: Sequence[Finding]) -> None:
        for finding in findings[:_SHOWN]:
            self.warn(str(finding))
        if len(findings) > _SHOWN:
            self.warn(f"{len(findings) - _SHOWN:,} more rows were skipped. `kevui check` lists them all.")
