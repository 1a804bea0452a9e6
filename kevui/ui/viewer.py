"""Who sends a request, and what follows from their role."""

from dataclasses import dataclass
from pathlib import Path

from kevui.storage.accounts import ROLES, Role
from kevui.storage.files.index import FACETS
from kevui.ui.message import Message
from kevui.workspace.dataset.marks import Marks
from kevui.workspace.dataset.sight import FULL, Sight
from kevui.workspace.query.syntax import REF, parse


class You(Message):
    name: str
    role: Role
    is_trusted: bool
    is_signed_in: bool
    is_blind: bool


@dataclass(frozen=True)
class Viewer:
    author: str
    role: Role
    is_trusted: bool = False
    """Whether they may name the server's paths and models, and see them: at the machine, or a signed-in owner."""
    is_signed_in: bool = False
    is_blind: bool = False
    sandbox: str | None = None
    """In a demo, the visitor's own."""
    place: str = ""
    """Their network address, by which requests are rate-limited."""

    def can(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    @property
    def sight(self) -> Sight:
        """What is hidden from a labeler is hidden from a viewer too, who may be made a labeler later."""
        return Sight(self.author, self.is_blind) if self.role != "owner" else FULL

    def may_search(self, where: str) -> bool:
        """Which cases a search finds would tell a blind labeler their gold."""
        return not self.is_blind or all(term.field in (*FACETS, "id", REF) for term in parse(where))

    def page(self, id: str) -> str:
        """Names one open page of this viewer."""
        return f"{self.author} {id};"

    def own(self) -> You:
        return You(self.author, self.role, self.is_trusted, self.is_signed_in, self.is_blind)

    def name(self, name: str) -> str:
        """A model's, tokenizer's or file's name, less the server's folders unless the viewer is there."""
        return name if self.is_trusted or not Path(name).is_absolute() else Path(name).name

    def counts_as_reviewed(self, marks: Marks) -> bool:
        is_mine = self.author in marks.round_workers and (self.is_blind or bool(marks.demands))
        return is_mine or marks.reviewed
