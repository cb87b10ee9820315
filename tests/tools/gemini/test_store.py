"""Finding conversations, and putting a copy where Gemini CLI will look."""

import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import segue
from segue.core.times import parse_time
from segue.tools.gemini import writer
from segue.tools.gemini.store import GeminiStore
from segue.tools.registry import tool_named
from tests.support import ClaudeFile, texts
from tests.tools.gemini.logs import ID, log, reply, sha256, shell, user, whole_json

LIKE_SUMMARIES = [f"{opening}<state_snapshot>x</state_snapshot>" for opening in ("", "```xml\n", "<scratchpad>")]


@pytest.fixture
def root(home):
    (home / ".gemini").mkdir()
    return home / ".gemini"


def copy(workspace, prompt="Question", **options):
    made = segue.copy(ClaudeFile(workspace, **options).turn(prompt).id, "gemini")
    return made.id, Path(tool_named("gemini").store.locate(made.id).path)


def mark(folder, workspace):
    folder.mkdir(parents=True)
    (folder / ".project_root").write_text(str(workspace))


def test_the_variable_replaces_the_home_folder_and_wins_over_the_settings(home, monkeypatch):
    assert GeminiStore("gemini", home / "set/.gemini").environment() == {"GEMINI_CLI_HOME": str(home / "set")}
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home / "named"))
    store = GeminiStore("gemini", home / "set/.gemini")
    assert (store.root, store.environment()) == (home / "named/.gemini", {})


def test_a_start_without_a_prompt_is_no_conversation():
    log(user("c", "<session_context>Folders</session_context>"))
    assert not segue.list_conversations(tool="gemini").conversations


def test_a_lone_prompt_that_mentions_the_start_up_context_is_a_conversation():
    log(user("u", "What is <session_context>?"))
    assert segue.read(ID).title == "What is <session_context>?"


def test_a_folder_that_only_antigravity_uses_is_no_store(root):
    store = GeminiStore("gemini", None)
    assert store.exists()
    (root / "antigravity").mkdir()
    (root / "GEMINI.md").touch()
    assert not store.exists()
    (root / "tmp").mkdir()
    assert store.exists()


def test_of_several_files_with_one_id_the_last_updated_is_read():
    log(user("u", "Newer"), {"$set": {"lastUpdated": "2026-03-02T10:00:00.000Z"}})
    whole_json("/p", user("u", "Older"))
    assert [row.title for row in segue.list_conversations(tool="gemini").conversations] == ["Newer"]
    whole_json("/p", user("u", "A sub-agent's"), lastUpdated="2026-03-03T10:00:00.000Z", kind="subagent")
    assert segue.read(ID).title == "Newer"


@pytest.mark.parametrize("workspace", ["/home/dev/my project", "C:\\Users\\dev\\project"])
def test_a_hash_is_matched_with_the_registry_or_with_a_path_in_the_conversation(workspace, root):
    whole_json(workspace, user("u", "One"))
    assert segue.read(ID).workspace is None
    call = shell("a", "") | {"args": {"file_path": workspace + ("\\" if ":" in workspace else "/") + "a.py"}}
    whole_json(workspace, reply("r", "", toolCalls=[call]))
    assert segue.read(ID).workspace == workspace
    whole_json(workspace, user("u", "One"))
    (root / "projects.json").write_text(json.dumps({"projects": {workspace: "project"}}))
    assert segue.read(ID).workspace == workspace


@pytest.mark.parametrize("prompt", ["/etc/hosts", " ?why", "\u200b/x", "\u200bx", *LIKE_SUMMARIES])
def test_a_prompt_that_would_be_dropped_is_guarded_and_reads_back_as_typed(prompt, root, workspace):
    id, path = copy(workspace, prompt)
    assert json.loads(path.read_bytes().splitlines()[2])["content"][0]["text"].startswith("\u200b")
    assert texts(segue.read(id).messages)[0] == prompt


def test_a_copy_of_an_old_conversation_is_safe_from_the_clean_up(root, workspace):
    long_ago = datetime.now(UTC) - timedelta(days=400)
    header = json.loads(copy(workspace, at=long_ago)[1].read_text().split("\n")[0])
    assert parse_time(header["lastUpdated"]) > long_ago + timedelta(days=399)
    assert header["projectHash"] == sha256(workspace)


def test_a_copy_takes_no_folder_of_another_workspace(root, workspace):
    mark(root / "tmp/project", "/other/project")
    mark(root / "history/project-1", "/third/project")
    (root / "projects.json").write_text(json.dumps({"projects": {"/4/project": "project-2", str(workspace): "../x"}}))
    assert copy(workspace)[1].parents[1] == root / "tmp/project-3"


def test_a_copy_goes_to_the_registered_folder_or_else_the_marked_one(root, workspace):
    mark(root / "tmp/marked", workspace)
    assert copy(workspace)[1].parents[1].name == "marked"
    (root / "projects.json").write_text(json.dumps({"projects": {os.path.normcase(workspace): "registered"}}))
    assert copy(workspace)[1].parents[1].name == "registered"


def test_a_copy_does_not_hide_the_conversations_in_a_hash_folder(root, workspace):
    older = whole_json(workspace, user("u", "Older"))
    assert copy(workspace)[1].with_name(older.name).read_bytes() == older.read_bytes()
    assert sorted(path.name for path in (root / "tmp").iterdir()) == sorted(["project", sha256(workspace)])


def test_bringing_a_hash_folder_over_is_reported(root, workspace):
    whole_json(workspace, user("u", "Older"))
    first, second = (segue.copy(ClaudeFile(workspace).turn("Question").id, "gemini") for _ in range(2))
    assert [sha256(workspace) in str(made.warnings) for made in (first, second)] == [True, False]


def test_a_failed_write_leaves_no_folder(root, workspace, monkeypatch):
    def fill_the_disk(rows):
        yield b"{"
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(writer, "encode_lines", fill_the_disk)
    with pytest.raises(segue.SegueError, match="No space left"):
        copy(workspace)
    assert not list(root.glob("tmp/*"))


def test_rollback_removes_every_file_of_the_copy(root, workspace):
    id, path = copy(workspace)
    shutil.copy(path, path.with_name(f"session-2030-01-01T00-00-{id[:8]}.jsonl"))
    for beside in (f"chats/{id}/child.jsonl", f"tool-outputs/session-{id}/a.txt", f"logs/session-{id}.jsonl"):
        (path.parents[1] / beside).parent.mkdir(parents=True)
        (path.parents[1] / beside).touch()
    segue.rollback(id)
    assert [path.name for path in root.rglob("*") if path.is_file()] == [".project_root"]
