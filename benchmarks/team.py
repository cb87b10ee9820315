"""The team index, beside `git grep` in a clone of the same archive. Usage: team [CONVERSATIONS]

The archive is published at a tenth of its size and then whole, which shows what grows with it.
"""

import random
import re
import subprocess
import sys
import tempfile
import uuid
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path

import msgspec

from benchmarks.made_up import CODE
from benchmarks.measure import ROOT, SEGUE, Cost, environment, in_turns, report
from segue.conversation.model import Message, Text
from segue.history.archive.entry import Header
from tests.rig.postgres import running_server

CONVERSATIONS = 100_000
RARE_WORD = "xylograph"
RARE_COUNT = 5  # conversations in the first tenth that have the rare word
COMMON_WORD = "the"
RUNS = 7

WORD_COUNTS = Counter(re.findall(r"[a-z]{2,}", CODE))
WORDS = list(WORD_COUNTS)
CUMULATIVE_COUNTS = list(accumulate(WORD_COUNTS.values()))


def measure(*command, env):
    """Measure from a small process, because a child's peak memory starts at the size of its parent."""
    script = "import os, sys; from benchmarks.measure import measure; print(*measure(*sys.argv[1:], env=os.environ))"
    figures = subprocess.check_output([sys.executable, "-c", script, *command], env=env, cwd=ROOT)
    return Cost(*map(float, figures.split()))


def conversation_id(number):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(number)))


def entry(number):
    """Make up a conversation of two turns and 120 words, which are as frequent as in Python's own source."""
    rng = random.Random(number)
    lines = [" ".join(rng.choices(WORDS, cum_weights=CUMULATIVE_COUNTS, k=length)) for length in (15, 45, 15, 45)]
    if number < RARE_COUNT:
        lines[-1] += f" {RARE_WORD}"
    time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
    header = Header(
        tool="claude",
        id=conversation_id(number),
        title=lines[0][:60],
        author=f"developer-{number % 200}",
        repository=f"example.com/team/project-{number % 50}",
        started_at=time,
        updated_at=time,
    )
    roles = ("user", "assistant") * 2
    messages = [Message(role=role, parts=[Text(line)], at=time) for role, line in zip(roles, lines, strict=True)]
    path = f"conversations/project-{number % 50}/{header.author}/claude_{header.id}.jsonl"
    return path, b"".join(msgspec.json.encode(line) + b"\n" for line in [header, *messages])


def add_entries(remote, numbers):
    """Commit these conversations to the remote."""
    with subprocess.Popen(["git", "-C", remote, "fast-import", "--quiet"], stdin=subprocess.PIPE) as git:
        git.stdin.write(b"commit refs/heads/main\ncommitter Benchmark <> 0 +0000\ndata 0\n")
        if numbers.start:
            git.stdin.write(b"from refs/heads/main^0\n")
        for number in numbers:
            path, data = entry(number)
            git.stdin.write(f"M 100644 inline {path}\ndata {len(data)}\n".encode() + data)


def measure_reader(remote, env):
    def search(*words):
        return lambda: measure(SEGUE, "search", "--team", *words, env=env)

    def grep():
        return measure("git", "-C", remote, "grep", "--files-with-matches", "-iw", RARE_WORD, "main", env=env)

    answer = subprocess.check_output([SEGUE, "search", "--team", RARE_WORD, "--json"], env=env)
    assert len(msgspec.json.decode(answer)["data"]["hits"]) == RARE_COUNT
    rare, peer, mixed, common = in_turns(
        RUNS, search(RARE_WORD), grep, search(RARE_WORD, COMMON_WORD), search(COMMON_WORD)
    )
    report("  search --team, a rare word", rare, "git grep", peer)
    report("  search --team, a rare word and a common word", mixed)
    report("  search --team, a word in nearly every conversation", common)


def main(total):
    with tempfile.TemporaryDirectory() as name, running_server(Path(name, "postgres")) as server:
        folder = Path(name)
        remote = folder / "remote.git"
        subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", remote], check=True)
        database = server.new_database()
        team = {"SEGUE_TEAM_INDEX": server.address(database)}
        publisher = environment(folder / "publisher", folder / "publisher") | team
        reader = environment(folder / "reader", folder / "reader") | team
        measure(SEGUE, "archive", "init", remote, env=publisher)

        for numbers in (range(total // 10), range(total // 10, total)):
            add_entries(remote, numbers)
            print(f"{numbers.stop:,} conversations")
            report(f"  publish {len(numbers):,} new entries", measure(SEGUE, "archive", "publish", env=publisher))
            report("  publish with nothing new", measure(SEGUE, "archive", "publish", env=publisher))
            measure_reader(remote, reader)
            report("  show, which fetches one entry", measure(SEGUE, "show", conversation_id(numbers[-1]), env=reader))
            [(size,)] = server.execute(database, "SELECT pg_size_pretty(pg_database_size(current_database()))")
            print(f"  The database takes {size}.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else CONVERSATIONS)
