"""Three splits, and recorded predictions that are right where they are sure."""

from tests.support.rows import QUESTIONS, nested_row, write


def confident(folder, right_in_test=60):
    """The data and its model. Confidence falls through each split, and only the first so many are right."""
    lines, asked = [], {"team": QUESTIONS["team"]}
    for split, count, right in (("train", 10, 10), ("validation", 200, 120), ("test", 100, right_in_test)):
        rows = []
        for n in range(count):
            id, sure = f"{split}-{n}", 0.999 - 0.45 * n / count
            rows.append(nested_row(id, id, asked, {"team": {"billing" if n < right else "depot": 1}}))
            lines.append({"case": id, "question": "team", "p": [sure, 1 - sure, 0]})
        write(folder / "data" / f"{split}.jsonl", rows)
    return folder / "data", f"recorded:{write(folder / 'p.jsonl', lines)}"
