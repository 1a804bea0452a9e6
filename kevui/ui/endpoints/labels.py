"""Writing: actions, undo and saving."""

import re
import tempfile
from pathlib import Path

from kevui.decision import Distribution, Json
from kevui.errors import KevuiError
from kevui.ui.endpoints.base import Ask, Request, endpoint
from kevui.ui.payloads import address_of, ref_of
from kevui.workspace import outbox, saving, undo
from kevui.workspace.actions import Seen


@endpoint("act")
def act(ask: Ask) -> Json:
    batch = list(map(_action, ask["actions"]))
    outbox.deliver(ask.dataset, ask.viewer.author, batch)
    return ask.after([action.address for action in batch])


@endpoint("undo")
def take_back(ask: Ask) -> Json:
    dataset, author = ask.dataset, ask.viewer.author
    entries = undo.redo(dataset, author) if ask.get("redo") else undo.undo(dataset, author, ask.get("entry"))
    addresses = [dataset.ledger.address_of(entry) for entry in entries]
    about = {"ref": ref_of(addresses[0]), "question": entries[0].question, "told": undo.describe(dataset, entries)}
    return (
        ask.after(addresses)
        | about
        | {"changesList": addresses[0] in dataset.ledger.new_cases and not entries[0].question}
    )


@endpoint("save")
def save(ask: Ask) -> Json:
    report = saving.save(ask.dataset, ask.viewer.author)
    return ask.after([]) | {"told": report.describe(), "conflicts": len(report.conflicts)}


@endpoint("download")
def download(ask: Ask) -> Json:
    name = ask["file"]
    if name not in ask.dataset.files:
        raise KevuiError(f"{name} is not among the open files.")
    path = Path(tempfile.mkdtemp(dir=ask.site.downloads)) / name
    with path.open("wb") as file:
        saving.export(ask.dataset, name, file)
    return str(path)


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
