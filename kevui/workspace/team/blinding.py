"""A case as one person may see it. Whatever is taken out here cannot reach their browser."""

from dataclasses import replace

from kevui.storage.index import FACETS
from kevui.storage.standing import CaseStanding, Standing

_OWN_WORK = ("answer", "flag", "note", "undo", "redo")


def blinded(standing: CaseStanding, author: str) -> CaseStanding:
    """With no gold, and nothing that could hint at it: no findings, metadata or other people's entries."""
    entries = [
        e
        for e in standing.entries
        if e.kind in ("request", "reopening") or (e.author == author and e.kind in _OWN_WORK and not e.change)
    ]
    stored = standing.stored
    if stored:
        meta = {name: value for name, value in stored.case.meta.items() if name in FACETS}
        stored = replace(stored, case=replace(stored.case, gold={}, meta=meta, findings=(), evidence={}))
    decisions = {name: Standing("untouched", None) for name in standing.case.questions}
    return replace(
        standing, stored=stored, entries=entries, live=[e for e in standing.live if e in entries], decisions=decisions
    )


def unanswered(standing: CaseStanding, author: str) -> set[str]:
    """The questions that await this labeler's independent answer."""
    return {name for name in standing.demands if author not in standing.answers.get(name, ())}


def before_answering(standing: CaseStanding, author: str) -> CaseStanding:
    """An answer is independent only if its labeler has not seen the others."""
    if not (hidden := unanswered(standing, author)):
        return standing
    entries = [e for e in standing.entries if e.kind != "answer" or e.question not in hidden or e.author == author]
    return replace(standing, entries=entries, live=[e for e in standing.live if e in entries])
