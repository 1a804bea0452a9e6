"""A table's questions as they travel with its data."""

import json

from kevui.storage import sources
from kevui.storage.tables.settings import TableSettings
from kevui.workspace.dataset import Dataset


def travelling(dataset: Dataset) -> TableSettings | None:
    """With every option listed. Elsewhere no journal keeps them in order, and not all splits may be there."""
    table, asked = dataset.table, dataset.files.table
    if table is None or asked is None:
        return None
    written = json.loads(table.written)
    for name, column in asked.columns().items():
        question = column.question
        if column.is_open and len(question.keys) > 1:
            fields = written[name] or {"type": question.type, "instructions": question.instructions}
            notes = {key: text for key, text in question.option_guidelines.items() if key in question.keys}
            fields = {key: value for key, value in fields.items() if key != "option_guidelines"}
            written[name] = fields | {"criteria": list(question.keys)} | ({"option_guidelines": notes} if notes else {})
    return TableSettings(table.text, written)


def differ_from_the_hubs(dataset: Dataset) -> bool:
    """Whether someone who opens this Hub dataset afresh is asked anything else."""
    source = dataset.source
    if source.is_from_hub and dataset.edited.has_pending_questions:
        ours = travelling(dataset)
        return not (ours and source.hub_settings and source.hub_settings.read_bytes() == ours.content())
    if not source.is_from_hub or (kept := sources.kept_settings(source)) is None:
        return False
    if source.hub_settings is None:
        return True
    theirs, ours = source.hub_settings.read_bytes(), travelling(dataset)
    return theirs not in (kept.read_bytes(), ours and ours.content())
