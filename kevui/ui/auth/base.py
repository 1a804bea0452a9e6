"""What every way of signing in provides, and the one that lets everybody in."""

import html
import string
import threading
import time
from collections import OrderedDict
from typing import Protocol

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from kevui.storage.folders import assets_folder
from kevui.ui.viewer import Viewer


class Auth(Protocol):
    open_paths: tuple[str, ...] = ()
    """What someone who is not signed in may reach."""

    async def admit(self, request: Request) -> Viewer | Response:
        """Who sends the request, or the response to give in place of the app's, such as a sign-in page."""


class NoAuth(Auth):
    """Everybody is the person who runs kevui."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer

    async def admit(self, request: Request) -> Viewer:
        return self._viewer


class Allowance:
    """A rate limit for each key, as a token bucket: `burst` at once, and then `per_second`."""

    def __init__(self, burst: float, per_second: float) -> None:
        self._burst, self._rate = burst, per_second
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def take(self, key: str, count: float = 1) -> bool:
        with self._lock:
            now = time.monotonic()
            left, then = self._buckets.pop(key, (self._burst, now))
            left = min(self._burst, left + (now - then) * self._rate)
            self._buckets[key] = (left - count if left >= count else left, now)
            if len(self._buckets) > 100_000:
                self._buckets.popitem(last=False)
            return left >= count


def turned_away(request: Request, form: str, message: str = "", status: int = 401) -> Response:
    """A person gets a page. A script gets only the status."""
    if request.url.path not in ("/", "/login"):
        return Response("Sign in first.", status)
    page = string.Template((assets_folder() / "html" / "sign-in.html").read_text(encoding="utf-8"))
    style = (assets_folder() / "css" / "base.css").read_text(encoding="utf-8")
    notice = f'<p class="notice bad" role="alert">{html.escape(message)}</p>' if message else ""
    return HTMLResponse(page.substitute(style=style, form=form, notice=notice), status, {"Cache-Control": "no-store"})


def client_address(request: Request) -> str:
    return request.client.host if request.client else ""
