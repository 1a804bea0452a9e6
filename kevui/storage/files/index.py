"""The index of a split file: where each case lies, and what the common filters ask about it."""

import contextlib
import marshal
import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path

from kevui.decision import Case, Json, as_text
from kevui.errors import Finding
from kevui.formats.base import Trainer
from kevui.formats.values import build_of
from kevui.storage import durable
from kevui.storage.durable import Stamp
from kevui.storage.files.anchors import Anchors, Positions
from kevui.storage.files.delimited import Dialect
from kevui.storage.files.records import Span
from kevui.storage.files.search_text import Block

VERSION = 10
STATE_BYTES = 10
FACETS = ("split", "site", "workflow", "build")

Mask = bytes
"""A byte for each case: 1 or 0."""


@dataclass
class Column:
    """One text for each case, each distinct text stored once. Code 0 is the empty text, which stands for none."""

    values: list[str] = field(default_factory=lambda: [""])
    codes: "array[int]" = field(default_factory=lambda: array("I"))

    def __getitem__(self, position: int) -> str:
        return self.values[self.codes[position]]

    def mask(self, holds: Callable[[str], object]) -> Mask:
        table = bytes(map(bool, map(holds, self.values)))
        in_use = table[1:] if self._has_no_gaps else table
        if len(set(in_use)) == 1:  # Every case gets the same answer, so a million codes need not be looked up.
            return table[-1:] * len(self.codes)
        return bytes(map(table.__getitem__, self.codes))

    def counts(self, mask: Mask) -> Counter[str]:
        return Counter(
            {self.values[code]: count for code, count in Counter(compress(self.codes, mask)).items() if code}
        )

    @cached_property
    def _has_no_gaps(self) -> bool:
        return bool(self.codes) and 0 not in self.codes


