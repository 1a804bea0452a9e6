"""On a Space: sign-in with Hugging Face for a team, and a sandbox each for a demo."""

import asyncio
import re
import time
from collections.abc import Mapping, Sequence

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from kevui.decision import Json
from kevui.storage.accounts import ROLES, Role
from kevui.ui.auth.base import Allowance, Auth, client_address, turned_away
from kevui.ui.viewer import Viewer

_SIGN_IN = '<p><a href="login/huggingface" target="_blank">Sign in with Hugging Face</a></p>'
_SIGN_OUT = '<p><a href="logout">Sign out</a></p>'
_TIMEOUT = 10


class HuggingFaceAuth(Auth):
    """Gradio runs the OAuth exchange, and keeps its result in a signed session."""

    open_paths = ("/login/huggingface", "/login/callback")

    def __init__(self, people: Mapping[Role, Sequence[str]]) -> None:
        self._people = {role: {name.casefold() for name in names} for role, names in people.items()}
        self._memberships: dict[str, tuple[float, set[str]]] = {}
        """By access token: when it expires, and its organisations."""
        self._tries = Allowance(4, 1 / 15)
        self._started = int(time.time())
        self._signed_out: set[str] = set()
        """Their access tokens. A restart loses this set, so every session from before the start is refused too."""

    async def admit(self, request: Request) -> Viewer | Response:
        info = request.scope.get("session", {}).get("oauth_info") or {}
        user = info.get("userinfo") or {}
        if request.url.path == "/logout":
            if info:
                self._signed_out.add(request.session.pop("oauth_info")["access_token"])
            return RedirectResponse("./", 303)
        if not user.get("preferred_username") or not self._holds(info):
            return turned_away(request, _SIGN_IN)
        name = user["preferred_username"]
        for role in reversed(ROLES):
            people = self._people[role]
            if name.casefold() not in people:
                orgs = await self._organisations(info) if any(its.startswith("org:") for its in people) else set()
                if orgs is None:  # Falling back to viewer would refuse a labeler's answers, so they wait.
                    message = "Hugging Face did not say which organisations you are in. Try again in a minute."
                    return turned_away(request, _SIGN_OUT, message, 503)
                if not orgs & people:
                    continue
            return Viewer(name, role, is_trusted=role == "owner", is_signed_in=True)
        message = f"{name} is not in this Space's Spacefile. Ask its owner to add you."
        if "read-memberships" not in info.get("scope", "").split():
            message += " To admit an organisation, its README must list read-memberships under hf_oauth_scopes."
        return turned_away(request, _SIGN_OUT, message, 403)

    def _holds(self, info: Json) -> bool:
        end = info.get("expires_at", 0)
        is_of_this_run = end - info.get("expires_in", 0) >= self._started
        return bool(is_of_this_run and end > time.time() and info["access_token"] not in self._signed_out)

    async def _organisations(self, info: Json) -> set[str] | None:
        """From the sign-in, or else from the Hub, which rate-limits this and so is asked once. None if that fails."""
        from huggingface_hub import whoami

        if claimed := info["userinfo"].get("orgs"):
            return {f"org:{org['preferred_username']}".casefold() for org in claimed}
        token, now = info["access_token"], time.time()
        if token not in self._memberships:
            if not self._tries.take(token):
                return None
            try:
                told = await asyncio.wait_for(asyncio.to_thread(whoami, token), _TIMEOUT)
            except Exception:  # The client's transports have error classes of their own.
                return None
            orgs = {f"org:{org['name']}".casefold() for org in told.get("orgs", ())}
            current = {other: its for other, its in self._memberships.items() if its[0] > now}
            self._memberships = current | {token: (info["expires_at"], orgs)}
        return self._memberships[token][1]


class DemoAuth(Auth):
    """A visitor is a random name that the page makes up. Browsers may block a cookie inside the Hub's frame."""

    def __init__(self) -> None:
        self._by_visitor, self._by_address = Allowance(150, 30), Allowance(1000, 200)
        self._uploads = Allowance(10, 1 / 30)

    async def admit(self, request: Request) -> Viewer | Response:
        visitor = request.headers.get("x-kevui-visitor", "")
        # The last address is the one that the Space's own proxy added.
        address = request.headers.get("x-forwarded-for", client_address(request)).rpartition(",")[2].strip()
        if request.method == "POST":
            is_allowed = self._by_address.take(address) and self._by_visitor.take(visitor or address)
            if not is_allowed or (request.url.path.endswith("/upload") and not self._uploads.take(address)):
                return Response("Too many requests. Wait a moment.", 429)
        if not re.fullmatch(r"[0-9a-f]{16,64}", visitor):
            return Viewer("visitor", "viewer", sandbox="")
        return Viewer("visitor", "owner", sandbox=visitor, place=address)
