"""Applies one edit to a stage's files. It writes the drafts, and what an undo would need."""

import contextlib
from pathlib import Path

from kevui.errors import KevuiError
from kevui.storage.edits import splicing
from kevui.storage.edits.applying import keeping, renaming, settings
from kevui.storage.edits.applying.questions import QuestionsAndStates
from kevui.storage.edits.applying.rows import add, remove
from kevui.storage.edits.applying.sketch import FileSketch, Sketch
from kevui.storage.edits.stage import Opened, Stage
from kevui.storage.edits.step import Outcome
from kevui.storage.files.records import Span
from kevui.storage.journal import edits
from kevui.storage.journal.edits import Effect
from kevui.storage.write import whole_rows

KEPT = "kept.json.gz"


def apply(stage: Stage, edit: edits.Edit, folder: Path) -> Outcome:
    if edit.is_purged:
        raise KevuiError("Its text has been purged from the journal. Make the edit anew.")
    with contextlib.closing(Sketch(stage, edit, folder)) as sketch:
        if isinstance(edit, edits.AddCases):
            add(sketch, edit)
        elif isinstance(edit, edits.Drop | edits.Move):
            remove(sketch, edit)
        else:
            QuestionsAndStates(sketch).edit()
        cuts = {name: _write(sketch, name, file) for name, file in sketch.by_file.items()}
        settings.keep_readable(sketch)
        _record(sketch, cuts)
    return sketch.outcome


def _write(sketch: Sketch, name: str, file: FileSketch) -> list[Span]:
    """Returns the stretches that are cut out."""
    if not sketch.stage.exists(name):
        if file.added:
            like = next((origin[0] for origin in file.arrivals if origin), sketch.names[-1])
            sketch.write(name, [splicing.new_file(sketch.snapshot(like), file.added)], like)
        return []
    snapshot = sketch.snapshot(name)
    cuts = whole_rows.splices(snapshot, [], file.removed)
    more, columns = splicing.appending(snapshot, file.added, file.removed) if file.added else (cuts, ())
    if columns:
        sketch.outcome.columns[name] = columns
    if file.rows or more or file.needs_draft:
        sketch.write(name, snapshot.content(splicing.Both(file.rows, more)))
    return sorted(cuts)


def _record(sketch: Sketch, cuts: dict[str, list[Span]]) -> None:
    """The new names of the cases are known only once the drafts have been indexed."""
    after = Opened(sketch.after())
    files = {
        name: renaming.Renumbering(sketch.snapshot(name), after[name].snapshot(), file.gone, len(file.arrivals))
        for name, file in sketch.by_file.items()
        if after.stage.exists(name)
    }
    sketch.kept.files = {name: keeping.kept_of(name, sketch, cuts[name], files) for name in files}
    sketch.kept.write(sketch.folder / KEPT)
    wordings = renaming.new_wordings(files.values()) if sketch.edit.rows is None else ()
    rows = renaming.new_names(files, sketch.by_file)
    sketch.outcome.effect = Effect(tuple(sketch.rewordings.values()), wordings, rows)
    sketch.outcome.has_states = sketch.kept.has_states
