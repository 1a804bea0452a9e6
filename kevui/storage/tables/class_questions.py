"""A column of named classes is a question. Unless someone has listed its options, they are those classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kevui.decision import Json, as_text
from kevui.formats.table.questions import INSTRUCTIONS
from kevui.storage.tables import heads
from kevui.storage.tables.class_labels import Classes
from kevui.storage.tables.settings import TableSettings


def listed(settings: TableSettings, by_file: Mapping[Path, Classes]) -> TableSettings:
    found = [head for file, its in by_file.items() if its and (head := heads.head_of(file))]
    columns, rows = {name for head in found for name in head.columns}, [row for head in found for row in head.rows]
    classes: dict[str, dict[str, None]] = {}
    for name, names in (item for its in by_file.values() for item in its.items() if item[0] in columns):
        classes.setdefault(name, {}).update(dict.fromkeys(names))
    if not classes:
        return settings
    own = ["label"] if "label" in columns else [name for name in classes if name not in settings.text]
    questions = dict.fromkeys(own) if settings.questions is None else dict(settings.questions)
    for name in classes.keys() & questions.keys():
        written = questions[name] or {"type": "choice", "instructions": INSTRUCTIONS}
        if str(written["type"]).strip().lower() == "choice" and written.get("criteria") is None:
            questions[name] = written | {"criteria": _criteria(list(classes[name]), [row.get(name) for row in rows])}
    return replace(settings, questions=questions)


def _criteria(names: list[str], cells: Sequence[Json]) -> Json:
    """A CSV or JSONL may hold the classes' numbers. A save must write those too, so the names only describe them."""
    by_number = {str(number): name for number, name in enumerate(names)}
    texts = {as_text(cell).strip() for cell in cells}
    return by_number if texts & (by_number.keys() - set(names)) else names
