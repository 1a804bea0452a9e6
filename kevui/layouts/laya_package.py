"""Everything that kevui uses of the `laya` package, private names included.

`pyproject.toml` bounds its version, and `tests/layouts/test_laya.py` fails when one of these changes.
Importing this module imports torch.
"""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

from laya import agent, common

from kevui.decision import Json, Question
from kevui.errors import Refusal

QUESTION_TYPES: dict[str, int] = common.QTYPES
collate_items = common.collate_items
serialize_state = common.serialize_state
render_options = common.render_options
uses_parallel_layout = common.uses_parallel_layout


class Sequence(NamedTuple):
    ids: list[int]
    markers: list[int]
    state_kept: int
    positions: list[int]


class _Text:
    """Laya takes options as the keys of a dict. Wrapped in this, two options with the same text stay two keys."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def internal(question: Question) -> dict[str, Json]:
    """The question in Laya's own form, if Laya takes it."""
    try:
        agent.Agent._check_question(question.id, question.typed())
        converted: dict[str, Json] = agent.Agent._to_internal(question.typed())
        if question.text_only and question.type == "choice":
            converted["crit"] = {_Text(option.description): None for option in question.options}
        common.render_options(converted)
    except (ValueError, TypeError) as error:
        raise Refusal(f"Laya rejects the question: {str(error).rstrip('.')}.") from None
    return converted


def head(tokenizer: Any, question: dict[str, Json], length: int, order: list[int] | None) -> tuple[int, list[int]]:
    """The length of all that precedes the state, and the markers' indexes, before the max length cuts anything."""
    ids, markers, _ = common.build_head(tokenizer, question, length, order)
    return len(ids), markers


def build(
    tokenizer: Any,
    question: dict[str, Json],
    state_ids: list[int],
    lengths: tuple[int, int],
    order: list[int] | None,
    keep_end: bool,
    options_apart: bool,
) -> Sequence:
    ids, markers, state, *layout = common.build_sequence(
        tokenizer,
        None,
        question,
        *lengths,
        option_order=order,
        truncate_left=keep_end,
        state_ids=state_ids,
        return_truncation_stats=True,
        return_layout=options_apart,
    )
    return Sequence(ids, markers, state["state_tokens_used"], layout[0]["position_ids"] if layout else [])


def mend_tokenizer_config(checkpoint: Path) -> None:
    """Laya repairs a checkpoint's tokenizer config before loading it. Doing the same gives the same tokenizer."""
    with warnings.catch_warnings(action="ignore"):
        agent._fix_tokenizer_config(str(checkpoint))


def load_agent(checkpoint: Path, device: str) -> Any:
    return agent.Agent(str(checkpoint), device=device)


def temperature(config: dict[str, Json], question: Question) -> float:
    kind = QUESTION_TYPES[question.type]
    by_options = config.get("temperature_by_options", {})
    usual = config.get("temperature", [1.0] * 3)[kind]
    return float(common.clamp_temperature(by_options.get(common.temp_bucket(kind, len(question.keys)), usual)))


def logits(loaded: Any, batch: dict[str, Any]) -> Any:
    return loaded._forward(batch)[0]
