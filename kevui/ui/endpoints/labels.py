"""Writing: actions, undo and saving."""

import re
from functools import partial
from pathlib import Path

from kevui.app import inbox
from kevui.decision import Distribution, Json
from kevui.errors import KevuiError
from kevui.storage.journal.entry import Entry
from kevui.ui.endpoints.base import Ask, Request, endpoint
from kevui.ui.payloads import address_of, ref_of
from kevui.workspace.dataset.sight import FULL
from kevui.workspace.edit import saving, undo
from kevui.workspace.edit.actions import Seen
from kevui.workspace.publish import pushing


@endpoint("act", "labeler", blind=True, writes=True)
def act(ask: Ask) -> Json:
    batch = list(map(_action, ask["actions"]))
    if any(sent.get("author", ask.viewer.author) != ask.viewer.author for sent in ask["actions"]):
        raise KevuiError(f"These were made under another name than {ask.viewer.author}. Sign in again as yourself.")
    inbox.deliver(ask.dataset, ask.viewer.author, batch, may_settle=ask.viewer.can("owner"), sight=ask.viewer.sight)
    return ask.after([action.address for action in batch])


@endpoint("undo", "labeler", blind=True, writes=True)
def take_back(ask: Ask) -> Json:
    dataset, author = ask.dataset, ask.viewer.author
    guard = partial(_guard_undo, ask)
    if ask.get("redo"):
        entries = undo.redo(dataset, author, guard=guard)
    else:
        entries = undo.undo(dataset, author, ask.get("entry"), only=bool(ask.get("only")), guard=guard)
    addresses = [dataset.ledger.address_of(entry) for entry in entries]
    about = {"ref": ref_of(addresses[0]), "question": entries[0].question, "told": undo.describe(dataset, entries)}
    return (
        ask.after(addresses)
        | about
        | {"changesList": addresses[0] in dataset.ledger.new_cases and not entries[0].question}
    )


@endpoint("save", "owner")
def save(ask: Ask) -> Json:
    if ask.app.sandboxes:
        raise KevuiError("A demo's files are not written to. Download the result from the menu at the top.")
    report = saving.save(ask.dataset, ask.viewer.author)
    return ask.after([]) | {"told": " ".join([report.describe(), *_not_written(report)]), "isWhole": report.is_whole}


@endpoint("download", "viewer")
def download(ask: Ask) -> Json:
    ask.require_full_sight("download the files")
    name = ask["file"]
    if name not in ask.dataset.files:
        raise KevuiError(f"{name} is not among the open files.")
    path = ask.site.download_folder() / name
    with path.open("wb") as file:
        report = saving.export(ask.dataset, name, file)
    return {"path": str(path), "told": " ".join([*_not_written(report), *report.remarks()]), "isWhole": report.is_whole}


@endpoint("push", "owner")
def push(ask: Ask) -> Json:
    """It uses the server's own token, so a demo's visitor may not."""
    ask.require_trust("push to the Hub")
    pushed = pushing.push(ask.dataset, ask.get("repo") or None, pr=bool(ask.get("pr")))
    return {"url": pushed.url, "title": pushed.title, "conflicts": len(pushed.conflicts)}


def _not_written(report: saving.SaveReport) -> list[str]:
    told = [f"{Path(its.file or '').name}: {its.message}" for its in report.conflicts if its.code != "conflict"]
    if count := sum(finding.code == "conflict" for finding in report.conflicts):
        told.append(f"Not written: {count:,} {'conflict' if count == 1 else 'conflicts'} to settle first.")
    return told


def _guard_undo(ask: Ask, done: list[Entry]) -> None:
    dataset, ledger, sight = ask.dataset, ask.dataset.ledger, ask.viewer.sight
    is_own = all((entry.by or entry.author) == ask.viewer.author for entry in done)
    if not (is_own or ask.viewer.can("owner")):
        raise KevuiError("Only an owner can undo what someone else did.")
    if sight == FULL:
        return
    # To undo or redo a correction is to change a gold, and the reply would tell how that gold stands.
    rulings = [entry for entry in done if entry.kind in ("correction", "confirmation") and entry.question is not None]
    cases = dataset.standings(map(ledger.address_of, rulings))
    if any(sight.hides(case, entry.question) for case, entry in zip(cases, rulings, strict=True)):
        raise KevuiError("That action is about a gold that is now hidden from you. An owner can undo or redo it.")


def _action(sent: Request) -> inbox.Action:
    """Checked in full, because whatever enters the journal stays there."""
    texts = [sent.get(name) for name in ("id", "ref", "fingerprint", "question", "note", "model")]
    shown = sent.get("shown") or ()
    pairs = [*(sent.get("gold") or ()), *(sent.get("base") or ()), *(pair for _, gold in shown for pair in gold or ())]
    texts += [name for name, _ in shown]
    if not (
        sent.get("kind") in ("correction", "confirmation", "flag", "note", "answer")
        and all(isinstance(text, str) for text in [*texts[:3], *sent.get("heads", ()), *(key for key, _ in pairs)])
        and all(isinstance(text, str | None) for text in texts)
        and re.fullmatch(r"[\w-]{8,64}", sent["id"])
        and (sent["kind"] not in ("correction", "answer") or (sent.get("question") is not None and sent.get("gold")))
    ):
        raise KevuiError("The page sent an action that this kevui cannot read. Reload the page.")
    gold, base = (Distribution(dict(sent[name])) if sent.get(name) else None for name in ("gold", "base"))
    seen = Seen(tuple(sent.get("heads", ())), sent["fingerprint"], base)
    flagged = bool(sent.get("flagged")) if sent["kind"] == "flag" else None
    golds = {name: Distribution(dict(pairs)) if pairs else None for name, pairs in shown}
    about = (sent.get("question"), gold, sent.get("note"), flagged, sent.get("model"))
    return inbox.Action(sent["id"], sent["kind"], address_of(sent["ref"]), seen, *about, golds)
