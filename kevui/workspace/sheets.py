"""The audit's tables, for the screen, the terminal, the report and CSV alike."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from kevui.decision import Json, term

if TYPE_CHECKING:
    from kevui.workspace.audit import Audit

METRICS = ("accuracy", "brier", "kl", "tv", "score_error", "ece", "temperature")

_FORMULA = re.compile(r"[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]|[\t\r\n]")  # noqa: RUF001


@dataclass(frozen=True)
class Row:
    cells: Sequence[Json]
    query: str | None = None
    """Finds the cases that the row is about."""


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
    metrics, slices, pairs = audit.metrics, audit.frames["slices"].drop(columns="query"), audit.repeats.pairs
    slices = slices.astype(object).where(slices.notna(), None)

    def sheet(name: str, title: str, columns: Sequence[str], rows: Iterable[Row], total: int | None = None) -> Sheet:
        listed = list(islice(rows, most))
        return Sheet(name, title, columns, listed, len(listed) if total is None else total)

    def of_case(its: dict[str, Json], names: Sequence[str]) -> Row:
        return Row([its[name] for name in names], f"{term('id', its['case'])} {term('split', its['split'])}")

    doubted, parted = (
        ("case", "split", "question", "score", "reason"),
        ("case", "split", "question", "gold", "first", "second"),
    )
    skipped = [
        (its["model"], why, n)
        for its in (metrics, metrics.get("second", {}))
        for why, n in its.get("skipped", {}).get("reasons", {}).items()
    ]
    twin_rows = (
        Row([f.code, f.case, f.twin, f.message], term("id", f.case or "", f.twin or "")) for f in audit.findings
    )
    sheets = [
        sheet("metrics", "Metrics", *_metrics(metrics)),
        sheet(
            "suspects",
            "Most suspect first",
            doubted,
            (of_case(its, doubted) for its in audit.suspects()),
            int((~audit.decisions["settled"]).sum()),
        ),
        sheet("twins", "Duplicates and leaks", ("finding", "case", "twin", "message"), twin_rows, len(pairs)),
        sheet(
            "slices",
            "Slices, worst first",
            list(slices),
            (Row(row, term(*row[:2])) for row in slices.to_numpy().tolist()),
            len(slices),
        ),
        sheet(
            "parted",
            "Where the models part",
            parted,
            (of_case(its, parted) for its in metrics.get("parted", ())),
            len(metrics.get("parted", ())),
        ),
        sheet(
            "skipped",
            "Skipped decisions",
            ("model", "why", "decisions"),
            (Row(row, "is:unlabelled" if row[1] == "no gold" else "is:unscored") for row in skipped),
        ),
    ]
    return [sheet for sheet in sheets if sheet.rows]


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
    queries = {"decisions": "model.confidence>=0", "score_error": "type:score"}
    rows = [
        Row(
            [name, *(cell for side in sides.values() for cell in cells(side, name))],
            queries.get(name, "is:mispredicted"),
        )
        for name in names
    ]
    return ["metric", *(column for name in sides for column in (name, "95% interval"))], rows


def headlines(audit: "Audit") -> list[tuple[str, str, str]]:
    """The few figures to read first, each with its query."""
    overall, frame = audit.metrics["overall"], audit.decisions
    codes = Counter(finding.code for finding in audit.findings)
    scored = overall["decisions"]
    lines = [
        ("labelled decisions", len(frame), "gold.weight>0"),
        ("accuracy" + f" on {scored:,} of them" * (scored < len(frame)), overall.get("accuracy"), "is:mispredicted"),
        ("more likely wrong than right", int(frame["suspect"].sum()), "is:suspect"),
        ("exact or near duplicates", codes["duplicate"] + codes["near-duplicate"], "has:duplicate,near-duplicate"),
        ("with conflicting gold", codes["conflicting-gold"], "has:conflicting-gold"),
        ("leaks", codes["leak"], "has:leak"),
    ]
    return [(name, shown(value), query) for name, value, query in lines if value is not None]
