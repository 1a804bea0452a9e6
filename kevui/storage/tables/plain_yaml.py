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


def _value(node: yaml.Node | None) -> Json:
    if isinstance(node, yaml.MappingNode):
        return mapping([(str(key.value), _value(value)) for key, value in node.value])
    if isinstance(node, yaml.SequenceNode):
        return list(map(_value, node.value))
    return None if node is None or node.tag.endswith(":null") else node.value
