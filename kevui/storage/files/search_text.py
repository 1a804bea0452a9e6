"""What a text search looks in. For a large file it is also kept in the cache, decoded and case-folded."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from kevui.decision import Case, Json, Question, as_text

Block = tuple[int, int, int]
"""How many rows it has, its length in bytes, and its checksum."""

_BLOCK = 2**20
_WORDING, _NEXT_TEXT, _NEXT_ROW = b"\xfd", b"\xfe", b"\xff"
"""None of these bytes occurs in UTF-8, so no match can span two texts."""


class Damaged(Exception):
    pass


def needle_for(text: str, shared_wording: Iterable[bytes]) -> bytes:
    """The folded text, followed by the wording of questions in which it does not count."""
    sought = folded(text)
    return sought + b"".join(_marked(wording) for wording in shared_wording if sought in wording)


def rows_with(needle: bytes, content: bytes) -> bytes:
    """A byte for each row of the content, 1 where the row holds the needle."""
    sought, *passed_over = needle.split(_WORDING)
    for wording in passed_over:
        content = content.replace(_WORDING + wording, _NEXT_TEXT)
    return bytes([sought in row for row in content.split(_NEXT_ROW)])


def texts_in(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from (item,) if isinstance(item, str) else texts_in(item)
    elif value is not None:
        yield as_text(value)


def searched(case: Case, id: str) -> bytes:
    return _NEXT_TEXT.join([*map(folded, texts_in([id, case.state])), *map(_of_question, case.questions.values())])


def wording_of(question: Question) -> Iterator[bytes]:
    """Its instructions, and its options' keys and descriptions."""
    return map(folded, texts_in([question.instructions, question.criteria]))


def folded(text: str) -> bytes:
    return text.encode().lower() if text.isascii() else text.casefold().encode(errors="surrogatepass")


class Writer:
    """Takes the text of each case, in order."""

    def __init__(self, file: IO[bytes]) -> None:
        self.blocks: list[Block] = []
        self._file, self._rows, self._size = file, list[bytes](), 0

    def add(self, text: bytes) -> None:
        self._rows.append(text)
        self._size += len(text)
        if self._size >= _BLOCK:
            self.flush()

    def flush(self) -> None:
        if self._rows:
            content = _NEXT_ROW.join(self._rows)
            self._file.write(content)
            self.blocks.append((len(self._rows), len(content), zlib.crc32(content)))
            self._rows, self._size = [], 0


def scan(path: Path, blocks: list[Block], needles: list[bytes]) -> Iterator[list[bytes]]:
    """For each block, and in it for each needle: a byte for each row, 1 where the row holds it."""
    try:
        with path.open("rb", buffering=0) as file:
            for count, length, checksum in blocks:
                content = file.read(length)
                if zlib.crc32(content) != checksum:
                    raise Damaged
                hits = (rows_with(needle, content) for needle in needles)
                yield [rows if len(rows) == count else bytes(count) for rows in hits]
    except OSError:
        raise Damaged from None


def _marked(wording: bytes) -> bytes:
    """Sets a question's wording apart, so that a search can pass over it and still find the same words in a state."""
    return _WORDING + wording + _NEXT_TEXT


def _of_question(question: Question) -> bytes:
    """Cached on the question object, since many cases share one."""
    known = vars(question)
    if "_searched" not in known:
        known["_searched"] = b"".join(map(_marked, wording_of(question)))
    return bytes(known["_searched"])
