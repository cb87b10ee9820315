import base64
import json
import sqlite3
from contextlib import closing

import pytest

import segue
from segue.conversation.marks import NO_IMAGE
from segue.core.protobuf import encode
from segue.tools.registry import tool_named
from tests.support import PICTURE, outline, texts
from tests.tools.cursor_cli.agent import Blobs, chat, said, user

PREAMBLE = "<user_info>\nWorkspace Path: /work/my app\n</user_info>\n<brand_new>\nFollow <user_query>.\n</brand_new>"


def test_where_the_store_is(home, monkeypatch):
    assert tool_named("cursor-cli").store.root == home / ".cursor"
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    assert tool_named("cursor-cli").store.root == home / "config/cursor"
    monkeypatch.setenv("CURSOR_CONFIG_DIR", str(home / "own"))
    assert tool_named("cursor-cli").store.root == home / "own"


def test_the_editor_s_extensions_are_no_sign_of_the_agent(home):
    (home / ".cursor/extensions").mkdir(parents=True)
    assert not tool_named("cursor-cli").store.exists()
    chat("c")
    assert tool_named("cursor-cli").store.exists()


def test_a_chat_is_what_its_latest_root_names():
    (blobs := Blobs()).add(user("Rewound"))
    call = {"type": "tool-call", "toolCallId": "a\nb", "toolName": "Shell", "args": {"command": "ls"}}
    result = {"type": "tool-result", "toolCallId": "a\nb", "result": "denied"}
    thoughts = {"type": "reasoning", "text": "Hmm."}, {"type": "redacted-reasoning", "data": "x"}
    chat(
        "c",
        {"role": "system", "content": "You are an agent."},
        {"role": "user", "content": PREAMBLE},
        user("What does </user_query> do?"),
        said("assistant", *thoughts, call, modelName="opus"),
        said("tool", result, highLevelToolCallResult={"isError": True}),
        said("assistant", "Nothing."),
        blobs=blobs,
        lastUsedModel="sonnet",
    )
    found = segue.read("c")
    assert outline(found.messages) == [
        ("user", "text", "What does </user_query> do?"),
        ("assistant", "reasoning", "Hmm."),
        ("assistant", "tool_call", {"command": "ls"}),
        ("user", "tool_result", "denied"),
        ("assistant", "text", "Nothing."),
    ]
    assert (found.title, found.workspace) == ("What does </user_query> do?", "/work/my app")
    assert (found.ending.kind, found.skipped, found.messages[3].parts[0].is_error) == ("finished", {}, True)
    assert [message.model for message in found.messages if message.model] == ["opus", "sonnet"]


def test_the_side_file_and_the_meta_row_describe_a_chat():
    beside = {"cwd": "/work/app", "title": "Named", "updatedAtMs": 1_790_000_000_000}
    chat("c", user("Hi"), beside=beside, subagentInfo={"parentAgentId": "main"})
    found = segue.read("c")
    assert (found.title, found.workspace, found.parent) == ("Named", "/work/app", "main")
    assert (found.updated_at.timestamp(), found.ending.kind) == (1_790_000_000, "interrupted")


def test_the_turns_before_a_compaction_are_read_from_its_archive():
    blobs = Blobs()
    archive = blobs.add(encode((1, blobs.add(user("Early"))), (2, "Herons.")))
    summary = said("user", "[Previous conversation summary]: Herons.", isSummary=True)
    chat("c", summary, user("Late"), blobs=blobs, root=[(13, archive)])
    kinds = [(kind, said) for _, kind, said in outline(segue.read("c").messages)]
    assert kinds == [("text", "Early"), ("summary", "Herons."), ("text", "Late")]


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ({"__type": "Uint8Array", "hex": base64.b64decode(PICTURE).hex()}, PICTURE),
        (f"data:image/png;base64,{PICTURE}", PICTURE),
        ({"hex": "not hex"}, NO_IMAGE),
        ("https://example.com/a.png", NO_IMAGE),
    ],
    ids=["hex", "url", "damaged", "remote"],
)
def test_images(image, expected):
    chat("c", said("user", {"type": "image", "image": image}))
    assert [content for _, _, content in outline(segue.read("c").messages)] == [expected]


def test_damage_and_the_unknown_are_counted_and_passed_over():
    odd = {"role": "assistant", "content": [3, {"type": "text", "text": 4}, {"type": "hologram"}], "providerOptions": 1}
    chat("c", user("Hi"), b"\x00\xff", {"role": ["x"]}, odd, root=[(1, bytes(32))], name=5, subagentInfo=[])
    found = segue.read("c")
    assert (texts(found.messages), sorted(found.skipped.values())) == (["Hi"], [1, 1, 2])


@pytest.mark.parametrize("meta", ["zz", json.dumps({"latestRootBlobId": "00" * 32})])
def test_a_chat_without_a_root_is_listed_as_unreadable(meta):
    with closing(sqlite3.connect(chat("c", user("Hi")))) as database, database:
        database.execute("UPDATE meta SET value = ?", (meta,))
    (row,) = segue.list_conversations().conversations
    assert row.unreadable


def test_what_a_running_agent_has_only_in_its_log_is_seen():
    path = chat("c", user("Hi"))
    assert segue.list_conversations().conversations[0].title == "Hi"
    with closing(sqlite3.connect(path, isolation_level=None)) as running:
        meta = json.loads(bytes.fromhex(running.execute("SELECT value FROM meta").fetchone()[0]))
        running.execute("UPDATE meta SET value = ?", (json.dumps(meta | {"name": "Renamed"}),))
        assert segue.list_conversations().conversations[0].title == "Renamed"


def test_an_editor_s_session_is_read_but_has_no_resume_command():
    chat("c", user("Hi"), folder="acp-sessions")
    agent = tool_named("cursor-cli")
    assert texts(segue.read("c").messages) == ["Hi"]
    assert agent.host.resume_arguments(agent.store.locate("c")) is None
