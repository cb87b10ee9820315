"""What differs between Oh My Pi and Pi. The code that they share is tested with Pi."""

import base64
import hashlib
import json

import pytest

import segue
from segue.conversation.model import Image, ToolResult
from segue.history.caller import callers
from segue.tools.meter import Bookmark
from segue.tools.registry import tool_named
from tests.rig.pictures import png
from tests.support import ClaudeFile, recorded, texts

ID = "00000000-0000-4000-8000-000000000001"
AT = "2026-12-01T10:00:00.000Z"


def store(folder, *entries, title=""):
    """Write a conversation in which each entry follows the one before."""
    header = {"type": "session", "version": 3, "id": ID, "timestamp": AT, "cwd": "/work"}
    lines = [{"type": "title", "v": 1, "title": title}, header]
    for number, entry in enumerate(entries):
        lines.append({"id": f"e{number}", "parentId": f"e{number - 1}" if number else None, "timestamp": AT, **entry})
    path = folder / f"sessions/--work--/2026-12-01T10-00-00-000Z_{ID}.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def said(role, content):
    return {"type": "message", "message": {"role": role, "content": content}}


def parts(conversation, kind):
    return [part for message in conversation.messages for part in message.parts if isinstance(part, kind)]


def test_a_recorded_conversation_is_read_found_and_metered(home):
    recorded("omp", "tools", home)
    (hit,) = segue.search("test_total", wait=True).hits
    conversation = segue.read(hit.id)
    assert texts(conversation.messages)[-1] == "I added total, but its test fails."
    assert (conversation.tool, conversation.title) == ("omp", "Add a total function")
    assert [result.is_error for result in parts(conversation, ToolResult)] == [False, False, True]
    omp = tool_named("omp")
    assert [request.input_tokens for request in omp.meter.read(omp.store.locate(hit.id), Bookmark())] == [100] * 3


def test_a_subagent_names_its_parent(home):
    recorded("omp", "subagent", home)
    (parent,) = segue.list_conversations().conversations
    rows = segue.list_conversations(subagents=True).conversations
    assert {segue.read(row.id).parent for row in rows} == {None, parent.id}


def test_the_first_line_has_the_title_and_an_image_is_loaded_from_its_file(home):
    name = hashlib.sha256(png()).hexdigest()
    images = [{"type": "image", "mimeType": "image/png", "data": f"blob:sha256:{each}"} for each in (name, "0" * 64)]
    store(home / ".omp/agent", said("user", [{"type": "text", "text": "Look"}, *images]), title="Herons")
    (home / ".omp/agent/blobs").mkdir()
    (home / ".omp/agent/blobs" / name).write_bytes(png())

    conversation = segue.read(ID)
    assert (conversation.title, conversation.workspace) == ("Herons", "/work")
    assert [base64.b64decode(image.data) for image in parts(conversation, Image)] == [png()]
    assert conversation.skipped == {"missing image": 1}


def test_a_copy_leaves_out_what_was_cleared(home, workspace):
    first_turn = [said("user", "Count herons"), said("assistant", "Eleven voles")]
    store(home / ".omp/agent", *first_turn, {"type": "reset_boundary"}, said("user", "Count otters"))
    ClaudeFile(workspace).turn("Makes the store")
    copied = texts(segue.read(segue.copy(ID, "claude", cwd=workspace).id).messages)
    assert ("Count otters" in copied, "Eleven voles" in copied) == (True, False)


def test_data_that_was_moved_to_xdg_s_folder_is_found(home, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    store(home / "data/omp", said("user", "Hello"))
    assert [(row.tool, row.id) for row in segue.list_conversations().conversations] == [("omp", ID)]


def test_a_folder_that_pi_s_variable_names_is_listed_once(home, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(home / "shared"))
    store(home / "shared", said("user", "Hello"))
    assert [(row.tool, row.workspace) for row in segue.list_conversations().conversations] == [("pi", "/work")]


def test_claude_code_s_variable_names_no_second_caller(monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("OMPCODE", "1")
    assert [tool.name for tool in callers()] == ["omp"]


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("[src/a.py#1A2B]\nPUT 1.=1:\n+[not a path]\n[b.py#3C4D]\nMV 'c d.py'", ("src/a.py", "b.py", "c d.py")),
        ("*** Begin Patch\n*** Update File: a.py\n [section]\n*** End Patch", ("a.py",)),
    ],
)
def test_the_guard_is_told_every_file_of_an_edit(text, paths):
    assert tool_named("omp").wiring.writes({"tool_name": "edit", "tool_input": {"input": text}}) == paths
