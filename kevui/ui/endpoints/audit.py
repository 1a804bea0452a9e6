"""The Audit tab."""

from kevui.analysis.figures import audit as figures
from kevui.analysis.figures import keys
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.message import Busy, Figure, Message, OfSplit, ref_of
from kevui.workspace.audit import headlines, tables
from kevui.workspace.dataset.sight import FULL
from kevui.workspace.sheets import Sheet

_ROWS, _KEYS = 50, 300
_QUESTIONS = 500
_PARTIAL = "This audit leaves out the decisions that await your independent answer, as if they had no gold."


class AuditRequest(OfSplit):
    have: str | None = None
    """The id of the audit on screen, which is not sent again."""


class AuditPart(Message):
    figures: list[tuple[str, Figure]]
    sheets: list[Sheet]


class AuditView(AuditPart):
    is_busy: bool
    """True for as long as a model is scoring the split. The audit is then of what it has done so far."""
    id: str
    headlines: list[headlines.Headline]
    failures: list[str]
    warnings: list[str]
    unpredicted: int
    pairs: list[tuple[str, str]]
    questions: list[str]
    leaking: list[str]
    """The splits that have a leak."""
    has_duplicates: bool


@endpoint("audit", "viewer")
def audit(ask: Ask, request: AuditRequest) -> AuditView | Busy:
    sight = ask.sight
    job = ask.app.audits.ask(ask.dataset, sight, request.split or None, may_score=True)
    is_scoring = any(model.is_working for model in ask.live_models)
    if job.result is None or request.have == job.id:
        return Busy(job.result is None or is_scoring, job.progress)
    result = job.result
    return AuditView(
        figures=figures.overall(result.frames, result.model),
        sheets=list(tables.of(result, _ROWS, by_key=False)),
        is_busy=is_scoring,
        id=job.id,
        headlines=list(headlines.of(result)),
        failures=headlines.failures(result),
        warnings=result.notices if sight == FULL else [_PARTIAL, *result.notices],
        unpredicted=result.unpredicted,
        pairs=[(ref_of(pair.later), ref_of(pair.earlier)) for pair in result.pairs[:_ROWS]],
        questions=result.frames["balance"]["question"].unique().tolist()[:_QUESTIONS],
        leaking=[*dict.fromkeys(its for p in result.pairs if p.finding.code == "leak" for its in reversed(p.splits))],
        has_duplicates=any(pair.finding.code == "duplicate" for pair in result.pairs),
    )


class OfQuestion(OfSplit):
    question: str


@endpoint("audit_question", "viewer")
def audit_question(ask: Ask, request: OfQuestion) -> AuditPart:
    result = ask.app.audits.result(ask.dataset, ask.sight, request.split or None)
    sheets = list(tables.of_question(result, request.question, _KEYS))
    return AuditPart(keys.of_question(result.frames, request.question, result.model), sheets)


class OfSheet(OfSplit):
    sheet: str | None = None


@endpoint("audit_file", "viewer")
def audit_file(ask: Ask, request: OfSheet) -> str:
    """The path of one table as CSV, else of the report."""
    result = ask.app.audits.result(ask.dataset, ask.sight, request.split or None)
    folder = ask.site.download_folder()
    if sheet := next((sheet for sheet in tables.of(result, None) if sheet.name == request.sheet), None):
        (folder / f"{sheet.name}.csv").write_bytes(sheet.csv().encode("utf-8-sig"))
    else:
        result.report(folder / "audit.html")
    return str(next(folder.iterdir()))
