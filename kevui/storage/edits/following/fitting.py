"""Puts a case's entries in today's terms, so that the rules of gold need know nothing of edits."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from kevui.decision import Case, Distribution, Question, same_gold
from kevui.storage.edits.following.finder import Finder
from kevui.storage.edits.following.routes import GONE, Route
from kevui.storage.edits.following.trail import legs_through
from kevui.storage.gold.in_force import gold_mark
from kevui.storage.gold.standing import LONE_ROW
from kevui.storage.journal import edits
from kevui.storage.journal.edits import RowName, Saw
from kevui.storage.journal.entry import Entry

_WIDENING = (edits.AddOption, edits.Reword, edits.EditCase)
"""After these, a labeler might have chosen otherwise."""
_OF_COLUMNS = (edits.AddQuestions, edits.RemoveQuestion)
"""In a table, these make a question of one of a row's other fields, or the reverse."""


class Fitter:
    """This is the ledger's `Follower`."""

    def __init__(self, finder: Finder) -> None:
        self._finder, self._trail, self.edits = finder, finder.trail, finder.trail.edits

    def fitted(self, entries: Sequence[Entry], case: Case, copies: str | None) -> list[Entry]:
        """Those about a question that an edit has removed are left out, and so are saves that went out with an edit."""
        if not self._trail.history.edits and all(_is_as_seen(entry, case) for entry in entries):
            return list(entries)
        pairs = [pair for entry in entries if (pair := self._fitted(entry, case, copies))]
        made, voided = list[tuple[Entry, Route]](), dict[str, tuple[Entry, Route]]()
        for entry, route in pairs:
            for save, its_route in (voided[id] for id in entry.after or () if id in voided):
                if same_gold(save.wrote, entry.base):  # Had that save not been, its author would have seen this.
                    entry, route = entry.but(base=save.base, after=save.after, old=save.old), its_route
            if entry.id in self._trail.voided:
                voided[entry.id] = entry, route
            else:
                made.append((entry, route))
        return [_with_detail(entry, route, made[n:], case) for n, (entry, route) in enumerate(made)]

    def is_outdated(self, entries: Sequence[Entry], case: Case, row: RowName, question: str) -> bool:
        """Whether an option was added or something was reworded since anyone last ruled on the gold."""
        asked, trail = case.questions[question], self._trail
        kinds = ("correction", "confirmation")
        seen = [saw for e in entries if e.kind in kinds and e.question in (None, question) and (saw := trail.saw(e))]
        known = frozenset[str]().union(*(trail.history.in_force(saw.edits) for saw in seen))
        wording = None if asked.is_column else asked.wording
        for links, leg in legs_through(trail.reaching(row, trail.now, known & trail.now), question, wording):
            if not leg.is_forward and leg.end and isinstance(links.edit, _WIDENING):
                return True
            wording = leg.end
        return bool(seen) and not asked.is_column and all(saw.asked.get(question) != wording for saw in seen)

    def route(self, entry: Entry, question: str, asked: Question | None) -> Route:
        """From the question as the entry's author saw it, to how it is `asked` now, if it still is."""
        trail = self._trail
        wording = (trail.saw(entry) or Saw("")).asked.get(question)
        if wording is None and asked and not asked.is_column:
            return Route(arrives=False)  # The entry is of version 1, and was out of date at the first edit.
        expected = trail.expected_route(entry, question, wording)
        is_asked_anew = expected.is_removed and expected.legs[-1].end  # Under the same id.
        if asked is None or is_asked_anew:
            return expected
        if wording is None:  # A table's entries have none.
            return expected.as_far_as(asked.wording)
        return trail.map.route(wording, expected, asked, tuple(entry.answer or entry.gold or entry.base or ()))

    def _fitted(self, entry: Entry, case: Case, copies: str | None) -> tuple[Entry, Route] | None:
        saw, (_, row) = self._trail.saw(entry), self._finder.whereabouts(entry)
        if saw is None or row is None:
            return entry, Route()
        name, changes = entry.question, dict[str, Any]()
        routes = {its: self.route(entry, its, case.questions.get(its)) for its in ([name] if name else case.questions)}
        route = routes[name] if name else Route()
        if route.is_removed:
            return None
        if entry.copies and copies and entry.copies != copies and self._is_same_copy(entry, row, copies):
            changes["copies"] = copies
        if entry.fingerprint and row.state == case.state_mark and _asks_the_same(entry, saw, routes, case):
            changes["fingerprint"] = case.fingerprint(name)
        if route.changes_gold:
            changes |= dict(_rekeyed(entry, route, case.questions.get(name or "")))
        if entry.golds:
            changes["golds"] = tuple(self._marks(entry, routes, case))
        return entry.but(**changes), route

    def _is_same_copy(self, entry: Entry, row: RowName, copies: str) -> bool:
        """Whether edits alone have changed the row's `copies_mark`: the number of its copies, or its other fields."""
        (seen, then), (count, _, fields) = self._trail.seen(entry), copies.partition(":")
        if str(row.copies) != count:
            return False
        if row.copies != seen.copies and (LONE_ROW in (entry.copies, copies) or (entry.copies or "").endswith(fields)):
            return True
        return any(isinstance(links.edit, _OF_COLUMNS) for links, _ in self._trail.between(then))

    def _marks(self, entry: Entry, routes: dict[str, Route], case: Case) -> Iterator[str]:
        """A confirmation has only hashes, so each gold that it may have seen is tried."""
        new: dict[str, str] = {}
        for name, route in routes.items():
            moved = {key for leg in route.legs for key in leg.keys}
            for gold in [route.reversed().gold(case.gold.get(name)), *(Distribution({key: 1.0}) for key in moved)]:
                new[gold_mark(name, gold)] = gold_mark(name, route.gold(gold))
        return (new.get(mark, mark) for mark in entry.golds)


