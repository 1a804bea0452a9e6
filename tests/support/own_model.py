"""Functions for `python:MODULE:FUNCTION`, whose logits can be worked out by hand from their batch."""

import os
import signal
from pathlib import Path

from tests.support.checkpoints import BERT, ROBERTA, tokenizer

batches = []


def sections():
    """An option's logit is a hundredth of the distance from its marker to [DECIDE]."""

    def forward(batch):
        batches.append(batch)
        distance = batch["decide_positions"][:, None] - batch["option_positions"]
        return (distance / 100).masked_fill(~batch["option_mask"], -float("inf"))

    return tokenizer(BERT), "sections", forward


def candidates():
    return tokenizer(ROBERTA), "candidates", lambda batch: batches.append(batch) or batch["values"]


def short_of_memory():
    """Takes two rows at most, and no row over 300 tokens."""
    words, layout, forward = sections()

    def cramped(batch):
        if len(batch["input_ids"]) > 2 or batch["input_ids"].shape[1] > 300:
            raise RuntimeError("DefaultCPUAllocator: can't allocate memory")
        return forward(batch)

    return words, layout, cramped


def choking():
    """Fails on any batch that holds the word `poison`, with a message that speaks of memory but not of its lack."""
    words, layout, forward = sections()

    def picky(batch):
        if (batch["input_ids"] == words.vocab["poison"]).any():
            raise RuntimeError("more than one element of the tensor refers to a single memory location")
        return forward(batch)

    return words, layout, picky


def nan():
    return tokenizer(BERT), "sections", lambda batch: batch["option_positions"] * float("nan")


def misshapen():
    return tokenizer(BERT), "sections", lambda batch: [1.0]


def dying():
    """Kills its own process, once, at its second batch. KEVUI_TEST_FOLDER holds a tokenizer, and its last words."""
    folder, calls = Path(os.environ["KEVUI_TEST_FOLDER"]), []

    def forward(batch):
        calls.append(1)
        if len(calls) == 2 and not (folder / "died").exists():
            (folder / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return batch["option_positions"] / 10

    return tokenizer(str(folder)), "sections", forward
