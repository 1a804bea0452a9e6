"""The query language of the search box and of `--where`."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, islice

from kevui.storage.files import search_text
from kevui.storage.files.index import FACETS, Mask, both, mask_of, negated
from kevui.storage.files.snapshot import Snapshot
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.storage.runs import LATEST, PREFIX
from kevui.workspace.dataset import Dataset, lookup
from kevui.workspace.dataset.outlook import Outlook
from kevui.workspace.query import fields, nearness, syntax, wording
from kevui.workspace.query.facts import Facts, facts_frame, no_facts
from kevui.workspace.query.matching import Matcher
from kevui.workspace.query.runs import InFile, Named, Run
from kevui.workspace.query.syntax import REF, RUNS, Term

__all__ = ["Facts", "Query", "Run", "facts_frame", "names_rows", "parse", "select"]

_READ_AT_ONCE = 64


def parse(query: str) -> list[Term]:
    terms = syntax.parse(query)
    for its in terms:
        fields.check(its)
        if fields.models_needed(its) == 2 and len(syntax.runs_in(terms)) == 1:
            raise its.mistake(f"asks about a second run. Name two, as in {RUNS}:ID,ID.")
    syntax.runs_in(terms)
    return terms


def names_rows(query: str) -> bool:
    """Whether the query names rows by `case.ref`, or runs. If so, it is not limited to the app's open split."""
    return any(its.field in (REF, RUNS) and not its.negated for its in syntax.parse(query))


def select(dataset: Dataset, query: str = "", split: str | None = None, facts: Facts = no_facts) -> Iterator[Address]:
    return Query(dataset, query, split, facts).addresses()


def _check_runs(dataset: Dataset, query: str) -> None:
    """Anyone may search, so this refusal does not say where the runs are kept."""
    for its in (its for its in syntax.parse(query) if its.field == RUNS):
        known = [LATEST, *(run.id for run in dataset.runs.all())]
        for name in its.as_typed:
            if name.removeprefix(PREFIX) not in known:
                raise its.unknown("run of this data", name, known)


