"""A case as one viewer may see it. Weights are lists in option order."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from kevui.decision import Case, Distribution, Json, Question, QuestionType, as_text, digest
from kevui.errors import Finding
from kevui.models.base import Decision, Prediction
from kevui.models.cache import answer_key
from kevui.models.names import short_name
from kevui.storage.files.index import facets_of
from kevui.storage.gold.in_force import DISPUTED, Head, Status
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address, Entry
from kevui.ui.message import Message, ref_of
from kevui.ui.viewer import Viewer
from kevui.ui.views import state
from kevui.ui.views.dataset import FILTERS, MOST, without_folder
from kevui.ui.views.gold_words import spoken
from kevui.ui.views.models import PredictionView, prediction_view
from kevui.ui.views.state import StateNode
from kevui.workspace.audit import remedies
from kevui.workspace.audit.remedies import Remedy
from kevui.workspace.audit.twin_pairs import Pair, Repeats
from kevui.workspace.changes.actions import token_of

if TYPE_CHECKING:
    from kevui.workspace.audit.gathering import Audit

Weights = list[float] | None


class Rival(Message):
    """One side of a dispute."""

    author: str
    is_yours: bool
    is_confirmation: bool
    text: str
    gold: Weights


class QuestionView(Message):
    id: str
    type: QuestionType
    text: str
    keys: Sequence[str]
    descriptions: list[str]
    guidelines: str
    option_guidelines: list[str]
    """Empty if no option has any."""
    is_column: bool
    """Whether it is a table's, and so can be edited."""
    text_only: bool
    values: Sequence[float] | None
    gold: Weights
    base: Weights
    """The gold that the file holds."""
    heads: Sequence[str]
    """The entries that a new correction supersedes."""
    fingerprint: str
    input: str
    """Names what a model reads, and so its prediction."""
    recorded: PredictionView | None
    """To show until the live model answers."""
    status: Status
    reason: str
    is_reworded: bool
    """Whether it is a conflict because the question was changed outside, while the state stayed."""
    rivals: list[Rival]
    votes: Weights
    is_asked: bool
    """Whether independent answers are wanted."""
    is_hidden: bool
    """Whether its gold, predictions, votes and history are held back."""
    mine: Weights
    is_mine_current: bool
    """False if the case has been sent round again since the viewer's answer."""
    answers: list[tuple[str, Weights]]
    is_spot_check: bool
    """Whether a spot check awaits its answer, so that nobody is shown a prediction."""
    filled_by: str | None
    """The model that gave its gold, in a fill."""
    corrected: bool
    reviewed: bool


class EntryView(Message):
    id: str
    kind: str
    question: str | None
    note: str | None
    time: str
    flagged: bool | None
    model: str | None
    wanted: int | None
    author: str
    change: tuple[str, str] | None
    answer: str | None
    undone: bool
    is_bulk: bool
    is_filled: bool


class CaseRow(Message):
    ref: str
    id: str
    preview: str


class CaseView(CaseRow):
    split: str
    is_gone: bool
    is_new: bool
    """Whether it is in the journal alone."""
    fingerprint: str
    """What the journal knows it by. A table's case keeps it when its questions change."""
    content: str
    """Changes with anything that is asked, and with the guidelines."""
    chips: list[tuple[str, str]]
    meta: list[tuple[str, str]]
    state: StateNode
    holds_soft_gold: bool
    questions: list[QuestionView]
    findings: list[Finding]
    remedies: list[list[Remedy]]
    """For each finding."""
    history: list[EntryView]
    doubts: list[tuple[str, str]]
    """Questions, with the latest audit's reasons to suspect them, most suspect first."""
    twins: list[tuple[str, str, str | None]]
    """Each is a finding's code, and the other case's ref and id."""
    flagged: bool
    reviewed: bool


class Known(NamedTuple):
    """What has been worked out about cases, beyond their files and the journal."""

    audit: "Audit | None"
    repeats: Repeats | None
    recorded: Callable[[Decision], Prediction | None]


def case_row(standing: CaseStanding) -> CaseRow:
    preview = state.preview(standing.case.state) if standing.stored else "No longer in the file"
    return CaseRow(ref_of(standing.address), standing.case.id, preview)


def case_view(viewer: Viewer, standing: CaseStanding, known: Known) -> CaseView:
    sight, standing = viewer.sight, viewer.sight.of(standing)
    # The audit may be older than the request that hides a decision.
    case, repeats = standing.case, None if sight.hides(standing) else known.repeats
    doubts = known.audit.reasons(standing.address) if known.audit else []
    pairs = repeats.by_case.get(standing.address, [])[:5] if repeats else []
    row, facets = case_row(standing), facets_of(case, standing.has_id)
    return CaseView(
        *(row.ref, row.id, row.preview),
        split=case.split,
        is_gone=standing.stored is None or standing.addition == "remove",
        is_new=standing.addition == "add",
        fingerprint=token_of(standing, None),
        content=content_of(case),
        chips=[(name, facets[name][:80]) for name in FILTERS if facets.get(name) not in (None, "", case.id)],
        meta=[(name, as_text(value)[:400]) for name, value in case.meta.items() if name not in FILTERS][:MOST],
        state=state.readable(case.state),
        holds_soft_gold=case.holds_soft_gold,
        questions=[_question(viewer, standing, question, known) for question in case.questions.values()],
        findings=list(map(without_folder, case.findings[:MOST])),
        remedies=[remedies.of_case(its) if viewer.can("owner") else [] for its in case.findings[:MOST]],
        history=[_entry(viewer, standing, entry) for entry in standing.entries[-MOST:]],
        doubts=[(name, reason) for name, reason in doubts if not sight.hides(standing, name)],
        twins=[_twin(pair, standing.address) for pair in pairs],
        flagged=standing.flagged,
        reviewed=standing.reviewed,
    )


