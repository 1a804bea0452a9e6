import shutil

import pytest

import kevui
from tests.support import checkpoints
from tests.support.rows import DEMO, QUESTIONS, nested_row, write


def agent_probabilities(agent, case):
    answers = agent.predict(case.state, {name: question.typed() for name, question in case.questions.items()})[
        "answers"
    ]
    return [a.get("probabilities") or {"false": 1 - a["noul"], "true": a["noul"]} for a in answers.values()]


@pytest.mark.parametrize("option_layout", ["sequential", "parallel"])
def test_probabilities_equal_those_of_layas_own_agent(tmp_path, option_layout):
    import laya

    checkpoint = checkpoints.laya(tmp_path / "checkpoint", option_layout=option_layout)
    extras = {
        "team": QUESTIONS["team"] | {"option_order": [2, 0, 1]},
        "refund": QUESTIONS["refund"] | {"labels": {"false": "nope", "true": "sure"}},
        "listed": {"type": "choice", "instructions": {"ask": "which"}, "criteria": ["x", "y"]},
    }
    rows = [
        nested_row(c.id, c.state, {n: q.typed() for n, q in c.questions.items()}, {})
        for c in kevui.open(DEMO, split="test").cases()
    ]
    long_chat = kevui.open(DEMO).case("summer-desk-0031").state
    data = kevui.open(write(tmp_path / "train.jsonl", [*rows, nested_row("extras", long_chat, extras, {})]))
    agent = laya.load(str(checkpoint), device="cpu")
    expected = [answer for case in data.cases() for answer in agent_probabilities(agent, case)]
    predicted = [dict(prediction.probabilities) for prediction in data.predict(str(checkpoint), exact=True)]
    assert predicted == [pytest.approx(answer, abs=1e-4) for answer in expected]
    assert max(max(answer.values()) - min(answer.values()) for answer in expected) > 0.2


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("model.safetensors", None, "no weights"),
        ("model.safetensors", b"cut short", "Cannot load"),
        ("rl_agent_config.json", b"{", "Cannot load"),
        ("rl_agent_config.json", None, "no kind of checkpoint"),
    ],
)
def test_a_broken_checkpoint_is_one_clear_refusal(small_laya, train, tmp_path, cli, file, content, cause):
    broken = shutil.copytree(small_laya, tmp_path / "broken")
    (broken / file).unlink() if content is None else (broken / file).write_bytes(content)
    result = cli("predict", train, "--model", broken)
    assert (result.code, result.out) == (2, "") and cause in result.err and result.err.count("\n") == 1


def test_a_decision_that_laya_rejects_is_an_error_line(small_laya, tmp_path, cli):
    questions = {"odd": {"type": "score", "instructions": "?", "criteria": ["a", None]}, "bad": {"type": "choice"}}
    path = write(tmp_path / "train.jsonl", [nested_row("a", "s", questions | QUESTIONS, {})])
    result = cli("predict", path, "--model", small_laya)
    assert result.code == 0
    assert {line["question"] for line in result.lines if "error" in line} == {"odd", "bad"}
    assert {line["question"] for line in result.lines if "probabilities" in line} == set(QUESTIONS)
