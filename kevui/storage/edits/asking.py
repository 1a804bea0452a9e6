"""What an edit makes of a question."""

from dataclasses import replace

from kevui.decision import Json, Question, as_text
from kevui.errors import KevuiError
from kevui.formats.reasking import Reasking
from kevui.formats.values import quote
from kevui.storage.journal import edits
from kevui.storage.journal.edits import Rewording

_Option = tuple[str | None, Json, Json]
"""Its old key, if it had one, and its new key and description."""


def reasked(edit: edits.QuestionEdit, question: Question, *, has_keys: bool = True) -> Reasking | None:
    """None if the question lacks the option, or is as wanted already. Without `has_keys`, options have only places."""
    is_placed = question.type == "score" or not has_keys
    if isinstance(edit, edits.Reword):
        change = _reworded(edit, question, is_placed)
    elif question.type == "noul":
        raise KevuiError(f"`{question.id}` is a yes-or-no question, so its options are fixed. Reword it instead.")
    elif isinstance(edit, edits.AddOption):
        change = _with_option(edit, question, is_placed)
    elif isinstance(edit, edits.RenameOption):
        change = _renamed(edit, question, is_placed)
    else:
        change = _without_option(edit, question, is_placed)
    return change if change and change.new.wording != question.wording else None


def replaced(old: Question, new: Question, *, has_keys: bool = True) -> Reasking:
    """For a question that was written anew. An option is the same if it has its old key, or in a list, its text."""
    if old.type != new.type:
        return Reasking(old, new, (None,) * len(new.keys))
    if old.type != "score" and has_keys:
        return Reasking(old, new, tuple(key if key in old.keys else None for key in new.keys))
    unused = list(old.options)
    origins: list[str | None] = []
    for option in new.options:
        same = next((its for its in unused if its.description == option.description), None)
        unused = [its for its in unused if its is not same]
        origins.append(same.key if same else None)
    if len(old.keys) == len(new.keys):  # Then an option whose text is new has only been reworded.
        left = {its.key for its in unused}
        origins = [key if its is None and key in left else its for its, key in zip(origins, new.keys, strict=True)]
    return Reasking(old, new, tuple(origins))


def rewording(change: Reasking) -> Rewording:
    """For the journal."""
    keys = {old: new for old, new in change.keys.items() if new != old}
    origins = dict(zip(change.new.keys, change.origins, strict=True))
    back = {new: old for new, old in origins.items() if old is not None and old != new}
    added = tuple(new for new, old in origins.items() if old is None)
    return Rewording(change.old.id, change.old.wording, change.new.wording, keys, back, change.changes_keys, added)


def _key_for(question: Question, name: str, is_placed: bool) -> str | None:
    """An option that has only a place can be named by its text too."""
    by_text = (option.key for option in question.options if is_placed and as_text(option.description) == name)
    return question.key(name) or next(by_text, None)


def _options(question: Question) -> list[_Option]:
    """A list may spell its keys as numbers, and those stay."""
    is_listed = question.type == "choice" and isinstance(question.criteria, list)
    spellings = question.criteria if is_listed else question.keys
    return [(its.key, key, its.description) for its, key in zip(question.options, spellings, strict=True)]


def _with(
    question: Question, options: list[_Option], is_placed: bool, merged: tuple[str, str] | None = None
) -> Reasking:
    criteria: Json = {str(n if is_placed else key): text for n, (_, key, text) in enumerate(options)}
    if question.type == "score":
        criteria = list(criteria.values())
    elif isinstance(question.criteria, list) and all(text is None for text in criteria.values()):
        criteria = [key for _, key, _ in options]
    origins = tuple(origin for origin, _, _ in options)
    return Reasking(question, replace(question, criteria=criteria, values=_values(question, origins)), origins, merged)


def _values(question: Question, origins: tuple[str | None, ...]) -> tuple[float, ...]:
    if not question.values:
        return ()
    if None in origins[:-1]:
        raise KevuiError(f"The levels of `{question.id}` have values, so a new one can only go last. Name no number.")
    return tuple(question.values[-1] + 1 if key is None else question.values[int(key)] for key in origins)


def _reworded(edit: edits.Reword, question: Question, is_placed: bool) -> Reasking | None:
    if edit.option is None:
        return Reasking(question, replace(question, instructions=edit.text), question.keys)
    if (key := _key_for(question, edit.option, is_placed)) is None:
        return None
    if question.type == "noul":
        return Reasking(
            question, replace(question, criteria={**(question.criteria or {}), key: edit.text}), question.keys
        )
    options = [(old, new, (edit.text or None) if old == key else text) for old, new, text in _options(question)]
    return _with(question, options, is_placed)


def _renamed(edit: edits.RenameOption, question: Question, is_placed: bool) -> Reasking | None:
    if (key := _key_for(question, edit.old, is_placed)) is None:
        return None
    texts = {as_text(its.description): its.key for its in question.options}
    if (texts.get(edit.new) if is_placed else question.key(edit.new)) not in (None, key):
        raise KevuiError(
            f"`{question.id}` has an option {quote(edit.new)} already. Merge the two, or choose another name."
        )
    options = _options(question)
    text = question.options[place := question.keys.index(key)].description
    is_the_text = is_placed or (question.text_only and text == key)
    options[place] = (key, edit.new, edit.new if is_the_text else text)
    return _with(question, options, is_placed)


def _with_option(edit: edits.AddOption, question: Question, is_placed: bool) -> Reasking | None:
    """Among options that have only places, a number says where the new one goes."""
    options, text = _options(question), edit.text
    is_a_place = is_placed and text is not None and edit.key.isdecimal()
    if is_placed or question.text_only:
        text = text or edit.key
    if any(its.description == text for its in question.options) if is_placed else question.key(edit.key):
        return None
    options.insert(int(edit.key) if is_a_place else len(options), (None, edit.key, text))
    return _with(question, options, is_placed)


def _without_option(
    edit: edits.MergeOptions | edits.RemoveOption, question: Question, is_placed: bool
) -> Reasking | None:
    key, merged = _key_for(question, edit.old if isinstance(edit, edits.MergeOptions) else edit.key, is_placed), None
    if key is None:
        return None
    if isinstance(edit, edits.MergeOptions):
        if (into := _key_for(question, edit.into, is_placed)) in (None, key):
            raise KevuiError(f"`{question.id}` has no other option {quote(edit.into)}. Name one, or rename this one.")
        merged = key, str(into)
    if len(question.keys) < 3:
        raise KevuiError(f"That would leave `{question.id}` with one option. Remove the question instead.")
    return _with(question, [its for its in _options(question) if its[0] != key], is_placed, merged)
