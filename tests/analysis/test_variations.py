import pytest
from hypothesis import given
from hypothesis import strategies as st

from kevui import KevuiError, Question
from kevui.analysis import alignment, variations
from kevui.formats.text import compact, indented, script

TALK = [{"role": "customer", "text": 'I paid. I paid "twice"! 東京です。そう'}, {"role": "agent", "text": "Sorry."}]


def test_a_state_falls_into_sentences_and_fields():
    state = {"z": 3, "note": "One. Two?\nThree", "a": {"paid": False, "empty": None}}
    parts = variations.parts_of(state)
    assert [part.text for part in parts] == ["3", "One. ", "Two?\n", "Three", "false"]
    assert parts[0].taken_from(state) == {"note": state["note"], "a": state["a"]}
    assert parts[2].taken_from(state)["note"] == "One. Three" and state["note"] == "One. Two?\nThree"


@pytest.mark.parametrize("render", [compact, indented, script])
def test_each_part_is_found_in_any_layouts_text_and_a_turn_stays_a_turn(render):
    parts = variations.parts_of(TALK)
    found = [render(TALK)[slice(*part.place_in(TALK, render))].replace('\\"', '"') for part in parts]
    assert found == ["I paid. ", 'I paid "twice"! ', "東京です。", "そう", "Sorry."]
    assert all(script(part.taken_from(TALK)).startswith("customer: ") for part in parts)


@pytest.mark.parametrize(
    "state", ["A sentence. " * 5000, TALK * 30, {str(n): [1, 2, 3] for n in range(40)}, {"talk": TALK * 35}]
)
def test_a_long_state_is_taken_in_larger_parts(state):
    assert 30 < len(variations.parts_of(state)) <= variations.MOST_PARTS


@pytest.mark.parametrize("render", [compact, indented, script])
def test_many_turns_are_taken_in_runs(render):
    talk = [{"role": "customer", "text": f"<{n}>"} for n in range(70)]
    parts = variations.parts_of(talk)
    assert [part.text for part in parts] == [f"<{n}> <{n + 1}>" for n in range(0, 70, 2)]
    found = render(talk)[slice(*parts[1].place_in(talk, render))]
    assert found.startswith("<2>") and found.endswith("<3>")
    assert parts[1].taken_from(talk) == [*talk[:2], *[{"role": "customer", "text": ""}] * 2, *talk[4:]]
    assert variations.parts_of(list(range(70)))[1].taken_from(list(range(70))) == [0, 1, *range(4, 70)]


@pytest.mark.parametrize("count", [2, 3, 4, 77])
def test_orders_are_distinct_and_start_with_the_given_one(count):
    orders = variations.orders_of(count)
    assert orders[0] == tuple(range(count)) and len(set(orders)) == len(orders) == {2: 2, 3: 6}.get(count, 12)


def test_a_reordered_question_keeps_its_keys_and_their_meaning():
    choice, score = Question("q", "choice", "?", {"a": "x", "b": "y"}), Question("q", "score", "?", ["low", "high"])
    assert list(variations.reordered(choice, (1, 0), follows_option_order=False).criteria.items()) == [
        ("b", "y"),
        ("a", "x"),
    ]
    assert variations.reordered(score, (1, 0), follows_option_order=True).typed() == score.typed() | {
        "option_order": [1, 0]
    }
    with pytest.raises(KevuiError, match="one order only"):
        variations.reordered(score, (1, 0), follows_option_order=False)


@given(st.lists(st.integers(0, 5)), st.lists(st.integers(0, 5)))
def test_an_alignment_has_every_token_once_and_in_order(a, b):
    pairs = list(alignment.aligned(a, b))
    assert [x for x, _ in pairs if x is not None] == list(range(len(a)))
    assert [y for _, y in pairs if y is not None] == list(range(len(b)))


def test_an_inserted_token_does_not_shift_the_rest():
    assert list(alignment.aligned([1, 2, 3], [1, 9, 2, 3])) == [(0, 0), (None, 1), (1, 2), (2, 3)]
    assert [alignment.first_difference([1, 2], other) for other in ([1, 2], [1, 3], [1, 2, 0])] == [None, 1, 2]


@pytest.mark.parametrize(
    "text",
    [
        "[7, 8]",
        "7 8\n",
        "tensor([[7,\n 8]], device='cuda:0')",
        '{"case": "a[1]", "ids": [7, 8], "markers": [1]}',
        "(7, 8)",
        "((7, 8),)",
        "torch.Size([1, 2]) tensor([[7, 8]])",
        "(1, 2) [[7 8]]",
        "tf.Tensor([[7 8]], shape=(1, 2), dtype=int32)",
        "[np.int64(7), np.int64(8)]",
    ],
)
def test_ids_are_read_as_people_paste_them(text):
    assert alignment.pasted_ids(text) == [7, 8]


def test_a_tensor_that_was_shortened_for_printing_is_refused():
    with pytest.raises(KevuiError, match="tolist"):
        alignment.pasted_ids("tensor([1, 2, ..., 9])")
