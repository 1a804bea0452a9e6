"""What every endpoint is given, and the table of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.layouts import LAYOUTS
from kevui.layouts.base import Settings
from kevui.storage.entry import Address
from kevui.storage.standing import CaseStanding
from kevui.ui.payloads import Viewer, address_of
from kevui.workspace.dataset import Dataset, Revision
from kevui.workspace.desk import Desk
from kevui.workspace.query.fields import Table

Request = dict[str, Json]

_SETTINGS = ("layout", "tokenizer", "max_length", "head_length", "state_length", "truncate", "view")


@dataclass
class Site:
    """One running app."""

    desk: Desk
    uploads: Path
    downloads: Path
    fetched: list[int] | None = None
    """The bytes of a dataset's download, done and in all."""


@dataclass
class Ask:
    """One request of one viewer."""

    site: Site
    viewer: Viewer
    request: Request

    def __getitem__(self, name: str) -> Json:
        return self.request[name]

    def get(self, name: str, default: Json = None) -> Json:
        return self.request.get(name, default)

    @property
    def desk(self) -> Desk:
        return self.site.desk

    @property
    def handle(self) -> str:
        return str(self.get("data") or self.desk.first)

    @cached_property
    def dataset(self) -> Dataset:
        dataset = self.desk.dataset(self.handle, any_path=self.viewer.is_local)
        dataset.refresh()
        return dataset

    @cached_property
    def standings(self) -> list[CaseStanding]:
        return list(self.dataset.standings(map(address_of, islice(self["refs"], 200))))

    def decision(self) -> tuple[CaseStanding, str]:
        if self["question"] not in self.standings[0].case.questions:
            raise KevuiError("The question has changed in the file.")
        return self.standings[0], self["question"]

    def chosen(self, name: str = "settings") -> Settings:
        chosen = Settings(**{field: self.get(name, {}).get(field) for field in _SETTINGS})
        if chosen.tokenizer not in (None, *(layout.defaults.tokenizer for layout in LAYOUTS.values())):
            self.require_local("name a tokenizer")
        return chosen

    def settings(self, name: str = "settings") -> Settings:
        """Raises `Later` until the model's own are known."""
        if (settings := self.desk.token_settings(self.dataset, self.chosen(name))) is None:
            raise Later
        return settings

    def facts(self, split: str | None) -> Callable[[Table], Any]:
        return lambda table: self.desk.facts(self.dataset, split, self.chosen(), table)

    def news(self) -> Json:
        news = self.dataset.news(Revision(*self["revision"]) if self.get("revision") else None)
        return self.viewer.news(news, self.dataset.recent_yield(self.viewer.author))

    def cases(self, standings: Iterable[CaseStanding]) -> Json:
        return [self.viewer.case(standing, *self.desk.auditor.latest(self.dataset)) for standing in standings]

    def after(self, touched: list[Address]) -> dict[str, Json]:
        """The reply to something that changed the journal."""
        news, cases = self.news(), self.dataset.standings(islice(dict.fromkeys(touched), 200))
        return {"news": news, "cases": self.cases(cases)}

    def models(self) -> Json:
        return list(map(self.viewer.model, self.desk.models))

    def require_local(self, deed: str) -> None:
        if not self.viewer.is_local:
            raise KevuiError(f"Only the person who runs this kevui can {deed}.")


class Later(Exception):
    """The answer is not known yet. The page gets null, and asks again."""


Endpoint = Callable[[Ask], Json]
ENDPOINTS: dict[str, Endpoint] = {}


def endpoint(name: str) -> Callable[[Endpoint], Endpoint]:
    def register(function: Endpoint) -> Endpoint:
        ENDPOINTS[name] = function
        return function

    return register
