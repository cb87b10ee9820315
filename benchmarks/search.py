"""Listing and searching a corpus, beside fast-resume, session-migrate and ripgrep.

Usage: search HOME [WORD ...]. HOME holds the stores, and is only read.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.made_up import Claude, Codex, append, grown
from benchmarks.measure import PEERS, SEGUE, environment, in_turns, measure, report


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def corpus(home, words, scratch):
    def program(name, *command):
        env = environment(home, scratch / name)

        def run(*arguments, first=False):
            if first:
                shutil.rmtree(scratch / name, ignore_errors=True)
            return measure(*command, *arguments, env=env, watch_children=first)

        return run

    segue, fast = program("segue", SEGUE), program("fast", PEERS / "fr", "--list")
    migrate = program("migrate", PEERS / "session-migrate", "catalog")
    ripgrep = program("rg", shutil.which("rg") or "rg", "--files-with-matches", "--hidden", "--ignore-case")
    ripgrep(".", home)  # so that the corpus is in memory for all

    def compare(work, runs, own, **peers):
        cost, *others = in_turns(runs, own, *peers.values())
        for name, other in zip(peers, others, strict=True):
            report(work, cost, name.replace("_", "-"), other)

    compare("first list", 3, lambda: segue("list", first=True), fast_resume=lambda: fast(first=True))
    compare("first list", 1, lambda: segue("list", first=True), session_migrate=lambda: migrate("refresh", first=True))
    first = {"fast_resume": lambda: fast(words[0], first=True)}
    compare("first search", 3, lambda: segue("search", words[0], first=True), **first)
    compare("later list", 41, lambda: segue("list"), fast_resume=fast)
    for word in words:
        peers = {"fast_resume": lambda word=word: fast(word), "ripgrep": lambda word=word: ripgrep(word, home)}
        compare(f"later search for {word}", 41, lambda word=word: segue("search", word), **peers)
    index, whole = size_of(scratch / "segue"), size_of(home)
    print(f"index {index / 1e6:.0f} MB for a corpus of {whole / 1e6:.0f} MB: {index / whole:.1%}")


def one_more_turn(kind, scratch):
    home = scratch / kind.__name__
    conversation, env = grown(kind(home, scratch), 100_000_000), environment(home, home)
    measure(SEGUE, "search", "zebra", env=env)

    def search():
        append(conversation, conversation.turn("A zebra"))
        return measure(SEGUE, "search", "zebra", env=env)

    report(f"search after a turn is added to 100 MB ({kind.__name__})", *in_turns(5, search))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        corpus(Path(sys.argv[1]), sys.argv[2:] or ["err77tail", "import"], Path(folder))
        for kind in (Claude, Codex):
            one_more_turn(kind, Path(folder))
