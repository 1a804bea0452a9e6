"""Cases, questions and distributions, as frozen values."""

import hashlib
import json
import math
import re
import uuid
from collections.abc import ItemsView, Iterable, Iterator, Mapping, ValuesView
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from kevui.errors import Finding, KevuiError

Json = Any
QuestionType = Literal["noul", "choice", "score"]

NOUL_KEYS = ("false", "true")
NOUL_NAMES = {"false": "no", "true": "yes"}
DECIMALS = 6
"""How many decimals a written weight has."""
TIE = 1.5e-6
"""Weights closer than this count as equal, so that thirds rounded to 0.333334 and 0.333333 still tie."""

_COMPACT = json.JSONEncoder(separators=(",", ":")).encode
# Control codes, line separators, the codes that reorder what follows them, and surrogates, which cannot be encoded.
_STEERING = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NOUL_SPELLINGS = {"false": "false", "no": "false", "true": "true", "yes": "true"}


def as_text(value: Json) -> str:
    """Any JSON value as a person would read it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def digest(*values: Json) -> str:
    """A short hash of JSON values. Key order counts, because it changes the tokens."""
    return hashlib.sha256(_COMPACT(values).encode()).hexdigest()[:20]


def new_id() -> str:
    return uuid.uuid4().hex[:16]


def shortened(text: str, length: int) -> str:
    """At most `length` characters, with an ellipsis for what is cut."""
    return text if len(text) <= length else text[: length - 1] + "…"


def printable(text: str) -> str:
    """One line that cannot steer a terminal. The escapes are JSON's, so a line of JSON keeps its meaning."""
    return _STEERING.sub(lambda match: json.dumps(match[0])[1:-1], text)


def term(field: str, *values: str) -> str:
    """The text of a query that finds exactly these values."""
    quoted = (v if re.fullmatch(r"[\w.-]+", v) else '"' + v.replace('"', '""') + '"' for v in values)
    return f"{field}:{','.join(quoted)}"


def noul_key(spelling: str) -> str | None:
    """The key of a noul (a yes-or-no question), `false` or `true`, from the ways people write it."""
    return _NOUL_SPELLINGS.get(spelling.strip().lower())


class Distribution(Mapping[str, float]):
    """A probability for each key, in option order. The given weights are divided by their sum."""

    __slots__ = ("_p",)

    def __init__(self, weights: Mapping[str, float]) -> None:
        total = sum(weights.values())
        if not 0 < total < math.inf or min(weights.values()) < 0:
            raise KevuiError("Weights must be finite numbers, 0 or more, and at least one must be above 0.")
        if abs(total - 1) < 1e-12:  # 0.1 + 0.2 + 0.7 must not turn 0.1 into 0.10000000000000002.
            total = 1.0
        self._p = {key: weight / total for key, weight in weights.items()}

    @classmethod
    def hard(cls, keys: Iterable[str], chosen: str) -> "Distribution":
        return cls({key: float(key == chosen) for key in keys})

    def __getitem__(self, key: str) -> float:
        return self._p[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._p)

    def __len__(self) -> int:
        return len(self._p)

    def values(self) -> ValuesView[float]:  # This and the next two only spare the slower versions in `Mapping`.
        return self._p.values()

    def items(self) -> ItemsView[str, float]:
        return self._p.items()

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"Distribution({self._p})"

    def __str__(self) -> str:
        if self.is_hard:
            return self.top
        return ", ".join(f"{key} {p:.2f}" for key, p in self._p.items() if p > 0)

    @property
    def top(self) -> str:
        """The first key with the most weight."""
        return max(self._p, key=self._p.__getitem__)

    @property
    def tops(self) -> tuple[str, ...]:
        """Every key that shares the most weight."""
        most = max(self._p.values())
        return tuple(key for key, p in self._p.items() if p > most - TIE)

    @property
    def is_hard(self) -> bool:
        return sum(p > 0 for p in self._p.values()) == 1

    def hardened(self) -> "Distribution":
        return Distribution.hard(self, self.top)

    def rounded(self) -> "Distribution":
        """Weights of six decimals whose sum is still 1: the largest remainders round up."""
        scale = 10**DECIMALS
        exact = {key: round(p * scale, 3) for key, p in self._p.items()}
        units = {key: math.floor(value) for key, value in exact.items()}
        by_remainder = sorted(units, key=lambda key: units[key] - exact[key])
        for key in by_remainder[: scale - sum(units.values())]:
            units[key] += 1
        return Distribution({key: count / scale for key, count in units.items()})


def same_gold(a: Mapping[str, float] | None, b: Mapping[str, float] | None) -> bool:
    """Whether two golds, either of which may be absent, differ by no more than rounding."""
    if a is None or b is None:
        return a is b
    if a.items() == b.items():
        return True
    one, other = ({key: weight for key, weight in its.items() if weight} for its in (a, b))
    return all(abs(one.get(key, 0) - other.get(key, 0)) < TIE for key in {*one, *other})


@dataclass(frozen=True)
class Option:
    key: str
    description: Json = None


