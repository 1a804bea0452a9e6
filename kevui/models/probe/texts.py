"""What the probe reads of a decision and of its options."""

from kevui.decision import Question, digest
from kevui.formats.text import indented


def task_of(question: Question) -> str:
    """One classifier serves the decisions that share this. Their instructions may differ."""
    return digest(question.id, question.type, question.criteria)


def of_decision(state: str, instructions: str | None) -> str:
    """Give the `instructions` only where they differ within a task. Otherwise all questions share one embedding."""
    return state if instructions is None else f"{instructions}\n{state}"


def of_options(question: Question, is_worded_alike: bool) -> list[str | None]:
    """Each stands for a case that has this answer, and None for an average case.

    With no descriptions, a yes reads as the question and a no as the average, so that a rare yes is found early.
    """
    texts: list[str | None] = []
    plain = {"true": indented(question.instructions) if is_worded_alike else None, "false": None}
    for option in question.options:
        description, name = indented(option.description), option.key.replace("_", " ")
        if question.type == "noul":
            texts.append(description or plain[option.key])
        elif question.type == "score" or question.text_only:
            texts.append(description or name)
        else:
            texts.append(f"{name}: {description}" if description else name)
    return texts
