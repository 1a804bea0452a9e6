"""A Hugging Face tokenizer, as the layouts need it."""

import copy
import os
import re
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from kevui.errors import KevuiError, Refusal, first_line
from kevui.layouts.encoding import Piece, Role
from kevui.storage.hub import downloading

FILES = (
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.*", "merges.txt", "*.model", "config.json"),
)
_FOLDERS = ("tokenizer/", "native/tokenizer/", "")
_NO_LIMIT = 10**9  # transformers gives a huge `model_max_length` to a tokenizer that has none.
_SHORT = 200

Tokenized = tuple[tuple[int, ...], tuple[tuple[int, int], ...]]


class Tokenizer:
    def __init__(self, inner: Any, name: str) -> None:
        if not getattr(inner, "is_fast", False):
            raise KevuiError(f"The tokenizer {name} gives no character offsets. Use one with a tokenizer.json.")
        self.inner, self.name = inner, name
        self.notices: list[str] = []
        self._backend = inner.backend_tokenizer
        self._backend.encode_special_tokens = inner.split_special_tokens
        self.unknown: int | None = inner.unk_token_id
        self._long = lru_cache(maxsize=16)(self._tokenize)  # A case's questions share its state.
        self._short = lru_cache(maxsize=4096)(self._tokenize)
        self.single = lru_cache(maxsize=1024)(self._single)
        self.text_of = lru_cache(maxsize=2**16)(self._text_of)

    @property
    def limit(self) -> int | None:
        length = self.inner.model_max_length
        return int(length) if length and length < _NO_LIMIT else None

    @cached_property
    def special_ids(self) -> set[int]:
        added = {id for id, token in self.inner.added_tokens_decoder.items() if token.special}
        return added | set(self.inner.all_special_ids)

    def tokenize(self, text: str) -> Tokenized:
        """Questions and options recur throughout a dataset, so many short texts are remembered."""
        return self._short(text) if len(text) <= _SHORT else self._long(text)

    def piece(self, role: Role, text: str, option: int | None = None) -> Piece:
        ids, offsets = self.tokenize(text)
        return Piece(role, text, ids, offsets, range(len(ids)), option)

    def _single(self, role: Role, id: int, option: int | None = None) -> Piece:
        """A token that the layout puts in by its id, and so has no characters."""
        return Piece(role, "", (id,), ((0, 0),), range(1), option)

    def known(self, token: str) -> int | None:
        """The id of a text that is one token of the vocabulary."""
        id = self._backend.token_to_id(token)
        return id if id is not None and id != self.unknown and self.tokenize(token)[0] == (id,) else None

    def special(self, layout: str, *names: str) -> int:
        """The id of the first of these special tokens, such as `cls` and `bos`, that the tokenizer has."""
        for name in names:
            if (id := getattr(self.inner, f"{name}_token_id")) is not None:
                return int(id)
        lack = f"The tokenizer {self.name} has no {' or '.join(names)} token, which the {layout} layout needs."
        raise KevuiError(f"{lack} Use an encoder's tokenizer, such as answerdotai/ModernBERT-base.")

    def extended(self, tokens: Sequence[str], notice: str) -> "Tokenizer":
        """A copy with special tokens appended."""
        wider = Tokenizer(copy.deepcopy(self.inner), self.name)
        wider.inner.add_tokens(list(tokens), special_tokens=True)
        wider.notices = [*self.notices, notice]
        return wider

    def vocabulary_entry(self, id: int) -> str:
        return str(self._backend.id_to_token(id))

    def has(self, id: int) -> bool:
        return 0 <= id < 2**32 and self._backend.id_to_token(id) is not None

    def bytes_of(self, id: int) -> bytes:
        """What a token adds to the text in UTF-8, which may be only a part of a character."""
        entry = self.vocabulary_entry(id)
        if id in self.special_ids:
            return entry.encode()
        if fallback := re.fullmatch(r"<0x([0-9A-F]{2})>", entry):
            return bytes.fromhex(fallback[1])
        lead = list(self.tokenize("a")[0])  # Decoders drop the space before a first token.
        text: str = self._backend.decode([*lead, id], False)[len(self._backend.decode(lead, False)) :]
        if "\ufffd" in text and all(char in _byte_alphabet() for char in entry):
            return bytes(_byte_alphabet()[char] for char in entry)
        return text.encode()

    def _tokenize(self, text: str) -> Tokenized:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            half = f"half of a character (the lone surrogate \\u{ord(text[error.start]):04x})"
            raise Refusal(f"The text holds {half}, on which the tokenizer fails. Mend or remove it.") from None
        if self._backend.truncation or self._backend.padding:  # A call through transformers leaves these set.
            self._backend.no_truncation()
            self._backend.no_padding()
        result = self._backend.encode(text, add_special_tokens=False)
        return tuple(result.ids), tuple(result.offsets)

    def _text_of(self, id: int) -> str:
        """A token's text in the middle of a sentence. Bytes that are only part of a character are shown as escapes."""
        return self.bytes_of(id).decode(errors="backslashreplace") or self.vocabulary_entry(id)


def load(name: str) -> Tokenizer:
    """From a folder or a Hub id: a tokenizer's own, or a checkpoint's. Weights are not downloaded."""
    if Path(name).name == "tokenizer.json" and Path(name).is_file():
        return Tokenizer(from_folder(Path(name).parent, name), name)
    repo = downloading.open_repo(name)
    for folder in _FOLDERS:
        files = repo.matching(*(folder + pattern for pattern in FILES))
        if set(files) - {f"{folder}config.json"}:
            return Tokenizer(from_folder(repo.fetch(files) / folder, name), name)
    raise KevuiError(f"{name} has no tokenizer files, such as tokenizer.json. Name a tokenizer's folder or Hub id.")


def from_folder(folder: Path, name: str) -> Any:
    try:
        return import_transformers().AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # A damaged file can surface as almost anything.
        raise KevuiError(f"Cannot load the tokenizer of {name}: {first_line(error)}. Check its files.") from None


@cache
def import_transformers() -> Any:
    """transformers, with its logs off, and without its prompt that offers to run a checkpoint's own code."""
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    import transformers
    import transformers.dynamic_module_utils

    transformers.dynamic_module_utils.TIME_OUT_REMOTE_CODE = 0
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


@cache
def _byte_alphabet() -> dict[str, int]:
    """Byte-level vocabularies write a printable byte as itself, and the others as U+0100 onwards."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = [byte for byte in range(256) if byte not in printable]
    return {chr(byte): byte for byte in printable} | {chr(256 + n): byte for n, byte in enumerate(others)}
