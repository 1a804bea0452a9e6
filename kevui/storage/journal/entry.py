"""One line of the journal. `docs/storage.md` describes the fields."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from kevui.decision import Distribution, Json, digest, new_id
from kevui.errors import KevuiError
from kevui.formats.values import parse
from kevui.storage import jsontext
from kevui.storage.gold_text import RawGold
from kevui.storage.journal.edits import Edit, Effect, Saw

VERSION = 2

Weights = dict[str, Annotated[float, msgspec.Meta(ge=0)]]
Kind = Literal[
    "correction",
    "confirmation",
    "flag",
    "note",
    "new-case",
    "undo",
    "redo",
    "saved",
    "answer",
    "request",
    "reopening",
    "blind",
    "edit",
    "dismissal",
]


class Address(NamedTuple):
    """Where a case is, in terms that outlast edits to other rows."""

    file: str
    anchor: str


NOWHERE = Address("", "")
"""The address of an entry that is about the dataset. One whose case an edit has dropped has no file either."""


@dataclass(frozen=True)
class Change:
    """What an entry does to one gold."""

    gold: Distribution | None
    """None takes the gold away, as when the first label of a decision is undone."""
    base: Distribution | None
    """The gold that the file held, as far as the author knew."""
    supersedes: tuple[str, ...] = ()
    """The entries that its author had seen, and replaces."""
    origin: str | None = None
    """The id of the correction whose gold this is: for an undo, an earlier one. None for the file's own gold."""
    old: tuple[RawGold, ...] = ()
    """The raw text of `base`."""
    prior: tuple[str, ...] = ()
    """The entries that were in force, for the history to show."""
    settles: bool = False
    """Whether `prior` was in conflict."""
    label: str | None = None
    """If `gold` is a tie and its row holds one label: the key that the row keeps. Empty for none."""


