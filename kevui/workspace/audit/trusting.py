"""What a model can be trusted with: for each question a threshold, its figures, and a sentence that says it."""

import math
from dataclasses import dataclass

from kevui.analysis import thresholds
from kevui.analysis.thresholds import Figures
from kevui.decision import Json
from kevui.workspace.audit.held_out import TEST, VALIDATION, HeldOut


@dataclass(frozen=True)
class Trust:
    held: HeldOut
    question: str
    accuracy: float
    threshold: float | None

    @classmethod
    def of(cls, held: HeldOut, question: str, accuracy: float) -> "Trust":
        return cls(held, question, accuracy, thresholds.choose(held.answers[question][VALIDATION], accuracy))

    @property
    def split(self) -> str:
        """The one that its figures are reported on."""
        return TEST if self.held.answers[self.question][TEST].decisions else VALIDATION

    def on(self, split: str) -> Figures:
        return self.held.answers[self.question][split].at(self.threshold)

    @property
    def is_contradicted(self) -> bool:
        return self.on(TEST).rules_out(self.accuracy)

    def to_json(self) -> dict[str, Json]:
        own = self._own_thresholds and {
            "threshold": self._own_thresholds[0] if len(self._own_thresholds) == 1 else None,
            **_figures(self.held.own_figures[self.question, self.split]),
            "sentence": self.own_sentence(),
        }
        return {
            "threshold": self.threshold,
            **_figures(self.on(self.split)),
            "split": self.split,
            "contradicted": self.is_contradicted,
            "validation": _figures(self.on(VALIDATION)),
            "labels_needed": self._labels_needed(),
            "checkpoint": own or None,
            "sentence": self.sentence(),
        }

    def sentence(self) -> str:
        if self.threshold is None:
            return f"No threshold holds {_asked(self.accuracy)}. {self._shortfall()}"
        its, start = self.on(self.split), f"At {self.threshold} or above it handles"
        promise = f"{start} {_share(its.coverage, 0)} of the traffic, at least {_asked(self.accuracy)} right."
        if self.split == VALIDATION:
            return f"{promise} Test has no gold for it, so these figures are validation's, where it was chosen."
        if its.accuracy is None:
            return f"Validation gives {self.threshold}, but no answer on test is that sure, so it handles none there."
        found = f"{_share(its.accuracy)} of {its.handled:,} are right"
        if self.is_contradicted:
            return (
                f"Test contradicts validation's promise of {_asked(self.accuracy)}. {start} {_share(its.coverage, 0)}"
                f" of test, and only {found}. Do not rely on it: see how the splits differ, and check their gold."
            )
        chance = ": less, but within chance" if its.accuracy < self.accuracy else ""
        return f"{promise} On test, {found}{chance}."

    def own_sentence(self) -> str | None:
        """About the thresholds that came with the checkpoint."""
        if not (self.held.own and self._own_thresholds):
            return None
        if not any(self._own_thresholds):
            return "The checkpoint has no threshold of its own for a question of this type and size."
        its, target = self.held.own_figures[self.question, self.split], self.held.own.target_error
        aim = "" if target is None else f", fitted for {_asked(1 - target)} with no guarantee"
        right = "" if its.accuracy is None else f", {_share(its.accuracy)} right"
        listed = " or ".join(f"{threshold:g}" for threshold in self._own_thresholds)
        return f"The checkpoint's own is {listed}{aim}. It handles {_share(its.coverage, 0)} of {self.split}{right}."

    @property
    def _own_thresholds(self) -> list[float]:
        return sorted(self.held.own_thresholds.get(self.question, ()))

    def _labels_needed(self) -> int | None:
        answers = self.held.answers[self.question][VALIDATION]
        return thresholds.labels_needed(answers, self.accuracy) if self.threshold is None else None

    def _shortfall(self) -> str:
        answers, least = self.held.answers[self.question][VALIDATION], thresholds.fewest(0, self.accuracy)
        first = answers.of_surest(thresholds.first_set(answers, self.accuracy))
        if first.accuracy is None or first.bound is None:
            return f"Validation has no answered decision with gold for it. It takes at least {least:,}."
        remedy = "Check the gold of its surest misses, train a better model, or ask for less."
        if needed := self._labels_needed():
            remedy = f"Going by its very surest, it takes about {needed:,} validation labels, not {first.decisions:,}."
        elif first.handled < least:
            remedy += f" Even with no miss it takes {least:,} validation labels."
        found = f"Of the surest {first.handled:,} in validation, {_share(first.accuracy)} are right"
        return f"{found}, which vouches for {_share(first.bound)}. {remedy}"


def _figures(its: Figures) -> dict[str, Json]:
    return {"coverage": its.coverage, "accuracy": its.accuracy, "bound": its.bound, **its._asdict()}


def _asked(accuracy: float) -> str:
    return f"{100 * accuracy:g}%"


def _share(share: float, digits: int = 1) -> str:
    """Rounded down, so that it never claims more than was measured."""
    return f"{math.floor(share * 10 ** (2 + digits) + 1e-9) / 10**digits:g}%"
