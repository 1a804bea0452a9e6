"""What every endpoint is given, and the table of them."""

import secrets
import shutil
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from kevui.app.live_model import LiveModel
from kevui.app.state import App
from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.layouts import LAYOUTS
from kevui.layouts.base import Settings
from kevui.storage.accounts import Role
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.ui.auth.base import Allowance
from kevui.ui.payloads import Known, Viewer, address_of
from kevui.workspace.audit import checking
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.marks import Revision
from kevui.workspace.dataset.outlook import Outlook
from kevui.workspace.dataset.sight import FULL, Sight
from kevui.workspace.query import Query, names_rows
from kevui.workspace.query.fields import Table
from kevui.workspace.team.recent_yield import recent_yield

Request = dict[str, Json]

BLIND_SEARCH = "Labelling is blind here, so a search can name only an id, split, site, workflow or build."
_DOWNLOADS = 30


@dataclass
class Site:
    """One running app."""

    app: App
    uploads: Path
    downloads: Path
    fetched: list[int] | None = None
    """The bytes of a dataset's download, done and in all."""
    new_sandboxes: Allowance = field(default_factory=lambda: Allowance(20, 1 / 120))

    def download_folder(self) -> Path:
        """Its name cannot be guessed. Older ones go, since a browser fetches its file at once."""
        for old in sorted(self.downloads.iterdir(), key=lambda folder: folder.name)[:-_DOWNLOADS]:
            shutil.rmtree(old, ignore_errors=True)
        (folder := self.downloads / f"{time.time_ns()}-{secrets.token_hex(16)}").mkdir()
        return folder


@dataclass
class Ask:
    """One request of one viewer."""

    site: Site
    viewer: Viewer
    request: Request
    writing: int | None = None
    """The size of the request, if it may write."""
    # In Python 3.11 a `cached_property` has one lock for all instances, so one slow request would hold up the rest.
    _dataset: Dataset | None = None
    _standings: list[CaseStanding] | None = None

    def __getitem__(self, name: str) -> Json:
        return self.request[name]

    def get(self, name: str, default: Json = None) -> Json:
        return self.request.get(name, default)

    @property
    def app(self) -> App:
        return self.site.app

    @property
    def handle(self) -> str:
        return str(self.get("data") or self.app.first)

    @property
    def dataset(self) -> Dataset:
        if self._dataset is None:
            if self.app.sandboxes:
                self._dataset = self.app.sandboxes.dataset(self.sandbox(), self.handle, writing=self.writing)
            else:
                self._dataset = self.app.dataset(self.handle, any_path=self.viewer.is_trusted)
            self._dataset.refresh(hurry=True)
        return self._dataset

    def look_for_new_files(self) -> None:
        if self.app.look_for_new_files(self.handle):
            self._dataset = None

    @property
    def page(self) -> str:
        """Names one open page of this viewer."""
        return f"{self.viewer.author} {self.get('page')};"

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
        """For work over the whole dataset, which all those share from whom nothing is hidden."""
        return self.viewer.sight if self.outlook.hides_anything() else FULL

    def require_full_sight(self, deed: str) -> None:
        if self.sight != FULL:
            raise KevuiError(f"You can {deed} once no request for independent answers hides anything from you.")

    @property
    def standings(self) -> list[CaseStanding]:
        """The cases that the request names, less what is hidden."""
        if self._standings is None:
            cases = self.dataset.standings(map(address_of, islice(self["refs"], 200)))
            self._standings = list(map(self.viewer.sight.of, cases))
        return self._standings

    def decision(self) -> tuple[CaseStanding, str]:
        if self["question"] not in self.standings[0].case.questions:
            raise KevuiError("The question has changed in the file.")
        return self.standings[0], self["question"]

    def chosen(self, name: str = "settings") -> Settings:
        chosen = Settings(**{its: self.get(name, {}).get(its) for its in Settings.CHOSEN})
        if chosen.tokenizer not in (None, *(layout.defaults.tokenizer for layout in LAYOUTS.values())):
            self.require_trust("name a tokenizer")
        return chosen

    def settings(self, name: str = "settings") -> Settings:
        """Raises `Later` until the model's own are known."""
        if (settings := self.app.token_settings(self.dataset, self.chosen(name))) is None:
            raise Later
        return settings

    def query(self, where: str, split: str | None) -> Query:
        if not self.viewer.may_search(where):
            raise KevuiError(BLIND_SEARCH)
        split = None if names_rows(where) else split

        def facts(table: Table) -> Any:
            if table == "skips":
                return self.app.audits.result(self.dataset, self.sight, split).skips
            return self.app.facts(self.dataset, self.sight, split, self.chosen(), table)

        return Query(self.dataset, where, split, facts, self.outlook)

    def news(self) -> Json:
        news = self.outlook.news(Revision(*self["revision"]) if self.get("revision") else None)
        return self.viewer.news(news, recent_yield(self.dataset, self.viewer.author), self.outlook.count_hidden())

    def about_dataset(self, split: str | None) -> Json:
        problems = list(checking.file_findings(self.dataset)) if self.sight == FULL else []
        return self.viewer.dataset(self.dataset, self.handle, split, problems)

    def cases(self, standings: Iterable[CaseStanding]) -> Json:
        standings, (audit, repeats) = list(standings), self.app.audits.latest(self.dataset, self.sight)
        repeats = repeats and repeats.corrected(self.dataset, self.sight, (its.address for its in standings))
        known = Known(audit, repeats, self.app.recorded)
        return [self.viewer.case(standing, known) for standing in standings]

    def after(self, touched: list[Address]) -> dict[str, Json]:
        """The reply to something that changed the journal."""
        news, cases = self.news(), self.dataset.standings(islice(dict.fromkeys(touched), 200))
        return {"news": news, "cases": self.cases(cases)}

    @property
    def live_models(self) -> list[LiveModel]:
        """Those that answer for this request's dataset."""
        return self.app.models_for(self.dataset)

    def models(self) -> Json:
        return list(map(self.viewer.model, self.live_models))

    def require_trust(self, deed: str) -> None:
        if not self.viewer.is_trusted:
            raise KevuiError(
                f"Only {'an owner' if self.viewer.is_signed_in else 'the person who runs this kevui'} can {deed}."
            )


class Later(Exception):
    """The answer is not known yet. The page gets null, and asks again."""


Handler = Callable[[Ask], Json]


class Endpoint(NamedTuple):
    handle: Handler
    role: Role
    """The least that may call it."""
    blind: bool
    """Whether it is of any use to a blind labeler. Either way, it reads cases only through the viewer's `Sight`."""
    writes: bool


ENDPOINTS: dict[str, Endpoint] = {}


def endpoint(name: str, role: Role, *, blind: bool = False, writes: bool = False) -> Callable[[Handler], Handler]:
    def register(handle: Handler) -> Handler:
        ENDPOINTS[name] = Endpoint(handle, role, blind, writes)
        return handle

    return register
