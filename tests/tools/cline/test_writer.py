"""A copy's row in Cline's database, whose schema the real CLI made."""

import sqlite3
from contextlib import closing

import pytest

import segue
from tests.support import ClaudeFile, recorded


@pytest.fixture
def database(home):
    recorded("cline", "tools", home)
    with closing(sqlite3.connect(home / ".cline/data/db/sessions.db", isolation_level=None)) as database:
        yield database


def test_a_rollback_removes_only_the_row_that_the_copy_added(database, workspace):
    before = database.execute("SELECT * FROM sessions").fetchall()
    copy = segue.copy(ClaudeFile(workspace).turn("Count the herons").id, "cline")
    assert database.execute("SELECT cwd FROM sessions WHERE session_id = ?", (copy.id,)).fetchall() == [
        (str(workspace),)
    ]

    segue.rollback(copy.id)
    assert database.execute("SELECT * FROM sessions").fetchall() == before


def test_an_unknown_schema_is_left_alone_with_a_warning(database, workspace):
    database.execute("ALTER TABLE sessions RENAME TO conversations")
    copy = segue.copy(ClaudeFile(workspace).turn("Count the herons").id, "cline")

    assert any("history may not list the copy" in warning for warning in copy.warnings)
    assert database.execute("SELECT count(*) FROM conversations").fetchone() == (1,)
    segue.rollback(copy.id)
