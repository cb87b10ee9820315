"""What is remembered of findings: an agent's own, and what the user decided. All worktrees share it."""

import sqlite3
from collections.abc import Iterable
from contextlib import AbstractContextManager

from segue.core import records
from segue.core.workcopy import WorkCopy
from segue.work.discovery.findings import Finding

VERSION = 1
SCHEMA = """
CREATE TABLE reported (id PRIMARY KEY, probe, severity, file, line, title, detail);
CREATE TABLE decisions (id PRIMARY KEY, state, issue, url)
"""
MAX_REPORTED = 2000


def reported(workcopy: WorkCopy) -> dict[str, Finding]:
    with _opened(workcopy) as database:
        return {row[0]: Finding(*row) for row in database.execute("SELECT * FROM reported")}


def remember(workcopy: WorkCopy, findings: Iterable[Finding]) -> None:
    with _opened(workcopy, write=True) as database:
        database.executemany("REPLACE INTO reported VALUES (?, ?, ?, ?, ?, ?, ?)", [each[:7] for each in findings])
        newest = f"SELECT rowid FROM reported ORDER BY rowid DESC LIMIT {MAX_REPORTED}"
        database.execute(f"DELETE FROM reported WHERE rowid NOT IN ({newest})")


def with_decisions(workcopy: WorkCopy, findings: Iterable[Finding]) -> list[Finding]:
    with _opened(workcopy) as database:
        decided = {id: rest for id, *rest in database.execute("SELECT * FROM decisions")}
    return [Finding._make([*each[:7], *decided[each.id]]) if each.id in decided else each for each in findings]


def decide(workcopy: WorkCopy, findings: Iterable[Finding]) -> None:
    with _opened(workcopy, write=True) as database:
        rows = [(each.id, each.state, each.issue, each.url) for each in findings]
        database.executemany("REPLACE INTO decisions VALUES (?, ?, ?, ?)", rows)


def _opened(workcopy: WorkCopy, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
    return records.shared(workcopy, "findings.db", SCHEMA, VERSION, write)
