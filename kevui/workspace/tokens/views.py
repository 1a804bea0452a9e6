"""Encodings as plain values for the screen. The app makes them in the worker that holds its tokenizers."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from kevui.analysis import alignment, variations
from kevui.analysis.tokens import TokenCheck
from kevui.decision import Case, Json
from kevui.errors import KevuiError
from kevui.layouts import Encoder, kev
from kevui.layouts import tokenizer as tokenizers
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Attention, Encoding, Piece, Role
from kevui.layouts.tokenizer import Tokenizer
from kevui.storage.hub.downloading import Unavailable

CUT_SHOWN = 2000
"""Of the tokens that are cut from a piece, how many are sent: those nearest to what is kept. A request's
`reach` multiplies this and the next."""
REFUSED_SHOWN = 8192


class PieceView(Struct, rename="camel"):
    role: Role
    option: int | None
    segment: int
    total: int
    kept: tuple[int, int]
    first: int
    """Where in the piece `ids` begins."""
    ids: Sequence[int]
    spans: list[int]
    """Each token's start and end in the piece's whole text, as code points."""
    text: str
    """The stretch of that text which these tokens come from."""
    text_start: int


class EncodingView(Struct, rename="camel"):
    question: str
    pieces: list[PieceView]
    words: dict[int, tuple[str, str, str]]
    """By id: a token's text, its vocabulary entry and its bytes."""
    special: list[int]
    length: int
    limit: int
    refusal: str | None
    digest: str
    positions: Sequence[int]
    attention: Attention
    options_apart: bool
    findings: list[tuple[str, str]]
    """Each is a code and a message."""
    branches: list[str] | None = None
    """For a packed case, the digest of each question's row."""


class Comparison(Struct, rename="camel"):
    sides: list[list[tuple[int, str, str]]]
    """Each token's id, text and role."""
    by_id: bool
    pairs: list[tuple[int | None, int | None, bool]]
    """A place in each side, and whether the two tokens are the same."""
    first: int | None
    first_id: int | None
    is_packed: bool


@lru_cache(maxsize=8)
def tools_for(settings: Settings) -> tuple[Encoder, TokenCheck]:
    encoder = Encoder(settings, _tokenizer(settings.tokenizer or ""))
    return encoder, TokenCheck(encoder)


@lru_cache(maxsize=4)
def _tokenizer(name: str) -> Tokenizer:
    """Without Kev's own tokenizer, the screen can still show how its layout is built."""
    try:
        return tokenizers.load(name)
    except Unavailable as error:
        if name != kev.KevLayout.defaults.tokenizer:
            raise
        notice = "These are a stand-in's tokens, not Kev's: GPT-2's, with Kev's delimiters added."
        notice += f" {name} cannot be downloaded: {error.cause}."
        return tokenizers.load("openai-community/gpt2").extended(kev.QWEN, notice)


def of_questions(settings: Settings, case: Case, questions: Sequence[str], reach: int = 1) -> list[EncodingView]:
    encoder, check = tools_for(settings)
    views = []
    for question in questions:
        encoding = encoder.encode(case, question)
        findings = [(finding.code, finding.message) for finding in check.findings(case, question, encoding)]
        notices = [("notice", notice) for notice in encoder.notices]
        views.append(_view(encoder.tokenizer, encoding, reach, question, findings + notices))
    return views


def packed(settings: Settings, case: Case, reach: int) -> EncodingView:
    """For the kev layout: the shared state with every branch."""
    encoder = tools_for(settings)[0]
    rows = [encoder.encode(case, question) for question in case.questions]
    view = _view(encoder.tokenizer, kev.joined(rows), reach, "", [])
    view.branches = [row.digest for row in rows]
    return view


def comparison(settings: Settings, other: Settings | list[int], case: Case, question: str | None) -> Comparison:
    """The other side is made with other settings, or is ids in the first side's vocabulary.

    With no `question`, of the packed case.
    """
    ours = _fed(settings, case, question)
    if isinstance(other, list):
        tokenizer = tools_for(settings)[0].tokenizer
        theirs = [(id, tokenizer.text_of(id) if tokenizer.has(id) else f"<{id}>", "pasted") for id in other]
    else:
        theirs = _fed(other, case, question)
    by_id = isinstance(other, list) or other.tokenizer == settings.tokenizer
    keys = [[id if by_id else text.strip().casefold() for id, text, _ in side] for side in (ours, theirs)]
    pairs = [(a, b, a is not None and b is not None and keys[0][a] == keys[1][b]) for a, b in alignment.aligned(*keys)]
    first_id = alignment.first_difference(*([id for id, _, _ in side] for side in (ours, theirs)))
    return Comparison([ours, theirs], by_id, pairs, alignment.first_difference(*keys), first_id, question is None)


def _fed(settings: Settings, case: Case, question: str | None) -> list[tuple[int, str, str]]:
    encoder = tools_for(settings)[0]
    if question is None:
        encoding = kev.joined([encoder.encode(case, name) for name in case.questions])
    else:
        encoding = encoder.encode(case, question)
    if encoding.refusal:
        raise KevuiError(f"There is nothing to compare: the {settings.layout} layout refuses. {encoding.refusal}")
    return [(token.id, encoder.tokenizer.text_of(token.id), token.piece.role) for token in encoding.tokens()]


def is_stand_in(settings: Settings) -> bool:
    return _tokenizer(settings.tokenizer or "").name != settings.tokenizer


def places(settings: Settings, state: Json) -> list[tuple[int, int]]:
    """Where each of `variations.parts_of` the state is in the layout's text of it."""
    render = tools_for(settings)[0].layout.state_text
    return [part.place_in(state, render) for part in variations.parts_of(state)]


def _view(
    tokenizer: Tokenizer, encoding: Encoding, reach: int, question: str, findings: list[tuple[str, str]]
) -> EncodingView:
    pieces = [_piece(piece, bool(encoding.refusal), reach) for piece in encoding.pieces]
    ids = {id for piece in pieces for id in piece.ids}
    words = {id: (tokenizer.text_of(id), tokenizer.vocabulary_entry(id), tokenizer.bytes_of(id).hex(" ")) for id in ids}
    return EncodingView(
        question,
        pieces,
        words,
        special=list(ids & tokenizer.special_ids),
        length=len(encoding.ids),
        limit=encoding.limit,
        refusal=encoding.refusal,
        digest=encoding.digest,
        positions=[] if encoding.refusal else list(encoding.position_ids),
        attention=encoding.attention,
        options_apart=encoding.options_apart,
        findings=findings,
    )


def _piece(piece: Piece, is_refused: bool, reach: int) -> PieceView:
    """Of a long piece, only the tokens near what is kept, with their stretch of its text."""
    first, last = max(piece.kept.start - reach * CUT_SHOWN, 0), min(piece.kept.stop + reach * CUT_SHOWN, len(piece.ids))
    last = min(last, first + reach * REFUSED_SHOWN) if is_refused else last
    offsets = piece.offsets[first:last]
    start, end = offsets[0][0] if first else 0, offsets[-1][1] if last < len(piece.ids) else len(piece.text)
    kept, ids, text = (piece.kept.start, piece.kept.stop), piece.ids[first:last], piece.text[start:end]
    spans = [edge for span in offsets for edge in span]
    return PieceView(piece.role, piece.option, piece.segment, len(piece.ids), kept, first, ids, spans, text, start)
