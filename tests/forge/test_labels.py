import pytest

from segue.forge.labels import COLOURS, label_named
from tests.forge.support import failure


def test_every_label_is_its_own_name():
    assert [label_named(name) for name in COLOURS] == list(COLOURS)


@pytest.mark.parametrize(
    ("typed", "label"),
    [
        (" Priority: High ", "priority::high"),
        ("priority :: low", "priority::low"),
        ("type:Bug", "bug"),
        ("Status::In Progress", "status:in-progress"),
        ("broken_window", "broken-window"),
    ],
)
def test_labels_as_people_type_them(typed, label):
    assert label_named(typed) == label


def test_an_unknown_label_gets_a_suggestion():
    error = failure(label_named, "area:fronted")
    assert (error.code, error.hint) == ("usage", "Did you mean area:frontend?")
