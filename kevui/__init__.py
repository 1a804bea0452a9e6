"""See the tokens, run the model and correct the gold of decision-model datasets.

    import kevui

    data = kevui.open("data/")
    data.label("desk-0012", "team", "billing")
    data.save()

Only the names below are public.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from kevui.decision import Case, Distribution, Question
from kevui.errors import Finding, KevuiError, RunEnded
from kevui.storage.tables.settings import TableOptions
from kevui.workspace.api import Workspace

if TYPE_CHECKING:
    from kevui.models.probe.saved import SavedProbe

__all__ = ["Case", "Distribution", "Finding", "KevuiError", "Question", "RunEnded", "Workspace", "load_probe", "open"]


def open(
    path: str | os.PathLike[str],
    *,
    split: str | None = None,
    where: str = "",
    model: str | Sequence[str] | None = None,
    format: str | None = None,
    author: str | None = None,
    **table: Unpack[TableOptions],
) -> Workspace:
    """Open a table, a split file or a folder of them. A table takes `text_column`, `label_column` and `questions`.

    `model` answers the `model.…` terms of `where`. Give a list of two for `second.…`.
    """
    return Workspace(path, split=split, where=where, model=model, format=format, author=author, **table)


def load_probe(checkpoint: str | os.PathLike[str]) -> "SavedProbe":
    """The probe that a run has saved. Its `answer(state)` gives a `Distribution` for each question."""
    from kevui.models.probe.saved import SavedProbe

    return SavedProbe(os.fspath(checkpoint)).load()
