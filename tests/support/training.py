"""Data that is quickly learnt, and quick real runs on it."""

import random
from functools import cache

import kevui
from tests.support.rows import nested_row, write

WORDS = {
    "depot": ["parcel", "delivery", "courier", "package"],
    "billing": ["invoice", "charge", "refund", "payment"],
    "account": ["password", "login", "username", "profile"],
}
FILLERS = "please help today again yesterday urgent thanks hello still why my the wrong missing new old".split()  # noqa: SIM905
TEAM = {"type": "choice", "instructions": "Which team?", "criteria": dict.fromkeys(WORDS)}


def learnable(folder, train=60, validation=15, test=15, wrong=0):
    """Cases `train-0` and so on, with one question, `team`. The first `wrong` of depot's in train say `billing`."""
    draw, teams = random.Random(0), list(WORDS)

    def row(split, n):
        team = teams[n % 3]
        state = " ".join([*draw.sample(WORDS[team], 2), *draw.sample(FILLERS, 4)])
        gold = "billing" if split == "train" and team == "depot" and n < 3 * wrong else team
        return nested_row(f"{split}-{n}", state, {"team": TEAM}, {"team": {gold: 1}})

    for split, count in {"train": train, "validation": validation, "test": test}.items():
        if count:
            write(folder / f"{split}.jsonl", [row(split, n) for n in range(count)])
    return folder


def tiny_encoder(folder):
    """A BERT with a vocabulary of the words above. It serves as a base, and as `probe:FOLDER`."""
    if not (folder / "config.json").exists():
        for part in _tiny_bert():
            part.save_pretrained(folder)
    return folder


def probe_run(data, **options):
    """A finished run on a `learnable` folder, as `train` returns it. It takes a fraction of a second."""
    return kevui.open(data).train(f"probe:{tiny_encoder(data.parent / 'tiny-encoder')}", **options)


def laya_run(data, **options):
    """The same with a Laya checkpoint, in a second or two."""
    return kevui.open(data).train(str(tiny_encoder(data.parent / "tiny-encoder")), **options)


@cache
def _tiny_bert():
    import torch

    from kevui.layouts.tokenizer import import_transformers

    transformers = import_transformers()
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"choice question : which team ? true false".split()]  # noqa: SIM905
    words += [*WORDS, *FILLERS, *(word for its in WORDS.values() for word in its)]
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.BertConfig(vocab_size=len(words), max_position_embeddings=64, initializer_range=0.1, **shape)
    model = transformers.BertModel(config)
    with torch.no_grad():  # As pretraining would have it, words on one subject lie near each other.
        table = model.embeddings.word_embeddings.weight
        for related in WORDS.values():
            table[[words.index(word) for word in related]] += 0.5 * torch.randn(32)
    return model, transformers.BertTokenizer(vocab={word: n for n, word in enumerate(words)})
