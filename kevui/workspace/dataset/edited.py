"""A dataset with its edits applied: the files that kevui shows, and how the journal's entries find their cases."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from kevui.storage import sources
from kevui.storage.edits import drafts
from kevui.storage.edits.drafts import Done, Drafted
from kevui.storage.edits.following.trail import Trail
from kevui.storage.edits.history import History, Step, concerning
from kevui.storage.edits.stage import Stage
from kevui.storage.edits.step import with_files
from kevui.storage.edits.taking_out import LaterSave, Since
from kevui.storage.files.names import split_name
from kevui.storage.journal import edits
from kevui.storage.journal.entry import Entry
from kevui.storage.sources import Source


class Homes:
    """Corrections follow a split whose file was renamed, as from val.jsonl to validation.jsonl.gz."""

    def __init__(self, source: Source, made: Iterable[str]) -> None:
        """`made` are the files that edits create, which need not exist yet."""
        self._source, self._homes = source, {name: name for name in made}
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


class Edited:
    """Making one applies the pending edits, which may take long unless their drafts are cached."""

    def __init__(self, source: Source, format: str | None, entries: Sequence[Entry]) -> None:
        """`entries` is the whole journal."""
        self.source, self._entries = source, entries
        self.history = history = History(entry for entry in entries if entry.is_about_an_edit)
        steps = history.steps()
        self.homes = Homes(
            source,
            (
                name
                for step in steps
                if not step.takes_out
                for name in _made_by(step.edit)
                if not _has_heir(source, name)
            ),
        )
        named = {name for entry in history.edits.values() if entry.edit for name in entry.edit.files}
        renamed = {name: self.homes(name) for name in named if self.homes(name) != name}
        paths = {file.name: file for file in source.files}
        stage = Stage(source.files[0].parent, paths, format, source.table, renamed=renamed)
        stage = replace(stage, assumed=self._assumed(entries))
        own = {*paths, *(source.table.files if source.table else ())}
        saved = concerning([Step(history.edits[id], False) for id in history.on_file], own, renamed)
        made = [name for step in saved for name in _made_by(step.edit) if stage.exists(name)]
        if source.table and (
            tables := [
                name
                for step in saved
                if not own.isdisjoint(step.edit.files) and any(map(stage.is_table, step.edit.files))
                for name in _made_by(step.edit)
                if name in made
            ]
        ):
            stage = replace(stage, table=with_files(source.table, tables))
        steps = concerning(steps, {*own, *made}, renamed)
        self.settings = sources.settings_place(source) if source.table and steps else None
        if self.settings and self.settings.exists():
            stage = replace(stage, settings=self.settings.read_bytes())
        self.drafted = (
            drafts.draft(stage, source.folder, history, steps, self._since) if steps else Drafted(stage, stage)
        )
        self._settings_stamp = self.settings and drafts.stamp_of(self.settings)
        self.trail = self._trail(self.drafted.done, [step for step, _ in self.drafted.stuck])
        more = (*made, *self.drafted.stage.drafts) if source.is_whole or source.copy_of else ()
        gone = {name for name, its in self.drafted.stage.drafts.items() if its is None}
        is_shown = lambda name: name in paths or name in made or any(name in _made_by(its.edit) for its in steps)  # noqa: E731
        self.names = [name for name in dict.fromkeys([*paths, *filter(is_shown, more)]) if name not in gone] or [*paths]
        """The files that are open."""

    @property
    def has_pending_questions(self) -> bool:
        """Whether a table's settings are still to be saved."""
        return self.drafted.stage.settings != self.drafted.start.settings

    @property
    def is_current(self) -> bool:
        return self.drafted.is_current and self._settings_stamp == (self.settings and drafts.stamp_of(self.settings))

    def _assumed(self, entries: Sequence[Entry]) -> dict[str, str]:
        """Rows with no gold fit several formats, so a save must write the one that they were labelled in."""
        naming = sorted((entry for entry in entries if entry.format and entry.file), key=lambda entry: entry.order)
        return {self.homes(entry.file): entry.format or "" for entry in naming}

    def _trail(self, done: Sequence[Done], stuck: Sequence[Step] = ()) -> Trail:
        """An edit of files that are not open counts as its author wants it."""
        history, stays = self.history, {step.entry.id for step in stuck}
        taken = [step for step in history.steps() if step.entry.id not in stays]
        out = {step.entry.id for step in taken if step.takes_out}
        in_force = [id for id in history.on_file if id not in out] + [
            its.entry.id for its in taken if not its.takes_out
        ]
        effects = {its.step.entry.id: its.outcome.effect for its in done if not its.step.takes_out}
        return Trail(history, in_force, self.homes, effects, (id for its in done for id in its.outcome.voided))

    def _since(self, step: Step, done: list[Done]) -> Since:
        if not step.takes_out:
            return Since((), {})
        trail, history, saves = self._trail(done), self.history, []
        then = frozenset(history.on_file) - {its.step.entry.id for its in done}
        columns = defaultdict[str, list[tuple[str, ...]]](list)
        for entry in sorted((its for its in self._entries if its.kind == "saved"), key=lambda entry: entry.order):
            for file, added in ((entry.gained or {}) | ({entry.file: entry.columns} if entry.columns else {})).items():
                columns[self.homes(file)].append(added)
            seen = history.in_force(entry.saw.edits) if entry.saw else frozenset()
            if entry.question and entry.saw and step.entry.id in seen and entry.id not in trail.voided:
                row, _ = trail.row(*trail.seen(entry), then)
                saves.append(LaterSave(entry.id, row, entry.question, entry.base, entry.wrote))
        for its in done:
            for file, added in its.outcome.columns.items():
                columns[file].append(added)
        return Since(saves, dict(columns))


def _made_by(edit: edits.Edit) -> list[str]:
    if isinstance(edit, edits.Move):
        return [target.file for target in edit.targets]
    return list(edit.files[:1]) if isinstance(edit, edits.AddCases) else []


def _has_heir(source: Source, name: str) -> bool:
    return any(split_name(file.name) == split_name(name) for file in source.files)
