"""An audit as tables. Each names the model behind it."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from kevui.analysis.frames import exactly
from kevui.analysis.metrics import NAMES
from kevui.decision import Json, term
from kevui.workspace.audit.result import AuditResult
from kevui.workspace.query.syntax import REF
from kevui.workspace.sheets import INTERVAL, Row, Sheet


class _Table(NamedTuple):
    """A sheet whose rows are made only as far as they are wanted."""

    name: str
    title: str
    columns: Sequence[str]
    rows: Iterable[Row]
    total: int
    query: str | None = None


class _Side(NamedTuple):
    """A column of metrics."""

    name: str
    figures: dict[str, Json]
    scored: str
    """The query for the decisions that its means are taken over."""
    missed: str
    """The query that a click on its accuracy runs."""

    def query(self, metric: str) -> str:
        return {"accuracy": self.missed, "score_error": f"{self.scored} type:score"}.get(metric, self.scored)


def of(audit: AuditResult, most: int | None, *, by_key: bool = True) -> list[Sheet]:
    """The tables that are not empty, each cut to `most` rows."""
    keys = [_keys(audit, None), _confused(audit, None)] if by_key else []
    compared = [*_compared(audit), _listed(audit, "parted", "Where the models part")]
    tables = [_metrics(audit), _suspects(audit), _twins(audit), *keys, _slices(audit), *compared, _skipped(audit)]
    return _sheets(tables, most)


def of_comparison(audit: AuditResult, most: int) -> list[Sheet]:
    return _sheets([_metrics(audit), *_compared(audit)], most)


def of_question(audit: AuditResult, question: str, most: int) -> list[Sheet]:
    return _sheets([_keys(audit, question), _confused(audit, question)], most)


def _sheets(tables: Iterable[_Table], most: int | None) -> list[Sheet]:
    return [Sheet(*its[:3], list(islice(its.rows, most)), its.total, its.query) for its in tables if its.total]


def _metrics(audit: AuditResult) -> _Table:
    metrics, first = audit.metrics, audit.model or ""
    sides = [_Side(first, metrics["overall"], "is:scored", "is:mispredicted")]
    if metrics.get("corrected"):
        before = metrics["before"]["overall"]
        sides.append(_Side(f"{first} before corrections", before, "is:scored-before", "is:mispredicted-before"))
    if "second" in metrics:
        second = audit.names[1]
        sides.append(_Side(second, metrics["second"]["overall"], "is:second-scored", "is:second-mispredicted"))
        difference = " less ".join(reversed(audit.plain_names[:2]))
        sides.append(_Side(difference, metrics["paired"], "is:scored is:second-scored", "is:parted"))
    measured = [side for side in sides if side.figures["decisions"]]

    def row(name: str) -> Row:
        cells = ((side.figures.get(name), side.figures["intervals"].get(name)) for side in sides)
        queries = (side.query(name) for side in sides for _ in ("figure", "interval"))
        return Row([name, *(cell for both in cells for cell in both)], measured[0].query(name), [None, *queries])

    rows = [row(name) for name in ("decisions", *NAMES) if any(its.figures.get(name) is not None for its in measured)]
    columns = ["metric", *(column for side in sides for column in (side.name, INTERVAL))]
    return _Table("metrics", "Metrics", columns, rows, len(rows))


def _suspects(audit: AuditResult) -> _Table:
    columns = ("case", "split", "question", "score", "reason")
    rows = (Row([its[name] for name in columns], _decision(at, its["question"])) for at, its in audit.placed_suspects())
    title = f"Most suspect first · {audit.evidence}"
    return _Table("suspects", title, columns, rows, int((~audit.decisions["settled"]).sum()))


def _twins(audit: AuditResult) -> _Table:
    rows = (Row([f.code, f.case, f.twin, f.message], _cases(later, earlier)) for later, earlier, f, *_ in audit.pairs)
    return _Table("twins", "Leaks and duplicates", ("finding", "case", "twin", "message"), rows, len(audit.pairs))


def _keys(audit: AuditResult, question: str | None) -> _Table:
    """A click on a precision or a recall lists the mispredicted decisions that lower it."""

    def row(its: dict[str, Json]) -> Row:
        asked = exactly("question", its["question"])
        wanted, given = (f"{asked} {exactly(field, its['key'])}" for field in ("gold.top", "model.top"))
        cells = [its[name] for name in ("question", "name", "decisions", "predicted", "precision", "recall")]
        queries: list[str | None] = [None, None, f"{wanted} is:scored", f"{given} is:scored"]
        queries += f"{given} is:mispredicted", f"{wanted} is:mispredicted"
        return Row(cells[start:], queries[2], queries[start:])

    start = 0 if question is None else 1
    found = [its for its in audit.metrics.get("keys", ()) if question in (None, its["question"])]
    columns = ("question", "key", "decisions", "predicted", "precision", "recall")[start:]
    return _Table("keys", f"Keys, lowest recall first · {audit.model}", columns, map(row, found), len(found))


def _confused(audit: AuditResult, question: str | None) -> _Table:
    start = 0 if question is None else 1
    found = [cells for cells in audit.confused.to_numpy().tolist() if question in (None, cells[0])]
    rows = (
        Row([asked, audit.key_name(asked, gold), audit.key_name(asked, predicted), count][start:], query)
        for asked, gold, predicted, count, query in found
    )
    columns = ("question", "gold", "predicted", "decisions")[start:]
    return _Table("confused", f"Most confused pairs · {audit.model}", columns, rows, len(found))


def _slices(audit: AuditResult) -> _Table:
    slices = audit.frames["slices"]
    cells = slices.astype(object).where(slices.notna(), None).to_numpy().tolist()
    rows = (Row(values, query) for *values, query in cells)
    return _Table("slices", f"Slices, worst first · {audit.model}", list(slices)[:-1], rows, len(slices))


def _compared(audit: AuditResult) -> list[_Table]:
    if not audit.metrics.get("paired", {}).get("decisions"):
        return []
    first, second = audit.names[:2]
    mended = _listed(audit, "mended", f"Mended: {first} is wrong, and {second} is right")
    return [_compared_keys(audit), mended, _listed(audit, "broken", f"Broken: {first} is right, and {second} is wrong")]


def _compared_keys(audit: AuditResult) -> _Table:
    """A click on a precision or a recall lists that model's misses that lower it."""
    sides = [
        {(its["question"], its["key"]): its for its in metrics["keys"]}
        for metrics in (audit.metrics, audit.metrics["second"])
    ]
    known = sides[1] | sides[0]

    def both(place: tuple[str, str], figure: str) -> list[Json]:
        return [side.get(place, {}).get(figure) for side in sides]

    def gain(place: tuple[str, str]) -> float:
        first, second = both(place, "recall")
        return float((second or 0) - (first or 0))

    def row(place: tuple[str, str]) -> Row:
        (question, key), its = place, known[place]
        terms = [("gold.top", "scored"), ("model.top", "mispredicted"), ("second.top", "second-mispredicted")]
        terms += ("gold.top", "mispredicted"), ("second.gold", "second-mispredicted")
        queries = [f"{exactly('question', question)} {exactly(field, key)} is:{state}" for field, state in terms]
        cells = [question, its["name"], its["decisions"], *both(place, "precision"), *both(place, "recall")]
        return Row(cells, queries[0], [None, None, *queries])

    figures = (f"{figure} · {name}" for figure in ("precision", "recall") for name in audit.names[:2])
    columns, title = ("question", "key", "decisions", *figures), "Keys side by side, the most recall lost first"
    return _Table("compared-keys", title, columns, map(row, sorted(known, key=gain)), len(known))


