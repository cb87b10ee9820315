"""What differs between Kilo and OpenCode 1. The code that they share is tested with OpenCode."""

import pytest

import segue
from segue.history.caller import callers
from segue.tools.meter import Bookmark
from segue.tools.registry import tool_named
from segue.tools.wiring import Setup
from segue.work.checking.agent_settings import agent_settings_pattern
from tests.support import recorded, texts


def test_a_recorded_conversation_is_kilo_s_and_is_found_and_metered(home):
    recorded("kilo", "work", home)
    (row,) = segue.list_conversations().conversations
    assert row.tool == "kilo"
    said = texts(segue.read(row.id).messages)
    assert said == ["Put this colour in the README", "I will look first.", "It is red, but the test fails."]
    assert [hit.id for hit in segue.search("test_total", wait=True).hits] == [row.id]
    kilo = tool_named("kilo")
    assert [request.input_tokens for request in kilo.meter.read(kilo.store.locate(row.id), Bookmark())] == [100] * 3


def test_each_tool_obeys_only_its_own_database_variable(home, monkeypatch):
    monkeypatch.setenv("OPENCODE_DB", "theirs.db")
    assert tool_named("kilo").store.database == home / ".local/share/kilo/kilo.db"
    monkeypatch.setenv("KILO_DB", "ours.db")
    assert tool_named("kilo").store.database.name == "ours.db"
    assert tool_named("opencode").store.database.name == "theirs.db"


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        (["OPENCODE", "KILO_PID"], ["kilo"]),
        (["OPENCODE"], ["opencode"]),
        (["OPENCODE", "KILO_PID", "OPENCODE_SESSION_ID"], ["opencode", "kilo"]),
    ],
)
def test_the_variable_that_kilo_kept_from_opencode_names_no_second_caller(variables, names, monkeypatch):
    for variable in variables:
        monkeypatch.setenv(variable, "1")
    assert [tool.name for tool in callers()] == names


def test_the_plugin_and_the_server_go_in_kilo_s_own_folder(home):
    plugin, server = tool_named("kilo").wiring.edits(Setup(["segue"]))
    assert (plugin.path, server.path) == (home / ".config/kilo/plugins/segue.js", home / ".config/kilo/kilo.json")
    assert "env.KILO_SESSION_ID" in plugin.text


def test_a_reviewer_is_kept_from_a_branch_s_kilo_settings():
    paths = ["kilo.json", "app/kilo.jsonc", ".kilo/plugins/a.js", "CLAUDE.local.md", "kilo.py", "docs/kilo.md"]
    assert [path for path in paths if agent_settings_pattern().search(path)] == paths[:4]
