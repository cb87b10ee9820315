"""Measure redaction: start-up, recall, false positives, throughput, and growth on hostile input.

scripts/sandbox python -m benchmarks.redaction [--verbose]
"""

import argparse
import statistics
import subprocess
import sys
import sysconfig
import time
from collections import Counter
from pathlib import Path

from segue.conversation.secrets import Redactor
from tests.conversation.planted import planted

START_UP = """
import argparse, contextlib, time, typing, segue.conversation, segue.core.errors  # a command has loaded these already
topics = "token", "key", "auth", "URL", "tab"
lines = [f"Fix the {topic} handling in module {n}" for n in range(10) for topic in topics]
start = time.process_time()
from segue.conversation.secrets import Redactor
redactor = Redactor({"SERVICE_TOKEN": "0123456789abcdef"})
for line in lines:
    redactor.text(line)
print(time.process_time() - start)
"""
BEGIN, END = (f"-----{edge} PRIVATE KEY-----" for edge in ("BEGIN", "END"))
# Each is repeated, after each lead: many starts of a match that never ends, and one start with an endless tail.
HOSTILE = (
    *("a", "aB3", " ", "\\", '"', "\\n", "key", "token=", "token ", 'password="', "password=\\'", "password=a1,"),
    *("password=$", "password: a.", "sk-", "eyJ", "-eyJ", "SG.", "ghp_", f"AKIA{'B2' * 8} ", "://", "://a:", "://a:@"),
    *("@", "a@a.", "/home/", "C:\\Users\\", "cookie=", "cookie:a=b;", "Bearer ", "mysql -p", "curl -u ", "curl -b a="),
    *(BEGIN, END, "\x1b[", "\x1b[0m", "<REDACTED:", "<REDACTED:x>", "https://hooks.slack.com/a"),
    *("IDENTIFIED BY '", "Private-Lines: 1\n", "password:\n", "password,type=a", "password --a ", "dp.st."),
    *(":a@tcp(", "echo --with-token ", "123456:AA", "1//0", f"AC{'b2' * 16} ", f"{'b2' * 16}-{'b2' * 4}-"),
)
LEADS = ("", "password=", 'token="', "Cookie: a=", "Authorization: ", "sk-", "eyJ", "x://a:", "/home/", BEGIN)


def seconds(*texts: str, personal: bool = True) -> float:
    redactor = Redactor(personal=personal)
    start = time.process_time()
    for text in texts:
        redactor.text(text)
    return time.process_time() - start


def start_up() -> None:
    runs = [float(subprocess.check_output([sys.executable, "-c", START_UP])) for _ in range(15)]
    print(f"import and 50 short lines: {statistics.median(runs) * 1000:.1f} ms")


def recall(verbose: bool) -> None:
    total, caught = Counter(), Counter()
    for seed in range(1000, 1100):  # not the seeds of the tests
        for case in planted(seed):
            redacted = Redactor().text(case.text)
            total[case.group] += 1
            caught[case.group] += not case.survives_in(redacted)
            if verbose and case.survives_in(redacted):
                print(f"  missed {redacted!r}")
    for group in total:
        print(f"recall, {group}: {caught[group]:,} of {total[group]:,} ({caught[group] / total[group]:.2%})")


def standard_library() -> dict[Path, str]:
    root = Path(sysconfig.get_path("stdlib"))
    paths = (path.relative_to(root) for path in sorted(root.rglob("*.py")) if "site-packages" not in path.parts)
    return {path: (root / path).read_text("utf-8", "replace") for path in paths}


def false_positives(sources: dict[Path, str], verbose: bool) -> None:
    lines, found = Counter(), Counter()
    for path, source in sources.items():
        # The tests hold made-up passwords, which ought to match.
        group = "its tests" if {"test", "tests", "idle_test"}.intersection(path.parts) else "standard library"
        redactor = Redactor()
        redacted = redactor.text(source)
        lines[group] += source.count("\n")
        found[group] += redactor.found.total()
        if verbose and redactor.found:
            kept = set(redacted.splitlines())
            print(*(f"  {path}: {line.strip()[:150]}" for line in source.splitlines() if line not in kept), sep="\n")
    for group in lines:
        print(f"matches in {group}: {found[group]} in {lines[group]:,} lines")


def throughput(sources: dict[Path, str]) -> None:
    files = list(sources.values())
    pieces = [text[at : at + 1000] for text in files for at in range(0, len(text), 1000)]
    megabytes = sum(len(text.encode()) for text in files) / 1e6
    for label, texts, personal in (("files", files, False), ("files", files, True), ("1 KB pieces", pieces, True)):
        best = min(seconds(*texts, personal=personal) for _ in range(3))
        print(f"throughput, {label}, {personal=}: {megabytes / best:.0f} MB/s")


def growth(verbose: bool) -> None:
    small, large = 10_000, 80_000
    rows = []
    for lead in LEADS:
        for unit in HOSTILE:
            texts = [lead + unit * (size // len(unit)) for size in (small, large)]
            short, long = (min(seconds(text) for _ in range(2)) for text in texts)
            rows.append((long / short, large / long / 1e6, lead + unit))
    if verbose:
        print(*sorted(rows)[-8:], *sorted(rows, key=lambda row: row[1])[:8], sep="\n")
    print(f"{len(rows)} hostile inputs, 8 times the size: at worst {max(rows)[0]:.1f} times the time (quadratic is 64)")
    print(f"slowest hostile input: {min(row[1] for row in rows):.2f} MB/s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verbose", action="store_true", help="print each miss and each match")
    verbose = parser.parse_args().verbose
    start_up()
    recall(verbose)
    sources = standard_library()
    false_positives(sources, verbose)
    throughput(sources)
    growth(verbose)
