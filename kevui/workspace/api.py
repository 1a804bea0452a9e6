"""The Python API. Each command that reads or corrects a dataset is one method here."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from kevui import formats, layouts, models
from kevui.analysis import batches
from kevui.analysis.stats import Tally
from kevui.decision import Case, Json
from kevui.errors import Finding, KevuiError
from kevui.layouts import kev
from kevui.layouts.base import Settings
from kevui.models import cluster
from kevui.models.base import Model, Prediction
from kevui.models.cache import CachedModel
from kevui.process.steps import finished
from kevui.storage import sources
from kevui.storage.files.indexing import facets_of
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address, Entry
from kevui.workspace import predicting, query
from kevui.workspace.audit import checking, probe_examples, twin_pairs
from kevui.workspace.dataset import Dataset, lookup
from kevui.workspace.edit import actions, bulk, saving, undo
from kevui.workspace.feedback import Feedback
from kevui.workspace.publish import converting
from kevui.workspace.query.facts import no_facts
from kevui.workspace.query.fields import Table, tables_for
from kevui.workspace.team import importing, progress
from kevui.workspace.tokens.options import ModelOptions, TokenOptions, Tokens, any_given, encoder_for
from kevui.workspace.tokens.survey import survey

if TYPE_CHECKING:
    from kevui.workspace.audit.gathering import Audit

_WINDOWS = 24
"""How many of a model's batches are sorted by length together."""
_CLUSTER_WINDOW = 64


