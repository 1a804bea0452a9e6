"""Sketches what an edit makes of the file that has a table's columns and questions."""

import contextlib
import json
from dataclasses import replace

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.storage.edits import kept, table_edits
from kevui.storage.edits.applying.sketch import Sketch
from kevui.storage.edits.kept import KeptSettings
from kevui.storage.edits.stage import Stage
from kevui.storage.tables.settings import TableSettings
from kevui.storage.tables.table import Table, table_of


def write(sketch: Sketch, table: Table, questions: dict[str, Json]) -> None:
    old, written = sketch.stage.settings, json.dumps(questions)
    new = kept.as_text(table_edits.settings_with(old, replace(table, written=written)))
    sketch.outcome.written, sketch.outcome.settings = written, new
    sketch.kept.settings = KeptSettings(None if old is None else kept.as_text(old), new, (table.written, written))


def keep_readable(sketch: Sketch) -> None:
    """The cells may be what shows a table's columns and options. Once they no longer do, those are written down."""
    before, after, asked = sketch.stage, sketch.after(), sketch.files.table
    if not (before.table and after.table and asked) or _reads_as_it_is(after) or not _reads_as_it_is(before):
        return
    questions = json.loads(after.table.written)
    for name, question in asked.questions().items():
        if name in questions and not _reads_as_it_is(after, TableSettings(after.table.text, {name: questions[name]})):
            keys = next((its.keys for its in sketch.rewordings.values() if its.question == name), {})
            options = [*dict.fromkeys(filter(None, (keys.get(key, key) for key in question.keys)))]
            questions[name] = (questions[name] or {}) | question.typed()
            questions[name] |= {"criteria": options} if question.type == "choice" else {}
    write(sketch, before.table, questions)


def _reads_as_it_is(stage: Stage, settings: TableSettings | None = None) -> bool:
    """Whether the stage's files would open with its columns and questions, or with all that `settings` have."""
    assert stage.table is not None
    wanted = stage.table.settings if settings is None else settings
    known = TableSettings() if settings is None and stage.settings is None else wanted
    with contextlib.suppress(KevuiError):
        table, _ = table_of([stage.content_of(name) for name in stage.table.files if stage.exists(name)], known)
        return table is not None and table.settings == wanted
    return False
