"""The Spacefile: what `python app.py` opens when it has no arguments."""

from dataclasses import dataclass
from pathlib import Path

from kevui.errors import KevuiError, first_line
from kevui.storage.sources import DEMO

VERSION = 1


@dataclass(frozen=True)
class Spacefile:
    dataset: str = DEMO
    model: str | None = None
    title: str = "kevui"

    @classmethod
    def read(cls, path: Path) -> "Spacefile":
        """Paths in it start from its own folder. A missing file says nothing."""
        import yaml

        try:
            values = yaml.safe_load(path.read_bytes())
        except FileNotFoundError:
            return cls()
        except (OSError, yaml.YAMLError) as error:
            mark = getattr(error, "problem_mark", None)
            cause = f"line {mark.line + 1} is not valid YAML" if mark else first_line(error)
            raise KevuiError(f"Cannot read {path}: {cause}. Mend it.") from None
        version = values.pop("version", None) if isinstance(values, dict) else None
        if type(version) is not int or version < 1:
            raise KevuiError(f"{path} has no version number. Start it with `version: {VERSION}`.")
        if version > VERSION:
            raise KevuiError(f"{path} has version {version}, and this kevui reads up to {VERSION}. Upgrade kevui.")
        for key, value in values.items():
            if key not in cls.__dataclass_fields__:
                known = ", ".join(["version", *cls.__dataclass_fields__])
                raise KevuiError(f"{path} has the unknown key `{key}`. The keys are {known}.")
            if not isinstance(value, str) or not value.strip():
                raise KevuiError(f"`{key}` in {path} is not text. Put its value in quotes, or remove the line.")
        beside = {key: path.parent / values[key] for key in ("dataset", "model") if key in values}
        return cls(**values | {key: str(found) for key, found in beside.items() if found.exists()})
