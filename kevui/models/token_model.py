"""A network, fed by the same encoder whose tokens the screen shows."""

import math
from collections.abc import Sequence
from dataclasses import replace

from kevui.decision import Distribution
from kevui.errors import KevuiError, first_line
from kevui.layouts import Encoder
from kevui.layouts.base import Settings
from kevui.models.base import Decision, ModelInfo, Network, Prediction, Row

_TOKEN_BUDGETS = {"cpu": 8192, "mps": 4096, "cuda": 32768}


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
            Prediction(case.id, name, error=row.encoding.refusal)
            for (case, name), row in zip(decisions, rows, strict=True)
        ]
        shared = [row.encoding.shared_ids for row in rows]
        waiting = [n for n, row in enumerate(rows) if not row.encoding.refusal]
        waiting.sort(key=lambda n: (len(shared[n]), shared[n], len(rows[n].encoding.ids)))
        while waiting:
            count = self._fitting([len(rows[n].encoding.ids) for n in waiting[:256]])
            batch = waiting[:count]
            try:
                answers = [
                    _answer(results[n], rows[n], logits)
                    for n, logits in zip(batch, self._network.logits([rows[n] for n in batch]), strict=True)
                ]
            except KevuiError:
                raise
            except Exception as error:
                if count > 1:  # Out of memory, most likely. If one row is at fault, halving finds it.
                    self.budget = count * max(len(rows[n].encoding.ids) for n in batch) // 2
                    continue
                answers = [replace(results[batch[0]], error=_failure(error, rows[batch[0]]))]
            for n, answer in zip(batch, answers, strict=True):
                results[n] = answer
            del waiting[:count]
        return results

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


def _failure(error: Exception, row: Row) -> str:
    if isinstance(error, MemoryError) or "memory" in str(error).lower():
        return f"There is not enough memory for {len(row.encoding.ids):,} tokens. Free some, or shorten it."
    return f"The model failed on this decision with {type(error).__name__}: {first_line(error)}."
