"""Properties of the JSONC editor. Python's own JSON parser is the judge."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segue.core import jsonc

texts = st.sampled_from(["", "a", "//", "/*", "*/", '"', "\\", ",", "}", "é"])
scalars = st.none() | st.booleans() | st.integers(-9, 9) | texts
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3), max_leaves=6
)
objects = st.dictionaries(texts, values, max_size=4)
GAPS = ["", " ", "\n", "\r\n\t", "/* } */", "/* // */", " // note {\n", ' // say "hi"\n', "// /*\r\n"]


def typed(value, rng):
    """Write a value as a person might: with comments anywhere, and perhaps trailing commas."""

    def padded(text):
        return rng.choice(GAPS) + text + rng.choice(GAPS)

    if isinstance(value, dict):
        opening, closing = "{}"
        items = [f"{padded(json.dumps(key))}:{typed(member, rng)}" for key, member in value.items()]
    elif isinstance(value, list):
        opening, closing = "[]"
        items = [typed(item, rng) for item in value]
    else:
        return padded(json.dumps(value))
    trailing_comma = rng.choice(["", ","]) if items else ""
    return padded(opening + ",".join(items) + trailing_comma + rng.choice(GAPS) + closing)


@given(objects, values, st.randoms(use_true_random=False))
def test_comments_change_no_value_and_survive_an_addition(document, value, rng):
    text = typed(document, rng)
    root = jsonc.parse(text)
    assert root.value == document
    added = jsonc.add(text, root, "new", value)
    assert jsonc.parse(added).value == document | {"new": value}
    assert added.count("note") == text.count("note")


@given(objects, st.randoms(use_true_random=False))
def test_removing_or_replacing_a_member_changes_no_other(document, rng):
    text = typed(document, rng)
    root = jsonc.parse(text)
    for key in document:
        others = {name: value for name, value in document.items() if name != key}
        assert jsonc.parse(jsonc.remove(text, root, root.child(key))).value == others
        assert jsonc.parse(jsonc.replace(text, root.child(key), 7)).value == document | {key: 7}


@given(st.lists(st.sampled_from([*'{}[]:," \n\\', '"a"', "1", "-", "true", "x"]), max_size=12).map("".join))
def test_any_text_parses_as_json_does_or_names_a_line(text):
    try:
        expected = json.loads(text, strict=False)
    except ValueError:
        has_trailing_comma = any(ending in "".join(text.split()) for ending in (",]", ",}"))
        if not has_trailing_comma:
            with pytest.raises(ValueError, match=r"at line \d"):
                jsonc.parse(text)
    else:
        assert jsonc.parse(text).value == expected


def test_deep_nesting_is_refused_like_other_bad_input():
    with pytest.raises(ValueError, match="nested"):
        jsonc.parse("[" * 100_000)
