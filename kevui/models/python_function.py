"""`python:MODULE:FUNCTION`. It returns a tokenizer, a layout's name, and a callable from a batch to logits."""

import importlib
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kevui import layouts
from kevui.decision import Question, digest
from kevui.errors import KevuiError, first_line
from kevui.layouts import tokenizer as tokenizers
from kevui.layouts.base import Settings
from kevui.layouts.tokenizer import Tokenizer
from kevui.models.base import Model, Row
from kevui.models.checkpoints import pretrained
from kevui.models.checkpoints.decision1 import TYPES
from kevui.models.checkpoints.token_model import TokenModel
from kevui.process.progress import Progress
from kevui.storage.folders import cache_folder

PREFIX = "python:"


class PythonFunction:
    def __init__(self, name: str) -> None:
        self._name = name
        words, layout, self._forward = _call(name)
        layouts.named(layout)
        self._tokenizer = tokenizers.load(str(words)) if isinstance(words, str | Path) else Tokenizer(words, name)
        # The screen's tokens are made in another process, which needs this very tokenizer.
        inner = self._tokenizer.inner
        identity = digest(inner.backend_tokenizer.to_str(), inner.special_tokens_map, inner.model_max_length)
        folder = cache_folder() / "tokenizers" / identity
        inner.save_pretrained(folder)
        self.settings = Settings(layout, str(folder))

    def load(self, chosen: Settings, exact: bool, progress: Progress | None) -> Model:
        encoder = layouts.Encoder(chosen.over(self.settings), self._tokenizer)
        layout, pad = self.settings.layout or "", encoder.tokenizer.inner.pad_token_id
        model = TokenModel(self._name, None, encoder, _UserNetwork(self._name, self._forward, layout, pad))
        model.info = replace(model.info, device="python")
        return model


class _UserNetwork:
    """Calls the user's function with a batch on the CPU. The function moves it to another device if it wants one."""

    device, precision = "cpu", ""
    positions: int | None = None

    def __init__(self, name: str, forward: Callable[[dict[str, Any]], Any], layout: str, pad: int | None) -> None:
        self._name, self._forward, self._layout, self._pad = name, forward, layout, pad

    def logits(self, rows: Sequence[Row]) -> list[list[float]]:
        import torch

        batch = pretrained.token_batch([row.encoding.ids for row in rows], self._pad) | self._marker_tensors(rows)
        with torch.no_grad():
            result = self._forward(batch)
        result = result["logits"] if hasattr(result, "keys") else result[0] if isinstance(result, tuple) else result
        logits, counts = torch.as_tensor(result).float(), [len(row.encoding.markers) for row in rows]
        if logits.dim() != 2 or len(logits) != len(rows) or logits.shape[1] < max(counts):
            shapes = f"logits of the shape {list(logits.shape)}, for {len(rows)} rows of up to {max(counts)} options"
            raise KevuiError(f"{self._name} returned {shapes}. Return one logit for each option of each row.")
        return [row[:count] for row, count in zip(logits.tolist(), counts, strict=True)]

    def _marker_tensors(self, rows: Sequence[Row]) -> dict[str, Any]:
        import torch

        padded, markers = pretrained.padded, [row.encoding.markers for row in rows]
        positions, is_marker = padded(markers, 0), padded([[True] * len(row) for row in markers], False)
        if self._layout == "candidates":
            values = padded([_level_values(row.question) for row in rows], 0)
            kinds = torch.tensor([TYPES.index(row.question.type) for row in rows])
            return {"marker_positions": positions, "valid_candidates": is_marker, "values": values, "kind_ids": kinds}
        if self._layout == "laya":
            from kevui.layouts.laya_package import QUESTION_TYPES

            kinds = torch.tensor([QUESTION_TYPES[row.question.type] for row in rows])
            return {"marker_pos": positions, "marker_mask": is_marker, "qtype": kinds}
        decides = torch.tensor([-1 if row.encoding.decide is None else row.encoding.decide for row in rows])
        return {"option_positions": padded(markers, -1), "option_mask": is_marker, "decide_positions": decides}


def _level_values(question: Question) -> list[float]:
    """What each level of a score is worth. Zeros for any other type of question."""
    return [float(value) if question.type == "score" else 0.0 for value in question.values or range(len(question.keys))]


def _call(name: str) -> tuple[Any, str, Callable[[dict[str, Any]], Any]]:
    module, _, function = name.removeprefix(PREFIX).rpartition(":")
    if not module or not function:
        raise KevuiError(f"`{name}` does not name a function. Write {PREFIX}MODULE:FUNCTION.")
    folder, module = (Path(module).parent, Path(module).stem) if module.endswith(".py") else (Path(), module)
    sys.path.insert(0, str(folder.absolute()))
    try:
        returned = getattr(importlib.import_module(module), function)()
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        is_users_code = Path(frame.filename).is_file() and frame.filename != __file__
        place = f" at {frame.filename}:{frame.lineno}" if is_users_code else ""
        raise KevuiError(f"{name} failed with {type(error).__name__}{place}: {first_line(error)}. Mend it.") from None
    match returned:
        case (tokenizer, str(layout), forward) if callable(forward):
            return tokenizer, layout, forward
    raise KevuiError(f"{name} must return a tokenizer, a layout's name and a callable. Mend it.")
