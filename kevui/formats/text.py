"""The ways in which trainers turn JSON into text."""

import json

from kevui.decision import Json, Question

NOUL_DEFAULTS = {
    "false": "No. The statement or question is not satisfied.",
    "true": "Yes. The statement or question is satisfied.",
}


def indented(value: Json, depth: int = 0, *, keep_space: bool = False) -> str:
    """Kev's outline. With `keep_space`, a list item that is text keeps its leading white space."""
    margin = "  " * depth
    lines = []
    if isinstance(value, list):
        for item in value:
            text = indented(item, depth + 1, keep_space=keep_space)
            lines.append(f"{margin}- {text if keep_space and isinstance(item, str) else text.lstrip()}")
    elif isinstance(value, dict):
        for key, item in value.items():
            gap = "\n" if isinstance(item, dict | list) else " "
            lines.append(f"{margin}{key}:{gap}{indented(item, depth + 1, keep_space=keep_space)}")
    elif value is not None:
        lines.append(str(value))
    return "\n".join(lines)


def compact(value: Json) -> str:
    if isinstance(value, str | None):
        return value or ""
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def option_texts(question: Question) -> list[str]:
    """Each option as the `candidates` and `sections` layouts read it."""
    texts = []
    for option in question.options:
        text = compact(option.description)
        if question.type == "noul":
            is_given = text or (question.text_only and option.description is not None)
            texts.append(text if is_given else NOUL_DEFAULTS[option.key])
        elif question.type == "score":
            texts.append(f"level {option.key}: {text}")
        elif question.text_only:
            texts.append(text)
        else:
            texts.append(f"{option.key}: {text}" if text else option.key)
    return texts


def script(state: Json) -> str:
    """A conversation reads best to a language model as a script."""
    turns = state if isinstance(state, list) else []
    if turns and all(isinstance(turn, dict) and set(turn) in ({"role", "text"}, {"role", "content"}) for turn in turns):
        return "\n".join(f"{turn['role']}: {indented(turn.get('text', turn.get('content')))}" for turn in turns)
    return indented(state)
