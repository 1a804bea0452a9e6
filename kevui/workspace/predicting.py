"""Predictions for a whole dataset, as a stream in file order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from kevui.decision import Case
from kevui.models.base import Decision, Prediction
from kevui.models.recorded import input_digest

Windows = Iterable[Sequence[Decision]]


def stream(
    cases: Iterable[Case], size: int, run: Callable[[Windows], Iterable[list[Prediction]]]
) -> Iterator[Prediction]:
    """Hand `run` whole cases, about `size` decisions at a time, and put the unreadable questions back in place."""
    # For each window that awaits its answers, and each case in it: its inputs' digests, and its unreadable questions.
    shapes: deque[list[tuple[list[str], list[Prediction]]]] = deque()

    def windows() -> Iterator[list[Decision]]:
        window: list[Decision] = []
        shape = []
        for case in cases:
            window += (Decision(case, question) for question in case.questions)
            inputs = [input_digest(case, question) for question in case.questions]
            shape.append((inputs, [Prediction(case.id, name, error=why) for name, why in malformed(case)]))
            if len(window) >= size:
                shapes.append(shape)
                yield window
                window, shape = [], []
        if shape:
            shapes.append(shape)
            yield window

    for answers in run(windows()):
        remaining = iter(answers)
        for inputs, errors in shapes.popleft():
            yield from (replace(next(remaining), input=its) for its in inputs)
            yield from errors


def malformed(case: Case) -> Iterator[tuple[str, str]]:
    """The questions that could not be read, each with the reason."""
    reasons = {f.question: f.message for f in reversed(case.findings) if f.code in ("bad-question", "limit")}
    return ((name, why) for name, why in reversed(reasons.items()) if name is not None and name not in case.questions)