@dataclass
class Index:
    """Columns with one item for each case, in file order. It takes about 200 bytes a case."""

    format: str
    stamp: Stamp
    trainer: Trainer | None = None
    ids: list[str] = field(default_factory=list)
    odd_anchors: dict[int, str] = field(default_factory=dict)
    """By position, the anchors that are not just the case's id. With no id or a repeated one, content names a case."""
    fingerprints: bytes = b""
    lookup_table: "array[int]" = field(default_factory=lambda: array("q"))
    """Only a table has these two, for its `Anchors`."""
    wordings: "array[int]" = field(default_factory=lambda: array("q"))
    states: bytes = b""
    """Each case's `state_mark`, in `STATE_BYTES`. Zeros where its id alone names it. A table has neither of these."""
    shared_states: set[bytes] = field(default_factory=set)
    """Those of `states` that come with more than one of the `wordings`."""
    offsets: "array[int]" = field(default_factory=lambda: array("q"))
    lengths: "array[int]" = field(default_factory=lambda: array("q"))
    lines: "array[int]" = field(default_factory=lambda: array("q"))
    further_rows: dict[int, list[Span]] = field(default_factory=dict)
    """By position, for a case that takes several rows: those after its first."""
    decisions: "array[int]" = field(default_factory=lambda: array("q"))
    columns: dict[str, Column] = field(default_factory=lambda: {name: Column() for name in FACETS})
    """The facets, and the other fields of metadata whose values are short and few enough."""
    fields: list[str] = field(default_factory=list)
    """The names of all of the cases' metadata."""
    skipped: list[Finding] = field(default_factory=list)
    """The rows that gave no case."""
    quirks: list[Finding] = field(default_factory=list)
    """Forms that kevui reads and the trainer does not."""
    dialect: Dialect | None = None
    """That of a CSV."""
    labels: dict[str, list[Json]] = field(default_factory=dict)
    """For a table: each label column's distinct cells."""
    answers: dict[str, dict[str, dict[str, Json]]] = field(default_factory=dict)
    """For an export: annotators' labels, by question, state digest and annotator."""
    search_file: str = ""
    search_blocks: list[Block] = field(default_factory=list)
    is_partial: bool = False
    """Whether this is only the start of the file, to show while the rest is indexed."""
    shared_wording: frozenset[bytes] | None = field(default=None, compare=False)
    """Questions' wording that many cases share, which a search passes over. The first search fills it in."""

    @property
    def splits(self) -> list[str]:
        return self.columns["split"].values[1:]

    @cached_property
    def anchors(self) -> list[str] | Anchors:
        if self.fingerprints:
            return Anchors(self.ids, self.fingerprints, self.odd_anchors)
        return [self.odd_anchors.get(n, id) for n, id in enumerate(self.ids)] if self.odd_anchors else self.ids

    @cached_property
    def by_anchor(self) -> Mapping[str, int]:
        if isinstance(self.anchors, Anchors):
            return Positions(self.anchors, self.lookup_table)
        return dict(zip(self.anchors, range(len(self.ids)), strict=True))

    @cached_property
    def by_id(self) -> Mapping[str, int]:
        if self.anchors is self.ids:
            return self.by_anchor
        return dict(zip(self.ids, range(len(self.ids)), strict=True))

    def state_at(self, position: int) -> bytes:
        return self.states[position * STATE_BYTES : (position + 1) * STATE_BYTES]

    @cached_property
    def by_state(self) -> dict[bytes | tuple[bytes, int], int]:
        """A position for each of the `states`, or for a shared one, for each of its wordings."""
        found = ((self.state_at(position), position) for position in self.odd_anchors)
        return {(state, self.wordings[at]) if state in self.shared_states else state: at for state, at in found}

    @cached_property
    def findings_by_case(self) -> dict[str | None, list[Finding]]:
        found: dict[str | None, list[Finding]] = {}
        for finding in (*self.skipped, *self.quirks):
            found.setdefault(finding.case, []).append(finding)
        return found

    @cached_property
    def tallies(self) -> dict[str, "Tally"]:
        """By split."""
        masks = {split: self.columns["split"].mask(split.__eq__) for split in self.splits}
        return {
            split: Tally(
                mask.count(1),
                sum(compress(self.decisions, mask)),
                {name: self.columns[name].counts(mask) for name in FACETS[1:]},
            )
            for split, mask in masks.items()
        }

    def spans(self, position: int) -> list[Span]:
        first = Span(self.offsets[position], self.lengths[position], self.lines[position])
        return [first, *self.further_rows.get(position, ())]

    def last_span(self, but: Collection[Span]) -> Span | None:
        firsts = (span for position in reversed(range(len(self.ids))) if (span := self.spans(position)[0]) not in but)
        further = (span for spans in self.further_rows.values() for span in spans if span not in but)
        return max(filter(None, [next(firsts, None), *further]), default=None)

    def shifted(self, growth: Mapping[int, int], stamp: Stamp) -> "Index":
        """The index after the rows at some offsets grew by some bytes. What has been worked out from it stays."""
        offsets, lengths, places, shifts = array("q"), self.lengths[:], sorted(growth), [0]
        for offset in places:
            end = bisect_right(self.offsets, offset)
            offsets += _plus(self.offsets[len(offsets) : end], shifts[-1])
            if self.offsets[end - 1] == offset:  # Otherwise it is one of a case's further rows.
                lengths[end - 1] += growth[offset]
            shifts.append(shifts[-1] + growth[offset])
        offsets += _plus(self.offsets[len(offsets) :], shifts[-1])

        def moved(span: Span) -> Span:
            return Span(
                span.offset + shifts[bisect_left(places, span.offset)],
                span.length + growth.get(span.offset, 0),
                span.line,
            )

        further = {position: list(map(moved, spans)) for position, spans in self.further_rows.items()}
        index = replace(self, stamp=stamp, offsets=offsets, lengths=lengths, further_rows=further)
        vars(index).update(vars(self) | vars(index))  # Carries over the cached properties, which take long to make.
        return index

    def packed(self) -> bytes:
        plain = {name: getattr(self, name) for name in _AS_THEY_ARE} | {
            name: getattr(self, name).tobytes() for name in _ARRAYS
        }
        content = marshal.dumps(
            plain
            | {
                "stamp": tuple(self.stamp),
                "dialect": self.dialect and astuple(self.dialect),
                "trainer": self.trainer and astuple(self.trainer),
                "further_rows": {position: list(map(tuple, spans)) for position, spans in self.further_rows.items()},
                "columns": {name: (its.values, its.codes.tobytes()) for name, its in self.columns.items()},
                **{
                    name: [tuple(vars(finding).values()) for finding in getattr(self, name)]
                    for name in ("skipped", "quirks")
                },
            }
        )
        return _header(content) + content

    @classmethod
    def unpacked(cls, packed: bytes) -> "Index | None":
        """None if it is damaged, or from another version."""
        content = memoryview(packed)[8:]
        if packed[:8] != _header(content):
            return None
        plain = marshal.loads(content)
        return cls(
            **{name: plain[name] for name in _AS_THEY_ARE},
            **{name: array("q", plain[name]) for name in _ARRAYS},  # type: ignore[arg-type]
            **{name: [Finding(*finding) for finding in plain[name]] for name in ("skipped", "quirks")},  # type: ignore[arg-type]
            stamp=Stamp(*plain["stamp"]),
            dialect=plain["dialect"] and Dialect(*plain["dialect"]),
            trainer=plain["trainer"] and Trainer(*plain["trainer"]),
            further_rows={
                position: [Span(*span) for span in spans] for position, spans in plain["further_rows"].items()
            },
            columns={name: Column(values, array("I", codes)) for name, (values, codes) in plain["columns"].items()},
        )

    def store(self, path: Path) -> None:
        """It is only a cache, so a failure is ignored, and there is no sync: a checksum shows a half-written file."""
        with contextlib.suppress(OSError), durable.draft_of(path) as draft:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(self.packed())
            draft.replace(path)

    @classmethod
    def load(cls, path: Path, stamp: Stamp) -> "Index | None":
        """The stored index, unless it is missing, damaged or out of date."""
        try:
            index = cls.unpacked(path.read_bytes())
        except OSError:
            return None
        return index if index and index.stamp == stamp else None


