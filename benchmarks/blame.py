"""Measure how often `segue blame` names the right conversation, and how much longer it takes than `git blame`.

scripts/benchmark blame REPOSITORY

REPOSITORY is a clone of a project that uses Entire, such as github.com/entireio/git-sync. It is only read, and must
not be under /tmp. Its checkpoints hold the conversations, and its trailers say which of them made each commit.
Segue gets the conversations, and is told to ignore the trailers.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import segue
from benchmarks.measure import SEGUE, environment

BRANCH = "origin/entire/checkpoints/v1"
OPENING_RECORDS = 60  # a transcript says whose it is within this many
TIMED_LINES = range(900, 1400)
LINE_SAMPLE = 5  # every fifth file
RUNS = 5


def git(repository, *words):
    return subprocess.check_output(["git", "-C", repository, *words])


def place_in_home(transcript):
    """Return the id of a Claude Code or Codex transcript and its path in a home folder, or None for anything else."""
    try:
        records = [json.loads(line) for line in transcript.splitlines()[:OPENING_RECORDS] if line.strip()]
    except ValueError:
        return None
    for record in records:
        if {"sessionId", "cwd", "uuid"} <= record.keys():
            folder = "".join(letter if letter.isalnum() else "-" for letter in record["cwd"])
            return record["sessionId"], f".claude/projects/{folder}/{record['sessionId']}.jsonl"
    if records and records[0].get("type") == "session_meta":
        header = records[0]["payload"]
        day = header["timestamp"][:10].replace("-", "/")
        started = header["timestamp"][:19].replace(":", "-")
        return header["id"], f".codex/sessions/{day}/rollout-{started}-{header['id']}.jsonl"
    return None


def lay_out_home(repository, home):
    """Save the longest transcript of each conversation in `home`. Returns the conversations of each checkpoint."""
    rows = [row.split() for row in git(repository, "ls-tree", "-r", "-l", BRANCH).decode().splitlines()]
    transcripts = [row[2:] for row in rows if row[-1].endswith("/full.jsonl") and row[3].isdigit()]
    ids_by_blob = {}
    ids_by_checkpoint = defaultdict(set)
    for blob, _, path in sorted(transcripts, key=lambda row: int(row[1]), reverse=True):
        if blob not in ids_by_blob:
            transcript = git(repository, "cat-file", "blob", blob)
            conversation, place = place_in_home(transcript) or (None, None)
            is_new = conversation and conversation not in ids_by_blob.values()
            if is_new:
                (home / place).parent.mkdir(parents=True, exist_ok=True)
                (home / place).write_bytes(transcript)
            ids_by_blob[blob] = conversation
        if ids_by_blob[blob]:
            checkpoint = "".join(path.split("/")[:2])
            ids_by_checkpoint[checkpoint].add(ids_by_blob[blob])
    return ids_by_checkpoint


def right_answers(repository, ids_by_checkpoint):
    """Return the conversations of each commit that has any, newest commit first. Merges are left out."""
    form = "--format=%H %(trailers:key=Entire-Checkpoint,valueonly,separator=%x20)"
    answers = {}
    for row in git(repository, "log", "--no-merges", form).decode().splitlines():
        commit, *checkpoints = row.split()
        ids = {conversation for checkpoint in checkpoints for conversation in ids_by_checkpoint[checkpoint]}
        if ids:
            answers[commit] = ids
    return answers


def verdict(credit, right_ids):
    if credit is None:
        return "unknown"
    return "right" if credit.id in right_ids else "wrong"


def report_verdicts(label, verdicts):
    total = verdicts.total()
    answered = verdicts["right"] + verdicts["wrong"]
    counts = ", ".join(f"{verdicts[name]:,} {name}" for name in ("right", "wrong", "unknown"))
    shares = f"{verdicts['right'] / total:.1%} of all, {verdicts['right'] / (answered or 1):.1%} of answers"
    print(f"{label}: {total:,}. {counts}. Right: {shares}", flush=True)


def check_commits(repository, answers):
    verdicts = []
    for commit, right_ids in answers.items():
        conversations = segue.blame_commit(commit, cwd=repository, links=False).conversations
        verdicts.append(verdict(conversations[0] if conversations else None, right_ids))
    report_verdicts("Commits", Counter(verdicts))
    report_verdicts("Every second commit, which no rule was tuned on", Counter(verdicts[1::2]))


def check_lines(repository, answers, paths):
    verdicts = Counter()
    for path in paths:
        for run in segue.blame(path, cwd=repository, links=False).runs:
            if run.commit in answers:
                verdicts[verdict(run.conversation, answers[run.commit])] += run.end - run.start + 1
    report_verdicts(f"Lines of those commits, in {len(paths)} files", verdicts)


def line_counts(repository):
    """Return the number of lines in each tracked text file."""
    rows = git(repository, "grep", "-I", "-c", "").decode().splitlines()
    return {path: int(count) for path, _, count in (row.rpartition(":") for row in rows)}


def timed(command, repository):
    """Return the seconds that a command took on the clock, and in the CPU with its children."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    subprocess.run(command, cwd=repository, stdout=subprocess.DEVNULL, check=True)
    clock = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return clock, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare_times(repository, counts):
    for path, count in counts.items():
        commands = ([SEGUE, "blame", path], ["git", "blame", path])
        rounds = [[*timed(commands[0], repository), *timed(commands[1], repository)] for _ in range(RUNS)]
        clock, cpu, git_clock, git_cpu = map(statistics.median, zip(*rounds, strict=True))
        print(f"{path}, {count:,} lines: {cpu:.2f} s of CPU, git blame {git_cpu:.2f} s", end=". ")
        print(f"On the clock: {clock:.2f} s, git blame {git_clock:.2f} s", flush=True)


def time_first_call(repository, path):
    cache = Path(os.environ["XDG_CACHE_HOME"])
    shutil.rmtree(cache, ignore_errors=True)
    clock, cpu = timed([SEGUE, "blame", path], repository)
    megabytes = sum(file.stat().st_size for file in cache.rglob("*.db")) / 1e6
    print(f"First call: {cpu:.2f} s of CPU, {clock:.2f} s on the clock. The cache takes {megabytes:.1f} MB", flush=True)


def main():
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    repository = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        answers = right_answers(repository, lay_out_home(repository, home))
        sizes = [file.stat().st_size for file in home.rglob("*.jsonl")]
        print(f"{len(sizes)} conversations, {sum(sizes) / 1e6:.0f} MB", flush=True)
        os.environ.update(environment(home, Path(scratch)))

        counts = line_counts(repository)
        time_first_call(repository, next(iter(counts)))
        compare_times(repository, {path: count for path, count in counts.items() if count in TIMED_LINES})
        check_commits(repository, answers)
        check_lines(repository, answers, list(counts)[::LINE_SAMPLE])


if __name__ == "__main__":
    main()
