"""Which files of a Hub dataset are which split: by the configs in its card, else by their names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from urllib.parse import unquote

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.storage.files import names
from kevui.storage.hub.downloading import Repo
from kevui.storage.tables import settings

PREFIX = "hf://datasets/"
DEFAULT = "default"

Splits = dict[str, list[str]]
"""The files of each split, by its name."""

_ADDRESS = re.compile(PREFIX + r"([^/@]+/[^/@]+)(?:@(refs/(?:pr|convert)/[^/]+|[^/]+))?(?:/([^@]*?))?(?:@(.+))?/*")
_NOT_DATA = re.compile(r"(manifest|dataset_infos?|dataset_dict|state|config)\.json")
_SPLIT_WORD = re.compile(r"(?:^|[-_./])(train|validation|valid|val|dev|test)(?=[-_./\d])", re.IGNORECASE)


@dataclass(frozen=True)
class HubAddress:
    id: str
    revision: str
    part: str
    """A config, a folder or a file. Empty for the default config."""

    @classmethod
    def parse(cls, given: str) -> "HubAddress":
        match = _ADDRESS.fullmatch(given)
        if match is None or ".." in given:
            raise KevuiError(f"`{given}` is not a dataset's address. Write {PREFIX}ORG/NAME[@REVISION][/CONFIG].")
        return cls(match[1], unquote(match[2] or match[4] or ""), match[3] or "")

    @property
    def repo(self) -> str:
        return f"{self.id}@{self.revision}" if self.revision else self.id


def choose(repo: Repo, part: str) -> tuple[str, Splits]:
    """The config that an address's `part` names, and its files."""
    configs, default = _from_card(repo)
    configs = configs or _from_names(repo.files)
    listed = ", ".join(configs)
    if part and part not in configs:
        files = {file for file in repo.files if file == part or file.startswith(f"{part}/")}
        if not (splits := _by_split(files)):
            raise KevuiError(f"{repo.id} has no config, folder or file `{part}`. Its configs are: {listed}.")
        for name, its in configs.items():  # Files that belong to a config share its working copy.
            if files <= set().union(*its.values()):
                return name, {split: own for split, paths in its.items() if (own := [p for p in paths if p in files])}
        return part, splits
    if not configs:
        raise KevuiError(f"{repo.id} has no JSONL, Parquet or CSV files. Check the name.")
    first = next(iter(configs))
    name = part or default or (first if len(configs) == 1 else DEFAULT)
    if name not in configs:
        raise KevuiError(f"{repo.id} has several configs: {listed}. Name one, as in {PREFIX}{repo.id}/{first}.")
    return name, configs[name]


def copy_names(splits: Splits) -> dict[str, str]:
    """Each file, by the name of its working copy. kevui tells a copy's split by that name alone."""
    copies: dict[str, str] = {}
    for split, files in splits.items():
        safe = re.sub(r"[^\w.-]", "_", split).lstrip(".")
        for file in files:
            base = PurePosixPath(file).name
            suffix = base.removeprefix(names.stem(base)) if names.kind(base) in names.IN_PLACE else ".jsonl"
            name = names.stem(base) + suffix
            if names.split_name(name) != names.split_name(split) or name in copies or "\\" in name:
                name = f"{safe}-{files.index(file):05}-of-{len(files):05}{suffix}" if len(files) > 1 else safe + suffix
            copies[name] = file
    return copies


def features_of(repo: Repo, config: str) -> Json:
    """The columns that the card declares for a config, if it does."""
    info = _card(repo).get("dataset_info")
    infos = [its for its in (info if isinstance(info, list) else [info]) if isinstance(its, dict)]
    own = [its for its in infos if str(its.get("config_name", DEFAULT if len(infos) > 1 else config)) == config]
    return own[0].get("features") if own else None


def settings_path(repo: Repo, part: str) -> str:
    """Where the columns and questions of a config's table are, or are to go. Another config has its own."""
    config = choose(repo, part)[0]  # It is the same for one of its files.
    files = {file for its in choose(repo, config)[1].values() for file in its}
    first = PurePosixPath(min(files, key=lambda file: names.rank(PurePosixPath(file).name)))
    own, beside = f"{first}.{settings.NAME}", str(first.with_name(settings.NAME))
    others = [PurePosixPath(file) for file in repo.files if is_data(file) and file not in files]
    found = [path for path in (own, beside, *([] if others else [settings.NAME])) if path in repo.files]
    return found[0] if found else own if any(other.parent == first.parent for other in others) else beside


def _card(repo: Repo) -> dict[str, Json]:
    """The README's metadata. One that cannot be read has none."""
    if "README.md" not in repo.files:
        return {}
    import yaml
    from huggingface_hub import metadata_load

    try:
        return dict(metadata_load(repo.fetch(["README.md"]) / "README.md") or {})
    except (yaml.YAMLError, ValueError):
        return {}


def _from_card(repo: Repo) -> tuple[dict[str, Splits], str | None]:
    """The configs that the README lists, and the default one."""
    configs, default = {}, None
    try:
        for config in _card(repo).get("configs") or []:
            name = str(config["config_name"])
            if splits := _config_splits(repo, config):
                configs[name], default = splits, name if config.get("default") else default
    except (ValueError, AttributeError, KeyError, TypeError):
        return {}, None
    return configs, default


def _config_splits(repo: Repo, config: Json) -> Splits:
    root = f"{config['data_dir'].strip('/')}/" if config.get("data_dir") else ""

    def matching(patterns: Json) -> list[str]:
        listed = [root + p.removeprefix("./") for p in ([patterns] if isinstance(patterns, str) else patterns)]
        deep = [form for p in listed if "**" in p for form in (p, p.replace("**/", ""))]
        found = {*repo.matching(*listed), *(file for file in repo.files if any(fnmatchcase(file, p) for p in deep))}
        return sorted(file for file in found if is_data(file))

    given = config.get("data_files") or "**"
    if isinstance(given, list) and all(isinstance(item, dict) for item in given):
        return {str(item["split"]): files for item in given if (files := matching(item["path"]))}
    return _by_split(matching(given))


def _from_names(files: tuple[str, ...]) -> dict[str, Splits]:
    """A folder is a config, unless it is `data` or is named after a split."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for file in filter(is_data, files):
        folders = [f for f in PurePosixPath(file).parts[:-1] if f != "data" and names.split_name(f) not in names.USUAL]
        groups["/".join(folders) or DEFAULT].append(file)
    return {name: _by_split(group) for name, group in groups.items()}


def _by_split(files: Iterable[str]) -> Splits:
    kinds = {file: names.kind(PurePosixPath(file).name) for file in files if is_data(file)}
    best = next((kind for kind in names.KINDS if kind in kinds.values()), None)
    splits: defaultdict[str, list[str]] = defaultdict(list)
    for file in sorted(file for file, kind in kinds.items() if kind == best):
        words = _SPLIT_WORD.findall(file)
        splits[names.split_name(words[-1] if words else PurePosixPath(file).name)].append(file)
    return dict(splits)


def is_data(file: str) -> bool:
    name, is_hidden = PurePosixPath(file).name, "/." in f"/{file}"
    return names.kind(name) in ("rows", "parquet", "csv") and not _NOT_DATA.fullmatch(name) and not is_hidden