@dataclass(frozen=True)
class Tally:
    cases: int
    decisions: int
    facets: dict[str, Counter[str]]


_AS_THEY_ARE = (
    "format",
    "ids",
    "odd_anchors",
    "fingerprints",
    "states",
    "shared_states",
    "fields",
    "labels",
    "answers",
    "search_file",
    "search_blocks",
)
_ARRAYS = ("offsets", "lengths", "lines", "decisions", "lookup_table", "wordings")


def facets_of(case: Case, has_id: bool) -> dict[str, str]:
    stated = {name: as_text(case.meta[name]) for name in FACETS if case.meta.get(name) is not None}
    return {"build": build_of(case.id) if has_id else ""} | stated | {"split": case.split}


def both(a: Mask, b: Mask) -> Mask:
    return (int.from_bytes(a) & int.from_bytes(b)).to_bytes(len(a))


def negated(mask: Mask) -> Mask:
    return mask.translate(b"\1" + bytes(255))


def mask_of(positions: Iterator[int | None], count: int) -> Mask:
    mask = bytearray(count)
    for position in positions:
        if position is not None:
            mask[position] = 1
    return bytes(mask)


def _plus(numbers: "array[int]", amount: int) -> "array[int]":
    return array("q", map(amount.__add__, numbers)) if amount else numbers


def _header(content: bytes | memoryview) -> bytes:
    return bytes([VERSION, marshal.version, 0, 0]) + zlib.crc32(content).to_bytes(4)
