import json
from pathlib import Path

import pytest

import segue
from segue.conversation.marks import NO_IMAGE
from segue.conversation.model import Usage
from segue.tools.cursor.workspaces import path_of
from segue.tools.registry import tool_named
from tests.support import outline, snapshot, texts
from tests.tools.cursor.editor import Editor, prompt, reply, tool


@pytest.fixture
def editor():
    return Editor()


def listed(**options):
    return {row.id: row for row in segue.list_conversations(tool="cursor", **options).conversations}


def test_the_store_is_in_the_platform_s_config_folder(home, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    assert tool_named("cursor").store.root == home / "config/Cursor/User"


def test_a_chat_fills_the_model_and_changes_no_file(editor):
    editor.chat(
        "c",
        prompt("Find it", modelInfo={"modelName": "sonnet"}, createdAt="2026-05-01T10:00:00.000Z"),
        reply(thinking={"text": "", "signature": "x"}),
        reply(thinking={"text": "Hmm."}),
        reply("Looking.", tokenCount={"inputTokens": 10, "outputTokens": 2}),
        tool("read_file", toolCallId="call_1\nfc_1", rawArgs='{"target_file":"a"}', result='{"contents":"A"}')
        | {"tokenCount": {"inputTokens": 10, "outputTokens": 2}},
        reply("Found.", toolFormerData={"additionalData": {"status": "error"}}, tokenCount={"inputTokens": 20}),
        name="Search",
        workspaceIdentifier={"uri": {"fsPath": "/work/app"}},
    )
    before = snapshot(editor.root)
    chat = segue.read("c")
    assert outline(chat.messages) == [
        ("user", "text", "Find it"),
        ("assistant", "reasoning", "Hmm."),
        ("assistant", "text", "Looking."),
        ("assistant", "tool_call", {"target_file": "a"}),
        ("user", "tool_result", "A"),
        ("assistant", "text", "Found."),
    ]
    assert (chat.title, chat.workspace, chat.ending.kind, chat.skipped) == ("Search", "/work/app", "finished", {})
    assert (chat.usage, chat.messages[0].at.hour, chat.messages[1].model) == (Usage(30, 2), 10, "sonnet")
    assert snapshot(editor.root) == before
    assert [path.name for path in editor.path.parent.iterdir()] == ["state.vscdb"]


def test_the_list_is_the_only_order_and_leaves_out_what_was_rewound(editor):
    order = [{"bubbleId": "b2", "type": 1}, {"bubbleId": "b0"}]
    editor.chat("c", reply("Second"), prompt("Rewound"), {"rawText": "First"}, fullConversationHeadersOnly=order)
    assert outline(segue.read("c").messages) == [("user", "text", "First"), ("assistant", "text", "Second")]


def test_a_bubble_is_found_by_its_own_id_where_its_key_differs(editor):
    order = [{"bubbleId": "inner"}, {"bubbleId": ""}]
    editor.chat("c", prompt("One", bubbleId="inner"), reply("Two", bubbleId=""), fullConversationHeadersOnly=order)
    assert texts(segue.read("c").messages) == ["One", "Two"]


@pytest.mark.parametrize(
    "fields",
    [
        {"conversation": [prompt("Old"), reply("Inline")]},
        {"conversationMap": {"x": prompt("Old"), "y": reply("Inline")}},
    ],
)
def test_an_old_chat_holds_its_bubbles_inline(editor, fields):
    editor.chat("c", **fields)
    assert texts(segue.read("c").messages) == ["Old", "Inline"]


def test_parallel_calls_are_one_reply(editor):
    calls = [tool("grep", toolCallId=id, modelCallId=request) for id, request in ("a1", "b1", "c2")]
    editor.chat("c", prompt("Go"), *calls)
    assert [len(message.parts) for message in segue.read("c").messages] == [1, 2, 2, 1, 1]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"result": "plain"}, [("plain", False)]),
        ({"result": '{"matches":2}'}, [('{"matches":2}', False)]),
        ({"result": '{"output":"no","exitCode":2}'}, [("no", True)]),
        ({"status": "failed", "result": "no"}, [("no", True)]),
        ({"status": "error", "error": '{"modelVisibleErrorMessage":"no"}'}, [("no", True)]),
        ({"status": "started"}, []),
    ],
)
def test_results(editor, fields, expected):
    editor.chat("c", tool("grep", **fields))
    results = [part for message in segue.read("c").messages[1:] for part in message.parts]
    assert [(result.output, result.is_error) for result in results] == expected


@pytest.mark.parametrize("sent", ["", "{}", '{"command":"l'])
def test_params_stand_in_for_arguments_that_are_missing_or_cut_off(editor, sent):
    editor.chat("c", tool("run_terminal_cmd", rawArgs=sent, params='{"command":"ls"}'))
    call = segue.read("c").messages[0].parts[0]
    assert (call.input, call.kind) == ({"command": "ls"}, "shell")


