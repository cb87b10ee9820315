"""A search answers first, and the index is finished afterwards."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

import segue
from segue.cli.main import main
from segue.core import background, locks
from segue.core.errors import SegueError
from segue.history.index import database, provisional
from segue.history.index.indexer import Indexer
from segue.history.live_search import Browser
from segue.hooks.dispatch import handle
from segue.mcp_server.tools import Tools
from tests.support import ClaudeFile

BUSY = SegueError("busy", "", "")


@pytest.fixture
def files(workspace):
    """Six conversations, oldest first. The even ones are about herons, and the odd ones about otters."""
    files = []
    for number in range(6):
        file = ClaudeFile(workspace).turn(f"Task{number}", "Otters" if number % 2 else "Herons")
        os.utime(file.path, (1_700_000_000 + number,) * 2)
        files.append(file)
    return files


@pytest.fixture
def indexed_here(monkeypatch):
    """The ids of the conversations that this process indexes from now on."""
    seen = []
    run = Indexer.run

    def spy(indexer, jobs, done):
        seen.extend(job.ref.id for job in jobs)
        run(indexer, jobs, done)

    monkeypatch.setattr(Indexer, "run", spy)
    return seen


def ids(found):
    return {hit.id for hit in found.hits}


def test_only_the_candidates_are_indexed_before_the_answer(files, indexers, indexed_here):
    herons = [file.id for file in files[::2]]
    first = segue.search("herons")
    assert (ids(first), first.indexing, indexed_here) == (set(herons), True, herons[::-1])

    (indexer,) = indexers
    assert indexer.wait(120) == 0
    assert segue.index_state().pending == 0
    later = segue.search("otters")
    assert (len(later.hits), later.indexing, len(indexed_here), len(indexers)) == (3, False, 3, 1)


def test_a_result_is_still_a_pair(files, no_indexer):
    hits, failures = segue.search("task1")
    assert (hits[0].id, failures) == (files[1].id, [])


def test_a_candidate_that_does_not_match_is_no_hit(files, workspace, no_indexer):
    ClaudeFile(workspace).turn("Superheronslike")
    accented = ClaudeFile(workspace).turn("Hérons")
    assert ids(segue.search("herons")) == {file.id for file in [*files[::2], accented]}


def test_a_person_gets_the_newest_matches_and_a_program_gets_the_best(files, workspace, no_indexer, capsys):
    best = ClaudeFile(workspace).turn("Herons")
    os.utime(best.path, (1_600_000_000,) * 2)

    assert main(["search", "herons", "--limit", "1"]) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("Task4")
    assert "Still indexing" in printed.err

    main(["search", "herons", "--limit", "1", "--json"])
    data = json.loads(capsys.readouterr().out)["data"]
    assert (data["hits"][0]["id"], data["indexing"]) == (best.id, True)
    answer = Tools(None).search("herons", limit=1)
    assert (answer["hits"][0].id, answer["indexing"]) == (best.id, True)


def test_a_quick_search_goes_on_until_it_has_enough_hits_that_pass_the_filters(files, workspace, no_indexer):
    for _ in range(4):
        ClaudeFile(workspace).turn("Superheronslike")
        ClaudeFile("/elsewhere").turn("Herons")
    found = segue.search("herons", cwd=workspace, limit=3, quick=True)
    assert (ids(found), found.indexing) == ({file.id for file in files[::2]}, True)


@pytest.mark.parametrize(
    ("query", "options", "count"),
    [("lynx", {}, 0), ("潮汐", {}, 1), ("herons", {"limit": 0}, 3), ("herons", {"wait": True}, 3)],
)
def test_some_searches_wait_for_the_whole_index(files, indexers, query, options, count):
    files[1].turn("今天的潮汐")
    found = segue.search(query, quick=True, **options)
    assert (len(found.hits), found.indexing, indexers, segue.index_state().pending) == (count, False, [], 0)


def test_too_many_candidates_for_memory_wait_too(files, indexers, monkeypatch):
    monkeypatch.setattr(provisional, "MAX_IN_MEMORY", files[0].path.stat().st_size * 2)
    found = segue.search("herons")
    assert (len(found.hits), found.indexing, indexers) == (3, False, [])


def test_if_the_indexer_cannot_start_the_search_builds_the_index(files, indexers, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(background, "start_detached", refuse)
    found = segue.search("herons")
    assert (len(found.hits), found.indexing, segue.index_state().pending) == (3, False, 0)


def test_if_the_index_cannot_be_written_no_indexer_starts(files, indexers):
    database.folder().parent.mkdir(parents=True)
    database.folder().write_text("in the way")
    found = segue.search("herons")
    assert (len(found.hits), found.indexing, indexers) == (3, False, [])


def test_what_is_on_disk_counts_unless_it_has_changed(files, workspace, no_indexer, indexed_here):
    segue.index_state(wait=True)
    indexed_here.clear()
    files[0].path.write_bytes(files[0].path.read_bytes().replace(b"Herons", b"Masked"))
    files[2].path.unlink()
    new = ClaudeFile(workspace).turn("Herons")
    found = segue.search("herons")
    assert (ids(found), found.indexing, indexed_here) == ({files[4].id, new.id}, True, [new.id])


def test_a_search_needs_neither_the_writer_s_lock_nor_its_shard(files, indexers, monkeypatch):
    monkeypatch.setattr(database, "BRIEF_SECONDS", 0)
    segue.index_state(wait=True)
    (path,) = database.folder().glob("text-*.db")
    with locks.locked(database.writer_lock(), 1, BUSY), closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        found = segue.search("herons")
    assert (len(found.hits), found.indexing, indexers) == (3, True, [])


def test_the_picker_shows_results_before_the_index_is_finished(files, indexers, indexed_here):
    browser = Browser()
    early = browser.items("herons", None, None, lambda: False)
    assert [item.is_provisional for item in early] == [True] * 3

    browser.prepare(lambda *_: None)
    final = browser.items("otters", None, None, lambda: False)
    assert [item.is_provisional for item in final] == [False] * 3
    assert (len(indexers), len(indexed_here)) == (1, 3)


def test_the_end_of_a_conversation_keeps_an_index_warm_but_makes_none(files, workspace, indexers):
    payload = json.dumps({"session_id": files[0].id, "cwd": str(workspace)}).encode()
    handle("claude", "SessionEnd", payload)
    assert (indexers, database.folder().exists()) == ([], False)

    segue.index_state(wait=True)
    files[0].turn("Voles")
    handle("claude", "SessionEnd", payload)
    (indexer,) = indexers
    assert (indexer.wait(120), segue.index_state().pending) == (0, 0)


def test_a_quick_search_finds_an_accented_word_as_it_was_typed(files, workspace, no_indexer):
    accented = ClaudeFile(workspace).turn("Hérons", "Yes")
    found = segue.search("hérons", quick=True)
    assert found.indexing
    assert accented.id in ids(found)
