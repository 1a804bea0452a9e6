"""NLI classifiers. An option's logit is that of the state entailing it."""

from collections.abc import Sequence
from itertools import groupby, islice

from kevui.layouts import entailment
from kevui.layouts.base import Settings
from kevui.models.base import Row, fetch_weights
from kevui.models.checkpoints import pretrained
from kevui.models.checkpoints.device import best_device, best_precision
from kevui.process.progress import Progress
from kevui.storage.hub.downloading import Repo

_LONGEST = 512
_PAIRS_AT_ONCE = 32
_HYPOTHESIS = ("question", "option")


class NliNetwork:
    @staticmethod
    def settings(repo: Repo) -> Settings | None:
        folder, config = pretrained.small_files(repo)
        is_classifier = pretrained.architecture(config).endswith("ForSequenceClassification")
        if not is_classifier or _entailment_label(config) is None:
            return None
        positions = config.get("max_position_embeddings") or _LONGEST
        if "roberta" in config["model_type"]:  # RoBERTa numbers its positions from 2.
            positions -= 2
        variant = entailment.READ_LAST if config.get("is_encoder_decoder") else None
        return Settings("entailment", str(folder), min(positions, _LONGEST), variant=variant)

    def __init__(self, repo: Repo, exact: bool, progress: Progress | None) -> None:
        config = pretrained.small_files(repo)[1]
        self._label, self._has_types = _entailment_label(config), (config.get("type_vocab_size") or 0) > 1
        self.device = best_device()
        self.precision = best_precision(self.device, exact)
        folder = fetch_weights(repo, progress)
        self._model = pretrained.load("AutoModelForSequenceClassification", folder, self.precision).to(self.device)
        self.positions = pretrained.positions(self._model.config)

    def logits(self, rows: Sequence[Row]) -> list[list[float]]:
        import torch

        pairs = [[*run] for row in rows for _, run in groupby(row.encoding.tokens(), lambda token: token.piece.segment)]
        scores: list[float] = []
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            batch = pairs[start : start + _PAIRS_AT_ONCE]
            ids = [[token.id for token in pair] for pair in batch]
            inputs = pretrained.token_batch(ids, self._model.config.pad_token_id, self.device)
            if self._has_types:  # The premise is of type 0, and the hypothesis of type 1.
                firsts = [next(n for n, t in enumerate(pair) if t.piece.role in _HYPOTHESIS) for pair in batch]
                types = [[0] * first + [1] * (len(pair) - first) for first, pair in zip(firsts, batch, strict=True)]
                inputs["token_type_ids"] = pretrained.padded(types, 0, self.device)
            with torch.inference_mode():
                scores += self._model(**inputs).logits[:, self._label].float().tolist()
        remaining = iter(scores)
        return [list(islice(remaining, len(row.question.keys))) for row in rows]


def _entailment_label(config: dict[str, dict[str, str]]) -> int | None:
    return next((int(n) for n, name in config.get("id2label", {}).items() if name.lower().startswith("entail")), None)
