"""Starts the app, and keeps it up until it is interrupted."""

import contextlib
import gc
import json
import signal
import sys
import tempfile
import time
import webbrowser
from importlib.resources import files
from pathlib import Path

import gradio as gr
from gradio.utils import get_upload_folder
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from kevui.app.sandboxes import UPLOAD_BYTES
from kevui.app.state import App
from kevui.errors import KevuiError
from kevui.storage.folders import assets_folder
from kevui.ui import endpoints, idling, page, ports
from kevui.ui.auth.choosing import Access
from kevui.ui.auth.guard import VIEWER, Guard
from kevui.ui.auth.space import DemoAuth, HuggingFaceAuth

_PUBLIC_UPLOAD_LIMIT = "100mb"
_LARGEST_REQUEST = 64 * 2**20


def serve(app: App, title: str, access: Access, port: int | None, *, open_browser: bool) -> None:
    on_space = access.on_space
    with tempfile.TemporaryDirectory(prefix="kevui-downloads-") as downloads:
        site = endpoints.Site(app, Path(get_upload_folder()), Path(downloads))
        blocks = page.build(site, title, has_hub_sign_in=isinstance(access.auth, HuggingFaceAuth))
        idling.slow_the_queue(blocks)
        url = _launch(
            blocks, site, access, port if on_space or port is not None else ports.last_of(app.first, access.host)
        )
        ports.remember(app.first, blocks.server_port)
        sys.setswitchinterval(0.001)  # Otherwise a request waits 5 ms for a busy thread, after each system call.
        gc.freeze()  # Gradio's many objects are there for good, and need not be searched for cycles again and again.
        print(url, flush=True)
        if open_browser and not on_space:
            webbrowser.open(url)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                time.sleep(3600)
        blocks.close(verbose=False)


def _launch(blocks: gr.Blocks, site: endpoints.Site, access: Access, port: int | None) -> str:
    host, auth = access.host, access.auth
    guard = Middleware(Guard, is_local=access.is_local, auth=auth, is_framed=access.on_space)
    upload_limit = UPLOAD_BYTES if isinstance(auth, DemoAuth) else None if access.is_local else _PUBLIC_UPLOAD_LIMIT
    try:
        _, url, _ = blocks.launch(
            server_name=f"[{host}]" if ":" in host and not host.startswith("[") else host,
            server_port=port or None,
            share=False,
            quiet=True,
            prevent_thread_lock=True,
            ssr_mode=False,
            run_history=False,
            mcp_server=False,
            enable_monitoring=False,
            footer_links=[],
            head=page.head(),
            favicon_path=assets_folder() / "html" / "icon.svg",
            max_file_size=upload_limit,
            app_kwargs={
                "routes": [_endpoint_route(site), *_file_routes(site), *_static_routes(), *idling.routes()],
                "middleware": [guard],
            },
        )
    except OSError:
        where = f"{host}, port {port}" if port else host
        raise KevuiError(f"Cannot listen on {where}. Choose a free port with --port, or another --host.") from None
    return str(url)


def _endpoint_route(site: endpoints.Site) -> BaseRoute:
    """At the address and in the shape of Gradio's own API, whose handling costs more than most endpoints do."""

    async def run(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _LARGEST_REQUEST:
                return Response("The request is too large.", 413)
        try:
            name, (text,) = request.path_params["name"], json.loads(body)["data"]
        except (ValueError, TypeError, KeyError):
            return Response('Send {"data": [a JSON string]}.', 400)
        if name not in endpoints.ENDPOINTS:
            return Response("There is no such endpoint.", 404)
        reply = await run_in_threadpool(endpoints.answer, site, request.scope[VIEWER], name, text)
        return Response(json.dumps({"data": [reply]}), media_type="application/json")

    return Route("/gradio_api/run/{name}", run, methods=["POST"])


def _file_routes(site: endpoints.Site) -> list[BaseRoute]:
    """In place of Gradio's, which shows x.html as a page of this app, and fetches any URL for its caller."""

    def download(request: Request) -> Response:
        path = Path(request.path_params["path"])
        if path.parent not in site.downloads.iterdir() or path not in path.parent.iterdir():
            return Response("There is no such download. Ask for it again.", 403)
        headers = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox; default-src 'none'"}
        return FileResponse(path, headers=headers, media_type="application/octet-stream", filename=path.name)

    return [Route(f"/gradio_api/file{separator}{{path:path}}", download) for separator in "=/"]


def _static_routes() -> list[BaseRoute]:
    plotly = str(files("plotly") / "package_data" / "plotly.min.js")
    return [
        Route("/kevui/plotly.js", lambda _: FileResponse(plotly)),
        *(Mount(f"/kevui/{name}", StaticFiles(directory=assets_folder() / name)) for name in ("css", "js")),
    ]
