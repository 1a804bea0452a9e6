"""The head length and the max length that suit the data, and what they still drop or cut."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from kevui.analysis.lengths import Lengths
from kevui.decision import Case, Question, shortened
from kevui.errors import Refusal
from kevui.layouts import Encoder
from kevui.layouts.encoding import Encoding
from kevui.models.base import Decision
from kevui.training.bases import Network
from kevui.training.material import as_trained

_SHARE = 0.99
"""Of the decisions, so many are to fit whole. One huge state must not make a run slow, or exhaust the memory."""
_LONGEST_HEAD, _LONG = 2048, 1024
_ROOM = 128
"""The tokens that options cannot take from a state that needs them."""
_AROUND = 4
"""The special tokens, which the head length does not count."""
_NO_FIT = "Its options do not fit in the model, or read alike once they are cut."


@dataclass
class Fit:
    max_length: int
    head_length: int
    kept: list[Decision] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    """Of each that is kept."""
    dropped: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By question and reason."""
    cut_states: int = 0
    cut_heads: Counter[str] = field(default_factory=Counter)

    @property
    def crowded(self) -> list[str]:
        """The questions that are dropped because their options cannot fit."""
        return [name for name, why in self.dropped if why == _NO_FIT]


def fit(network: Network, decisions: Sequence[Decision], held_out: Sequence[Decision]) -> Fit:
    """A state is tokenized once, and a question twice, however many decisions have them."""
    usual = Encoder(replace(network.settings, view="trained"))
    states = _state_lengths(usual, (case for case, _ in decisions))
    typical = Lengths(counts=Counter(its for its in states.values() if its)).fitting(_SHARE) or 0
    questions = {its.digest: its for case, name in (*decisions, *held_out) for its in [case.questions[name]]}
    needed = max(_head(usual, question).head_needed or 0 for question in questions.values())
    most = network.positions
    room = min(typical, _ROOM, most // 4) + _AROUND
    head_length = min(max(usual.settings.head_length or 0, min(needed, _LONGEST_HEAD)), most - room)

    widest = Encoder(replace(usual.settings, max_length=most, head_length=head_length), usual.tokenizer)
    heads = {key: _head(widest, question) for key, question in questions.items()}
    sizes = {key: sum(len(its.kept) for its in head.pieces if its.role != "state") for key, head in heads.items()}
    wholes = Counter(sizes[case.questions[name].digest] + (states[id(case)] or 0) for case, name in decisions)
    wanted = min(Lengths(counts=wholes).fitting(_SHARE) or 0, max(_LONG, head_length + 2 * _ROOM))
    found = Fit(min(most, max(usual.settings.max_length or 0, wanted, max(sizes.values()) + room)), head_length)

    for case, name in decisions:
        key, state = case.questions[name].digest, states[id(case)]
        if why := _why_dropped(case, state, heads[key]):
            found.dropped[name, why] += 1
            continue
        whole = sizes[key] + (state or 0)
        found.kept.append(Decision(case, name))
        found.tokens.append(min(whole, found.max_length))
        found.cut_states += whole > found.max_length
        if heads[key].head_needed:
            found.cut_heads[name] += 1
    return found


def _state_lengths(encoder: Encoder, cases: Iterable[Case]) -> dict[int, int | None]:
    """By `id(case)`. None where the tokenizer fails."""
    lengths: dict[int, int | None] = {}
    for case in (its for its in cases if id(its) not in lengths):
        try:
            lengths[id(case)] = len(encoder.tokenizer.tokenize(encoder.layout.state_text(case.state))[0])
        except Refusal:
            lengths[id(case)] = None
    return lengths


def _head(encoder: Encoder, question: Question) -> Encoding:
    return encoder.encode(Case("", "a", {question.id: as_trained(question)}), question.id)


def _why_dropped(case: Case, state_length: int | None, head: Encoding) -> str | None:
    if case.state is None or (isinstance(case.state, str) and not case.state.strip()):
        return "The state is blank. `kevui check` lists such cases."
    if state_length is None:
        return "The state holds half of a character, on which the tokenizer fails."
    if head.pieces and (head.refusal or (head.skipped and head.head_needed)):
        return _NO_FIT
    why = head.refusal or head.skipped
    return why and shortened(why, 300)
