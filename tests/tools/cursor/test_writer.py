import json
import sqlite3
from contextlib import closing

import pytest

import segue
from segue.conversation.marks import NO_IMAGE
from segue.core import sqlite
from tests.support import ClaudeFile, picture, rich_conversation, texts
from tests.tools.cursor.editor import HEADERS, Editor, prompt, transcript

PROJECTS, MEMBERS = "glass.localAgentProjects.v1", "glass.localAgentProjectMembership.v1"


@pytest.fixture
def editor(workspace):
    editor = Editor()
    editor.open(workspace)
    editor.chat("theirs", prompt("Not Segue's"))
    return editor


def copy(workspace, text="Question", **options):
    return segue.copy(ClaudeFile(workspace).turn(text).id, "cursor", **options)


def refusal(workspace, **options):
    with pytest.raises(segue.SegueError) as failure:
        copy(workspace, **options)
    assert failure.value.code == "tool_unavailable"
    return failure.value.message


def test_a_copy_adds_rows_and_changes_none(editor, workspace):
    before = editor.dump()
    made = copy(workspace)
    assert all(made.id in str(row) for row in editor.dump() - before)
    assert before < editor.dump()
    ((place, head),) = editor.sql("SELECT workspaceId, value FROM composerHeaders WHERE composerId = ?", made.id)
    assert (place, json.loads(head)["workspaceIdentifier"]["uri"]["fsPath"]) == ("a" * 32, str(workspace))
    assert editor.get(MEMBERS) == {made.id: editor.get(PROJECTS)[0]["id"]}
    assert (made.resume_command, len(made.warnings)) == (None, 2)


def test_calls_are_the_editor_s_own_and_every_entry_can_be_drawn(editor, workspace):
    made = segue.copy(rich_conversation(workspace).id, "cursor")
    order = editor.get(f"composerData:{made.id}", "cursorDiskKV")["fullConversationHeadersOnly"]
    bubbles = [editor.get(f"bubbleId:{made.id}:{entry['bubbleId']}", "cursorDiskKV") for entry in order]
    shell, read, edit, *_ = (bubble["toolFormerData"] for bubble in bubbles if "toolFormerData" in bubble)
    assert (shell["tool"], shell["status"], shell["result"]) == (15, "error", '{"output":"FAILED test_otter"}')
    assert (read["name"], list(json.loads(read["params"]))) == ("read_file_v2", ["targetFile"])
    assert (edit["name"], json.loads(edit["rawArgs"])["new_string"]) == ("search_replace", "puma")
    assert all(entry["grouping"]["isRenderable"] for entry in order)
    assert "Fix the heron" in bubbles[1]["richText"]  # after the handover note
    assert made.fidelity.dropped["image"] == 2


def test_an_image_only_message_survives(editor, workspace):
    made = segue.copy(ClaudeFile(workspace).user([picture()]).assistant("A square.").id, "cursor")
    assert texts(segue.read(made.id).messages) == [NO_IMAGE, "A square."]


@pytest.mark.parametrize("version", ["2.6", "3.0", "3.16"])
def test_each_generation_lists_the_copy_and_rollback_leaves_no_trace(workspace, version):
    editor = Editor(version)
    window = editor.open(workspace, chats=["theirs"])
    editor.row("agentKv:blob:00", b"shared")
    before = editor.dump(), window.dump()
    made = copy(workspace)
    listed_in = {
        "2.6": made.id in str(window.dump()),
        "3.0": made.id in str(editor.sql("SELECT value FROM ItemTable WHERE key = 'composer.composerHeaders'")),
        "3.16": any(row[:2] == ("composerHeaders", made.id) for row in editor.dump()),
    }
    assert [generation for generation, has_it in listed_in.items() if has_it] == [version]
    editor.row(f"checkpointId:{made.id}:1", {})
    exported = transcript(made.id, "Question")
    segue.rollback(made.id)
    assert (editor.dump(), window.dump()) == before
    assert not exported.parent.exists()


def test_the_sidebar_s_own_project_is_joined_and_kept(editor, workspace):
    editor.put(PROJECTS, [{"id": "p", "workspace": {"id": "a" * 32}}])
    editor.put(MEMBERS, {"theirs": "p"})
    before = editor.dump()
    made = copy(workspace)
    assert editor.get(MEMBERS) == {"theirs": "p", made.id: "p"}
    segue.rollback(made.id)
    assert editor.dump() == before


def test_a_copy_that_was_deleted_in_cursor_is_written_again(editor, workspace):
    source = ClaudeFile(workspace).turn("Question")
    first = segue.copy(source.id, "cursor")
    editor.row(f"composerData:{first.id}", None)
    transcript(first.id, "Question")
    again = segue.copy(source.id, "cursor")
    assert (again.reused, texts(segue.read(again.id).messages)) == (False, ["Question", "Done."])


def test_a_folder_opened_through_a_link_is_the_same_workspace(workspace):
    (link := workspace.with_name("my link")).symlink_to(workspace)
    Editor().open(link)
    assert segue.read(copy(workspace).id).workspace == str(link)


def test_a_failure_part_way_leaves_nothing(editor, workspace):
    editor.sql(
        "CREATE TRIGGER full BEFORE INSERT ON cursorDiskKV WHEN new.key LIKE 'composerData:%'"
        " BEGIN SELECT raise(FAIL, 'disk is full'); END"
    )
    before = editor.dump()
    with pytest.raises(segue.SegueError, match="disk is full"):
        copy(workspace)
    assert editor.dump() == before


@pytest.mark.parametrize(
    ("statements", "reason"),
    [
        (["DROP TABLE ItemTable"], "no table ItemTable"),
        (["ALTER TABLE composerHeaders DROP COLUMN recency"], "differs in recency"),
        (["DROP TABLE composerHeaders", HEADERS.replace("value TEXT", "value TEXT, owner NOT NULL")], "in owner"),
        ([f"INSERT INTO ItemTable VALUES ('{PROJECTS}', '[torn')"], "is not JSON"),
        ([f"INSERT INTO ItemTable VALUES ('{MEMBERS}', '[]')"], "another shape"),
        (["DROP TABLE composerHeaders", "DELETE FROM ItemTable"], "no list of chats"),
    ],
)
def test_an_unknown_layout_is_refused_before_anything_is_read(editor, statements, reason):
    for statement in statements:
        editor.sql(statement)
    with pytest.raises(segue.SegueError, match=reason) as failure:
        segue.copy("no-such-conversation", "cursor")
    assert failure.value.code == "tool_unavailable"


def test_a_locked_database_is_refused(editor, workspace, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0)
    with closing(sqlite3.connect(editor.path)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        assert copy(workspace, dry_run=True).dry_run  # it takes no lock
        assert "has locked its database" in refusal(workspace)


def test_a_folder_that_was_never_opened_here_is_refused(workspace):
    editor = Editor()
    editor.open(f"vscode-remote://ssh-remote%2Bbox{workspace}")
    before = editor.dump()
    assert "has never been opened in Cursor" in refusal(workspace)
    assert "has never been opened in Cursor" in refusal(workspace, dry_run=True)
    assert editor.dump() == before


def test_transcripts_alone_are_nothing_to_write_to(workspace):
    transcript("t", "Hi")
    assert "has no database" in refusal(workspace)
