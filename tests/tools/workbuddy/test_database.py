import os
import sqlite3
from contextlib import closing

import pytest

import segue
from segue.tools.registry import tool_named
from segue.tools.writer import Draft
from tests.support import ClaudeFile, snapshot, texts
from tests.tools.codebuddy.files import CodeBuddyFile
from tests.tools.workbuddy.ready import ACCOUNT, SCHEMA, ready


@pytest.fixture
def root(home):
    return ready(home)


@pytest.fixture
def source(workspace):
    return ClaudeFile(workspace).turn("Question")


def sql(root, statement, *values):
    with closing(sqlite3.connect(root / "workbuddy.db")) as database, database:
        return database.execute(statement, values).fetchall()


def tables(root):
    return sql(root, "SELECT * FROM sessions"), sql(root, "SELECT * FROM workspaces")


def own_conversation(root, user="someone", cwd="/home/dev/project", at=1):
    file = CodeBuddyFile(root).turn("<system-reminder>Context</system-reminder>\n<user_query>Prompt</user_query>")
    names = "id, cwd, user_id, status, created_at, updated_at, is_playground"
    sql(root, f"INSERT INTO sessions ({names}) VALUES (?, ?, ?, 'completed', 1, ?, 0)", file.id, cwd, user, at)
    return file


def listed():
    return {row.id: row.title for row in segue.list_conversations(tool="workbuddy").conversations}


def refusal(source, root, **options):
    before = snapshot(root)
    with pytest.raises(segue.SegueError) as failure:
        segue.copy(source.id, "workbuddy", **options)
    assert failure.value.code == "tool_unavailable"
    assert snapshot(root) == before
    return failure.value.message


def test_the_sidebar_renames_and_deletes(root):
    file = own_conversation(root)
    stamp = tool_named("workbuddy").store.locate(file.id).stamp
    assert listed() == {file.id: "Prompt"}
    sql(root, "UPDATE sessions SET title = 'Generated', custom_title = 'Chosen'")
    assert listed() == {file.id: "Chosen"}
    assert tool_named("workbuddy").store.locate(file.id).stamp != stamp
    sql(root, "UPDATE sessions SET deleted_at = 5")
    assert listed() == {}


def test_a_damaged_database_hides_no_file_and_takes_no_copy(root, source):
    file = own_conversation(root)
    (root / "workbuddy.db").write_text("not a database, " * 20)
    rows, failures = segue.list_conversations(tool="workbuddy")
    assert ([row.id for row in rows], [failure.code for failure in failures]) == ([file.id], ["list_failed"])
    assert "not a database" in refusal(source, root, dry_run=True)


def test_both_editions_are_read_and_the_one_last_used_is_written(root, home, source, monkeypatch):
    international = ready(home, edition=".workbuddy-ai")
    ids = [own_conversation(edition).id for edition in (root, international)]
    os.utime(root / "workbuddy.db", (1, 1))
    assert listed().keys() == set(ids)
    made = segue.copy(source.id, "workbuddy")
    assert (made.id,) in sql(international, "SELECT id FROM sessions")
    monkeypatch.setenv("WORKBUDDY_CONFIG_DIR", str(root))
    assert list(listed()) == ids[:1]


def test_a_copy_adds_only_its_own_rows_and_rollback_takes_them_out(root, source, workspace):
    own_conversation(root, user="earlier")
    own_conversation(root, user="current", at=2)
    before = tables(root)
    made = segue.copy(source.id, "workbuddy")
    row = sql(root, "SELECT cwd, user_id, title, status, is_playground FROM sessions WHERE id = ?", made.id)
    assert row == [(str(workspace), "current", "Question", "completed", 0)]
    assert sql(root, "SELECT path FROM workspaces") == [(str(workspace),)]
    assert made.resume_command is None
    segue.rollback(made.id)
    assert tables(root) == before


def test_a_workspace_that_was_there_is_left_as_it_is(root, source, workspace):
    sql(root, "INSERT INTO workspaces VALUES (?, 7)", str(workspace))
    segue.rollback(segue.copy(source.id, "workbuddy").id)
    assert tables(root) == ([], [(str(workspace), 7)])


def test_with_no_conversation_the_account_is_a_folders_name(root, source):
    (root / "connectors/default").mkdir()
    segue.copy(source.id, "workbuddy")
    assert sql(root, "SELECT user_id FROM sessions") == [(ACCOUNT,)]


def test_a_copy_that_could_not_be_listed_is_refused(root, source):
    (root / "connectors" / ACCOUNT).rmdir()
    assert "lists by account" in refusal(source, root, dry_run=True)
    (root / "workbuddy.db").unlink()
    assert "would not list" in refusal(source, root, dry_run=True)


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [("user_id", "owner", "lacks user_id"), (" DEFAULT 0", "", "requires unread"), ("sessions", "chats", "lacks")],
)
def test_an_unknown_schema_is_refused(home, source, old, new, why):
    assert why in refusal(source, ready(home, schema=SCHEMA.replace(old, new)), dry_run=True)


def test_an_older_schema_will_do(home, source):
    ready(home, schema="CREATE TABLE sessions (id PRIMARY KEY, cwd, user_id, status, created_at, updated_at)")
    made = segue.copy(source.id, "workbuddy")
    assert listed() == {made.id: "Question"}


def test_a_locked_database_is_refused(root, source, monkeypatch):
    monkeypatch.setattr("segue.core.sqlite.BUSY_SECONDS", 0)
    with closing(sqlite3.connect(root / "workbuddy.db")) as application:
        application.execute("BEGIN IMMEDIATE")
        assert segue.copy(source.id, "workbuddy", dry_run=True).dry_run  # it takes no lock
        assert "locked" in refusal(source, root)


def test_no_row_is_left_if_the_file_cannot_be_written(root, source):
    (root / "projects").touch()
    with pytest.raises(segue.SegueError) as failure:
        segue.copy(source.id, "workbuddy")
    assert (failure.value.code, tables(root)) == ("write_failed", ([], []))


def test_a_copy_deleted_in_the_sidebar_is_made_again_and_its_file_set_aside(root, source):
    first = segue.copy(source.id, "workbuddy")
    sql(root, "UPDATE sessions SET deleted_at = 5")
    again = segue.copy(source.id, "workbuddy")
    assert (again.id, again.reused, texts(segue.read(again.id).messages)) == (first.id, False, ["Question", "Done."])
    assert len(list(root.glob(f"projects/*/{first.id}.deleted-*"))) == 1


def test_a_windows_drive_is_in_lower_case(root):
    assert tool_named("workbuddy").writer.path(Draft("id", "", "C:\\Users\\Dev", [])).parent.name == "c-Users-Dev"


def test_codebuddys_command_is_not_taken_for_workbuddy(root):
    host = tool_named("workbuddy").host
    assert host.is_caller({"CODEBUDDY_SESSION_ID": own_conversation(root).id})
    assert not host.is_caller({"CODEBUDDY_SESSION_ID": CodeBuddyFile().id})
