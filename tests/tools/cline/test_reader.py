"""Cline's conversations, as the real CLI wrote them."""

import base64
import json

import pytest

import segue
from segue.conversation.calls import Edit, Read, Shell, Write, actions
from segue.conversation.model import ToolCall, ToolResult
from tests.rig.pictures import png
from tests.rig.scenarios import FAILING_COMMAND, SUMMARY, TASK
from tests.support import ClaudeFile, outline, prompts, recorded, texts


def read_recorded(scenario, home):
    recorded("cline", scenario, home)
    (row,) = segue.list_conversations(tool="cline").conversations
    return segue.read(row.id)


def parts_of(conversation, kind):
    return [part for message in conversation.messages for part in message.parts if isinstance(part, kind)]


def test_each_command_and_file_is_a_call_with_its_own_result(home):
    conversation = read_recorded("tools", home)

    calls = parts_of(conversation, ToolCall)
    assert [action for call in calls for action in actions(call)] == [
        Read("/home/dev/project/red.png"),
        Read("/home/dev/project/README.md"),
        Write("/home/dev/project/total.py", "def total(xs):\n    return 0\n"),
        Edit("/home/dev/project/total.py", "return 0", "return sum(xs)"),
        Shell("echo built"),
        Shell(FAILING_COMMAND),
    ]
    results = parts_of(conversation, ToolResult)
    assert [result.call_id for result in results] == [call.id for call in calls]
    picture, readme, _, _, built, failed = results
    assert [image.data for image in picture.images] == [base64.b64encode(png()).decode()]
    assert "# Project" in readme.output
    assert (built.output, built.is_error) == ("built\n", False)
    assert ("FAILED test_total" in failed.output, failed.is_error) == (True, True)


def test_notices_are_no_prompts_and_the_submitted_answer_ends_the_run(home):
    conversation = read_recorded("tools", home)

    said = ["Add a total function", "I will look first.", "I added total, but its test fails."]
    assert (texts(conversation.messages), conversation.ending.kind) == (said, "finished")
    assert [hit.id for hit in segue.search("test_total").hits] == [conversation.id]
    totals = segue.usage().totals
    assert (totals.requests, totals.input_tokens, totals.output_tokens) == (5, 500, 100)


def test_a_summary_comes_before_the_messages_that_were_kept(home):
    conversation = read_recorded("compaction", home)

    said = [
        SUMMARY if kind == "summary" and SUMMARY in text else text for _, kind, text in outline(conversation.messages)
    ]
    assert said[:4] == ["First question", SUMMARY, "First answer.", "Second question"]
    assert said[-1] == "Third answer."


def test_a_sub_agent_is_a_conversation_of_its_own(home):
    parent = read_recorded("subagent", home)

    rows = segue.list_conversations(tool="cline", subagents=True).conversations
    (sub_agent,) = [row for row in rows if row.parent]
    assert (sub_agent.parent, sub_agent.title) == (parent.id, TASK)
    assert segue.usage().totals.requests == 3


def test_a_limit_is_the_ending_and_not_a_reply_and_plan_mode_is_read(home):
    conversation = read_recorded("rate-limited", home)

    assert (conversation.ending.kind, texts(conversation.messages)) == ("usage_limit", ["List the files", "Looking."])
    assert segue.handover_note(conversation.id).plan_mode


def test_a_torn_file_is_listed_as_unreadable(home):
    recorded("cline", "tools", home)
    (path,) = home.glob(".cline/data/sessions/*/*.messages.json")
    path.write_bytes(path.read_bytes()[:500])

    with pytest.raises(segue.SegueError, match="not a JSON list of messages"):
        segue.read(path.parent.name)


@pytest.mark.parametrize("prompt", ["[SYSTEM] is what the log says", "Why </user_input> twice?"])
def test_a_copied_prompt_stays_a_prompt(prompt, home, workspace):
    (home / ".cline").mkdir()
    copy = segue.copy(ClaudeFile(workspace).turn(prompt).id, "cline")
    assert prompts(segue.read(copy.id)) == [prompt]


def test_the_data_folder_can_be_moved(home, monkeypatch):
    recorded("cline", "tools", home)
    (home / ".cline/data").rename(home / "elsewhere")
    monkeypatch.setenv("CLINE_DATA_DIR", str(home / "elsewhere"))
    assert len(segue.list_conversations(tool="cline").conversations) == 1


def test_an_edit_that_failed_is_an_error(home):
    recorded("cline", "tools", home)
    (file,) = home.glob(".cline/data/sessions/*/*.messages.json")
    document = json.loads(file.read_bytes())
    blocks = [block for message in document["messages"] for block in message["content"]]
    _, edit = [block for block in blocks if block["type"] == "tool_result" and block["name"] == "editor"]
    edit["content"] = json.dumps({"query": "edit:total.py", "result": "", "error": "No match", "success": False})
    file.write_text(json.dumps(document))

    _, _, written, edited, _, _ = parts_of(segue.read(file.parent.name), ToolResult)
    assert (written.output, written.is_error) == ("File created successfully at: /home/dev/project/total.py", False)
    assert (edited.output, edited.is_error) == ("No match", True)
