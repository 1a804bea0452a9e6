"""A dataset with its edits applied: the files that kevui shows, and how the journal's entries find their cases."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from kevui.storage import sources
from kevui.storage.edits import drafts
from kevui.storage.edits.drafts import Done
from kevui.storage.edits.following.trail import Trail
from kevui.storage.edits.history import History, Step, concerning
from kevui.storage.edits.stage import Stage
from kevui.storage.edits.step import with_files
from kevui.storage.edits.taking_out import LaterSave, Since
from kevui.storage.files.names import rank, split_name
from kevui.storage.journal.entry import Entry
from kevui.storage.sources import Source


class Homes:
    """Corrections follow a split whose file was renamed, as from val.jsonl to validation.jsonl.gz."""

    def __init__(self, source: Source, targets: Iterable[str]) -> None:
        """`targets` are the files that pending edits add rows to. One that is still to be made has not gone."""
        splits = {split_name(file.name) for file in source.files}
        self._source, self._homes = source, {name: name for name in targets if split_name(name) not in splits}
        self.gone: set[str] = set()

    def __call__(self, name: str) -> str:
        if name not in self._homes:
            open_names = [file.name for file in self._source.files]
            heirs = [its for its in open_names if split_name(its) == split_name(name)]
            # `Path.exists` can raise, and entries that have been read would then never reach the ledger.
            if name not in open_names and not os.path.exists(self._source.folder / name):  # noqa: PTH110
                self.gone.add(name)
            self._homes[name] = heirs[0] if len(heirs) == 1 and name in self.gone else name
        return self._homes[name]


def as_saved(source: Source, history: History) -> Source:
    """A save of edits may have written a table's settings, and made or removed one of its splits."""
    if source.table is None:
        return source
    steps = concerning(history.saved_steps(), source.table.files, {}) if source.is_whole else ()
    made = (source.files[0].with_name(name) for step in steps for name in step.targets)
    present = sorted(filter(Path.exists, {*source.files, *made}), key=lambda file: rank(file.name))
    return sources.with_table(replace(source, files=tuple(present) or source.files))


class Edited:
    """Making one applies the pending edits, which may take long unless their drafts are cached."""

    def __init__(self, source: Source, format: str | None, entries: Sequence[Entry]) -> None:
        """`entries` is the whole journal."""
        self.source, self._entries = source, entries
        self.history = history = History(entries)
        self.homes = Homes(source, (name for step in history.steps() if not step.takes_out for name in step.targets))
        start, made = self._on_disk(format)
        ever = concerning([Step(entry, False) for entry in history.edits.values()], self._own_files, start.renamed)
        reached = [*self._own_files, *(start.name_of(name) for step in ever for name in step.targets)]
        steps = concerning(history.steps(), reached, start.renamed)
        self.settings = sources.settings_place(source) if source.table and steps else None
        """Where a table's settings are, if an edit is pending."""
        self._settings_stamp = self.settings and drafts.stamp_of(self.settings)
        if self.settings and self._settings_stamp:
            start = replace(start, settings=self.settings.read_bytes())
        self.drafted = drafts.draft(start, source.folder, history, steps, self._since)
        self.trail = self._trail(self.drafted.done, [step for step, _ in self.drafted.stuck])
        self.names = self._open_names(made, steps)
        """The files that are open."""

    @property
    def has_pending_questions(self) -> bool:
        """Whether a table's settings are still to be saved."""
        return self.drafted.stage.settings != self.drafted.start.settings

    @property
    def is_current(self) -> bool:
        return self.drafted.is_current and self._settings_stamp == (self.settings and drafts.stamp_of(self.settings))

    @property
    def _own_files(self) -> list[str]:
        """The source's, with the other splits of its table."""
        return [*(file.name for file in self.source.files), *(self.source.table.files if self.source.table else ())]

    def _on_disk(self, format: str | None) -> tuple[Stage, list[str]]:
        """With the files that saved edits have made, which the source may not know of."""
        source, history = self.source, self.history
        named = {name for id in history.edits for name in history.edit(id).files}
        renamed = {name: self.homes(name) for name in named if self.homes(name) != name}
        paths = {file.name: file for file in source.files}
        stage = Stage(source.files[0].parent, paths, format, source.table, assumed=self._assumed(), renamed=renamed)
        made: list[str] = []
        for step in concerning(history.saved_steps(), self._own_files, renamed):
            made += (targets := list(filter(stage.exists, step.targets)))
            if stage.table and any(stage.is_table(stage.name_of(name)) for name in step.edit.files):
                stage = replace(stage, table=with_files(stage.table, targets))
        return stage, made

    def _open_names(self, made: Sequence[str], steps: Sequence[Step]) -> list[str]:
        """A folder that is open as a whole gains the splits that edits make, and loses them with their undo."""
        given, stage, history = [file.name for file in self.source.files], self.drafted.stage, self.history
        coming = [name for step in steps for name in step.targets if name in stage.drafts]
        names = [*given, *made, *coming] if self.source.is_whole or self.source.copy_of else given
        undone = (Step(entry, True) for id, entry in history.edits.items() if id not in history.wanted)
        may_go = {stage.name_of(name) for step in undone for name in step.targets if step.entry.id in history.saves}
        return [name for name in dict.fromkeys(names) if name not in may_go or stage.exists(name)] or given

    def _assumed(self) -> dict[str, str]:
        """Rows with no gold fit several formats, so a save must write the one that they were labelled in."""
        naming = sorted((its for its in self._entries if its.format and its.file), key=lambda entry: entry.order)
        return {self.homes(entry.file): entry.format or "" for entry in naming}

    def _trail(self, done: Sequence[Done], stuck: Sequence[Step] = ()) -> Trail:
        """An edit of files that are not open counts as its author wants it."""
        history, stays = self.history, {step.entry.id for step in stuck}
        taken = [step for step in history.steps() if step.entry.id not in stays]
        going, coming = ([step.entry.id for step in taken if step.takes_out == its] for its in (True, False))
        in_force = [*(id for id in history.on_file if id not in going), *coming]
        effects = {its.step.entry.id: its.outcome.effect for its in done if not its.step.takes_out}
        return Trail(history, in_force, self.homes, effects, (id for its in done for id in its.outcome.voided))

    def _since(self, step: Step, done: list[Done]) -> Since:
        """What kevui has written since an edit that is to be taken out, once the steps that are `done` have been."""
        if not step.takes_out:
            return Since((), {})
        trail, saves = self._trail(done), []
        on_file = frozenset(self.history.on_file) - {its.step.entry.id for its in done}
        columns = defaultdict[str, list[tuple[str, ...]]](list)
        for entry in sorted((its for its in self._entries if its.kind == "saved"), key=lambda entry: entry.order):
            for file, added in ((entry.gained or {}) | ({entry.file: entry.columns} if entry.columns else {})).items():
                columns[self.homes(file)].append(added)
            if entry.question and entry.saw and entry.id not in trail.voided:
                row, seen = trail.seen(entry)
                if step.entry.id in seen:
                    row, _ = trail.row(row, seen, on_file)
                    saves.append(LaterSave(entry.id, row, entry.question, entry.base, entry.wrote))
        for its in done:
            for file, added in its.outcome.columns.items():
                columns[file].append(added)
        return Since(saves, dict(columns))
