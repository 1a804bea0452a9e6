"""Edits JSON as text, so that every byte outside the edit stays as it was.

A place may lead into a string that itself holds JSON. The edit is then made in the decoded
text, and only the changed stretch is escaped and put back.
"""

import json
import math
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from kevui.decision import Json
from kevui.formats.base import Place

_SHORT = 20_000
_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\r\n]*")
_ESCAPE = re.compile(r"\\ud[89ab]..\\ud[c-f]..|\\u....|\\.", re.IGNORECASE)
_ESCAPED_LETTER = re.compile(r"\\u(?!00[0-7]|0085|202[89]|d[89a-f])[0-9a-f]{4}", re.IGNORECASE)
# Some trainers end a line at the first three, and UTF-8 cannot hold a lone surrogate.
_UNSAFE = re.compile("[\u0085\u2028\u2029\ud800-\udfff]")


def dumps(value: Json, separators: tuple[str, str] = (",", ":"), *, ascii_only: bool = False) -> str:
    """JSON that keeps non-ASCII text, yet is safe as one line of a UTF-8 file."""
    text = json.dumps(value, ensure_ascii=ascii_only, separators=separators)
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


class Member(NamedTuple):
    key: str
    start: int
    key_end: int
    value_start: int
    end: int


class Splice(NamedTuple):
    """Raw text, as it must stand in the row, for a stretch of a node's `text`."""

    start: int
    end: int
    raw: str


