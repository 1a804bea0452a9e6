"""`[CLS] question [SEP] [MASK] option … [SEP] state [SEP]`.

The ids come from the `laya` package. It gives no character offsets, so the pieces are tokenized
again here, and are shown only if they add up to the same ids.
"""

from functools import cache
from typing import Any, ClassVar, NamedTuple

from kevui.decision import Case, Json, Question
from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding, Piece
from kevui.layouts.tokenizer import Tokenizer

_CACHED_HEADS = 1024
_LONGEST_OPTION, _SHORTEST_OPTION, _QUESTION_ROOM = 49, 4, 16
"""The token counts that Laya's own code cuts by. An option's count includes its marker."""


class _Head(NamedTuple):
    """All that comes before the state. It depends on the question alone."""

    asked: dict[str, Json]
    order: list[int] | None
    pieces: tuple[Piece, ...]
    length: int
    needed: int | None
    has_identical_options: bool


class LayaLayout:
    defaults: ClassVar = Settings(
        tokenizer="answerdotai/ModernBERT-base", max_length=512, head_length=192, view="served", truncate="right"
    )
    adjustable: ClassVar[tuple[str, ...]] = ("max_length", "head_length", "view", "truncate")

    def __init__(self, tokenizer: Tokenizer, settings: Settings) -> None:
        self.tokenizer, self._settings = tokenizer, settings
        self._cls, self._sep, self._mask = (tokenizer.special("laya", name) for name in ("cls", "sep", "mask"))
        self._lengths = (settings.max_length or 0, settings.head_length or 0)
        self._words = _CachingTokenizer(tokenizer)
        self._heads: dict[str, _Head] = {}
        self._last: tuple[Case, Piece] | None = None

    def state_text(self, state: Json) -> str:
        return self._blanked(_package().serialize_state(state))

    def encode(self, case: Case, question: Question) -> Encoding:
        limit, apart = self._lengths[0], bool(self._settings.options_apart)
        head, keep_end = self._head(question), self._settings.view == "served" and isinstance(case.state, list)
        if self._last is None or self._last[0] is not case:
            self._last = case, self.tokenizer.piece("state", self.state_text(case.state))
        state = self._last[1]
        built = _package().build(self._words, head.asked, list(state.ids), self._lengths, head.order, keep_end, apart)
        state = state.keeping(built.state_kept, end=keep_end)
        pieces = (*head.pieces, state, head.pieces[-1])
        pieces = pieces if head.length < limit else _cut_to(limit, pieces)
        encoding = Encoding(
            pieces,
            limit,
            options_apart=apart,
            position_ids=tuple(built.positions),
            beyond=max(head.length + 1 - limit, 0),
            head_needed=head.needed,
            skipped=_why_skipped(case, head) if self._settings.view == "trained" else None,
        )
        if (encoding.ids, encoding.markers) != (built.ids, built.markers):
            raise KevuiError("The installed laya lays out tokens in a way that kevui does not know. Upgrade kevui.")
        if len(built.markers) < len(question.keys):
            fit = f"Only {len(built.markers)} of the {len(question.keys)} markers fit in {limit:,} tokens"
            return encoding.refused(f"{fit}, so Laya drops the question. Use fewer options, or a greater length.")
        if state.cut and self._settings.truncate == "error":
            return encoding.refused(f"Laya would cut {state.cut:,} tokens of the state. Shorten it, or allow the cut.")
        return encoding

    def _head(self, question: Question) -> _Head:
        key = repr(question)
        if key not in self._heads:
            if len(self._heads) >= _CACHED_HEADS:
                del self._heads[next(iter(self._heads))]
            self._heads[key] = self._new_head(question)
        return self._heads[key]

    def _new_head(self, question: Question) -> _Head:
        laya, tokenizer = _package(), self.tokenizer
        asked = laya.internal(question)
        order = asked.get("option_order") if self._settings.view == "served" else None
        heading = tokenizer.piece("question", f"{question.type} question: {self._blanked(asked['ins'])}")
        texts = laya.render_options(asked)
        options = [tokenizer.piece("option", f" {self._blanked(texts[n])}", n) for n in order or range(len(texts))]
        length, markers = laya.head(self._words, asked, self._lengths[1], order)
        separator = tokenizer.single("special", self._sep)
        pieces = [tokenizer.single("special", self._cls), heading.keeping(markers[0] - 2), separator]
        for option, start, end in zip(options, markers, [*markers[1:], length - 1], strict=True):
            pieces += [tokenizer.single("marker", self._mask, option.option), option.keeping(end - start - 1)]
        sizes = [min(len(option.ids) + 1, _LONGEST_OPTION) for option in options]
        is_cut = length < 3 + len(heading.ids) + sum(sizes)
        needed = sum(sizes) + max(len(heading.ids), _QUESTION_ROOM if max(sizes) > _SHORTEST_OPTION else 0)
        has_identical = len({piece.kept_ids for piece in pieces if piece.role == "option"}) < len(options)
        return _Head(asked, order, (*pieces, separator), length, needed if is_cut else None, has_identical)

    def _blanked(self, text: str) -> str:
        return text.replace(self._words.mask_token, " ")


class _CachingTokenizer:
    """What Laya is given as its tokenizer. Laya tokenizes a question again for each state, so this uses our cache."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        inner, self._tokenizer = tokenizer.inner, tokenizer
        self.mask_token: str = inner.mask_token
        self.mask_token_id = inner.mask_token_id
        self.cls_token_id, self.sep_token_id = inner.cls_token_id, inner.sep_token_id

    def __call__(self, text: str, **options: Any) -> Any:
        ids = self._tokenizer.tokenize(text)[0]
        is_whole = len(ids) <= options.get("max_length", len(ids))
        return {"input_ids": list(ids)} if is_whole else self._tokenizer.inner(text, **options)


@cache
def _package() -> Any:
    """Imported on first use, because it imports torch, which is slow."""
    from kevui.layouts import laya_package

    return laya_package


def _why_skipped(case: Case, head: _Head) -> str | None:
    if case.state is None or (isinstance(case.state, str) and not case.state.strip()):
        return "`laya.train` skips a case whose state is blank. Fill it in."
    if head.has_identical_options:
        return "`laya.train` skips a question with two options of the same tokens. Set them apart."
    return None


def _cut_to(room: int, pieces: tuple[Piece, ...]) -> tuple[Piece, ...]:
    fitted = []
    for piece in pieces:
        fitted.append(piece if len(piece.kept) <= room else piece.keeping(room))
        room -= len(fitted[-1].kept)
    return tuple(fitted)
