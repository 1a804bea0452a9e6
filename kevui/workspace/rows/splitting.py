"""Split: moves shares of the cases to validation and test, balanced by gold, with twins kept together."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from kevui.decision import Case, Json
from kevui.errors import KevuiError
from kevui.storage import sources
from kevui.storage.files import names
from kevui.storage.journal.entry import Address
from kevui.storage.tables.settings import TableSettings
from kevui.storage.tables.table import table_of
from kevui.workspace import query
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import row_previews
from kevui.workspace.edits.scope import Scope
from kevui.workspace.rows import beside, dealing
from kevui.workspace.rows.dealing import STAY, Group
from kevui.workspace.rows.planned import Planned

USUAL_SHARE = 0.1
_FILLED = (
    "{:,} cases stay where they are, because a model filled their gold. The shares are of the rest, which are mostly"
    " the harder cases. For a fair sample, undo the fill and split first."
)


class _Seen(NamedTuple):
    address: Address | None
    """None unless it may move."""
    split: str
    id: str
    gold: str
    is_filled: bool = False
    """Whether it could move, but for its filled gold."""


def plan(
    dataset: Dataset,
    chosen: Collection[Address] | None,
    validation: float | None,
    test: float | None,
    by: str | None,
    seed: int,
) -> Planned:
    """With none `chosen`, the cases come from train. A split that exists already is filled up to its share."""
    shares = _shares(dataset, validation, test)
    seen, twins = _survey(dataset, None if chosen is None else set(chosen), _sources(dataset, shares), shares, by)
    sizes, count = Counter(its.split for its in seen), sum(its.address is not None for its in seen)
    filled = sum(its.is_filled for its in seen)
    if filled and not count:
        raise KevuiError("All of these cases have gold that a model filled, so none may move. Undo the fill first.")
    if not count:
        raise KevuiError(f"There are no cases to split, outside {' and '.join(shares)}. Choose some with --split.")
    total = count + sum(sizes[split] for split in shares)
    wanted = {split: max(max(round(share * total), 1) - sizes[split], 0) for split, share in shares.items()}
    if sum(wanted.values()) >= count:
        raise KevuiError(f"That would move all of the {count:,} cases. Choose smaller shares, or add more cases.")
    taken = {split: {its.id for its in seen if its.split == split} - {""} for split in shares}
    members = [[seen[at] for at in places] for places in twins if any(seen[at].address for at in places)]
    groups = [Group([its.gold for its in own if its.address], _open_to(own, taken)) for own in members]
    moves, leaks = defaultdict[str, list[Address]](list), 0
    for own, split in zip(members, dealing.deal(groups, wanted, seed), strict=True):
        leaks += len({split if its.address and split else its.split for its in own}) > 1
        for its in own:
            if its.address and split:
                moves[split].append(its.address)
                sizes.update({its.split: -1, split: 1})
    summary: dict[str, Json] = {"splits": {name: sizes[name] for name in sorted(sizes, key=_rank)}}
    notes = _remarks(wanted, moves, leaks) + [_FILLED.format(filled)] * bool(filled)
    if not moves:
        if any(wanted.values()):
            raise KevuiError("No case can move without leaving a twin behind. `kevui check` lists the twins.")
        return Planned(summary, None, ["Each split has its share already, so there is nothing to move.", *notes])
    preview = row_previews.move(dataset, {split: Scope.of(dataset, moves[split]) for split in shares if split in moves})
    if not (dataset.source.is_whole or dataset.source.copy_of):
        remedy = f"To see their cases, open the folder {dataset.source.folder}."
        notes.append(f"The new splits lie beside the file. {remedy}")
    return Planned(summary, replace(preview, notes=[*preview.notes, *notes]), [*preview.notes, *notes])


def keep_columns(dataset: Dataset) -> None:
    """Call it after a split. A table's first file tells which columns to read, and a small new one may not."""
    source, stage = dataset.source, dataset.edited.drafted.stage
    if source.table is None or stage.table is None or sources.kept_settings(source):
        return
    paths = [its.content if (its := stage.drafts.get(name)) else stage.path_of(name) for name in stage.table.files]
    with contextlib.suppress(KevuiError):
        found, _ = table_of(paths, TableSettings())
        if found and found.columns == source.table.columns:
            return
    source.table.settings.write(sources.settings_place(source))


