"""Gzip and UTF-16. Such a split is read through a plain copy in the cache, and packed again on save."""

import codecs
import contextlib
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import filterfalse
from pathlib import Path
from typing import IO, cast

from kevui.errors import KevuiError, first_line

MAX_EXPANSION = 1000
CHUNK = 2**20
_ENOUGH_TO_GUESS = 2**16


@dataclass(frozen=True)
class Packing:
    gzip: bool = False
    encoding: str = "utf-8"

    @property
    def is_plain(self) -> bool:
        return self == Packing()

    @classmethod
    def of(cls, path: Path) -> "Packing":
        """Read from the first bytes, whatever the file's name."""
        with path.open("rb") as file:
            zipped = file.read(2) == b"\x1f\x8b"
        with _reading(path, zipped) as file:
            head = file.read(4)
        encoding = json.detect_encoding(head).removesuffix("-sig")
        if encoding in ("utf-16", "utf-32"):  # A save must keep the byte order, which these names leave to the BOM.
            encoding += "-le" if head.startswith(b"\xff") else "-be"
        return cls(zipped, encoding)

    def unpack(self, path: Path) -> Iterator[bytes]:
        """The content as UTF-8. A BOM stays, so that packing gives it back."""
        packed_size, total = path.stat().st_size, 0
        decoder = codecs.getincrementaldecoder(self.encoding)()
        with _reading(path, self.gzip) as file:
            while chunk := file.read(CHUNK):
                total += len(chunk)
                if self.gzip and total > MAX_EXPANSION * min(packed_size, _consumed(file)):
                    raise too_expansive(path)
                yield chunk if self.encoding == "utf-8" else decoder.decode(chunk).encode()
            decoder.decode(b"", final=True)

    def pack(self, chunks: Iterator[bytes], file: IO[bytes], like: bytes) -> None:
        """Write UTF-8 content in this packing, with the gzip header of the file that starts with `like`."""
        if self.encoding != "utf-8":
            chunks = (text.encode(self.encoding) for text in codecs.iterdecode(chunks, "utf-8"))
        file.writelines(_gzipped(chunks, like) if self.gzip else chunks)


def encoding_of(content: bytes | IO[bytes]) -> str:
    """Of a file that may come from a spreadsheet or a text editor. Past its start, lines of ASCII are skipped."""
    file = io.BytesIO(content) if isinstance(content, bytes) else content
    sample = bytearray(file.read(_ENOUGH_TO_GUESS) + file.readline())
    for line in filterfalse(bytes.isascii, file):
        sample += line
        if len(sample) > 2 * _ENOUGH_TO_GUESS:
            break
    with contextlib.suppress(UnicodeDecodeError):  # Importing chardet takes longer than opening most files.
        sample.decode()
        return "utf-8"
    return _guess(bytes(sample))


@lru_cache(maxsize=4)
def _guess(sample: bytes) -> str:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    guess = chardet.detect(sample, encoding_era=era, max_bytes=len(sample) + 1, prefer_superset=True)["encoding"]
    return codecs.lookup(guess or "utf-8").name.removesuffix("-sig")  # A byte order mark belongs to no cell.


def text_of(path: Path) -> str:
    content = b"".join(Packing.of(path).unpack(path))
    return content.decode(encoding_of(content)).removeprefix("\ufeff")


def too_expansive(path: Path) -> KevuiError:
    return KevuiError(
        f"{path} expands more than the limit of {MAX_EXPANSION:,}-fold. If you trust it, unpack it yourself."
    )


@contextlib.contextmanager
def _reading(path: Path, zipped: bool) -> Iterator[IO[bytes]]:
    try:
        with gzip.open(path) if zipped else path.open("rb") as file:
            yield cast(IO[bytes], file)
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
        raise KevuiError(f"{path} is damaged ({first_line(error)}). Copy or export it again.") from None


def _consumed(file: IO[bytes]) -> int:
    """How many packed bytes the gzip reader has taken."""
    return cast(IO[bytes], cast(gzip.GzipFile, file).fileobj).tell()


def _gzipped(chunks: Iterator[bytes], head: bytes) -> Iterator[bytes]:
    """Keeping the name, time and level means that an undone correction usually restores the archive too."""
    has_name_only = head[3] == gzip.FNAME and b"\0" in head[10:]
    header = head[: head.index(b"\0", 10) + 1] if has_name_only else head[:3] + b"\0" + head[4:10]
    packer = zlib.compressobj({2: 9, 4: 1}.get(head[8], 6), wbits=-zlib.MAX_WBITS)
    checksum = size = 0
    yield header
    for chunk in chunks:
        checksum, size = zlib.crc32(chunk, checksum), size + len(chunk)
        yield packer.compress(chunk)
    yield packer.flush() + checksum.to_bytes(4, "little") + (size % 2**32).to_bytes(4, "little")
