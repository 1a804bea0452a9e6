"""The Audit tab, and corrections of a whole query."""

from collections import Counter
from dataclasses import asdict

from kevui.analysis.figures import audit as figures
from kevui.decision import Distribution, Json
from kevui.errors import KevuiError
from kevui.storage.standing import CaseStanding
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.payloads import ref_of
from kevui.workspace import bulk, sheets
from kevui.workspace.query import Query

_ROWS = 50
_QUESTIONS = 500


@endpoint("audit", "viewer")
def audit(ask: Ask) -> Json:
    """`isBusy` for as long as a model is scoring the split, with the audit of what it has done so far."""
    split = ask["split"] or None
    job = ask.desk.auditor.ask(ask.dataset, split, may_score=True)
    is_scoring = any(model.is_working for model in ask.desk.models)
    if job.result is None or ask.get("have") == job.id:
        return {"isBusy": job.result is None or is_scoring, "progress": job.progress}
    result = job.result
    questions = result.frames["balance"]["question"].unique().tolist()[:_QUESTIONS]
    return {
        "isBusy": is_scoring,
        "id": job.id,
        "headlines": sheets.headlines(result),
        "warnings": result.warnings,
        "unpredicted": result.unpredicted,
        "figures": figures.overall(result.frames),
        "sheets": [asdict(sheet) for sheet in sheets.of(result, _ROWS)],
        "pairs": [[ref_of(pair.later), ref_of(pair.earlier)] for pair in result.repeats.pairs[:_ROWS]],
        "questions": questions,
    }


@endpoint("audit_question", "viewer")
def audit_question(ask: Ask) -> Json:
    result = ask.desk.auditor.result(ask.dataset, ask["split"] or None)
    return {"figures": figures.of_question(result.frames, ask["question"])}


@endpoint("audit_file", "viewer")
def audit_file(ask: Ask) -> Json:
    """One table as CSV, else the report."""
    result, folder = (
        ask.desk.auditor.result(ask.dataset, ask["split"] or None),
        ask.site.download_folder(),
    )
    if sheet := next((sheet for sheet in sheets.of(result, None) if sheet.name == ask.get("sheet")), None):
        (folder / f"{sheet.name}.csv").write_bytes(sheet.csv().encode("utf-8-sig"))
    else:
        result.report(folder / "audit.html")
    return str(next(folder.iterdir()))


@endpoint("bulk", "labeler", writes=True)
def correct_all(ask: Ask) -> Json:
    """A preview. With its `digest`, the corrections are made, provided that they are still the same."""
    dataset, split, author = ask.dataset, ask["split"] or None, ask.viewer.author
    query = Query(dataset, ask["where"], split, ask.facts(split))
    return planned(
        ask,
        bulk.plan(
            dataset, author, query, ask["question"], _unless_disputed(ask, bulk.to_value(ask["value"])), ask.get("note")
        ),
    )


def planned(ask: Ask, plan: bulk.Plan) -> Json:
    if ask.get("digest") is None:
        moves = Counter((str(change["old"] or "no gold"), str(change["new"])) for change in plan.changes)
        return {
            "digest": plan.digest,
            "changes": len(plan.changes),
            "moves": moves.most_common(8),
            "cases": [change["case"] for change in plan.changes[:8]],
            "unchanged": plan.unchanged,
            "confirms": len(plan.confirmations),
            "skipped": plan.skipped.most_common(3),
        }
    if ask["digest"] != plan.digest:
        raise KevuiError("The cases have changed since the preview, so nothing was corrected. Look at it again.")
    bulk.apply(ask.dataset, ask.viewer.author, plan)
    return ask.after([]) | {"changes": len(plan.changes)}


def _unless_disputed(ask: Ask, choose: bulk.Choose) -> bulk.Choose:
    def guarded(case: CaseStanding, question: str) -> Distribution:
        if case.decisions[question].status == "conflict" and not ask.viewer.can("owner"):
            raise KevuiError("A conflict is for an owner to settle.")
        return choose(case, question)

    return guarded
