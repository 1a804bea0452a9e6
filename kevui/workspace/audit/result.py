"""The result of an audit: metrics, suspects, twins, and the frames behind its charts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from kevui.analysis import frames, metrics, suspects
from kevui.analysis.decisions import Decisions
from kevui.analysis.suspects import Suspects
from kevui.decision import Json
from kevui.errors import Finding
from kevui.models import probe
from kevui.models.names import short_name
from kevui.storage.journal.entry import Address
from kevui.workspace.audit.learnt import Seen, mixing
from kevui.workspace.audit.twin_pairs import Pair, Repeats
from kevui.workspace.query import facts_frame

Skip = tuple[tuple[str, str, str], str]
"""A decision that a model's metrics leave out, by its file, anchor and question, and the reason."""

NO_GOLD = "no gold"
FAULTY_GOLD = "the gold is faulty: see `kevui check`"
FILLED = "the gold was filled by a model"
UNREADABLE = "the question cannot be read"
NOT_PREDICTED = "not predicted yet"
TRAINED_ON_GOLD = (
    "A model agrees with the mistakes that it was trained on. If it has seen these cases, the model `probe` is safer."
)
_NO_REFUSALS = (NO_GOLD, FAULTY_GOLD, FILLED, UNREADABLE, NOT_PREDICTED)
_GRAVEST_FIRST = ("leak", "conflicting-gold", "duplicate", "near-duplicate")


