"""Adds rows to a split file and takes them out again, in the file's own form: lines, a JSON array or CSV."""

import re
from codecs import BOM_UTF8
from collections.abc import Collection, Sequence
from typing import IO

from kevui.storage.files.records import Span, read_bytes
from kevui.storage.files.snapshot import Snapshot

_REACH = 4096
_ARRAY = re.compile(rb"(?:\s|\xef\xbb\xbf)*\[(?=\s*[{\]])")


def splices(snapshot: Snapshot, added: Sequence[bytes], removed: Collection[Span]) -> dict[Span, bytes]:
    """Taking out the rows that were added gives the original bytes back."""
    if not added and not removed:
        return {}
    with snapshot.open() as file:
        head = file.read(2**20)
        array, newline = _ARRAY.match(head), b"\r\n" if b"\r\n" in head else b"\n"
        filler, gap = (b" \t\r\n,", b"," + newline) if array else (b" \t\r\n", newline)
        if csv := snapshot.index.dialect:
            array, filler, gap = None, b"\r\n", csv.newline.encode()
        edits: dict[Span, bytes] = {}
        for start, end in _runs(file, sorted(removed), filler):
            before = read_bytes(file, max(start - _REACH, 0), min(start, _REACH))
            if before.rstrip(filler).lstrip(b"\xef\xbb\xbf \t\r\n[") or start > _REACH:
                start -= len(before) - len(before.rstrip(filler))
            else:  # The first row, which has its separator after it.
                after = read_bytes(file, end, _REACH)
                end += len(after) - len(after.lstrip(filler))
            edits[Span(start, end - start, 0)] = b""
        if added:
            last = snapshot.index.last_span(but=removed) or (Span(*csv.header) if csv else None)
            if last:
                edits[Span(last.offset + last.length, 0, 0)] = gap + gap.join(added)
            elif array:
                edits[Span(array.end(), 0, 0)] = gap.join(added) + (gap if snapshot.index.skipped else b"")
            else:
                edits[Span(len(BOM_UTF8) if head.startswith(BOM_UTF8) else 0, 0, 0)] = gap.join(added) + gap
        return edits


def _runs(file: IO[bytes], spans: Sequence[Span], filler: bytes) -> list[tuple[int, int]]:
    """Rows with only a separator between them go as one."""
    runs: list[tuple[int, int]] = []
    for start, length, _ in spans:
        end = runs[-1][1] if runs else 0
        is_next = runs and start - end <= _REACH and not read_bytes(file, end, start - end).strip(filler)
        runs.append((runs.pop()[0] if is_next else start, start + length))
    return runs
