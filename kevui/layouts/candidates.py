"""`[CLS] question [SEP]`, then `[MASK] option [SEP]` for each option, then `state [SEP]`."""

from dataclasses import replace
from typing import ClassVar

from kevui.decision import Case, Json, Question
from kevui.formats.candidates import FEWEST, MOST
from kevui.formats.text import compact, option_texts
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding
from kevui.layouts.tokenizer import Tokenizer


class CandidatesLayout:
    defaults: ClassVar = Settings(tokenizer="answerdotai/ModernBERT-base", max_length=8192, truncate="error")
    adjustable: ClassVar[tuple[str, ...]] = ("max_length", "truncate")

    def __init__(self, tokenizer: Tokenizer, settings: Settings) -> None:
        self.tokenizer, self._limit, self._may_cut = tokenizer, settings.max_length or 0, settings.truncate == "right"
        self._mask, _ = (tokenizer.special("candidates", name) for name in ("mask", "pad"))
        self._cls = tokenizer.special("candidates", "cls", "bos")
        self._sep = tokenizer.special("candidates", "sep", "eos")

    def state_text(self, state: Json) -> str:
        return compact(state)

    def encode(self, case: Case, question: Question) -> Encoding:
        single, piece, limit = self.tokenizer.single, self.tokenizer.piece, self._limit
        separator, asked = single("special", self._sep), compact(question.instructions)
        head = [single("special", self._cls), piece("question", f"{question.type} question: {asked}"), separator]
        for n, text in enumerate(option_texts(question)):
            head += [single("marker", self._mask, n), piece("option", text, n), separator]
        state = piece("state", self.state_text(case.state))
        whole = Encoding((*head, state, separator), limit)

        blanks: list[str] = [piece.role for piece in whole.pieces if not piece.ids or piece.text.isspace()]
        if not asked.strip():
            blanks.append("question")
        if question.type == "score" and not all(compact(o.description).strip() for o in question.options):
            blanks.append("level")
        if blanks:
            return whole.refused(f"The trainer refuses an empty {blanks[0]}. Fill it in.")
        if not FEWEST <= len(question.keys) <= MOST:
            return whole.refused(f"The trainer wants {FEWEST} to {MOST} options, and there are {len(question.keys):,}.")
        room = limit - (len(whole.ids) - len(state.ids))
        if room < 1:
            need = f"The question and its options take {limit - room:,} of {limit:,} tokens"
            return whole.refused(f"{need}, which leaves no room for the state. Shorten them, or raise the length.")
        if room < len(state.ids) and not self._may_cut:
            size = f"The row has {len(whole.ids):,} tokens, and the limit is {limit:,}."
            return whole.refused(f"{size} Shorten it, raise the length, or allow the state to be cut.")
        return replace(whole, pieces=(*head, state.keeping(room), separator))
