"""What a browser can ask for. Each endpoint takes one JSON string and returns one.

Strings, because Gradio would take a dict that looks like its own file record for a file to serve.
"""

import json
import re
import tempfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from kevui.decision import Distribution, Json
from kevui.errors import KevuiError, first_line
from kevui.layouts import LAYOUTS
from kevui.layouts.base import Settings
from kevui.models.base import Decision
from kevui.storage.entry import Address
from kevui.storage.standing import CaseStanding
from kevui.ui import chart
from kevui.ui.payloads import Viewer, address_of, ref_of
from kevui.workspace import outbox, query, saving, undo
from kevui.workspace.actions import Seen
from kevui.workspace.dataset import Dataset, Revision
from kevui.workspace.desk import Desk

Request = dict[str, Json]

NAMES = (
    *("list", "rows", "cases", "state", "poll", "tokens", "chart"),
    *("act", "undo", "save", "download", "open", "upload", "model", "score"),
)
_AHEAD = 16
_PREDICTED = 48
"""How many decisions one viewer may be waiting for."""
_SETTINGS = ("layout", "tokenizer", "max_length", "head_length", "state_length", "truncate", "view")


class Endpoints:
    def __init__(self, desk: Desk, viewer: Viewer, uploads: Path, downloads: Path) -> None:
        self._desk, self._viewer, self._uploads, self._downloads = desk, viewer, uploads, downloads
        self._fetched: list[int] | None = None

    def handler(self, name: str) -> Callable[[str], str]:
        def handle(request: str) -> str:
            try:
                return json.dumps({"value": getattr(self, f"_{name}")(json.loads(request))})
            except KevuiError as error:
                return json.dumps({"error": str(error)})
            except OSError as error:
                return json.dumps(
                    {"error": f"The server's disk failed: {first_line(error)}. Mend that, and try again."}
                )

        return handle

    def _list(self, request: Request) -> Json:
        """With `case`, the list is one that has that case, even if the split or the query must give way.

        With `near`, the cursor stays on that case if the list has it.
        """
        desk, handle = self._desk, request.get("data") or self._desk.first
        desk.look_for_new_files(handle)
        dataset, is_first = self._dataset(request), handle == desk.first
        split = request.get("split", desk.split if is_first and desk.split else dataset.splits()[0])
        split = dataset.split_named(split) if split else None
        where, notice = request.get("where", desk.where if is_first else ""), None
        members = list(query.select(dataset, where, split))
        wanted = [address_of(request["ref"])] if request.get("ref") else []
        if request.get("case"):
            wanted = dataset.find(request["case"], split) or dataset.find(request["case"])
            notice = None if wanted else f"There is no case {request['case']} in {dataset.source.name}."
        if wanted and wanted[0] not in members and (its := dataset.standing(wanted[0])).stored:
            split = split and its.case.split
            if wanted[0] not in (members := list(query.select(dataset, where, split))):
                where, members = "", list(query.select(dataset, "", split))
        wanted = wanted or [address_of(request.get("near") or "")]
        cursor = members.index(wanted[0]) if wanted[0] in members else 0
        return {
            "dataset": self._viewer.dataset(dataset, handle, split),
            "isFirst": is_first,
            "isLocal": self._viewer.is_local,
            "split": split or "",
            "where": where,
            "notice": notice,
            "members": list(map(ref_of, members)),
            "decisions": dataset.count_decisions(members),
            "cursor": cursor,
            "news": self._viewer.news(dataset.news(None)),
            "cases": list(map(self._viewer.case, dataset.standings(members[cursor : cursor + _AHEAD]))),
            "models": self._models(),
        }

    def _rows(self, request: Request) -> Json:
        return list(map(self._viewer.row, self._standings(request)))

    def _cases(self, request: Request) -> Json:
        return list(map(self._viewer.case, self._standings(request)))

    def _state(self, request: Request) -> Json:
        return self._viewer.state(self._standings(request)[0], bool(request.get("raw")))

    def _poll(self, request: Request) -> Json:
        """`refs` are the cases to predict, the one on screen first, beginning with its question `focus`."""
        news = self._news(request)
        wanted = [Decision(its.case, name) for its in self._standings(request) for name in its.case.questions]
        own = len(wanted[0][0].questions) if wanted else 0
        focus = min(request.get("focus", 0), own)
        wanted = [*wanted[focus:own], *reversed(wanted[:focus]), *wanted[own:]]
        models = list(self._desk.models)
        answers = [model.answers(request["viewer"], wanted[:_PREDICTED]) for model in models]
        waiting = (
            m.status.phase == "ready" and len(a) < min(len(wanted), _PREDICTED)
            for m, a in zip(models, answers, strict=True)
        )
        return {
            "news": news,
            "models": list(map(self._viewer.model, models)),
            "predictions": list(map(self._viewer.predictions, answers)),
            "fetched": self._fetched,
            "isBusy": any(waiting),
        }

    def _tokens(self, request: Request) -> Json:
        chosen = Settings(**{name: request["settings"].get(name) for name in _SETTINGS})
        if chosen.tokenizer not in (None, *(layout.defaults.tokenizer for layout in LAYOUTS.values())):
            self._require_local("name a tokenizer")
        settings = self._desk.token_settings(self._dataset(request), chosen)
        if settings is None:
            return None
        case = self._standings(request)[0].case
        questions = [name for name in request["questions"] if name in case.questions]
        views = self._desk.tokens.views(settings, case, questions)
        return self._viewer.tokens(settings, self._desk.models[0].status, views) | {"fingerprint": case.fingerprint()}

    def _chart(self, request: Request) -> Json:
        """Drawn from the numbers that the page shows, so that the two cannot disagree."""
        question = self._standings(request)[0].case.questions.get(request["question"])
        given = [request["gold"], *request["predicted"]]
        if question is None or any(p and len(p) != len(question.keys) for p in given):
            raise KevuiError("The question has changed in the file.")
        gold, *predicted = (p and Distribution(dict(zip(question.keys, p, strict=True))) for p in given)
        return chart.prediction_against_gold(question, gold, list(zip(request["names"], predicted, strict=True)))

    def _act(self, request: Request) -> Json:
        dataset, batch = self._dataset(request), list(map(_action, request["actions"]))
        outbox.deliver(dataset, self._viewer.author, batch)
        return self._after(request, [action.address for action in batch])

    def _undo(self, request: Request) -> Json:
        dataset, author = self._dataset(request), self._viewer.author
        entries = (
            undo.redo(dataset, author) if request.get("redo") else undo.undo(dataset, author, request.get("entry"))
        )
        addresses = [dataset.ledger.address_of(entry) for entry in entries]
        about = {"ref": ref_of(addresses[0]), "question": entries[0].question, "told": undo.describe(dataset, entries)}
        return self._after(request, addresses) | about

    def _save(self, request: Request) -> Json:
        report = saving.save(self._dataset(request), self._viewer.author)
        notes = list(dict.fromkeys(written.note for written in report.written if written.note))
        counts = {"written": len(report.written), "conflicts": len(report.conflicts), "notes": notes}
        return self._after(request, []) | counts

    def _download(self, request: Request) -> Json:
        dataset, name = self._dataset(request), request["file"]
        if name not in dataset.files:
            raise KevuiError(f"{name} is not among the open files.")
        path = Path(tempfile.mkdtemp(dir=self._downloads)) / name
        with path.open("wb") as file:
            saving.export(dataset, name, file)
        return str(path)

    def _open(self, request: Request) -> Json:
        self._require_local("name a path on the server")
        try:
            return self._desk.open(
                request["path"], progress=lambda done, total: setattr(self, "_fetched", [done, total])
            )
        finally:
            self._fetched = None

    def _upload(self, request: Request) -> Json:
        files = [Path(path).resolve() for path in request["paths"]]
        if not files or not all(file.is_relative_to(self._uploads.resolve()) and file.is_file() for file in files):
            raise KevuiError("The upload did not arrive. Choose the files again.")
        return self._desk.upload(files)

    def _model(self, request: Request) -> Json:
        self._require_local("change the model")
        slot = request.get("slot", 0)
        if request.get("cancel"):
            self._desk.models[slot].stop()
        else:
            self._desk.use_model(slot, request.get("name", self._desk.models[slot].asked_for) or None)
        return self._models()

    def _score(self, request: Request) -> Json:
        self._require_local("score a whole split")
        if request.get("cancel"):
            self._desk.models[request["slot"]].score(None)
        else:
            self._desk.score(request["slot"], self._dataset(request), request["split"] or None)
        return self._models()

    def _models(self) -> Json:
        return list(map(self._viewer.model, self._desk.models))

    def _dataset(self, request: Request) -> Dataset:
        return self._desk.dataset(request.get("data") or self._desk.first, any_path=self._viewer.is_local)

    def _standings(self, request: Request) -> list[CaseStanding]:
        dataset = self._dataset(request)
        dataset.refresh()
        return list(dataset.standings(map(address_of, islice(request["refs"], 200))))

    def _news(self, request: Request) -> Json:
        since = Revision(*request["revision"]) if request.get("revision") else None
        return self._viewer.news(self._dataset(request).news(since))

    def _after(self, request: Request, touched: list[Address]) -> dict[str, Json]:
        news, cases = self._news(request), self._dataset(request).standings(dict.fromkeys(touched))
        return {"news": news, "cases": list(map(self._viewer.case, cases))}

    def _require_local(self, deed: str) -> None:
        if not self._viewer.is_local:
            raise KevuiError(f"Only the person who runs this kevui can {deed}.")