class Query(Matcher):
    """Finds the matching cases of a dataset. With an `outlook`, what it hides has no part in the result."""

    def __init__(
        self,
        dataset: Dataset,
        query: str,
        split: str | None = None,
        facts: Facts = no_facts,
        outlook: Outlook | None = None,
        rank: nearness.Rank = nearness.no_ranking,
    ) -> None:
        self._dataset, self._split, terms = dataset, split, [its for its in parse(query) if its.field != RUNS]
        _check_runs(dataset, query)
        self._outlook = outlook or Outlook(dataset)
        self._sees_all_fields = not self._outlook.hides_anything()
        indexes = [snapshot.index for snapshot in dataset.files.early_snapshots()]
        own = [name for index in indexes for name in index.fields]
        near = [its for its in terms if nearness.name_of(its, own)]
        terms, known = [its for its in terms if its not in near], [*fields.FIELDS, *own]
        self._rank, self._search = rank, nearness.search_of(near, dataset, split) if near else None
        knows_fields = self._sees_all_fields and not any(index.is_partial for index in indexes)
        for its in terms if knows_fields else ():
            if its.field and its.field not in known and its.field.removeprefix("meta.").partition(".")[0] not in known:
                raise its.unknown("field that a case has", its.field, dict.fromkeys([*known, *nearness.NAMES]))
        shared = wording.shared(dataset) if any(its.field is None for its in terms) else ()
        super().__init__(terms, facts, self._outlook.sight, shared)

    def addresses(self) -> Iterator[Address]:
        """The matching cases, in file order."""
        if self._search:
            return iter(self._by_meaning(self._search, in_file_order=True))
        return chain.from_iterable(self.runs())

    @property
    def goes_by_meaning(self) -> bool:
        return self._search is not None

    @property
    def is_ranked(self) -> bool:
        """Whether `runs` has the nearest first."""
        return self._search is not None and self._search.is_ranked

    def runs(self) -> Iterator[Run]:
        """The matching cases in runs, some of them empty, so that a caller can show the first ones early, or stop.

        A search by meaning has one run, nearest first.
        """
        yield from [self._by_meaning(self._search)] if self._search else self._plain_runs()

    def _by_meaning(self, search: nearness.Search, *, in_file_order: bool = False) -> Named:
        runs = list(self._plain_runs())
        among = list(chain.from_iterable(runs))
        places = sorted(self._rank(search, among)) if in_file_order else self._rank(search, among)
        found = [among[n] for n in places]
        if not self._choosers:
            return Named(found, lookup.count_decisions(self._dataset, found))
        questions: list[Sequence[str]] = [its for run in runs for its in run.chosen or [()] * len(run)]
        chosen = [questions[n] for n in places]
        return Named(found, sum(map(len, chosen)), chosen)

    def _plain_runs(self) -> Iterator[Run]:
        dataset = self._dataset
        for file in dataset.files.values():
            snapshot = file.early() if dataset.files.is_early else file.snapshot()
            yield from self._in_file(snapshot, 0)
            if snapshot.index.is_partial:
                yield from self._in_file(file.snapshot(), len(snapshot.index.ids))
        new = [case for case in dataset.additions() if case.addition == "add" and self._matches(case)]
        chosen = list(map(self.questions, new))
        yield Named([case.address for case in new], sum(map(len, chosen)), chosen if self._choosers else None)
        if any(its.field == "is" and not its.negated and its.admits("conflict") for its in self._terms):
            yield Named(self._vanished(), 0)

    def is_to_have(self, address: Address) -> bool:
        """Whether this case will be among the results, found by reading it alone. False if it is not indexed yet."""
        index = next((s.index for s in self._dataset.files.early_snapshots() if s.path.name == address.file), None)
        if index is None or (index.is_partial and address.anchor not in index.by_anchor):
            return False
        case = self._dataset.standing(address)
        return case.stored is not None and not self._search and self._matches(case)

    def fits(self, case: CaseStanding) -> bool:
        """For a case that the dataset no longer has. Nothing that takes a pass over the dataset holds for it."""
        return not (self._found or self._search) and self._matches(case)

    def _matches(self, case: CaseStanding) -> bool:
        return self._split in (None, case.case.split) and self._holds(case)

    def _vanished(self) -> list[Address]:
        """Cases that are no longer in their file, and have a correction that is still to be settled."""
        disputed = sorted(address for address, marks in self._outlook.marks(complete=True).items() if marks.is_disputed)
        gone = (case for case in self._dataset.standings(disputed) if not case.stored)
        return [case.address for case in gone if self._matches(case)]

    def _in_file(self, snapshot: Snapshot, start: int) -> Iterator[Run]:
        """A case is read only if the index, the tables and the search text cannot tell whether it matches."""
        index, name = snapshot.index, snapshot.path.name
        mask = bytes(start) + index.columns["split"].mask(lambda its: self._split in (None, its))[start:]
        if self._dataset.ledger.new_cases:  # Added cases are listed at the end by `runs`, and removed ones not at all.
            mask = both(mask, negated(self._mask_of((case.address for case in self._dataset.additions()), snapshot)))
        unsettled = []
        for its in self._terms:
            if (hits := self._hits(its, snapshot)) is None:
                unsettled.append(its)
                if (few := self._candidates(its)) is not None:
                    mask = both(mask, self._mask_of(few, snapshot))
            else:
                mask = both(mask, negated(hits) if its.negated else hits)
        words = [its for its in unsettled if its.field is None]
        for positions, doubtful in self._by_words(snapshot, mask, words):
            if len(unsettled) > len(words) or doubtful is None:
                positions = iter(sorted([*positions, *doubtful])) if doubtful else positions
                for some in iter(lambda: list(islice(positions, _READ_AT_ONCE)), []):  # noqa: B023
                    held = self._confirmed(snapshot, some)
                    chosen = list(map(self.questions, held.values())) if self._choosers else None
                    yield InFile(name, index, held, chosen)
            else:
                found = sorted([*positions, *self._confirmed(snapshot, doubtful)]) if doubtful else list(positions)
                addresses = (Address(name, index.anchors[position]) for position in found)
                chosen = list(map(self._tabled_questions, addresses)) if self._choosers else None
                yield InFile(name, index, found, chosen)

    def _by_words(
        self, snapshot: Snapshot, mask: Mask, words: list[Term]
    ) -> Iterator[tuple[Iterator[int], list[int] | None]]:
        """Pairs of the positions that hold the words, and of those to read because a note is not in the search text.

        None in place of the second means that the search text could not be used, so that all must be read.
        """
        done, count = 0, len(mask)
        if not words:
            yield compress(range(count), mask), []
            return
        with self._dataset.lock:
            noted = self._mask_of(self._dataset.ledger.noted, snapshot)
        with contextlib.suppress(search_text.Damaged):
            for hits in snapshot.search([self._needles[its] for its in words]):
                here = range(done, done + len(hits[0]))
                open_here, with_note = mask[here.start : here.stop], noted[here.start : here.stop]
                matching = both(open_here, negated(with_note))
                for word, has_word in zip(words, hits, strict=True):
                    matching = both(matching, negated(has_word) if word.negated else has_word)
                yield compress(here, matching), list(compress(here, both(open_here, with_note)))
                done = here.stop
        yield compress(range(done, count), mask[done:]), None

    def _confirmed(self, snapshot: Snapshot, positions: list[int]) -> dict[int, CaseStanding]:
        cases = self._dataset.standings(Address(snapshot.path.name, snapshot.index.anchors[at]) for at in positions)
        return {position: case for position, case in zip(positions, cases, strict=True) if self._holds(case)}

    def _hits(self, its: Term, snapshot: Snapshot) -> Mask | None:
        """The file's cases for which a term holds, ignoring its negation. None if they must be read to tell."""
        index = snapshot.index
        if self._is_tabled(its):
            found = self._found[its]
            others = [self._found[t] for t in self._found if self._is_tabled(t) and not t.negated and not its.negated]
            return self._mask_of((a for a in found if found[a].intersection(*(o.get(a, ()) for o in others))), snapshot)
        if its.field == REF:
            return self._mask_of((Address(*ref.partition("/")[::2]) for ref in its.values), snapshot)
        if its.field == "id":
            return bytes(map(its.admits, index.ids))
        if its.field in ("is", "by") and fields.is_indexed(its):
            marks = self._outlook.marks(complete=not index.is_partial)
            return self._mask_of((at for at in marks if fields.holds_for_marks(its, marks[at])), snapshot)
        name = its.field if its.field in FACETS or (self._sees_all_fields and its.field not in fields.FIELDS) else None
        column = index.columns.get((name or "").removeprefix("meta.")) if name else None
        return column.mask(lambda value: (value or name in FACETS) and its.admits(value)) if column else None

    def _candidates(self, its: Term) -> Iterable[Address] | None:
        """The only cases for which a term can hold, where that is known without reading any."""
        if its.field != "is" or its.negated or len(its.values) > 1:
            return None
        if its.values[0] == "filled":
            return self._dataset.named()
        return self._dataset.spot_checks.draws if its.values[0] == "spot-check" else None

    def _mask_of(self, addresses: Iterable[Address], snapshot: Snapshot) -> Mask:
        index, name = snapshot.index, snapshot.path.name
        return mask_of((index.by_anchor.get(anchor) for file, anchor in addresses if file == name), len(index.ids))
