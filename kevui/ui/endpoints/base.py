"""What every endpoint is given, and the table of them."""

import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_type_hints

from kevui.app import following
from kevui.app.learning import unlabelled
from kevui.app.live_selection import LiveSelection
from kevui.app.models.live_model import LiveModel
from kevui.app.state import App
from kevui.errors import KevuiError
from kevui.layouts import LAYOUTS
from kevui.layouts.base import Settings
from kevui.storage.accounts import Role
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.storage.tables.settings import TableSettings
from kevui.ui.auth.base import Allowance
from kevui.ui.message import Context, Message, TokenSettings, address_of
from kevui.ui.viewer import Viewer
from kevui.ui.views.cases import CaseView, Known, case_view
from kevui.ui.views.dataset import DatasetView, NewsView, dataset_view, news_view
from kevui.ui.views.models import ModelView, model_view
from kevui.workspace.audit import checking
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.outlook import Outlook
from kevui.workspace.dataset.sight import FULL, Sight
from kevui.workspace.query import names_rows
from kevui.workspace.selection import asks_about_tokens
from kevui.workspace.team.recent_yield import recent_yield

BLIND_SEARCH = "Labelling is blind here, so a search can name only an id, split, site, workflow or build."
_DOWNLOADS = 30


@dataclass
class Site:
    """One running app."""

    app: App
    uploads: Path
    downloads: Path
    fetched: tuple[int, int] | None = None
    """The bytes of a dataset's download, done and in all."""
    new_sandboxes: Allowance = field(default_factory=lambda: Allowance(20, 1 / 120))

    def download_folder(self) -> Path:
        """Its name cannot be guessed. Older ones go, since a browser fetches its file at once."""
        for old in sorted(self.downloads.iterdir(), key=lambda folder: folder.name)[:-_DOWNLOADS]:
            shutil.rmtree(old, ignore_errors=True)
        (folder := self.downloads / f"{time.time_ns()}-{secrets.token_hex(16)}").mkdir()
        return folder


class Changed(Message):
    """The reply to something that changed the journal."""

    news: NewsView
    cases: list[CaseView]


