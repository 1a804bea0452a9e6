"""Picking a table's columns, and writing its questions."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Annotated

from msgspec import Meta

from kevui.app.models.live_model import PLAYING
from kevui.app.tables import opening
from kevui.app.tables.drafts import QuestionDraft, TableForm, filled
from kevui.decision import Case, Question, as_text, option_names, shortened
from kevui.errors import KevuiError
from kevui.formats.table.cells import is_blank
from kevui.models.base import Decision
from kevui.models.cache import answer_key
from kevui.storage.journal.entry import Address
from kevui.storage.tables.settings import TableSettings
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.message import Context, Message
from kevui.ui.views import state
from kevui.ui.views.models import PredictionView, TokensView, prediction_view, tokens_view
from kevui.workspace.tokens import views

_SHOWN_ROWS = 6
_TRIED_ROWS = 4
_CELL = 200


class ColumnView(Message):
    name: str
    cells: list[str]
    """Those of the first rows."""
    is_blank: bool


class Setup(Message):
    version: str
    file: str
    columns: list[ColumnView]
    """The file's, and then those that a save will add."""
    text: Sequence[str]
    labels: list[str]
    questions: list[QuestionDraft]
    found: list[tuple[str, Sequence[str]]]
    """For each question, the options that its column gives."""
    why_locked: str | None


@endpoint("table", "owner")
def table(ask: Ask, request: Context) -> Setup:
    ask.follow_files()
    form = TableForm(ask.dataset)
    head, labels = form.head(), list(form.settings.questions or ())
    rows, has_cells = head.rows[:_SHOWN_ROWS], filled(head)
    columns = [
        ColumnView(name, [_shown(row.get(name)) for row in rows], name not in has_cells)
        for name in dict.fromkeys([*head.columns, *labels])
    ]
    found = [(name, form.labels_in(name)) for name in form.columns]
    original = ask.dataset.source.originals.get(form.first.name)
    file = (original.path if original else form.first).name
    version, why_locked = opening.version_of(ask.dataset), opening.why_locked(ask.dataset)
    return Setup(version, file, columns, form.settings.text, labels, form.drafts(), found, why_locked)


class PickColumns(Context):
    version: str
    """That of the settings which the page started from."""
    text: list[str]
    labels: list[str]


@endpoint("pick_columns", "owner", writes=True)
def pick_columns(ask: Ask, request: PickColumns) -> Setup:
    """A column keeps the question that was written for it."""
    if not request.text:
        raise KevuiError("Pick at least one column as the text.")
    written = opening.settings_of(ask.dataset).questions or {}
    questions = {name: its for name, its in written.items() if name in request.labels}
    questions |= {name: None for name in request.labels if name not in written}
    ask.change_table(request.version, TableSettings(tuple(dict.fromkeys(request.text)), questions))
    return table(ask, request)


class WriteQuestions(Context):
    version: str
    questions: list[QuestionDraft]


@endpoint("write_questions", "owner", writes=True)
def write_questions(ask: Ask, request: WriteQuestions) -> Setup:
    form, questions = TableForm(ask.dataset), {}
    for n, (question, written, remark) in enumerate(form.read(request.questions), 1):
        if question is None:
            raise KevuiError(f"Question {n}: {remark}" if len(request.questions) > 1 else remark)
        questions[question.id] = written
    if not questions:
        raise KevuiError("Add a question. There is nothing to label without one.")
    ask.change_table(request.version, TableSettings(form.settings.text, questions))
    return table(ask, request)


class TryQuestions(Context):
    questions: list[QuestionDraft]
    focus: Annotated[int, Meta(ge=0)]


class TriedRow(Message):
    text: str
    answer: PredictionView | None


class Tried(Message):
    remarks: list[tuple[bool, str | None]]
    """For each question: whether it can be used, and what is to be said about it."""
    names: Sequence[str]
    """Of the focused question's options."""
    rows: list[TriedRow]
    is_busy: bool


@endpoint("try_questions", "owner")
def try_questions(ask: Ask, request: TryQuestions) -> Tried:
    readings = TableForm(ask.dataset).read(request.questions)
    question = readings[request.focus].question if request.focus < len(readings) else None
    cases, model, viewer = _first_cases(ask, question), ask.live_models[0], ask.page + PLAYING
    answers = model.answers(viewer, [Decision(case, name) for case in cases for name in case.questions])
    given = [answers.get(answer_key(Decision(case, question.id))) if question else None for case in cases]
    return Tried(
        remarks=[(its.question is not None, its.remark) for its in readings],
        names=option_names(question) if question else (),
        rows=[
            TriedRow(state.preview(case.state, _CELL), prediction_view(answer) if answer else None)
            for case, answer in zip(cases, given, strict=True)
        ],
        is_busy=model.owes(viewer),
    )


@endpoint("try_tokens", "owner")
def try_tokens(ask: Ask, request: TryQuestions) -> TokensView | None:
    """For the longest of the rows that are tried, since that is the first to be cut."""
    readings, settings = TableForm(ask.dataset).read(request.questions), ask.settings()
    question = readings[request.focus].question if request.focus < len(readings) else None
    case = max(_first_cases(ask, question), key=lambda its: len(as_text(its.state)), default=None)
    made = ask.app.tokens.call(views.of_questions, settings, case, [question.id]) if case and question else []
    return tokens_view(ask.viewer, settings, ask.live_models[0].status, made, "")


def _first_cases(ask: Ask, question: Question | None) -> list[Case]:
    """With this question alone."""
    snapshots = [its for its in ask.dataset.files.early_snapshots() if its.table and its.index.ids]
    first = [
        Address(its.path.name, anchor) for its in snapshots[:1] for anchor in islice(its.index.anchors, _TRIED_ROWS)
    ]
    asked = {question.id: question} if question else {}
    return [replace(its.case, questions=asked, gold={}) for its in ask.dataset.standings(first)]


def _shown(cell: object) -> str:
    return "" if is_blank(cell) else shortened(as_text(cell), _CELL)
