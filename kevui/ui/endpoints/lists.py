"""Lists of cases. A page gets a window of a long one, and is told as it grows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple

from msgspec import Meta, field
from msgspec.structs import asdict, replace

from kevui.app import following
from kevui.app.journal_status import JournalStatus
from kevui.app.listing import MOMENT, Listing
from kevui.errors import KevuiError
from kevui.storage.journal.entry import Address
from kevui.ui.endpoints import learning, queue
from kevui.ui.endpoints.base import BLIND_SEARCH, Ask, endpoint
from kevui.ui.message import Context, Message, address_of, ref_of
from kevui.ui.viewer import You
from kevui.ui.views.cases import CaseView
from kevui.ui.views.dataset import DatasetView, NewsView
from kevui.ui.views.learning import LearningView
from kevui.ui.views.models import ModelView
from kevui.workspace import query
from kevui.workspace.dataset import lookup
from kevui.workspace.dataset.sight import FULL
from kevui.workspace.query.runs import Chosen, Named
from kevui.workspace.selection import asks_about_tokens

if TYPE_CHECKING:
    from kevui.workspace.audit.gathering import Audit

_AHEAD = 16
_WINDOW = 2000
_PATIENCE = 2
"""Seconds that a list is given to find its first case, or the one that is on screen."""


class _View(NamedTuple):
    split: str | None
    where: str
    sort: str
    """`useful`, `suspect`, `queue`, or empty for file order."""

    @property
    def listed_split(self) -> str | None:
        return None if query.names_rows(self.where) else self.split


class ListRequest(Context):
    """What it leaves out is as the server was started."""

    split: str | None = None
    where: str | None = None
    sort: str | None = None
    ref: str = ""
    case: str = ""
    """With this id, or a `ref`, the list is one that has the case, even if the split, query or order must give way."""
    case_split: str = field(default="", name="in")
    """The split of `case`, since ids may repeat."""
    near: str = ""
    """A ref. The cursor stays on that case if the list has it, as it does on `case` with `keeps_view`."""
    keeps_view: bool = False
    around: Annotated[Sequence[tuple[str, str]], Meta(max_length=64)] = ()
    """The ref and fingerprint of the case on screen, and of those near it, which may be from before an edit."""
    at: int | None = None
    """With this, the cursor goes to the first of `around` that the list has, or else stays at this position."""


class Size(Message):
    listing: str
    is_growing: bool
    is_searching: bool
    indexing: float | None
    count: int
    decisions: int
    reviewed: int


class Growth(Size):
    dataset: DatasetView | None
    """Once the list is whole, since the dataset's counts then are too."""


class Members(Message):
    members: list[str]
    chosen: list[Sequence[str] | None]
    """For each, the questions that it was selected for. None if it was selected whole."""
    splits: list[str]


class Listed(Size):
    dataset: DatasetView
    members: list[str]
    chosen: list[Sequence[str] | None]
    splits: list[str]
    start: int
    """The position of the first of `members`."""
    cursor: int
    front: list[tuple[str, int]]
    """For the most useful first: the cases to start with, and their positions. The page moves them to the top."""
    is_same_case: bool
    """Whether the cursor is on the first of `around`."""
    edits: str
    split: str
    where: str
    sort: str
    spans_splits: bool
    goes_by_tokens: bool
    is_nearest_first: bool
    notice: str | None
    mistake: str | None
    is_first: bool
    you: You
    recorded_by: str | None
    journal: JournalStatus
    news: NewsView
    cases: list[CaseView]
    models: list[ModelView]
    learning: LearningView | None


