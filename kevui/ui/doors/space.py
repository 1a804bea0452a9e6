"""The doors of a Space: sign-in with Hugging Face for a team, and a sandbox each for a demo."""

import re
import time
from collections.abc import Mapping, Sequence

from starlette.requests import Request
from starlette.responses import Response

from kevui.storage.accounts import ROLES, Role
from kevui.ui.doors.base import Allowance, Door, place_of, turned_away
from kevui.ui.payloads import Viewer

_SIGN_IN = '<p><a href="login/huggingface" target="_blank">Sign in with Hugging Face</a></p>'
_SIGN_OUT = '<p><a href="logout">Sign out</a></p>'


class HuggingFaceDoor(Door):
    """Gradio runs the OAuth exchange, and keeps its result in a signed session."""

    open_paths = ("/login/huggingface", "/login/callback", "/logout")

    def __init__(self, people: Mapping[Role, Sequence[str]]) -> None:
        self._people = {role: {name.casefold() for name in names} for role, names in people.items()}

    async def admit(self, request: Request) -> Viewer | Response:
        info = request.scope.get("session", {}).get("oauth_info") or {}
        user = info.get("userinfo") or {}
        if not user.get("preferred_username") or info.get("expires_at", 0) < time.time():
            return turned_away(request, _SIGN_IN)
        name = user["preferred_username"]
        names = {
            name.casefold(),
            *(f"org:{org.get('preferred_username')}".casefold() for org in user.get("orgs") or ()),
        }
        role = next((role for role in reversed(ROLES) if names & self._people[role]), None)
        if role is None:
            return turned_away(
                request, _SIGN_OUT, f"{name} is not in this Space's Spacefile. Ask its owner to add you.", 403
            )
        return Viewer(name, role, is_trusted=role == "owner", is_signed_in=True)


class DemoDoor(Door):
    """A visitor is a random name that the page makes up. A cookie would not do, inside another site's frame."""

    def __init__(self) -> None:
        self._by_visitor, self._by_place, self._uploads = (
            Allowance(150, 30),
            Allowance(1000, 200),
            Allowance(10, 1 / 30),
        )

    async def admit(self, request: Request) -> Viewer | Response:
        visitor = request.headers.get("x-kevui-visitor", "")
        # The last address is the one that the Space's own proxy added.
        place = request.headers.get("x-forwarded-for", place_of(request)).rpartition(",")[2].strip()
        if request.method == "POST":
            is_allowed = self._by_place.take(place) and self._by_visitor.take(visitor or place)
            if not is_allowed or (request.url.path.endswith("/upload") and not self._uploads.take(place)):
                return Response("Too many requests. Wait a moment.", 429)
        if not re.fullmatch(r"[0-9a-f]{16,64}", visitor):
            return Viewer("visitor", "viewer", sandbox="")
        return Viewer("visitor", "owner", sandbox=visitor, place=place)
