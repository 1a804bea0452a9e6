"""The token ids of the selected cases."""

from collections.abc import Iterator

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.layouts import Encoder, kev
from kevui.models import trained
from kevui.workspace.predicting import malformed
from kevui.workspace.selection import Selection
from kevui.workspace.tokens.options import TokenOptions, Tokens, encoder_for


def choose_encoder(selection: Selection, options: TokenOptions) -> Encoder:
    """From now on, a query about tokens goes by the same settings."""
    if model := options.get("model"):
        options = options | {"model": trained.resolve(model, selection.dataset.runs).place}
    encoder = encoder_for(options, selection.dataset.files.layout(), selection.feedback)
    selection.settings = encoder.settings
    return encoder


def encode(selection: Selection, options: TokenOptions) -> Iterator[Tokens]:
    encoder = choose_encoder(selection, options)
    for case in (standing.case for standing in selection.standings()):
        for question in case.questions:
            encoding = encoder.encode(case, question)
            if encoding.refusal:
                yield Tokens(case.id, question, error=encoding.refusal)
            else:
                yield Tokens(case.id, question, encoding.ids, encoding.markers, encoding.decide)
        yield from (Tokens(case.id, question, error=error) for question, error in malformed(case))


def encode_packed(selection: Selection, options: TokenOptions) -> Iterator[dict[str, Json]]:
    encoder = choose_encoder(selection, options)
    if (layout := encoder.settings.layout) != "kev":
        raise KevuiError(f"Only the kev layout packs a case, and this is {layout}. Give --layout kev.")
    for case in (standing.case for standing in selection.standings()):
        rows = [encoder.encode(case, question) for question in case.questions]
        errors = [*(error for _, error in malformed(case)), *(row.refusal for row in rows if row.refusal)]
        yield {"case": case.id} | ({"error": errors[0]} if errors else kev.pack(rows))
