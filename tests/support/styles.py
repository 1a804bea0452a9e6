"""One decision in every format and style that kevui reads. Each maker takes an id, a question and its weights."""

from tests.support.rows import nested_row, split_row

STATE = "A parcel for 東京 is late."


def keys_of(question):
    if question["type"] == "noul":
        return ["false", "true"]
    return (
        list(question["criteria"])
        if question["type"] == "choice"
        else [str(n) for n in range(len(question["criteria"]))]
    )


def _keyed(question, weights):
    return dict(zip(keys_of(question), weights, strict=True))


def _top(weights):
    return weights.index(max(weights))


def _native(question, weights):
    return {"noul": bool(_top(weights)), "score": _top(weights)}.get(question["type"], keys_of(question)[_top(weights)])


def _laya(make):
    return lambda id, q, w: make(id, STATE, {"question": q}, {"question": _keyed(q, w)} if w else {})


def _expected(id, q, w):
    return {
        "id": id,
        "state": STATE,
        "questions": {"question": q},
        "expected": {"question": _native(q, w)} if w else {},
    }


def _meta_gold(id, q, w):
    gold = {"question": {"probabilities": _keyed(q, w), "label": keys_of(q)[_top(w)]}} if w else {}
    return {"state": STATE, "questions": {"question": q}, "_meta": {"id": id, "gold": gold}}


def _kev(label):
    def make(id, q, w):
        gold = ({"label": label(q, w)} if w else {}) | ({"target": _keyed(q, w)} if w and max(w) < 1 else {})
        return {"state": STATE, "questions": {"question": q | gold}, "_meta": {"id": id}}

    return make


def _prepared(id, q, w):
    supervision = {"supervision": {"question": {"gold": keys_of(q)[_top(w)], "task": "t"}}} if w else {}
    return {"record_id": id, "request": {"state": STATE, "questions": {"question": q}}, **supervision}


def _options(id, q, w):
    return {
        "id": id,
        "state": STATE,
        "question": q["instructions"],
        "options": keys_of(q),
        **({"label": _top(w)} if w else {}),
    }


def _dense(id, q, w):
    gold = {"target": w, "label": _top(w)} if w else {}
    return {"source": "desk", "state": STATE, "qdef": q, **gold, "meta": {}, "id": id}


def _candidates(id, q, w):
    asked = {"type": q["type"], "text": q["instructions"]}
    if q["type"] != "noul":
        listed = [{"id": key, "text": f"text {n}", "value": 2 * n} for n, key in enumerate(keys_of(q))]
        asked["options" if q["type"] == "choice" else "levels"] = listed
    target = w and {"probabilities": w}
    if w and q["type"] == "noul":
        target = {"probability": w[1]}
    elif w and q["type"] == "choice" and max(w) == 1:
        target = {"choice_id": keys_of(q)[_top(w)]}
    return {"id": id, "state_text": STATE, "question": asked, **({"target": target} if w else {})}


STYLES = {
    "laya/split": _laya(split_row),
    "laya/nested": _laya(nested_row),
    "laya/expected": _expected,
    "laya/meta": _meta_gold,
    "kev/native": _kev(_native),
    "kev/strings": _kev(lambda q, w: keys_of(q)[_top(w)]),
    "kev/prepared": _prepared,
    "options/": _options,
    "dense/": _dense,
    "candidates/": _candidates,
}
ONE_LABEL = ("kev/prepared", "options/")