def content_of(case: Case) -> str:
    asked = ([its.id, its.digest, its.guidelines, dict(its.option_guidelines)] for its in case.questions.values())
    return digest(case.state_digest, *asked)


def _question(viewer: Viewer, case: CaseStanding, question: Question, known: Known) -> QuestionView:
    standing, answers = case.decisions[question.id], case.answers.get(question.id, {})
    is_hidden, mine = viewer.sight.hides(case, question.id), answers.get(viewer.author)
    decision, is_filled = Decision(case.case, question.id), case.is_filled(question.id)
    recorded = None if viewer.sight.hides_predictions(case, question.id) else known.recorded(decision)
    return QuestionView(
        id=question.id,
        type=question.type,
        text=_text(question.instructions),
        keys=question.keys,
        descriptions=[_text(option.description) for option in question.options],
        guidelines=question.guidelines,
        option_guidelines=[by_key.get(key, "") for key in question.keys]
        if (by_key := question.option_guidelines)
        else [],
        is_column=question.is_column,
        text_only=question.text_only,
        values=question.values or None,
        gold=_aligned(question, standing.gold),
        base=_aligned(question, case.stored.case.gold.get(question.id) if case.stored else None),
        heads=standing.head_ids,
        fingerprint=token_of(case, question.id),
        input=answer_key(decision),
        recorded=prediction_view(recorded) if recorded else None,
        status=standing.status,
        reason=standing.reason,
        is_reworded=standing.status == "conflict" and any(_is_reworded(case, its.entry) for its in standing.heads),
        rivals=[_rival(viewer, question, head) for head in standing.heads if standing.status in DISPUTED],
        votes=list((case.stated_votes(question.id) or {}).values()) or None,
        is_asked=viewer.is_blind or question.id in case.demands,
        is_hidden=is_hidden,
        mine=_aligned(question, mine.answer if mine else None),
        is_mine_current=mine is not None and viewer.author in case.answerers(question.id),
        answers=[(who, _aligned(question, entry.answer)) for who, entry in islice(answers.items(), MOST)],
        is_spot_check=not is_hidden and case.awaits_spot_check(question.id),
        filled_by=short_name(standing.heads[-1].entry.model or "a model") if is_filled else None,
        corrected=standing.is_corrected and not is_filled,
        reviewed=question.id in case.reviewed_questions,
    )


def _is_reworded(case: CaseStanding, entry: Entry) -> bool:
    has_its_state = entry.saw is not None and entry.saw.state == case.case.state_mark
    return has_its_state and entry.fingerprint != case.case.fingerprint(entry.question)


def _rival(viewer: Viewer, question: Question, head: Head) -> Rival:
    entry, change = head
    is_confirmation = entry.kind == "confirmation"
    text = "an earlier gold" if is_confirmation and not change.gold else spoken(question, change.gold)
    return Rival(entry.author, entry.author == viewer.author, is_confirmation, text, _aligned(question, change.gold))


def _entry(viewer: Viewer, case: CaseStanding, entry: Entry) -> EntryView:
    change, question = entry.change, case.case.questions.get(entry.question or "")
    before = change.base if change else None
    if change and change.prior and not change.settles:
        before = next((e.change.gold for e in case.entries if e.id == change.prior[-1] and e.change), before)
    model = entry.model and (short_name(entry.model) if entry.filled else entry.model)
    return EntryView(
        *(entry.id, entry.kind, entry.question, entry.note, entry.time, entry.flagged, model, entry.wanted),
        author="you" if entry.author == viewer.author else entry.author,
        change=(spoken(question, before), spoken(question, change.gold)) if change else None,
        answer=spoken(question, entry.answer) if entry.answer else None,
        undone=entry not in case.live,
        is_bulk=entry.id != entry.action or entry.until is not None,
        is_filled=entry.filled is not None,
    )


def _twin(pair: Pair, own: Address) -> tuple[str, str, str | None]:
    other, id = (pair.later, pair.finding.case) if pair.earlier == own else (pair.earlier, pair.finding.twin)
    return pair.finding.code, ref_of(other), id


def _text(value: Json) -> str:
    return "" if value is None else as_text(value)


def _aligned(question: Question, gold: Distribution | None) -> Weights:
    """None, too, for a gold whose keys the question no longer has."""
    if gold is None or any(p and question.key(key) is None for key, p in gold.items()):
        return None
    return [gold.get(key, 0.0) for key in question.keys]
