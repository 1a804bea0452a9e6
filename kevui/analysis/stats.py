"""What a dataset holds, and how much of it a trainer will keep."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from kevui.decision import Case, Json
from kevui.errors import Finding

GROUPS = ("split", "site", "workflow", "build", "type")

_TOLERATED = ("unknown-key", "unknown-question", "options-identical", "duplicate-id", "duplicate-key")
"""A trainer keeps a decision that has one of these errors, provided that it has gold."""


class Tally:
    """Takes cases one by one, so that its memory does not grow with them."""

    def __init__(self) -> None:
        self.kept: Counter[str] = Counter()
        """By split, how many decisions a trainer keeps."""
        self._totals: Counter[str] = Counter()
        self._dropped: Counter[str] = Counter()
        self._by: dict[str, defaultdict[str, Counter[str]]] = {name: defaultdict(Counter) for name in GROUPS}
        self._tops: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._weights: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._top_weight = self._entropy = 0.0

    def add(self, case: Case, facets: Mapping[str, str], findings: Iterable[Finding]) -> None:
        errors = [finding for finding in findings if finding.severity == "error" and finding.code != "conflict"]
        self._totals.update(cases=1, decisions=len(case.questions), labelled=len(case.gold))
        for name in GROUPS[:-1]:
            if facets.get(name):
                self._by[name][facets[name]].update(cases=1, decisions=len(case.questions))
        for kind, count in Counter(question.type for question in case.questions.values()).items():
            self._by["type"][kind].update(cases=1, decisions=count)
        for name in case.questions:
            gold = case.gold.get(name)
            codes = (error.code for error in errors if error.question in (None, name))
            causes = [code for code in codes if gold is None or code not in _TOLERATED]
            if gold is None or causes:
                self._dropped[causes[0] if causes else "no-gold"] += 1
            else:
                self.kept[case.split] += 1
            if gold:
                self._totals["soft"] += not gold.is_hard
                self._tops[name][gold.top] += 1
                self._top_weight += gold[gold.top]
                self._entropy -= sum(p * math.log(p) for p in gold.values() if p)
                for key, p in gold.items():
                    self._weights[name][key] += p

    def summary(self) -> dict[str, Json]:
        totals, labelled = self._totals, self._totals["labelled"]
        return {
            **{name: totals[name] for name in ("cases", "decisions", "labelled")},
            "by": {name: {value: dict(counts) for value, counts in by.items()} for name, by in self._by.items()},
            "labels": {
                name: {
                    key: {"top": tops[key], "weight": weight / tops.total()}
                    for key, weight in self._weights[name].items()
                }
                for name, tops in self._tops.items()
            },
            "softness": {
                "soft": totals["soft"],
                "hard": labelled - totals["soft"],
                "mean_top_weight": self._top_weight / labelled if labelled else None,
                "mean_entropy": self._entropy / labelled if labelled else None,
            },
            "trainer": {"kept": self.kept.total(), "dropped": dict(self._dropped)},
        }
