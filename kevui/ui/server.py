"""Starts the app, and keeps it up until it is interrupted."""

import contextlib
import signal
import tempfile
import time
import webbrowser
from importlib.resources import files
from pathlib import Path

import gradio as gr
from gradio.utils import get_upload_folder
from starlette.middleware import Middleware
from starlette.responses import FileResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from kevui.errors import KevuiError
from kevui.storage.folders import assets_folder
from kevui.ui import endpoints, page
from kevui.ui.doors.choosing import Access
from kevui.ui.doors.space import DemoDoor, HuggingFaceDoor
from kevui.ui.guard import Guard
from kevui.workspace.desk import Desk
from kevui.workspace.sandboxes import UPLOAD_BYTES

_PUBLIC_UPLOAD_LIMIT = "100mb"


def serve(desk: Desk, title: str, access: Access, port: int | None, *, open_browser: bool) -> None:
    on_space = access.on_space
    with tempfile.TemporaryDirectory(prefix="kevui-downloads-") as downloads:
        site = endpoints.Site(desk, Path(get_upload_folder()), Path(downloads))
        blocks = page.build(site, title, has_hub_sign_in=isinstance(access.door, HuggingFaceDoor))
        url = _launch(blocks, access, port, downloads)
        print(url, flush=True)
        if open_browser and not on_space:
            webbrowser.open(url)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                time.sleep(3600)
        blocks.close(verbose=False)


def _launch(blocks: gr.Blocks, access: Access, port: int | None, downloads: str) -> str:
    host, door = access.host, access.door
    guard = Middleware(Guard, is_local=access.is_local, door=door, is_framed=access.on_space)
    upload_limit = UPLOAD_BYTES if isinstance(door, DemoDoor) else None if access.is_local else _PUBLIC_UPLOAD_LIMIT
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
            allowed_paths=[downloads],
            max_file_size=upload_limit,
            app_kwargs={"routes": _static_routes(), "middleware": [guard]},
        )
    except OSError:
        where = f"{host}, port {port}" if port else host
        raise KevuiError(f"Cannot listen on {where}. Choose a free port with --port, or another --host.") from None
    return str(url)


def _static_routes() -> list[BaseRoute]:
    plotly = str(files("plotly") / "package_data" / "plotly.min.js")
    return [
        Route("/kevui/plotly.js", lambda _: FileResponse(plotly)),
        *(Mount(f"/kevui/{name}", StaticFiles(directory=assets_folder() / name)) for name in ("css", "js")),
    ]
