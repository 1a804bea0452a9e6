"""Edits one row's text. Each result is read back, and one that its format cannot hold is refused."""

import json
from collections.abc import Iterator, Sequence
from itertools import count

from kevui.decision import Case, Distribution, Json, Question, same_gold
from kevui.errors import KevuiError, Unreadable
from kevui.formats import weights
from kevui.formats.base import Edit, Format, Place, Row
from kevui.formats.reasking import Reasking
from kevui.formats.table import TableFormat
from kevui.formats.values import number
from kevui.storage import gold_text, jsontext
from kevui.storage.edits.json_changes import changed
from kevui.storage.journal.edits import Splice

_BY_OPTION = ("probabilities", "votes", "label")
"""The fields of a gold's entry that name options."""


def places_of(row: Row, format: Format, question: Question) -> list[Place]:
    """Every place that an edit of this question may touch."""
    if isinstance(format, TableFormat):
        return format.places(row, question)
    own = format.question_place(row, question.id)
    outside = [_entry_of(place) for place in format.places(row, question) if not own or place[: len(own)] != own]
    return [*([own] if own else [("question",), ("options",)]), *outside]


def fields_changed(text: str, format: Format, change: Reasking) -> list[Place]:
    """The places within the question that `reasked` writes."""
    return [edit.place for edit in _question_edits(text, format, change)]


def reasked(text: str, format: Format, change: Reasking, after: Format) -> str:
    """With the question changed, and its gold and votes in step. `after` reads the result."""
    row, name = json.loads(text), change.old.id
    before, places = format.read(row), format.places(row, change.old)
    for edit in _question_edits(text, format, change):
        text = changed(text, edit.place, edit.value)
    if change.changes_keys:
        for place in places:
            if (value := jsontext.get(text, place)) is not None:
                if isinstance(format, TableFormat) and not format.shape.of(row).holds_weights(row):
                    continue  # A cell may spell its label in many ways, so it is written as a correction would be.
                new = _index(value, change) if place in format.index_places else _rekeyed(value, change)
                text = changed(text, place, new)
        if name in before.gold:
            text = _with_gold(text, after, change, before)
    _check(before, text, after, name)
    return text


def with_gold(text: str, format: Format, question: Question, gold: Distribution | None) -> str:
    if gold:
        return gold_text.write(text, format, question, gold)
    if isinstance(format, TableFormat) and format.separator:
        return changed(text, format.places(json.loads(text), question)[0], "")
    return gold_text.erased(text, format, question)


def with_question(text: str, format: Format, question: Question) -> str:
    row = json.loads(text)
    text = jsontext.put(text, format.question_place(row, question.id), format.written_question(question))
    _check(format.read(row), text, format, question.id)
    return text


def without_question(text: str, format: Format, question: Question) -> str:
    row = json.loads(text)
    for place in places_of(row, format, question):
        text = jsontext.remove(text, place)
    _check(format.read(row), text, format, question.id)
    return text


def with_state(text: str, format: Format, state: Json) -> str:
    row = json.loads(text)
    before = format.read(row)
    for edit in format.state_edits(row, state):
        held = jsontext.get(text, edit.place)
        is_encoded = isinstance(held, str) and held != before.state and not isinstance(format, TableFormat)
        text = changed(text, edit.place, edit.value, is_encoded=is_encoded)
    after = _check(before, text, format, None)
    if repr(after.state) != repr(state) and not isinstance(format, TableFormat):
        raise KevuiError("Its row would not read back with that state.")
    return text


def texts_in(state: Json) -> Iterator[str]:
    """In the order by which a `Splice` counts them. An object's keys are not among them."""
    if isinstance(state, str):
        yield state
    elif isinstance(state, dict | list):
        for value in state.values() if isinstance(state, dict) else state:
            yield from texts_in(value)


def spliced(state: Json, splices: Sequence[Splice]) -> Json:
    numbers = count()

    def walk(value: Json) -> Json:
        if isinstance(value, dict):
            return {key: walk(its) for key, its in value.items()}
        if isinstance(value, list):
            return list(map(walk, value))
        if isinstance(value, str):
            own = next(numbers)
            for _, start, end, text in reversed([its for its in splices if its[0] == own]):
                value = value[:start] + text + value[end:]
        return value

    return walk(state)


def _entry_of(place: Place) -> Place:
    """All that a row keeps under a question's id, such as `supervision.ID`, and not only the gold in it."""
    return place[:-1] if len(place) == 3 and place[0] == "supervision" else place


