"""Who sends a request, and what follows from their role."""

from dataclasses import dataclass

from kevui.decision import Json
from kevui.storage.accounts import ROLES, Role
from kevui.storage.files.index import FACETS
from kevui.workspace.dataset.sight import FULL, Sight
from kevui.workspace.query.syntax import REF, parse


@dataclass(frozen=True)
class Identity:
    author: str
    role: Role
    is_trusted: bool = False
    """Whether they may name the server's paths and models, and see them: at the machine, or a signed-in owner."""
    is_signed_in: bool = False
    is_blind: bool = False
    sandbox: str | None = None
    """In a demo, the visitor's own."""
    place: str = ""

    def can(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    @property
    def sight(self) -> Sight:
        """A viewer may be a labeler tomorrow, and their answers must then be independent too."""
        return Sight(self.author, self.is_blind) if self.role != "owner" else FULL

    def may_search(self, where: str) -> bool:
        """Which cases a search finds would tell a blind labeler their gold."""
        return not self.is_blind or all(term.field in (*FACETS, "id", REF) for term in parse(where))

    def own(self) -> Json:
        return {
            "name": self.author,
            "role": self.role,
            "isTrusted": self.is_trusted,
            "isSignedIn": self.is_signed_in,
            "isBlind": self.is_blind,
        }
