"""The Python API. Each command that reads or corrects a dataset is one method here."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from kevui import formats, models
from kevui.decision import Case, Json
from kevui.errors import Finding, KevuiError
from kevui.layouts.base import Settings
from kevui.models import probe
from kevui.models.base import Prediction
from kevui.models.cache import CachedModel
from kevui.process.steps import finished
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address, Entry
from kevui.storage.tables.settings import TableOptions, TableSettings
from kevui.workspace import query
from kevui.workspace.audit import checking, gate, remedies
from kevui.workspace.audit.contenders import Contender
from kevui.workspace.changes import actions, bulk, downloads, saving, undo
from kevui.workspace.commands import check, diff, dismiss, encode, fill, predict, stats
from kevui.workspace.dataset import Dataset, lookup
from kevui.workspace.edits import asking_for, describing, editing
from kevui.workspace.edits.editing import Preview
from kevui.workspace.feedback import Feedback
from kevui.workspace.publish import converting
from kevui.workspace.query.nearness import Search
from kevui.workspace.query_models import QueryModels
from kevui.workspace.rows import purging, splitting
from kevui.workspace.rows.planned import Planned
from kevui.workspace.selection import Selection, open_dataset
from kevui.workspace.team import importing, progress
from kevui.workspace.tokens.options import ModelOptions, TokenOptions, Tokens

if TYPE_CHECKING:
    from kevui.workspace.audit.gathering import Audit
    from kevui.workspace.learning.learner import Learner


class Workspace:
    """A dataset, or the part of it that `split` and `where` select. Make one with `kevui.open`."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        split: str | None = None,
        where: str = "",
        model: str | Sequence[str] | None = None,
        format: str | None = None,
        author: str | None = None,
        feedback: Feedback | None = None,
        **table: Unpack[TableOptions],
    ) -> None:
        query.parse(where)
        self._path, self._table, self._feedback = path, TableSettings.given(table), feedback or Feedback()
        self._opening = remedies.opening(path, format, table)
        dataset = open_dataset(path, format and formats.named(format).name, self._table, self._feedback, read_only=True)
        split = dataset.files.split_named(split) if split else None
        asked = QueryModels([model] if isinstance(model, str) else model or ())
        author, rank = author or actions.default_author(), partial(self._rank, asked.probe)
        self._selection = Selection(dataset, author, split, where, feedback=self._feedback, models=asked, rank=rank)
        self._learners: dict[tuple[Dataset, str | None], Learner] = {}

    def cases(self) -> Iterator[Case]:
        """In file order, with corrections applied."""
        return (standing.case for standing in self._selection.standings())

    def case(self, id: str) -> Case:
        return lookup.only(self._fresh().dataset, id, self._selection.split).case

    def label(self, case: str, question: str, value: actions.Value, *, note: str | None = None) -> dict[str, Json]:
        """Journal a correction, and return its entry. `value` is a key, or weights by key."""
        selection = self._writable()
        dataset, author = selection.dataset, selection.author
        with dataset.lock:
            standing = self._selected(case)
            gold = actions.gold_from(actions.question_named(standing, question), value)
            if not gold.is_hard and not standing.case.holds_soft_gold:
                saved = "writes the top option" if len(gold.tops) == 1 else "leaves it as it is for a tie"
                self._feedback.warn(f"This row holds one label. A save {saved}; the journal keeps the rest.")
            entry = actions.correction(author, standing, question, gold).but(note=note or None)
            return dataset.record(author, [[entry]])[0].to_json()

    def flag(self, case: str, *, clear: bool = False, note: str | None = None) -> dict[str, Json]:
        """Flag a case, or `clear` its flag, and return the entry. A spot check stops waiting for a flagged case."""
        selection = self._writable()
        dataset, author = selection.dataset, selection.author
        with dataset.lock:
            entry = actions.entry("flag", author, self._selected(case), note=note or None).but(flagged=not clear)
            return dataset.record(author, [[entry]])[0].to_json()

    def relabel(
        self, question: str, value: actions.Value, *, note: str | None = None, preview: bool = False
    ) -> list[dict[str, Json]]:
        """Correct one question of every selected case, as one action. Returns the changes. A `preview` makes none."""
        if not preview:
            self._writable()
        return self._carry_out(self._fresh().plan_relabelling(question, value, note), preview)

    def reapply(self, *, preview: bool = False) -> list[dict[str, Json]]:
        """Journal again, as one action, the saved corrections that the files have lost. Returns the changes."""
        return self._carry_out((self._selection if preview else self._writable()).plan_reapplying(), preview)

    def edit(
        self,
        action: str,
        *arguments: asking_for.Argument,
        option: str | None = None,
        note: str | None = None,
        preview: bool = True,
    ) -> dict[str, Json]:
        """Change questions or rows, as in `edit("rename-option", "team", "billing", "payments", preview=False)`."""
        selection = self._fresh() if preview else self._writable()
        return self._edit(selection.preview_edit(action, arguments, option), note, preview).summary

    def split(
        self,
        *,
        validation: float | None = None,
        test: float | None = None,
        by: str | None = None,
        seed: int = 0,
        note: str | None = None,
        preview: bool = True,
    ) -> dict[str, Json]:
        """Move shares of the cases to validation and test, a tenth each by default. Returns each split's size."""
        selection = self._fresh() if preview else self._writable()
        planned = selection.plan_split(validation, test, by, seed)
        summary = self._make(planned, note, preview)
        if planned.preview and not preview:
            splitting.keep_columns(self._dataset)
        return summary

    def add(
        self, file: str | os.PathLike[str], *, split: str | None = None, note: str | None = None, preview: bool = True
    ) -> dict[str, Json]:
        """Add the cases of another file that the dataset lacks. Returns how many those are, and how many it has."""
        selection = self._fresh() if preview else self._writable()
        return self._make(selection.plan_adding(file, split), note, preview)

    def purge(self, *, preview: bool = True) -> dict[str, Json]:
        """Erase the old text that kevui keeps for undo. Returns what goes, and where else it may be."""
        planned = self._selection.plan_purge()  # No working copy is made for it, as that would be one more.
        if not preview:
            purging.purge(self._dataset, planned)
        return planned.summary

    def dismiss(
        self, case: str | None = None, twin: str | None = None, *, note: str | None = None, preview: bool = True
    ) -> list[dict[str, Json]]:
        """Say that a case's near-duplicates are fine, or just the one with a `twin`, or all that are selected."""
        return dismiss.dismiss(self._selection if preview else self._writable(), case, twin, note, preview)

    def diff(self, other: "str | os.PathLike[str] | Workspace | None" = None) -> list[dict[str, Json]]:
        """What a save would change. With an `other` dataset, what leads from this one to that."""
        if other is None:
            return [line.to_json() for line in diff.unsaved(self._selection)]
        theirs = other._dataset if isinstance(other, Workspace) else diff.opened(other, self._table, self._feedback)
        return [line.to_json() for line in diff.against(self._selection, theirs)]

    def save(self) -> saving.SaveReport:
        """Write the pending corrections into the split files. Those in conflict are reported instead."""
        return self._writable().save()

    def history(self) -> list[dict[str, Json]]:
        """The journal's entries, oldest first. One that is taken back has `undone`."""
        selection = self._fresh()
        ledger, split = selection.dataset.ledger, selection.split
        chosen = set(selection.addresses() if selection.where else selection.dataset.named())

        def is_listed(entry: Entry) -> bool:
            if entry.is_about_an_edit:
                return not selection.where and editing.concerns(selection.dataset, entry)
            address = ledger.address_of(entry)
            is_dropped = not address.file and not selection.where and selection.dataset.files.covers(entry.file)
            return (address in chosen or is_dropped) and split in (None, entry.split)

        entries = filter(is_listed, ledger.in_order())
        return [entry.to_json() | ({"undone": True} if ledger.is_undone(entry) else {}) for entry in entries]

    def undo(self, entry: str | None = None, *, only: bool = False) -> list[dict[str, Json]]:
        """Take back the author's last action, or the one that has an entry with this id, or `only` that entry."""
        return self._tell_of_undo(self._writable().undo(entry, only=only))

    def redo(self) -> list[dict[str, Json]]:
        return self._tell_of_undo(self._writable().redo())

    def encode(self, **options: Unpack[TokenOptions]) -> Iterator[Tokens]:
        return encode.encode(self._asking(options.get("model")), options)

    def encode_packed(self, **options: Unpack[TokenOptions]) -> Iterator[dict[str, Json]]:
        """For the kev layout: each case as one sequence, with `ids`, `seg`, `pos` and `opt`, or its `error`."""
        return encode.encode_packed(self._asking(options.get("model")), options)

    def predict(
        self,
        model: str | None = None,
        *,
        exact: bool = False,
        cache: bool = True,
        ray: str | None = None,
        **options: Unpack[ModelOptions],
    ) -> Iterator[Prediction]:
        """With no `model`, the default or else its stand-in. `exact` is the fp32 reference path.

        `ray` is the address of a Ray cluster, or `local`.
        """
        chosen, selection = Settings(**options), self._asking(model)
        if model:
            selection.models = QueryModels([model], exact=exact, chosen=chosen, cache=cache)
        yield from predict.predict(selection, model, chosen, exact=exact, cache=cache, ray=ray)

    def check(self, **options: Unpack[TokenOptions]) -> list[Finding]:
        """What a trainer would crash on, drop or misread. With any of the options, what its tokens lose too."""
        return check.check(self._asking(options.get("model")), options, self._opening)

    def stats(
        self,
        *,
        micro_batch: int | None = None,
        grad_accum: int | None = None,
        legacy_drop_tail: bool = False,
        **options: Unpack[TokenOptions],
    ) -> dict[str, Json]:
        """What the data holds and what a trainer keeps. The batch plan is for the train split, if there is one."""
        return stats.stats(self._asking(options.get("model")), options, micro_batch, grad_accum, legacy_drop_tail)

    def audit(self, *names: str | None) -> "Audit":
        """Hold models against gold. None is the default model. With no model, the evidence is votes and twins."""
        from kevui.workspace.audit import gathering

        selection = self._asking(*names)
        self._feedback.skipped(self._dataset.skipped())
        chosen = list(selection.addresses())
        scope = " · ".join(filter(None, [self._dataset.scope(selection.split), selection.where]))
        loaded = [CachedModel(predict.load(selection, name)) for name in names if name != models.NONE]
        predictors = [Contender.of(model.info, model.predict) for model in loaded]
        return finished(gathering.audit(self._dataset, chosen, predictors, scope), self._feedback.progress("auditing"))

    def eval(
        self, model: str | Sequence[str] | None = None, *, min: gate.Limits = None, max: gate.Limits = None
    ) -> dict[str, Json]:
        """An audit's metrics, with `passed`, and the `misses` of limits such as `min={"accuracy": 0.9}`."""
        limits, names = gate.limits(min, max), [model] if isinstance(model, str) else model
        names = names or self._selection.models.names
        audit = self.audit(*names) if names else self.audit(None)
        misses = list(gate.misses(audit, limits))
        for warning in (*audit.cautions, *misses):
            self._feedback.warn(warning)
        return audit.metrics | {"passed": not misses, "misses": misses}

    def threshold(self, model: str | None = None, accuracy: float = 0.95) -> dict[str, Json]:
        """For each question, from what confidence the model is that accurate: chosen on validation, tried on test."""
        from kevui.workspace.commands import threshold

        if not model and self._selection.models.names:
            model = self._selection.models.names[0]
        return threshold.threshold(self._asking(model), model, accuracy)

    def next(self, *, question: str | None = None, limit: int = 20, model: str | None = None) -> list[dict[str, Json]]:
        """The unlabelled decisions that are most worth an answer. A `model` of `probe:ID` names the encoder."""
        from kevui.workspace.commands import next_decisions

        return next_decisions.most_useful(self._asking(model), self._learner(model), question, limit)

    def similar(self, case: str, *, limit: int = 20, model: str | None = None) -> list[dict[str, Json]]:
        """The selected cases that are nearest in meaning to this one, which need not be selected itself."""
        from kevui.workspace.commands import similar

        selection = self._asking(model)
        return similar.similar(selection, self._learner(selection.models.probe), case, limit)

    def fill(
        self,
        accuracy: float = 0.95,
        *,
        question: str | None = None,
        model: str | None = None,
        restart: bool = False,
        cancel: bool = False,
        preview: bool = True,
    ) -> dict[str, Json]:
        """Give a model's answers to as many unlabelled decisions as a spot check can vouch for.

        Label what `spot_check` lists and call again, until that is empty. Then `preview=False` fills.
        """
        if cancel:
            return {"cancelled": fill.cancel(self._dataset)}
        subject = fill.subject_of(self._selection, accuracy, question, model)
        self._writable()
        report = fill.fill(self._asking(model), subject, accuracy, preview=preview, restart=restart)
        go_on = " Add --yes." * bool(report.filled and preview)
        if report.spot_check:
            go_on = " Label them, flag any that nobody can answer, and ask again."
        for line in (report.sentence + go_on, *report.doubts()):
            self._feedback.tell(line)
        return report.to_json()

    def train(
        self,
        model: str | None = None,
        *,
        epochs: int | None = None,
        seed: int = 0,
        before: bool = False,
        detach: bool = False,
        dry_run: bool = False,
    ) -> dict[str, Json]:
        """Train from the base `model`, and return the run. One that fails or is stopped raises `RunEnded`.

        With `detach`, it returns once the run has started. A `dry_run` only says what it would do.
        """
        from kevui.training.material import Request
        from kevui.workspace.commands import train

        request = Request(model and os.fspath(model), epochs, seed, before)
        if dry_run:
            return train.dry_run(self._fresh(), request)
        self._writable()
        return train.train(self._fresh(), request, detach=detach)

    def runs(self, *, stop: str | None = None, delete: str | None = None) -> list[dict[str, Json]]:
        """All runs, oldest first, or only the one that is stopped or deleted."""
        from kevui.workspace.commands import train

        return train.runs(self._fresh(), stop, delete)

    def import_answers(self, file: str | os.PathLike[str]) -> int:
        """Journal the independent answers in a file. Returns how many were new."""
        selection = self._writable()
        return importing.import_answers(selection.dataset, selection.author, Path(file), selection.split)

    def agreement(self) -> dict[str, Json]:
        selection = self._fresh()
        chosen = selection.addresses() if selection.where else None
        return finished(progress.measure(selection.dataset, selection.split, chosen)).summary

    def convert(self, out: str | os.PathLike[str], to: str, *, force: bool = False) -> converting.Conversion:
        """Write the cases, with their corrections, in another format: to one file, or a folder of splits."""
        selection = self._selection
        splits = [selection.split] if selection.split else self._dataset.files.splits()
        conversion = converting.convert(self._dataset, selection.standings(), splits, Path(out), to, force)
        if readers := conversion.trainer and conversion.trainer.readers:
            self._feedback.tell(readers)
        return conversion

    def export(self, out: str | os.PathLike[str], *, force: bool = False) -> downloads.Exported:
        """Write whole files, with their corrections, in the type that they came in: to a folder, or one to a file."""
        files, split = self._dataset.files, self._selection.split
        if self._selection.where:
            raise KevuiError("An export has whole files. Leave the query out, or use `kevui convert`.")
        chosen = [name for name, its in files.items() if split in (None, its.split, *its.snapshot().index.splits)]
        exported = downloads.export(self._dataset, chosen, Path(out).expanduser(), force=force)
        for note in (*exported.notes, *checking.filled_notes(self._dataset, chosen)):
            self._feedback.warn(note)
        return exported

    @property
    def _dataset(self) -> Dataset:
        return self._selection.dataset

    def _learner(self, model: str | None) -> "Learner":
        """It is kept, so that a program can ask, label and ask again without the data being read each time."""
        from kevui.workspace.learning.learner import Learner

        if model and not probe.is_named(model):
            raise KevuiError("This goes by the probe's embeddings. Leave the model out, or name `probe:ENCODER`.")
        if (key := (self._dataset, probe.encoder_in(model))) not in self._learners:
            self._learners = {key: Learner(*key, self._feedback.progress("downloading"))}
        return self._learners[key]

    def _asking(self, *names: str | None) -> Selection:
        """The selection, for a method that takes models of its own. If it is given any, they are the query's too."""
        if not any(names):
            return self._fresh()
        asked = QueryModels(list(filter(None, names)))
        return replace(self._fresh(), models=asked, rank=partial(self._rank, asked.probe))

    def _rank(self, model: str | None, search: Search, among: Sequence[Address]) -> list[int]:
        from kevui.workspace.commands import similar

        return similar.rank(self._learner(model), self._feedback, search, among)

    def _fresh(self) -> Selection:
        self._dataset.refresh()
        return self._selection

    def _writable(self) -> Selection:
        """Only now is a working copy made of what cannot be written."""
        if not self._dataset.source.is_writable:
            self._selection.dataset = open_dataset(
                self._path, self._dataset.format, self._table, self._feedback, read_only=False
            )
        return self._selection

    def _selected(self, case: str) -> CaseStanding:
        selection = self._fresh()
        standing = lookup.only(selection.dataset, case, selection.split)
        if (where := selection.where) and standing.address not in selection.addresses():
            raise KevuiError(f"The case `{case}` does not match `{where}`. Leave the query out, or change it.")
        return standing

    def _edit(self, planned: Preview, note: str | None, preview: bool) -> Preview:
        for its in planned.notes:
            self._feedback.tell(its)
        if not preview:
            self._selection.edit(planned, note)
        return planned

    def _make(self, planned: Planned, note: str | None, preview: bool) -> dict[str, Json]:
        for its in planned.notes:
            self._feedback.warn(its)
        if planned.preview and not preview:
            self._selection.edit(planned.preview, note)
        if planned.preview:
            self._feedback.tell(describing.outcome(planned.preview.edit, is_made=not preview))
        return planned.summary

    def _carry_out(self, plan: bulk.Plan, preview: bool) -> list[dict[str, Json]]:
        for reason, count in plan.skipped.items():
            self._feedback.warn(f"{count:,} left as they are. {reason}")
        if not preview:
            self._selection.apply(plan)
        return plan.changes

    def _tell_of_undo(self, entries: list[Entry]) -> list[dict[str, Json]]:
        self._feedback.tell(undo.describe(self._dataset, entries))
        return [entry.to_json() for entry in entries]
