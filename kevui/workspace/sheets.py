"""The audit's tables, for the screen, the terminal, the report and CSV alike."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from kevui.decision import Json, term
from kevui.workspace.query.syntax import REF

if TYPE_CHECKING:
    from kevui.workspace.audit import Audit

METRICS = ("accuracy", "brier", "kl", "tv", "score_error", "ece", "temperature")

_COUNTED = {
    "before corrections": ("is:scored-before", "is:mispredicted-before"),
    "second model": ("is:second-scored", "is:second-mispredicted"),
    "second less first": ("is:scored is:second-scored", "is:parted"),
}
"""For a column of metrics: the decisions that its means are taken over, and those behind its accuracy."""
_FORMULA = re.compile(r"[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]|[\t\r\n]")  # noqa: RUF001


@dataclass(frozen=True)
class Row:
    cells: Sequence[Json]
    query: str | None = None
    """Finds exactly the decisions that the row is about."""
    cell_queries: Sequence[str | None] = ()
    """The same for each cell, where they count different decisions."""


@dataclass(frozen=True)
class Sheet:
    name: str
    title: str
    columns: Sequence[str]
    rows: list[Row]
    total: int
    """How many rows there are, of which `rows` may be the first."""

    def csv(self) -> str:
        return "".join(csv_lines(self.columns, (row.cells for row in self.rows)))


def csv_lines(columns: Sequence[str], rows: Iterable[Sequence[Json]]) -> Iterator[str]:
    """A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe."""
    for cells in (columns, *rows):
        line = io.StringIO()
        safe = (f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in cells)
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(safe)
        yield line.getvalue().encode(errors="backslashreplace").decode()


def shown(cell: Json) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}"
    return "–" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)  # noqa: RUF001


def of(audit: "Audit", most: int | None) -> list[Sheet]:
    """Those that have rows, each with at most `most`."""
    from kevui.analysis.frames import exactly

    metrics, slices, pairs = audit.metrics, audit.frames["slices"], audit.repeats.pairs
    slices = slices.astype(object).where(slices.notna(), None)

    def sheet(name: str, title: str, columns: Sequence[str], rows: Iterable[Row], total: int | None = None) -> Sheet:
        listed = list(islice(rows, most))
        return Sheet(name, title, columns, listed, len(listed) if total is None else total)

    def of_decision(address: Sequence[str], its: dict[str, Json], names: Sequence[str]) -> Row:
        return Row([its[name] for name in names], f"{_rows(address)} {exactly('question', its['question'])}")

    doubted, parted = (
        ("case", "split", "question", "score", "reason"),
        ("case", "split", "question", "gold", "first", "second"),
    )
    skipped = [
        Row((its["model"], why, n), exactly(f"{side}.skipped", why))
        for side, its in (("model", metrics), ("second", metrics.get("second", {})))
        for why, n in its.get("skipped", {}).get("reasons", {}).items()
    ]
    twin_rows = (Row([f.code, f.case, f.twin, f.message], _rows(later, earlier)) for later, earlier, f, _ in pairs)
    parted_places = audit.decisions.loc[audit.decisions["parted"], ["file", "anchor"]].to_numpy().tolist()
    sheets = [
        sheet("metrics", "Metrics", *_metrics(metrics)),
        sheet(
            "suspects",
            "Most suspect first",
            doubted,
            (of_decision(address, its, doubted) for address, its in audit.placed_suspects()),
            int((~audit.decisions["settled"]).sum()),
        ),
        sheet("twins", "Duplicates and leaks", ("finding", "case", "twin", "message"), twin_rows, len(pairs)),
        sheet(
            "slices",
            "Slices, worst first",
            list(slices)[:-1],
            (Row(cells, query) for *cells, query in slices.to_numpy().tolist()),
            len(slices),
        ),
        sheet(
            "parted",
            "Where the models part",
            parted,
            (of_decision(at, its, parted) for at, its in zip(parted_places, metrics.get("parted", ()), strict=True)),
            len(metrics.get("parted", ())),
        ),
        sheet("skipped", "Skipped decisions", ("model", "why", "decisions"), skipped),
    ]
    return [sheet for sheet in sheets if sheet.rows]


def _rows(*addresses: Sequence[str]) -> str:
    return term(REF, *map("/".join, addresses))


def _metrics(metrics: dict[str, Json]) -> tuple[list[str], list[Row]]:
    sides = {"now" if metrics.get("corrected") else "value": metrics["overall"]}
    if metrics.get("corrected"):
        sides["before corrections"] = metrics["before"]["overall"]
    if "second" in metrics:
        sides |= {"second model": metrics["second"]["overall"], "second less first": metrics["paired"]}

    def cells(side: dict[str, Json], name: str) -> list[Json]:
        interval = side.get("intervals", {}).get(name)
        return [side.get(name), interval and f"{interval[0]:.3f} to {interval[1]:.3f}"]

    names = [
        name
        for name in ("decisions", *METRICS)
        if metrics["overall"].get(name) is not None and metrics["overall"]["decisions"]
    ]

    def query(side: str, name: str) -> str:
        scored, missed = _COUNTED.get(side, ("is:scored", "is:mispredicted"))
        return {"accuracy": missed, "score_error": f"{scored} type:score"}.get(name, scored)

    rows = [
        Row(
            [name, *(cell for side in sides.values() for cell in cells(side, name))],
            query("now", name),
            [None, *(query(side, name) for side in sides for _ in ("value", "interval"))],
        )
        for name in names
    ]
    return ["metric", *(column for name in sides for column in (name, "95% interval"))], rows


def headlines(audit: "Audit") -> list[tuple[str, str, str]]:
    """The few figures to read first, each with the query that finds what it counts."""
    overall, frame = audit.metrics["overall"], audit.decisions
    among = f" on {overall['decisions']:,} of them" if overall["decisions"] < len(frame) else ""
    lines = [
        ("labelled decisions", len(frame), "gold.weight>0"),
        (f"accuracy{among} · {frame['mispredicted'].sum():,} missed", overall.get("accuracy"), "is:mispredicted"),
        ("more likely wrong than right", int(frame["suspect"].sum()), "is:suspect"),
        ("where the models part", int(frame["parted"].sum()) if len(audit.models) > 1 else None, "is:parted"),
        _twins(audit, "case", "with a duplicate", "duplicate", "near-duplicate"),
        _twins(audit, "decision", "with conflicting gold", "conflicting-gold"),
        _twins(audit, "case", "in a leak", "leak"),
    ]
    return [(name, shown(value), query) for name, value, query in lines if value is not None]


def _twins(audit: "Audit", unit: str, fault: str, *codes: str) -> tuple[str, int, str]:
    """The figure is of what lies in the scope, which may be one side of a pair or both."""
    decisions, pairs = audit.twinned(*codes), sum(finding.code in codes for finding in audit.findings)
    count = len(decisions if unit == "decision" else {address for address, _ in decisions})
    name = f"{_noun(count, unit)} {fault}"
    return f"{name} · {pairs:,} {_noun(pairs, 'pair')}" if pairs else name, count, term("has", *codes)


def _noun(count: int, singular: str) -> str:
    return singular if count == 1 else f"{singular}s"
