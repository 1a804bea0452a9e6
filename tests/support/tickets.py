"""Unlabelled tickets on three subjects, which any sentence encoder tells apart."""

from tests.support.rows import QUESTIONS, nested_row, write

TEXTS = {
    "Parcel": ["My parcel never arrived", "The parcel is lost", "Where is my package?", "The delivery has not come"],
    "bill": ["I was charged twice", "My card was billed two times", "There is a double charge", "Refund the extra fee"],
    "login": ["I forgot my password", "I cannot log in", "Reset my password please", "My account is locked"],
}


def tickets(folder, copies=1):
    """The ids are `Parcel-0`, `bill-3` and so on. The test split has one ticket on each subject."""

    def row(id, text):
        return nested_row(id, text, {"team": QUESTIONS["team"]}, {})

    rows = [
        row(f"{subject}-{n}", texts[n % 4] + "!" * (n // 4))
        for n in range(4 * copies)
        for subject, texts in TEXTS.items()
    ]
    write(folder / "train.jsonl", rows)
    write(folder / "test.jsonl", [row(f"{subject}-held", f"Help. {texts[0]}") for subject, texts in TEXTS.items()])
    return folder
