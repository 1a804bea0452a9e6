"""`recorded:FILE`: predictions that were made earlier, found by case id and question."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from kevui.decision import Case, Json, as_text
from kevui.errors import KevuiError, Refusal, Unreadable, first_line
from kevui.formats.base import Row
from kevui.formats.values import parse
from kevui.layouts.base import Settings
from kevui.models import answers
from kevui.models.base import Decision, Model, ModelInfo, Prediction
from kevui.storage.hub import Progress
from kevui.storage.packing import Packing

PREFIX = "recorded:"


class Recorded:
    settings = None

    def __init__(self, name: str) -> None:
        self.info = ModelInfo(name, None, "recorded", at_once=256)
        self._path = Path(name.removeprefix(PREFIX)).expanduser()
        self._lines: dict[tuple[str, str], list[Row]] = {}

    def load(self, chosen: Settings, exact: bool, progress: Progress | None) -> Model:
        for line in self._read():
            case = line.get("case", line.get("case_id")) if isinstance(line, dict) else None
            if case is None or "question" not in line or not line.keys() & {"probabilities", "p", "error"}:
                shapes = "`kevui predict`'s output, or {decisions: [{case_id, question, p}]}"
                raise KevuiError(f"{self._path} does not hold predictions. Give {shapes}.")
            self._lines.setdefault((as_text(case), as_text(line["question"])), []).append(line)
        if not self._lines:
            raise KevuiError(f"{self._path} is empty. Record predictions with `kevui predict`.")
        return self

    def predict(self, decisions: Sequence[Decision]) -> list[Prediction]:
        return [self._answer(*decision) for decision in decisions]

    def _answer(self, case: Case, question: str) -> Prediction:
        lines, source = self._lines.get((case.id, question), []), self._path.name
        given = [line.get("probabilities", line.get("p")) for line in lines]
        try:
            if not case.id:
                raise Refusal(f"{source} holds only the answers that were recorded. Load a model to try new input.")
            if not lines:
                raise Refusal(f"{source} has no prediction for this decision.")
            if any(other != given[0] for other in given):
                raise Refusal(
                    f"{source} has {len(lines)} different predictions under this id. Record one split at a time."
                )
            if given[0] is None:
                raise Refusal(as_text(lines[0].get("error")))
            return Prediction(case.id, question, answers.distribution(case.questions[question], given[0], source))
        except Refusal as refusal:
            return Prediction(case.id, question, error=str(refusal))

    def _read(self) -> Iterator[Json]:
        try:
            text = b"".join(Packing.of(self._path).unpack(self._path)).decode("utf-8-sig")
            try:
                whole = parse(text, "The file")
            except Unreadable:
                lines = enumerate(text.split("\n"), 1)
                yield from (parse(line, f"Line {number}") for number, line in lines if line.strip())
            else:
                listed = whole.get("decisions") if isinstance(whole, dict) else whole
                yield from listed if isinstance(listed, list) else [whole]
        except (OSError, UnicodeError, Unreadable) as error:
            raise KevuiError(f"Cannot read the predictions in {self._path}: {first_line(error)}.") from None
