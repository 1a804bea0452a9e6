"""Datasets, cases, news and models as one viewer may see them. `assets/js/core/types.js` gives the shapes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from kevui import layouts
from kevui.app.live_model import LiveModel, ModelStatus
from kevui.decision import Distribution, Json, Question, as_text, option_names, shortened
from kevui.errors import Finding
from kevui.layouts import LAYOUTS
from kevui.layouts.base import Settings
from kevui.models.base import Decision, Prediction
from kevui.models.cache import answer_key
from kevui.storage.files.indexing import facets_of
from kevui.storage.gold.in_force import DISPUTED, Head
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address, Entry
from kevui.ui import state_view
from kevui.ui.identity import Identity
from kevui.workspace.audit.twin_pairs import Pair, Repeats
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.marks import Marks, News

if TYPE_CHECKING:
    from kevui.workspace.audit.gathering import Audit

_FILTERS = ("site", "workflow", "build")
_MOST = 200
"""How many findings, history lines or values of a filter are sent."""
_MOST_SHARES = 6
_LONGEST_NAME = 80


def ref_of(address: Address) -> str:
    return f"{address.file}/{address.anchor}"


def address_of(ref: str) -> Address:
    file, _, anchor = ref.partition("/")
    return Address(file, anchor)


class Known(NamedTuple):
    """What has been worked out about cases, beyond their files and the journal."""

    audit: "Audit | None"
    repeats: Repeats | None
    recorded: Callable[[Decision], Prediction | None]


class Viewer(Identity):
    def dataset(self, dataset: Dataset, handle: str, split: str | None, problems: list[Finding]) -> Json:
        cases: Counter[str] = Counter()
        decisions: Counter[str] = Counter()
        facets: dict[str, Counter[str]] = {name: Counter() for name in _FILTERS}
        for its, tally in (
            item for snapshot in dataset.files.early_snapshots() for item in snapshot.index.tallies.items()
        ):
            cases[its] += tally.cases
            decisions[its] += tally.decisions
            for name in _FILTERS if split in (None, its) else ():
                facets[name].update(tally.facets[name] if len(tally.facets[name]) < 50_000 else ())
        additions = dataset.additions()
        for case in additions:
            sign = 1 if case.addition == "add" else -1
            cases[case.case.split] += sign
            decisions[case.case.split] += sign * len(case.case.questions)
        if max(facets["build"].values(), default=0) == 1 and len(facets["build"]) > 20:
            del facets["build"]  # Ids with no `-` are each a build of their own.
        source = dataset.source
        copied = (
            ["This is a working copy on the server. Download it to keep your corrections."]
            if source.copy_of and self.sandbox is None
            else []
        )
        return {
            "handle": handle,
            "name": source.name,
            "folder": str(source.folder) if self.is_trusted else None,
            "isCopy": source.copy_of is not None and self.sandbox is None,
            "hasNewCases": bool(additions),
            "notes": list(source.notes) if self.is_trusted else copied,
            "files": list(dataset.files),
            "splits": [
                {"name": name, "cases": cases[name], "decisions": decisions[name]}
                for name in dataset.files.splits(early=True)
            ],
            "facets": [[name, counts.most_common(_MOST)] for name, counts in facets.items()],
            "problems": [self.finding(finding) for finding in problems[:_MOST]],
            "problemCount": len(problems),
        }

    def row(self, standing: CaseStanding) -> Json:
        preview = state_view.preview(standing.case.state) if standing.stored else "No longer in the file"
        return {"ref": ref_of(standing.address), "id": standing.case.id, "preview": preview}

    def case(self, standing: CaseStanding, known: Known) -> Json:
        sight, standing = self.sight, self.sight.of(standing)
        # The audit may be older than the request that hides a decision.
        case, repeats = standing.case, None if sight.hides(standing) else known.repeats
        doubts = known.audit.reasons(standing.address) if known.audit else []
        facets = facets_of(case, standing.has_id)
        return self.row(standing) | {
            "split": case.split,
            "isGone": standing.stored is None or standing.addition == "remove",
            "isNew": standing.addition == "add",
            "fingerprint": case.fingerprint(),
            "chips": [[name, facets[name][:80]] for name in _FILTERS if facets.get(name) not in (None, "", case.id)],
            "meta": [[name, as_text(value)[:400]] for name, value in case.meta.items() if name not in _FILTERS][:_MOST],
            "state": state_view.readable(case.state),
            "holdsSoftGold": case.holds_soft_gold,
            "questions": [self._question(standing, question, known) for question in case.questions.values()],
            "findings": [self.finding(finding) for finding in case.findings[:_MOST]],
            "history": [self._entry(standing, entry) for entry in standing.entries[-_MOST:]],
            "doubts": [(name, reason) for name, reason in doubts if not sight.hides(standing, name)],
            "twins": [
                _twin(pair, standing.address)
                for pair in (repeats.by_case.get(standing.address, [])[:5] if repeats else ())
            ],
            "flagged": standing.flagged,
            "reviewed": standing.reviewed,
        }

    def state(self, standing: CaseStanding, raw: bool) -> Json:
        state = standing.case.state
        return ["raw", state_view.raw(state), 0] if raw else state_view.readable(state, whole=True)

    def news(self, news: News, recent: tuple[int, int], hidden: int) -> Json:
        counts = news.counts
        return {
            "revision": news.revision,
            "isWhole": news.is_whole,
            "marks": [[ref_of(address), self._mark_names(marks)] for address, marks in news.marks.items()],
            "pending": counts["pending"],
            "conflicts": counts["conflict"],
            "outside": counts["outside"],
            "recent": (0, 0) if self.is_blind else recent,
            "hidden": hidden,
            "isCounting": news.is_counting,
            "isBlindMode": news.is_blind,
        }

    def model(self, model: LiveModel) -> Json:
        status, scoring, successor = model.status, model.scoring, model.successor
        info, download = status.info, status.download
        return {
            "run": status.run,
            "phase": status.phase,
            "name": self.name(status.name),
            "shortName": model.short_name,
            "successor": successor and self.model(successor),
            "standIn": status.stand_in,
            "download": download and list(download),
            "device": info and info.device,
            "precision": info and info.precision,
            "seconds": status.seconds,
            "error": status.error,
            "scoring": scoring
            and {name: getattr(scoring, name) for name in ("title", "state", "errors")}
            | {"done": scoring.progress[0], "total": scoring.progress[1], "secondsLeft": scoring.seconds_left},
        }

    def predictions(self, answers: Mapping[str, Prediction]) -> Json:
        return [[key, self.prediction(answer)] for key, answer in answers.items()]

    def prediction(self, answer: Prediction) -> Json:
        weights = answer.probabilities and list(answer.probabilities.values())
        return {"p": weights, "error": answer.error, "fed": answer.fed}

    def tokens(self, settings: Settings, model: ModelStatus, views: Iterable[Json]) -> Json:
        of_model = model.settings
        is_models = of_model is not None and settings.tokenizer == of_model.tokenizer
        return {
            "isModels": of_model is not None and settings == layouts.completed(Settings(), of_model, ""),
            "isReconstructed": of_model is None and model.phase in ("loading", "ready"),
            "layouts": list(LAYOUTS),
            "adjustable": LAYOUTS[settings.layout or ""].adjustable,
            "settings": {name: getattr(settings, name) for name in Settings.CHOSEN}
            | {"tokenizer": "from the model" if is_models else self.name(settings.tokenizer or "")},
            "views": list(views),
        }

    def finding(self, finding: Finding) -> Json:
        place = {"file": finding.file and Path(finding.file).name, "line": finding.line, "case": finding.case}
        return place | {name: getattr(finding, name) for name in ("code", "severity", "message", "question")}

    def name(self, name: str) -> str:
        """A model's, tokenizer's or file's name, less the server's folders unless the viewer is there."""
        return name if self.is_trusted or not Path(name).is_absolute() else Path(name).name

    def _mark_names(self, marks: Marks) -> list[str]:
        named = {
            "conflict": marks.is_disputed,
            "flagged": marks.flagged,
            "corrected": marks.corrected,
            "reviewed": self.counts_as_reviewed(marks),
        }
        return [name for name, holds in named.items() if holds]

    def counts_as_reviewed(self, marks: Marks) -> bool:
        is_mine = self.author in marks.round_workers and (self.is_blind or bool(marks.demands))
        return is_mine or marks.reviewed

    def _question(self, case: CaseStanding, question: Question, known: Known) -> Json:
        standing, answers = case.decisions[question.id], case.answers.get(question.id, {})
        is_disputed, is_hidden = standing.status in DISPUTED, self.sight.hides(case, question.id)
        recorded = None if is_hidden else known.recorded(Decision(case.case, question.id))
        return {
            "id": question.id,
            "type": question.type,
            "text": _text(question.instructions),
            "keys": question.keys,
            "descriptions": [_text(option.description) for option in question.options],
            "textOnly": question.text_only,
            "values": question.values or None,
            "gold": _aligned(question, standing.gold),
            "base": _aligned(question, case.stored.case.gold.get(question.id) if case.stored else None),
            "heads": standing.head_ids,
            "fingerprint": case.case.fingerprint(question.id),
            "input": answer_key(Decision(case.case, question.id)),
            "recorded": recorded and self.prediction(recorded),
            "status": standing.status,
            "reason": standing.reason,
            "rivals": [self._rival(question, head) for head in (standing.heads if is_disputed else ())],
            "votes": list((case.stated_votes(question.id) or {}).values()) or None,
            "isAsked": self.is_blind or question.id in case.demands,
            "isHidden": is_hidden,
            "mine": _aligned(question, answers[self.author].answer) if self.author in answers else None,
            "isMineCurrent": self.author in answers and self.author in case.answerers(question.id),
            "answers": [[who, _aligned(question, entry.answer)] for who, entry in islice(answers.items(), _MOST)],
            "corrected": standing.is_corrected,
            "reviewed": question.id in case.reviewed_questions,
        }

    def _rival(self, question: Question, head: Head) -> Json:
        entry, change = head
        is_confirmation = entry.kind == "confirmation"
        return {
            "author": entry.author,
            "isYours": entry.author == self.author,
            "isConfirmation": is_confirmation,
            "text": "an earlier gold" if is_confirmation and not change.gold else spoken(question, change.gold),
            "gold": _aligned(question, change.gold),
        }

    def _entry(self, case: CaseStanding, entry: Entry) -> Json:
        change, question = entry.change, case.case.questions.get(entry.question or "")
        before = change.base if change else None
        if change and change.prior and not change.settles:
            before = next((e.change.gold for e in case.entries if e.id == change.prior[-1] and e.change), before)
        return {
            **{
                name: getattr(entry, name)
                for name in ("id", "kind", "question", "note", "time", "flagged", "model", "wanted")
            },
            "author": "you" if entry.author == self.author else entry.author,
            "change": change and [spoken(question, before), spoken(question, change.gold)],
            "answer": entry.answer and spoken(question, entry.answer),
            "undone": entry not in case.live,
            "isBulk": entry.id != entry.action or entry.until is not None,
        }


def _twin(pair: Pair, own: Address) -> Json:
    other, id = (pair.later, pair.finding.case) if pair.earlier == own else (pair.earlier, pair.finding.twin)
    return [pair.finding.code, ref_of(other), id]


def _text(value: Json) -> str:
    return "" if value is None else as_text(value)


def _aligned(question: Question, gold: Distribution | None) -> list[float] | None:
    """None, too, for a gold whose keys the question no longer has."""
    if gold is None or any(p and question.key(key) is None for key, p in gold.items()):
        return None
    return [gold.get(key, 0.0) for key in question.keys]


def spoken(question: Question | None, gold: Distribution | None) -> str:
    """Of many shares, those that stand out. `sharesWords` in `words.js` says the same."""
    if gold is None:
        return "no gold"
    names = dict(zip(question.keys, option_names(question), strict=True)) if question else {}
    given = [key for key, p in gold.items() if p]
    named = _leaders(gold) if len(given) > _MOST_SHARES else given
    shares = (
        shortened(names.get(key, key), _LONGEST_NAME) + ("" if gold.is_hard else f" {_weight(gold[key])}")
        for key in named
    )
    return ", ".join(shares) + (f", and {len(given) - len(named):,} more" if len(named) < len(given) else "")


def _leaders(gold: Distribution) -> list[str]:
    """The top key, and the next that neither show as 0.00 nor tie with one that is left out."""
    top, *rest = sorted(gold, key=gold.__getitem__, reverse=True)[: _MOST_SHARES + 1]
    bar = max(0.005, gold[rest[-1]] + 1.5e-6)
    return [top, *(key for key in rest if gold[key] >= bar)]


def _weight(p: float) -> str:
    """Two decimals, or three where they say it exactly."""
    return f"{p:.3f}".removesuffix("0") if f"{p:.6f}".endswith("000") else f"{p:.2f}"
