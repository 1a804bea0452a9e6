"""The entries for what a labeler does: correct, confirm, flag and note."""

import getpass
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import msgspec

from kevui.decision import Distribution, Question, new_id, same_gold
from kevui.errors import KevuiError
from kevui.formats.values import number, quote
from kevui.storage import gold_text
from kevui.storage.gold.in_force import DISPUTED, Slot, Standing, gold_mark, row_gold_of
from kevui.storage.gold.provenance import Subject, lineage
from kevui.storage.gold.standing import LONE_ROW, CaseStanding
from kevui.storage.journal.edits import Saw
from kevui.storage.journal.entry import Change, Entry, Kind

Value = str | bool | int | Mapping[str, float]

_UNTOUCHED = Standing("untouched", None)


@dataclass(frozen=True)
class Seen:
    """A decision as its corrector saw it. A browser's view may be older than the journal and the file."""

    heads: tuple[str, ...]
    fingerprint: str
    base: Distribution | None
    saw: Saw | None = None

    @classmethod
    def of(cls, token: str, heads: tuple[str, ...], base: Distribution | None) -> "Seen":
        """See `token_of`."""
        fingerprint, _, saw = token.partition(" ")
        try:
            return cls(heads, fingerprint, base, msgspec.convert(json.loads(saw), Saw) if saw else None)
        except (ValueError, RecursionError):
            raise KevuiError("The action does not say what it is about. Reload the page.") from None


def token_of(case: CaseStanding, question: str | None) -> str:
    """What a page is given with a case or a decision, and sends back with each action on it."""
    saw = case.saw(question)
    return case.case.fingerprint(question) + (f" {json.dumps(msgspec.to_builtins(saw))}" if saw else "")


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
        saw=case.saw(question) if is_known else None,
    )


def only_confirms(case: CaseStanding, question: str, gold: Distribution) -> bool:
    """Choosing the gold in force is a confirmation, unless it is disputed or filled: a correction settles that."""
    standing = case.decisions[question]
    return same_gold(gold, standing.gold) and standing.status not in DISPUTED and not case.is_filled(question)


def confirmation(
    author: str,
    case: CaseStanding,
    question: str | None,
    golds: Mapping[str, Distribution | None] | None = None,
    heads: Iterable[str] | None = None,
) -> Entry:
    """Of one decision, or of all the case's. `golds` and `heads` are what an older screen showed."""
    names = [name for name in case.case.questions if question in (None, name)]
    golds = golds or {name: case.case.gold.get(name) for name in names}
    heads = (id for name in names for id in case.decisions[name].head_ids) if heads is None else heads
    marks = tuple(gold_mark(name, gold) for name, gold in golds.items())
    return entry("confirmation", author, case, question).but(golds=marks, prior=tuple(dict.fromkeys(heads)))


def about_gold(kind: Kind, author: str, case: CaseStanding, question: str) -> Entry:
    """An entry that says what the file holds now, so that an outside edit can later be told from a save."""
    slot, provenance = case.slot(question), case.decisions.get(question, _UNTOUCHED).provenance
    after = tuple(provenance.latest) if provenance and slot else ()
    base = dict(slot.gold) if slot and slot.gold else None
    return entry(kind, author, case, question).but(base=base, after=after, copies=case.copies)


def correction(
    author: str, case: CaseStanding, question: str, gold: Distribution | None, seen: Seen | None = None, id: str = ""
) -> Entry:
    """With `seen`, whatever has changed since then is not superseded, and so shows as a conflict."""
    id, standing, slot = id or new_id(), case.decisions.get(question, _UNTOUCHED), case.slot(question)
    made, heads = about_gold("correction", author, case, question), seen.heads if seen else standing.head_ids
    old: tuple[gold_text.RawGold, ...]
    if seen and not (slot and _is_up_to_date(seen, slot, standing)):
        # The file has changed, so the entry records what its author saw. If the page showed other wording, and not as
        # many identical rows, that row is taken to have been the only one.
        has_its_copies = bool(seen.saw and made.saw and seen.saw.copies == made.saw.copies)
        is_same_row = has_its_copies or seen.fingerprint == made.fingerprint
        subject = Subject(seen.fingerprint, made.copies if is_same_row else LONE_ROW)
        saves = standing.provenance.versions_of(seen.base, subject) if standing.provenance else ()
        saw = made.saw if seen.fingerprint == made.fingerprint else seen.saw
        made = made.but(**subject._asdict(), saw=saw, after=tuple(its.save.id for its in saves if its.save))
        base, old = seen.base, ()
    else:
        base, old = made.base_gold, raw_gold(case, slot) if slot else ()
    prior = () if standing.status in DISPUTED else tuple(its.id for its, _ in standing.heads if its.id in heads)
    gold = gold and gold.rounded()
    label = _present_label(case, question) if gold and len(gold.tops) > 1 and not case.case.holds_soft_gold else None
    return made.but(id=id).changing(Change(gold, base, heads, id, old, prior, label=label))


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
        remedy = f"Choose from {keys}." if keys else "It has no options yet: list them with --questions, or in the app."
        raise KevuiError(f"The question `{question.id}` has no key {quote(spelling)}. {remedy}")
    return key


def _present_label(case: CaseStanding, question: str) -> str:
    standing = case.decisions.get(question, _UNTOUCHED)
    held = row_gold_of(case.case, standing.heads[-1].change) if standing.is_corrected else standing.gold
    return held.top if held else ""


def raw_gold(case: CaseStanding, slot: Slot) -> tuple[gold_text.RawGold, ...]:
    raws = slot.stored.raw_gold(slot.question)
    return gold_text.noting_added_objects(raws, [raw for earlier in case.entries for raw in earlier.old])


def _is_up_to_date(seen: Seen, slot: Slot, standing: Standing) -> bool:
    """Whether the file is as it was seen, or only kevui's own saves have changed its gold since."""
    past = lineage(standing.provenance.versions_of(slot.gold, slot.subject)) if standing.provenance else ()
    golds = [slot.gold, *(version.gold for version in past)]
    return seen.fingerprint == slot.subject.fingerprint and any(same_gold(seen.base, gold) for gold in golds)
