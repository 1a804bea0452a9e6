"""Changes one gold in the text of one row, and takes such a change back to the byte."""

import json
from collections.abc import Iterable, Sequence

import msgspec

from kevui.decision import Distribution, Question
from kevui.errors import Unreadable
from kevui.formats.base import REMOVE, Format, Place
from kevui.storage import jsontext


class RawGold(msgspec.Struct, frozen=True, gc=False):
    """What stood at one of a gold's places, exactly as the row had it."""

    place: Place
    text: str | None
    """None if there was nothing."""
    position: int | None = None
    """Its rank among its object's members."""
    depth: int | None = None
    """If an enclosing object was missing too, how many keys lead to it. `text` is then what stood in its place."""
    cell: tuple[bool, int] | None = None
    """In a CSV: the `Spelling` of the cell that holds it."""

    def __post_init__(self) -> None:
        if not 0 <= (self.depth or 0) < len(self.place):
            raise ValueError("its raw gold is malformed")


def capture(row: str, format: Format, question: Question) -> tuple[RawGold, ...]:
    return tuple(raw_at(row, place) for place in format.places(json.loads(row), question))


def noting_added_objects(raws: Iterable[RawGold], earlier: Sequence[RawGold]) -> tuple[RawGold, ...]:
    """Mark each new gold that goes inside an object which kevui added for an earlier one, such as `"gold": {}`.

    Whichever of them is undone last can then take the empty object out too, and the row gets its original bytes back.
    """

    def informed(raw: RawGold) -> RawGold:
        made = next((old for old in earlier if old.depth and old.place[: old.depth] == raw.place[: old.depth]), None)
        is_inside = made and raw.text is None and raw.depth is None
        return RawGold(raw.place, made.text, depth=made.depth, cell=made.cell) if made and is_inside else raw

    return tuple(map(informed, raws))


def write(row: str, format: Format, question: Question, gold: Distribution) -> str:
    fields = json.loads(row)

    def is_string_column(place: Place) -> bool:
        return len(place) == 1 and isinstance(fields.get("questions"), str)

    for edit in format.edits(fields, question, gold.rounded()):
        if edit.value is REMOVE:
            row = jsontext.remove(row, edit.place)
        else:
            row = jsontext.put(row, edit.place, edit.value, is_string_column)
    return row


def restored(row: str, raws: Sequence[RawGold], format: Format, question: Question) -> str | None:
    """The row with raw text put back, or None if that would undo more than kevui's own writing.

    Since it was captured, someone may have added a note to the gold, or changed the row's style. To find out, the
    same golds are written over the old text and the present one. Any difference that remains is someone else's work.
    """
    even = Distribution(dict.fromkeys(question.keys, 1.0))
    try:
        hard = write(row, format, question, even.hardened())
        before = put_back(_without_appended(row, raws, hard), raws)
        then, now = (write(t, format, question, even) for t in (write(before, format, question, even.hardened()), hard))
        return before if all(jsontext.get(then, raw.place) == jsontext.get(now, raw.place) for raw in raws) else None
    except (ValueError, IndexError, Unreadable):
        return None


def erased(row: str, format: Format, question: Question) -> str:
    for place in format.places(json.loads(row), question):
        row = jsontext.remove(row, place)
    return row


def _without_appended(row: str, raws: Iterable[RawGold], hard: str) -> str:
    """Drop members that kevui removed for a hard gold and appended for a later soft one, so they return in place."""
    for raw in raws:
        found = jsontext.find(row, raw.place)
        if found and found[1] == found[0].members[-1] and raw.text and not jsontext.find(hard, raw.place):
            row = jsontext.remove(row, raw.place)
    return row


def put_back(row: str, raws: Iterable[RawGold]) -> str:
    for raw in raws:
        node, rest = jsontext.descend(row, raw.place)
        member = node.member(rest[0])
        if raw.text is None or raw.depth is not None:
            row = _prune(jsontext.remove(row, raw.place), raw)
        elif len(rest) == 1:
            row = (
                node.splice(member.value_start, member.end, raw.text)
                if member
                else node.insert(rest[0], raw.text, raw.position)
            )
    return row


def raw_at(row: str, place: Place) -> RawGold:
    node, rest = jsontext.descend(row, place)
    member = node.member(rest[0])
    text = row[node.offset(member.value_start) : node.offset(member.end)] if member else None
    if len(rest) > 1:
        return RawGold(place, text, depth=len(place) - len(rest) + 1)
    return RawGold(place, text, node.members.index(member) if member else None)


def _prune(row: str, raw: RawGold) -> str:
    """Take away the enclosing objects that were made for this gold, once they are empty."""
    for depth in range(len(raw.place) - 1, (raw.depth or len(raw.place)) - 1, -1):
        found = jsontext.find(row, raw.place[:depth])
        child = found[0].child(found[1].key) if found else None
        if found and child and not child.members:
            node, member = found
            was_blank = depth == raw.depth and raw.text is not None
            row = node.splice(member.value_start, member.end, raw.text or "") if was_blank else node.remove(member.key)
    return row
