"""Two runs side by side, from the predictions that they stored and today's gold. No model is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from kevui.analysis.frames import exactly
from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.process.steps import Steps
from kevui.storage.files.names import is_held_out, split_name
from kevui.storage.journal.entry import Address
from kevui.workspace import query
from kevui.workspace.audit import contenders, gathering, headlines, tables, top_answers
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.sight import Sight, seen_with
from kevui.workspace.query.fields import Table
from kevui.workspace.query.syntax import RUNS
from kevui.workspace.sheets import Row, Sheet

_ROWS = 300


@dataclass(frozen=True)
class Comparison:
    """Each query in it names the runs and the split, so it opens the same decisions whatever the app has open."""

    names: tuple[str, ...]
    split: str
    splits: list[str]
    """Those on which they could be compared."""
    headlines: list[headlines.Headline]
    """Each run's accuracy, and how many decisions the second mended and broke."""
    warnings: list[str]
    sheets: list[Sheet]
    """`metrics`, `compared-keys`, `mended` and `broken`, less any that is empty."""
    metrics: dict[str, Json]
    """As `kevui eval --json` has them for two models."""


def compare_runs(dataset: Dataset, first: str, second: str, split: str | None = None) -> Steps[Comparison]:
    """By default on test, or on validation if they share no gold there. The app can run this as a job."""
    held_out = sorted(filter(is_held_out, dataset.files.splits()), key=lambda name: split_name(name) != "test")
    for name in [dataset.files.split_named(split)] if split else held_out:
        audit = yield from _audit(dataset, (first, second), [name])
        if audit.metrics["paired"]["decisions"]:
            return _comparison(audit, name, held_out)
    raise KevuiError(
        f"No decision in {split or 'validation or test'} has gold and a stored prediction of both runs. Label some, or"
        " if the cases or questions have changed since, compare with `kevui eval --model run:ID --model run:ID`."
    )


def facts(dataset: Dataset, sight: Sight, names: Sequence[str], split: str | None, table: Table) -> Steps[Any]:
    """For a query with `model.runs`. Runs store predictions for the held-out splits alone, so no other is read."""
    dataset = seen_with(sight, dataset)
    splits = [name for name in dataset.files.splits() if is_held_out(name) and split in (None, name)]
    if table == "tops":
        predictors = [its.predict for its in contenders.of_runs(dataset.runs, names)]
        return (yield from top_answers.table(dataset, _cases(dataset, splits), predictors, sight))
    audit = yield from _audit(dataset, names, splits)
    return audit.skips if table == "skips" else audit.decisions


def _cases(dataset: Dataset, splits: Sequence[str]) -> list[Address]:
    return [address for split in splits for address in query.select(dataset, "", split)]


def _audit(dataset: Dataset, names: Sequence[str], splits: Sequence[str]) -> Steps[gathering.Audit]:
    runs, chosen = contenders.of_runs(dataset.runs, names), _cases(dataset, splits)
    return gathering.audit(dataset, chosen, runs, " and ".join(splits), seeks_twins=False)


def _comparison(audit: gathering.Audit, split: str, splits: list[str]) -> Comparison:
    ids = ",".join(name.partition(":")[2] for name in audit.models)

    def anywhere(query: str | None) -> str | None:
        return query and f"{RUNS}:{ids} {exactly('split', split)} {query}"

    def row(its: Row) -> Row:
        return Row(its.cells, anywhere(its.query), list(map(anywhere, its.cell_queries)))

    sheets = [
        replace(its, rows=list(map(row, its.rows)), query=anywhere(its.query))
        for its in tables.of_comparison(audit, _ROWS)
    ]
    tiles = [its._replace(query=anywhere(its.query)) for its in headlines.of_comparison(audit)]
    warnings = list(audit.cautions)
    if missing := len(audit.decisions) - audit.metrics["paired"]["decisions"]:
        warnings.append(f"{missing:,} labelled decisions are left out, as a run has stored no prediction for them.")
    return Comparison(audit.names, split, splits, tiles, warnings, sheets, audit.metrics)
