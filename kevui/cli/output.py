"""Data goes to standard output as JSON, and everything else to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path

from kevui.decision import Json
from kevui.storage import jsontext
from kevui.workspace.reporter import Reporter

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def emit(values: Iterable[Json]) -> None:
    """One line of strict JSON for each value, in UTF-8 whatever the terminal's encoding."""
    sys.stdout.flush()
    for value in values:
        sys.stdout.buffer.write(jsontext.dumps(_strict(value), (", ", ": ")).encode() + b"\n")
        sys.stdout.buffer.flush()


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub(lambda match: json.dumps(match[0])[1:-1].replace("\x7f", "\\u007f"), text)


def show(lines: Iterable[str]) -> None:
    """A result for people."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(printable(line).encode(encoding, "backslashreplace").decode(encoding))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class TerminalReporter(Reporter):
    def __init__(self) -> None:
        self._step = -1

    def tell(self, message: str) -> None:
        say(message)

    def warn(self, message: str) -> None:
        say(message)

    def downloading(self, done: int, total: int) -> None:
        is_live = sys.stderr.isatty()
        step = done * (100 if is_live else 4) // max(total, 1)
        if step != self._step and total > 10**6:
            bar = "#" * (20 * done // total)
            line = f"Downloading [{bar:<20}] {done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
            print(line, end="\r" if is_live and done < total else "\n", file=sys.stderr, flush=True)
        self._step = step


def _strict(value: Json) -> Json:
    """Plain JSON values. NaN and infinity are not JSON, and become null."""
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float):
        return value if value - value == 0 else None
    if is_dataclass(value):
        return {field.name: _strict(getattr(value, field.name)) for field in fields(value)}
    return str(value) if isinstance(value, Path) else value