@endpoint("list", "viewer", blind=True)
def list_cases(ask: Ask, request: ListRequest) -> Listed:
    app, viewer = ask.app, ask.viewer
    mistake = _follow_files(ask)
    dataset, edits = ask.dataset, following.edits_in(ask.dataset)
    around = {ref: following.address_now(dataset, address_of(ref), token) for ref, token in request.around}
    request = request if request.at is None else _after_edits(ask, request, around)
    view, own = _view_of(ask, request), next(iter(around.values()), None)
    listing, notice = _listing(ask, view, request.near)
    wanted = address_of(request.ref) if request.ref else own if view.sort == "queue" else None
    if request.case:
        splits = (request.case_split or view.split, None)
        found = (lookup.find(dataset, request.case, its, early=early) for early in (True, False) for its in splits)
        wanted = next(filter(None, found), [None])[0]
        mistake = mistake if wanted else f"There is no case {request.case} in {dataset.source.name}."
    if wanted and view.sort == "queue":
        listing, notice = _queue_from(ask, listing, wanted, is_reload=bool(request.case) and request.sort == "queue")
        wanted = None  # A queue starts at its front.
    elif wanted and _place(listing, wanted) is None and not request.keeps_view:
        listing, view = _widened(ask, listing, view, wanted, request.near)
    listing.edits = edits
    app.listings.keep(ask.page, listing)
    cursor = listing.place_of(wanted or address_of(request.near)) or 0
    if request.at is not None and view.sort != "queue":
        cursor = _nearest(listing, around.values(), request.at)
    if cursor and view.sort == "suspect" and request.case:
        notice = notice or f"This case is number {cursor + 1:,} in the order now. Press R to start from the top."
    view, front = _with_front(ask, request, view, listing, wanted or address_of(request.near), cursor)
    cursor = 0 if front else cursor
    shown = list(dict.fromkeys([*front, *listing.window(cursor, _AHEAD)]))[:_AHEAD]
    cases = ask.cases(dataset.standings(shown))
    size, start = _size(ask, listing), max(cursor - _WINDOW // 2, 0)
    spans_splits = view.listed_split is None and len(dataset.files.splits(early=True)) > 1
    recorded_by = viewer.name(app.shipped.model) if app.shipped else None
    return Listed(
        **asdict(size),
        dataset=ask.about_dataset(view.split),
        **asdict(_window(ask, listing, start, min(_WINDOW, size.count - start), spans_splits)),
        start=start,
        cursor=cursor,
        front=[(ref_of(its), listing.place_of(its) or 0) for its in front],
        is_same_case=shown[:1] == [own],
        edits=edits,
        split=view.split or "",
        where=view.where,
        sort=view.sort,
        spans_splits=spans_splits,
        goes_by_tokens=asks_about_tokens(view.where),
        is_nearest_first=listing.is_ranked,
        notice=notice,
        mistake=mistake,
        is_first=ask.handle == app.first,
        you=viewer.own(),
        recorded_by=f"{recorded_by} (stand-in)" if app.shipped and app.shipped.stand_in else recorded_by,
        journal=app.journal_status(dataset),
        news=ask.news(),
        cases=cases,
        models=ask.models(),
        learning=learning.view(ask, learning.Wish(ahead=list(map(ref_of, shown))), None, is_queue=view.sort == "queue"),
    )


class MembersRequest(Context):
    listing: str
    start: int
    spans_splits: bool = False


@endpoint("members", "viewer", blind=True)
def members(ask: Ask, request: MembersRequest) -> Members | None:
    """Null if the server no longer has the list."""
    listing = ask.app.listings.get(ask.page, request.listing)
    return None if listing is None else _window(ask, listing, max(request.start, 0), _WINDOW, request.spans_splits)


def growth(ask: Ask, id: str, split: str | None) -> Growth | None:
    listing = ask.app.listings.get(ask.page, id)
    if listing is None or listing.edits != following.edits_in(ask.dataset):
        return None
    size = _size(ask, listing.grow(enough=0))
    return Growth(**asdict(size), dataset=None if size.is_growing else ask.about_dataset(split))


def _follow_files(ask: Ask) -> str | None:
    """A slip in a table's settings must not stop those who are labelling."""
    try:
        ask.follow_files()
    except KevuiError as error:
        return f"The questions stay as they were. {ask.without_folder(str(error))}" if ask.viewer.can("owner") else None
    return None


def _after_edits(ask: Ask, request: ListRequest, around: Mapping[str, Address]) -> ListRequest:
    """The same view, where its split may have gone with an undo, and its search may name rows by their old refs."""
    files, split, where = ask.dataset.files, request.split, request.where
    kept = [address for address in around.values() if address.file in files]
    if split and split not in files.splits():
        split = (ask.dataset.standing(kept[0]).case.split if kept else None) or None
    if where and around:
        now = {_quoted(old): _quoted(ref_of(new)) for old, new in around.items() if new.file}
        where = re.sub(r'"(?:[^"]|"")*"', lambda found: now.get(found[0], found[0]), where)
    return replace(request, split=split, where=where, near=ref_of(kept[0]) if kept else "")


def _quoted(value: str) -> str:
    return '"' + value.replace('"', '""') + '"'


def _nearest(listing: Listing, around: Iterable[Address], at: int) -> int:
    places = (_place(listing, address) for address in around if address.file)
    found = next((place for place in places if place is not None), None)
    return max(min(at, len(listing.grow(enough=at + 1, at_most=_PATIENCE)) - 1), 0) if found is None else found


def _view_of(ask: Ask, request: ListRequest) -> _View:
    app, viewer, files, is_first = ask.app, ask.viewer, ask.dataset.files, ask.handle == ask.app.first
    split, where, sort = request.split, request.where, request.sort
    if split is None:
        split = app.split if is_first and app.split else files.splits(early=True)[0]
    if where is None:
        where = app.where if is_first and viewer.may_search(app.where) else ""
    if sort is None:
        sort = "queue" if viewer.role == "labeler" else ""
    if sort == "queue" and not viewer.can("labeler"):
        sort = ""
    return _View(files.split_named(split) if split else None, where, sort)


def _with_front(
    ask: Ask, request: ListRequest, view: _View, listing: Listing, kept: Address, cursor: int
) -> tuple[_View, list[Address]]:
    """Settles whether the most useful come first. Such a list has every case, like any other, and in file order."""
    if view.sort == "queue":
        return view, []
    is_open = request.sort is None and not (request.case or request.ref)  # A link to a case shows it in its place.
    is_possible = not listing.is_ranked and ask.sight == FULL
    if not (is_possible and (view.sort == "useful" or (is_open and learning.is_default(ask, listing)))):
        learning.leave(ask)
        return view._replace(sort="" if view.sort == "useful" else view.sort), []
    stays = listing.window(cursor, 1) if request.at is not None or listing.window(cursor, 1) == [kept] else []
    first = learning.begin(ask, listing, view.listed_split, view.where)
    return view._replace(sort="useful"), list(dict.fromkeys([*stays, *first]))[:_AHEAD]


def _window(ask: Ask, listing: Listing, start: int, count: int, with_splits: bool) -> Members:
    addresses = listing.window(start, count)
    indexes = {snapshot.path.name: snapshot.index for snapshot in ask.dataset.files.early_snapshots()}

    def split_of(address: Address) -> str:
        index = indexes.get(address.file)
        position = index.by_anchor.get(address.anchor) if index else None
        return index.columns["split"][position] if index and position is not None else ""

    chosen = [listing.questions_at(start + n) for n in range(len(addresses))]
    return Members(list(map(ref_of, addresses)), chosen, list(map(split_of, addresses)) if with_splits else [])


def _size(ask: Ask, listing: Listing) -> Size:
    indexing = ask.dataset.files.indexing()
    is_growing = listing.is_growing or indexing is not None or not ask.dataset.marks.is_complete
    done = (a for a, marks in ask.outlook.marks(complete=False).items() if ask.viewer.counts_as_reviewed(marks))
    counts = len(listing), listing.decisions, listing.count_among(done)
    return Size(listing.id, is_growing, listing.is_growing, indexing, *counts)


def _place(listing: Listing, address: Address) -> int | None:
    place = listing.place_of(address)
    return listing.grow().place_of(address) if place is None else place


def _queue_from(ask: Ask, listing: Listing, wanted: Address, *, is_reload: bool) -> tuple[Listing, str | None]:
    """A link or an undo leads to its case, and the queue follows. A reload returns to it only if it is half done."""
    pool, viewer = ask.app.pool(ask.dataset), ask.viewer
    if not ask.dataset.standing(wanted).stored or (is_reload and not pool.is_half_done(wanted, ask.page)):
        return listing, None
    others = ", ".join(sorted(pool.others_at(wanted, viewer.author)))
    return _of(pool.visit(ask.page, wanted), 0), f"{others} has this case open too." if others else None


def _widened(ask: Ask, listing: Listing, view: _View, wanted: Address, near: str) -> tuple[Listing, _View]:
    standing = ask.dataset.standing(wanted)
    if not standing.stored or standing.addition == "remove":
        return listing, view
    for where in dict.fromkeys([view.where, ""]):
        listing = _listing(ask, view := _View(view.split and standing.case.split, where, ""), near)[0]
        if _place(listing, wanted) is not None:
            break
    return listing, view


def _listing(ask: Ask, view: _View, near: str) -> tuple[Listing, str | None]:
    """The cases in their order, and what the viewer should know about that."""
    dataset, viewer, (split, where, sort) = ask.dataset, ask.viewer, view
    if viewer.is_blind and sort == "suspect":
        raise KevuiError(BLIND_SEARCH)
    if sort == "queue":
        return _of(queue.join(ask, split, where, []), 0), None
    found = (selection := ask.selection(split, where)).query()
    listing = Listing(found.runs()).grow() if found.goes_by_meaning else Listing(found.runs())
    listing.is_ranked = found.is_ranked
    if sort != "suspect":
        listing.grow(0 if dataset.files.indexing() is not None else MOMENT, enough=1, at_most=_PATIENCE)
        if listing.is_growing and found.is_to_have(address_of(near)):
            listing.reach(address_of(near), _PATIENCE)
        return listing, " ".join(selection.notices) or None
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
