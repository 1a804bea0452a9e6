import pytest

import kevui
from kevui.analysis import batches
from tests.support.checkpoints import BERT
from tests.support.rows import DEMO, GOLD, QUESTIONS, split_row, write


def test_counts_balance_softness_and_what_the_trainer_keeps(tmp_path, cli):
    faulty = GOLD | {"refund": {"false": 0, "true": 0}, "team": {"billing": 1, "sales": 1}}
    rows = [
        split_row("spring-1"),
        split_row("0123456789abcdef", gold=faulty, site="forum"),
        split_row("spring-2", gold={}),
    ]
    write(tmp_path / "data" / "train.jsonl", [*rows, split_row("spring-1")])
    (stats,) = cli("stats", tmp_path / "data", "--json").lines
    assert (stats["cases"], stats["decisions"], stats["labelled"]) == (3, 9, 5)
    assert stats["by"]["build"] == {"spring": {"cases": 2, "decisions": 6}, "original": {"cases": 1, "decisions": 3}}
    assert stats["by"]["type"]["score"] == {"cases": 3, "decisions": 3} and list(stats["by"]["site"]) == [
        "desk",
        "forum",
    ]
    assert stats["labels"]["team"]["billing"] == {"top": 1, "weight": pytest.approx(0.6)}
    assert (stats["softness"]["soft"], stats["softness"]["hard"]) == (3, 2)
    assert stats["softness"]["mean_top_weight"] == pytest.approx((1 + 0.8 + 1 + 2 / 3) / 5)
    assert stats["trainer"] == {
        "kept": 5,
        "dropped": {"zero-gold": 1, "no-gold": 3},
        "file_errors": 1,
        "tokens_checked": False,
        "unsaved": 0,
    }


def test_with_a_tokenizer_what_does_not_fit_is_dropped(tmp_path):
    wide = {
        "team": QUESTIONS["team"] | {"criteria": dict.fromkeys(["billing", "depot", "other", *map(str, range(300))])}
    }
    data = kevui.open(write(tmp_path / "train.jsonl", [split_row("a", questions=QUESTIONS | wide)]))
    assert (data.stats()["trainer"]["kept"], data.stats(tokenizer=BERT)["trainer"]["dropped"]) == (3, {"refused": 1})


def test_check_counts_missing_gold_and_reads_tokens_if_its_query_is_about_them(tmp_path, cli):
    path = write(tmp_path / "train.jsonl", [split_row("long", "word " * 600), split_row("bare", gold={})])
    plain, about_tokens = cli("check", path), cli("check", path, "--where", "has:state-cut")
    assert (plain.code, plain.lines) == (0, []) and "no gold for 3 of the decisions" in plain.err
    assert {line["code"] for line in about_tokens.lines} == {"state-cut"} and "no gold" not in about_tokens.err


def test_a_short_last_group_counts_in_full_and_still_steps():
    plan = batches.plan(23, micro_batch=4, grad_accum=4)
    assert (plan.micro_batches, plan.optimizer_steps, plan.never_stepped) == (6, 2, 0)
    assert plan.loss_scales == [0.25] * 4 + [4 / 7, 3 / 7]


def test_the_legacy_plan_drops_its_tail():
    plan = batches.plan(23, micro_batch=4, grad_accum=4, legacy_drop_tail=True)
    assert (plan.micro_batches, plan.optimizer_steps, plan.never_stepped, plan.loss_scales) == (5, 1, 7, [0.25] * 5)


def test_the_plan_is_for_the_train_split_and_reads_well(cli):
    text = cli("stats", DEMO, "--micro-batch", 8, "--grad-accum", 4).out
    assert "An epoch over 136 decisions of train has 17 micro-batches and 5 optimizer steps." in text
    assert "16 of 0.25, then 1 of 1." in text


@pytest.mark.parametrize(
    "options", [["--grad-accum", 2], ["--micro-batch", 0], ["--micro-batch", 2, "--grad-accum", 0]]
)
def test_a_senseless_plan_is_refused(train, cli, options):
    assert cli("stats", train, *options)[:2] == (2, "")
