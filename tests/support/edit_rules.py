"""What edits mean, where every case, question and option has an identity that nothing can change.

A label names those identities, so it need not follow anything. kevui has only names, and must come to the same.
"""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass
class Question:
    identity: str
    instructions: str
    options: dict[str, list[str]]
    """By key: the option's identity, and those of the options that were merged into it."""
    gold: dict[str, float] = field(default_factory=dict)
    """The file's first, by identity."""
    removed: list[str] = field(default_factory=list)

    def has_had(self, option):
        return option in self.removed or any(option in its for its in self.options.values())

    def by_key(self, gold):
        weights = {key: sum(gold.get(option, 0) for option in its) for key, its in self.options.items()}
        return {key: round(p / sum(weights.values()), 4) for key, p in weights.items() if p}


@dataclass
class Case:
    id: str | None
    state: str
    split: str
    questions: dict[str, Question]
    removed: list[str] = field(default_factory=list)

    def asks(self, identity):
        return next((name for name, its in self.questions.items() if its.identity == identity), None)


class Edit(NamedTuple):
    entry: str
    action: str
    arguments: tuple
    scope: tuple[str, ...]
    """Its cases' identities, or the splits that it is for as a whole."""


class Mark(NamedTuple):
    """A label, an independent answer or a flag."""

    entry: str
    kind: str
    author: str
    case: str
    question: str | None = None
    option: str | None = None
    replaces: frozenset[str] = frozenset()


def question(identity, keys, gold=None):
    return Question(identity, "Which?", {key: [key] for key in keys}, gold or {})


def edited(cases, edits):
    cases = deepcopy(cases)
    for _, action, arguments, scope in edits:
        for identity in [its for its, case in cases.items() if its in scope or case.split in scope]:
            if action == "drop":
                del cases[identity]
            else:
                _edit_case(cases[identity], action, *arguments)
    return cases


def standing(labels):
    """Of one decision's labels that are not undone, those that none of the others replaces."""
    return [label for label in labels if not any(label.entry in other.replaces for other in labels)]


def _edit_case(case, action, first, *rest):
    if action == "move":
        case.split = first
    elif action == "replace":
        case.state = case.state.replace(first, *rest)
    elif action == "edit-case":
        case.state = first
    elif action == "add-questions":
        for name in first.keys() - case.questions.keys():
            case.questions[name] = question(_unused(name, case.removed.__contains__), first[name]["criteria"])
    elif first in case.questions and action == "remove-question":
        case.removed.append(case.questions.pop(first).identity)
    elif first in case.questions:
        _edit_question(case.questions[first], action, *rest)


def _edit_question(question, action, first, second=None):
    options = question.options
    if action == "reword":
        question.instructions = first
    elif action == "add-option":
        options.setdefault(first, [_unused(first, question.has_had)])
    elif first in options and action == "remove-option":
        question.removed += options.pop(first)
    elif first in options:  # It is renamed or merged.
        options[second] = options.get(second, []) + options.pop(first)


def _unused(name, is_used):
    """What is added under the name of something that was removed or renamed is another thing."""
    return _unused(name + "'", is_used) if is_used(name) else name
