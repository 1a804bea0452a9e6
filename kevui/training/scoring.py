"""How good a run is: its metrics on held-out gold, whether it has collapsed, and what the corrections bought."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

from kevui.analysis import metrics
from kevui.analysis.decisions import Decisions, Gatherer
from kevui.decision import Json
from kevui.models.base import Decision, Prediction
from kevui.storage.files.names import split_name
from kevui.storage.runs import Run

Answers = Sequence[Prediction | None]
"""For each held-out decision. None where it does not count."""

_TRIED_QUESTIONS, _TRIED_DECISIONS = 12, 96


def measured(held_out: Sequence[Decision], answers: Answers) -> dict[str, Json]:
    """By split, as `kevui eval` has them `overall`."""
    found = {}
    for split in _splits(held_out):
        table = _table(held_out, split, answers)
        if (overall := metrics.summary(table, table.gold, table.predictions[0])["overall"])["decisions"]:
            found[split] = overall
    return found


def beats_the_prior(held_out: Sequence[Decision], answers: Answers) -> bool:
    """Whether it is clearly right more often than each question's commonest answer is."""
    golds: defaultdict[str, Counter[str]] = defaultdict(Counter)
    right = 0
    for (case, name), answer in zip(held_out, answers, strict=True):
        if answer and answer.probabilities:
            golds[name][case.gold[name].top] += 1
            right += answer.probabilities.top in case.gold[name].tops
    count, commonest = sum(its.total() for its in golds.values()), sum(max(its.values()) for its in golds.values())
    return bool(count) and right > commonest + 2 * (commonest * (1 - commonest / count)) ** 0.5


def varied(decisions: Iterable[Decision]) -> list[list[Decision]]:
    """For each of the commonest questions, a few decisions whose gold differs as much as it can."""
    groups: defaultdict[Any, defaultdict[str, list[Decision]]] = defaultdict(lambda: defaultdict(list))
    for case, name in decisions:
        groups[name, case.questions[name].keys][case.gold[name].top].append(Decision(case, name))
    sized = sorted(groups.values(), key=lambda by_gold: -sum(map(len, by_gold.values())))
    mixed = [its for its in sized if len(its) > 1 and sum(map(len, its.values())) >= 6][:_TRIED_QUESTIONS]
    dealt = (filter(None, chain.from_iterable(zip_longest(*its.values()))) for its in mixed)
    return [list(islice(its, min(24, _TRIED_DECISIONS // len(mixed)))) for its in dealt]


def is_constant(answers: Iterable[Prediction]) -> bool:
    return len({its.probabilities.top for its in answers if its.probabilities}) <= 1


def bought(held_out: Sequence[Decision], before: tuple[Run, Answers], after: tuple[Run, Answers]) -> Json:
    """The run with corrections less the one without, on the decisions that both have answered. None with none."""
    splits = {}
    for split in _splits(held_out):
        table = _table(held_out, split, before[1], after[1])
        first, second = (metrics.scores(table, table.gold, its) for its in table.predictions)
        if (paired := metrics.paired(first, second))["decisions"]:
            splits[split] = paired
    if not splits:
        return None
    split = "test" if "test" in splits else next(iter(splits))
    gap, (low, high) = splits[split]["accuracy"], splits[split]["intervals"]["accuracy"]
    sentence = (
        f"The corrections changed accuracy on {splits[split]['decisions']:,} {split} decisions by {100 * gap:+.1f}"
        f" points (95% interval {100 * low:+.1f} to {100 * high:+.1f}): run {after[0].id} has them, and run"
        f" {before[0].id} does not."
    )
    if before[0].data == after[0].data:
        sentence += " Both learnt from the same rows."
    elif before[0].journal != after[0].journal:
        sentence += " The journal changed between the two."
    return {"before": before[0].id, "after": after[0].id, "sentence": sentence, "splits": splits}


def _splits(held_out: Sequence[Decision]) -> list[str]:
    return sorted({split_name(case.split) for case, _ in held_out}, reverse=True)


def _table(held_out: Sequence[Decision], split: str, *models: Answers) -> Decisions:
    gatherer, places = Gatherer(len(models)), dict[int, int]()
    for (case, name), *answers in zip(held_out, *models, strict=True):
        if split_name(case.split) == split:
            question, place = case.questions[name], places.setdefault(id(case), len(places))
            gold = {key: case.gold[name].get(key, 0.0) for key in question.keys}
            said = [its.probabilities if its else None for its in answers for _ in ("now", "before")]
            row = ("", place, case.id, split, "", "", "", name, question.type, False)
            gatherer.add(row, question, gold, gold, None, *said)
    return gatherer.finish()
