import pytest

from kevui.models.names import short_name


@pytest.mark.parametrize(
    "expected",
    [
        {"/runs/a/latest": "a/latest", "/runs/b/latest/": "b/latest"},
        {"org/one": "one", "C:\\runs\\two": "two"},
        {"latest": "latest", "old/latest": "old/latest"},
        {"http://host:1/v1#kev": "host:1#kev", "http://host:1/v1#jev": "host:1#jev", "https://other/v1#kev": "other"},
        {"recorded:/a/p.jsonl": "a/p.jsonl", "recorded:/b/p.jsonl": "b/p.jsonl"},
    ],
)
def test_each_name_is_as_short_as_tells_it_from_the_others(expected):
    assert {name: short_name(name, expected) for name in expected} == expected
