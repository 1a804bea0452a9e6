"""A small team."""

import uuid

PASSWORD = "open sesame"
PEOPLE = {"vi": "viewer", "bo": "labeler", "cy": "labeler", "ada": "owner"}


def signed_in(app):
    return {name: app.sign_in(name, PASSWORD)[1] for name in PEOPLE}


def action(case, n, key, kind="correction"):
    """As a page would send it, for the n-th question of a case that it was sent."""
    question = case["questions"][n]
    base = question["base"] and list(zip(question["keys"], question["base"], strict=True))
    seen = {"fingerprint": question["fingerprint"], "heads": question["heads"], "base": base}
    return {
        "id": uuid.uuid4().hex,
        "kind": kind,
        "ref": case["ref"],
        "question": question["id"],
        "gold": [[key, 1]],
        **seen,
    }
