"""The Audit tab."""

from dataclasses import asdict

from kevui.analysis.figures import audit as figures
from kevui.analysis.figures import keys
from kevui.decision import Json
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.payloads import ref_of
from kevui.workspace.audit import headlines, tables
from kevui.workspace.dataset.sight import FULL

_ROWS, _KEYS = 50, 300
_QUESTIONS = 500
_PARTIAL = "This audit leaves out the decisions that await your independent answer, as if they had no gold."


@endpoint("audit", "viewer")
def audit(ask: Ask) -> Json:
    """`isBusy` for as long as a model is scoring the split, with the audit of what it has done so far."""
    split, sight = ask["split"] or None, ask.sight
    job = ask.app.audits.ask(ask.dataset, sight, split, may_score=True)
    is_scoring = any(model.is_working for model in ask.live_models)
    if job.result is None or ask.get("have") == job.id:
        return {"isBusy": job.result is None or is_scoring, "progress": job.progress}
    result = job.result
    questions = result.frames["balance"]["question"].unique().tolist()[:_QUESTIONS]
    return {
        "isBusy": is_scoring,
        "id": job.id,
        "headlines": list(headlines.of(result)),
        "failures": headlines.failures(result),
        "warnings": result.warnings if sight == FULL else [_PARTIAL, *result.warnings],
        "unpredicted": result.unpredicted,
        "figures": figures.overall(result.frames, result.model),
        "sheets": [asdict(sheet) for sheet in tables.of(result, _ROWS, by_key=False)],
        "pairs": [[ref_of(pair.later), ref_of(pair.earlier)] for pair in result.pairs[:_ROWS]],
        "questions": questions,
    }


@endpoint("audit_question", "viewer")
def audit_question(ask: Ask) -> Json:
    result = ask.app.audits.result(ask.dataset, ask.sight, ask["split"] or None)
    return {
        "figures": keys.of_question(result.frames, ask["question"], result.model),
        "sheets": [asdict(sheet) for sheet in tables.of_question(result, ask["question"], _KEYS)],
    }


@endpoint("audit_file", "viewer")
def audit_file(ask: Ask) -> Json:
    """One table as CSV, else the report."""
    result = ask.app.audits.result(ask.dataset, ask.sight, ask["split"] or None)
    folder = ask.site.download_folder()
    if sheet := next((sheet for sheet in tables.of(result, None) if sheet.name == ask.get("sheet")), None):
        (folder / f"{sheet.name}.csv").write_bytes(sheet.csv().encode("utf-8-sig"))
    else:
        result.report(folder / "audit.html")
    return str(next(folder.iterdir()))
