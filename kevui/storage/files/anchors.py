"""A table's anchors, which all hold a fingerprint. As strings in a dict they would double the size of its index."""

import re
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

_WIDTH = 11
"""The bytes of a fingerprint, and one that says whether the row has an id."""
_POSITION = 2**31
_BY_CONTENT = re.compile(r"(.*)@([0-9a-f]{20})#([1-9][0-9]{0,8})", re.DOTALL)


def anchor_for(id: str, fingerprint: str, number: int = 1) -> str:
    return f"{id}@{fingerprint}#{number}"


def parts_of(anchor: str) -> tuple[str, str, int]:
    """What `anchor_for` was given. An anchor that is just an id has no fingerprint, and the number 0."""
    match = _BY_CONTENT.fullmatch(anchor)
    return (match[1], match[2], int(match[3])) if match else (anchor, "", 0)


def packed(fingerprint: str, has_id: bool) -> bytes:
    """For `Anchors.fingerprints`."""
    return bytes.fromhex(fingerprint) + bytes([has_id])


@dataclass(frozen=True)
class Anchors:
    """By position, each made when it is asked for."""

    ids: Sequence[str]
    fingerprints: bytes
    odd: Mapping[int, str]
    """Those of rows that repeat another's id or content."""

    def __getitem__(self, position: int) -> str:
        if position in self.odd:
            return self.odd[position]
        its = self.fingerprints[position * _WIDTH : (position + 1) * _WIDTH]
        return anchor_for(self.ids[position] if its[-1] else "", its[:-1].hex())

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self.ids)))

    def lookup_table(self) -> "array[int]":
        """Each anchor's checksum with its position below it, in order."""
        return array("q", sorted(_key(anchor) + position for position, anchor in enumerate(self)))


class Positions(Mapping[str, int]):
    """By anchor."""

    def __init__(self, anchors: Anchors, lookup_table: Sequence[int]) -> None:
        self._anchors, self._table = anchors, lookup_table

    def __getitem__(self, anchor: str) -> int:
        key, table = _key(anchor), self._table
        at = bisect_left(table, key)
        while at < len(table) and (position := table[at] - key) < _POSITION:
            if self._anchors[position] == anchor:
                return position
            at += 1
        raise KeyError(anchor)

    def __iter__(self) -> Iterator[str]:
        return iter(self._anchors)

    def __len__(self) -> int:
        return len(self._table)


def _key(anchor: str) -> int:
    return zlib.crc32(anchor.encode(errors="surrogatepass")) * _POSITION
