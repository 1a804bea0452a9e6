"""The folders that kevui owns."""

import os
from pathlib import Path

import platformdirs

from kevui.decision import digest


def cache_folder() -> Path:
    """Holds only what can be made again."""
    return Path(os.environ.get("KEVUI_CACHE") or platformdirs.user_cache_dir("kevui")).absolute()


def data_folder() -> Path:
    """Holds working copies, and so corrections."""
    return Path(os.environ.get("KEVUI_DATA") or platformdirs.user_data_dir("kevui")).absolute()


def push_folder(dataset_folder: Path) -> Path:
    """Always the same for one dataset, because indexes are cached by path and would pile up."""
    return cache_folder() / "push" / digest(str(dataset_folder))


def assets_folder() -> Path:
    """`assets/` is inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "_assets" if (package / "_assets").is_dir() else package.parent / "assets"
