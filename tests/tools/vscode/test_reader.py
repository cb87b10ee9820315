"""VS Code's chat, on files that are written here in the shapes of the editor's source."""

import base64
import json

import pytest

import segue
from segue.conversation.calls import Edit, Shell, actions
from segue.conversation.model import Context, ToolCall
from segue.conversation.todos import Todo, whole_list
from segue.tools.registry import tool_named
from tests.rig.pictures import png
from tests.support import outline, prompts, texts


def turn(prompt, answer="Done.", **fields):
    request = {"message": {"text": prompt}, "timestamp": 1_790_000_000_000, "modelId": "copilot/gpt-4.1"}
    return request | {"response": [{"value": answer}], "modelState": {"value": 1}} | fields


def with_rounds(*rounds, **metadata):
    return {"metadata": {"toolCallRounds": list(rounds), **metadata}}


@pytest.fixture
def chats(workspace):
    """The folder of chats of a window that has the workspace open."""
    window = tool_named("vscode").store.root / "workspaceStorage/0a1b"
    (window / "chatSessions").mkdir(parents=True)
    (window / "workspace.json").write_text(json.dumps({"folder": workspace.as_uri()}))
    return window / "chatSessions"


def write_log(chats, *changes, requests=()):
    whole = {"kind": 0, "v": {"version": 3, "requests": list(requests)}}
    (chats / "chat-1.jsonl").write_text("".join(json.dumps(change) + "\n" for change in (whole, *changes)))


def test_a_log_is_replayed_and_wins_over_the_older_file(chats, workspace):
    write_log(
        chats,
        {"kind": 2, "k": ["requests"], "v": [turn("Count the herons", "Cou"), turn("Abandoned")]},
        {"kind": 2, "k": ["requests", 0, "response"], "i": 0, "v": [{"value": "Counted in "}]},
        {"kind": 2, "k": ["requests", 0, "response"], "v": [{"kind": "inlineReference", "name": "birds.py"}]},
        {"kind": 2, "k": ["requests"], "i": 1, "v": [turn("And the otters?")]},
        {"kind": 1, "k": ["customTitle"], "v": "A name"},
        {"kind": 3, "k": ["customTitle"]},
        {"kind": 1, "k": ["requests", 7, "result"], "v": {}},
    )
    (chats / "chat-1.json").write_text(json.dumps({"requests": [turn("Stale")]}))

    conversation = segue.read("chat-1")
    assert texts(conversation.messages) == ["Count the herons", "Counted in birds.py", "And the otters?", "Done."]
    assert (conversation.title, conversation.ending.kind) == ("Count the herons", "finished")
    assert workspace.samefile(conversation.workspace)
    assert conversation.skipped == {"change to a missing value": 1}


def test_rounds_give_the_calls_results_and_summary_of_a_copy(chats, home):
    command = {"id": "c1", "name": "run_in_terminal", "arguments": '{"command": "pytest"}'}
    change = {"filePath": "/p/a.py", "oldString": "lynx", "newString": "puma"}
    edit = {"id": "c2", "name": "replace_string_in_file", "arguments": json.dumps(change)}
    tree = {"node": {"children": [{"children": [{"text": "Edited:"}]}, {"text": "a.py", "lineBreakBefore": True}]}}
    results = {"c1": {"content": [{"value": "FAILED test_otter"}]}, "c2": {"content": [{"value": tree}]}}
    work = with_rounds(
        {"id": "r2", "response": "Looking.", "toolCalls": [command, edit], "thinking": {"text": ["Hm", "m."]}},
        {"id": "r3", "response": "Fixed."},
        toolCallResults=results,
        summary={"toolCallRoundId": "r1", "text": "We said hello."},
        promptTokens=900,
        outputTokens=40,
    )
    requests = [turn("Hello", result=with_rounds({"id": "r1", "response": "Hi."})), turn("Fix it", result=work)]
    (chats / "chat-1.json").write_text(json.dumps({"requests": requests}), encoding="utf-8-sig")

    conversation = segue.read("chat-1")
    assert [content for _, kind, content in outline(conversation.messages) if kind != "tool_call"] == [
        *("Hello", "Hi.", "We said hello.", "Fix it", "Hmm.", "Looking."),
        *("FAILED test_otter", "Edited:\na.py", "Fixed."),
    ]
    calls = [part for message in conversation.messages for part in message.parts if isinstance(part, ToolCall)]
    assert [actions(call) for call in calls] == [[Shell("pytest")], [Edit("/p/a.py", "lynx", "puma")]]
    assert [hit.id for hit in segue.search("test_otter").hits] == ["chat-1"]
    totals = segue.usage().totals
    assert (totals.requests, totals.input_tokens, totals.output_tokens) == (1, 900, 40)

    (home / ".claude").mkdir()
    assert texts(segue.read(segue.copy("chat-1", "claude").id).messages) == ["Fix it", "Looking.", "Fixed."]