class Workspace:
    """A dataset, or the part of it that `split` and `where` select. Make one with `kevui.open`."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        split: str | None = None,
        where: str = "",
        format: str | None = None,
        author: str | None = None,
        feedback: Feedback | None = None,
    ) -> None:
        query.parse(where)
        self._path, self._where, self._format = path, where, format and formats.named(format).name
        self._author, self._feedback = author or actions.default_author(), feedback or Feedback()
        self._dataset = self._open(read_only=True)
        self._token_settings: Settings | None = None
        self._split = self._dataset.files.split_named(split) if split else None

    def cases(self) -> Iterator[Case]:
        """In file order, with corrections applied."""
        return (standing.case for standing in self._selected())

    def case(self, id: str) -> Case:
        return self._find(id).case

    def label(self, case: str, question: str, value: actions.Value, *, note: str | None = None) -> dict[str, Json]:
        """Journal a correction, and return its entry. `value` is a key, or weights by key."""
        dataset = self._writable()
        with dataset.lock:
            standing = self._find(case)
            if self._where and standing.address not in self._addresses():
                raise KevuiError(
                    f"The case `{case}` does not match `{self._where}`. Leave the query out, or change it."
                )
            gold = actions.gold_from(actions.question_named(standing, question), value)
            if not gold.is_hard and not standing.case.holds_soft_gold:
                saved = "writes the top option" if len(gold.tops) == 1 else "leaves it as it is for a tie"
                self._feedback.warn(f"This row holds one label. A save {saved}; the journal keeps the rest.")
            entry = actions.correction(self._author, standing, question, gold).but(note=note or None)
            return dataset.record(self._author, [[entry]])[0].to_json()

    def save(self) -> saving.SaveReport:
        """Write the pending corrections into the split files. Those in conflict are reported instead."""
        return saving.save(self._writable(), self._author, self._choice())

    def reapply(self, *, preview: bool = False) -> list[dict[str, Json]]:
        """Journal again, as one action, the saved corrections that the files have lost. Returns the changes."""
        dataset = self._dataset if preview else self._writable()
        return self._carry_out(bulk.plan_reapplying(dataset, self._author, self._choice()), preview)

    def history(self) -> list[dict[str, Json]]:
        """The journal's entries, oldest first. One that is taken back has `undone`."""
        dataset = self._dataset
        dataset.refresh()
        ledger = dataset.ledger
        chosen = set(self._addresses() if self._where else dataset.named())
        entries = (e for e in ledger.in_order() if ledger.address_of(e) in chosen and self._split in (None, e.split))
        return [entry.to_json() | ({"undone": True} if ledger.is_undone(entry) else {}) for entry in entries]

    def undo(self, entry: str | None = None, *, only: bool = False) -> list[dict[str, Json]]:
        """Take back the author's last action, or the one that has an entry with this id, or `only` that entry."""
        if only and entry is None:
            raise KevuiError("Name the entry that is to be undone alone. `kevui history` lists their ids.")
        return self._reversed(undo.undo(self._writable(), self._author, entry, self._split, only=only))

    def redo(self) -> list[dict[str, Json]]:
        return self._reversed(undo.redo(self._writable(), self._author, self._split))

    def encode(self, **options: Unpack[TokenOptions]) -> Iterator[Tokens]:
        encoder = self._encoder(options)
        for case in self.cases():
            for question in case.questions:
                encoding = encoder.encode(case, question)
                if encoding.refusal:
                    yield Tokens(case.id, question, error=encoding.refusal)
                else:
                    yield Tokens(case.id, question, encoding.ids, encoding.markers, encoding.decide)
            yield from (Tokens(case.id, question, error=error) for question, error in predicting.malformed(case))

    def encode_packed(self, **options: Unpack[TokenOptions]) -> Iterator[dict[str, Json]]:
        """For the kev layout: each case as one sequence, with `ids`, `seg`, `pos` and `opt`, or its `error`."""
        encoder = self._encoder(options)
        if encoder.settings.layout != "kev":
            raise KevuiError(
                f"Only the kev layout packs a case, and this is {encoder.settings.layout}. Give --layout kev."
            )
        for case in self.cases():
            rows = [encoder.encode(case, question) for question in case.questions]
            errors = [
                *(error for _, error in predicting.malformed(case)),
                *(row.refusal for row in rows if row.refusal),
            ]
            yield {"case": case.id} | ({"error": errors[0]} if errors else kev.pack(rows))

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
        chosen, dataset = Settings(**options), self._dataset
        dataset.refresh()
        addresses = list(self._addresses())
        cases = (standing.case for standing in self._selected(addresses))
        if ray:
            name = model or models.DEFAULT
            name = str(Path(name).absolute()) if Path(name).is_dir() else name
            run = partial(cluster.predict, ray, name, chosen, exact, cache)
            answers = predicting.stream(cases, _CLUSTER_WINDOW, run)
        else:
            loaded = self._load(model, exact, chosen)
            info, loaded = loaded.info, CachedModel(loaded) if cache else loaded
            size = 1 if info.device == "server" else _WINDOWS * info.at_once
            answers = predicting.stream(cases, size, partial(map, loaded.predict))
        total, report = lookup.count_decisions(dataset, addresses), self._feedback.progress("predicting")
        failed = 0
        for done, answer in enumerate(answers, 1):
            yield answer
            failed += answer.error is not None
            report(done, total)
        if failed:
            self._feedback.warn(f"The model gave no answer to {failed:,} of them. Their `error` says why.")

    def check(self, **options: Unpack[TokenOptions]) -> list[Finding]:
        """What a trainer would crash on, drop or misread. With any of the options, what its tokens lose too."""
        check, dataset = self._case_check(options), self._dataset
        dataset.refresh()
        chosen, finder = (
            set(self._addresses()) if self._where or self._split else None,
            twin_pairs.RepeatFinder(dataset),
        )
        findings, unlabelled = list(checking.file_findings(dataset, self._split)), 0
        for case in dataset.standings(query.select(dataset)):
            finder.add(case)
            if chosen is None or case.address in chosen:
                findings += check.findings(case, once=True)
                unlabelled += len(case.case.questions) - len(case.case.gold)
        pairs = finished(finder.finish()).pairs
        findings += (pair.finding for pair in pairs if chosen is None or not chosen.isdisjoint(pair[:2]))
        if lengths := check.lengths.sentence():
            self._feedback.tell(lengths)
        if unlabelled:
            self._feedback.tell(
                f"There is no gold for {unlabelled:,} of the decisions, so no trainer learns from them."
                " `--where is:unlabelled` finds their cases."
            )
        for sentence in checking.readers(dataset, self._split):
            self._feedback.tell(sentence)
        self._warn_of_unsaved()
        return list(map(check.counted, dict.fromkeys(findings)))

    def stats(
        self,
        *,
        micro_batch: int | None = None,
        grad_accum: int | None = None,
        legacy_drop_tail: bool = False,
        **options: Unpack[TokenOptions],
    ) -> dict[str, Json]:
        """What the data holds and what a trainer keeps. The batch plan is for the train split, if there is one."""
        if micro_batch is None and (grad_accum is not None or legacy_drop_tail):
            raise KevuiError("A batch plan needs the size of a micro-batch. Give --micro-batch.")
        tally, check = Tally(), self._case_check(options)
        for standing in self._selected():
            tally.add(standing.case, facets_of(standing.case, standing.has_id), check.findings(standing))
        summary = tally.summary()
        file_errors = sum(
            f.severity == "error" and f.code != "conflict" for f in checking.file_findings(self._dataset, self._split)
        )
        unsaved = self._warn_of_unsaved()
        summary["trainer"] |= {"file_errors": file_errors, "tokens_checked": check.reads_tokens, "unsaved": unsaved}
        if check.reads_tokens:
            summary["lengths"] = check.lengths.summary()
        if micro_batch is not None:
            splits = ["train"] if "train" in summary["by"]["split"] else list(summary["by"]["split"])
            accumulated = 1 if grad_accum is None else grad_accum
            plan = batches.plan(sum(tally.kept[split] for split in splits), micro_batch, accumulated, legacy_drop_tail)
            summary["batch_plan"] = {"splits": splits, **vars(plan)}
        return summary

    def audit(self, *names: str | None) -> "Audit":
        """Hold models against gold. None is the default model. With no model, the evidence is votes and twins."""
        from kevui.workspace.audit import gathering

        self._dataset.refresh()
        self._feedback.skipped(self._dataset.skipped())
        chosen, scope = (
            list(self._addresses()),
            self._dataset.scope(self._split) + f" · {self._where}" * bool(self._where),
        )
        loaded = [CachedModel(self._load(name)) for name in names if name != models.NONE]
        predictors = [(model.info.name, model.predict) for model in loaded]
        return finished(gathering.audit(self._dataset, chosen, predictors, scope), self._feedback.progress("auditing"))

    def relabel(
        self, question: str, value: actions.Value, *, note: str | None = None, preview: bool = False
    ) -> list[dict[str, Json]]:
        """Correct one question of every selected case, as one action. Returns the changes. A `preview` makes none."""
        dataset = self._dataset if preview else self._writable()
        dataset.refresh()
        found = query.Query(dataset, self._where, self._split, self._facts)
        plan = bulk.plan(dataset, self._author, found, question, bulk.to_value(value), note)
        return self._carry_out(plan, preview)

    def import_answers(self, file: str | os.PathLike[str]) -> int:
        """Journal the independent answers in a file. Returns how many were new."""
        return importing.import_answers(self._writable(), self._author, Path(file), self._split)

    def agreement(self) -> dict[str, Json]:
        self._dataset.refresh()
        return finished(
            progress.measure(self._dataset, self._split, self._addresses() if self._where else None)
        ).summary

    def convert(self, out: str | os.PathLike[str], to: str, *, force: bool = False) -> converting.Conversion:
        """Write the cases, with their corrections, in another format: to one file, or a folder of splits."""
        splits = [self._split] if self._split else self._dataset.files.splits()
        target = formats.named(to, formats.TARGETS)
        conversion = converting.convert(self._dataset, self._selected(), splits, Path(out), target, force)
        if readers := conversion.trainer and conversion.trainer.readers:
            self._feedback.tell(readers)
        return conversion

    def _warn_of_unsaved(self) -> int:
        if count := checking.count_unsaved(self._dataset, self._split):
            self._feedback.warn(
                f"Corrections pending: {count:,}. A trainer still reads the old file, until `kevui save` writes them."
            )
        return count

    def _load(self, name: str | None, exact: bool = False, chosen: Settings | None = None) -> Model:
        examples = partial(probe_examples.examples, self._dataset)
        model = models.load(
            name,
            self._feedback.model_found,
            self._feedback.progress("downloading"),
            exact=exact,
            chosen=chosen,
            examples=examples,
        )
        place = f"{model.info.device} {model.info.precision}".strip()
        self._feedback.tell(f"Predicting with {model.info.name} ({place}).")
        return model

    def _carry_out(self, plan: bulk.Plan, preview: bool) -> list[dict[str, Json]]:
        for reason, count in plan.skipped.items():
            self._feedback.warn(f"{count:,} left as they are. {reason}")
        if not preview:
            bulk.apply(self._dataset, self._author, plan)
        return plan.changes

    def _choice(self) -> saving.Choice:
        """Unlike a query, this also takes in the cases that have left their file."""
        chosen = set(self._addresses()) if self._where else None
        return lambda case: self._split in (None, case.case.split) and (chosen is None or case.address in chosen)

    def _reversed(self, entries: list[Entry]) -> list[dict[str, Json]]:
        self._feedback.tell(undo.describe(self._dataset, entries))
        return [entry.to_json() for entry in entries]

    def _open(self, read_only: bool) -> Dataset:
        dataset = Dataset(
            sources.locate(self._path, read_only=read_only, progress=self._feedback.progress("downloading")),
            self._format,
        )
        for note in dataset.source.notes:
            self._feedback.warn(note)
        return dataset

    def _writable(self) -> Dataset:
        """Only now is a working copy made of what cannot be written."""
        if not self._dataset.source.is_writable:
            self._dataset = self._open(read_only=False)
        return self._dataset

    def _addresses(self) -> Iterator[Address]:
        return query.select(self._dataset, self._where, self._split, self._facts)

    def _facts(self, table: Table) -> Any:
        """A query about tokens goes by the running command's token options, else by the format's layout."""
        if table != "tokens":
            return finished(twin_pairs.repeats(self._dataset)).facts if table == "twins" else no_facts(table)
        settings = self._token_settings or layouts.completed(Settings(), None, self._dataset.files.layout())
        return finished(survey(self._dataset, self._split, settings)).facts

    def _selected(self, addresses: Iterable[Address] | None = None) -> Iterator[CaseStanding]:
        dataset = self._dataset
        dataset.refresh()
        skipped = dataset.skipped()
        if skipped and not any(snapshot.index.ids for snapshot in dataset.files.snapshots()):
            raise KevuiError(f"No row can be read. {skipped[0]}")
        self._feedback.skipped(skipped)
        counts: Counter[str] = Counter()
        for standing in dataset.standings(self._addresses() if addresses is None else addresses):
            if standing.stored:
                counts.update(cases=1, faulty=any(finding.severity == "error" for finding in standing.case.findings))
                yield standing
        if counts["faulty"]:
            faulty = f"There are errors in {counts['faulty']:,} of the cases"
            self._feedback.warn(
                f"{faulty}, so a question or a gold may be missing or misread. `kevui check` lists them."
            )
        elif not counts["cases"]:
            self._feedback.warn("No case matches." if self._where else "There are no cases: the data is empty.")

    def _find(self, id: str) -> CaseStanding:
        self._dataset.refresh()
        return lookup.only(self._dataset, id, self._split)

    def _case_check(self, options: TokenOptions) -> checking.CaseCheck:
        asks = any_given(options) or any("tokens" in tables_for(its) for its in query.parse(self._where))
        return checking.CaseCheck(self._dataset, self._encoder(options) if asks else None)

    def _encoder(self, options: TokenOptions) -> layouts.Encoder:
        encoder = encoder_for(options, self._dataset.files.layout(), self._feedback)
        self._token_settings = encoder.settings
        return encoder
