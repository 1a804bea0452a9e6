"""Data goes to standard output as JSON, and everything else to standard error."""

import contextlib
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import timedelta
from pathlib import Path

from kevui.decision import Json, printable, shortened
from kevui.process.progress import Pace, Progress
from kevui.storage import jsontext
from kevui.workspace.feedback import Activity, Feedback
from kevui.workspace.sheets import Sheet, csv_lines, shown

_CSV_LINE_ENDS = re.compile(r"(\r?\n|\t)")


def emit(values: Iterable[Json]) -> None:
    """One line of strict JSON for each value, in UTF-8 whatever the terminal's encoding."""
    sys.stdout.flush()
    out = sys.stdout.buffer
    with contextlib.redirect_stdout(sys.stderr):  # Making the values may run a user's function, or Ray, and both print.
        for value in values:
            out.write(printable(jsontext.dumps(_strict(value), (", ", ": "))).encode() + b"\n")
            out.flush()


def emit_csv(columns: Sequence[str], rows: Iterable[Sequence[Json]]) -> None:
    """A quoted cell may hold line breaks and tabs, except on a terminal, where they could pass for a new row."""
    is_terminal = sys.stdout.isatty()

    def safe(cell: Json) -> Json:
        if not isinstance(cell, str):
            return cell
        parts = [cell] if is_terminal else _CSV_LINE_ENDS.split(cell)
        return "".join(part if n % 2 else printable(part) for n, part in enumerate(parts))

    sys.stdout.flush()
    sys.stdout.buffer.writelines(line.encode() for line in csv_lines(columns, ([*map(safe, row)] for row in rows)))
    sys.stdout.buffer.flush()


def show(lines: Iterable[str]) -> None:
    """A result for people."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(printable(line).encode(encoding, "backslashreplace").decode(encoding))


def _table(columns: Sequence[str], rows: Sequence[Sequence[Json]]) -> Iterator[str]:
    """Text goes to the left of its column, and numbers to the right."""
    lines = [list(columns), *([shortened(printable(shown(cell)), 80) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = ["<" if any(isinstance(cell, str) for cell in column) else ">" for column in zip(*rows, strict=True)]
    return (
        "  ".join(f"{text:{side}{width}}" for text, side, width in zip(line, sides, widths, strict=True)).rstrip()
        for line in lines
    )


def show_sheets(sheets: Iterable[Sheet]) -> None:
    for sheet in sheets:
        show([sheet.title, *_table(sheet.columns, [row.cells for row in sheet.rows])])
        if sheet.total > len(sheet.rows):
            show([f"and {sheet.total - len(sheet.rows):,} more, in --json"])
        show([""])


def say(message: str, end: str = "\n") -> None:
    print(printable(message), end=end, file=sys.stderr, flush=True)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class TerminalFeedback(Feedback):
    tell = warn = staticmethod(say)

    def progress(self, activity: Activity) -> Progress:
        meter = _Meter()
        return {
            "downloading": meter.download,
            "predicting": meter.predictions,
            "auditing": meter.audit,
            "embedding": meter.embeddings,
            "training": meter.steps,
        }[activity]


class _Meter:
    """Progress on standard error. A terminal gets one line that is rewritten, and a log gets a line now and then."""

    def __init__(self) -> None:
        self._step, self._told_at, self._pace = -1, time.monotonic(), Pace()

    def download(self, done: int, total: int) -> None:
        is_live = sys.stderr.isatty()
        step = done * (100 if is_live else 4) // max(total, 1)
        if step != self._step and total > 10**6:
            bar = "#" * (20 * done // total)
            line = f"Downloading [{bar:<20}] {done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
            say(line, "\r" if is_live and done < total else "\n")
        self._step = step

    def predictions(self, done: int, total: int) -> None:
        is_live = sys.stderr.isatty() and not os.isatty(1)  # Predictions on the same terminal would break the line.
        self._pace.note(done)
        if done == total or self._has_waited(0.5 if is_live else 10):
            line = f"Predicted {done:,} of {plural(total, 'decision')}"
            if done != total and (seconds := self._pace.seconds_left(total)) is not None:
                line += f", about {timedelta(seconds=round(seconds))} left"
            say(line.ljust(70) if is_live else line, "\r" if is_live and done != total else "\n")

    def steps(self, done: int, total: int) -> None:
        is_live = sys.stderr.isatty()
        if done == 1:  # Loading the base is no part of the pace.
            self._pace = Pace()
        self._pace.note(done, was_cached=done == 1)
        if done == total or self._has_waited(0.5 if is_live else 10):
            line = f"Trained {done:,} of {plural(total, 'step')}"
            if done != total and (seconds := self._pace.seconds_left(total)) is not None:
                line += f", about {timedelta(seconds=round(seconds))} left"
            say(line.ljust(70) if is_live else line, "\r" if is_live and done != total else "\n")

    def audit(self, done: int, total: int) -> None:
        if self._has_waited(10):
            say(f"Read {done:,} of {plural(total, 'case')}.")

    def embeddings(self, done: int, total: int) -> None:
        if self._has_waited(10):
            say(f"The probe has read {done:,} of {plural(total, 'case')}. What it has embedded is kept for next time.")

    def _has_waited(self, seconds: float) -> bool:
        if has_waited := time.monotonic() - self._told_at > seconds:
            self._told_at = time.monotonic()
        return has_waited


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
