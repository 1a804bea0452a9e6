"""The cases that one person works on. Commands, the Python API and the app all find and change cases through it."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from kevui import layouts
from kevui.analysis import twins
from kevui.decision import Distribution
from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.process.steps import finished
from kevui.storage import sources
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address, Entry
from kevui.storage.tables.settings import TableSettings
from kevui.workspace.audit import top_answers, twin_pairs
from kevui.workspace.audit.contenders import Contender
from kevui.workspace.changes import actions, bulk, dismissing, saving, undo
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.outlook import Outlook
from kevui.workspace.dataset.sight import FULL, Sight
from kevui.workspace.edits import asking_for, editing
from kevui.workspace.edits.editing import Preview
from kevui.workspace.edits.scope import Scope
from kevui.workspace.edits.twin_previews import Twins
from kevui.workspace.feedback import Feedback
from kevui.workspace.query import Query, nearness, parse, select
from kevui.workspace.query.fields import Table, tables_for
from kevui.workspace.query.syntax import runs_in
from kevui.workspace.query_models import QueryModels
from kevui.workspace.rows import adding, purging, splitting
from kevui.workspace.rows.planned import Planned
from kevui.workspace.tokens.survey import Survey, survey

if TYPE_CHECKING:
    from kevui.workspace.audit.gathering import Audit


def open_dataset(
    path: str | os.PathLike[str], format: str | None, table: TableSettings, feedback: Feedback, *, read_only: bool
) -> Dataset:
    """Unless `read_only`, data that cannot be written is opened as a working copy."""
    source = sources.locate(path, read_only=read_only, chosen=table, progress=feedback.progress("downloading"))
    dataset = Dataset(source, format)
    for note in dataset.source.notes:
        feedback.warn(note)
    return dataset


def asks_about_tokens(where: str) -> bool:
    return any("tokens" in tables_for(term) for term in parse(where))


@dataclass
class Selection:
    """What `split` and `where` select. By default the author is an owner, who sees and may change everything."""

    dataset: Dataset
    author: str
    split: str | None = None
    where: str = ""
    is_owner: bool = True
    outlook: Outlook | None = None
    settings: Settings = field(default_factory=Settings)
    """For a query about tokens. What they leave open goes by the format's layout."""
    feedback: Feedback = field(default_factory=Feedback)
    models: QueryModels = field(default_factory=QueryModels)
    rank: nearness.Rank = nearness.no_ranking
    """For a search by meaning."""
    _last_audit: "tuple[Hashable, Audit] | None" = field(default=None, init=False)

    @property
    def sight(self) -> Sight:
        return self.outlook.sight if self.outlook else FULL

    def query(self) -> Query:
        self._check_models()
        return Query(self.dataset, self.where, self.split, self._facts, self.outlook, self.rank)

    def addresses(self) -> Iterator[Address]:
        return self.query().addresses()

    def standings(self, addresses: Iterable[Address] | None = None) -> Iterator[CaseStanding]:
        """The selected cases, with a warning about any that cannot be read in full."""
        dataset = self.dataset
        dataset.refresh()
        skipped = dataset.skipped()
        if skipped and not any(snapshot.index.ids for snapshot in dataset.files.snapshots()):
            raise KevuiError(f"No row can be read. {skipped[0]}")
        self.feedback.skipped(skipped)
        counts: Counter[str] = Counter()
        for standing in dataset.standings(self.addresses() if addresses is None else addresses):
            if standing.stored:
                counts.update(cases=1, faulty=any(finding.severity == "error" for finding in standing.case.findings))
                yield standing
        if counts["faulty"]:
            faulty = f"There are errors in {counts['faulty']:,} of the cases"
            self.feedback.warn(
                f"{faulty}, so a question or a gold may be missing or misread. `kevui check` lists them."
            )
        elif not counts["cases"]:
            self.feedback.warn("No case matches." if self.where else "There are no cases: the data is empty.")

    def plan_relabelling(
        self, question: str, value: actions.Value, note: str | None, listed: Sequence[Address] | None = None
    ) -> bulk.Plan:
        def choose(case: CaseStanding, name: str) -> Distribution:
            if self.sight.hides(case, name):
                raise KevuiError("A decision that awaits your independent answer cannot be corrected. Answer it first.")
            if case.decisions[name].status == "conflict" and not self.is_owner:
                raise KevuiError("A conflict is for an owner to settle.")
            return actions.gold_from(case.case.questions[name], value)

        return bulk.plan(self.dataset, self.author, self.query(), question, choose, note, listed=listed)

    def plan_reapplying(self) -> bulk.Plan:
        return bulk.plan_reapplying(self.dataset, self.author, self._choice())

    def apply(self, plan: bulk.Plan) -> None:
        if entries := [*plan.entries, *plan.confirmations]:
            self.dataset.record(self.author, [entries])

    def scope(self) -> Scope:
        self.dataset.refresh()
        return Scope.of(self.dataset, self.addresses() if self.where or self.split else None)

    def preview_edit(self, action: str, arguments: Sequence[asking_for.Argument], option: str | None = None) -> Preview:
        self._require_owner()
        if action in asking_for.NEED_A_QUERY and not self.where.strip():
            raise KevuiError(f"Say which cases to {action}, with --where.")
        return asking_for.preview(self.dataset, self.scope, self.twins(), action, arguments, option)

    def twins(self) -> Twins:
        """They are looked for only if an edit asks."""
        found = cache(self.repeats)
        sought = (code for its in parse(self.where) if its.field == "has" and not its.negated for code in its.values)
        return Twins(lambda *codes: found().groups(*codes), [code for code in sought if code in twins.CODES])

    def dismiss(self, pairs: Iterable[tuple[Address, Address]], note: str | None = None) -> list[Entry]:
        if not self.is_owner:
            raise KevuiError("Only an owner can dismiss a near-duplicate.")
        return dismissing.dismiss(self.dataset, self.author, pairs, note)

    def plan_split(self, validation: float | None, test: float | None, by: str | None, seed: int) -> Planned:
        self._require_owner()
        self.dataset.refresh()
        chosen = list(self.addresses()) if self.where or self.split else None
        return splitting.plan(self.dataset, chosen, validation, test, by, seed)

    def plan_adding(self, file: str | os.PathLike[str], split: str | None) -> Planned:
        self._require_owner()
        self.dataset.refresh()
        return adding.plan(self.dataset, file, split or self.split, list(self.addresses()) if self.where else None)

    def plan_purge(self) -> purging.Purge:
        self._require_owner()
        return purging.plan(self.dataset)

    def edit(self, preview: Preview, note: str | None = None) -> Entry:
        self._require_owner()
        return editing.record(self.dataset, self.author, preview.edit, note)

    def undo(self, entry: str | None, *, only: bool) -> list[Entry]:
        if only and entry is None:
            raise KevuiError("Name the entry that is to be undone alone. `kevui history` lists their ids.")
        return undo.undo(self.dataset, self.author, entry, self.split, only=only, guard=self._check_undo)

    def redo(self) -> list[Entry]:
        return undo.redo(self.dataset, self.author, self.split, guard=self._check_undo)

    def save(self) -> saving.SaveReport:
        return saving.save(self.dataset, self.author, self._choice())

    def _require_owner(self) -> None:
        if not self.is_owner:
            raise KevuiError("Only an owner can edit questions and rows.")

    def _choice(self) -> saving.Choice:
        """Unlike a query, this also takes in the cases that have left their file."""
        chosen = set(self.addresses()) if self.where else None
        return lambda case: self.split in (None, case.case.split) and (chosen is None or case.address in chosen)

    def _check_undo(self, done: list[Entry]) -> None:
        if any(entry.edit for entry in done):
            self._require_owner()
        if not (self.is_owner or all((entry.by or entry.author) == self.author for entry in done)):
            raise KevuiError("Only an owner can undo what someone else did.")
        if self.sight == FULL:
            return
        # To undo or redo a correction is to change a gold, and the reply would tell how that gold stands.
        rulings = [its for its in done if its.kind in ("correction", "confirmation") and its.question is not None]
        cases = self.dataset.standings(map(self.dataset.ledger.address_of, rulings))
        if any(self.sight.hides(case, entry.question) for case, entry in zip(cases, rulings, strict=True)):
            raise KevuiError("That action is about a gold that is now hidden from you. An owner can undo or redo it.")

    def _facts(self, table: Table) -> Any:
        """The app overrides the methods below, to use its own models, work in the background and remember it."""
        if table == "tokens":
            return self._survey().facts
        if table == "twins":
            return self.repeats().facts
        if runs := runs_in(parse(self.where)):
            return self._facts_of_runs(tuple(self.dataset.runs.read(name).id for name in runs), table)
        if table == "tops":
            return self._top_answers()
        return self._audit().skips if table == "skips" else self._audit().decisions

    def _facts_of_runs(self, ids: tuple[str, ...], table: Table) -> Any:
        from kevui.workspace.audit import comparing

        return finished(comparing.facts(self.dataset, self.sight, ids, self.split, table))

    def _survey(self) -> Survey:
        settings = self.settings
        if not settings.layout:
            settings = layouts.completed(settings, None, self.dataset.files.layout())
        return finished(survey(self.dataset, self.split, settings))

    def repeats(self) -> twin_pairs.Repeats:
        return finished(twin_pairs.repeats(self.dataset))

    def _check_models(self) -> None:
        self.models.check(parse(self.where))

    def _top_answers(self) -> Any:
        """A model may be slow, so it is asked only about the cases that the plain terms leave."""
        plain = (its.source[0] for its in parse(self.where) if not (tables_for(its) or nearness.name_of(its)))
        chosen = list(select(self.dataset, " ".join(plain), self.split))
        models = [its.predict for its in self.models.loaded(self.dataset, self.feedback)]
        return finished(top_answers.table(self.dataset, chosen, models), self.feedback.progress("auditing"))

    def _audit(self) -> "Audit":
        from kevui.workspace.audit import gathering

        dataset = self.dataset
        version = dataset, dataset.version(), len(dataset.ledger.entries)
        if self._last_audit is None or self._last_audit[0] != version:
            models = [Contender.of(its.info, its.predict) for its in self.models.loaded(dataset, self.feedback)]
            steps = gathering.audit(dataset, select(dataset, "", self.split), models, dataset.scope(self.split))
            self._last_audit = version, finished(steps, self.feedback.progress("auditing"))
        return self._last_audit[1]
