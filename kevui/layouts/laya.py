"""`[CLS] question [SEP] [MASK] option … [SEP] state [SEP]`.

The ids come from the `laya` package. It gives no character offsets, so the pieces are tokenized
again here, and are shown only if they add up to the same ids.
"""

from typing import ClassVar

from kevui.decision import Case, Question
from kevui.errors import KevuiError
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding, Piece
from kevui.layouts.tokenizer import Tokenizer


class LayaLayout:
    defaults: ClassVar = Settings(
        tokenizer="answerdotai/ModernBERT-base", max_length=512, head_length=192, view="served", truncate="right"
    )
    adjustable: ClassVar[tuple[str, ...]] = ("max_length", "head_length", "view", "truncate")

    def __init__(self, tokenizer: Tokenizer, settings: Settings) -> None:
        self.tokenizer, self._settings = tokenizer, settings
        self._cls, self._sep, self._mask = (tokenizer.special("laya", name) for name in ("cls", "sep", "mask"))
        self._lengths = (settings.max_length or 0, settings.head_length or 0)

    def encode(self, case: Case, question: Question) -> Encoding:
        from kevui.layouts import laya_package as laya

        tokenizer, limit, served = self.tokenizer, self._lengths[0], self._settings.view == "served"
        asked = laya.internal(question)
        order, keep_end = asked.get("option_order") if served else None, served and isinstance(case.state, list)
        heading = tokenizer.piece("question", f"{question.type} question: {self._blanked(asked['ins'])}")
        texts = laya.render_options(asked)
        options = [tokenizer.piece("option", f" {self._blanked(texts[n])}", n) for n in order or range(len(texts))]
        state = tokenizer.piece("state", self._blanked(laya.serialize_state(case.state)))
        built = laya.build(tokenizer.inner, asked, list(state.ids), self._lengths, order, keep_end)

        separator = tokenizer.single("special", self._sep)
        pieces = [tokenizer.single("special", self._cls), heading.keeping(built.head_markers[0] - 2), separator]
        ends = [*built.head_markers[1:], built.head_length - 1]
        for option, start, end in zip(options, built.head_markers, ends, strict=True):
            pieces += [tokenizer.single("marker", self._mask, option.option), option.keeping(end - start - 1)]
        state = state.keeping(built.state_kept, end=keep_end)
        apart = bool(self._settings.options_apart)
        encoding = Encoding(
            _within(limit, [*pieces, separator, state, separator]),
            limit,
            options_apart=apart,
            position_ids=tuple(built.positions) if apart else (),
        )
        if (encoding.ids, encoding.markers) != (built.ids, built.markers):
            raise KevuiError("The installed laya lays out tokens in a way that kevui does not know. Upgrade kevui.")
        if len(built.markers) < len(options):
            fit = f"Only {len(built.markers)} of the {len(options)} markers fit in {limit:,} tokens"
            return encoding.refused(f"{fit}, so Laya drops the question. Use fewer options, or a greater length.")
        if state.cut and self._settings.truncate == "error":
            return encoding.refused(f"Laya would cut {state.cut:,} tokens of the state. Shorten it, or allow the cut.")
        return encoding

    def _blanked(self, text: str) -> str:
        return text.replace(self.tokenizer.inner.mask_token, " ")


def _within(room: int, pieces: list[Piece]) -> tuple[Piece, ...]:
    fitted = []
    for piece in pieces:
        fitted.append(piece if len(piece.kept) <= room else piece.keeping(room))
        room -= len(fitted[-1].kept)
    return tuple(fitted)
