"""The Spacefile: what `python app.py` opens when it has no arguments, and for whom."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from kevui.errors import KevuiError, first_line
from kevui.storage.hub.remote import is_repo_id
from kevui.storage.sources import DEMO

VERSION = 1
ROLES = ("owners", "labelers", "viewers")

Mode = Literal["demo", "team"]

_PERSON = re.compile(r"(org:)?\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Spacefile:
    dataset: str = DEMO
    model: str | None = None
    title: str = "kevui"
    mode: Mode | None = None
    """On a Space, None means demo."""
    owners: tuple[str, ...] = ()
    """Hugging Face user names, or `org:NAME`. So are `labelers` and `viewers`."""
    labelers: tuple[str, ...] = ()
    viewers: tuple[str, ...] = ()
    journal: str | None = None
    """The Hub dataset that keeps a team's journal."""
    predictions: str | None = None
    """The file of predictions that `kevui deploy` recorded."""

    @classmethod
    def read(cls, path: Path) -> "Spacefile":
        """Paths in it start from its own folder. A missing file gives the defaults."""
        stated = cls.as_written(path)

        def beside(name: str) -> str:
            return str(path.parent / name) if (path.parent / name).exists() else name

        return replace(
            stated,
            dataset=beside(stated.dataset),
            model=stated.model and beside(stated.model),
            predictions=stated.predictions and str(path.parent / stated.predictions),
        )

    @classmethod
    def as_written(cls, path: Path) -> "Spacefile":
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
            if key in ROLES:
                if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
                    raise KevuiError(f'`{key}` in {path} is not a list of names. Write it like ["ada", "org:acme"].')
                values[key] = tuple(value)
            elif not isinstance(value, str) or not value.strip():
                raise KevuiError(f"`{key}` in {path} is not text. Put its value in quotes, or remove the line.")
        stated = cls(**values)
        if problem := stated.problem():
            raise KevuiError(f"{path}: {problem}")
        return stated

    def problem(self) -> str | None:
        people = (*self.owners, *self.labelers, *self.viewers)
        if self.mode not in (None, "demo", "team"):
            return f"There is no mode `{self.mode}`. Choose demo or team."
        if (name := next((name for name in people if not _PERSON.fullmatch(name)), None)) is not None:
            return f"`{name}` names nobody. Write a Hugging Face user name, or org:NAME."
        if self.journal is not None and not is_repo_id(self.journal):
            return f"The journal `{self.journal}` is not a Hub dataset's id. Write ORG/NAME."
        if self.mode == "team" and not self.owners:
            return "Team mode needs an owner, or nobody could save. Name one."
        if self.mode is None and (people or self.journal):  # Else a Space meant for a few would open to every visitor.
            return "People and a journal count only in team mode. Set the mode to team."
        return None

    def text(self) -> str:
        import yaml

        stated = {key: list(value) if key in ROLES else value for key, value in vars(self).items() if value}
        return yaml.safe_dump({"version": VERSION, **stated}, sort_keys=False, allow_unicode=True)