def _listed(audit: AuditResult, name: str, title: str) -> _Table:
    """The decisions that `is:` finds by this name, with both models' answers."""

    def row(address: Sequence[str], its: dict[str, Json]) -> Row:
        keys = (audit.key_name(its["question"], its[side]) for side in ("gold", "first", "second"))
        return Row([its["case"], its["split"], its["question"], *keys], _decision(address, its["question"]))

    listed = audit.metrics.get(name, ())
    places = audit.decisions.loc[audit.decisions[name], ["file", "anchor"]].to_numpy().tolist()
    columns = ("case", "split", "question", "gold", *audit.names[:2])
    return _Table(name, title, columns, map(row, places, listed), len(listed), f"is:{name}")


def _skipped(audit: AuditResult) -> _Table:
    sides = zip(("model", "second"), audit.names, (audit.metrics, audit.metrics.get("second", {})), strict=False)
    rows = [
        Row((name, why, count), exactly(f"{side}.skipped", why))
        for side, name, its in sides
        for why, count in its["skipped"]["reasons"].items()
    ]
    return _Table("skipped", "Skipped decisions", ("model", "why", "decisions"), rows, len(rows))


def _decision(address: Sequence[str], question: str) -> str:
    return f"{_cases(address)} {exactly('question', question)}"


def _cases(*addresses: Sequence[str]) -> str:
    return term(REF, *map("/".join, addresses))
