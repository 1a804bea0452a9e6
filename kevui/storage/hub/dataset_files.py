"""Which files of a Hub dataset are which split: by the configs in its card, else by their names."""

import re
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from urllib.parse import unquote

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.storage.files import names
from kevui.storage.hub.downloading import Repo

PREFIX = "hf://datasets/"
DEFAULT = "default"

Splits = dict[str, list[str]]

_ADDRESS = re.compile(r"([^/@]+/[^/@]+)(?:@(refs/(?:pr|convert)/[^/]+|[^/]+))?(?:/([^@]*?))?(?:@(.+))?/*")
_NOT_DATA = (
    "manifest.json",
    "dataset_info.json",
    "dataset_infos.json",
    "dataset_dict.json",
    "state.json",
    "config.json",
)
_SPLIT_WORD = re.compile(r"(?:^|[-_./])(train|validation|valid|val|dev|test)(?=[-_./\d])", re.IGNORECASE)


@dataclass(frozen=True)
class HubAddress:
    id: str
    revision: str
    part: str
    """A config, a folder or a file. Empty for the default config."""

    @classmethod
    def parse(cls, given: str) -> "HubAddress":
        match = _ADDRESS.fullmatch(given.removeprefix(PREFIX)) if given.startswith(PREFIX) else None
        if match is None or ".." in given:
            raise KevuiError(f"`{given}` is not a dataset's address. Write {PREFIX}ORG/NAME[@REVISION][/CONFIG].")
        return cls(match[1], unquote(match[2] or match[4] or ""), match[3] or "")

    @property
    def repo(self) -> str:
        return f"{self.id}@{self.revision}" if self.revision else self.id


def choose(repo: Repo, part: str) -> tuple[str, Splits]:
    """The config's name, and its files."""
    configs, default = _from_card(repo)
    configs = configs or _from_names(repo.files)
    if part and part not in configs:
        files = [file for file in repo.files if file == part or file.startswith(f"{part}/")]
        if not (splits := _by_split(files)):
            raise KevuiError(
                f"{repo.id} has no config, folder or file `{part}`. Its configs are: {', '.join(configs)}."
            )
        owner = next(
            (name for name, its in configs.items() if {*files} <= {f for fs in its.values() for f in fs}), None
        )
        own = (
            {s: [f for f in fs if f in files] for s, fs in configs[owner].items() if {*fs} & {*files}}
            if owner
            else splits
        )
        return owner or part, own
    name = part or default or (DEFAULT if DEFAULT in configs else next(iter(configs)) if len(configs) == 1 else None)
    if not configs:
        raise KevuiError(f"{repo.id} has no JSONL, Parquet or CSV files. Check the name.")
    if name is None:
        example = f"{PREFIX}{repo.id}/{next(iter(configs))}"
        raise KevuiError(f"{repo.id} has several configs: {', '.join(configs)}. Name one, as in {example}.")
    return name, configs[name]


def copy_names(splits: Splits) -> dict[str, str]:
    """A name for each file's working copy that tells its split."""
    copies: dict[str, str] = {}
    for split, files in splits.items():
        safe = re.sub(r"[^\w.-]", "_", split).lstrip(".")
        for file in files:
            base = PurePosixPath(file).name
            suffix = base.removeprefix(names.stem(base)) if names.kind(base) == "rows" else ".jsonl"
            name = names.stem(base) + suffix
            if names.split_name(name) != names.split_name(split) or name in copies or "\\" in name:
                name = f"{safe}-{files.index(file):05}-of-{len(files):05}{suffix}" if len(files) > 1 else safe + suffix
            copies[name] = file
    return copies


def _from_card(repo: Repo) -> tuple[dict[str, Splits], str | None]:
    if "README.md" not in repo.files:
        return {}, None
    import yaml

    text = (repo.fetch(["README.md"]) / "README.md").read_text(encoding="utf-8-sig", errors="replace")
    front = re.match(r"\s*---\s*\n(.*?)\n---", text, re.DOTALL)
    configs, default = {}, None
    try:
        for config in (yaml.safe_load(front[1]) or {}).get("configs") or [] if front else []:
            name = str(config["config_name"])
            if splits := _config_splits(repo, config):
                configs[name], default = splits, name if config.get("default") else default
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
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


def _by_split(files: list[str]) -> Splits:
    kinds = {file: names.kind(PurePosixPath(file).name) for file in files if is_data(file)}
    best = next((kind for kind in names.KINDS if kind in kinds.values()), None)
    splits: defaultdict[str, list[str]] = defaultdict(list)
    for file in sorted(file for file, kind in kinds.items() if kind == best):
        words = _SPLIT_WORD.findall(file)
        splits[names.split_name(words[-1] if words else PurePosixPath(file).name)].append(file)
    return dict(splits)


def is_data(file: str) -> bool:
    path = PurePosixPath(file)
    return names.kind(path.name) is not None and path.name not in _NOT_DATA and not any(p[0] == "." for p in path.parts)
