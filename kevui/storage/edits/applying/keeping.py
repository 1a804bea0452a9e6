"""Gathers what an undo will need of one file: the text that an edit has replaced, and the rows that it cut out."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import IO

from kevui.storage.edits import kept, splicing
from kevui.storage.edits.applying.renaming import Renumbering
from kevui.storage.edits.applying.sketch import Sketch
from kevui.storage.edits.kept import Cut, KeptFile, Piece
from kevui.storage.files.records import Span


def kept_of(name: str, sketch: Sketch, cuts: Sequence[Span], files: Mapping[str, Renumbering]) -> KeptFile:
    own, file, places = sketch.by_file[name], files[name], dict[int, int]()
    made = KeptFile(is_new=not sketch.stage.exists(name), dialect=file.before.index.dialect)
    for (at, n), before in own.changed:
        if (place := places.setdefault(id(before), len(places))) == len(made.befores):
            made.befores.append(before)
        made.changed.append(((file.name(at, in_full=at in own.renamed), n), place))
    made.added = [(file.name(at, in_full=True), n) for at, n in own.added_to]
    if cuts:
        with file.before.open() as content:
            cutting = _Cutting(name, sketch, files, content)
            made.cuts, made.is_emptied = list(cutting.cuts(cuts)), not cutting.staying
    made.shows_cuts = bool(own.gone) and not own.arrivals and not sketch.has_the_chosen(file.after)
    return made


class _Cutting:
    def __init__(self, name: str, sketch: Sketch, files: Mapping[str, Renumbering], content: IO[bytes]) -> None:
        self._sketch, self._files, self._content = sketch, files, content
        self._file, self._removed = files[name], sketch.by_file[name].removed
        self.staying = splicing.Rows(self._file.before, but=self._removed)

    def cuts(self, stretches: Sequence[Span]) -> Iterator[Cut]:
        removed, last_end, gap = sorted(self._removed), 0, ""
        for stretch in stretches:
            after, start = self._last_row_before(stretch)
            # Text that is no row may lie between two cuts. The gap then has all of it since that row.
            gap = gap + self._text(last_end, stretch.offset) if last_end > start else self._text(start, stretch.offset)
            pieces, cursor, last_end = [], stretch.offset, _end(stretch)
            for span in removed[bisect_left(removed, (cursor,)) : bisect_left(removed, (last_end,))]:
                lead, data = self._text(cursor, span.offset), self._text(span.offset, _end(span))
                pieces.append(Piece(lead, data, self._moved_to(span)))
                cursor = _end(span)
            yield Cut(after, gap, pieces, self._text(cursor, last_end))

    def _last_row_before(self, stretch: Span) -> tuple[kept.Row | None, int]:
        """Of those that stay, with the offset of its end."""
        if (last := self.staying.last_before(stretch.offset)) is None:
            return None, splicing.start_of_rows(self._file.before)
        at, n = last
        spans = self._file.before.index.spans(at)
        return (self._file.name(at), sum(span not in self._removed for span in spans[:n])), _end(spans[n])

    def _moved_to(self, span: Span) -> kept.Row | None:
        if (target := self._removed[span]) is None:
            return None
        name, place = target
        at, n = self._sketch.by_file[name].added_to[place]
        return self._files[name].name(at, in_full=True), n

    def _text(self, start: int, end: int) -> str:
        self._content.seek(start)
        return kept.as_text(self._content.read(end - start))


def _end(span: Span) -> int:
    return span.offset + span.length
