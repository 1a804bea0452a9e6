"""`recorded:FILE`: predictions that were made earlier. Each is given only for the input that it was made for."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from kevui.decision import Case, Distribution, Json, as_text, digest
from kevui.errors import KevuiError, Refusal, Unreadable, first_line
from kevui.formats.base import Row
from kevui.formats.values import parse
from kevui.layouts.base import Settings
from kevui.models import answers, logged
from kevui.models.base import Decision, Model, ModelInfo, Prediction
from kevui.models.probe import Examples
from kevui.process.progress import Progress
from kevui.storage.files.names import USUAL, split_name
from kevui.storage.files.packing import Packing

PREFIX = "recorded:"

_LINE_NUMBER, _REPEAT = re.compile(r"line-\d+#*"), re.compile(r"#\d+#*$")
_ROUNDING = 0.03
"""Two recorded answers this close count as the same: rounding can move a probability so far between batches."""
_RECORD_AGAIN = "Record it again with `kevui predict`, which prints each line's `input`."


def input_digest(case: Case, question: str) -> str:
    """A hash of all that a model may read of a decision. Users' files hold it, so it must always be made this way."""
    its = case.questions[question]
    asked = [its.type, its.instructions, its.criteria, dict(its.extra), its.text_only, its.values]
    return f"1-{digest(case.state_digest, asked)}"


class Recorded:
    settings = None

    def __init__(self, name: str, examples: Examples | None) -> None:
        self.info = ModelInfo(name, None, "recorded", at_once=256)
        self._path, self._examples = Path(name.removeprefix(PREFIX)).expanduser(), examples
        self._by_id: dict[tuple[str, str], list[Row]] = {}
        self._by_input: dict[str, Row] = {}
        self._holders: dict[tuple[str, str], set[tuple[str, str]]] = {}
        """By case id and question: the split and input digest of each row in the dataset that this id could mean."""

    def load(self, chosen: Settings, exact: bool, progress: Progress | None) -> Model:
        goes_by_ids = False
        for line in self._read():
            case = line.get("case", line.get("case_id")) if isinstance(line, dict) else None
            if case is None or "question" not in line or not line.keys() & {"probabilities", "p", "error"}:
                shapes = "`kevui predict`'s output, or {decisions: [{case_id, question, p}]}"
                raise KevuiError(f"{self._path} does not hold predictions. Give {shapes}.")
            self._by_id.setdefault((as_text(case), as_text(line["question"])), []).append(line)
            if _weights(line) is not None:
                if line.get("input"):
                    self._by_input.setdefault(as_text(line["input"]), line)
                else:
                    goes_by_ids = True
        if not self._by_id:
            raise KevuiError(f"{self._path} is empty. Record predictions with `kevui predict`.")
        if goes_by_ids:
            self._find_holders()
        return self

    def predict(self, decisions: Sequence[Decision]) -> list[Prediction]:
        return [self._answer(*decision) for decision in decisions]

    def _answer(self, case: Case, question: str) -> Prediction:
        try:
            first, *others = (self._distribution(case, question, line) for line in self._lines_for(case, question))
            if any(abs(p - other[key]) > _ROUNDING for other in others for key, p in first.items()):
                raise Refusal(f"{self._path.name} has different predictions for this decision. Keep one of them.")
            return Prediction(case.id, question, first)
        except Refusal as refusal:
            return Prediction(case.id, question, error=str(refusal))

    def _distribution(self, case: Case, question: str, line: Row) -> Distribution:
        if _weights(line) is None:
            raise Refusal(as_text(line.get("error")))
        return answers.distribution(case.questions[question], _weights(line), self._path.name)

    def _lines_for(self, case: Case, question: str) -> list[Row]:
        """Lines with this id and input, else one with this input (ids change as rows move), else by id alone."""
        source, asked = self._path.name, input_digest(case, question)
        if not case.id:
            raise Refusal(f"{source} holds only the answers that were recorded. Load a model to try new input.")
        lines = self._by_id.get((case.id, question), [])
        if own := [line for line in lines if line.get("input") == asked]:
            return own
        if asked in self._by_input:
            return [self._by_input[asked]]
        if not lines:
            raise Refusal(f"{source} has no prediction for this decision.")
        if fitting := [line for line in lines if not line.get("input") and self._id_names(line, case, question, asked)]:
            return fitting
        if all(line.get("input") for line in lines):
            raise Refusal(f"What {source} has under this id was made for another state or question. {_RECORD_AGAIN}")
        raise Refusal(f"{source} goes by the case's id, which may have meant another row. {_RECORD_AGAIN}")

    def _id_names(self, line: Row, case: Case, question: str, asked: str) -> bool:
        """Whether the line's id, with its split if it gives one, can mean this input and no other."""
        if _LINE_NUMBER.fullmatch(case.id):
            return False
        holders = self._holders.get((case.id, question), {(case.split, asked)})
        stated = split_name(as_text(line.get("split") or ""))
        if {stated, case.split} <= set(USUAL) or any(split == stated for split, _ in holders):
            holders = {(split, its) for split, its in holders if split == stated}
        return {its for _, its in holders} == {asked}

    def _find_holders(self) -> None:
        """Rows that repeat an id are numbered in file order, so `ID` and `ID#2` may have changed places."""
        cases = [its.case for its in self._examples()] if self._examples else []
        ids = {(case.split, case.id) for case in cases}
        shared: defaultdict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
        for case in cases:
            first = _REPEAT.sub("", case.id)
            for question in case.questions:
                holders = shared[first if (case.split, first) in ids else case.id, question]
                holders.add((case.split, input_digest(case, question)))
                self._holders[case.id, question] = holders

    def _read(self) -> Iterator[Json]:
        try:
            content = b"".join(Packing.of(self._path).unpack(self._path))
            if logged.is_log(content):
                yield from _lines_of_log(content)
                return
            text = content.decode("utf-8-sig")
            try:
                whole = parse(text, "The file")
            except Unreadable:
                lines = enumerate(text.split("\n"), 1)
                yield from (parse(line, f"Line {number}") for number, line in lines if line.strip())
            else:
                listed = whole.get("decisions") if isinstance(whole, dict) else whole
                split = {"split": whole.get("split")} if isinstance(whole, dict) else {}
                for line in listed if isinstance(listed, list) else [whole]:
                    yield split | line if isinstance(line, dict) else line
        except (OSError, UnicodeError, Unreadable) as error:
            raise KevuiError(f"Cannot read the predictions in {self._path}: {first_line(error)}.") from None


def _lines_of_log(content: bytes) -> Iterator[Row]:
    """As `kevui predict` would have printed them."""
    for case, reply in logged.calls(content):
        for name, question in case.questions.items():
            answer = reply[name] if isinstance(reply.get(name), dict) else {}
            yield {
                "case": case.id,
                "question": name,
                "input": input_digest(case, name),
                "probabilities": answers.weights_in(answer, question),
                "error": answer.get("error") or "The log has no probabilities for this decision.",
            }


def _weights(line: Row) -> Json:
    return line.get("probabilities", line.get("p"))
