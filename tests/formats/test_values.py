import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kevui.errors import Unreadable
from kevui.formats.values import parse

NUMBERS = st.from_regex(r"-?[0-9]{1,25}(\.[0-9]{0,30})?([eE][-+]?[0-9]{1,3})?", fullmatch=True)
STRINGS = st.from_regex(r'"(\\u[dD0][8-9a-f0]00|\\.|[\x00-\x7fé😀]){0,4}"', fullmatch=True)
TEXTS = st.recursive(
    NUMBERS | STRINGS | st.sampled_from(["null", "true", "NaN", "-Infinity", "", " 1\n", "\f1", "\ufeff1"]),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{','.join(items)}]")
        | st.lists(st.tuples(STRINGS, inner).map(":".join), max_size=3).map(lambda items: f"{{{','.join(items)}}}")
    ),
    max_leaves=4,
)


@given(TEXTS)
@example('{"a": 1, "b": 2, "a": 3}')
@example("[18446744073709551616, -9223372036854775809, 19999999999999999999, -0, -0.0, 5e-324, 1e-999]")
@example("[1e999]")
@example('"\ud83d"')
def test_json_is_read_exactly_as_a_trainer_reads_it(text):
    try:
        expected = json.loads(text)
    except ValueError:
        with pytest.raises(Unreadable, match="not valid JSON"):
            parse(text, "It")
    else:
        assert repr(parse(text, "It")) == repr(expected)