@dataclass(frozen=True)
class Question:
    """A typed question. `extra` holds the fields that are only passed on, such as `option_order`."""

    id: str
    type: QuestionType
    instructions: Json
    criteria: Json = None
    extra: Mapping[str, Json] = field(default_factory=dict)
    text_only: bool = False
    """True when a choice's keys are mere ids, which no model reads."""
    values: tuple[float, ...] = ()
    """What a score's levels are worth, if not 0, 1, 2 and so on."""
    struct_fields: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """Parquet gives every row's `criteria` the keys of all rows, with null for those it lacks. These are those keys."""
    is_column: bool = field(default=False, compare=False, repr=False)
    """True for a table's question. It is known by its column, so its wording and options may change under a gold."""
    guidelines: str = field(default="", compare=False, repr=False)
    option_guidelines: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """For labelers, like `guidelines`. No model reads either."""

    @property
    def stored_criteria(self) -> Json:
        """With Parquet's null keys. Fingerprints use this, so they do not depend on which nulls count as options."""
        return dict.fromkeys(self.struct_fields) | self.criteria if self.struct_fields else self.criteria

    @cached_property
    def options(self) -> tuple[Option, ...]:
        if self.type == "noul":
            return tuple(Option(key, (self.criteria or {}).get(key)) for key in NOUL_KEYS)
        if self.type == "score":
            return tuple(Option(str(level), text) for level, text in enumerate(self.criteria))
        if isinstance(self.criteria, list):
            return tuple(Option(str(key)) for key in self.criteria)
        return tuple(Option(key, text) for key, text in self.criteria.items())

    @cached_property
    def keys(self) -> tuple[str, ...]:
        if self.type == "noul":
            return NOUL_KEYS
        return tuple(map(str, range(len(self.criteria)) if self.type == "score" else self.criteria))

    def key(self, spelling: str) -> str | None:
        """The key that `spelling` stands for, if there is one."""
        if self.type == "noul":
            return noul_key(spelling)
        return spelling if spelling in self._key_set else None

    def fitted(self, gold: Distribution | None) -> Distribution | None:
        """A gold from before the options changed, over the options of now. None if it needs one that has gone."""
        if gold is None or tuple(gold) == self.keys:
            return gold
        if any(p and key not in self._key_set for key, p in gold.items()):
            return None
        return Distribution({key: gold.get(key, 0.0) for key in self.keys})

    def mean(self, distribution: Distribution) -> float:
        """A score's expected level."""
        values = self.values or range(len(self.keys))
        return sum(value * distribution[key] for value, key in zip(values, self.keys, strict=True))

    def typed(self) -> dict[str, Json]:
        """The `{type, instructions, criteria}` form that files and servers share."""
        criteria = {} if self.criteria is None else {"criteria": self.criteria}
        return {"type": self.type, "instructions": self.instructions, **criteria, **self.extra}

    @cached_property
    def digest(self) -> str:
        """A hash of everything in the question that a model may read."""
        readable = (self.type, self.instructions, self.criteria, self.extra, self.text_only, self.values)
        return hashlib.sha256(repr(readable).encode()).hexdigest()[:20]

    @cached_property
    def wording(self) -> int:
        """A hash of what is asked. Unlike a fingerprint it leaves out the state, so many cases share one."""
        return int(digest(self.id, self.type, self.instructions, self.criteria)[:10], 16)

    @cached_property
    def _key_set(self) -> frozenset[str]:
        return frozenset(self.keys)


def option_names(question: Question) -> tuple[str, ...]:
    """What the screen calls each option. A level goes by its text, as its key counts from 0 and its hotkey from 1."""
    if question.type == "noul":
        return tuple(NOUL_NAMES[key] for key in question.keys)
    if question.type == "choice" and not question.text_only:
        return question.keys
    return tuple(its.key if its.description in (None, "") else as_text(its.description) for its in question.options)


@dataclass(frozen=True)
class Case:
    """A state with questions about it. A question with no gold is absent from `gold`."""

    id: str
    state: Json
    questions: Mapping[str, Question]
    gold: Mapping[str, Distribution] = field(default_factory=dict)
    meta: Mapping[str, Json] = field(default_factory=dict)
    split: str = ""
    findings: tuple[Finding, ...] = ()
    holds_soft_gold: bool = True
    """False when the row's format stores gold as one key, and so cannot store weights."""
    evidence: Mapping[str, Mapping[str, Json]] = field(default_factory=dict)
    """By question: the row's fields about a gold that cannot be computed from it, such as `votes` and `note`."""
    filled: tuple[str, ...] = ()
    """The questions whose gold a model gave, in a fill. Only the journal knows that."""

    def fingerprint(self, question: str | None = None) -> str:
        """What the journal knows a decision or a case by. If this changes, a correction may no longer fit."""
        if not any(its.is_column for its in self.questions.values()):
            return self.content_digest(question)
        return self.state_mark if question is None else digest(self.state_digest, question)

    def content_digest(self, question: str | None = None) -> str:
        """Identifies what was asked: the state with one question, or with all of them."""
        asked = self.questions.values() if question is None else [self.questions[question]]
        return digest(self.state_digest, *([q.type, q.instructions, q.stored_criteria] for q in asked))

    @cached_property
    def state_digest(self) -> str:
        return digest(self.state)

    @cached_property
    def state_mark(self) -> str:
        """What the journal knows a state by. In a table, that is the case's whole fingerprint."""
        return digest(self.state_digest)

    @property
    def wordings(self) -> int:
        """Stands for all of its questions, in any order."""
        return sum(question.wording for question in self.questions.values())
