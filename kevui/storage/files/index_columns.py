"""Builds an index's columns of metadata, within a budget."""

from collections.abc import Mapping

from kevui.decision import Json, as_text
from kevui.storage.files.index import FACETS, Column

_MOST_FIELDS = 24
_MOST_VALUES = 400_000
_LONGEST = 200


class ColumnBuilder:
    """A field that holds JSON, long texts or too many values gets no column, and a filter on it reads the cases."""

    def __init__(self) -> None:
        self.fields: dict[str, None] = {}
        self._columns = {name: Column() for name in FACETS}
        self._codes: dict[str, dict[str, int]] = {name: {"": 0} for name in FACETS}
        self._count = self._values = 0

    def add(self, facets: Mapping[str, str], meta: Mapping[str, Json]) -> None:
        for name in meta.keys() - self.fields.keys():
            if name not in FACETS and len(self._columns) < _MOST_FIELDS:
                self._columns[name], self._codes[name] = Column(), {"": 0}
                self._columns[name].codes.frombytes(bytes(4 * self._count))
        self.fields.update(dict.fromkeys(meta))
        for name, column in list(self._columns.items()):
            value = facets.get(name) if name in FACETS else meta.get(name)
            text = "" if value is None else as_text(value)
            code = self._codes[name].setdefault(text, len(column.values))
            column.codes.append(code)
            if code == len(column.values):
                column.values.append(text)
                self._values += name not in FACETS
            if name not in FACETS and (isinstance(value, dict | list) or value == "" or len(text) > _LONGEST):
                self._drop(name)
        self._count += 1
        if self._values > _MOST_VALUES:
            self._drop(max(self._columns.keys() - set(FACETS), key=lambda name: len(self._codes[name])))

    def finish(self) -> dict[str, Column]:
        return self._columns

    def _drop(self, name: str) -> None:
        self._values -= len(self._columns.pop(name).values) - 1
        del self._codes[name]
