"""What a System One server says when it turns a request down. Servers differ in where they put it."""

import contextlib
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from kevui.decision import Json, as_text
from kevui.formats.values import number


def message(response: Any) -> str:
    """Empty if there is none. A page of HTML from a proxy is none."""
    return "; ".join(f"{'.'.join(_place(part))}: {_text(part)}".removeprefix(": ") for part in _parts(response))


def fields(response: Any) -> set[str]:
    """The fields of the request that a validation error blames: `model`, `state` or `questions`."""
    return {place[0] for part in _parts(response) if (place := _place(part))}


def seconds_to_wait(response: Any) -> float:
    if (milliseconds := number(response.headers.get("Retry-After-Ms"))) is not None:
        return milliseconds / 1000
    header = response.headers.get("Retry-After")
    with contextlib.suppress(ValueError, TypeError):
        return number(header) or (parsedate_to_datetime(header or "") - datetime.now(UTC)).total_seconds()
    return 0


def _parts(response: Any) -> list[Json]:
    try:
        body = response.json()
    except ValueError:
        body = response.text if response.headers.get("Content-Type", "").startswith("text/plain") else None
    if isinstance(body, dict):
        body = body.get("detail") or body.get("error") or body.get("message")
    return body if isinstance(body, list) else [body] if body else []


def _place(part: Json) -> list[str]:
    steps = part.get("loc") if isinstance(part, dict) else None
    return list(map(str, steps[1:] if steps[:1] == ["body"] else steps)) if isinstance(steps, list) else []


def _text(part: Json) -> str:
    return as_text(part.get("msg") or part.get("message") or part if isinstance(part, dict) else part)
