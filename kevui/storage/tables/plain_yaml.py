"""YAML in which `no`, `1.10` and `2026-01-02` stay the words that they are, since they may name options."""

from collections import Counter

import yaml

from kevui.decision import Json
from kevui.formats.values import quote

_QUOTING = ". Indent with spaces, and put text that has `:`, `?` or `#` in quotes"


def load(text: str) -> Json:
    """Raises `ValueError`."""
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):  # A few can unfold into gigabytes.
            raise ValueError("it has an alias, which starts with `*`. Put that text in quotes, or write it out")
        return _value(yaml.compose(text))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(
            f"{getattr(error, 'problem', error)}, at line {mark.line + 1}{_QUOTING}" if mark else str(error)
        ) from None


def mapping(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    """Parsers keep only the last value of a key, and so would lose an option or a question."""
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f"it has the key {quote(repeated[0])} twice")
    return dict(pairs)


def with_members(text: str, field: str, members: dict[str, Json]) -> str:
    """Give one of the top fields these members. Those that stay keep their text, and so do comments between them."""
    root, old = yaml.compose(text), load(text)[field]
    assert root is not None
    node = next(value for key, value in root.value if key.value == field)
    if node.flow_style or not members:
        raise ValueError("it has no block of members")
    indent, newline = " " * node.start_mark.column, "\r\n" if "\r\n" in text else "\n"

    def written(name: str) -> str:
        lines = yaml.safe_dump({name: members[name]}, allow_unicode=True, sort_keys=False, width=110).splitlines()
        return "".join(indent + line + newline for line in lines)

    added = "".join(written(name) for name in members if name not in old)
    text = text if text.endswith("\n") else text + newline
    for key, value in reversed(node.value):
        start, end = key.start_mark.index - len(indent), text.index("\n", _last_index(value) - 1) + 1
        is_same = key.value in members and repr(members[key.value]) == repr(old[key.value])
        own = text[start:end] if is_same else written(key.value) if key.value in members else ""
        text, added = text[:start] + own + added + text[end:], ""
    return text


def _last_index(node: yaml.Node) -> int:
    """A block's own end lies after any comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _last_index(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return int(node.end_mark.index)


def _value(node: yaml.Node | None) -> Json:
    if isinstance(node, yaml.MappingNode):
        return mapping([(str(key.value), _value(value)) for key, value in node.value])
    if isinstance(node, yaml.SequenceNode):
        return list(map(_value, node.value))
    return None if node is None or node.tag.endswith(":null") else node.value
