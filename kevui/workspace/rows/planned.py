"""What `split` or `add` would do."""

from typing import NamedTuple

from kevui.decision import Json
from kevui.workspace.edits.editing import Preview


class Planned(NamedTuple):
    summary: dict[str, Json]
    """What the command prints."""
    preview: Preview | None
    """None if there is nothing to do. The first of the `notes` then says why."""
    notes: list[str]