@dataclass
class Ask:
    """One request of one viewer."""

    site: Site
    viewer: Viewer
    context: Context
    writing: int | None = None
    """The size of the request, if it may write."""
    # In Python 3.11 a `cached_property` has one lock for all instances, so one slow request would hold up the rest.
    _dataset: Dataset | None = None

    @property
    def app(self) -> App:
        return self.site.app

    @property
    def handle(self) -> str:
        return self.context.data or self.app.first

    @property
    def dataset(self) -> Dataset:
        if self._dataset is None:
            if self.app.sandboxes:
                self._dataset = self.app.sandboxes.dataset(self.sandbox(), self.handle, writing=self.writing)
            else:
                self._dataset = self.app.dataset(self.handle, any_path=self.viewer.is_trusted)
            self._dataset.refresh(hurry=True)
        return self._dataset

    def follow_files(self) -> None:
        self.app.follow_files(self.handle)
        self._dataset = None

    def change_table(self, version: str, chosen: TableSettings) -> None:
        try:
            self.app.change_table(self.handle, self.sandbox(), version, chosen)
        except KevuiError as error:
            raise KevuiError(self.without_folder(str(error))) from None
        self._dataset = None

    def without_folder(self, message: str) -> str:
        """The page says which dataset this is, and not everyone may know where the server keeps it."""
        source = self.dataset.source
        for file in (*(its.path for its in source.originals.values()), source.files[0]):
            message = message.replace(f"{file.parent}{os.sep}", "")
        return message

    @property
    def page(self) -> str:
        return self.viewer.page(self.context.page)

    def sandbox(self) -> str:
        visitor, sandboxes = self.viewer.sandbox or "", self.app.sandboxes
        is_new = self.writing is not None and sandboxes and not sandboxes.has(visitor)
        if is_new and not self.site.new_sandboxes.take(self.viewer.place):
            raise KevuiError("Too many sandboxes have been made from your address. Try again later.")
        return visitor

    @property
    def outlook(self) -> Outlook:
        return self.app.outlook(self.dataset, self.viewer.sight)

    @property
    def sight(self) -> Sight:
        return self.outlook.shared_sight()

    def require_full_sight(self, deed: str) -> None:
        if self.sight != FULL:
            raise KevuiError(f"You can {deed} once no request for independent answers hides anything from you.")

    def standings(self, refs: Sequence[str]) -> list[CaseStanding]:
        """The cases, less what is hidden."""
        return list(map(self.viewer.sight.of, self.dataset.standings(map(address_of, refs[:200]))))

    def standing(self, refs: Sequence[str]) -> CaseStanding:
        if not refs:
            raise KevuiError("The page named no case. Reload the page.")
        return self.standings(refs[:1])[0]

    def listed(self, id: str) -> list[Address]:
        """All the members of one of the page's lists."""
        if (listing := self.app.listings.get(self.page, id)) is None:
            raise KevuiError("The server no longer has this list. Close this, and press R to refresh it.")
        if listing.edits != following.edits_in(self.dataset):
            raise KevuiError("An edit has changed this list meanwhile. Close this, and look at the list again.")
        return listing.grow().window(0, len(listing))

    def chosen(self, given: TokenSettings | None = None) -> Settings:
        """The user's own token settings: by default, those of the request's context."""
        given = self.context.settings if given is None else given
        values: dict[str, Any] = {name: given.get(name) for name in Settings.CHOSEN}
        chosen = Settings(**values)
        if not isinstance(chosen.layout, str | None) or not isinstance(chosen.tokenizer, str | None):
            raise KevuiError("A layout and a tokenizer are given by name. Reset the token settings.")
        if chosen.tokenizer not in (None, *(layout.defaults.tokenizer for layout in LAYOUTS.values())):
            self.require_trust("name a tokenizer")
        return chosen

    def settings(self, given: TokenSettings | None = None) -> Settings:
        """The same, completed with the model's. Raises `Later` until those are known."""
        if (settings := self.app.token_settings(self.dataset, self.chosen(given))) is None:
            raise Later
        return settings

    def selection(self, split: str | None = None, where: str = "") -> LiveSelection:
        viewer = self.viewer
        if not viewer.may_search(where):
            raise KevuiError(BLIND_SEARCH)
        split = None if names_rows(where) else split or None
        # Mistyped token settings must not keep a list from opening, unless it goes by them.
        settings = self.chosen() if asks_about_tokens(where) else Settings()
        is_owner = viewer.can("owner")
        return LiveSelection(self.dataset, viewer.author, split, where, is_owner, self.outlook, settings, app=self.app)

    def news(self) -> NewsView:
        news, recent = self.outlook.news(self.context.revision), recent_yield(self.dataset, self.viewer.author)
        return news_view(self.viewer, self.dataset, news, recent, self.outlook.count_hidden())

    def about_dataset(self, split: str | None) -> DatasetView:
        problems = list(checking.file_findings(self.dataset)) if self.sight == FULL else []
        return dataset_view(self.viewer, self.dataset, self.handle, split, problems)

    def cases(self, standings: Iterable[CaseStanding]) -> list[CaseView]:
        standings, (audit, repeats) = list(standings), self.app.audits.latest(self.dataset, self.sight)
        repeats = repeats and repeats.corrected(self.dataset, self.sight, (its.address for its in standings))
        if any(map(unlabelled.is_in, standings)) and self.sight == FULL:
            self.app.guides.of(self.page).needs_learner = True
        known = Known(audit, repeats, self.app.recorded)
        return [case_view(self.viewer, standing, known) for standing in standings]

    def after(self, touched: Iterable[Address] = ()) -> tuple[NewsView, list[CaseView]]:
        """The fields of `Changed`."""
        return self.news(), self.cases(self.dataset.standings(islice(dict.fromkeys(touched), 200)))

    @property
    def live_models(self) -> list[LiveModel]:
        """Those that answer for this request's dataset."""
        return self.app.models_for(self.dataset)

    def models(self) -> list[ModelView]:
        return [model_view(self.viewer, model) for model in self.live_models]

    def require_trust(self, deed: str) -> None:
        if not self.viewer.is_trusted:
            raise KevuiError(
                f"Only {'an owner' if self.viewer.is_signed_in else 'the person who runs this kevui'} can {deed}."
            )


class Later(Exception):
    """The answer is not known yet. The page gets null, and asks again."""


Handler = TypeVar("Handler", bound=Callable[[Ask, Any], object])


class Endpoint(NamedTuple):
    handle: Callable[[Ask, Any], object]
    request: type[Context]
    reply: object
    role: Role
    """The least that may call it."""
    blind: bool
    """Whether it is of any use to a blind labeler. Either way, it reads cases only through the viewer's `Sight`."""
    writes: bool


ENDPOINTS: dict[str, Endpoint] = {}


def endpoint(name: str, role: Role, *, blind: bool = False, writes: bool = False) -> Callable[[Handler], Handler]:
    """The annotations of a handler's `request` and result are its messages."""

    def register(handle: Handler) -> Handler:
        types = get_type_hints(handle)
        ENDPOINTS[name] = Endpoint(handle, types["request"], types["return"], role, blind, writes)
        return handle

    return register
