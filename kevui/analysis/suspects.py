"""Which gold is likely to be wrong, and why. `docs/audit.md` gives the method and its measured precision."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kevui.analysis import calibration
from kevui.analysis.calibration import Floats
from kevui.analysis.decisions import Decisions, Ints

_OWN_FIT = 30
"""A question with fewer decisions is fitted together with the others that have as many options."""
_MOST_FITS = 60
_TOGETHER = {"votes": 0.002, "weights": 0.1}
"""The chance that all of a key's votes are one and the same slip: small for separate people, larger for weights."""
_MOST_VOTERS = 6
_TWIN_DOUBT = 0.1


@dataclass(frozen=True)
class Suspects:
    decisions: Decisions
    odds: Floats
    """For each option that gold gives weight to, the log odds that it should have none. Else minus infinity."""
    scores: Floats
    """For each decision, the greater of two log odds: its top key's, and those of the expected wrong share of gold."""
    twins: Mapping[int, Sequence[int]]

    def ranked(self, by_option: bool) -> tuple[Ints, Floats]:
        """Options, as places in the flat arrays, with their scores. Reviewed decisions are left out."""
        decisions = self.decisions
        if by_option:
            places = np.flatnonzero(decisions.gold > 0)
            scores = self.odds[places]
        else:
            places, scores = decisions.top(np.exp(_log_share(self.odds)) * decisions.gold), self.scores
        is_open = ~decisions.frame["settled"].to_numpy()[decisions.owner[places]]
        order = np.argsort(-scores[is_open], kind="stable")
        return places[is_open][order], scores[is_open][order]

    def reason(self, place: int, models: Sequence[str]) -> str:
        decisions = self.decisions
        row = decisions.owner[place]
        own = slice(decisions.starts[row], decisions.starts[row] + decisions.sizes[row])
        gold, votes, key = decisions.gold[place], decisions.votes[place], self._name(place)
        if not np.isnan(votes):
            voters = decisions.votes[own].sum()
            only = "Only " if 2 * votes < voters else ""
            words = [f"{only}{votes:g} of {voters:g} {'vote' if voters == 1 else 'votes'} chose {key}."]
        else:
            only = "only " if gold < 0.25 else ""
            words = [f"Gold is {key}." if gold == 1 else f"Gold gives {only}{gold:.2f} to {key}."]
        for name, predicted in zip(models, decisions.predictions, strict=True):
            if not np.isnan(predicted[place]):
                top = own.start + int(predicted[own].argmax())
                rival = "" if top == place else f", and prefers {self._name(top)} ({_share(predicted[top])})"
                words.append(f"{name} gives it {_share(predicted[place])}{rival}.")
        for twin in self.twins.get(int(row), ())[:3]:
            start = decisions.starts[twin]
            top = start + int(decisions.gold[start : start + decisions.sizes[twin]].argmax())
            if decisions.gold[start + place - own.start] < gold / 2:
                words.append(f"The near-identical case {decisions.frame['case'].iat[twin]} has {self._name(top)}.")
                break
        return " ".join(words)

    def _name(self, place: int) -> str:
        row = self.decisions.owner[place]
        return f"“{self.decisions.names[row][place - self.decisions.starts[row]]}”"


def find(decisions: Decisions, twins: Mapping[int, Sequence[int]]) -> Suspects:
    """`twins` gives, for a decision, those with nearly the same state and the same question."""
    odds, support = np.full(len(decisions.gold), -np.inf), _support_of_twins(decisions, twins)
    for rows, shares_keys in _fits(decisions):
        places = decisions.starts[rows, None] + np.arange(decisions.sizes[rows[0]])
        fitted = _odds(decisions, places, support[places], shares_keys)
        odds[places] = np.where(decisions.gold[places] > 0, fitted, -np.inf)
    wrong = decisions.total(decisions.gold * np.exp(_log_share(odds)))
    right = decisions.total(decisions.gold * np.exp(_log_share(-odds)))
    of_share = np.log(np.maximum(wrong, 1e-300) / np.maximum(right, 1e-300))
    return Suspects(decisions, odds, np.maximum(of_share, odds[decisions.top(decisions.gold)]), twins)


def _odds(decisions: Decisions, places: Ints, support: Floats, shares_keys: bool) -> Floats:
    """The log odds that all of a key's votes are slips, and not draws from a Polya urn that starts as the model."""
    from scipy.special import gammaln

    gold, votes, keys = decisions.gold[places], decisions.votes[places], places.shape[1]
    has_votes = ~np.isnan(votes[:, :1])
    shares = np.where(has_votes, votes / votes.sum(1, keepdims=True), gold)
    voters = np.minimum(1 / np.where(shares > 0, shares, 1).min(1), _MOST_VOTERS)
    is_soft = bool(np.mean(voters > 1) > 0.2)
    voters = np.maximum(voters, np.median(voters[voters > 1]) if is_soft else 1)
    counts = np.where(has_votes, votes, gold * voters[:, None])
    predicted = [its[places] for its in decisions.predictions] or [gold * np.nan]
    predictions = np.nan_to_num(predicted, nan=1 / keys)
    sound, slipped = calibration.expectation(predictions, shares, shares_keys=shares_keys, is_soft=is_soft)
    sound, slipped = np.maximum(sound, 1e-300), np.maximum(slipped, 1e-300)
    own, others = np.maximum(counts, 1), counts.sum(1, keepdims=True) - counts
    together = np.where(has_votes, _TOGETHER["votes"], _TOGETHER["weights"])
    all_slip = np.log(slipped) + np.log(together + (1 - together) * slipped ** (own - 1))
    all_sound = np.log(sound) + gammaln(sound + own) - gammaln(sound + 1) - np.log1p(others) - gammaln(1 + own)
    return all_slip - all_sound - support  # type: ignore[no-any-return]


def _fits(decisions: Decisions) -> Iterator[tuple[Ints, bool]]:
    """Groups of decisions to calibrate together, each with whether a key means the same in all of them."""
    pooled: defaultdict[int, list[Ints]] = defaultdict(list)
    for n, (kind, rows) in enumerate(sorted(decisions.rows_by_kind(), key=lambda group: -len(group[1]))):
        if len(rows) >= _OWN_FIT and n < _MOST_FITS:
            yield rows, kind.shares_keys
        else:
            pooled[len(kind.keys)].append(rows)
    yield from ((np.concatenate(groups), False) for groups in pooled.values())


def _support_of_twins(decisions: Decisions, twins: Mapping[int, Sequence[int]]) -> Floats:
    """For each option, the log of the twins' weight on it over their top weight.

    It is never above 0: a twin that disagrees counts against a key, but one that agrees may be a copy of the mistake.
    """
    support = np.zeros(len(decisions.gold))
    for row, others in twins.items():
        options = np.arange(decisions.sizes[row])
        theirs = decisions.gold[decisions.starts[list(others), None] + options].mean(0)
        support[decisions.starts[row] + options] = np.log((theirs + _TWIN_DOUBT) / (theirs.max() + _TWIN_DOUBT))
    return support


def _log_share(odds: Floats) -> Floats:
    """From log odds to a log probability."""
    return -np.logaddexp(0, -odds)


def _share(p: float) -> str:
    return "under 0.01" if p < 0.005 else f"{p:.2f}"
