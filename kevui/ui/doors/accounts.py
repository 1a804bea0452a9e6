"""Signing in with a name and a password from the accounts file."""

import asyncio
import hmac
import time
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from kevui.decision import digest
from kevui.errors import KevuiError
from kevui.storage.accounts import Accounts
from kevui.storage.durable import Stamp
from kevui.ui.doors.base import Allowance, Door, place_of, turned_away
from kevui.ui.payloads import Viewer

_SESSION = 30 * 24 * 3600
_FORM = """<form method="post" action="login?{query}">
<label>Name <input name="username" autocomplete="username" autocapitalize="none" required autofocus></label>
<label>Password <input name="password" type="password" autocomplete="current-password" required></label>
<button class="primary">Sign in</button></form>"""


class AccountsDoor(Door):
    """The file is read again when it changes, so a removal or a new role or password holds from the next request."""

    def __init__(self, path: Path) -> None:
        self._path, self._accounts, self._stamp = path, Accounts.read(path), Stamp.of(path)
        if not any(account.role == "owner" for account in self._accounts.users.values()):
            raise KevuiError(
                f"{path} has no owner, so nobody could save. Add one with `kevui users add NAME --role owner`."
            )
        # Cookies go by host and not by port, so two apps on one machine need names of their own.
        self._cookie = f"kevui-{digest(str(path.resolve()))[:8]}"
        self._by_place, self._by_name, self._by_both = (
            Allowance(30, 1 / 10),
            Allowance(30, 1 / 10),
            Allowance(5, 1 / 60),
        )
        self._hashing = asyncio.Semaphore(2)

    async def admit(self, request: Request) -> Viewer | Response:
        try:
            if (stamp := Stamp.of(self._path)) != self._stamp:
                self._accounts, self._stamp = Accounts.read(self._path), stamp
        except (OSError, KevuiError):
            return Response("The accounts file cannot be read. Its owner must mend it.", 503)
        if request.url.path == "/login" and request.method == "POST":
            return await self._sign_in(request)
        if request.url.path == "/logout":
            response = RedirectResponse("./", 303)
            response.delete_cookie(self._cookie)
            return response
        name, _, rest = request.cookies.get(self._cookie, "").partition("|")
        name, end = unquote(name), rest.partition("|")[0]
        if (
            name in self._accounts.users
            and end.isascii()
            and end.isdigit()
            and len(end) < 12
            and int(end) > time.time()
        ):
            given, role = request.cookies[self._cookie].encode(), self._accounts.users[name].role
            if hmac.compare_digest(given, self._session(name, int(end)).encode()):
                return Viewer(name, role, is_trusted=role == "owner", is_signed_in=True)
        return self._form(request)

    async def _sign_in(self, request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > 4096:
                return Response("The form is too long.", 413)
        fields = parse_qs(body.decode(errors="replace"))
        name, password = fields.get("username", [""])[0].strip(), fields.get("password", [""])[0]
        # Each try is paid for first, so that many at once cannot all get through. A good one is paid back.
        place = place_of(request)
        limits = [(self._by_both, f"{place} {name}"), (self._by_place, place), (self._by_name, name)]
        if not all(allowance.take(key) for allowance, key in limits):
            return self._form(request, "Too many failed sign-ins. Wait a minute, and try again.", 429)
        async with self._hashing:
            if not await run_in_threadpool(self._accounts.admits, name, password):
                return self._form(request, "The name or the password is wrong.")
        for allowance, key in limits:
            allowance.take(key, -1)
        response = RedirectResponse(f"./?{request.url.query}", 303)
        is_secure = request.headers.get("x-forwarded-proto", request.url.scheme) == "https"
        session = self._session(name, int(time.time()) + _SESSION)
        response.set_cookie(self._cookie, session, _SESSION, httponly=True, samesite="lax", secure=is_secure)
        return response

    def _session(self, name: str, end: int) -> str:
        signed = f"{name}|{end}|{self._accounts.users[name].password}".encode()
        return f"{quote(name)}|{end}|{hmac.new(self._accounts.secret.encode(), signed, 'sha256').hexdigest()}"

    def _form(self, request: Request, message: str = "", status: int = 401) -> Response:
        return turned_away(request, _FORM.format(query=quote(request.url.query, safe="=%&+")), message, status)
