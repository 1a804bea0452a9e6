"""Keeps other web pages from driving the app, and the app's page from contacting other hosts."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Gradio's own page needs inline scripts and eval.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, is_local: bool) -> None:
        self._app, self._is_local = app, is_local
        self._policy = _POLICY + ("; frame-ancestors 'none'" if is_local else "")  # A Space is shown in a frame.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if objection := self._objection(Headers(scope=scope)):
            return await PlainTextResponse(objection, status_code=403)(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("Content-Security-Policy", self._policy)
                if scope["path"].startswith("/kevui/"):  # An upgrade must not meet last version's scripts.
                    headers["Cache-Control"] = "no-cache"
            await send(message)

        return await self._app(scope, receive, send_with_policy)

    def _objection(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        try:
            name, origin_host = urlsplit(f"//{host}").hostname or "", urlsplit(origin or "").netloc
        except ValueError:
            return "The Host or Origin header is malformed."
        # A name that an attacker points at 127.0.0.1 would pass as same-origin, so the name counts too.
        if self._is_local and not is_loopback(name):
            return "This kevui answers only as localhost. To serve another name, start it with --host."
        own = [host] if self._is_local else [host, headers.get("x-forwarded-host", host)]
        if origin is not None and origin_host not in own:
            return "Another web page may not use this kevui."
        return None
