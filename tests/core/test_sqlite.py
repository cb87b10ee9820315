import sqlite3
import sys
from contextlib import closing

import pytest

from segue.core import sqlite
from segue.core.errors import SegueError
from segue.core.sqlite import columns, read_only, transaction


@pytest.fixture(params=["WAL", "DELETE"])
def path(request, home):
    path = home / ("100% odd#.db" if sys.platform == "win32" else "100% odd?#.db")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA journal_mode = {request.param}; CREATE TABLE notes (text, at)")
    return path


def notes(path):
    with read_only(path) as database:
        return [text for (text,) in database.execute("SELECT text FROM notes")]


def add(database, value="'new'"):
    database.execute(f"INSERT INTO notes (text) VALUES ({value})")


def test_reading_makes_no_file_and_cannot_write(path):
    with read_only(path) as database:
        assert (columns(database, "notes"), columns(database, "absent")) == (["text", "at"], [])
        assert list(path.parent.iterdir()) == [path]
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            add(database)


def test_what_a_running_application_has_committed_is_read(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as running:
        add(running)
        assert notes(path) == ["new"]


def test_text_that_is_not_utf_8_is_read(path):
    with transaction(path, "App") as database:
        add(database, "CAST(x'61ff' AS TEXT)")
    assert notes(path) == ["a\ufffd"]


def test_a_transaction_that_fails_leaves_nothing(path):
    with pytest.raises(KeyboardInterrupt), transaction(path, "App") as database:
        add(database)
        raise KeyboardInterrupt
    assert notes(path) == []


def test_a_locked_database_names_its_application(path, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0)
    with transaction(path, "App"), pytest.raises(SegueError, match="App has locked"), transaction(path, "App") as late:
        add(late)


def test_a_missing_database_is_not_made(home):
    with pytest.raises(FileNotFoundError):
        notes(home / "absent.db")
    with pytest.raises(sqlite3.OperationalError), transaction(home / "absent.db", "App") as database:
        add(database)
    assert list(home.iterdir()) == []
