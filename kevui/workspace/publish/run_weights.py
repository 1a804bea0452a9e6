"""What a Space gets of a run: the files that it takes to predict, and none that tell of the training data."""

import json
from pathlib import Path

from kevui.models import probe
from kevui.models.checkpoints import laya
from kevui.models.checkpoints.abstention import Abstention
from kevui.storage.hub.downloading import open_repo
from kevui.storage.hub.remote import Content


def of_laya(checkpoint: Path) -> dict[str, Content]:
    """The trainer writes its report into the config too. Of that, only the thresholds go."""
    config = json.loads((checkpoint / laya.CONFIG).read_bytes())
    config.pop("training", None)
    if own := Abstention.of(checkpoint):
        config["training"] = {"abstention_thresholds": own.thresholds, "laya_train": {"target_error": own.target_error}}
    names = open_repo(str(checkpoint)).matching("model.safetensors", "tokenizer/*", "encoder/*")
    return {laya.CONFIG: json.dumps(config, indent=2).encode(), **{name: checkpoint / name for name in names}}


def of_probe(checkpoint: Path, place: str) -> dict[str, Content]:
    """An encoder that is on this machine alone goes with it. `place` is the probe's folder in the Space."""
    config = json.loads((checkpoint / probe.CONFIG).read_bytes())
    files: dict[str, Content] = {path.name: path for path in checkpoint.glob("*.npz")}
    if (encoder := Path(config["encoder"]).expanduser()).is_dir():
        files |= {f"encoder/{name}": encoder / name for name in open_repo(str(encoder)).files}
        config["encoder"] = f"{place}/encoder"
    return files | {probe.CONFIG: json.dumps(config, indent=2).encode()}
