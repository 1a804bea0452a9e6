"""Where a dataset stands on the way from opening to auditing. It reads only a few cases, so it can be asked often."""

from typing import Literal, NamedTuple

from kevui.app.learning import unlabelled
from kevui.app.listing import Listing
from kevui.storage.files.names import is_held_out, split_name
from kevui.storage.runs import Run
from kevui.workspace.dataset import Dataset
from kevui.workspace.query import Query

_FEWEST_TO_SPLIT = 30
_UNLABELLED = 0.25
"""A split with no more than this share left counts as labelled, since filling leaves the hardest cases."""


class Step(NamedTuple):
    name: Literal["split", "label", "label-held-out", "train", "threshold"]
    subject: str = ""
    """The split to label, or the run whose threshold to find."""


def of(dataset: Dataset, runs: list[Run]) -> Step | None:
    """None where there is nothing to train on, as in a lone test file."""
    splits = dataset.files.splits(early=True)
    held_out, others = [its for its in splits if is_held_out(its)], [its for its in splits if not is_held_out(its)]
    if not others:
        return None
    if not held_out:
        cases = sum(len(snapshot.index.ids) for snapshot in dataset.files.early_snapshots())
        if cases >= _FEWEST_TO_SPLIT:
            return Step("split")
    train = next((its for its in others if split_name(its) == "train"), others[0])
    done = [run for run in runs if run.status == "done" and not run.before]
    if not done and _lacks_labels(dataset, train):
        return Step("label", train)
    if split := next((its for its in held_out if _lacks_labels(dataset, its)), None):
        return Step("label-held-out", split)
    if not done:
        return Step("train")
    return Step("threshold", done[-1].id) if held_out else None


def _lacks_labels(dataset: Dataset, split: str) -> bool:
    cases = Listing(Query(dataset, "", split).runs()).grow(at_most=0.2)
    return unlabelled.share(dataset, cases) > _UNLABELLED
