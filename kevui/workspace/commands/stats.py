"""What the selected cases hold, and what a trainer keeps of them."""

from kevui.analysis import batches
from kevui.analysis.stats import Tally
from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.storage.files.index import facets_of
from kevui.workspace.audit import checking
from kevui.workspace.commands.check import case_check, warn_of_unsaved
from kevui.workspace.selection import Selection
from kevui.workspace.tokens.options import TokenOptions


def stats(
    selection: Selection, options: TokenOptions, micro_batch: int | None, grad_accum: int | None, drop_tail: bool
) -> dict[str, Json]:
    if micro_batch is None and (grad_accum is not None or drop_tail):
        raise KevuiError("A batch plan needs the size of a micro-batch. Give --micro-batch.")
    tally, check = Tally(), case_check(selection, options)
    for standing in selection.standings():
        tally.add(standing.case, facets_of(standing.case, standing.has_id), check.findings(standing))
    summary = tally.summary()
    findings = checking.file_findings(selection.dataset, selection.split)
    file_errors = sum(its.severity == "error" and its.code != "conflict" for its in findings)
    unsaved = warn_of_unsaved(selection)
    summary["trainer"] |= {"file_errors": file_errors, "tokens_checked": check.reads_tokens, "unsaved": unsaved}
    if check.reads_tokens:
        summary["lengths"] = check.lengths.summary()
    if micro_batch is not None:
        splits = ["train"] if "train" in summary["by"]["split"] else list(summary["by"]["split"])
        accumulated = 1 if grad_accum is None else grad_accum
        plan = batches.plan(sum(tally.kept[split] for split in splits), micro_batch, accumulated, drop_tail)
        summary["batch_plan"] = {"splits": splits, **vars(plan)}
    return summary
