"""One decision as tokens, in terms that serve every layout."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

from kevui.decision import digest

Role = Literal["special", "marker", "decide", "question", "option", "state", "template"]
Attention = Literal["full", "causal", "segment"]


@dataclass(frozen=True)
class Piece:
    """A text that was tokenized by itself. `ids` has all its tokens, and `kept` says which the model is fed."""

    role: Role
    text: str
    ids: tuple[int, ...]
    offsets: tuple[tuple[int, int], ...]
    """Each token's characters in `text`, as code points."""
    kept: range
    option: int | None = None
    """Which option this belongs to, counting in key order."""
    segment: int = 0
    """In the kev layout, 0 for the state and then a number for each question. In entailment, the option's row."""

    @cached_property
    def kept_ids(self) -> tuple[int, ...]:
        return self.ids[self.kept.start : self.kept.stop]

    @cached_property
    def cut(self) -> int:
        return len(self.ids) - len(self.kept)

    def keeping(self, count: int, *, end: bool = False) -> "Piece":
        count = max(0, min(count, len(self.ids)))
        kept = range(len(self.ids) - count, len(self.ids)) if end else range(count)
        return self if kept == self.kept else replace(self, kept=kept)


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
    beyond: int = 0
    """How many tokens the limit cuts off, not counting the state's."""
    head_needed: int | None = None
    """If the head length cuts the question or its options: the least head length that would cut nothing."""
    skipped: str | None = None
    """Why a trainer leaves out a decision that does have tokens."""

    @cached_property
    def ids(self) -> list[int]:
        return list(chain.from_iterable(piece.kept_ids for piece in self.pieces))

    @property
    def needed(self) -> int:
        """The least limit that would not cut the state. If each segment is a row of its own, for the longest row."""
        rows: Counter[int] = Counter()
        for piece in self.pieces:
            row = piece.segment if self.attention == "segment" else 0
            rows[row] += len(piece.ids if piece.role == "state" else piece.kept)
        return max(rows.values(), default=0) + self.beyond

    @property
    def row_limit(self) -> int:
        """The limit for one row, to compare with `needed`. `limit` is for all the rows together."""
        return self.limit // (self.pieces[-1].segment + 1) if self.attention == "segment" else self.limit

    @property
    def positions(self) -> list[int]:
        return list(self.position_ids or range(len(self.ids)))

    @cached_property
    def markers(self) -> list[int]:
        """The index of each token at which the model scores an option. `slots` says which option."""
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
        """Each piece that the model is fed any of, with the index of its first token."""
        at = 0
        for piece in self.pieces:
            if piece.kept:
                yield at, piece
                at += len(piece.kept)
