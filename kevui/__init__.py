"""See the tokens, run the model and correct the gold of decision-model datasets.

    import kevui

    data = kevui.open("data/")
    data.label("desk-0012", "team", "billing")
    data.save()

Only the names below are public.
"""

import os
from collections.abc import Sequence
from typing import Unpack

from kevui.decision import Case, Distribution, Question
from kevui.errors import Finding, KevuiError
from kevui.storage.tables.settings import TableOptions
from kevui.workspace.api import Workspace

__all__ = ["Case", "Distribution", "Finding", "KevuiError", "Question", "Workspace", "open"]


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
