"""`[CLS] [STATE] state [QUESTION] question [OPTION] option … [DECIDE] [SEP]`."""

from typing import ClassVar

from kevui.decision import Case, Json, Question
from kevui.formats.text import compact, option_texts
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding
from kevui.layouts.tokenizer import Tokenizer

MARKERS = ("[STATE]", "[QUESTION]", "[OPTION]", "[DECIDE]")
_USUAL_LIMIT = 512


class SectionsLayout:
    defaults: ClassVar = Settings(tokenizer="google-bert/bert-base-uncased")
    adjustable: ClassVar[tuple[str, ...]] = ("max_length",)

    def __init__(self, tokenizer: Tokenizer, settings: Settings) -> None:
        self._cls, self._sep = (tokenizer.special("sections", name) for name in ("cls", "sep"))
        if missing := [marker for marker in MARKERS if tokenizer.known(marker) is None]:
            notice = f"The tokenizer lacks {' '.join(missing)}, so kevui appended them in that order, which is a guess."
            tokenizer = tokenizer.extended(missing, f"{notice} For the trainer's ids, use the tokenizer that it saved.")
        self.tokenizer = tokenizer
        self._state, self._question, self._option, self._decide = (tokenizer.tokenize(m)[0][0] for m in MARKERS)
        self._limit = settings.max_length or tokenizer.limit or _USUAL_LIMIT

    def state_text(self, state: Json) -> str:
        return compact(state)

    def encode(self, case: Case, question: Question) -> Encoding:
        single, piece = self.tokenizer.single, self.tokenizer.piece
        pieces = [single("special", self._cls)]
        pieces += [single("special", self._state), piece("state", self.state_text(case.state))]
        pieces += [single("special", self._question), piece("question", compact(question.instructions))]
        for n, text in enumerate(option_texts(question)):
            pieces += [single("marker", self._option, n), piece("option", text, n)]
        encoding = Encoding((*pieces, single("decide", self._decide), single("special", self._sep)), self._limit)
        if len(encoding.ids) > self._limit:
            size = f"The row has {len(encoding.ids):,} tokens, and the limit is {self._limit:,}"
            return encoding.refused(f"{size}, so the trainer skips it. Shorten it, or raise the length.")
        return encoding
