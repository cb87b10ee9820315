"""Kimi Code's logs: those that the real CLI wrote, and shapes that are too slow to record."""

import base64
import json

import segue
from segue.conversation.model import Context, Image, Summary, ToolCall, ToolResult
from segue.conversation.todos import Todo, whole_list
from segue.tools.kimi.writer import workspace_folder
from tests.rig.pictures import png
from tests.rig.scenarios import SUMMARY, TASK
from tests.support import ClaudeFile, outline, prompts, recorded, texts


def read_recorded(scenario, home):
    recorded("kimi", scenario, home)
    (row,) = segue.list_conversations(tool="kimi").conversations
    return segue.read(row.id)


def parts_of(conversation, kind):
    return [part for message in conversation.messages for part in message.parts if isinstance(part, kind)]


def said(role, text, **origin):
    content = [{"type": "text", "text": text}] if isinstance(text, str) else text
    message = {"role": role, "content": content, "toolCalls": [], "origin": origin or {"kind": "user"}}
    return {"type": "context.append_message", "message": message, "time": 1_790_000_000_000}


def write_log(home, *records):
    """Write the conversation `session_1`, and return its main agent's folder."""
    folder = home / ".kimi-code/sessions/wd_project_0/session_1/agents/main"
    folder.mkdir(parents=True)
    (folder / "wire.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder


def test_calls_results_and_a_sub_agent(home):
    conversation = read_recorded("tools", home)

    assert (conversation.title, conversation.ending.kind) == ("Add a total function", "finished")
    assert texts(conversation.messages) == [
        "Add a total function",
        "I will look first.",
        "I added total, but its test fails.",
    ]
    calls = parts_of(conversation, ToolCall)
    assert [call.kind for call in calls] == ["read", "write", "edit", "plan", "shell", "agent"]
    assert whole_list(calls[3]) == [Todo("Add total", "completed"), Todo("Fix its test", "pending")]
    results = parts_of(conversation, ToolResult)
    assert {result.call_id for result in results} == {call.id for call in calls}
    assert [image.data for result in results for image in result.images] == [base64.b64encode(png()).decode()]
    assert ["FAILED test_total" in result.output for result in results if result.is_error] == [True]

    rows = segue.list_conversations(tool="kimi", subagents=True).conversations
    (sub_agent,) = [row for row in rows if row.parent]
    assert (sub_agent.parent, sub_agent.title) == (conversation.id, TASK)


def test_an_undone_turn_is_not_read_but_was_paid_for(home):
    conversation = read_recorded("rewind", home)

    assert prompts(conversation) == ["First question", "Second question", "Third question"]
    assert parts_of(conversation, Summary) == [Summary(SUMMARY, kept_prompts=2)]
    assert not segue.search("Abandoned").hits
    assert segue.usage().totals.requests == 5


def test_a_fork_repeats_no_request(home):
    recorded("kimi", "fork", home)
    totals = segue.usage().totals
    assert (totals.requests, totals.input_tokens, totals.output_tokens) == (2, 200, 40)
    assert len(segue.search("Forked").hits) == 1


def test_a_limit_is_the_ending(home):
    assert read_recorded("rate-limited", home).ending.kind == "usage_limit"


def test_undoing_twice_and_past_a_prompt_typed_during_a_turn(home):
    undo = {"type": "context.undo", "count": 1}
    turns = [said("user", "One"), said("assistant", "Kept"), said("user", "Two"), said("user", "Three")]
    write_log(home, *turns, said("user", "Hurry", kind="user", inTurn=True), undo, undo)

    conversation = segue.read("session_1")
    assert (texts(conversation.messages), conversation.ending.kind) == (["One", "Kept"], "finished")


def test_a_skill_is_read_as_typed_and_a_command_as_output(home):
    skill = {"kind": "skill_activation", "trigger": "user-slash", "skillName": "review", "skillArgs": "the cart"}
    command = said("user", "<bash-input>ls &amp;&amp; pwd</bash-input>", kind="shell_command", phase="input")
    write_log(home, said("user", "The skill's whole text", **skill), command, {"type": "novelty.record"})

    conversation = segue.read("session_1")
    assert (conversation.title, prompts(conversation)) == ("/skill:review the cart", ["/skill:review the cart"])
    assert Context("$ ls && pwd", is_output=True) in parts_of(conversation, Context)
    assert conversation.skipped == {"unknown record: novelty.record": 1}


def test_files_beside_the_log_are_read_and_no_others(home):
    def spilled(path):
        notice = f"Tool output exceeded 50000 characters; saved.\noutput_path: {path}\nPreview"
        return said("tool", notice)

    urls = ["blobref:image/png;ab12", "kimi-file://f_1", "blobref:image/png;../../../secret.png"]
    images = [{"type": "image_url", "imageUrl": {"url": url}} for url in urls]
    folder = write_log(home, said("user", images), spilled("/old/tool-results/a.txt"), spilled(home / "secret.txt"))
    for path in (folder / "blobs/ab12", folder / "../../media/f_1.png", folder / "../../secret.png"):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(png())
    (folder / "tool-results").mkdir()
    (folder / "tool-results/a.txt").write_text("The whole output")
    (home / "secret.txt").write_text("Private")

    conversation = segue.read("session_1")
    assert len(parts_of(conversation, Image)) == 2
    whole, preview = (content for _, kind, content in outline(conversation.messages) if kind == "tool_result")
    assert (whole, preview.endswith("Preview")) == ("The whole output", True)


def test_a_workspace_has_the_folder_that_kimi_code_gave_it():
    assert workspace_folder("/tmp/My Proj") == "wd_my-proj_ba9404e517a2"
    assert workspace_folder("C:\\work\\项目\\").startswith("wd_workspace_")


def test_what_was_cleared_is_read_but_not_copied(home, workspace):
    first_turn = [said("user", "Count herons"), said("assistant", "Eleven voles")]
    write_log(home, *first_turn, {"type": "context.clear"}, said("user", "Count otters"))
    assert "Eleven voles" in texts(segue.read("session_1").messages)

    ClaudeFile(workspace).turn("Makes the store")
    copied = texts(segue.read(segue.copy("session_1", "claude", cwd=workspace).id).messages)
    assert "Count otters" in copied
    assert "Eleven voles" not in copied
