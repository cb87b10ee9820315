"""Goose's database, which is made here with the tables and shapes of Goose's source."""

import json
import sqlite3
from contextlib import closing

import pytest

import segue
from segue.conversation.calls import Edit, Shell, Write, actions
from segue.conversation.model import ToolCall, ToolResult
from segue.tools.registry import tool_named
from tests.support import outline, snapshot, texts

ID = "20260301_1"
SCHEMA = """
CREATE TABLE sessions (
    id TEXT PRIMARY KEY, name TEXT DEFAULT 'CLI Session', session_type TEXT DEFAULT 'user', working_dir TEXT,
    created_at TIMESTAMP DEFAULT '2026-03-01 10:00:00', updated_at TIMESTAMP DEFAULT '2026-03-01 10:05:00',
    accumulated_input_tokens INTEGER DEFAULT 900, accumulated_output_tokens INTEGER DEFAULT 90,
    model_config_json TEXT DEFAULT '{"model_name": "gpt-4.1"}'
);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT, content_json TEXT,
    created_timestamp INTEGER DEFAULT 1772359200, metadata_json TEXT
);
"""


@pytest.fixture
def database(workspace):
    folder = tool_named("goose").store.root / "sessions"
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(folder / "sessions.db", isolation_level=None)) as database:
        database.executescript(SCHEMA)
        database.execute("INSERT INTO sessions (id, working_dir) VALUES (?, ?)", (ID, str(workspace)))
        yield database


def say(database, role, *blocks, **metadata):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    insert = "INSERT INTO messages (session_id, role, content_json, metadata_json) VALUES (?, ?, ?, ?)"
    database.execute(insert, (ID, role, json.dumps(content), json.dumps(metadata)))


def request(id, name, **arguments):
    return {
        "type": "toolRequest",
        "id": id,
        "toolCall": {"status": "success", "value": {"name": name, "arguments": arguments}},
    }


def response(id, **wrapper):
    return {"type": "toolResponse", "id": id, "toolResult": {"status": "success"} | wrapper}


def output_for(audience):
    return {"type": "text", "text": f"FAILED test_otter, for the {audience}", "annotations": {"audience": [audience]}}


def test_calls_and_results_are_read_searched_and_copied(database, home):
    say(database, "user", "Fix the herons")
    calls = [
        request("c1", "developer__shell", command="pytest"),
        request("c2", "developer__text_editor", command="write", path="/p/a.py", file_text="lynx"),
        request("c3", "edit", path="/p/a.py", before="lynx", after="puma"),
        request("c4", "tracker__read", path="VOLE-7"),
    ]
    say(database, "assistant", "Looking.", *calls)
    failed = response("c1", value={"content": [output_for("assistant"), output_for("user")], "isError": True})
    older_form = response("c2", value=[{"type": "text", "text": "Written"}])
    say(database, "user", failed, older_form, response("c3", status="error", error="No match"))
    say(database, "assistant", "Fixed.")
    before = snapshot(tool_named("goose").store.root)

    conversation = segue.read(ID)
    assert (conversation.title, conversation.ending.kind, conversation.skipped) == ("Fix the herons", "finished", {})
    parts = [part for message in conversation.messages for part in message.parts]
    assert [actions(part) for part in parts if isinstance(part, ToolCall)] == [
        [Shell("pytest")],
        [Write("/p/a.py", "lynx")],
        [Edit("/p/a.py", "lynx", "puma")],
        [],
    ]
    assert [(part.output, part.is_error) for part in parts if isinstance(part, ToolResult)] == [
        ("FAILED test_otter, for the assistant", True),
        ("Written", False),
        ("No match", True),
    ]
    assert [hit.id for hit in segue.search("test_otter").hits] == [ID]
    (home / ".claude").mkdir()
    assert texts(segue.read(segue.copy(ID, "claude").id).messages) == ["Fix the herons", "Looking.", "Fixed."]
    assert snapshot(tool_named("goose").store.root) == before


def test_a_compaction_is_a_summary_and_other_hidden_text_is_no_prompt(database):
    say(database, "user", "First question", agentVisible=False)
    say(database, "user", "We talked about herons.", userVisible=False)
    say(database, "assistant", "The previous message contains a summary.", userVisible=False)
    say(database, "user", "A reminder", userVisible=False)
    say(database, "user", "Second question")
    say(database, "assistant", {"type": "systemNotification", "notificationType": "creditsExhausted", "msg": "Top up"})

    conversation = segue.read(ID)
    assert [each[1:] for each in outline(conversation.messages)] == [
        ("text", "First question"),
        ("summary", "We talked about herons."),
        ("text", "Second question"),
    ]
    assert conversation.ending.kind == "usage_limit"


def test_usage_comes_from_the_ledger_or_else_from_the_totals(database):
    say(database, "user", "Hello")
    say(database, "assistant", "Hi.")
    assert segue.usage().totals.input_tokens == 900

    database.execute("CREATE TABLE usage_ledger (id, session_id, input_tokens, output_tokens, cache_read_tokens)")
    database.executemany("INSERT INTO usage_ledger VALUES (?, ?, 500, 40, 300)", [(1, ID), (2, ID)])
    say(database, "user", "More")
    totals = segue.usage().totals
    assert (totals.requests, totals.input_tokens, totals.cache_read_tokens) == (2, 400, 600)


def test_the_variable_moves_the_store_and_a_damaged_database_is_reported(home, monkeypatch):
    monkeypatch.setenv("GOOSE_PATH_ROOT", str(home / "moved"))
    (home / "moved/data/sessions").mkdir(parents=True)
    (home / "moved/data/sessions/sessions.db").write_text("This is no database. " * 20)

    problems = []
    assert list(tool_named("goose").store.scan(problems)) == []
    assert ["not a database" in problem for problem in problems] == [True]
