"""The index under stress: races, locks, text that has left its store, and impossible dates."""

import base64
import os
import random
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime

import pytest
import zstandard

import segue
from segue.core import locks
from segue.core.errors import SegueError
from segue.history.index import database, passages
from segue.history.index.catalog import Catalog
from segue.history.index.shard import Shard
from segue.history.searching import Searcher
from segue.history.stores import every_tool
from tests.support import ClaudeFile, run

WORD = "zqswordfish42"


def ids(query):
    return [hit.id for hit in segue.search(query).hits]


def index_bytes():
    return b"".join(path.read_bytes() for path in database.folder().iterdir())


def stored_texts():
    """The compressed passages, as the files hold them."""
    with closing(Shard(next(database.folder().glob("text-*.db"))).database) as shard:
        return [packed for (packed,) in shard.execute("SELECT packed FROM texts")]


def test_a_search_whose_index_is_emptied_under_it_still_answers(source, monkeypatch):
    searcher = Searcher(Catalog(every_tool()))
    searcher.index.refresh(None)

    def replaced(*_):
        database.discard("text-*")
        raise database.Outdated

    monkeypatch.setattr(searcher.index.shards[0], "matches", replaced)
    with closing(searcher.index):
        hits = searcher.hits("herons", searcher.row_filter(None, None, None), None)
    assert [hit.id for hit in hits.values()] == [source.id]


def test_a_rebuild_never_reuses_a_file_s_name(source):
    ids("herons")
    before = set(database.folder().glob("text-*.db"))
    segue.index_state(rebuild=True)
    after = set(database.folder().glob("text-*.db"))
    assert (len(after), before & after) == (1, set())


def test_a_search_says_what_it_waits_for_and_then_answers(source, monkeypatch, caplog):
    monkeypatch.setattr(locks, "QUIET_SECONDS", 0)
    found = []
    is_waiting = threading.Event()

    def search():
        found.extend(segue.search("herons", progress=lambda *_: is_waiting.set()).hits)

    searching = threading.Thread(target=search)
    with locks.locked(database.folder() / "lock", 1, SegueError("busy", "", "")):
        searching.start()
        assert is_waiting.wait(60)
    searching.join()
    assert [hit.id for hit in found] == [source.id]
    assert caplog.messages == ["Waiting: Another command is still building the index."]


def test_a_locked_cache_is_skipped(source, monkeypatch):
    monkeypatch.setattr(database, "BRIEF_SECONDS", 0)
    segue.list_conversations()
    with closing(sqlite3.connect(database.folder() / "catalog.db", isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert [about.id for about in segue.list_conversations().conversations] == [source.id]


@pytest.mark.parametrize("change", ["mask", "mask and append", "delete"])
def test_text_that_left_its_store_leaves_the_index_with_its_bytes(source, workspace, monkeypatch, change):
    monkeypatch.setattr(passages, "SIZE", 200)
    file = ClaudeFile(workspace).turn(f"Try {WORD}", f"It is {WORD}").shell("cat", WORD)
    for number in range(10):
        file.turn(f"Prompt{number}", "filler " * 20)
    assert ids(WORD) == [file.id]
    with_word = [packed for packed in stored_texts() if WORD.encode() in zstandard.decompress(packed)]
    assert with_word
    assert WORD.encode() in index_bytes()

    if change == "delete":
        file.path.unlink()
    else:
        file.path.write_bytes(file.path.read_bytes().replace(WORD.encode(), b"X" * len(WORD)))
    if change == "mask and append":
        file.turn("Later")

    assert (ids(WORD), ids("herons")) == ([], [source.id])
    assert not [piece for piece in (b"swordfish", *with_word) if piece in index_bytes()]


def test_a_new_turn_needs_no_purge(source, monkeypatch):
    ids("herons")
    statements = []
    connect = sqlite3.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    source.turn("Otters")
    assert ids("otters") == [source.id]
    assert any("'delete'" in statement for statement in statements)
    assert not any("'optimize'" in statement for statement in statements)


@pytest.mark.parametrize("passage_size", [passages.SIZE, 2000])
@pytest.mark.parametrize("has_head", [True, False])
def test_a_snippet_hides_a_key_whose_marker_is_far_away(workspace, monkeypatch, passage_size, has_head):
    monkeypatch.setattr(passages, "SIZE", passage_size)
    generator = random.Random(2)
    lines = [base64.b64encode(generator.randbytes(48)).decode() for _ in range(200)]
    body = "\n".join(lines)
    marker = "RSA PRIVATE KEY-----"
    text = f"-----BEGIN {marker}\n{body}\nit is deploykey" if has_head else f"deploykey\n{body}\n-----END {marker}"
    ClaudeFile(workspace).turn("Hello", text)
    (hit,) = segue.search("deploykey").hits
    assert hit.snippet == ("<REDACTED:pem> it is deploykey" if has_head else "deploykey <REDACTED:pem>")


@pytest.mark.parametrize("date", ["9999-12-31T23:59:59.999999Z", "9999-12-31T20:00:00-12:00", "0001-01-01T00:00:00Z"])
def test_an_impossible_date_hides_nothing(source, workspace, monkeypatch, date):
    monkeypatch.setenv("TZ", "XXX-14")
    odd = ClaudeFile(workspace).turn("Odd herons")
    records = odd.path.read_text()
    odd.path.write_text(records.replace('"timestamp"', f'"timestamp":"{date}","was"'))
    os.utime(odd.path, (1_700_000_000, 1_700_000_000))

    dates = {about.id: about.updated_at for about in segue.list_conversations().conversations}
    assert dates.keys() == {source.id, odd.id}
    assert dates[odd.id] == datetime.fromtimestamp(1_700_000_000, UTC)
    assert sorted(ids("herons")) == sorted(dates)
    assert "Odd herons" in run("show", odd.id).stdout


@pytest.mark.parametrize("seconds", [-1000, 2**40])
def test_an_impossible_file_time_hides_nothing(source, seconds):
    broken = source.path.with_name("00000000-0000-4000-8000-000000000001.jsonl")
    broken.write_text("not a conversation\n")
    os.utime(broken, (seconds, seconds))
    assert {about.id for about in segue.list_conversations().conversations} == {source.id, broken.stem}
