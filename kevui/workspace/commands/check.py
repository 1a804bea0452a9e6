"""What a trainer would crash on, drop or misread in the selected cases."""

from collections.abc import Sequence

from kevui.errors import Finding
from kevui.process.steps import finished
from kevui.workspace import query
from kevui.workspace.audit import checking, remedies, twin_pairs
from kevui.workspace.commands.encode import choose_encoder
from kevui.workspace.selection import Selection, asks_about_tokens
from kevui.workspace.tokens.options import TokenOptions, any_given


def check(selection: Selection, options: TokenOptions, opening: Sequence[str]) -> list[Finding]:
    """`opening` names the dataset in the commands that the findings offer."""
    checker, dataset, feedback = case_check(selection, options), selection.dataset, selection.feedback
    dataset.refresh()
    chosen = set(selection.addresses()) if selection.where or selection.split else None
    finder = twin_pairs.RepeatFinder(dataset)
    findings, unlabelled = list(checking.file_findings(dataset, selection.split)), 0
    for case in dataset.standings(query.select(dataset)):  # All of them, since a twin may be outside the selection.
        finder.add(case)
        if chosen is None or case.address in chosen:
            findings += checker.findings(case, once=True)
            unlabelled += len(case.case.questions) - len(case.case.gold)
    pairs, commands = finished(finder.finish()).pairs, remedies.Commands(dataset, opening)
    findings = [commands.mended(checker.counted(its)) for its in dict.fromkeys(findings)]
    findings += (commands.of_pair(pair) for pair in pairs if chosen is None or not chosen.isdisjoint(pair[:2]))
    if lengths := checker.lengths.sentence():
        feedback.tell(lengths)
    if unlabelled:
        feedback.tell(
            f"There is no gold for {unlabelled:,} of the decisions, so no trainer learns from them."
            " `--where is:unlabelled` finds their cases."
        )
    for sentence in checking.readers(dataset, selection.split):
        feedback.tell(sentence)
    warn_of_unsaved(selection)
    return list(dict.fromkeys(findings))


def case_check(selection: Selection, options: TokenOptions) -> checking.CaseCheck:
    """It loads a tokenizer only if the options or the query ask about tokens."""
    asks = any_given(options) or asks_about_tokens(selection.where)
    return checking.CaseCheck(selection.dataset, choose_encoder(selection, options) if asks else None)


def warn_of_unsaved(selection: Selection) -> int:
    if count := checking.count_unsaved(selection.dataset, selection.split):
        selection.feedback.warn(
            f"Corrections pending: {count:,}. A trainer still reads the old file, until `kevui save` writes them."
        )
    return count
