"""A question before and after an edit, and what that changes in the typed form."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from kevui.decision import Distribution, Json, Question, noul_key


@dataclass(frozen=True)
class Reasking:
    old: Question
    new: Question
    origins: tuple[str | None, ...]
    """For each new key, the old one of that option. None for an option that is added."""
    merged: tuple[str, str] | None = None
    """An old key that goes, and the old key that takes its weight."""

    @cached_property
    def keys(self) -> dict[str, str | None]:
        """Where each old key's weight goes. None if it is dropped."""
        found = {old: new for old, new in zip(self.origins, self.new.keys, strict=True) if old is not None}
        found |= {self.merged[0]: found[self.merged[1]]} if self.merged else {}
        return {key: found.get(key) for key in self.old.keys}

    @property
    def changes_keys(self) -> bool:
        return not (self.origins == self.old.keys == self.new.keys)

    def gold(self, gold: Distribution | None) -> Distribution | None:
        return self.new.fitted(rekeyed(gold, self.keys))

    def typed_fields(self, fields: Mapping[str, Json]) -> Iterator[tuple[str, Json]]:
        """Those of `{type, instructions, criteria}` that change, spelled as `fields` spells them."""
        old, new, criteria = self.old, self.new, self.new.criteria
        if old.type != new.type:
            yield "type", new.type
        if old.instructions != new.instructions:
            yield "instructions", new.instructions
        if old.type == new.type == "noul" and isinstance(fields.get("criteria"), dict) and criteria:
            spellings = {noul_key(spelling): spelling for spelling in fields["criteria"]}
            criteria = fields["criteria"] | {spellings.get(key, key): text for key, text in criteria.items()}
        if repr(old.criteria) != repr(new.criteria):
            yield "criteria", criteria
        if isinstance(order := fields.get("option_order"), list) and self.changes_keys:
            places = [None if key is None else old.keys.index(key) for key in self.origins]
            kept = [places.index(place) for place in order if place is not None and place in places]
            yield "option_order", kept + [n for n in range(len(places)) if n not in kept]


def rekeyed(gold: Mapping[str, float] | None, keys: Mapping[str, str | None]) -> Distribution | None:
    """Weights that meet are added, and a key that is not listed stays. None if no weight is left."""
    weights: dict[str, float] = {}
    for key, weight in (gold or {}).items():
        if (new := keys.get(key, key)) is not None:
            weights[new] = weights.get(new, 0.0) + weight
    return Distribution(weights) if any(weights.values()) else None
