import os

import pytest

import segue
from segue.conversation.marks import NO_IMAGE
from segue.tools.copilot.details import encode_details, read_details
from segue.tools.registry import tool_named
from tests.support import ClaudeFile, answer, call, picture, rich_conversation


@pytest.fixture
def conversations(home):
    (path := home / ".copilot/session-state").mkdir(parents=True)
    return path


@pytest.mark.parametrize(
    ("stored", "name"),
    [
        ("Fix it", "Fix it"),
        ("'It''s: here'", "It's: here"),
        (r'"A \"b\"\n\x41\u9879\U0001F600\\"', 'A "b"\nA项😀\\'),
        ("|-\n  One\n\n  cwd: two", "One  cwd: two"),
        ("A long\n  name", "A long name"),
        ("null", ""),
    ],
)
def test_each_form_of_a_name(tmp_path, stored, name):
    (path := tmp_path / "workspace.yaml").write_text(f"cwd: C:\\work\nname: {stored}\nbranch: main\n", newline="\r\n")
    assert read_details(path) == {"cwd": "C:\\work", "name": name, "branch": "main"}


def test_details_are_written_in_what_yaml_allows():
    assert b"".join(encode_details({"name": '😀 "a"\x7f', "user_named": True})).decode() == (
        'name: "😀 \\"a\\"\\u007f"\nuser_named: true\n'
    )


def test_a_folder_that_was_never_used_is_no_conversation(conversations):
    (conversations / "heron").mkdir()
    (conversations / "heron/workspace.yaml").write_text("id: heron\n")
    (conversations / ".DS_Store").touch()
    problems = []
    assert list(tool_named("copilot").store.scan(problems)) == problems == []


def test_a_new_name_is_a_change(conversations, workspace):
    id = segue.copy(ClaudeFile(workspace).turn("Question").id, "copilot").id
    before = tool_named("copilot").store.locate(id)
    (details := conversations / id / "workspace.yaml").write_text("name: Renamed\n")
    os.utime(details, (1, 1))
    assert tool_named("copilot").store.locate(id).stamp != before.stamp
    assert segue.read(id).title == "Renamed"


def test_a_draft_left_by_a_kill_is_cleared(conversations, workspace):
    source = ClaudeFile(workspace).turn("Question")
    id = segue.copy(source.id, "copilot", dry_run=True).id
    (draft := conversations.with_name(f".{id}.draft")).mkdir()
    (draft / "events.jsonl").write_text("{")
    assert segue.copy(source.id, "copilot").id == id
    assert not draft.exists()


def test_the_image_of_a_result_is_reported_as_dropped(conversations, workspace):
    made = segue.copy(rich_conversation(workspace).id, "copilot")
    assert made.fidelity.kept["image"] == made.fidelity.dropped["image"] == 1
    assert NO_IMAGE in segue.render(segue.read(made.id))


def test_a_result_with_an_image_keeps_its_indentation(conversations, workspace):
    source = ClaudeFile(workspace).user("Look").assistant(call("c", "Shot"))
    source.user([answer("c", [{"type": "text", "text": "  indented"}, picture()])])
    result = segue.read(segue.copy(source.id, "copilot").id).messages[3].parts[0]
    assert result.output == f"  indented\n{NO_IMAGE}"
