"""A program written for a release keeps working: the interface may grow, but nothing is removed or changed."""

import pytest

from tests.promises.interface import describe_interface
from tests.promises.snapshot import find_breaks, read_snapshot, with_additions


def test_the_released_interface_is_intact():
    current = describe_interface()
    breaks = [
        f"{section}: {problem}"
        for section, released in read_snapshot().items()
        for problem in find_breaks(released, current[section])
    ]
    assert not breaks, "\n".join(breaks)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"required": True, "nargs": None}, {"required": False, "nargs": "?", "default": None}),
        ({"choices": ["a"]}, {"choices": ["a", "b"]}),
        ({"types": ["str"]}, {"types": ["str"], "values": ["a"]}),
        ({"types": ["null", "str"]}, {"types": ["str"]}),
        ({"maximum": 50}, {"maximum": 100}),
    ],
)
def test_a_compatible_change_passes(old, new):
    assert find_breaks({"entry": old}, {"entry": new}) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"required": False}, {"required": True}),
        ({"default": None}, {"default": 1}),
        ({"nargs": 0}, {"nargs": None}),
        ({"position": 1}, {"position": 2}),
        ({"choices": ["a", "b"]}, {"choices": ["a"]}),
        ({}, {"choices": ["a"]}),
        ({"values": ["a", "b"]}, {"values": ["a"]}),
        ({"types": ["str"]}, {"types": ["null", "str"]}),
        ({"maximum": 50}, {"maximum": 10}),
        ({}, {"minimum": 1}),
    ],
)
def test_an_incompatible_change_fails(old, new):
    assert find_breaks({"entry": old}, {"entry": new}) == [f"entry changed from {old} to {new}"]


def test_only_a_new_command_may_have_a_new_required_argument():
    released = {"old": {}, "gone": {}}
    current = {
        "old": {},
        "old :: --optional": {"required": False},
        "old :: --needed": {"required": True},
        "new": {},
        "new :: --needed": {"required": True},
    }
    assert find_breaks(released, current) == ["gone was removed", "old :: --needed is new and required"]


def test_updating_the_snapshot_only_adds():
    released = {"gone": {}, "kept": {"default": 1, "choices": ["a", "b"]}}
    current = {"kept": {"default": 2, "choices": ["b", "c"]}, "new": {}}
    expected = {"gone": {}, "kept": {"default": 1, "choices": ["a", "b", "c"]}, "new": {}}
    assert with_additions(released, current) == expected
