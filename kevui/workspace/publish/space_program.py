"""The files that make kevui a Space, apart from its data and its model."""

import re
import tomllib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from kevui.storage.folders import assets_folder
from kevui.storage.hub.remote import Content

_PACKAGE = Path(__file__).resolve().parents[2]
_ZERO_GPU = ("spaces", "torch<2.12")
"""ZeroGPU patches torch, and lists the releases up to 2.11."""

APP = '''"""The entry for `python app.py` and for a Space. With no arguments it opens what the Spacefile says."""

from pathlib import Path

from kevui.cli import run_app

if __name__ == "__main__":
    run_app(Path(__file__).with_name("Spacefile"))
'''
"""A wheel has no app.py to copy. A test keeps this equal to the repository's."""


def program() -> dict[str, Content]:
    """kevui is not published on a package index, so a Space gets the package itself, laid out as in a wheel."""
    files: dict[str, Content] = {"app.py": APP.encode()}
    files |= {f"kevui/{path.relative_to(_PACKAGE).as_posix()}": path for path in sorted(_PACKAGE.rglob("*.py"))}
    for path in sorted(assets_folder().rglob("*")):
        inner = path.relative_to(assets_folder())
        if path.is_file() and not any(part.startswith(".") for part in inner.parts):
            files[f"kevui/_assets/{inner.as_posix()}"] = path
    return files


def requirements(*, extra: str | None, zero_gpu: bool) -> bytes:
    """Only libraries: a Space installs these before it has the code."""
    return "".join(f"{line}\n" for line in [*_libraries(extra), *(_ZERO_GPU if zero_gpu else ())]).encode()


def choices_in(requirements: str) -> tuple[str | None, bool]:
    """The `extra` and `zero_gpu` that an earlier deploy wrote its requirements with, at whatever versions."""
    listed = _names(requirements.splitlines()) - _names(_libraries(None))
    return "kev" if listed & _names(_libraries("kev")) else None, _ZERO_GPU[0] in listed


def _libraries(extra: str | None) -> list[str]:
    if assets_folder().parent == _PACKAGE:  # Installed from a wheel.
        listed = (line.partition(";") for line in metadata.requires("kevui") or ())
        wanted = ("", f"extra == '{extra}'")
        return [name.strip() for name, _, marker in listed if marker.strip().replace('"', "'") in wanted]
    # A checkout may not be installed, or may have changed since.
    project = tomllib.loads((_PACKAGE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return [*project["dependencies"], *project["optional-dependencies"].get(extra, ())]


def _names(lines: Iterable[str]) -> set[str]:
    return {match[0] for line in lines if (match := re.match(r"[\w.-]+", line))}


def readme(title: str, *, is_team: bool) -> bytes:
    """Its front matter is what configures a Space."""
    import yaml

    front = {
        "title": title,
        "emoji": "🏷️",
        "colorFrom": "yellow",
        "colorTo": "blue",
        "sdk": "gradio",
        "sdk_version": metadata.version("gradio"),
        "python_version": "3.12",
        "app_file": "app.py",
        "short_description": "See the tokens, run the model, correct the gold",
        # Without the scope, a sign-in does not tell which organizations the person belongs to.
        **({"hf_oauth": True, "hf_oauth_scopes": ["read-memberships"]} if is_team else {}),
    }
    body = (
        "`kevui deploy` wrote this Space, and the next deploy replaces its files. The `Spacefile` says what it opens."
    )
    return f"---\n{yaml.safe_dump(front, sort_keys=False, allow_unicode=True)}---\n\n{body}\n".encode()
