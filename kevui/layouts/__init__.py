"""Token layouts: how a decision becomes tokens. A new layout is one file and one line in `LAYOUTS`."""

from kevui.decision import Case
from kevui.errors import KevuiError, Refusal
from kevui.layouts import tokenizer as tokenizers
from kevui.layouts.answer_slot import AnswerSlotLayout
from kevui.layouts.base import Layout, Settings
from kevui.layouts.candidates import CandidatesLayout
from kevui.layouts.encoding import Encoding
from kevui.layouts.entailment import EntailmentLayout
from kevui.layouts.kev import KevLayout
from kevui.layouts.laya import LayaLayout
from kevui.layouts.sections import SectionsLayout
from kevui.layouts.tokenizer import Tokenizer

LAYOUTS: dict[str, type[Layout]] = {
    "laya": LayaLayout,
    "kev": KevLayout,
    "sections": SectionsLayout,
    "candidates": CandidatesLayout,
    "answer-slot": AnswerSlotLayout,
    "entailment": EntailmentLayout,
}


def named(name: str | None) -> type[Layout]:
    if name not in LAYOUTS:
        raise KevuiError(f"There is no layout `{name}`. Choose from {', '.join(LAYOUTS)}.")
    return LAYOUTS[name]


def completed(chosen: Settings, model: Settings | None, fallback: str) -> Settings:
    """Fill in what the user left open: from the model if the layout is its own, else from the layout."""
    layout = chosen.layout or (model.layout if model else None) or fallback
    inherited = model if model and model.layout == layout else Settings(layout=layout)
    return chosen.over(inherited.over(named(layout).defaults))


class Encoder:
    """The one path from a decision to its tokens, for the screen, the command line and the models alike."""

    def __init__(self, settings: Settings, tokenizer: Tokenizer | None = None) -> None:
        layout = named(settings.layout)
        self.settings = settings.over(layout.defaults)
        self.tokenizer = tokenizer or tokenizers.load(self.settings.tokenizer or "")
        self.layout = layout(self.tokenizer, self.settings)
        self.tokenizer = self.layout.tokenizer
        self.notices = self.tokenizer.notices

    def encode(self, case: Case, question: str) -> Encoding:
        try:
            return self.layout.encode(case, case.questions[question])
        except Refusal as refusal:
            return Encoding(refusal=str(refusal))
