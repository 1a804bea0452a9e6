"""Finds Chromium for the browser tests. `python -m tests.chromium` installs it where it is missing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
THRIFTY = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--js-flags=--no-opt --no-maglev --single-threaded-gc",
    "--process-per-site",
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2",
]
"""For tests, and not for benchmarks. A test's page is gone before optimised code or a process of its own would pay."""
WHOLE = ["chromium", "chromium-browser", "google-chrome"]
SHELL = ["chromium-headless-shell"]
"""The same engine with no window around it. It opens a page with half the work, so the tests prefer it."""


def find(playwright, names=(*SHELL, *WHOLE)):
    candidates = [os.environ.get("KEVUI_CHROMIUM"), *map(shutil.which, names), playwright.chromium.executable_path]
    return next((path for path in candidates if path and Path(path).exists()), None)


def launch(playwright, names=(*SHELL, *WHOLE), options=()):
    return playwright.chromium.launch(executable_path=find(playwright, names), args=[*QUIET, *options])


def install():
    """Debian's package brings the libraries that it needs, but only root can install it."""
    release = Path("/etc/os-release")
    if release.exists() and "ID=debian" in release.read_text().split() and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=False)
        packages = ["chromium-headless-shell", "fonts-dejavu-core"]
        command = ["apt-get", "install", "-qq", "--yes", "--no-install-recommends", *packages]
        subprocess.run(
            command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        )
    else:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)


if __name__ == "__main__":
    with sync_playwright() as started:
        if not find(started):
            install()