def test_an_image_only_prompt_survives_and_is_no_title(editor):
    editor.chat("c", prompt("", images=[{"uuid": "x"}]), prompt("Woken", isSimulatedMsg=True), prompt("What is it?"))
    chat = segue.read("c")
    assert (texts(chat.messages), chat.title) == ([NO_IMAGE, "What is it?"], "What is it?")


def test_damage_and_the_unknown_are_counted_and_passed_over(editor):
    odd = reply(7, thinking=[], toolFormerData="x", tokenCount={"inputTokens": "9"}, modelInfo=3, createdAt={})
    stored_as_bytes = json.dumps(reply("Still \ud83d here")).encode()
    editor.chat("c", prompt("Hi"), None, b"{torn", {"type": [9]}, odd, stored_as_bytes, name=4, trackedGitRepos="x")
    chat = segue.read("c")
    assert texts(chat.messages) == ["Hi", "Still \ufffd here"]
    assert sorted(chat.skipped.values()) == [1, 2]


def test_drafts_and_deleted_chats_are_not_listed_but_a_damaged_one_is(editor):
    editor.chat("draft", conversationMap={})
    editor.row("composerData:deleted", None)
    editor.row("composerData:damaged", b'{"name": "x')
    assert {id: bool(row.unreadable) for id, row in listed().items()} == {"damaged": True}


def test_a_file_that_is_no_database_is_a_failure_and_frees_no_id(editor):
    editor.path.write_bytes(b"not a database" * 100)
    assert [failure.code for failure in segue.list_conversations(tool="cursor").failures] == ["list_failed"]
    with pytest.raises(segue.SegueError, match="Cannot read Cursor's chats"):
        tool_named("cursor").store.locate("c")


def test_a_stamp_changes_with_its_own_chat_alone(editor):
    def stamps():
        return {ref.id: ref.stamp for ref in tool_named("cursor").store.scan([])}

    editor.chat("c", prompt("One"))
    editor.chat("c2", prompt("Two"))
    before = stamps()
    editor.row("bubbleId:c2:b0", prompt("Edited"))
    assert [id for id, stamp in stamps().items() if stamp != before[id]] == ["c2"]


@pytest.mark.parametrize(
    ("last", "fields", "kind"),
    [
        (reply("Done."), {"status": "aborted"}, "interrupted"),
        (tool("grep", status="started"), {}, "interrupted"),
        (reply(errorDetails={"message": "You've hit your usage limit"}), {}, "usage_limit"),
    ],
)
def test_endings(editor, last, fields, kind):
    editor.chat("c", prompt("Go"), last, **fields)
    assert listed()["c"].ending.kind == kind


def test_the_workspace_comes_from_wherever_the_generation_keeps_it(editor):
    editor.open(Path("/work/my app"), "old", chats=["by-list"])
    editor.open(Path("/work/all.code-workspace"), "many", key="workspace")
    editor.sql("INSERT INTO composerHeaders (composerId, workspaceId) VALUES ('by-table', 'many')")
    head = {"composerId": "by-head", "workspaceIdentifier": {"uri": {"fsPath": "/work/head"}}}
    editor.put("composer.composerHeaders", {"allComposers": [head]})
    for id in ("by-list", "by-table", "by-head"):
        editor.chat(id, prompt("Hi"))
    editor.chat("by-repo", prompt("Hi"), trackedGitRepos=[{"repoPath": "/work/repo"}])
    editor.chat("by-bubble", prompt("Hi", workspaceProjectDir="/work/bubble"))
    editor.chat("none", prompt("Hi"), workspaceIdentifier={"id": "empty-window"})
    assert {id: row.workspace for id, row in listed().items()} == {
        "by-list": "/work/my app",
        "by-table": "/work",
        "by-head": "/work/head",
        "by-repo": "/work/repo",
        "by-bubble": "/work/bubble",
        "none": None,
    }


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///c%3A/Work/caf%C3%A9", "c:\\Work\\café"),
        ("file://server/share/app", "\\\\server\\share\\app"),
        ("vscode-remote://ssh-remote%2Bbox/srv/app", "/srv/app"),
    ],
)
def test_folder_uris(uri, path):
    assert path_of(uri) == path


def test_a_sub_agent_has_its_parent_and_that_one_s_workspace(editor):
    editor.chat("main", prompt("Go"), subagentComposerIds=["named"], trackedGitRepos=[{"repoPath": "/work/app"}])
    editor.chat("named", prompt("Look"))
    editor.chat("naming", prompt("Look"), subagentInfo={"parentComposerId": "main"})
    rows = listed(subagents=True)
    assert {(rows[id].parent, rows[id].workspace) for id in ("named", "naming")} == {("main", "/work/app")}
    assert list(listed()) == ["main"]
