"""Finds states that are nearly the same, with MinHash and no comparison of all pairs."""

import re
import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kevui.decision import Json, as_text

NEAR = 0.75
"""The least share of their words and pairs of words that two near-duplicates have in common."""

HASHES = 64
_BAND = 4
LIKELY = 0.55
"""Two states are compared in full only if more than this share of their hashes are equal."""
_LONGEST = 40_000
_APART = re.compile("[\u0e00-\u0eff\u2000-\u206f\u2e80-\u9fff\U0001f000-\U0001faff]")
"""Characters that are each a word (emoji, scripts without spaces), and punctuation. One regex is faster than two."""
_WORD_BYTES = bytes(byte if byte > 0x7F or chr(byte).isalnum() else 0x20 for byte in range(256))
_MULTIPLIERS = np.random.default_rng(0).integers(2**32, size=(HASHES, 1), dtype=np.uint32) | 1

Signatures = NDArray[np.uint32]


def signature(state: Json) -> bytes | None:
    return signature_of(features_of(state))


def features_of(state: Json) -> NDArray[np.uint32]:
    return _features(" ".join(text for _, text in _fields(state)))


def signature_of(features: NDArray[np.uint32]) -> bytes | None:
    return (features * _MULTIPLIERS).min(1).tobytes() if len(features) else None


def folded(state: Json) -> str:
    """The same for states that differ only in letter case, in spacing, or in the order of an object's keys."""
    return repr([(path, " ".join(text.casefold().split())) for path, text in _fields(state)])


def candidates(signatures: Signatures) -> Iterator[tuple[int, int]]:
    """For each state, the earlier one that seems most like it.

    States with an equal band of hashes share a bucket. To keep the time linear, each is compared only with the first
    in its bucket and with the one just before it.
    """
    count = len(signatures)
    best, likeness = np.full(count, -1), np.full(count, LIKELY)
    for order, firsts in buckets(signatures):
        places = np.flatnonzero(firsts < np.arange(count))
        for earlier in (order[firsts[places]], order[places - 1]):
            later = order[places]
            alike = (signatures[later] == signatures[earlier]).mean(1)
            better = alike > likeness[later]
            best[later[better]], likeness[later[better]] = earlier[better], alike[better]
    return ((int(later), int(best[later])) for later in np.flatnonzero(best >= 0))


def buckets(signatures: Signatures) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """For each band: the states in the order of their buckets, and for each place, where its bucket starts."""
    for start in range(0, HASHES if len(signatures) else 0, _BAND):
        keys = signatures[:, start : start + _BAND].astype(np.uint64) @ (_MULTIPLIERS[:_BAND, 0].astype(np.uint64) ** 2)
        order = np.argsort(keys, kind="stable")
        is_new = np.diff(keys[order], prepend=~keys[order[:1]]) != 0
        yield order, np.maximum.accumulate(np.where(is_new, np.arange(len(keys)), 0))


def likeness(a: Json, b: Json) -> float:
    """The share of wording in common. 0 if a field of prose is quite different, as in two replies to one message."""
    ours, theirs = dict(_fields(a)), dict(_fields(b))
    for path in ours.keys() & theirs.keys():
        texts = ours[path], theirs[path]
        is_prose = " " in "".join(texts) and not all(re.search(r"\d", text) for text in texts)
        if is_prose and texts[0] != texts[1] and _shared(*texts) < 0.3:
            return 0
    return _shared(" ".join(ours.values()), " ".join(theirs.values()))


def _shared(a: str, b: str) -> float:
    ours, theirs = (set(_features(text).tolist()) for text in (a, b))
    return len(ours & theirs) / max(len(ours | theirs), 1)


def _features(text: str) -> NDArray[np.uint32]:
    """Hashes of the words, and of each two that follow one another. Of a very long text, its start and end."""
    text = (text if len(text) <= _LONGEST else text[: _LONGEST // 2] + text[-_LONGEST // 2 :]).casefold()
    spaced = text if text.isascii() else _APART.sub(_set_apart, text)
    words = spaced.encode(errors="replace").translate(_WORD_BYTES).split()
    hashes = np.fromiter(map(zlib.crc32, words), np.uint32, len(words))
    return np.concatenate([hashes, hashes[:-1] * np.uint32(0x9E3779B1) + hashes[1:]])


def _set_apart(found: re.Match[str]) -> str:
    is_punctuation = "\u2000" <= found[0] <= "\u206f" or "\u3000" <= found[0] <= "\u303f"
    return " " if is_punctuation else f" {found[0]} "


def _fields(value: Json, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in sorted(value.items()) if isinstance(value, dict) else enumerate(value):
            yield from _fields(item, f"{path}/{key}")
    elif value is not None:
        yield path, as_text(value)
