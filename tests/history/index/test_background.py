"""Whatever happens to the background indexer, every later search is right."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import segue
from segue.history.index import background, database
from segue.history.index.shard import Shard
from segue.history.live_search import Browser
from tests.support import ClaudeFile, run_json

# The real indexer, except that it commits after every conversation, and pauses where the test asks.
# It says "paused", and goes on when its input is closed.
PAUSING_INDEXER = """
import itertools, runpy, sys
from segue.history.index import building, indexer, shard

place, occurrence, workers = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
calls = itertools.count(1)

def pausing(function):
    def call(*arguments):
        if next(calls) == occurrence:
            print("paused", flush=True)
            sys.stdin.read()
        return function(*arguments)
    return call

indexer.UNCOMMITTED = 0
shard.UNSPILLED_PAGES = 1
building.shard_count = lambda jobs: workers
if place == "done":
    run_workers = building.run_workers
    building.run_workers = lambda shares, done: run_workers(shares, pausing(done))
else:
    setattr(shard.Shard, place, pausing(getattr(shard.Shard, place)))
runpy.run_module("segue.history.index.background", run_name="__main__")
"""
COUNT = 8


@pytest.fixture
def files(workspace):
    return [ClaudeFile(workspace).turn(f"Task{number}", "Herons").shell("ls", "otters") for number in range(COUNT)]


@pytest.fixture
def paused_indexer():
    """Return a function that starts an indexer, and returns it once it has paused."""
    started = []

    def start(place, occurrence, workers=1):
        command = [sys.executable, "-c", PAUSING_INDEXER, place, str(occurrence), str(workers)]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        started.append(process)
        assert process.stdout.readline() == b"paused\n"
        return process

    yield start
    for process in started:
        with process, suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def ids(query, **options):
    return sorted(hit.id for hit in segue.search(query, **options).hits)


def assert_every_search_is_right(files):
    """Check the answers before and after the index is finished, and compare the finished index with a fresh index."""
    everything = sorted(file.id for file in files)
    assert ids("herons otters") == everything
    assert segue.index_state(wait=True).pending == 0
    assert ids("herons otters") == everything
    resumed = {(hit.id, hit.snippet, hit.message) for hit in segue.search("task* otters").hits}
    segue.index_state(rebuild=True)
    assert resumed == {(hit.id, hit.snippet, hit.message) for hit in segue.search("task* otters").hits}


@pytest.mark.parametrize(
    ("place", "occurrence", "workers"),
    [("__init__", 1, 1), ("add", 2, 1), ("add", 11, 1), ("note", 4, 1), ("commit", 5, 1), ("done", 1, 2)],
)
def test_a_kill_loses_nothing(files, paused_indexer, no_indexer, place, occurrence, workers):
    indexer = paused_indexer(place, occurrence, workers)
    indexer.kill()  # its workers, if any, live on for a moment
    indexer.wait()
    assert_every_search_is_right(files)


def test_a_kill_while_changed_text_is_removed_brings_none_of_it_back(files, paused_indexer, no_indexer):
    files[0].turn("Swordfish")
    segue.index_state(wait=True)
    files[0].path.write_bytes(files[0].path.read_bytes().replace(b"Swordfish", b"Masked"))
    files[1].turn("Swordfish")
    indexer = paused_indexer("remove", 1)
    indexer.kill()
    indexer.wait()
    assert ids("swordfish") == ids("swordfish", wait=True) == [files[1].id]


def test_searches_are_right_while_the_indexer_is_at_work_and_the_stores_change(
    files, workspace, paused_indexer, indexers
):
    indexer = paused_indexer("note", 4)
    files.pop().path.unlink()
    files.append(ClaudeFile(workspace).turn("Task", "Herons and otters"))
    files[0].turn("Voles")
    found = segue.search("herons")
    assert ({hit.id for hit in found.hits}, found.indexing) == ({file.id for file in files}, True)
    assert (ids("voles"), indexers) == ([files[0].id], [])

    indexer.stdin.close()
    assert indexer.wait(120) == 0
    assert_every_search_is_right(files)


def test_the_indexer_gives_way_to_a_command_that_waits(files, paused_indexer):
    indexer = paused_indexer("note", 2)
    steps = []
    assert segue.index_state(wait=True, progress=lambda *step: steps.append(step)).pending == 0
    assert (indexer.wait(120), steps[-1]) == (-signal.SIGKILL, (COUNT - 1, COUNT - 1))


def test_the_picker_takes_over_for_a_query_that_needs_the_whole_index(files, paused_indexer, indexers):
    files[0].turn("潮汐")
    paused_indexer("note", 2)
    browser = Browser()
    with ThreadPoolExecutor() as pool:
        pool.submit(browser.prepare, lambda *_: None)
        (item,) = browser.items("潮汐", None, None, lambda: False)
    assert (item.about.id, item.is_provisional) == (files[0].id, False)


def test_the_indexer_stops_when_the_index_is_deleted(files, paused_indexer):
    indexer = paused_indexer("commit", 2)
    shutil.rmtree(database.folder())
    assert (indexer.wait(120), database.folder().exists()) == (-signal.SIGKILL, False)
    assert_every_search_is_right(files)


def test_of_several_indexers_only_one_works(files, paused_indexer):
    first = paused_indexer("note", 2)
    assert background.start() is None
    subprocess.run([sys.executable, "-m", background.__name__], capture_output=True)
    assert (first.poll(), segue.index_state().indexed) == (None, 1)
    first.stdin.close()
    assert run_json("index", "--wait")["indexed"] == COUNT


def test_a_conversation_that_is_in_two_shards_is_removed_from_one(files):
    segue.index_state(wait=True)
    shutil.copy(database.folder() / "text-0.db", database.folder() / "text-1.db")
    assert ids("task3") == [files[3].id]
    shards = [Shard(path) for path in database.folder().glob("text-*.db")]
    assert sorted(len(shard.stamps()) for shard in shards) == [0, COUNT]