@dataclass(frozen=True)
class Node:
    """An object in a row, inside `text`: the row itself, or a decoded string within it."""

    text: str
    start: int
    members: list[Member]
    outer: "tuple[Node, Member] | None" = None
    """The string that `text` was decoded from."""
    parent: "Node | None" = None

    @classmethod
    def at(
        cls, text: str, start: int, outer: "tuple[Node, Member] | None" = None, parent: "Node | None" = None
    ) -> "Node":
        members = []
        cursor = _skip(text, start + 1)
        while text[cursor] != "}":
            key, key_end = _DECODER.raw_decode(text, cursor)
            value_start = _skip(text, _skip(text, key_end) + 1)
            end = _DECODER.raw_decode(text, value_start)[1]
            members.append(Member(key, cursor, key_end, value_start, end))
            cursor = _skip(text, end)
            if text[cursor] == ",":
                cursor = _skip(text, cursor + 1)
        return cls(text, start, members, outer, parent)

    def member(self, key: str) -> Member | None:
        """The last member with this key, which is the one that a JSON parser keeps."""
        return self._by_key.get(key)

    def value(self, member: Member) -> Json:
        return json.loads(self.text[member.value_start : member.end])

    def child(self, key: str) -> "Node | None":
        member = self.member(key)
        if member is None:
            return None
        if self.text[member.value_start] == "{":
            return Node.at(self.text, member.value_start, self.outer, self)
        inner = self.value(member) if self.text[member.value_start] == '"' else ""
        if not inner.lstrip().startswith("{"):
            return None
        try:
            json.loads(inner)
        except ValueError:
            return None
        return Node.at(inner, _skip(inner, 0), (self, member), self)

    @cached_property
    def separators(self) -> tuple[str, str]:
        """What stands between members here, and between a key and its value."""
        inherited = self.parent.separators if self.parent else (",", ":")
        if not self.members:
            return _inline(inherited)
        first, *rest = self.members
        colon = self.text[first.key_end : first.value_start]
        if rest:
            return self.text[first.end : rest[0].start], colon
        return "," + (self.text[self.start + 1 : first.start] or (" " if colon.endswith(" ") else "")), colon

    def dumps(self, value: Json) -> str:
        return dumps(value, _inline(self.separators), ascii_only=self._is_ascii_only)

    def escape(self, text: str) -> str:
        """New text of this level, as it must stand in the row."""
        return self.outer[0].escape(self.outer[0].dumps(text)[1:-1]) if self.outer else text

    def offset(self, position: int) -> int:
        """Where a position in `text` lies in the row."""
        if self.outer is None:
            return position
        holder, string = self.outer
        if self._escapes_only_quotes:
            return holder.offset(string.value_start + 1 + position + self.text.count('"', 0, position))
        escapes, extra = self._escapes
        return holder.offset(string.value_start + 1 + position + extra[bisect_left(escapes, position)])

    def spliced(self, splices: Iterable[Splice]) -> str:
        """The whole row, with stretches of `text` replaced. They must not overlap."""
        root, parts, cursor = self, [], 0
        while root.parent:
            root = root.parent
        for start, end, raw in sorted(splices):
            parts += [root.text[cursor : self.offset(start)], raw]
            cursor = self.offset(end)
        return "".join([*parts, root.text[cursor:]])

    def splice(self, start: int, end: int, raw: str) -> str:
        return self.spliced([Splice(start, end, raw)])

    def insert(self, key: str, raw: str, position: int | None = None) -> str:
        comma, colon = self.separators
        member = self.escape(self.dumps(key) + colon) + raw
        if not self.members:
            space = self.text[self.start + 1 : _skip(self.text, self.start + 1)]
            # Where a sole member was taken out of an indented object, the space that was before and after it remains.
            at = (
                self.start
                + 1
                + (len(space.rpartition("\n")[0].rstrip("\r")) if space.count("\n") > 1 else len(space) // 2)
            )
            return self.splice(at, at, member)
        if position is not None and position < len(self.members):
            at = self.members[position].start
            return self.splice(at, at, member + self.escape(comma))
        return self.splice(self.members[-1].end, self.members[-1].end, self.escape(comma) + member)

    def remove(self, key: str) -> str:
        return self.spliced(self._cuts(self._by_key.keys() - {key}))

    def changes(self, member: Member, value: Json) -> Iterator[Splice]:
        """The least that gives a member this value. All are found in one pass, as an object may have thousands."""
        old = self.value(member)
        if old == value and isinstance(old, bool) == isinstance(value, bool):
            return
        if isinstance(old, dict) and isinstance(value, dict):
            yield from Node.at(self.text, member.value_start, self.outer, self)._becoming(value)
        else:
            is_weight = type(value) is float and math.isfinite(value)  # Nothing in one needs escaping.
            yield Splice(member.value_start, member.end, repr(value) if is_weight else self.escape(self.dumps(value)))

    def _becoming(self, values: dict[str, Json]) -> Iterator[Splice]:
        comma, colon = self.separators
        added = []
        for key, value in values.items():
            if member := self.member(key):
                yield from self.changes(member, value)
            else:
                added.append(self.dumps(key) + colon + self.dumps(value))
        yield from self._cuts(values)
        if added:
            end = self.members[-1].end if self.members else self.start + 1
            follows_kept = len(added) < len(values)
            yield Splice(end, end, self.escape(comma.join(["", *added] if follows_kept else added)))

    def _cuts(self, kept: Collection[str]) -> Iterator[Splice]:
        """Take out the other members, each with the comma before it, or if none that stays is before it, after it."""
        follows_kept = False
        for n, member in enumerate(self.members):
            if member.key in kept:
                follows_kept = True
            elif follows_kept:
                yield Splice(self.members[n - 1].end, member.end, "")
            else:
                yield Splice(member.start, self.members[n + 1].start if n + 1 < len(self.members) else member.end, "")

    @cached_property
    def _by_key(self) -> dict[str, Member]:
        return {member.key: member for member in self.members}

    @cached_property
    def _is_ascii_only(self) -> bool:
        if self.parent and self.parent.text is self.text:
            return self.parent._is_ascii_only
        return self.text.isascii() and _ESCAPED_LETTER.search(self.text) is not None

    @cached_property
    def _escapes_only_quotes(self) -> bool:
        """As most short strings of JSON do. Counting their quotes is then quicker than listing the escapes."""
        assert self.outer is not None
        length = self.outer[1].end - self.outer[1].value_start - 2
        return length < _SHORT and length == len(self.text) + self.text.count('"')

    @cached_property
    def _escapes(self) -> tuple[list[int], list[int]]:
        """Where `text` has characters that its string escapes, and how much longer that is after none, one, two…"""
        assert self.outer is not None
        holder, string = self.outer
        positions, extra = [], [0]
        for escape in _ESCAPE.finditer(holder.text, string.value_start + 1, string.end):
            positions.append(escape.start() - string.value_start - 1 - extra[-1])
            extra.append(extra[-1] + len(escape[0]) - 1)
        return positions, extra


@lru_cache(maxsize=8)
def descend(row: str, place: Place) -> tuple[Node, Place]:
    """The deepest object on the way to `place`, and the keys that are left: one, if all went well."""
    node = Node.at(row, _skip(row, 0))
    while len(place) > 1 and (child := node.child(place[0])):
        node, place = child, place[1:]
    return node, place


def find(row: str, place: Place) -> tuple[Node, Member] | None:
    node, rest = descend(row, place)
    member = node.member(rest[0]) if len(rest) == 1 else None
    return (node, member) if member else None


def get(row: str, place: Place) -> Json:
    found = find(row, place)
    return found[0].value(found[1]) if found else None


def put(row: str, place: Place, value: Json, as_string: Callable[[Place], bool] = lambda _: False) -> str:
    """Set a value, touching as little as possible. `as_string` says which new objects are JSON strings."""
    node, rest = descend(row, place)
    member = node.member(rest[0])
    if len(rest) > 1:
        for key in reversed(rest[1:]):
            value = {key: value}
        if as_string(place[: len(place) - len(rest) + 1]):
            sibling = next(filter(None, (node.child(m.key) for m in reversed(node.members))), node)
            value = sibling.dumps(value)
    elif member:
        return node.spliced(node.changes(member, value))
    raw = node.escape(node.dumps(value))
    return node.splice(member.value_start, member.end, raw) if member else node.insert(rest[0], raw)


def remove(row: str, place: Place) -> str:
    found = find(row, place)
    return found[0].remove(found[1].key) if found else row


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _inline(separators: tuple[str, str]) -> tuple[str, str]:
    comma, colon = separators
    return ("," if comma == "," else ", "), colon
