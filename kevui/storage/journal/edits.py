"""Edits as the journal has them: changes to questions, to states, and to which rows a split has."""

from typing import Any

import msgspec

from kevui.decision import Json


class RowName(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A case, in terms that an edit can carry over one by one. An anchor hashes them all together."""

    file: str
    id: str
    state: str
    """Its `Case.state_mark`."""
    number: int = 0
    """Which of its copies it is, from 1. It is 0 where the id alone names the case."""
    copies: int = 1
    wordings: int = 0
    """Its `Case.wordings`. They count only where `number` is not 0, and never in a table."""
    shares_state: bool = False
    """Whether the file has this state with other questions too. If not, the state alone finds the case."""

    def but(self, **changes: Any) -> "RowName":
        return msgspec.structs.replace(self, **changes)

    @property
    def keys(self) -> tuple[tuple[object, ...], ...]:
        """Two names are of one case if they have one of these in common."""
        if not self.number:
            return ((self.file, self.id),)
        by_state = (self.file, self.id, self.state, self.number)
        return ((*by_state, self.wordings),) if self.shares_state else ((*by_state, self.wordings), by_state)


class Saw(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What an entry's author had before them, so that the entry can follow its case through later changes."""

    state: str
    asked: dict[str, int] = {}
    """The `Question.wording` of each question that the entry is about. A table's go by their columns alone."""
    wordings: int = 0
    copies: int = 1
    shares_state: bool = False
    edits: tuple[str, ...] = ()
    """The edits that were in force. See `History.short`."""


class Rewording(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What an edit did to one wording of a question. A wording of 0 is none: the question was added or removed."""

    question: str
    old: int
    new: int
    keys: dict[str, str | None] = {}
    """Where each key's weight went, if it did not stay. None if it was dropped."""
    back: dict[str, str] = {}
    """The old key of each new one that differs."""
    changes_gold: bool = False
    """Whether the rows spell their gold otherwise now, if only with one more weight."""
    added: tuple[str, ...] = ()
    """The keys of the options that are new."""


class Effect(msgspec.Struct, frozen=True, omit_defaults=True):
    """What an edit did to the names that entries use. It grows with distinct wordings, not with the rows that ask."""

    questions: tuple[Rewording, ...] = ()
    wordings: tuple[tuple[int, int], ...] = ()
    """Old and new `Case.wordings`."""
    rows: tuple[tuple[RowName, RowName | None], ...] = ()
    """The cases whose names changed in any other way. None if one was dropped."""


class Base(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="action"):
    files: tuple[str, ...] = ()
    """Those that it may change."""
    rows: tuple[RowName, ...] | None = None
    """The cases that it is about. None for all."""
    is_purged: bool = False
    """Whether the text that it wrote has been erased from it, so that it cannot be made again."""

    @property
    def action(self) -> str:
        return str(self.__struct_config__.tag)

    def but(self, **changes: Any) -> Any:
        return msgspec.structs.replace(self, **changes)


class OfQuestion(Base, frozen=True, kw_only=True):
    question: str
    options: tuple[str, ...] = ()
    """For a table: the options that the question had. Some may be in no cell yet."""


class RenameOption(OfQuestion, frozen=True, kw_only=True, tag="rename-option"):
    old: str
    new: str


class MergeOptions(OfQuestion, frozen=True, kw_only=True, tag="merge-options"):
    old: str
    into: str


class AddOption(OfQuestion, frozen=True, kw_only=True, tag="add-option"):
    key: str
    text: str | None = None


class RemoveOption(OfQuestion, frozen=True, kw_only=True, tag="remove-option"):
    key: str


class Reword(OfQuestion, frozen=True, kw_only=True, tag="reword"):
    text: str
    option: str | None = None


class RemoveQuestion(OfQuestion, frozen=True, kw_only=True, tag="remove-question"):
    pass


class AddQuestions(Base, frozen=True, kw_only=True, tag="add-questions"):
    questions: dict[str, Json]


class KeepLabels(Base, frozen=True, kw_only=True, tag="keep-labels"):
    """Changes no row. It says that labels still hold for questions that were reworded outside."""

    questions: tuple[Rewording, ...] = ()


Splice = tuple[int, int, int, str]
"""Which of a state's texts, where the stretch starts and ends, and what takes its place."""


class Replace(Base, frozen=True, kw_only=True, tag="replace"):
    """It has neither the pattern nor the old text, since either may be a secret."""

    splices: tuple[tuple[Splice, ...], ...] = ()
    """For each of the `rows`."""


class EditCase(Base, frozen=True, kw_only=True, tag="edit-case"):
    state: Json = msgspec.UNSET
    questions: dict[str, Json] = {}
    """Those that change, in the typed form. None removes one."""


class Drop(Base, frozen=True, kw_only=True, tag="drop"):
    finding: str | None = None
    """`duplicate` or `leak`, if it mends those."""


class Target(msgspec.Struct, frozen=True, array_like=True):
    file: str
    split: str
    count: int
    """How many of the edit's `rows`, in their order, go there."""


class Move(Base, frozen=True, kw_only=True, tag="move"):
    targets: tuple[Target, ...]


class AddCases(Base, frozen=True, kw_only=True, tag="add"):
    """To the first of its `files`. Where that is new, it takes the form of the second."""

    texts: tuple[str, ...]
    """The rows as JSON."""
    cases: int = 0
    """A case may take several rows."""


QuestionEdit = RenameOption | MergeOptions | AddOption | RemoveOption | Reword
Edit = QuestionEdit | RemoveQuestion | AddQuestions | KeepLabels | Replace | EditCase | Drop | Move | AddCases
