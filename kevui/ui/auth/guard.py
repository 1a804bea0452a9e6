"""Every request passes here: it must come from the app's own page, and from someone who is let in."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kevui.ui.auth.base import Auth

# Gradio's own page needs inline scripts and eval.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'"
_STARTUP = ("/gradio_api/startup-events",)
"""Gradio calls this itself when it starts, without signing in. Its reply holds no data."""
_SIGN_IN_SCRIPTS = tuple(
    f"/kevui/js/{name}.js"
    for name in (
        "sign-in/index",
        "core/server/unsent",
        "core/base/dom",
        "core/base/storage",
        "core/base/words",
        "core/base/weights",
    )
)
_UPLOADS = ("/gradio_api/upload", "/upload")
VIEWER = "kevui.viewer"
CACHING = {"/kevui/": "no-cache", "/assets/": "private, max-age=86400"}
"""After an upgrade, the browser must not run our old scripts. Gradio's have names that change with their content."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, is_local: bool, auth: Auth, is_framed: bool) -> None:
        self._app, self._is_local, self._auth = app, is_local, auth
        self._policy = _POLICY + ("" if is_framed else "; frame-ancestors 'none'")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if objection := self._objection(Headers(scope=scope)):
            return await PlainTextResponse(objection, status_code=403)(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("Content-Security-Policy", self._policy)
                for folder, caching in CACHING.items():
                    if scope["path"].startswith(folder) and message["status"] in (200, 304):
                        headers["Cache-Control"] = caching
            await send(message)

        if scope["type"] != "http":  # Nothing here needs a web socket.
            return await send({"type": "websocket.close"})
        if scope["path"] not in (*self._auth.open_paths, *_STARTUP, *_SIGN_IN_SCRIPTS):
            admitted = await self._auth.admit(Request(scope, receive))
            if isinstance(admitted, Response):
                return await admitted(scope, receive, send_with_policy)
            if scope["path"] == "/login":  # They are in already, and Gradio has a route of its own there.
                onward = RedirectResponse(f"./?{Request(scope).url.query}", 303)
                return await onward(scope, receive, send_with_policy)
            if scope["path"].startswith(_UPLOADS) and not admitted.can("owner"):
                return await PlainTextResponse("Only an owner can upload.", 403)(scope, receive, send)
            scope[VIEWER] = admitted
        return await self._app(scope, receive, send_with_policy)

    def _objection(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        try:
            name, origin_host = urlsplit(f"//{host}").hostname or "", urlsplit(origin or "").netloc
        except ValueError:
            return "The Host or Origin header is malformed."
        # A name that an attacker points at 127.0.0.1 would pass as same-origin, so the name is checked too.
        if self._is_local and not is_loopback(name):
            return "This kevui answers only as localhost. To serve another name, start it with --host."
        own = [host] if self._is_local else [host, headers.get("x-forwarded-host", host)]
        if origin is not None and origin_host not in own:
            return "Another web page may not use this kevui."
        return None
