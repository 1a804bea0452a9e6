"""What the pending edits do, found by holding the files before each against the files after it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from kevui.storage.edits.drafts import Done
from kevui.storage.edits.history import InForce
from kevui.storage.edits.stage import Opened
from kevui.storage.files import row_names
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.journal import edits
from kevui.storage.journal.edits import RowName
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset.edited import Edited
from kevui.workspace.diff import lines
from kevui.workspace.diff.lines import Line
from kevui.workspace.edits import describing


class Place(NamedTuple):
    snapshot: Snapshot
    position: int

    @property
    def split(self) -> str:
        return self.snapshot.index.columns["split"][self.position]

    def read(self) -> StoredCase:
        return next(self.snapshot.read([self.position]))


class Pair(NamedTuple):
    """Where a case is before an edit, and after it."""

    old: Place | None
    new: Place | None


IsChosen = Callable[[Pair], bool]


class EditDiff:
    """An edit of rows has a line for each, which is read only when it is asked for."""

    def __init__(self, edited: Edited, done: Done, before: Opened, after: Opened, in_force: InForce) -> None:
        """`in_force` are the edits that the files have afterwards."""
        self._in_force = in_force
        self.step, self._edit, self._before, self._after = done.step, done.step.edit, before, after
        self._edited, self._missed = edited, {(file, case) for file, case, _ in done.outcome.missed}
        self._files = [edited.homes(name) for name in self._edit.files]
        own = done.step.entry
        undos = (its for its in reversed(edited.history.entries) if its.undoes == own.action)
        self._entry = next(undos) if done.step.takes_out else own
        self._about = {"action": self._edit.action, "edit": describing.step(done.step)}

    def __len__(self) -> int:
        return len(self._pairs if self._is_of_rows else self._few)

    def window(self, start: int, stop: int) -> Sequence[Line]:
        return list(map(self._row_line, self._pairs[start:stop])) if self._is_of_rows else self._few[start:stop]

    def chosen(self, is_chosen: IsChosen | None) -> Iterator[Line]:
        """With None, all of its lines."""
        if isinstance(self._edit, edits.OfQuestion | edits.AddQuestions):
            yield from self._question_lines(is_chosen)
            return
        for pair in self._pairs:
            if is_chosen is None or is_chosen(pair):
                yield from [self._row_line(pair)] if self._is_of_rows else self._case_lines(pair)

    def present_address(self, pair: Pair) -> Address | None:
        """Where the case is after all the pending edits. It is for a query, so it need not be quick."""
        if pair.new is None:
            return None
        file, index = pair.new.snapshot.path.name, pair.new.snapshot.index
        if self._in_force == self._edited.trail.now:
            return Address(file, index.anchors[pair.new.position])
        row = row_names.name_of(file, index.anchors[pair.new.position], pair.new.read().case, index)
        row, is_dropped = self._edited.trail.row(row, self._in_force)
        place = None if is_dropped else _place(self._present, row)
        return place and Address(row.file, place.snapshot.index.anchors[place.position])

    @cached_property
    def _present(self) -> dict[str, Snapshot]:
        return _snapshots(Opened(self._edited.drafted.stage), self._edited.names)

    @property
    def _is_of_rows(self) -> bool:
        return isinstance(self._edit, edits.Drop | edits.Move | edits.Replace | edits.AddCases)

    @cached_property
    def _few(self) -> list[Line]:
        return list(self.chosen(None))

    @cached_property
    def _pairs(self) -> list[Pair]:
        if isinstance(self._edit, edits.AddCases):
            return self._added()
        without, within = (self._after, self._before) if self.step.takes_out else (self._before, self._after)
        links, pairs = self._edited.trail.links(self.step.entry.id), []
        earlier, later = _snapshots(without, self._files), _snapshots(within, self._files)
        for row in (its.but(file=self._edited.homes(its.file)) for its in self._edit.rows or ()):
            name = None if isinstance(self._edit, edits.Drop) else links.forward(row)
            first, then = _place(earlier, row), _place(later, name) if name else None
            if first and (then or not name) and not any(map(self._is_missed, filter(None, [first, then]))):
                pairs.append(Pair(then, first) if self.step.takes_out else Pair(first, then))
        return pairs

    def _is_missed(self, place: Place) -> bool:
        snapshot = place.snapshot
        return bool(self._missed) and (snapshot.path.name, snapshot.index.ids[place.position]) in self._missed

    def _added(self) -> list[Pair]:
        without, within = (self._after, self._before) if self.step.takes_out else (self._before, self._after)
        name = self._files[0]
        if not within.stage.exists(name):
            return []
        snapshot = within[name].snapshot()
        others = without[name].snapshot().index.by_anchor if without.stage.exists(name) else {}
        places = (Place(snapshot, at) for at, anchor in enumerate(snapshot.index.anchors) if anchor not in others)
        return [Pair(its, None) if self.step.takes_out else Pair(None, its) for its in places]

    def _row_line(self, pair: Pair) -> Line:
        old, new = (its and its.read().case for its in pair)
        if old and new:
            is_move = isinstance(self._edit, edits.Move)
            line = (
                Line.of("moved", old, old.split, new.split) if is_move else Line.of("state", old, old.state, new.state)
            )
        else:
            line = next(lines.between(old, new))
        return line.by(self._entry, **self._about)

    def _case_lines(self, pair: Pair) -> Iterator[Line]:
        return (its.by(self._entry, **self._about) for its in lines.between(*(its and its.read().case for its in pair)))

    def _question_lines(self, is_chosen: IsChosen | None) -> Iterator[Line]:
        """Cases that ask the same are counted from the indexes, and only one of them is read."""
        edit, table = self._edit, (self._after if self.step.takes_out else self._before).table
        if table and isinstance(edit, edits.OfQuestion) and edit.options:
            table.count_on(edit.question, edit.options)
        firsts, counts = dict[object, Pair](), Counter[object]()
        for kind, pair in self._reworded():
            if is_chosen is None or is_chosen(pair):
                firsts.setdefault(kind, pair)
                counts[kind] += 1
        found, cases = dict[str | None, Line](), Counter[str | None]()
        for kind, pair in firsts.items():
            for line in (its for its in self._case_lines(pair) if its.change == "question"):
                first = found.setdefault(line.question, line)
                found[line.question] = first if first.split == line.split else replace(first, split=None)
                cases[line.question] += counts[kind]
        for name, line in found.items():
            yield replace(
                line, case=None, state=None, more={**line.more, "cases": cases[name], "decisions": cases[name]}
            )

    def _reworded(self) -> Iterator[tuple[object, Pair]]:
        """Each case whose questions change, with a key that it shares with those that change alike."""
        for name in (its for its in self._files if self._before.stage.exists(its) and self._after.stage.exists(its)):
            old, new = self._before[name].snapshot(), self._after[name].snapshot()
            is_table, splits = self._before.stage.is_table(name), old.index.columns["split"]
            is_joined = old.index.further_rows or new.index.further_rows  # A case is where its first row is.
            for at in range(min(len(old.index.ids), len(new.index.ids))):
                to = new.index.by_id.get(old.index.ids[at], at) if is_joined else at
                wordings = (0, 1) if is_table else (old.index.wordings[at], new.index.wordings[to])
                if wordings[0] != wordings[1]:
                    yield (name, splits[at], wordings), Pair(Place(old, at), Place(new, to))


def of(edited: Edited) -> list[EditDiff]:
    """In the order in which a save makes them."""
    before, found, steps = Opened(edited.drafted.start), [], edited.drafted.done
    for n, done in enumerate(steps):
        after = Opened(done.outcome.after(before.stage, done.folder, done.step.edit))
        in_force = edited.trail.now ^ {later.step.entry.id for later in steps[n + 1 :]}
        found.append(EditDiff(edited, done, before, after, in_force))
        before = after
    return found


def _snapshots(files: Opened, names: Sequence[str]) -> dict[str, Snapshot]:
    return {name: files[name].snapshot() for name in names if files.stage.exists(name)}


def _place(snapshots: dict[str, Snapshot], row: RowName) -> Place | None:
    snapshot = snapshots.get(row.file)
    position = row_names.position_of(row, snapshot.index) if snapshot else None
    return Place(snapshot, position) if snapshot and position is not None else None
