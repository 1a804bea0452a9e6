"""The `manifest.json` beside prepared splits. Their loader refuses a split whose hash is not the one in it."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

from kevui.errors import Finding, first_line
from kevui.storage import durable, jsontext
from kevui.storage.durable import Stamp

NAME = "manifest.json"


def update(split: Path) -> None:
    """Only the hash changes, so that undoing a correction restores the manifest too."""
    for file in dict.fromkeys([split, split.resolve()]):
        manifest, listed = file.with_name(NAME), _listed_hash(file)
        if listed is not None and listed != (actual := _hash(file)):
            content = manifest.read_bytes().decode()
            text = content.removeprefix("\ufeff")
            changed = content.removesuffix(text) + jsontext.put(text, ("files", file.name, "sha256"), actual)
            durable.remove_drafts(manifest.resolve())
            with durable.replacing(manifest.resolve()) as out:
                out.write(changed.encode())


def check(split: Path) -> Finding | None:
    try:
        listed = _listed_hash(split)
    except OSError as error:
        return Finding("manifest", "error", f"{NAME} cannot be read ({first_line(error)}). Mend that.", str(split))
    if listed is None or not split.exists() or listed == (actual := _hash(split)):
        return None
    message = (
        f"{NAME} has another hash for this file, so its loader refuses it. If the change is meant, write {actual}."
    )
    return Finding("manifest", "error", message, str(split))


def _listed_hash(split: Path) -> str | None:
    try:
        return str(json.loads(split.with_name(NAME).read_bytes().decode("utf-8-sig"))["files"][split.name]["sha256"])
    except (FileNotFoundError, IsADirectoryError, ValueError, KeyError, TypeError, RecursionError):
        return None


def _hash(path: Path) -> str:
    return _hash_of(path, Stamp.of(path))


@lru_cache(maxsize=64)
def _hash_of(path: Path, _: Stamp) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
