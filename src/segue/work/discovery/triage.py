"""Store the findings that agents reported, and the user's decisions on any finding. All worktrees share them."""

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
    """Return the findings that agents have reported, by id."""
    with _open(workcopy) as database:
        findings = [Finding(*row) for row in database.execute("SELECT * FROM reported")]
    return {finding.id: finding for finding in findings}


def remember(workcopy: WorkCopy, findings: Iterable[Finding]) -> None:
    """Save an agent's findings. Only the newest `MAX_REPORTED` are kept."""
    insert = "REPLACE INTO reported VALUES (:id, :probe, :severity, :file, :line, :title, :detail)"
    newest = f"SELECT rowid FROM reported ORDER BY rowid DESC LIMIT {MAX_REPORTED}"
    with _open(workcopy, write=True) as database:
        database.executemany(insert, [finding._asdict() for finding in findings])
        database.execute(f"DELETE FROM reported WHERE rowid NOT IN ({newest})")


def with_decisions(workcopy: WorkCopy, findings: Iterable[Finding]) -> list[Finding]:
    """Return `findings`, each with the state and issue that were saved for it, if any."""
    decisions = {}
    with _open(workcopy) as database:
        for id, state, issue, url in database.execute("SELECT * FROM decisions"):
            decisions[id] = {"state": state, "issue": issue, "url": url}
    return [finding._replace(**decisions.get(finding.id, {})) for finding in findings]


def decide(workcopy: WorkCopy, findings: Iterable[Finding]) -> None:
    """Save the state and issue of each finding."""
    insert = "REPLACE INTO decisions VALUES (:id, :state, :issue, :url)"
    with _open(workcopy, write=True) as database:
        database.executemany(insert, [finding._asdict() for finding in findings])


def _open(workcopy: WorkCopy, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
    return records.shared(workcopy, "findings.db", SCHEMA, VERSION, write)
