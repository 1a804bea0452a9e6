"""Errors and findings meant for users: what happened, where, and what to do."""

from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["error", "warning"]

CODES = """
    alike-labels joined-labels option-order stray-quote
    bad-gold bad-question bad-row bad-weight blank-text bom changed-outside comment conflict criteria-list
    duplicate-id duplicate-key empty-split
    encoding gzip in-use journal label-form label-mismatch level-values limit line-separator manifest
    missing-field missing-file mixed-style no-instructions no-probabilities no-questions no-state not-json not-lines
    not-text not-utf8 noul-criteria noul-key noul-one-key null-level null-padding null-weight option-count other-format
    question-count read-only state-not-json text-weight tie type-case unknown-key unknown-question weight-count
    weight-sum weights-list zero-gold
""".split()  # noqa: SIM905
"""The codes of what is wrong with a row or a file. A test keeps the list whole."""


class KevuiError(Exception):
    """A request that kevui turns down. Its message names the cause and the remedy."""


class Refusal(KevuiError):
    """A layout or a model turns down one decision. The other decisions go on."""


class RunEnded(KevuiError):
    """A run started, and then failed or was stopped. `result` is what `kevui runs` prints of it."""

    def __init__(self, message: str, result: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.result = result or {}


class Unreadable(KevuiError):
    """A row, or a part of one, that cannot be read. It becomes a finding."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def finding(self, question: str | None = None) -> "Finding":
        return Finding(self.code, "error", str(self), question=question)


@dataclass(frozen=True)
class Finding:
    """Something wrong with the data. An error is what a trainer would crash on, drop or misread."""

    code: str
    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None
    case: str | None = None
    question: str | None = None
    twin: str | None = None
    """The other case, for a finding about two."""

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        subject = " ".join(part for part in (self.case, self.question) if part)
        return ": ".join(part for part in (place, f"{self.severity} {self.code}", subject, self.message) if part)


def first_line(error: BaseException) -> str:
    """The gist of a library's error, to quote inside one of ours."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__
