"""Gives a place in a row a new value, in that value's order, and changes as little of the text as it can."""

import json
import re
from collections.abc import Iterator, Sequence

from kevui.decision import Json
from kevui.formats.base import Place
from kevui.storage import jsontext
from kevui.storage.jsontext import Member, Node, Splice

_DECODER = json.JSONDecoder()
_BETWEEN_ITEMS = re.compile(r"[\s,]*")


def changed(row: str, place: Place, value: Json, *, is_encoded: bool = False) -> str:
    """With `is_encoded`, the place has a string that holds the value as JSON."""
    found = jsontext.find(row, place)
    if found is None:
        return jsontext.put(row, place, value)
    node, member = found
    if is_encoded:
        text = node.value(member)
        node, member = Node(text, 0, [], found, node), _item(text, len(text) - len(text.lstrip()))
    return node.spliced(_changes(node, member, node.value(member), value))


def _changes(node: Node, member: Member, old: Json, new: Json) -> Iterator[Splice]:
    if repr(old) == repr(new):
        return
    if old and new and isinstance(old, dict) and isinstance(new, dict):
        inner = Node.at(node.text, member.value_start, node.outer, node)
        kept = [n for n, its in enumerate(inner.members) if its.key in new]
        shift = len(inner.members) - len(new)
        place = _first_gap(kept) if shift > 0 else _first_gap([n for n, key in enumerate(new) if key in old])
        yield from _aligned(
            inner, [(its, old[its.key]) for its in inner.members], list(new.items()), place, inner.separators[0]
        )
    elif old and new and isinstance(old, list) and isinstance(new, list):
        items = list(_items(node.text, member.value_start))
        comma = node.text[items[0].end : items[1].start] if items[1:] else ", "
        place = _first_gap([n for n, (one, other) in enumerate(zip(old, new, strict=False)) if one == other])
        yield from _aligned(node, list(zip(items, old, strict=True)), [(None, value) for value in new], place, comma)
    else:
        yield Splice(member.value_start, member.end, node.escape(node.dumps(new)))


def _aligned(
    node: Node, held: Sequence[tuple[Member, Json]], new: Sequence[tuple[str | None, Json]], place: int, comma: str
) -> Iterator[Splice]:
    """Members come or go at one `place`. The others are matched in order, and renamed if need be."""
    old = [member for member, _ in held]
    surplus, place = len(old) - len(new), min(place, len(old), len(new))
    if surplus > 0:
        first, last = old[place], old[place + surplus - 1]
        yield Splice(old[place - 1].end, last.end, "") if place else Splice(first.start, old[surplus].start, "")
    elif surplus < 0:
        colon, added = node.separators[1], new[place : place - surplus]
        texts = [("" if key is None else node.dumps(key) + colon) + node.dumps(value) for key, value in added]
        at = old[place - 1].end if place else old[0].start
        yield Splice(at, at, node.escape(comma.join(["", *texts] if place else [*texts, ""])))
    staying = [*held[:place], *held[place + max(surplus, 0) :]], [*new[:place], *new[place + max(-surplus, 0) :]]
    for (member, was), (key, value) in zip(*staying, strict=True):
        if key is not None and key != member.key:
            yield Splice(member.start, member.key_end, node.escape(node.dumps(key)))
        if type(was) is not type(value) or was != value or isinstance(was, dict | list):
            yield from _changes(node, member, was, value)


def _first_gap(places: Sequence[int]) -> int:
    return next((n for n, place in enumerate(places) if place != n), len(places))


def _item(text: str, start: int) -> Member:
    return Member("", start, start, start, _DECODER.raw_decode(text, start)[1])


def _items(text: str, opening: int) -> Iterator[Member]:
    end = opening + 1
    while (gap := _BETWEEN_ITEMS.match(text, end)) and text[gap.end()] != "]":
        yield (item := _item(text, gap.end()))
        end = item.end
