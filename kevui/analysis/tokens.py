"""What a layout does to a decision without saying so."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from kevui.decision import Case, Question
from kevui.errors import Finding, Severity
from kevui.formats.values import quote
from kevui.layouts import Encoder
from kevui.layouts.encoding import Encoding

CODES = (
    *("state-cut", "option-cut", "options-identical", "forged-marker"),
    *("train-serve-skew", "unknown-tokens", "refused"),
)

_USER_TEXT = ("state", "question", "option")
_Fault = tuple[str, Severity, str]


class TokenCheck:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._other_view: Encoder | None = None
        if "view" in encoder.layout.adjustable:
            other = replace(encoder.settings, view="trained" if encoder.settings.view == "served" else "served")
            self._other_view = Encoder(other, encoder.tokenizer)

    def findings(self, case: Case, question: str, encoding: Encoding) -> list[Finding]:
        faults: list[_Fault] = [("refused", "error", encoding.refusal)] if encoding.refusal else []
        if any(piece.cut for piece in encoding.pieces):
            faults += (cut for cut in _cuts(case.questions[question], encoding) if cut[0] != "state-cut" or not faults)
        faults += _identical_options(case.questions[question], encoding)
        faults += self._strange_tokens(encoding)
        if not encoding.refusal:
            faults += self._skew(case, question, encoding)
            if encoding.skipped:
                faults.append(("refused", "error", encoding.skipped))
        return [Finding(*fault, case=case.id, question=question) for fault in faults]

    def _strange_tokens(self, encoding: Encoding) -> Iterator[_Fault]:
        tokenizer = self._encoder.tokenizer
        own = {piece.ids[0] for piece in encoding.pieces if not piece.text and piece.ids}
        special = own | tokenizer.special_ids
        forged: dict[str, None] = {}
        lost: dict[str, None] = {}
        for piece in encoding.pieces:
            if piece.role in _USER_TEXT and not special.isdisjoint(piece.kept_ids):
                for at in (at for at in piece.kept if piece.ids[at] in special):
                    source = piece.text[slice(*piece.offsets[at])].strip()
                    entry = tokenizer.vocabulary_entry(piece.ids[at])
                    if piece.ids[at] == tokenizer.unknown and source != entry:
                        lost[source] = None
                    else:
                        forged[entry] = None
        if forged:
            message = f"The text {_some(forged)} becomes a real special token, which the model takes for structure."
            yield "forged-marker", "warning", f"{message} Reword it."
        if lost:
            message = f"The tokenizer has no token for {_some(lost)}, so the model cannot read it."
            yield "unknown-tokens", "warning", f"{message} Reword it, or use a wider vocabulary."

    def _skew(self, case: Case, question: str, encoding: Encoding) -> Iterator[_Fault]:
        is_cut = any(piece.cut for piece in encoding.pieces if piece.role == "state")
        may_differ = is_cut or "option_order" in case.questions[question].extra
        if may_differ and self._other_view and self._other_view.encode(case, question).ids != encoding.ids:
            if is_cut and isinstance(case.state, list):
                cause = "Training keeps the start of this conversation, and serving keeps its end. Shorten it."
            else:
                cause = "Training ignores `option_order`, and serving follows it. Reorder `criteria` instead."
            yield "train-serve-skew", "warning", f"Trained and served differently. {cause}"


def _some(texts: Iterable[str]) -> str:
    return ", ".join(map(quote, islice(texts, 5)))


def _cuts(question: Question, encoding: Encoding) -> Iterator[_Fault]:
    shortened = []
    states = (piece for piece in encoding.pieces if piece.role == "state")
    worst = max(states, key=lambda piece: piece.cut, default=None)
    for piece in encoding.pieces:
        if piece.cut and piece is worst:
            end = "first" if piece.kept.start else "last"
            share = f"The {end} {piece.cut:,} of the state's {len(piece.ids):,} tokens"
            yield "state-cut", "warning", f"{share} never reach the model. Shorten it, or raise the length."
        elif piece.cut and piece.role in ("question", "option"):
            shortened.append("the instructions" if piece.option is None else quote(question.keys[piece.option]))
    if shortened:
        names = ", ".join(shortened[:5]) + (f" and {len(shortened) - 5} more" if len(shortened) > 5 else "")
        remedy = _more_head(encoding, "shorten the wording")
        yield "option-cut", "warning", f"The model reads only the start of {names}. {remedy}"


def _more_head(encoding: Encoding, otherwise: str) -> str:
    """The remedy for options that are cut."""
    if (needed := encoding.head_needed) is None:
        return f"{otherwise.capitalize()}."
    room = ", with a max length above that" if needed >= encoding.limit else ""
    return f"Raise the head length to {needed:,}{room}, or {otherwise}."


def _identical_options(question: Question, encoding: Encoding) -> Iterator[_Fault]:
    alike: defaultdict[tuple[int, ...], list[str]] = defaultdict(list)
    for piece in encoding.pieces:
        if piece.role == "option" and piece.option is not None and (piece.kept or not piece.ids):
            alike[piece.kept_ids].append(question.keys[piece.option])
    if twins := next((keys for keys in alike.values() if len(keys) > 1), None):
        message = f"The options {quote(twins)} have the same tokens, so the model cannot tell them apart."
        yield "options-identical", "error", f"{message} {_more_head(encoding, 'start each with what sets it apart')}"
