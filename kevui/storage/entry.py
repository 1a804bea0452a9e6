"""One line of the journal. `docs/storage.md` describes the fields."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import Literal, NamedTuple, TypeVar

from kevui.decision import Distribution, Json
from kevui.formats.values import parse
from kevui.storage import jsontext
from kevui.storage.rewrite import RawGold

VERSION = 1

T = TypeVar("T")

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
]


class Address(NamedTuple):
    """Where a case is, in terms that outlast edits to other rows."""

    file: str
    anchor: str


def new_id() -> str:
    return uuid.uuid4().hex[:16]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Change:
    """What an entry does to one gold."""

    gold: Distribution | None
    """None takes the gold away, as when the first label of a decision is undone."""
    base: Distribution | None
    """The gold that the file held, as far as the author knew."""
    supersedes: tuple[str, ...] = ()
    origin: str | None = None
    """The correction that this puts in force. None stands for the file's own gold."""
    old: tuple[RawGold, ...] = ()
    """The raw text of `base`."""
    prior: tuple[str, ...] = ()
    """The entries that were in force, for undo to go back to."""
    settles: bool = False
    """Whether `prior` was in conflict."""
    restore: tuple[RawGold, ...] = ()
    """Raw text to write in place of a newly formatted `gold`."""


@dataclass(frozen=True)
class Entry:
    kind: Kind
    author: str
    split: str
    file: str
    case: str
    anchor: str
    question: str | None = None
    note: str | None = None
    fingerprint: str | None = None
    change: Change | None = None
    model: str | None = None
    """The model whose prediction a correction took."""
    format: str | None = None
    """The file's format, if the author named one."""
    flagged: bool | None = None
    undoes: str | None = None
    """The action that an undo takes back, or a redo brings back."""
    saves: tuple[str, ...] = ()
    answer: Distribution | None = None
    by: str | None = None
    """Who imported an answer, and so can undo it."""
    wanted: int | None = None
    """How many independent answers a request asks for."""
    golds: tuple[str, ...] = ()
    """For a confirmation: the `gold_mark` of each decision that it confirms."""
    rows: tuple[str, ...] = ()
    """A new case's text, as its file is to hold it."""
    id: str = field(default_factory=new_id)
    action: str = ""
    """Shared by the entries that are undone as one."""
    seq: int = 0
    """Above that of every entry that the author had seen, whatever the clocks say."""
    time: str = field(default_factory=_now)

    @property
    def order(self) -> tuple[int, str]:
        return self.seq, self.id

    def to_json(self) -> dict[str, Json]:
        values: dict[str, Json] = {"v": VERSION, "id": self.id}
        values |= {f.name: getattr(self, f.name) for f in fields(self)}
        if change := values.pop("change"):
            values |= {f.name: getattr(change, f.name) for f in fields(change)}
            values |= {name: values[name] and dict(values[name]) for name in ("gold", "base")}
            values |= {name: [raw._asdict() for raw in values[name]] for name in ("old", "restore")}
            values["settles"] = values["settles"] or None
        values["answer"] = self.answer and dict(self.answer)
        always = ("question", "note", "gold", "base")
        return {name: value for name, value in values.items() if name in always or value not in (None, (), [])}

    def line(self, until: str | None = None) -> bytes:
        """With `until`, the line has no effect unless the journal also has the entry with that id."""
        awaited = {"until": until} if until not in (None, self.id) else {}
        return jsontext.dumps(self.to_json() | awaited).encode() + b"\n"

    @classmethod
    def from_json(cls, values: dict[str, Json]) -> "Entry":
        """Fields from a later kevui are passed over. A damaged entry raises."""
        own: dict[str, Json] = {}
        change: dict[str, Json] = {}
        for name, value in values.items():
            if value is not None and (known := _FIELDS.get(name)):
                is_of_change, read = known
                (change if is_of_change else own)[name] = value if type(value) is str and read is _text else read(value)
        if "gold" in values:
            own["change"] = _filled(Change, {"gold": None, "base": None} | change)
        if missing := _NEEDED - own.keys():
            raise ValueError(f"it has no {min(missing)}")
        return _filled(cls, own)


def _filled(kind: type[T], values: dict[str, Json]) -> T:
    """Several times as fast as a frozen dataclass's own `__init__`. What is left out has the class's default."""
    made = object.__new__(kind)
    object.__setattr__(made, "__dict__", values)
    return made


def _text(value: Json) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not text")
    return value


def _texts(values: Json) -> tuple[str, ...]:
    return tuple(map(_text, values))


def _raws(values: Json) -> tuple[RawGold, ...]:
    raws = tuple([RawGold(_texts(raw["place"]), raw["text"], raw.get("position"), raw.get("depth")) for raw in values])
    for place, text, position, depth in raws:
        is_placed = type(position) in _INTEGER and type(depth) in _INTEGER and 0 <= (depth or 0) < len(place)
        if not (is_placed and (text is None or type(text) is str)):
            raise TypeError("its raw gold is malformed")
    return raws


def _rows(values: Json) -> tuple[str, ...]:
    if not all(isinstance(parse(row, "a row"), dict) for row in _texts(values)):
        raise TypeError("a row is not an object")
    return tuple(values)


_INTEGER = (int, type(None))
_NEEDED = {"id", "kind", "author", "split", "file", "case", "anchor", "time"}
_READERS: dict[str, Callable[[Json], Json]] = {
    **dict.fromkeys(("gold", "base", "answer"), Distribution),
    **dict.fromkeys(("supersedes", "prior", "saves", "golds"), _texts),
    "rows": _rows,
    **dict.fromkeys(("old", "restore"), _raws),
    **dict.fromkeys(("flagged", "settles"), bool),
    **dict.fromkeys(("seq", "wanted"), int),
}
_FIELDS = {
    name: (kind is Change, _READERS.get(name, _text))
    for kind in (Entry, Change)
    for name in kind.__dataclass_fields__
    if name != "change"
}
