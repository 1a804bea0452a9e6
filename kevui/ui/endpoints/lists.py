"""Lists of cases. A page gets a window of a long one, and is told as it grows."""

from typing import TYPE_CHECKING, NamedTuple

from kevui.app.listing import Listing
from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.storage.journal.entry import Address
from kevui.ui.endpoints import queue
from kevui.ui.endpoints.base import BLIND_SEARCH, Ask, endpoint
from kevui.ui.payloads import address_of, ref_of
from kevui.workspace import query
from kevui.workspace.dataset import lookup
from kevui.workspace.query.runs import Chosen, Named

if TYPE_CHECKING:
    from kevui.workspace.audit.gathering import Audit

_AHEAD = 16
_WINDOW = 2000
_MOMENT = 0.12
"""How long a list is given to finish, before its first cases are sent."""
_PATIENCE = 2
"""How long it is given to find its first case, or the one that is on screen."""


class _View(NamedTuple):
    split: str | None
    where: str
    sort: str
    """`suspect`, `queue`, or empty for file order."""

    @property
    def listed_split(self) -> str | None:
        return None if query.names_rows(self.where) else self.split


@endpoint("list", "viewer", blind=True)
def list_cases(ask: Ask) -> Json:
    """With `case` or `ref`, the list is one that has that case, even if the split, query or order must give way.

    With `near`, the cursor stays on that case if the list has it, as it does on `case` with `keepsView`.
    `in` is the split of `case`, since ids may repeat.
    """
    app, viewer = ask.app, ask.viewer
    ask.look_for_new_files()
    dataset, is_first = ask.dataset, ask.handle == app.first
    split = ask.get("split", app.split if is_first and app.split else dataset.files.splits(early=True)[0])
    sort = ask.get("sort", "queue" if viewer.role == "labeler" else "")
    sort = "" if sort == "queue" and not viewer.can("labeler") else sort
    where = ask.get("where", app.where if is_first and viewer.may_search(app.where) else "")
    view = _View(dataset.files.split_named(split) if split else None, where, sort)
    listing, notice = _listing(ask, view)
    wanted = address_of(ask["ref"]) if ask.get("ref") else None
    mistake = None
    if ask.get("case"):
        splits = (ask.get("in") or view.split, None)
        found = (lookup.find(dataset, ask["case"], its, early=early) for early in (True, False) for its in splits)
        wanted = next(filter(None, found), [None])[0]
        mistake = None if wanted else f"There is no case {ask['case']} in {dataset.source.name}."
    if wanted and sort == "queue":
        listing, notice = _queue_from(ask, listing, wanted)
        wanted = None  # A queue starts at its front.
    elif wanted and _place(listing, wanted) is None and not ask.get("keepsView"):
        listing, view = _widened(ask, listing, view, wanted)
    app.listings.keep(ask.page, listing)
    cursor = listing.place_of(wanted or address_of(ask.get("near") or "")) or 0
    if cursor and view.sort == "suspect" and ask.get("case"):
        notice = notice or f"This case is number {cursor + 1:,} in the order now. Press R to start from the top."
    size = _size(ask, listing)
    return size | {
        "dataset": ask.about_dataset(view.split),
        "isFirst": is_first,
        "you": viewer.own(),
        "recordedBy": app.shipped and viewer.name(app.shipped.model) + " (stand-in)" * bool(app.shipped.stand_in),
        "keeping": app.journal_status(dataset),
        **view._replace(split=view.split or "")._asdict(),
        "notice": notice,
        "mistake": mistake,
        "spansSplits": (spans_splits := view.listed_split is None and len(dataset.files.splits(early=True)) > 1),
        "goesByTokens": any("tokens" in query.fields.tables_for(its) for its in query.parse(view.where)),
        "start": (start := max(cursor - _WINDOW // 2, 0)),
        **_window(ask, listing, start, min(_WINDOW, size["count"] - start), spans_splits),
        "cursor": cursor,
        "news": ask.news(),
        "cases": ask.cases(dataset.standings(listing.window(cursor, _AHEAD))),
        "models": ask.models(),
    }


@endpoint("members", "viewer", blind=True)
def members(ask: Ask) -> Json:
    """Null if the server no longer has the list."""
    listing = ask.app.listings.get(ask.page, ask["listing"])
    return None if listing is None else _window(ask, listing, max(ask["start"], 0), _WINDOW, ask.get("spansSplits"))


def _window(ask: Ask, listing: Listing, start: int, count: int, with_splits: bool) -> dict[str, Json]:
    """Some members, with the questions that each was selected for and its split."""
    addresses = listing.window(start, count)
    indexes = {snapshot.path.name: snapshot.index for snapshot in ask.dataset.files.early_snapshots()}

    def split_of(address: Address) -> str:
        index = indexes.get(address.file)
        position = index.by_anchor.get(address.anchor) if index else None
        return index.columns["split"][position] if index and position is not None else ""

    return {
        "members": list(map(ref_of, addresses)),
        "chosen": [listing.questions_at(start + n) for n in range(len(addresses))],
        "splits": list(map(split_of, addresses)) if with_splits else [],
    }


def growth(ask: Ask) -> Json:
    """For a poll. Once the list is whole, the dataset's counts are too."""
    listing, split = ask.app.listings.get(ask.page, ask["listing"]), ask["split"] or None
    if listing is None:
        return None
    size = _size(ask, listing.grow(enough=0))
    return size if size["isGrowing"] else size | {"dataset": ask.about_dataset(split)}


def _size(ask: Ask, listing: Listing) -> dict[str, Json]:
    indexing = ask.dataset.files.indexing()
    is_growing = listing.is_growing or indexing is not None or not ask.dataset.marks.is_complete
    done = (a for a, marks in ask.outlook.marks(complete=False).items() if ask.viewer.counts_as_reviewed(marks))
    return {
        "listing": listing.id,
        "isGrowing": is_growing,
        "isSearching": listing.is_growing,
        "indexing": indexing,
        "count": len(listing),
        "decisions": listing.decisions,
        "reviewed": listing.count_among(done),
    }


def _place(listing: Listing, address: Address) -> int | None:
    place = listing.place_of(address)
    return listing.grow().place_of(address) if place is None else place


def _queue_from(ask: Ask, listing: Listing, wanted: Address) -> tuple[Listing, str | None]:
    """A link or an undo leads to its case, and the queue follows. A reload keeps a case only if it is half done."""
    pool, viewer = ask.app.pool(ask.dataset), ask.viewer
    is_reload = ask.get("case") and ask.get("sort") == "queue"
    if not ask.dataset.standing(wanted).stored or (is_reload and not pool.is_half_done(wanted, ask.page)):
        return listing, None
    others = ", ".join(sorted(pool.others_at(wanted, viewer.author)))
    return _of(pool.visit(ask.page, wanted), 0), f"{others} has this case open too." if others else None


def _widened(ask: Ask, listing: Listing, view: _View, wanted: Address) -> tuple[Listing, _View]:
    standing = ask.dataset.standing(wanted)
    if not standing.stored or standing.addition == "remove":
        return listing, view
    for where in dict.fromkeys([view.where, ""]):
        listing = _listing(ask, view := _View(view.split and standing.case.split, where, ""))[0]
        if _place(listing, wanted) is not None:
            break
    return listing, view


def _listing(ask: Ask, view: _View) -> tuple[Listing, str | None]:
    """The cases in their order, and what the viewer should know about that."""
    dataset, viewer, (split, where, sort) = ask.dataset, ask.viewer, view
    if viewer.is_blind and sort == "suspect":
        raise KevuiError(BLIND_SEARCH)
    if sort == "queue":
        return _of(queue.join(ask, split, where, []), 0), None
    found = ask.query(where, split)
    listing = Listing(found.runs())
    if sort != "suspect":
        listing.grow(0 if dataset.files.indexing() is not None else _MOMENT, enough=1, at_most=_PATIENCE)
        if listing.is_growing and found.is_to_have(near := address_of(ask.get("near") or "")):
            listing.reach(near, _PATIENCE)
        return listing, None
    audit = ask.app.audits.result(dataset, ask.sight, view.listed_split, may_score=True)
    matching = {address: listing.questions_at(n) for n, address in enumerate(listing.grow().window(0, len(listing)))}
    ranked = [address for address in audit.queue if address in matching]
    chosen = [questions for address in ranked if (questions := matching[address]) is not None]
    decisions = sum(map(len, chosen)) if chosen else lookup.count_decisions(dataset, ranked)
    return _of(ranked, decisions, chosen or None), _missing_evidence(ask, audit)


def _missing_evidence(ask: Ask, audit: "Audit") -> str | None:
    if audit.unpredicted:
        missing = f"{audit.unpredicted:,} decisions have no prediction yet, and go by votes and twins alone."
        return f"{missing} Press R once the split is scored."
    if audit.failures:
        name, cause = audit.failures[0]
        return f"{name} failed, so this order goes by {audit.evidence}. {cause}"
    if audit.models:
        return None
    if any(model.is_working for model in ask.live_models):
        return "Until the model is ready, this order goes by votes and twins alone. Press R then."
    return "With no model, this order goes by votes and twins alone."


def _of(addresses: list[Address], decisions: int, chosen: Chosen = None) -> Listing:
    return Listing(iter([Named(addresses, decisions, chosen)])).grow()