class AuditResult:
    def __init__(
        self,
        scope: str,
        models: tuple[str, ...],
        decisions: Decisions,
        skipped: Sequence[Sequence[Skip]],
        learnt: Sequence[Sequence[bool] | None],
        repeats: Repeats,
        twinned: Collection[Address],
        failed: Sequence[tuple[str, str]],
    ) -> None:
        """`twinned` are the audited cases that have a twin, which may itself lie outside the scope.

        `learnt` says for each model whether it was trained on each decision, or is None where that is unknown.
        """
        self.scope, self.models, self.repeats = scope, models, repeats
        self._decisions, self._skipped, self._twinned = decisions, skipped, twinned
        self._reasons = [Counter(why for _, why in skips) for skips in skipped]
        everyone = [*models, *(name for name, _ in failed)]
        self._failed = [(short_name(name, everyone), cause) for name, cause in failed]
        self.plain_names = tuple(
            short_name(name, everyone) + (f" ({n + 1})" if models.count(name) > 1 else "")
            for n, name in enumerate(models)
        )
        self._learnt = learnt
        self._seen = [
            None if marks is None else Seen(decisions.frame, marks, ~np.isnan(predicted[decisions.starts]))
            for marks, predicted in zip(learnt, decisions.predictions, strict=True)
        ]
        named = zip(self.plain_names, self._seen, strict=True)
        self.names = tuple(seen.marked(name) if seen else name for name, seen in named)
        """What its figures call the models. One that was trained on any of these decisions is marked so."""
        self._in_reasons = ("The model",) if len(everyone) == len(models) == 1 else self.plain_names

    @property
    def model(self) -> str | None:
        """The name of the model that charts and slices are about."""
        return next(iter(self.names), None)

    @property
    def answering(self) -> list[str]:
        """The names of the models that gave any prediction."""
        predictions = zip(self.names, self._decisions.predictions, strict=True)
        return [name for name, predicted in predictions if not np.isnan(predicted).all()]

    @property
    def evidence(self) -> str:
        """In words, what the ranking of suspects is based on."""
        return " and ".join(self.answering) or "votes and twins alone"

    @property
    def failures(self) -> list[tuple[str, str]]:
        """The models that failed, or refused all that they were asked, each with the cause."""
        failures, answering = list(self._failed), self.answering
        for name, refusals in zip(self.names, self.refusals, strict=True):
            if refusals and name not in answering:
                failures.append((name, refusals.most_common(1)[0][0]))
        return failures

    @property
    def refusals(self) -> list[Counter[str]]:
        """For each model, why it gave no answer to decisions that have gold."""
        return [Counter({why: n for why, n in its.items() if why not in _NO_REFUSALS}) for its in self._reasons]

    @cached_property
    def decisions(self) -> Any:
        """A frame with a row for each labelled decision."""
        ranking = self._suspects
        frame = frames.of_decisions(self._decisions).assign(**{"model.suspicion": ranking.scores})
        for column, marks in zip(("learnt", "second-learnt"), (*self._learnt, None, None), strict=False):
            frame[column] = np.array(marks, bool) if marks else False
        return frame.assign(suspect=(ranking.scores > 0) & ~frame["settled"])

    @cached_property
    def metrics(self) -> dict[str, Json]:
        """The first model's, with the `second`'s and their `paired` difference if there are two."""
        if not self.models:
            return {"overall": {"decisions": 0}, "by": {}}
        result, decisions = self._of_model(0), self._decisions
        result |= {
            "keys": _records(self._of_keys["keys"]),
            "confused": _records(self.confused),
            "cautions": self.cautions,
        }
        if len(self.models) > 1:
            scores = (metrics.scores(decisions, decisions.gold, predicted) for predicted in decisions.predictions[:2])
            tops = {"gold.top": "gold", "model.top": "first", "second.top": "second"}
            result |= {"second": self._of_model(1), "paired": metrics.paired(*scores)}
            result["second"]["keys"] = _records(self._keys_of_second())
            for name in ("parted", "mended", "broken"):
                listed = self.decisions.loc[self.decisions[name], ["case", "split", "question", *tops]]
                result[name] = listed.rename(columns=tops).to_dict("records")
            result["paired"] |= {name: len(result[name]) for name in ("mended", "broken")}
        return result

    @cached_property
    def frames(self) -> dict[str, Any]:
        before = self.metrics.get("before", {}).get("by", {})
        by = {
            name: {
                value: its | {"accuracy_before": before.get(name, {}).get(value, {}).get("accuracy")}
                for value, its in groups.items()
            }
            for name, groups in self.metrics["by"].items()
        }
        return frames.for_charts(self.decisions, by) | self._of_keys

    @cached_property
    def confused(self) -> Any:
        """The confusion's cells that are misses, the most frequent first."""
        cells = self._of_keys["confusion"]
        return cells[cells["gold"] != cells["predicted"]].sort_values("decisions", ascending=False, kind="stable")

    def key_name(self, question: str, key: str) -> str:
        return self._decisions.key_names[question, key]

    @cached_property
    def pairs(self) -> list[Pair]:
        """The twins, leaks first. Within a kind, those in two files come first."""
        pairs = self.repeats.pairs
        return sorted(pairs, key=lambda p: (_GRAVEST_FIRST.index(p.finding.code), p.later.file == p.earlier.file))

    @property
    def findings(self) -> list[Finding]:
        return [pair.finding for pair in self.repeats.pairs]

    def suspects(self, *, by_option: bool = False) -> Iterator[dict[str, Json]]:
        """Most suspect first. A score above 0 means more likely wrong than right."""
        return (suspect for _, suspect in self.placed_suspects(by_option))

    def placed_suspects(self, by_option: bool = False) -> Iterator[tuple[Address, dict[str, Json]]]:
        decisions = self._decisions
        names = decisions.frame[["file", "anchor", "case", "split", "question"]].to_numpy()
        for place, score in zip(*self._suspects.ranked(by_option), strict=True):
            file, anchor, case, split, question = names[decisions.owner[place]]
            about = {"case": case, "split": split, "question": question, "option": decisions.keys[place]}
            reason = self._reason(place)
            yield Address(file, anchor), about | {"score": float(score), "reason": reason}

    def twinned(self, *codes: str) -> set[tuple[Address, str]]:
        """The audited decisions that `has:` finds with these codes."""
        facts = self.repeats.facts
        places = facts.loc[facts[list(codes)].any(axis="columns"), ["file", "anchor", "question"]].to_numpy().tolist()
        return {(Address(file, anchor), name) for file, anchor, name in places if (file, anchor) in self._twinned}

    @cached_property
    def skips(self) -> Any:
        """For queries: a row for each decision that a model's metrics leave out."""
        first, second = (self._skipped[n] if n < len(self._skipped) else () for n in (0, 1))
        columns = {
            "model.skipped": [*(why for _, why in first), *[None] * len(second)],
            "second.skipped": [*[None] * len(first), *(why for _, why in second)],
        }
        return facts_frame([place for place, _ in (*first, *second)], **columns)

    @property
    def warnings(self) -> list[str]:
        """For whoever goes by the suspects."""
        pairs = zip(self.models, self._seen, strict=True)
        is_safe = all(not seen.by_split if seen else probe.is_named(name) for name, seen in pairs)
        return [*self._trained_on(), *([] if is_safe else [TRAINED_ON_GOLD])]

    @property
    def cautions(self) -> list[str]:
        """For whoever goes by the metrics: why they may not be held out."""
        frame = self.decisions
        return [*self._trained_on(), *mixing(frame.loc[frame["scored"] | frame["second-scored"], "split"].unique())]

    @property
    def notices(self) -> list[str]:
        """For where both show."""
        return [*dict.fromkeys([*self.cautions, *self.warnings])]

    @property
    def unpredicted(self) -> int:
        return max((reasons[NOT_PREDICTED] for reasons in self._reasons), default=0)

    @cached_property
    def queue(self) -> dict[Address, list[int]]:
        """The cases that are still to be looked at, most suspect first, each with its suspect options in order."""
        places, owners = self._suspects.ranked(False)[0], self._decisions.frame[["file", "anchor"]].to_numpy()
        queue: defaultdict[Address, list[int]] = defaultdict(list)
        for place, (file, anchor) in zip(places.tolist(), owners[self._decisions.owner[places]].tolist(), strict=True):
            queue[Address(file, anchor)].append(place)
        return dict(queue)

    def reasons(self, address: Address) -> list[tuple[str, str]]:
        """Questions with their reasons: the case's most suspect one, and any other more likely wrong than right."""
        decisions, ranking, found = self._decisions, self._suspects, list[tuple[str, str]]()
        for place in self.queue.get(address, ()):
            row = decisions.owner[place]
            if not found or ranking.scores[row] > 0:
                found.append((decisions.frame["question"].iat[row], self._reason(place)))
        return found

    def _trained_on(self) -> list[str]:
        named = zip(self.plain_names, self._seen, strict=True)
        return [seen.caution(name) for name, seen in named if seen and seen.by_split]

    def _reason(self, place: int) -> str:
        row, named = self._decisions.owner[place], zip(self._in_reasons, self._learnt, strict=False)
        reason = self._suspects.reason(place, self._in_reasons)
        trained = [name for name, learnt in named if learnt and learnt[row]]
        who = (
            "Each was"
            if len(trained) == len(self.models) > 1
            else f"{' and '.join(trained)} {'were' if trained[1:] else 'was'}"
        )
        return f"{reason} {who} trained on this decision." if trained else reason

    def _keys_of_second(self) -> Any:
        frame = self.decisions
        own = {"gold.top": frame["second.gold"], "model.top": frame["second.top"], "scored": frame["second-scored"]}
        return frames.of_keys(frame.assign(**own), self._decisions)["keys"]

    @cached_property
    def _of_keys(self) -> dict[str, Any]:
        return frames.of_keys(self.decisions, self._decisions)

    @cached_property
    def _suspects(self) -> Suspects:
        decisions, linked = self._decisions, defaultdict[int, list[int]](list)
        places = decisions.frame[["file", "anchor", "question"]].to_numpy().tolist() if self.repeats.pairs else []
        rows = {tuple(place): n for n, place in enumerate(places)}
        for later, earlier, asked in dict.fromkeys((p.later, p.earlier, p.questions[0]) for p in self.repeats.pairs):
            for a, b in ((rows.get((*later, name)), rows.get((*earlier, name))) for name in asked):
                if a is None or b is None or decisions.kind[a] != decisions.kind[b]:
                    continue
                if decisions.kinds[decisions.kind[a]].shares_keys:
                    linked[a].append(b)
                    linked[b].append(a)
        return suspects.find(decisions, dict(linked))

    def _of_model(self, n: int) -> dict[str, Json]:
        decisions, reasons = self._decisions, self._reasons[n]
        after = metrics.summary(decisions, decisions.gold, decisions.predictions[n])
        if seen := self._seen[n]:
            seen.count_into(after)
        corrected = int((~(decisions.total(np.abs(decisions.gold - decisions.before)) < 1e-9)).sum())
        before = metrics.summary(decisions, decisions.before, decisions.predictions_before[n]) if corrected else after
        skipped = {"decisions": reasons.total(), "reasons": dict(reasons.most_common())}
        return {"model": self.models[n], **after, "corrected": corrected, "before": before, "skipped": skipped}


def _records(frame: Any) -> Json:
    frame = frame.drop(columns="query").astype(object)
    return frame.where(frame.notna(), None).to_dict("records")