def test_a_turn_that_hit_the_quota_is_read_from_what_was_drawn(chats):
    details = {"commandLine": {"original": "ls"}, "terminalCommandOutput": {"text": "birds.py"}}
    command = {"kind": "toolInvocationSerialized", "toolCallId": "c1", "toolSpecificData": details}
    response = [{"kind": "undoStop"}, {"value": "Look"}, {"value": "ing."}, command]
    write_log(chats, requests=[turn("List", response=response, result={"errorDetails": {"isQuotaExceeded": True}})])

    conversation = segue.read("chat-1")
    assert [content for _, _, content in outline(conversation.messages)] == [
        "List",
        "Looking.",
        {"command": "ls"},
        "birds.py",
    ]
    assert conversation.ending.kind == "usage_limit"


def test_attachments_are_named_but_not_the_open_file(chats):
    variables = [
        {"kind": "image", "mimeType": "image/png", "value": dict(enumerate(png()))},
        {"kind": "file", "id": "file:///p/prices.csv", "value": {"path": "/p/prices.csv"}},
        {"kind": "file", "id": "vscode.implicit.file", "value": {"uri": {"path": "/p/open.py"}}},
    ]
    write_log(chats, requests=[turn("Look", variableData={"variables": variables})])

    _, image, *others = segue.read("chat-1").messages[0].parts
    assert (base64.b64decode(image.data), others) == (png(), [Context("Attached: /p/prices.csv", is_output=True)])


def test_several_replacements_and_a_todo_list_are_understood(chats):
    changes = [{"filePath": path, "oldString": "lynx", "newString": "puma"} for path in ("/p/a.py", "/p/b.py")]
    edit = {"id": "c1", "name": "multi_replace_string_in_file", "arguments": json.dumps({"replacements": changes})}
    todos = {"todoList": [{"id": 1, "title": "Ring the herons", "status": "in-progress"}]}
    plan = {"id": "c2", "name": "manage_todo_list", "arguments": json.dumps(todos)}
    work = with_rounds({"toolCalls": [edit, plan]}, toolCallResults={"c1": {"content": [{"value": "Edited"}]}})
    write_log(chats, requests=[turn("Rename", result=work)])

    _, reply, answer = segue.read("chat-1").messages
    first, second, plan_call = reply.parts
    assert actions(first) + actions(second) == [Edit("/p/a.py", "lynx", "puma"), Edit("/p/b.py", "lynx", "puma")]
    assert [result.call_id for result in answer.parts] == [first.id, second.id]
    assert whole_list(plan_call) == [Todo("Ring the herons", "in_progress")]


def test_an_undone_turn_is_left_out_and_an_empty_chat_has_no_ending(chats):
    write_log(chats, requests=[turn("Kept"), turn("Undone", shouldBeRemovedOnSend={"requestId": "r"})])
    (chats / "chat-2.json").write_text('{"requests": []}')

    assert prompts(segue.read("chat-1")) == ["Kept"]
    assert segue.read("chat-2").ending is None


def test_an_editor_whose_chat_was_never_opened_is_not_installed():
    (tool_named("vscode").store.root / "workspaceStorage/0a1b").mkdir(parents=True)
    assert not tool_named("vscode").is_installed()
