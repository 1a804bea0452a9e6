"""A dataset keeps its port, because a browser holds the actions that wait to be sent under one address and port."""

import contextlib
import socket
from pathlib import Path

from kevui.storage import durable
from kevui.storage.folders import data_folder


def last_of(handle: str, host: str) -> int | None:
    """The port that the dataset was last served on, if that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        port = int(_record_of(handle).read_bytes())
        socket.create_server((host.strip("[]"), port), family=family).close()
    except (OSError, ValueError, OverflowError):
        return None
    return port


def remember(handle: str, port: int) -> None:
    with contextlib.suppress(OSError), durable.replacing(_record_of(handle)) as file:
        file.write(str(port).encode())


def _record_of(handle: str) -> Path:
    return data_folder() / "opened" / f"{handle}.port"
