"""Sketches the edits that drop, move and add whole cases."""

import json

from kevui.storage import gold_text
from kevui.storage.edits.applying.sketch import Sketch, new_row
from kevui.storage.edits.json_changes import changed
from kevui.storage.edits.kept import Before
from kevui.storage.files.records import Record
from kevui.storage.files.snapshot import StoredCase
from kevui.storage.journal import edits


def remove(sketch: Sketch, edit: edits.Drop | edits.Move) -> None:
    targets = [its for its in edit.targets for _ in range(its.count)] if isinstance(edit, edits.Move) else []
    sketch.kept.has_states = True
    for n, name, position, stored in sketch.chosen():
        file, (records,) = sketch.by_file[name], sketch.snapshot(name).records([position])
        if not targets:
            file.removed |= dict.fromkeys(record.span for record in records)
            file.gone.append(position)
            continue
        to = sketch.stage.name_of(targets[n].file)
        moved = [_in_split(record, stored, targets[n].split) for record in records]
        if to == name:  # Its rows say which split they are in.
            for k, (record, new) in enumerate(zip(records, moved, strict=True)):
                file.rows.put(record.span, new.data)
                file.changed.append(((position, k), Before((gold_text.raw_at(record.text(), ("split",)),))))
            continue
        target = sketch.by_file[to]
        file.removed |= {record.span: (to, len(target.added) + k) for k, record in enumerate(records)}
        file.gone.append(position)
        target.gain_case(moved, (name, position))


def add(sketch: Sketch, edit: edits.AddCases) -> None:
    name = sketch.names[0]
    format = sketch.snapshot(name if sketch.stage.exists(name) else sketch.names[-1]).format
    cases: list[list[Record]] = []
    last = None
    for text in edit.texts:
        case = format.read(json.loads(text)) if format.joins_rows else None
        if not (case and case.id and (case.id, case.state) == last):
            cases.append([])
        cases[-1].append(new_row(text.encode()))
        last = case and (case.id, case.state)
    for records in cases:
        sketch.by_file[name].gain_case(records)


def _in_split(record: Record, stored: StoredCase, split: str) -> Record:
    if record.csv or not stored.format.read(record.row()).split:
        return record
    return record._replace(data=changed(record.text(), ("split",), split).encode())
