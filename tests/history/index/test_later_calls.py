"""When nothing has changed, a search or a list loads only the rows that it shows, and gives the same answer."""

import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import segue
from segue.history.index import catalog
from segue.history.index.shard import Shard
from tests.support import ClaudeFile

COUNT = 60


@pytest.fixture
def files(workspace, home):
    """Conversations in two workspaces, with ties in their times and their scores, and a few copies."""
    (home / ".codex").mkdir()
    generator = random.Random(3)
    start = datetime.now(UTC) - timedelta(days=30)
    files = []
    for number in range(COUNT):
        file = ClaudeFile("/elsewhere" if number % 5 else workspace, at=start + timedelta(days=generator.randrange(20)))
        files.append(file.turn("Count", "herons " * generator.randint(1, 12)))
    for file in files[:15:5]:
        segue.copy(file.id, "codex")
    files[0].at = datetime.now(UTC)
    files[0].turn("Go on here")
    segue.index_state(wait=True)
    return files


@pytest.mark.parametrize("cwd", [None, "/elsewhere", "workspace"])
def test_a_limit_gives_the_start_of_the_whole_answer(files, workspace, cwd):
    cwd = workspace if cwd == "workspace" else cwd
    every_hit = segue.search("herons", cwd=cwd, limit=0).hits
    every_row = segue.list_conversations(cwd=cwd, limit=0).conversations
    every_thread = segue.list_conversations(cwd=cwd, limit=0, threads=True).conversations
    for limit in (1, 2, 5, 13):
        assert segue.search("herons", cwd=cwd, limit=limit).hits == every_hit[:limit]
        assert segue.list_conversations(cwd=cwd, limit=limit).conversations == every_row[:limit]
        assert segue.list_conversations(cwd=cwd, limit=limit, threads=True).conversations == every_thread[:limit]


def test_few_rows_and_no_slots_are_loaded(files, monkeypatch):
    loaded = []
    select = catalog._select

    def spy(connection, keys):
        rows = select(connection, keys)
        loaded.extend(rows)
        return rows

    monkeypatch.setattr(catalog, "_select", spy)
    monkeypatch.delattr(Shard, "stamps")
    assert len(segue.list_conversations(limit=2, threads=True).conversations) == 2
    assert len(segue.list_conversations(limit=2, tool="claude").conversations) == 2
    assert len(segue.search("herons", limit=2).hits) == 2
    assert len(loaded) < COUNT


def test_a_change_to_an_old_conversation_is_noticed(files):
    oldest = min(files, key=lambda file: file.at)
    oldest.at = datetime.now(UTC) + timedelta(minutes=1)
    oldest.turn("Otters")
    assert segue.search("otters", limit=1).hits[0].id == oldest.id
    assert segue.list_conversations(limit=1).conversations[0].id == oldest.id

    oldest.path.unlink()
    assert segue.list_conversations(limit=1).conversations[0].id == files[0].id
    assert segue.search("otters", limit=1).hits == []


def test_no_other_command_changes_the_index_between_the_ranking_and_the_snippets(workspace, monkeypatch):
    ClaudeFile(workspace).turn("Count", "herons")
    segue.index_state(wait=True)
    passage = Shard.passage

    def try_to_write_first(shard, passage_id):
        with closing(sqlite3.connect(shard.path, timeout=0)) as other, pytest.raises(sqlite3.OperationalError):
            other.execute("BEGIN EXCLUSIVE")
        return passage(shard, passage_id)

    monkeypatch.setattr(Shard, "passage", try_to_write_first)
    assert len(segue.search("herons").hits) == 1
