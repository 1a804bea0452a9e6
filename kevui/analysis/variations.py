"""A decision with one thing changed: a part of its state taken out, or its options in another order."""

import math
import random
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import permutations

from kevui.analysis.alignment import shared_start
from kevui.decision import Json, Question, as_text
from kevui.errors import KevuiError

MOST_PARTS = 64
MOST_ORDERS = 12

Path = tuple[str | int, ...]

_SENTENCE = re.compile(r"\S.*?(?:[.!?…؟।]+[\"'”’)]*(?=\s)|[。！？]+|(?=\n)|\Z)\s*", re.DOTALL)  # noqa: RUF001
_HOLE = "\ue000"
_DEEPEST = 64


@dataclass(frozen=True)
class Part:
    """A field of a state, some characters of a text in it, or a run of fields."""

    path: Path
    text: str
    span: tuple[int, int] | None = None
    run: frozenset[Path] = frozenset()
    """Every field of a run, of which `path` is the first."""

    def taken_from(self, state: Json) -> Json:
        return self._filled(state, None)

    def place_in(self, state: Json, render: Callable[[Json], str]) -> tuple[int, int]:
        """Its span in a layout's text of the state, found by comparing that text with and without this part."""
        whole, holed = render(state), render(self._filled(state, _HOLE))
        start = shared_start(whole, holed)
        return start, len(whole) - shared_start(whole[start:][::-1], holed[start:][::-1])

    def _filled(self, state: Json, filler: str | None) -> Json:
        return _emptied(state, (), self.run, filler) if self.run else _edited(state, self.path, self.span, filler)


def parts_of(state: Json) -> list[Part]:
    """Sentences and fields. Where those are too many, runs of sentences, and then runs of fields or turns."""
    fields = list(_fields(state, ()))
    if len(fields) > MOST_PARTS:
        size = math.ceil(len(fields) / MOST_PARTS)
        return [_run_of(dict(fields[n : n + size])) for n in range(0, len(fields), size)]
    texts = [[m.span() for m in _SENTENCE.finditer(v)] if isinstance(v, str) else [] for _, v in fields]
    run = 1
    while sum(math.ceil(len(spans) / run) or 1 for spans in texts) > MOST_PARTS:
        run += max(1, run // 8)
    return [part for field, spans in zip(fields, texts, strict=True) for part in _parts(*field, spans, run)]


def orders_of(count: int) -> list[tuple[int, ...]]:
    """The given order first. For up to 3 options, all orders. For more: the reverse, rotations and seeded shuffles."""
    given = tuple(range(count))
    if count <= 3:
        return list(permutations(given))
    shifts = sorted({count * n // 6 for n in range(1, 6)})
    orders = dict.fromkeys([given, given[::-1], *(given[n:] + given[:n] for n in shifts)])
    shuffler = random.Random(0)
    while len(orders) < MOST_ORDERS:
        orders[tuple(shuffler.sample(given, count))] = None
    return list(orders)


def reordered(question: Question, order: tuple[int, ...], *, follows_option_order: bool) -> Question:
    """The question with its options shown in `order`, which indexes their present order. The keys do not change."""
    shown = question.extra.get("option_order") if follows_option_order else None
    if isinstance(shown, list) and len(shown) == len(order):
        return replace(question, extra={**question.extra, "option_order": [shown[n] for n in order]})
    if question.type == "choice":
        options = [question.options[n] for n in order]
        return replace(question, criteria={option.key: option.description for option in options})
    if not follows_option_order:
        raise KevuiError(f"This model reads a {question.type}'s options in one order only. Try a choice.")
    return replace(question, extra={**question.extra, "option_order": list(order)})


def distance(a: Mapping[str, float], b: Mapping[str, float]) -> float:
    """Total variation: the share of the probability that moved."""
    return sum(abs(p - b[key]) for key, p in a.items()) / 2


def _items(value: Json) -> Iterable[tuple[str | int, Json]]:
    return value.items() if isinstance(value, dict) else enumerate(value)


def _fields(value: Json, path: Path) -> Iterator[tuple[Path, Json]]:
    if isinstance(value, dict | list) and len(path) < _DEEPEST:
        for key, item in _items(value):
            if not (key == "role" and path and isinstance(path[-1], int)):  # A chat turn must keep its role.
                yield from _fields(item, (*path, key))
    elif value not in (None, "", [], {}):
        yield path, value


def _is_speech(path: Path) -> bool:
    """Whether this is the text of a chat turn. That is emptied and not removed, so that the turn keeps its shape."""
    return len(path) > 1 and isinstance(path[-2], int) and path[-1] in ("text", "content")


def _run_of(fields: dict[Path, Json]) -> Part:
    return Part(next(iter(fields)), " ".join(map(as_text, fields.values())), run=frozenset(fields))


def _parts(path: Path, value: Json, sentences: list[tuple[int, int]], run: int) -> Iterator[Part]:
    if len(sentences) <= run and not (sentences and _is_speech(path)):
        yield Part(path, as_text(value))
    else:
        for n in range(0, len(sentences), run):
            start, end = sentences[n][0], sentences[n : n + run][-1][1]
            yield Part(path, value[start:end], (start, end))


def _edited(value: Json, path: Path, span: tuple[int, int] | None, filler: str | None) -> Json:
    if not path:
        return (value[: span[0]] + (filler or "") + value[span[1] :]) if span else filler or ""
    edited = value.copy()
    if len(path) == 1 and span is None and filler is None:
        del edited[path[0]]
    else:
        edited[path[0]] = _edited(value[path[0]], path[1:], span, filler)
    return edited


def _emptied(value: Json, path: Path, taken: frozenset[Path], filler: str | None) -> Json:
    """In one pass, since taking each field out by itself would copy a long list for each."""
    if path in taken:
        return filler or ""
    if not isinstance(value, dict | list) or len(path) >= _DEEPEST:
        return value
    inner = (((*path, key), item) for key, item in _items(value))
    kept = ((at, item) for at, item in inner if filler or at not in taken or _is_speech(at))
    left = {at[-1]: _emptied(item, at, taken, filler) for at, item in kept}
    return left if isinstance(value, dict) else list(left.values())
