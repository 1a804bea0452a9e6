"""Tables, for the screen, the terminal, the report and CSV alike."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from kevui.decision import Json

INTERVAL = "95% interval"
"""A column whose cells are the two ends, for the figure in the column before it."""

_FORMULA = re.compile(r"[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]|[\t\r\n]")  # noqa: RUF001


@dataclass(frozen=True)
class Row:
    cells: Sequence[str | float | Sequence[float] | None]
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
    query: str | None = None
    """Finds the decisions of all its rows."""

    def csv(self) -> str:
        """An interval's ends are numbers, in two columns that are named after its figure."""

        def spread(cells: Sequence[Json]) -> list[Json]:
            named = zip(self.columns, cells, strict=True)
            return [end for name, cell in named for end in ((cell or (None, None)) if name == INTERVAL else (cell,))]

        ends = [(f"{name}: 95% low", f"{name}: 95% high") for name in ("", *self.columns)]
        head = spread([ends[n] if name == INTERVAL else name for n, name in enumerate(self.columns)])
        return "".join(csv_lines(head, (spread(row.cells) for row in self.rows)))


def csv_lines(columns: Sequence[str], rows: Iterable[Sequence[Json]]) -> Iterator[str]:
    """A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe."""
    for cells in (columns, *rows):
        line = io.StringIO()
        safe = (f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in cells)
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(safe)
        yield line.getvalue().encode(errors="backslashreplace").decode()


def shown(cell: Json) -> str:
    if isinstance(cell, list):
        return " to ".join(map(shown, cell))
    if isinstance(cell, float):
        return f"{cell:.3f}"
    return "–" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)  # noqa: RUF001
