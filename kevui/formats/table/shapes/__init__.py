"""Where a table's rows keep their labels: in plain columns, or as another tool exports them."""

from collections.abc import Sequence

from kevui.formats.base import Row
from kevui.formats.table.shapes.base import PLAIN, AnnotatorFiles, Shape
from kevui.formats.table.shapes.keyed import Keyed, Weighted
from kevui.formats.table.shapes.label_studio import FlatAnnotations, Tasks
from kevui.formats.table.shapes.prodigy import Prodigy

_ALL = (Tasks(), FlatAnnotations(), Prodigy(), Weighted("gold"), Keyed("gold"), Keyed("expected"), AnnotatorFiles())
SHAPES = {shape.name: shape for shape in (*_ALL, PLAIN)}


def shape_of(rows: Sequence[Row]) -> Shape:
    """By a file's first rows."""
    return next((shape for shape in _ALL if shape.claims(rows)), PLAIN)
