"""What travels between the server and the browser. `typescript.py` tells the browser's code of each shape."""

from typing import Any

from msgspec import Struct

from kevui.storage.journal.entry import Address
from kevui.workspace.dataset.marks import Revision

Figure = Any
"""As Plotly reads it."""
TokenSettings = dict[str, str | int | float | None]
"""Those of `Settings.CHOSEN` that a user has set. They may be mistyped, and `Settings` says how to mend them."""
KeyedWeights = list[tuple[str, float]]
"""Pairs and lists stand in for mappings throughout, because JavaScript reorders keys such as "10"."""


class Message(Struct, rename="camel"):
    pass


class Context(Message, kw_only=True):
    """What any request may say about its page."""

    data: str | None = None
    """The handle of the page's dataset, else the first one's."""
    page: str = ""
    revision: Revision | None = None
    """Of the last news that the page has had."""
    settings: TokenSettings = {}


class OfCases(Context):
    refs: list[str]


class OfSplit(Context):
    split: str
    """Empty for all splits."""


class Search(OfSplit):
    where: str


class Busy(Message):
    """In place of a reply that is still being worked out. The page asks again."""

    is_busy: bool
    progress: tuple[int, int]


def ref_of(address: Address) -> str:
    return f"{address.file}/{address.anchor}"


def address_of(ref: str) -> Address:
    file, _, anchor = ref.partition("/")
    return Address(file, anchor)