def _question_edits(text: str, format: Format, change: Reasking) -> list[Edit]:
    if isinstance(format, TableFormat):  # Its questions are not in its rows.
        return []
    row = json.loads(text)
    place = format.question_place(row, change.old.id)
    fields = jsontext.get(text, place) if place else row
    return format.question_edits(row, json.loads(fields) if isinstance(fields, str) else fields, change)


def _rekeyed(value: Json, change: Reasking) -> Json:
    """A label, weights or a gold's whole entry, spelled as before as far as that can be done."""
    old = change.old
    if isinstance(value, dict) and isinstance(value.get("probabilities"), dict | list):
        return {name: _rekeyed(its, change) if name in _BY_OPTION else its for name, its in value.items()}
    if isinstance(value, list):
        if len(value) != len(old.keys):
            return value
        by_key = _rekeyed(dict(zip(old.keys, value, strict=True)), change)
        return [by_key[key] for key in change.new.keys]
    if isinstance(value, dict):
        return _rekeyed_weights(value, change)
    key = None if value is None else weights.label_key(old, value)
    new = change.keys[key] if key else None
    if new is None or new == key:
        return value
    return int(new) if type(value) is int and new.isdecimal() and new == str(int(new)) else new


def _rekeyed_weights(given: dict[str, Json], change: Reasking) -> dict[str, Json]:
    """Votes are counts, so nothing is divided by the sum here. A gold that lists every option goes on doing so."""
    gone = change.merged[0] if change.merged else None
    found: dict[str, Json] = {}
    for spelling, weight in sorted(given.items(), key=lambda its: its[0] == gone):
        key = change.keys.get(spelling, spelling)
        if key in found and number(weight):
            found[key] = _sum(found[key], weight)
        elif key is not None:
            found.setdefault(key, weight)
    if given.keys() >= set(change.old.keys):
        zero = 0.0 if any(isinstance(weight, float) for weight in given.values()) else 0
        found = dict.fromkeys(change.new.keys if tuple(given) == change.old.keys else (), zero) | found
        found |= {key: zero for key in change.new.keys if key not in found}
    return found


def _sum(one: Json, other: Json) -> Json:
    total = round((number(one) or 0) + (number(other) or 0), 12)
    return int(total) if type(one) is int and type(other) is int else total


def _index(label: Json, change: Reasking) -> Json:
    place = number(label)
    is_known = place is not None and place in range(len(change.old.keys))
    key = change.keys[change.old.keys[int(place or 0)]] if is_known else None
    if key is None or change.new.keys.index(key) == place:
        return label
    return str(change.new.keys.index(key)) if isinstance(label, str) else change.new.keys.index(key)


def _with_gold(text: str, format: Format, change: Reasking, before: Case) -> str:
    """Where new keys were not enough, the gold is written anew, as a correction would be."""
    name, old = change.old.id, before.gold[change.old.id]
    wanted, now = change.gold(old), format.read(json.loads(text))
    has_lost_weight = any(weight and change.keys[key] is None for key, weight in old.items())
    is_as_sound = {its.code for its in now.findings} <= {its.code for its in before.findings}
    is_scaled = change.new.type == "score" and len(change.new.keys) != len(change.old.keys)  # It may state its mean.
    if (
        same_gold(now.gold.get(name), wanted)
        and is_as_sound
        and not (has_lost_weight or (is_scaled and name in now.evidence))
    ):
        return text
    text = with_gold(text, format, change.new, wanted)
    read = format.read(json.loads(text)).gold.get(name)
    if not same_gold(read, wanted and wanted.rounded()):
        raise KevuiError("Its gold would not read back under the new options.")
    return text


def _check(before: Case, text: str, format: Format, name: str | None) -> Case:
    """Nothing else may change, and the trainer may get no new reason to refuse the row."""
    try:
        after = format.read(json.loads(text))
    except Unreadable as error:
        raise KevuiError(f"Its row could no longer be read. {error}") from None
    known = {finding.code for finding in before.findings}
    if new := [its for its in after.findings if its.severity == "error" and its.code not in known]:
        raise KevuiError(f"The {format.name} format cannot hold that. {new[0].message}")
    if _rest(after, name) != _rest(before, name):
        raise KevuiError("Its row would not read back as edited.")
    return after


def _rest(case: Case, name: str | None) -> str:
    """Apart from one question, or with None, apart from the state. As text, so that NaN equals itself."""
    parts = [{key: its for key, its in part.items() if key != name} for part in (case.questions, case.gold)]
    return repr([case.id, None if name is None else case.state, parts])
