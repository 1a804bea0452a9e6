"""A running kevui and a browser, for the benchmarks that need them."""

import contextlib
import json
import subprocess
import sys
from collections.abc import Iterator
from os import environ
from pathlib import Path
from typing import Any

import httpx
from playwright.sync_api import Page, sync_playwright

from tests import chromium


def own_folders(folder: Path | str) -> dict[str, str]:
    return {"KEVUI_CACHE": f"{folder}/.cache", "KEVUI_DATA": f"{folder}/.data"}


@contextlib.contextmanager
def running(folder: Path | str, *arguments: str, path: str | None = None) -> Iterator[tuple[str, int]]:
    """Opens the folder, or else `path`. Gives the app's URL and its process id."""
    command = [sys.executable, "-m", "kevui", "open", path or str(folder), *arguments, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environ | own_folders(folder)) as app:
        try:
            yield (app.stdout.readline().strip() if app.stdout else ""), app.pid
        finally:
            app.terminate()


@contextlib.contextmanager
def browser_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        names = chromium.WHOLE + chromium.SHELL  # Users have the whole browser, so time that if it is there.
        browser = chromium.launch(playwright, names)  # type: ignore[no-untyped-call]
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(60_000)
        yield page


def call(client: httpx.Client, url: str, endpoint: str, **request: object) -> Any:
    reply = client.post(
        f"{url}gradio_api/run/{endpoint}",
        json={"data": [json.dumps(request)]},
        timeout=600,
    )
    return json.loads(reply.raise_for_status().json()["data"][0])["value"]
