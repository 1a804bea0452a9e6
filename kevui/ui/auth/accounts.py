"""Signing in with a name and a password from the accounts file."""

import asyncio
import hmac
import html
import re
import secrets
import time
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from kevui.decision import digest
from kevui.errors import KevuiError
from kevui.storage.accounts import Accounts
from kevui.storage.durable import Stamp
from kevui.storage.sessions import Session
from kevui.ui.auth.base import Allowance, Auth, client_address, turned_away
from kevui.ui.viewer import Viewer

_SESSION_SECONDS = 30 * 24 * 3600
_COOKIE = re.compile(r"(?P<name>[^|]+)\|(?P<end>[0-9]{1,11})\|[0-9a-f]{64}")
_FORM = """<form method="post" action="login?{query}">
<label>Name <input name="username" value="{name}" autocomplete="username" autocapitalize="none"
  required {name_focus}></label>
<label>Password <input name="password" type="password" autocomplete="current-password"
  required {password_focus}></label>
<button class="primary">Sign in</button></form>"""


class AccountsAuth(Auth):
    """The file is read again when it changes, so a removal or a new role or password holds from the next request."""

    def __init__(self, path: Path) -> None:
        self._path, self._accounts, self._stamp = path, Accounts.read(path), Stamp.of(path)
        if not self._accounts.has_owner():
            raise KevuiError(
                f"{path} has no owner, so nobody could save. Add one with `kevui users add NAME --role owner`."
            )
        # Cookies go by host and not by port, so two apps on one machine need names of their own.
        self._cookie = f"kevui-{digest(str(path.resolve()))[:8]}"
        self._by_address, self._by_name = Allowance(30, 1 / 10), Allowance(30, 1 / 10)
        self._by_both = Allowance(5, 1 / 60)
        self._hashing = asyncio.Semaphore(2)  # Each hash takes 32 MB and a core.

    async def admit(self, request: Request) -> Viewer | Response:
        try:
            if (stamp := Stamp.of(self._path)) != self._stamp:
                self._accounts, self._stamp = Accounts.read(self._path), stamp
        except (OSError, KevuiError):
            return Response("The accounts file cannot be read. Its owner must mend it.", 503)
        try:
            name, session = self._session(request.cookies.get(self._cookie, ""))
            if request.url.path == "/login" and request.method == "POST":
                return await self._sign_in(request)
            if request.url.path == "/logout":
                return await self._sign_out(session)
            if session is None:
                return self._form(request)
        except OSError as error:
            remedy = "Its owner must mend that, or set KEVUI_DATA to a folder that kevui can write to."
            return PlainTextResponse(f"The server cannot keep its sessions: {error.strerror}. {remedy}", 503)
        role = self._accounts.users[name].role
        return Viewer(name, role, is_trusted=role == "owner", is_signed_in=True)

    async def _sign_in(self, request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > 4096:
                return Response("The form is too long.", 413)
        fields = parse_qs(body.decode(errors="replace"))
        typed, password = fields.get("username", [""])[0].strip(), fields.get("password", [""])[0]
        accounts = self._accounts  # The file may change while the password is checked.
        name, address, tried = accounts.named(typed) or typed, client_address(request), typed.casefold()
        # A try counts as failed until it succeeds, so that many at once cannot all get past the limit.
        limits = [(self._by_both, f"{address} {tried}"), (self._by_address, address), (self._by_name, tried)]
        if not all(allowance.take(key) for allowance, key in limits):
            return self._form(request, typed, "Too many failed sign-ins. Wait a minute, and try again.", 429)
        async with self._hashing:
            if not await run_in_threadpool(accounts.admits, name, password):
                return self._form(request, typed, "The name or the password is wrong.")
        for allowance, key in limits:
            allowance.take(key, -1)
        end = int(time.time()) + _SESSION_SECONDS
        cookie = f"{quote(name)}|{end}|{secrets.token_hex(32)}"
        await run_in_threadpool(Session(end, _signature(accounts, name, cookie)).begin)
        response = RedirectResponse(f"./?{request.url.query}", 303)
        is_secure = request.headers.get("x-forwarded-proto", request.url.scheme) == "https"
        response.set_cookie(self._cookie, cookie, _SESSION_SECONDS, httponly=True, samesite="lax", secure=is_secure)
        return response

    async def _sign_out(self, session: Session | None) -> Response:
        if session:
            await run_in_threadpool(session.finish)
        response = RedirectResponse("./", 303)
        response.delete_cookie(self._cookie)
        return response

    def _session(self, cookie: str) -> tuple[str, Session | None]:
        """Whose the cookie is, and their session. That is None if the cookie is false or the session has ended."""
        parts = _COOKIE.fullmatch(cookie)
        if not parts or (name := unquote(parts["name"])) not in self._accounts.users:
            return "", None
        session = Session(int(parts["end"]), _signature(self._accounts, name, cookie))
        return name, session if session.holds() else None

    def _form(self, request: Request, name: str = "", message: str = "", status: int = 401) -> Response:
        form = _FORM.format(
            query=quote(request.url.query, safe="=%&+"),
            name=html.escape(name),
            name_focus="" if name else "autofocus",
            password_focus="autofocus" if name else "",
        )
        return turned_away(request, form, message, status)


def _signature(accounts: Accounts, name: str, cookie: str) -> str:
    """The password's hash is signed too, so that a new one ends the account's sessions."""
    signed = f"{cookie}|{accounts.users[name].password}".encode()
    return hmac.new(accounts.secret.encode(), signed, "sha256").hexdigest()
