import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

import segue
from segue.conversation.marks import NO_IMAGE
from segue.core.protobuf import Fields, encode
from tests.support import ClaudeFile, outline, picture, rich_conversation, texts
from tests.tools.cursor.editor import transcript
from tests.tools.cursor_cli.agent import Blobs, chat


@pytest.fixture
def folder(home, workspace):
    (home / ".cursor").mkdir()
    return home / ".cursor/chats" / hashlib.md5(bytes(workspace)).hexdigest()


def opened(path):
    with closing(sqlite3.connect(path)) as database:
        meta = json.loads(bytes.fromhex(database.execute("SELECT value FROM meta WHERE key = '0'").fetchone()[0]))
        blobs = Blobs((bytes.fromhex(id), data) for id, data in database.execute("SELECT * FROM blobs"))
    return meta, blobs, Fields(blobs[bytes.fromhex(meta["latestRootBlobId"])])


def test_the_model_s_history_has_the_agent_s_own_calls(folder, workspace):
    made = segue.copy(rich_conversation(workspace).id, "cursor-cli")
    meta, blobs, root = opened(folder / made.id / "store.db")
    blocks = [block for id in root.repeated(1) for block in json.loads(blobs[id])["content"]]
    calls, results = (
        [block["toolName"] for block in blocks if block["type"] == f"tool-{kind}"] for kind in ("call", "result")
    )
    assert calls == results == ["Shell", "Read", "StrReplace", "lookup_ticket", "Shell"]
    assert all(hashlib.sha256(data).digest() == id for id, data in blobs.items())
    assert meta.keys() == {"agentId", "latestRootBlobId", "name", "mode", "createdAt"}  # and no approval
    assert json.loads((folder / made.id / "meta.json").read_text())["cwd"] == str(workspace)
    assert made.resume_command == f"cursor-agent --resume {made.id}"


def test_the_screen_s_history_is_whole_by_itself(folder, workspace):
    made = segue.copy(rich_conversation(workspace).id, "cursor-cli")
    _, blobs, root = opened(folder / made.id / "store.db")
    chat("drawn", blobs=blobs, root=[(8, turn) for turn in root.repeated(8)])
    drawn = segue.read("drawn")
    assert [content for _, _, content in outline(drawn.messages)][:10] == [
        f"Fix the heron total, café 项目\n\n{NO_IMAGE}",
        "Looking at both.",
        {"command": "pytest -q otter"},
        "FAILED test_otter",
        {"path": f"{workspace}/plot.png"},
        NO_IMAGE,
        {"path": f"{workspace}/total.py", "new_string": "puma"},
        "total.py was updated",
        'Called lookup_ticket with {"key": "VOLE-7"}\n\nThe ticket is open',
        "The heron total is fixed.",
    ]
    assert (len(root.repeated(8)), drawn.messages[4].parts[0].is_error, drawn.skipped) == (3, True, {})


def test_a_turn_graph_s_unknown_and_missing_steps_are_counted():
    blobs = Blobs()
    steps = [blobs.add(encode((2, encode((99, b""))))), bytes(32), blobs.add(encode((3, encode((1, "Hmm.")))))]
    turn = blobs.add(encode((1, encode((1, blobs.add(encode((1, "Hi")))), *((2, step) for step in steps)))))
    chat("c", blobs=blobs, root=[(8, turn)])
    found = segue.read("c")
    assert outline(found.messages) == [("user", "text", "Hi"), ("assistant", "reasoning", "Hmm.")]
    assert len(found.skipped) == 2


def test_an_image_only_message_survives(folder, workspace):
    made = segue.copy(ClaudeFile(workspace).user([picture()]).assistant("A square.").id, "cursor-cli")
    assert (texts(segue.read(made.id).messages), made.fidelity.dropped) == ([NO_IMAGE, "A square."], {"image": 1})


def test_a_reply_that_quotes_the_mark_of_hidden_reasoning_keeps_it(folder, workspace):
    made = segue.copy(ClaudeFile(workspace).turn("The key?", "It is [REDACTED]").id, "cursor-cli")
    assert texts(segue.read(made.id).messages) == ["The key?", "It is [REDACTED]"]


def test_rollback_takes_the_transcript_too(folder, workspace):
    made = segue.copy(ClaudeFile(workspace).turn("Question").id, "cursor-cli")
    transcript(made.id, "Question")
    segue.rollback(made.id)
    assert [row.tool for row in segue.list_conversations().conversations] == ["claude"]
    assert not folder.exists()
