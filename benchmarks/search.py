"""Listing and searching a corpus, beside fast-resume, session-migrate and ripgrep.

Usage: search HOME [WORD ...]. HOME holds the stores, and is only read.
The first word should be rare, and the second common.
"""

import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.made_up import Claude, Codex, append, grown
from benchmarks.measure import PEERS, SEGUE, environment, in_turns, measure, report

FIRST_RUNS = 3
LATER_RUNS = 41


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def stop_background_indexer(cache):
    """End the indexer that a first search left at work on `cache`, and its workers, so that they slow no other turn."""

    def uses_cache(process):
        return (process.info["environ"] or {}).get("XDG_CACHE_HOME") == cache

    while processes := list(filter(uses_cache, psutil.process_iter(["environ"]))):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.1)


class Program:
    """A command that reads the stores in `home`, and keeps its own files in `folder`."""

    def __init__(self, home, folder, *command):
        self.folder = folder
        self.command = command
        self.env = environment(home, folder)

    def later(self, *arguments):
        """Return a measurement of a run that finds the index of an earlier run."""
        return lambda: measure(*self.command, *arguments, env=self.env)

    def first(self, *arguments):
        """Return a measurement of a run that finds no index."""

        def run():
            shutil.rmtree(self.folder, ignore_errors=True)
            cost = measure(*self.command, *arguments, env=self.env, watch_children=True)
            stop_background_indexer(self.env["XDG_CACHE_HOME"])
            return cost

        return run


def compare(runs, own, peers):
    """Measure all of `own` and `peers` in turns, and report each of the first against each of the second."""
    costs = in_turns(runs, *own.values(), *peers.values())
    for work, cost in zip(own, costs, strict=False):
        for peer, peer_cost in zip(peers, costs[len(own) :], strict=True):
            report(work, cost, peer, peer_cost)


def corpus(home, words, scratch):
    segue = Program(home, scratch / "segue", SEGUE)
    fast = Program(home, scratch / "fast", PEERS / "fr", "--list")
    migrate = Program(home, scratch / "migrate", PEERS / "session-migrate", "catalog")
    ripgrep_path = shutil.which("rg") or PEERS / "rg"
    ripgrep = Program(home, scratch / "rg", ripgrep_path, "--files-with-matches", "--hidden", "--ignore-case")
    ripgrep.later("--count", ".", home)()  # reads every file, so that the corpus is in memory for all

    compare(1, {"first list": segue.first("list")}, {"session-migrate": migrate.first("refresh")})
    compare(FIRST_RUNS, {"first list": segue.first("list")}, {"fast-resume": fast.first()})
    first_searches = {f"first search for {word}": segue.first("search", word) for word in words}
    first_searches[f"first search for {words[0]}, with --json"] = segue.first("search", words[0], "--json")
    first_searches["building the whole index"] = segue.first("index", "--wait")  # last, since it leaves the index
    compare(FIRST_RUNS, first_searches, {"fast-resume": fast.first(words[0])})

    compare(LATER_RUNS, {"later list": segue.later("list")}, {"fast-resume": fast.later()})
    for word in words:
        peers = {"fast-resume": fast.later(word), "ripgrep": ripgrep.later(word, home)}
        compare(LATER_RUNS, {f"later search for {word}": segue.later("search", word)}, peers)
    index, whole = size_of(segue.folder), size_of(home)
    print(f"index {index / 1e6:.0f} MB for a corpus of {whole / 1e6:.0f} MB: {index / whole:.1%}")


def one_more_turn(kind, scratch):
    home = scratch / kind.__name__
    conversation, env = grown(kind(home, scratch), 100_000_000), environment(home, home)
    measure(SEGUE, "index", "--wait", env=env)

    def search():
        append(conversation, conversation.turn("A zebra"))
        return measure(SEGUE, "search", "zebra", env=env)

    report(f"search after a turn is added to 100 MB ({kind.__name__})", *in_turns(5, search))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        corpus(Path(sys.argv[1]), sys.argv[2:] or ["err77tail", "import"], Path(folder))
        for kind in (Claude, Codex):
            one_more_turn(kind, Path(folder))
