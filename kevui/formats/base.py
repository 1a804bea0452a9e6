"""What every row format provides."""

from dataclasses import dataclass
from typing import Final, Protocol

from kevui.decision import Case, Distribution, Json, Question
from kevui.errors import Finding

Row = dict[str, Json]

Place = tuple[str, ...]
"""The keys that lead to a value in a row. They may lead on into a column that is a JSON string."""

REMOVE: Final = object()


@dataclass(frozen=True)
class Edit:
    """Put a value at a place, or take the place away with `REMOVE`."""

    place: Place
    value: Json


@dataclass(frozen=True)
class Trainer:
    """The forms of file that a format's own trainer reads. `check` reports the others."""

    name: str
    comments: bool = False
    gzip: bool = False
    every_row: bool = True
    """False when only the first row with an id counts."""


class Format(Protocol):
    """Turns a row into a case, and a gold into edits. It never sees bytes."""

    @property
    def name(self) -> str: ...

    @property
    def layout(self) -> str:
        """The layout of the format's trainer."""

    def claims(self, row: Row) -> bool:
        """Whether the row has something that only this format has."""

    def trainer(self, row: Row) -> Trainer: ...

    def read(self, row: Row) -> Case:
        """The row's case, with an empty id if it has none. Raises `Unreadable`."""

    def places(self, row: Row, question: Question) -> list[Place]:
        """Every place that `edits` may touch, whatever the gold."""

    def edits(self, row: Row, question: Question, gold: Distribution) -> list[Edit]: ...


class Findings(list[Finding]):
    """The findings of one row, as a reader collects them."""

    def error(self, code: str, message: str, question: str | None = None) -> None:
        self.append(Finding(code, "error", message, question=question))

    def warning(self, code: str, message: str, question: str | None = None) -> None:
        self.append(Finding(code, "warning", message, question=question))
