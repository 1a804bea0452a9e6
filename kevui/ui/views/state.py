"""A state as nodes that a browser can draw in order, and at once however large the state is.

Objects travel as pairs, because JavaScript reorders keys such as "10".
"""

import json
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from kevui.decision import Json, as_text

_SPEAKER = ("role", "speaker", "from", "author", "sender")
_SPEECH = ("text", "content", "message", "value", "body")
_PREVIEW = 90


class StateNode(NamedTuple):
    kind: str
    content: "str | list[tuple[str, StateNode]]"
    omitted: int


class _Budget:
    def __init__(self, characters: int, nodes: int) -> None:
        self.characters, self.nodes = characters, nodes

    def node(self, value: Json) -> StateNode:
        self.nodes -= 1
        if isinstance(value, str):
            shown = value[: max(self.characters, 200)]
            self.characters -= len(shown)
            return StateNode("text", shown, len(value) - len(shown))
        if isinstance(value, dict) and value:
            return self._children("object", iter(value.items()), len(value))
        if isinstance(value, list) and value:
            if all(map(_turn, value)):
                return self._children("turns", filter(None, map(_turn, value)), len(value))
            return self._children("list", ((str(n), item) for n, item in enumerate(value)), len(value))
        return StateNode("value", json.dumps(value), 0)

    def _children(self, kind: str, items: Iterator[tuple[str, Json]], count: int) -> StateNode:
        children = []
        for name, value in items:
            if self.nodes <= 0:
                break
            children.append((name[:200], self.node(value)))
        return StateNode(kind, children, count - len(children))


def readable(state: Json, *, whole: bool = False) -> StateNode:
    return (_Budget(20_000_000, 50_000) if whole else _Budget(20_000, 400)).node(state)


def raw(state: Json) -> StateNode:
    return StateNode("raw", json.dumps(state, ensure_ascii=False, indent=2), 0)


def preview(state: Json, length: int = _PREVIEW) -> str:
    """The words by which a person would know the case in a list: its first long text."""
    texts = list(islice(_texts(state), 40))
    best = next((text for text in texts if len(text) >= 30), max(texts, key=len, default=""))
    return " ".join(best[: 4 * length].split())[:length]


def _turn(item: Json) -> tuple[str, Json] | None:
    """The speaker, and the words. Any further field stays in view."""
    if not isinstance(item, dict):
        return None
    speaker = next((key for key in _SPEAKER if isinstance(item.get(key), str)), None)
    speech = next((key for key in _SPEECH if key in item), None)
    if speaker is None or speech is None:
        return None
    return item[speaker], item[speech] if len(item) == 2 else {k: v for k, v in item.items() if k != speaker}


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None:
        yield as_text(value)
