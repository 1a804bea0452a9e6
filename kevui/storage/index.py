"""The index of a split file: where each case lies, and what the common filters ask about it."""

import contextlib
import json
from bisect import bisect_left
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from kevui.errors import Finding
from kevui.formats.base import Trainer
from kevui.storage.durable import Stamp
from kevui.storage.records import Span

VERSION = 2
FACETS = ("split", "site", "workflow", "build")


@dataclass
class Index:
    """Columns with one item for each case, in file order."""

    format: str
    stamp: Stamp
    trainer: Trainer | None = None
    ids: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    """How the journal names each case: by its id if that is enough, else by its content. Never by its line."""
    spans: list[list[Span]] = field(default_factory=list)
    decisions: list[int] = field(default_factory=list)
    facets: dict[str, list[str]] = field(default_factory=lambda: {name: [] for name in FACETS})
    fields: list[str] = field(default_factory=list)
    """The names of the cases' metadata."""
    skipped: list[Finding] = field(default_factory=list)
    """The rows that gave no case."""
    quirks: list[Finding] = field(default_factory=list)
    """Forms that kevui reads and the trainer does not."""

    @cached_property
    def by_anchor(self) -> dict[str, int]:
        return {anchor: position for position, anchor in enumerate(self.anchors)}

    @cached_property
    def by_id(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.ids)}

    @cached_property
    def findings_by_case(self) -> dict[str | None, list[Finding]]:
        found: dict[str | None, list[Finding]] = {}
        for finding in (*self.skipped, *self.quirks):
            found.setdefault(finding.case, []).append(finding)
        return found

    def last_span(self, but: Collection[Span]) -> Span | None:
        return max((span for spans in self.spans for span in spans if span not in but), default=None)

    def shifted(self, growth: Mapping[int, int], stamp: Stamp) -> "Index":
        """The index after the rows at some offsets grew by some bytes."""
        offsets = sorted(growth)
        shifts = [0, *accumulate(growth[offset] for offset in offsets)]

        def moved(span: Span) -> Span:
            shift = shifts[bisect_left(offsets, span.offset)]
            return Span(span.offset + shift, span.length + growth.get(span.offset, 0), span.line)

        return replace(self, stamp=stamp, spans=[[moved(span) for span in spans] for spans in self.spans])

    def store(self, path: Path) -> None:
        """A cache that cannot be written costs time, and nothing else."""
        columns = {name: getattr(self, name) for name in self.__dataclass_fields__}
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps([VERSION, columns], default=asdict))

    @classmethod
    def load(cls, path: Path, stamp: Stamp) -> "Index | None":
        """The stored index, unless it is missing, damaged or out of date."""
        try:
            version, columns = json.loads(path.read_bytes())
            index = cls(**columns)
            if version != VERSION or Stamp(*index.stamp) != stamp:
                return None
            return replace(
                index,
                stamp=stamp,
                trainer=columns["trainer"] and Trainer(**columns["trainer"]),
                spans=[[Span(*span) for span in spans] for spans in columns["spans"]],
                skipped=[Finding(**finding) for finding in columns["skipped"]],
                quirks=[Finding(**finding) for finding in columns["quirks"]],
            )
        except (OSError, ValueError, TypeError, KeyError):
            return None
