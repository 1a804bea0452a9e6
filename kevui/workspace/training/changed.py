"""Whether a run would learn anything else if it were trained today. A note, a flag or a save changes nothing."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache

from kevui.errors import KevuiError
from kevui.process.steps import Steps
from kevui.storage.runs import Run
from kevui.training import material
from kevui.training.material import Material
from kevui.workspace.dataset import Dataset
from kevui.workspace.training import gathering


def since(dataset: Dataset, ids: Sequence[str]) -> Steps[dict[str, bool | None]]:
    """By id. None where it cannot be told, as for a run on a query, which may need a model to answer it."""

    @lru_cache(maxsize=2)
    def today(split: str | None, before: bool) -> Material:
        return gathering.gather(dataset, split, "", None, before)

    found = dict[str, bool | None].fromkeys(ids)
    for done, id in enumerate(ids):
        yield done, len(ids)
        try:
            run = dataset.runs.read(id)
            if not run.where:
                found[id] = _differs(dataset, run, today(only_split(run), run.before))
        except KevuiError:
            continue
    return found


def only_split(run: Run) -> str | None:
    """What to ask for, to train on the same splits."""
    return run.splits[0] if len(run.splits) == 1 else None


def _differs(dataset: Dataset, run: Run, today: Material) -> bool | None:
    given = list(material.labelled((its.case for its in today.examples) if run.kind == "probe" else today.chosen))
    if len(given) != run.counts.decisions + run.counts.dropped:
        return True
    if run.counts.dropped:  # Its hash is of what it kept.
        learnt = dataset.runs.at(run.id).learnt()
        given = [its for its in given if learnt.has(*its)]
        if len(given) > run.counts.decisions:
            return None
    return hashlib.sha256(b"".join(material.rows(given))).hexdigest() != run.data
