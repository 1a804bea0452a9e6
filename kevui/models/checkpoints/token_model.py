"""A network, fed by the same encoder whose tokens the screen shows."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from kevui.decision import Distribution
from kevui.errors import KevuiError, first_line
from kevui.layouts import Encoder
from kevui.layouts.base import Settings
from kevui.models.base import Decision, ModelInfo, Network, Prediction, Row

_TOKEN_BUDGETS = {"cpu": 8192, "mps": 4096, "cuda": 32768}
_NO_MEMORY = re.compile(
    r"(out of|allocate|not enough) memory|alloc_failed|bad_alloc|invalid buffer size", re.IGNORECASE
)


class TokenModel:
    def __init__(self, name: str, identity: str | None, encoder: Encoder, network: Network) -> None:
        self.info = ModelInfo(name, identity, network.device, network.precision, 32 if network.device == "cuda" else 1)
        self.budget = _TOKEN_BUDGETS[network.device]
        self._encoder, self._network = encoder, network

    def reading(self, settings: Settings) -> "TokenModel":
        """The same weights, fed with other lengths or another view of their layout."""
        return TokenModel(self.info.name, None, Encoder(settings, self._encoder.tokenizer), self._network)

    def predict(self, decisions: Sequence[Decision]) -> list[Prediction]:
        """Rows of like length go together, so that little is padding. Rows that share a state stay together."""
        rows = [Row(case.questions[name], self._encoder.encode(case, name)) for case, name in decisions]
        results = [
            Prediction(case.id, name, error=row.encoding.refusal or self._excess(row))
            for (case, name), row in zip(decisions, rows, strict=True)
        ]
        shared = [row.encoding.shared_ids for row in rows]
        waiting = [n for n, result in enumerate(results) if not result.error]
        waiting.sort(key=lambda n: (len(shared[n]), shared[n], len(rows[n].encoding.ids)))
        while waiting:
            count = self._fitting([len(rows[n].encoding.ids) for n in waiting[:256]])
            batch = waiting[:count]
            for n, answer in zip(batch, self._answers([(results[n], rows[n]) for n in batch]), strict=True):
                results[n] = answer
            del waiting[:count]
        return results

    def _excess(self, row: Row) -> str | None:
        """Checked before the pass, because on CUDA one position past the model's table breaks all later passes too."""
        most = self._network.positions
        if most is None or (length := max(row.encoding.positions) + 1) <= most:
            return None
        remedy = f"Set the max length to {most:,} or less."
        return f"The model reads at most {most:,} tokens, and this has {length:,}. {remedy}"

    def _answers(self, batch: list[tuple[Prediction, Row]]) -> list[Prediction]:
        """A batch that fails is halved, until it fits the memory or one row is to blame."""
        rows = [row for _, row in batch]
        try:
            return [_answer(*asked, logits) for asked, logits in zip(batch, self._network.logits(rows), strict=True)]
        except KevuiError:
            raise
        except Exception as error:
            if len(batch) == 1:
                return [replace(batch[0][0], error=_failure(error, rows[0]))]
            if is_out_of_memory(error):
                self.budget = min(self.budget, len(rows) * max(len(row.encoding.ids) for row in rows) // 2)
        # Retried outside `except`, where the error's traceback no longer keeps the failed pass's tensors in memory.
        return self._answers(batch[: len(batch) // 2]) + self._answers(batch[len(batch) // 2 :])

    def _fitting(self, lengths: list[int]) -> int:
        """How many of these rows fit the budget when padded. One always does."""
        longest = 0
        for count, length in enumerate(lengths):
            longest = max(longest, length)
            if count and longest * (count + 1) > self.budget:
                return count
        return len(lengths)


def _answer(blank: Prediction, row: Row, logits: list[float]) -> Prediction:
    by_option = dict(zip(row.encoding.slots, logits, strict=True))
    top = max(logits)
    if any(map(math.isnan, logits)) or math.isinf(top):
        return replace(blank, error="The model gave NaN or infinity. Check its weights, or try --exact.")
    weights = {key: math.exp(by_option[n] - top) for n, key in enumerate(row.question.keys)}
    return replace(blank, probabilities=Distribution(weights), fed=row.encoding.digest)


def is_out_of_memory(error: Exception) -> bool:
    """torch raises a plain `RuntimeError` on a CPU and on MPS, so only its message shows the cause."""
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))


def _failure(error: Exception, row: Row) -> str:
    if is_out_of_memory(error):
        return f"There is not enough memory for {len(row.encoding.ids):,} tokens. Free some, or shorten it."
    return f"The model failed on this decision with {type(error).__name__}: {first_line(error)}."