class Entry(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """Its fields are those of the line, so that msgspec reads and checks a long journal at the speed of C."""

    v: int
    id: str
    kind: Kind
    author: str
    split: str
    file: str
    case: str
    anchor: str
    question: str | None = None
    note: str | None = None
    fingerprint: str | None = None
    copies: str | None = None
    """Which of several identical rows it is about. See `copies_mark`."""
    after: tuple[str, ...] | None = None
    """The decision's latest saves, as the author knew them."""
    model: str | None = None
    """The model whose prediction a correction took."""
    filled: str | None = None
    """For a correction that no person chose: the id of the spot check under which `model` gave it."""
    format: str | None = None
    """The file's format, if the author named one."""
    flagged: bool | None = None
    undoes: str | None = None
    """The action that an undo takes back, or a redo brings back."""
    saves: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    """Those that a save added to a CSV."""
    answer: Distribution | None = None
    by: str | None = None
    """Who imported an answer, and so can undo it."""
    wanted: int | None = None
    """How many independent answers a request asks for."""
    golds: tuple[str, ...] = ()
    """For a confirmation: the `gold_mark` of each decision that it confirms."""
    rows: tuple[str, ...] = ()
    """A new case's text, as its file is to hold it."""
    states: tuple[str, ...] = ()
    """For a dismissal: the `state_mark` of each of the two cases."""
    saw: Saw | None = None
    """Version 1 has none."""
    wrote: Weights | None = None
    """For a save: the gold that it left in the file, less its zeros."""
    edit: Edit | None = None
    effect: Effect | None = None
    """That of an edit, and that of its save if the rows had changed meanwhile."""
    older: dict[str, Saw] | None = None
    """For an edit: the `saw` that entries of version 1 lack, by their `subject_key`."""
    gained: dict[str, tuple[str, ...]] | None = None
    """For the save of an edit: the columns that it added, by file."""
    holds: bool | None = None
    """For the save of an edit: whether the files now have it, or it was taken out again."""
    action: str = ""
    """Shared by the entries that are undone as one."""
    until: str | None = None
    """The id of its action's last entry. It counts only once that one is there, so half an action has no effect."""
    seq: int = 0
    """Above that of every entry that the author had seen, whatever the clocks say."""
    time: str

    # Read these through `change`, and set them with `changing`.
    gold: Weights | msgspec.UnsetType | None = msgspec.UNSET
    base: Weights | None = None
    supersedes: tuple[str, ...] = ()
    origin: str | None = None
    old: tuple[RawGold, ...] = ()
    prior: tuple[str, ...] = ()
    settles: bool | None = None
    label: str | None = None

    def __post_init__(self) -> None:
        for weights in (self.gold, self.base):
            if type(weights) is dict and not 0 < sum(weights.values()) < math.inf:
                raise ValueError("its weights have no sum")
        if self.rows and not all(isinstance(parse(row, "a row"), dict) for row in self.rows):
            raise ValueError("a row is not an object")
        if (self.kind == "edit") != (self.edit is not None):
            raise ValueError("its kind and its edit do not go together")

    @classmethod
    def new(cls, kind: Kind, author: str, split: str, case: str, address: Address, **more: Any) -> "Entry":
        about = {"kind": kind, "author": author, "split": split, "case": case, **address._asdict()}
        return cls(v=VERSION, id=new_id(), time=datetime.now(UTC).isoformat(timespec="seconds"), **about, **more)

    def but(self, **changes: Any) -> "Entry":
        return msgspec.structs.replace(self, **changes)

    @cached_property
    def change(self) -> Change | None:
        if self.gold is msgspec.UNSET:
            return None
        gold = Distribution(self.gold) if self.gold else None
        links = (self.supersedes, self.origin, self.old, self.prior, bool(self.settles))
        return Change(gold, self.base_gold, *links, self.label)

    @cached_property
    def base_gold(self) -> Distribution | None:
        """A save and an undo have one too, whether or not they change the gold."""
        return Distribution(self.base) if self.base else None

    def changing(self, change: Change) -> "Entry":
        gold, base = (weights and dict(weights) for weights in (change.gold, change.base))
        return self.but(**vars(change) | {"gold": gold, "base": base, "settles": change.settles or None})

    @property
    def subject_key(self) -> str:
        return digest(self.file, self.anchor, self.question, self.fingerprint)

    @property
    def is_about_an_edit(self) -> bool:
        """True of an edit, and of its undos, redos and saves."""
        return not self.file and self.kind != "blind"

    @property
    def order(self) -> tuple[int, str]:
        return self.seq, self.id

    def to_json(self) -> dict[str, Json]:
        values: dict[str, Json] = msgspec.structs.asdict(self)
        values |= {"until": None, "answer": self.answer and dict(self.answer)}
        values |= {name: msgspec.to_builtins(values[name]) for name in _STRUCTS if values[name] is not None}
        raws = map(msgspec.structs.asdict, self.old)
        values["old"] = [{name: its for name, its in raw.items() if its or name != "cell"} for raw in raws]
        always = ["question", "note"]
        if self.gold is not msgspec.UNSET:
            always += ["gold", "base"]
        if self.after is not None:
            always.append("after")
        return {name: value for name, value in values.items() if name in always or value not in _NOTHING}

    def line(self, until: str | None = None) -> bytes:
        awaited = {"until": until} if until not in (None, self.id) else {}
        return jsontext.dumps(self.to_json() | awaited).encode() + b"\n"

    @classmethod
    def from_json(cls, values: Json) -> "Entry":
        """Fields from a later kevui are passed over. A damaged entry raises."""
        return msgspec.convert(values, cls, dec_hook=_distribution)


def from_line(line: bytes) -> Entry | None:
    """None if the line needs a closer look: it is torn or damaged, or a user's text in it holds a lone surrogate."""
    try:
        return _DECODER.decode(line)
    except (ValueError, RecursionError, KevuiError):
        return None


def _distribution(_: type, weights: Json) -> Distribution:
    return Distribution(msgspec.convert(weights, Weights))


_STRUCTS = ("saw", "edit", "effect", "older")
_NOTHING: tuple[object, ...] = (None, (), [], msgspec.UNSET)
_DECODER = msgspec.json.Decoder(Entry, dec_hook=_distribution)
