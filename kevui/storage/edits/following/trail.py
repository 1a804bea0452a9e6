"""What became of a case through the edits that an entry's author had not seen, and without those that were undone."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from kevui.storage.edits.following.links import Links
from kevui.storage.edits.following.routes import Leg, Map, Route
from kevui.storage.edits.history import History, InForce
from kevui.storage.files.anchors import parts_of
from kevui.storage.journal.edits import Effect, KeepLabels, RowName, Saw
from kevui.storage.journal.entry import Entry


class Passage(NamedTuple):
    """A case on its way through one edit, forward or back."""

    links: Links
    is_forward: bool
    start: RowName
    end: RowName | None
    """None if it is dropped."""

    @property
    def is_reached(self) -> bool:
        return self.links.reaches(self.start if self.is_forward else self.end or self.start)


class Trail:
    """The edits in force for the files as kevui shows them, and what each has done."""

    def __init__(
        self,
        history: History,
        in_force: Sequence[str],
        home: Callable[[str], str],
        drafted: Mapping[str, Effect] | None = None,
        voided: Iterable[str] = (),
    ) -> None:
        """`in_force` is in the order in which they apply. `drafted` has the effects of those that are pending."""
        self.history, self.home, self.now = history, home, frozenset(in_force)
        self.edits = history.short(self.now)
        self.voided = history.voided.union(voided)
        self._order, self._drafted = in_force, drafted or {}
        self._links: dict[str, Links] = {}
        self._ways: dict[tuple[InForce, InForce], list[tuple[Links, bool]]] = {}

    def links(self, id: str) -> Links:
        if id not in self._links:
            effects = [*self.history.effects(id), *filter(None, [self._drafted.get(id)])]
            self._links[id] = Links(self.history.edit(id), effects, self.home)
        return self._links[id]

    def saw(self, entry: Entry) -> Saw | None:
        return entry.saw or (self.history.older.get(entry.subject_key) if self.history.older else None)

    def seen(self, entry: Entry) -> tuple[RowName, InForce]:
        """The name that the entry's author knew its case by, and the edits that were in force for them."""
        saw, (id, _, number) = self.saw(entry) or Saw(""), parts_of(entry.anchor)
        row = RowName(self.home(entry.file), id, saw.state, number, saw.copies, saw.wordings, saw.shares_state)
        return row, self.history.in_force(saw.edits)

    def passages(self, row: RowName, then: InForce, now: InForce | None = None) -> Iterator[Passage]:
        """They end early if an edit drops the case."""
        for links, is_forward in self._way(then, self.now if now is None else now):
            end = links.forward(row) if is_forward else links.back(row)
            yield Passage(links, is_forward, row, end)
            if end is None:
                return
            row = end

    def row(self, row: RowName, then: InForce, now: InForce | None = None) -> tuple[RowName, bool]:
        """With True if an edit has dropped it. The name is then its last."""
        for passage in self.passages(row, then, now):
            if passage.end is None:
                return row, True
            row = passage.end
        return row, False

    def former_names(self, row: RowName, then: InForce) -> Iterator[RowName]:
        """What the case was called, latest first, apart from any name that an edit has given to another since."""
        onward, earlier = reversed(list(self.passages(row, then))), self.passages(row, then, frozenset())
        names = chain(((its.links, its.start) for its in onward), ((its.links, its.end) for its in earlier))
        since, tried = list[Links](), set[RowName]()
        for links, name in names:
            since.append(links)
            if name and name not in tried and not any(its.may_have_given(name) for its in since):
                yield name
            tried.update(filter(None, [name]))

    def expected_route(self, entry: Entry, question: str, wording: int | None) -> Route:
        """With no `wording`, it is a table's question. That has its edits even if the entry's case is dropped."""
        row, then = self.seen(entry)
        if wording is None:
            files = {row.file, *(passage.end.file for passage in self.passages(row, then) if passage.end)}
            way = [its for its in self._way(then, self.now) if not files.isdisjoint(its[0].files)]
        else:
            way = self.reaching(row, then)
        return Route(tuple(leg for _, leg in legs_through(way, question, wording)))

    def reaching(self, row: RowName, then: InForce, now: InForce | None = None) -> list[tuple[Links, bool]]:
        """The edits on a case's way that are about it."""
        return [(its.links, its.is_forward) for its in self.passages(row, then, now) if its.is_reached]

    def between(self, then: InForce) -> list[tuple[Links, bool]]:
        """The edits that have gone since, last first, and then those that have come, which True stands for."""
        gone = (id for id in reversed(self.history.edits) if id in then - self.now)
        come = (id for id in self._order if id not in then)
        return [*((self.links(id), False) for id in gone), *((self.links(id), True) for id in come)]

    @cached_property
    def names_cases(self) -> bool:
        """Whether any edit is of chosen cases. Those may have other names in files that lack it."""
        return any(self.history.edit(id).rows for id in self.now)

    @cached_property
    def map(self) -> Map:
        history = self.history
        ids = (id for id in history.edits if id in history.wanted or not isinstance(history.edit(id), KeepLabels))
        return Map(its for id in ids for its in self.links(id).rewordings)

    def _way(self, then: InForce, now: InForce) -> list[tuple[Links, bool]]:
        """Back to the last edit that the two states have in common, and forward from there, which True stands for."""
        if (then, now) not in self._ways:
            order = self._order if then | now <= self.now else self.history.edits
            back, forward = ([id for id in order if id in ids] for ids in (then, now))
            while back and back[:1] == forward[:1]:
                del back[0], forward[0]
            way = [*((id, False) for id in reversed(back)), *((id, True) for id in forward)]
            self._ways[then, now] = [(self.links(id), is_forward) for id, is_forward in way]
        return self._ways[then, now]


def legs_through(way: Iterable[tuple[Links, bool]], question: str, wording: int | None) -> Iterator[tuple[Links, Leg]]:
    """Each edit comes with True if it is taken forward. With no `wording`, it is a table's question."""
    is_unborn = False  # Before the question was added, edits of an earlier one with its id are not about it.
    for links, is_forward in way:
        found = links.rewording(question, wording, is_old=is_forward)
        if found and (not is_unborn or (is_forward and not found.old)):
            yield links, (leg := Leg(found, is_forward))
            wording, is_unborn = None if wording is None else leg.end, not (is_forward or leg.end)
