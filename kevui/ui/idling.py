"""Left alone, Gradio keeps a tenth of a core busy in the server and another in each page, while nothing happens."""

from importlib.resources import files

import gradio as gr
from starlette.responses import Response
from starlette.routing import BaseRoute, Route


def slow_the_queue(blocks: gr.Blocks) -> None:
    """It looks for events a thousand times a second, and only ZeroGPU's come that way. This is its pace on Windows."""
    blocks._queue.sleep_when_free, blocks._queue.progress_update_sleep_when_free = 0.05, 0.1


def routes() -> list[BaseRoute]:
    """Gradio's status tracker, without its stopwatch. The one for "Loading" is never stopped, and runs every frame."""
    scripts = (files("gradio") / "templates" / "frontend" / "assets").iterdir()
    return [
        _serving(its.name, its.read_bytes().replace(b"window.requestAnimationFrame", b"(() => {})"))
        for its in scripts
        if its.name.startswith("statustracker-") and its.name.endswith(".js")
    ]


def _serving(name: str, script: bytes) -> BaseRoute:
    return Route(f"/assets/{name}", lambda _: Response(script, media_type="text/javascript"))