def _shares(dataset: Dataset, validation: float | None, test: float | None) -> dict[str, float]:
    if validation is None and test is None:
        validation = test = USUAL_SHARE
    given = {"validation": validation or 0, "test": test or 0}
    if not (all(share >= 0 for share in given.values()) and 0 < sum(given.values()) < 1):
        raise KevuiError("The shares must add up to more than 0 and less than 1, as in --validation 0.1 --test 0.1.")
    return {row_previews.split_called(dataset, name): share for name, share in given.items() if share}


def _sources(dataset: Dataset, shares: Collection[str]) -> list[str]:
    splits = [split for split in dataset.files.splits() if split not in shares]
    return [its for its in splits if names.split_name(its) == "train"] or [s for s in splits if not names.is_usual(s)]


def _survey(
    dataset: Dataset, chosen: set[Address] | None, from_splits: Sequence[str], shares: Collection[str], by: str | None
) -> tuple[list[_Seen], list[list[int]]]:
    """Every case, and the places of each group of twins among them."""
    from kevui.analysis.twin_groups import TwinGroups

    finder, seen, addresses, asked = TwinGroups(), list[_Seen](), list[Address](), dict[str, None]()
    for standing in (its for its in dataset.standings(query.select(dataset)) if its.stored):
        case, address = standing.case, standing.address
        may_move = case.split not in shares and (case.split in from_splits if chosen is None else address in chosen)
        id = case.id if address.anchor == case.id else ""
        is_filled = may_move and bool(standing.filled)
        seen.append(_Seen(address if may_move and not is_filled else None, case.split, id, _gold(case, by), is_filled))
        addresses.append(address)
        finder.add(case)
        asked |= dict.fromkeys(case.questions)
    if by is not None and by not in asked:
        raise KevuiError(f"No case has the question `{by}`. Choose from {', '.join(list(asked)[:20])}.")
    outside = list(beside.cases(dataset))
    for case in outside:
        seen.append(_Seen(None, case.split, "", ""))
        finder.add(case)

    @lru_cache(maxsize=1024)
    def state_at(at: int) -> Json:
        return (dataset.standing(addresses[at]).case if at < len(addresses) else outside[at - len(addresses)]).state

    return seen, finder.groups(state_at)


def _gold(case: Case, by: str | None) -> str:
    """No label counts as one more kind of gold."""
    questions = case.questions if by is None else [by]
    return repr([(name, gold.top if (gold := case.gold.get(name)) else None) for name in questions])


def _open_to(twins: Sequence[_Seen], taken: Mapping[str, set[str]]) -> list[str]:
    """Cases join a twin that is in one of the splits already. No split can take an id that it has."""
    free = [split for split, ids in taken.items() if ids.isdisjoint(its.id for its in twins if its.address)]
    fixed = {its.split for its in twins if its.address is None}
    if not fixed:
        return [STAY, *free]
    return list(fixed) if len(fixed) == 1 and fixed <= set(free) else [STAY]


def _remarks(wanted: Mapping[str, int], moves: Mapping[str, list[Address]], leaks: int) -> list[str]:
    notes = [
        f"{split} gains {got:,} and not {count:,}, because twins stay together."
        for split, count in wanted.items()
        if moves and abs((got := len(moves.get(split, ()))) - count) > count // 10
    ]
    left = f"Groups of twins that were in several splits before, and still are: {leaks:,}. `kevui check` lists them."
    return [*notes, left] if leaks else notes


def _rank(split: str) -> int:
    """What was split comes first, whatever its name."""
    return names.rank(split)[0] % len(names.USUAL)
