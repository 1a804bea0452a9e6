"""Predictions that `kevui deploy` computed, for a Space to show until its own model answers."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from kevui.decision import Distribution
from kevui.errors import KevuiError, first_line
from kevui.models.base import Decision, Prediction
from kevui.models.cache import input_key

RECORDED_CASES = 100
VERSION = 1

_REMEDY = "Deploy again, or remove `predictions` from the Spacefile."


@dataclass(frozen=True)
class Shipped:
    model: str
    stand_in: str | None
    """Why this model ran in place of the default."""
    answers: Mapping[str, tuple[Distribution, str | None]]
    """The probabilities, and the digest of the tokens that were read. Keyed by input, so an edited case has none."""

    @classmethod
    def of(cls, model: str, stand_in: str | None, answered: Iterable[tuple[Decision, Prediction]]) -> "Shipped":
        """A refusal is left for the live model to give."""
        answers = {input_key(*asked): (its.probabilities, its.fed) for asked, its in answered if its.probabilities}
        return cls(model, stand_in, answers)

    @classmethod
    def read(cls, path: Path | str) -> "Shipped":
        try:
            values = json.loads(Path(path).read_bytes())
            if values["version"] > VERSION:
                raise ValueError(f"it has version {values['version']}, and this kevui reads up to {VERSION}")
            answers = {key: (Distribution(its["p"]), its["fed"]) for key, its in values["predictions"].items()}
            return cls(values["model"], values["stand_in"], answers)
        except (OSError, ValueError) as error:
            raise KevuiError(f"Cannot read the predictions in {path}: {first_line(error)}. {_REMEDY}") from None
        except (KeyError, TypeError, AttributeError, KevuiError):
            raise KevuiError(f"{path} does not hold predictions as `kevui deploy` writes them. {_REMEDY}") from None

    def get(self, decision: Decision) -> Prediction | None:
        found = self.answers.get(input_key(*decision))
        return Prediction(decision.case.id, decision.question, found[0], fed=found[1]) if found else None

    def content(self) -> bytes:
        listed = {key: {"p": dict(probabilities), "fed": fed} for key, (probabilities, fed) in self.answers.items()}
        values = {"version": VERSION, "model": self.model, "stand_in": self.stand_in, "predictions": listed}
        return json.dumps(values).encode() + b"\n"
