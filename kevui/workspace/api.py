"""The Python API. Each command of the command line is one method here."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypedDict, Unpack

from kevui import formats, layouts, models
from kevui.decision import Case, Json
from kevui.errors import Finding, KevuiError
from kevui.layouts.base import Settings
from kevui.models.base import Prediction
from kevui.models.cache import CachedModel
from kevui.storage import sources
from kevui.storage.standing import CaseStanding
from kevui.workspace import actions, checking, query, saving, undo
from kevui.workspace.dataset import Dataset
from kevui.workspace.reporter import Reporter


class TokenOptions(TypedDict, total=False):
    """How to make tokens. What is left out comes from the model, else from the layout."""

    model: str | None
    layout: str | None
    tokenizer: str | None
    max_length: int | None
    head_length: int | None
    state_length: int | None
    truncate: Literal["error", "right"] | None
    view: Literal["served", "trained"] | None
    template: str | None


@dataclass(frozen=True)
class Tokens:
    """One decision's token ids, or why its layout turns it down."""

    case: str
    question: str
    ids: list[int] | None = None
    markers: list[int] | None = None
    decide: int | None = None
    error: str | None = None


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
        reporter: Reporter | None = None,
    ) -> None:
        query.parse(where)
        self._path, self._where, self._format = path, where, format and formats.named(format).name
        self._author, self._reporter = author or actions.default_author(), reporter or Reporter()
        self._dataset = self._open(read_only=True)
        self._split = self._dataset.split_named(split) if split else None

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
            gold = actions.gold_from(actions.question_named(standing, question), value)
            if not gold.is_hard and not standing.case.holds_soft_gold:
                self._reporter.warn(
                    "This row holds one label. A save writes the top option; the journal keeps the rest."
                )
            entry = replace(actions.correction(self._author, standing, question, gold), note=note or None)
            return dataset.record(self._author, [[entry]])[0].to_json()

    def save(self) -> saving.SaveReport:
        """Write the pending corrections into the split files. Those in conflict are reported instead."""
        dataset = self._writable()
        chosen = set(query.select(dataset, self._where, self._split)) if self._where else None

        def is_chosen(case: CaseStanding) -> bool:
            return self._split in (None, case.case.split) and (chosen is None or case.address in chosen)

        return saving.save(dataset, self._author, is_chosen)

    def history(self) -> list[dict[str, Json]]:
        """The journal's entries, oldest first. One that is taken back has `undone`."""
        dataset = self._dataset
        dataset.refresh()
        ledger = dataset.ledger
        chosen = set(query.select(dataset, self._where, self._split) if self._where else dataset.named())
        entries = (e for e in ledger.in_order() if ledger.address_of(e) in chosen and self._split in (None, e.split))
        return [entry.to_json() | ({"undone": True} if ledger.is_undone(entry) else {}) for entry in entries]

    def undo(self, entry: str | None = None) -> list[dict[str, Json]]:
        """Take back the author's last action, or the one that has an entry with this id."""
        return [made.to_json() for made in undo.undo(self._writable(), self._author, entry, self._split)]

    def redo(self) -> list[dict[str, Json]]:
        return [made.to_json() for made in undo.redo(self._writable(), self._author, self._split)]

    def encode(self, **options: Unpack[TokenOptions]) -> Iterator[Tokens]:
        encoder = self._encoder(options)
        for case in self.cases():
            for question in case.questions:
                encoding = encoder.encode(case, question)
                if encoding.refusal:
                    yield Tokens(case.id, question, error=encoding.refusal)
                else:
                    yield Tokens(case.id, question, encoding.ids, encoding.markers, encoding.decide)
            yield from (Tokens(case.id, question, error=error) for question, error in _malformed(case))

    def predict(
        self, model: str | None = None, *, exact: bool = False, cache: bool = True, template: str | None = None
    ) -> Iterator[Prediction]:
        """With no `model`, the default or else its stand-in. `exact` computes in fp32."""
        loaded = models.load(model, self._reporter.model_event, exact=exact, chosen=Settings(template=template))
        self._reporter.tell(f"Predicting with {loaded.info.name} on {loaded.info.device}, in {loaded.info.precision}.")
        loaded = CachedModel(loaded) if cache else loaded
        for case in self.cases():
            yield from loaded.predict(case, list(case.questions))
            yield from (Prediction(case.id, question, error=error) for question, error in _malformed(case))

    def check(self, **options: Unpack[TokenOptions]) -> list[Finding]:
        """What a trainer would crash on, drop or misread. With any of the options, what its tokens lose too."""
        encoder = self._encoder(options) if any(value is not None for value in options.values()) else None
        cases = self._dataset.standings(query.select(self._dataset, self._where, self._split))
        of_files = checking.file_findings(self._dataset, self._split)
        return [*of_files, *checking.case_findings(self._dataset, cases, encoder)]

    def _open(self, read_only: bool) -> Dataset:
        dataset = Dataset(sources.locate(self._path, read_only=read_only), self._format)
        for note in dataset.source.notes:
            self._reporter.warn(note)
        return dataset

    def _writable(self) -> Dataset:
        """Only now is a working copy made of what cannot be written."""
        if not self._dataset.source.is_writable:
            self._dataset = self._open(read_only=False)
        return self._dataset

    def _selected(self) -> Iterator[CaseStanding]:
        dataset = self._dataset
        dataset.refresh()
        self._reporter.skipped(dataset.skipped())
        for standing in dataset.standings(query.select(dataset, self._where, self._split)):
            if standing.stored:
                yield standing

    def _find(self, id: str) -> CaseStanding:
        dataset = self._dataset
        dataset.refresh()
        found = list(dataset.standings(dataset.find(id, self._split)))
        if not found:
            scope = f"The split {self._split}" if self._split else str(self._path)
            raise KevuiError(f"{scope} has no case `{id}`. `kevui cases` lists their ids.")
        if len(found) > 1:
            splits = list(dict.fromkeys(case.case.split for case in found))
            if len(splits) > 1:
                raise KevuiError(f"The case `{id}` is in {' and '.join(splits)}. Choose one with --split.")
            raise KevuiError(f"The case `{id}` is in {' and '.join(c.address.file for c in found)}. Name one file.")
        return found[0]

    def _encoder(self, options: TokenOptions) -> layouts.Encoder:
        given = options.copy()
        model = given.pop("model", None)
        chosen = Settings(**given)  # type: ignore[misc]
        of_model = models.settings_of(model) if model else None
        encoder = layouts.Encoder(layouts.completed(chosen, of_model, self._dataset.layout()))
        for name, value in given.items():
            if value is not None and name not in ("layout", "tokenizer", *encoder.layout.adjustable):
                self._reporter.warn(
                    f"The {name.replace('_', ' ')} has no effect on the {encoder.settings.layout} layout."
                )
        for notice in encoder.notices:
            self._reporter.warn(notice)
        return encoder


def _malformed(case: Case) -> Iterator[tuple[str, str]]:
    """The questions that could not be read, each with the reason."""
    for finding in case.findings:
        if (
            finding.question is not None
            and finding.question not in case.questions
            and finding.code != "unknown-question"
        ):
            yield finding.question, finding.message
