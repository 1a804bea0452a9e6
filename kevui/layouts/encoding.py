"""One decision as tokens, in terms that serve every layout."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from kevui.decision import digest

Role = Literal["special", "marker", "decide", "question", "option", "state", "template"]
Attention = Literal["full", "causal", "segment"]


@dataclass(frozen=True)
class Piece:
    """A text that was tokenized by itself, with all of its tokens: those that were cut, too."""

    role: Role
    text: str
    ids: tuple[int, ...]
    offsets: tuple[tuple[int, int], ...]
    """Each token's characters in `text`, as code points."""
    kept: range
    option: int | None = None
    """Which option this belongs to, counting in key order."""
    segment: int = 0

    @property
    def kept_ids(self) -> tuple[int, ...]:
        return self.ids[self.kept.start : self.kept.stop]

    @property
    def cut(self) -> int:
        return len(self.ids) - len(self.kept)

    def keeping(self, count: int, *, end: bool = False) -> "Piece":
        count = max(0, min(count, len(self.ids)))
        return replace(self, kept=range(len(self.ids) - count, len(self.ids)) if end else range(count))


class Token(NamedTuple):
    id: int
    piece: Piece
    span: tuple[int, int]
    at: int
    """Its index among the ids that the model is fed."""
    position: int


@dataclass(frozen=True)
class Encoding:
    """A refused decision keeps whatever pieces it has, so that the screen can show why."""

    pieces: tuple[Piece, ...] = ()
    limit: int = 0
    refusal: str | None = None
    attention: Attention = "full"
    options_apart: bool = False
    """Whether options are hidden from each other."""
    position_ids: tuple[int, ...] = ()
    """Empty when a token's position is its index."""
    labels: tuple[int, ...] = ()
    """For a language model: the id whose logit is read for each option."""

    @cached_property
    def ids(self) -> list[int]:
        return [id for piece in self.pieces for id in piece.kept_ids]

    @property
    def positions(self) -> list[int]:
        return list(self.position_ids or range(len(self.ids)))

    @cached_property
    def markers(self) -> list[int]:
        """In the order of the tokens, which `slots` relates to key order."""
        return [at for at, piece in self._starts() if piece.role == "marker"]

    @cached_property
    def slots(self) -> list[int]:
        """The option of each marker."""
        return [piece.option or 0 for _, piece in self._starts() if piece.role == "marker"]

    @property
    def decide(self) -> int | None:
        return next((at for at, piece in self._starts() if piece.role == "decide"), None)

    @cached_property
    def shared_ids(self) -> list[int]:
        """The opening tokens that a causal model can compute once for all of a case's questions."""
        is_branched = self.attention == "causal" and any(piece.segment for piece in self.pieces)
        return [id for piece in self.pieces if is_branched and not piece.segment for id in piece.kept_ids]

    @property
    def digest(self) -> str:
        """Equal for two encodings only if a model is fed the same."""
        return digest(self.ids, self.markers, self.position_ids, self.options_apart)

    def tokens(self) -> Iterator[Token]:
        """The tokens that the model is fed."""
        positions = self.positions
        for start, piece in self._starts():
            for at, within in enumerate(piece.kept, start):
                yield Token(piece.ids[within], piece, piece.offsets[within], at, positions[at])

    def refused(self, reason: str) -> "Encoding":
        return replace(self, refusal=reason)

    def _starts(self) -> Iterator[tuple[int, Piece]]:
        at = 0
        for piece in self.pieces:
            if piece.kept:
                yield at, piece
                at += len(piece.kept)