def in_columns(finder: Finder, entries: Iterable[Entry]) -> Iterator[Entry]:
    """A table's entries with today's keys, from which its options are remembered."""
    trail = finder.trail
    for entry in entries:
        if entry.question and entry.file and trail.history.edits:
            route = trail.expected_route(entry, entry.question, None)
            if route.is_removed or entry.id in trail.voided:
                continue
            entry = entry.but(**dict(_rekeyed(entry, route, None)), file=trail.row(*trail.seen(entry))[0].file)
            golds = filter(None, [entry.change.gold if entry.change else None, entry.base_gold, entry.answer])
            if any(key.endswith(GONE) and weight for gold in golds for key, weight in gold.items()):
                continue
        yield entry


def _asks_the_same(entry: Entry, saw: Saw, routes: dict[str, Route], case: Case) -> bool:
    """Whether edits alone have changed what the entry is about. A whole case must have gained no question."""
    if entry.question is not None:
        return entry.question in case.questions and routes[entry.question].arrives
    has_gained = bool(saw.asked) and not entry.rows and not saw.asked.keys() >= case.questions.keys()
    return not has_gained and all(route.arrives for name, route in routes.items() if name in saw.asked)


def _is_as_seen(entry: Entry, case: Case) -> bool:
    asked = entry.saw.asked if entry.saw else {}
    return all(name in case.questions and case.questions[name].wording == its for name, its in asked.items())


def _rekeyed(entry: Entry, route: Route, question: Question | None) -> Iterator[tuple[str, object]]:
    def fitted(weights: Any) -> Distribution | None:
        gold = route.gold(weights)
        if gold:  # A table would take even an option with no weight for one of its own.
            gold = Distribution({key: weight for key, weight in gold.items() if weight or not key.endswith(GONE)})
        return (question and question.fitted(gold)) or gold

    for name in ("gold", "base", "wrote"):
        if isinstance(weights := getattr(entry, name), dict):
            yield name, (gold := fitted(weights)) and dict(gold)
    yield "answer", entry.answer and fitted(entry.answer)
    yield "label", entry.label and (route.key(entry.label) or "")
    if any(raw.text is not None and raw.depth is None for raw in entry.old) and route.legs:
        yield "old", ()  # It spells the old keys.


def _with_detail(entry: Entry, route: Route, later: Sequence[tuple[Entry, Route]], case: Case) -> Entry:
    """Its author saw the file's gold with options merged or removed. Now that they are back, so is that gold."""
    if not route.has_lost_detail or entry.question is None or (entry.gold is msgspec.UNSET and entry.after is None):
        return entry
    onward = route.reversed()
    found = [
        its.base_gold
        for its, own in later
        if its.kind == "saved" and its.question == entry.question and not own.has_lost_detail
    ]
    for gold in [*found, case.gold.get(entry.question)]:
        if same_gold(onward.gold(gold), onward.gold(entry.base)):
            return entry.but(base=gold and dict(gold))
    return entry
