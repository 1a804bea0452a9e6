"""What a layout does to a whole split: each decision's length and token findings."""

from array import array
from dataclasses import dataclass
from typing import Any

from kevui.analysis.lengths import Lengths
from kevui.analysis.tokens import CODES
from kevui.layouts.base import Settings
from kevui.process.steps import Steps
from kevui.workspace import query
from kevui.workspace.dataset import Dataset, lookup
from kevui.workspace.tokens.views import tools_for


@dataclass(frozen=True)
class Survey:
    lengths: Lengths
    facts: Any
    """For queries: a frame with a row for each decision, its `tokens`, and a column for each code."""

    @property
    def counts(self) -> dict[str, int]:
        return {code: int(self.facts[code].sum()) for code in CODES}


def survey(dataset: Dataset, split: str | None, settings: Settings) -> Steps[Survey]:
    import numpy as np

    encoder, check = tools_for(settings)
    total, lengths = lookup.count_decisions(dataset, query.select(dataset, "", split)), Lengths()
    places, tokens, codes = [], array("I"), array("B")  # A byte of `codes` has a bit for each of `CODES`.
    for standing in dataset.standings(query.select(dataset, "", split)):
        for question in standing.case.questions:
            encoding = encoder.encode(standing.case, question)
            places.append((*standing.address, question))
            tokens.append(lengths.add(encoding))
            codes.append(sum({1 << CODES.index(f.code) for f in check.findings(standing.case, question, encoding)}))
        yield len(places), total
    found = {code: np.array(codes) & 1 << n > 0 for n, code in enumerate(CODES)}
    return Survey(lengths, query.facts_frame(places, tokens=np.where(tokens, tokens, np.nan), **found))
