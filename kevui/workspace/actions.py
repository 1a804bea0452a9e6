"""The entries for what a labeler does: correct, confirm, flag and note."""

import getpass
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass

from kevui.decision import Distribution, Question, same_gold
from kevui.errors import KevuiError
from kevui.formats.values import number, quote
from kevui.storage import rewrite
from kevui.storage.entry import Change, Entry, Kind, new_id
from kevui.storage.standing import CaseStanding, Standing, as_held, gold_mark

Value = str | bool | int | Mapping[str, float]


@dataclass(frozen=True)
class Seen:
    """A decision as its corrector saw it. A browser's view may be older than the journal and the file."""

    heads: tuple[str, ...]
    fingerprint: str
    base: Distribution | None


def default_author() -> str:
    try:
        return os.environ.get("KEVUI_AUTHOR") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "anonymous"


def entry(kind: Kind, author: str, case: CaseStanding, question: str | None = None, note: str | None = None) -> Entry:
    is_known = case.stored is not None and question in (None, *case.case.questions)
    return Entry.new(
        kind,
        author,
        case.case.split,
        case.case.id,
        case.address,
        question=question,
        note=note or None,
        fingerprint=case.case.fingerprint(question) if is_known else None,
        golds=tuple(
            gold_mark(case.case, name)
            for name in case.case.questions
            if kind == "confirmation" and question in (None, name)
        ),
    )


def correction(
    author: str, case: CaseStanding, question: str, gold: Distribution | None, seen: Seen | None = None, id: str = ""
) -> Entry:
    """With `seen`, whatever has changed since then is not superseded, and so shows as a conflict."""
    id, standing, stored = id or new_id(), case.decisions.get(question, Standing("untouched", None)), case.stored
    made = entry("correction", author, case, question)
    base = stored.case.gold.get(question) if stored else None
    old: tuple[rewrite.RawGold, ...] = ()
    if stored and question in stored.rows:
        old = rewrite.capture(stored.rows[question].text(), stored.format, stored.case.questions[question])
        old = rewrite.in_the_light_of(old, [raw for e in case.entries if e.change for raw in e.change.old])
    heads = standing.head_ids
    if seen:
        made, heads = made.but(fingerprint=seen.fingerprint), seen.heads
        if not _explains(case, question, seen.base, base):
            base, old = seen.base, ()
    # A correction that only repeats the file's gold is in force too: undo must pass through it to reach earlier ones.
    in_force = standing.status == "conflict" or any(same_gold(c.gold, standing.gold) for _, c in standing.heads)
    prior = tuple(name for name in heads if in_force and name in standing.head_ids)
    settles = standing.status == "conflict"
    change = Change(gold and gold.rounded(), base, heads, origin=id, old=old, prior=prior, settles=settles)
    return made.but(id=id).changing(change)


def question_named(case: CaseStanding, name: str) -> Question:
    if name in case.case.questions:
        return case.case.questions[name]
    for finding in case.case.findings:
        if finding.question == name and finding.code in ("bad-question", "limit"):
            raise KevuiError(f"The question `{name}` of {case.case.id} cannot be labelled. {finding.message}")
    names = ", ".join(case.case.questions)
    raise KevuiError(f"The case {case.case.id} has no question `{name}`. Choose from {names}.")


def gold_from(question: Question, value: Value) -> Distribution:
    """A key becomes the whole gold. Weights, as a mapping or as JSON text, are divided by their sum."""
    if not isinstance(value, Mapping):
        text = value if isinstance(value, str) else json.dumps(value)
        if question.key(text) is not None or not text.lstrip().startswith("{"):
            return Distribution.hard(question.keys, _key(question, text))
        try:
            value = dict(json.loads(text))
        except (ValueError, RecursionError):
            example = json.dumps(dict(zip(question.keys, (0.7, 0.3), strict=False)), ensure_ascii=False)
            raise KevuiError(f"The weights are not valid JSON. Write them like '{example}'.") from None
    weights = dict.fromkeys(question.keys, 0.0)
    for spelling, given in value.items():
        weight = number(given)
        if weight is None or weight < 0:
            raise KevuiError(f"The weight of {quote(spelling)} is {quote(given)}. Give a number, 0 or more.")
        weights[_key(question, str(spelling))] += weight
    return Distribution(weights)


def _key(question: Question, spelling: str) -> str:
    key = question.key(spelling)
    if key is None:
        keys = ", ".join(question.keys[:20]) + (", …" if len(question.keys) > 20 else "")
        raise KevuiError(f"The question `{question.id}` has no key {quote(spelling)}. Choose from {keys}.")
    return key


def _explains(case: CaseStanding, question: str, seen: Distribution | None, now: Distribution | None) -> bool:
    """Whether the file's gold is the one that was seen, or kevui's own latest save made the difference."""
    if same_gold(seen, now):
        return True
    saves = [entry.saves for entry in case.entries if entry.kind == "saved" and entry.question == question]
    written = [entry.change for entry in case.entries if saves and entry.id in saves[-1] and entry.change]
    return any(same_gold(as_held(case.case, change.gold), now) for change in written)
