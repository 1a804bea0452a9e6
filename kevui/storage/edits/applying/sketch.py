"""What an edit is to make of each file, gathered row by row before any draft is written."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kevui.storage.edits import splicing
from kevui.storage.edits.kept import Before, Kept
from kevui.storage.edits.stage import Stage
from kevui.storage.edits.step import Work, named
from kevui.storage.files.records import Record, Span
from kevui.storage.files.snapshot import StoredCase
from kevui.storage.journal.edits import Edit, Rewording

_CHANGED = "It has changed, or gone, since the edit was made."

Place = tuple[int, int]
"""A case's position, and which of its rows. See `Renumbering` for the positions of new cases."""


@dataclass
class FileSketch:
    """Positions are those from before the edit."""

    rows: splicing.Spool
    """The new text of those that change."""
    changed: list[tuple[Place, Before]] = field(default_factory=list)
    removed: dict[Span, tuple[str, int] | None] = field(default_factory=dict)
    """For a row that moves: its new file, and its place among those `added` there."""
    added: list[Record] = field(default_factory=list)
    added_to: list[Place] = field(default_factory=list)
    """Where each of them belongs."""
    gone: list[int] = field(default_factory=list)
    """The cases that leave."""
    arrivals: list[tuple[str, int] | None] = field(default_factory=list)
    """For each new case, the file and position that it comes from."""
    renamed: set[int] = field(default_factory=set)
    """The cases whose new names have to be listed."""
    needs_draft: bool = False
    """Even if no row changes."""

    def gain_case(self, records: list[Record], origin: tuple[str, int] | None = None) -> None:
        self.arrivals.append(origin)
        self.added += records
        self.added_to += [(-len(self.arrivals), n) for n in range(len(records))]


class Sketch(Work):
    def __init__(self, stage: Stage, edit: Edit, folder: Path) -> None:
        super().__init__(stage, edit, folder)
        self.kept = Kept()
        self.by_file = {name: FileSketch(splicing.Spool(folder)) for name in self.names}
        self.rewordings: dict[tuple[str, int], Rewording] = {}

    def close(self) -> None:
        for file in self.by_file.values():
            file.rows.close()

    def note(self, rewording: Rewording) -> None:
        self.rewordings[rewording.question, rewording.old] = rewording

    def chosen(self) -> Iterator[tuple[int, str, int, StoredCase]]:
        """Each of the edit's rows that is still as it was: its place in the edit, its file, its position and itself."""
        rows, wanted = self.edit.rows or (), defaultdict[str, dict[int, int]](dict)
        for n, row in enumerate(rows):
            if (found := self.position_of(row)) and found[0] in self.by_file:
                wanted[found[0]][found[1]] = n
            else:
                self.miss(row.file, row.id, _CHANGED)
        for name, places in wanted.items():
            for position, stored, now in named(self.snapshot(name), sorted(places)):
                then = rows[places[position]]
                if (now.state, now.copies) == (then.state, then.copies):
                    yield places[position], name, position, stored
                else:
                    self.miss(name, stored.case.id, _CHANGED)


def new_row(data: bytes) -> Record:
    """One that lies in no file yet."""
    return Record(Span(0, len(data), 0), data)
