"""What a file's name says: its kind, and its split."""

import re
from typing import Literal

Kind = Literal["rows", "parquet", "csv"]

USUAL = ("train", "validation", "test")
KINDS: tuple[Kind, ...] = ("rows", "parquet", "csv")
"""Where files of several kinds lie together, the first kind is the data."""
IN_PLACE: tuple[Kind, ...] = ("rows", "csv")
"""The kinds that a save can correct where they lie. The others get a working copy."""

_SUFFIX = re.compile(r"(?:\.(jsonl|ndjson|json|parquet|csv|tsv))?(\.gz)?$", re.IGNORECASE)
_SHARD = re.compile(r"[-_.]\d+-of-\d+(-[0-9a-f]+)?$")
_USUAL_SHARD = re.compile(r"(train|validation|valid|val|dev|test)(?:[-_.](?:part|shard)?[-_]?\d+)?")


def stem(name: str) -> str:
    return _SUFFIX.sub("", name, count=1)


def kind(name: str) -> Kind | None:
    suffix = name.removeprefix(stem(name)).lower()
    if name.startswith(".") or not suffix or (suffix == ".gz" and "." in stem(name)):
        return None
    return "parquet" if "parquet" in suffix else "csv" if "sv" in suffix else "rows"


def split_name(name: str) -> str:
    """The split that a file's name, or a user's word, stands for."""
    bare = _SHARD.sub("", stem(name))
    usual = _USUAL_SHARD.fullmatch(bare.lower())
    return bare if usual is None else usual[1] if usual[1] in USUAL else "validation"


def rank(name: str) -> tuple[int, list[str]]:
    """Sorts files with the usual splits first, and shard 2 before shard 10."""
    split = split_name(name)
    return (*USUAL, split).index(split), [
        part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)
    ]