def _action(sent: Request) -> outbox.Action:
    """Checked in full, because whatever enters the journal stays there."""
    texts = [sent.get(name) for name in ("id", "ref", "fingerprint", "question", "note", "model")]
    pairs = [*(sent.get("gold") or ()), *(sent.get("base") or ())]
    if not (
        sent.get("kind") in ("correction", "confirmation", "flag", "note")
        and all(isinstance(text, str) for text in [*texts[:3], *sent.get("heads", ()), *(key for key, _ in pairs)])
        and all(isinstance(text, str | None) for text in texts)
        and re.fullmatch(r"[\w-]{8,64}", sent["id"])
        and (sent["kind"] != "correction" or (sent.get("question") is not None and sent.get("gold")))
    ):
        raise KevuiError("The page sent an action that this kevui cannot read. Reload the page.")
    gold, base = (Distribution(dict(sent[name])) if sent.get(name) else None for name in ("gold", "base"))
    seen = Seen(tuple(sent.get("heads", ())), sent["fingerprint"], base)
    flagged = bool(sent.get("flagged")) if sent["kind"] == "flag" else None
    about = (sent.get("question"), gold, sent.get("note"), flagged, sent.get("model"))
    return outbox.Action(sent["id"], sent["kind"], address_of(sent["ref"]), seen, *about)
