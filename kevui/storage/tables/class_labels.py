"""Hugging Face's `ClassLabel`: a column holds class numbers, and their names are stated once, apart from the rows."""

import contextlib
import json
from collections.abc import Mapping, Sequence

from kevui.decision import Json
from kevui.formats.values import MAX_OPTIONS

Classes = Mapping[str, Sequence[str]]
"""The names, in the order of their numbers, by column."""

NO_LABEL = -1
_KEY = b"huggingface"
_WRAPPERS = ("class_label", "dtype", "feature", "sequence", "list", "large_list")


def in_schema(metadata: Mapping[bytes, bytes] | None) -> Classes:
    return _usable({column: _names(feature) for column, feature in _info(metadata)["info"]["features"].items()})


def in_card(features: Json) -> Classes:
    """From the `features` of a dataset card's `dataset_info`."""
    listed = [its for its in features if isinstance(its, dict)] if isinstance(features, list) else []
    return _usable({str(feature.get("name")): _names(feature) for feature in listed})


def stated(metadata: Mapping[bytes, bytes] | None, classes: Classes, lists: Sequence[str]) -> dict[bytes, bytes]:
    """A schema's metadata, with these names. The columns in `lists` hold several classes in a cell."""
    known, info = in_schema(metadata), _info(metadata)
    changed = {column: names for column, names in classes.items() if known.get(column) != names}
    for column, names in changed.items():
        feature = {"names": names, "_type": "ClassLabel"}
        info["info"]["features"][column] = {"feature": feature, "_type": "Sequence"} if column in lists else feature
    return dict(metadata or {}) | ({_KEY: json.dumps(info).encode()} if changed else {})


def named(cell: Json, names: Sequence[str]) -> Json:
    if isinstance(cell, list):
        return [named(item, names) for item in cell]
    if not isinstance(cell, int) or cell == NO_LABEL:
        return None if cell == NO_LABEL else cell
    return names[cell] if 0 <= cell < len(names) else f"class number {cell}"


def numbered(cell: Json, names: Sequence[str]) -> Json:
    """Raises `ValueError` for a name that is not listed."""
    if isinstance(cell, list):
        return [numbered(item, names) for item in cell]
    return NO_LABEL if cell is None else names.index(cell)


def _info(metadata: Mapping[bytes, bytes] | None) -> Json:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        if isinstance((info := json.loads((metadata or {})[_KEY]))["info"]["features"], dict):
            return info
    return {"info": {"features": {}}}


def _names(feature: Json) -> list[str]:
    """A schema lists them, and a card gives them by number. Either may wrap them, for a list of classes."""
    if not isinstance(feature, dict):
        return _names(feature[0]) if isinstance(feature, list) and len(feature) == 1 else []
    names = feature.get("names")
    if isinstance(names, dict):
        by_number = {str(number): name for number, name in names.items()}
        names = [by_number.get(str(number), "") for number in range(len(names))]
    if isinstance(names, list):
        return list(map(str, names))
    return next(filter(None, (_names(feature.get(key)) for key in _WRAPPERS)), [])


def _usable(classes: Mapping[str, list[str]]) -> Classes:
    """Names that could not be told apart as options stay numbers."""
    stripped = {column: [name.strip() for name in names] for column, names in classes.items()}
    return {
        column: names
        for column, names in stripped.items()
        if all(names) and 2 <= len(set(names)) == len(names) <= MAX_OPTIONS
    }
