"""A snippet never shows what `show` hides."""

import pytest

import segue
from segue.core.serialize import to_json
from tests.conversation.planted import WRAPPINGS, Planted, planted
from tests.support import ClaudeFile, call

SECRET = "Zk8s7HhqPw1xRt5vNc3b"


def test_no_planted_secret_reaches_a_snippet(workspace):
    cases = list(planted(0))[:: len(WRAPPINGS) - 1]  # a stride that meets each wrapping, and most settings
    by_id = {}
    for number, case in enumerate(cases):
        text = f"heron\n{case.text}"
        file = ClaudeFile(workspace).turn("Go")
        file = file.shell(text, "") if number % 2 else file.shell("ls", text)
        by_id[file.id] = case
    hits = segue.search("heron", limit=len(cases)).hits
    assert len(hits) == len(cases)
    assert [hit.snippet for hit in hits if by_id[hit.id].survives_in(hit.snippet)] == []


@pytest.mark.parametrize(
    "arguments",
    [
        {"Value": SECRET, "Name": "/prod/db/password"},
        {"parameters": [{"ParameterValue": SECRET, "ParameterKey": "DBPassword"}]},
        {"password": ["first", SECRET]},
        {"command": ["mysql", "--password", f"two {SECRET}"]},
    ],
)
def test_a_secret_that_only_a_call_s_structure_reveals_is_hidden_in_both(workspace, arguments):
    file = ClaudeFile(workspace).user("Go").assistant(call("c1", "deploy", about="heron", **arguments))
    (hit,) = segue.search("heron").hits
    case = Planted(group="calls", text="", secret=SECRET)
    assert not case.survives_in(to_json(segue.read(file.id)))
    assert not case.survives_in(hit.snippet)
