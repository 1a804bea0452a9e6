"""What every row format provides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Final, Protocol

from kevui.decision import Case, Distribution, Json, Question
from kevui.errors import Finding
from kevui.formats.reasking import Reasking

Row = dict[str, Json]

Place = tuple[str, ...]
"""The keys that lead to a value in a row. They may lead on into a column that is a JSON string."""

Lose = Callable[[str], None]
"""Takes the code, from `losses.LOSSES`, of something that a new row cannot carry."""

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
    style: str | None = None
    """Where a format has styles that no one trainer reads together: this row's, if it shows."""
    comments: bool = False
    gzip: bool = False
    every_row: bool = True
    """False when only the first row with an id counts."""
    also_reads: str | None = None
    """Another style, whose rows may stand among these."""
    readers: str = ""
    """Where a format has several programs: which of them take this style, and how to get the others'."""


class Format(Protocol):
    """Turns a row into a case, and a gold into edits. It never sees bytes."""

    name: ClassVar[str]
    layout: ClassVar[str]
    """The layout of the format's trainer."""
    joins_rows: ClassVar[bool] = False
    """Whether rows with one id and one state are the questions of one case."""
    has_one_question: ClassVar[bool] = False
    """Whether a row can hold no second question."""
    has_option_keys: ClassVar[bool] = True
    """False where an option is known only by its place in a list."""
    index_places: ClassVar[tuple[Place, ...]] = ()
    """Those of its `places` that hold an option's place in the list, and not its key."""

    def claims(self, row: Row) -> bool:
        """Whether the row has something that only this format has."""

    def trainer(self, row: Row) -> Trainer: ...

    def read(self, row: Row) -> Case:
        """The row's case, with an empty id if it has none. Raises `Unreadable`."""

    def places(self, row: Row, question: Question) -> list[Place]:
        """Every place that `edits` may touch, whatever the gold."""

    def edits(self, row: Row, question: Question, gold: Distribution) -> list[Edit]: ...

    def rows(self, case: Case, lose: Lose) -> list[Row]:
        """New rows for a case from any format. Its id may be empty."""

    def styled(self, style: str | None) -> "Format":
        """The format for a file of this style, which a row that shows no style then follows."""
        return self

    def question_place(self, row: Row, name: str) -> Place:
        return ("questions", name)

    def question_edits(self, row: Row, fields: Row, change: Reasking) -> list[Edit]:
        """What an edit changes in a question, its gold aside. `fields` is what lies at the `question_place`."""
        place = self.question_place(row, change.old.id)
        return [Edit((*place, name), value) for name, value in change.typed_fields(fields)]

    def written_question(self, question: Question) -> Json:
        """What goes to the `question_place` of a question that is added."""
        return question.typed()

    def state_edits(self, row: Row, state: Json) -> list[Edit]:
        return [Edit(("state",), state)]


class Findings(list[Finding]):
    """The findings of one row, as a reader collects them."""

    def error(self, code: str, message: str, question: str | None = None) -> None:
        self.append(Finding(code, "error", message, question=question))

    def warning(self, code: str, message: str, question: str | None = None) -> None:
        self.append(Finding(code, "warning", message, question=question))

    def distinct(self) -> tuple[Finding, ...]:
        return tuple(dict.fromkeys(self))
