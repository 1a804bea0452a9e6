"""The rules of `docs/storage.md` for one decision, as plainly as they can be put. It imports nothing from kevui.

A gold is a key or None. `about` is what makes the case the same: its state, and then what tells it from its copies.
 A clone knows a set of events.
"""

from dataclasses import dataclass
from typing import NamedTuple


class OnFile(NamedTuple):
    gold: str | None
    about: object


@dataclass(eq=False)
class Event:
    """Whoever corrects, undoes, redoes or saves has looked at the file."""

    author: str
    found: OnFile | None
    saves_known: set
    found_saved_by: list
    """The saves that had left the file so. With none, the gold was the file's own."""


@dataclass(eq=False)
class Correction(Event):
    gold: str
    replaces: set


@dataclass(eq=False)
class Save(Event):
    gold: str | None
    corrections: set

    @property
    def is_own_gold(self):
        """It put the file's own gold back, or found that someone else had made the correction by hand."""
        return not self.corrections or (not self.found_saved_by and self.found.gold == self.gold)


@dataclass(eq=False)
class Confirmation:
    author: str
    gold: str | None
    state: str
    seen: set


class Verdict(NamedTuple):
    gold: str | None
    dispute: str | None = None
    saved_for: set | None = None
    """The corrections that a save would record. None if it has nothing to do."""


class Decision:
    def __init__(self, events, undone, on_file):
        self.events, self.undone, self.on_file = events, undone, on_file
        self.saves = {its for its in events if isinstance(its, Save)}
        # Rule 3.
        looks = [its for its in events if isinstance(its, Event)]
        self.latest = {save for save in self.saves if not any(outdates(its, save) for its in looks)}
        self.saved_by = self.saves_that_left(on_file)
        # Rule 1.
        live = {its for its in events if isinstance(its, Correction)} - undone
        gone = undone.union(*(its.replaces for its in live))
        self.standing = live - gone
        self.confirmations = {its for its in events if isinstance(its, Confirmation)} - gone

    def saves_that_left(self, on_file):
        saves = (save for save in self.latest if OnFile(save.gold, save.found.about) == on_file)
        return sorted(saves, key=lambda save: save.author)

    def looked_at_by(self, author):
        return author, self.on_file, self.latest if self.on_file else set(), self.saved_by

    def correction(self, author, gold):
        return Correction(*self.looked_at_by(author), gold, self.seen())

    def confirmation(self, author):
        return Confirmation(author, self.verdict().gold, self.on_file.about[0], self.seen())

    def seen(self):
        return self.standing.union(self.confirmations, *(its.replaces for its in self.standing))

    def has_objection(self):
        return any(
            its.gold not in (None, other.gold) and its.author != other.author and other not in its.seen
            for its in self.confirmations
            for other in self.standing
            if its.state == self.on_file.about[0]
        )

    def late_correction(self, then, gold):
        """Made on a screen that showed the decision as `then` saw it. Saves since then are no change."""
        golds = {save.found.gold for save in past_of(self.saved_by)}
        if self.on_file and then.found in {OnFile(its, self.on_file.about) for its in {self.on_file.gold, *golds}}:
            return Correction(*self.looked_at_by(then.author), gold, then.replaces)
        saves = self.saves_that_left(then.found)
        return Correction(then.author, then.found, set(saves), saves, gold, then.replaces)

    def less_undone(self, gold, saves):
        """Rule 4: the gold, and the saves behind it."""
        while saves and all(not save.is_own_gold and save.corrections <= self.undone for save in saves):
            gold, saves = saves[0].found.gold, saves[0].found_saved_by
        return gold, saves

    def verdict(self):
        golds = {its.gold for its in self.standing}
        if self.on_file is None:
            is_lost = len(golds) > 1 or (golds and not self.has_reached_the_file())
            return Verdict(None, "conflict" if is_lost else None)
        gold, saves = self.less_undone(self.on_file.gold, self.saved_by)
        put_back = None if saves is self.saved_by else set().union(*(its.corrections for its in saves)) - self.undone
        if len(golds) > 1 or self.has_objection():  # Rule 2.
            return Verdict(gold, "conflict", put_back)
        if not golds:
            return Verdict(gold, "changed-outside" if self.has_lost_undo() else None, put_back)
        (wanted,) = golds
        if all(its.found.about == self.on_file.about for its in self.standing) and (
            wanted == gold or all(self.is_undisturbed(its, gold) for its in self.standing)
        ):  # Rule 5.
            is_recorded = any(save.corrections >= self.standing for save in self.saved_by)
            is_no_change = not self.saved_by and all(c.found.gold == wanted == gold for c in self.standing)
            return Verdict(wanted, None, None if is_recorded or is_no_change else self.standing)
        if not self.has_reached_the_file():  # Rule 6.
            return Verdict(gold, "conflict", put_back)
        return Verdict(gold, None if wanted == gold else "changed-outside", put_back)

    def is_undisturbed(self, correction, gold):
        past = past_of(self.saved_by)
        own = [save.found.gold for save in past if not save.found_saved_by]
        starts_there = past & set(correction.found_saved_by) or correction.found.gold in (gold, *own)
        saves_since = {s for s in self.saves if any(correction in {c, *c.replaces} for c in s.corrections)}
        return starts_there and saves_since <= past

    def has_reached_the_file(self):
        last = self.saves - {earlier for save in self.saves for earlier in save.found_saved_by}
        return any(
            any(its in save.corrections for save in last)
            or (its.found.gold == its.gold and (not its.found_saved_by or last & set(its.found_saved_by)))
            for its in self.standing
        )

    def has_lost_undo(self):
        return not self.saved_by and any(
            self.less_undone(save.gold, [save])[0] != self.on_file.gold
            and any(its.gold == self.on_file.gold and not its.is_own_gold for its in past_of([save]))
            for save in self.latest
        )


def outdates(event, save):
    """A later save has written over it, or someone has found the file otherwise."""
    return save in event.saves_known and (isinstance(event, Save) or save not in event.found_saved_by)


def past_of(saves):
    return set(saves).union(*(past_of(save.found_saved_by) for save in saves))
