"""Which conversations have begun in a working copy, and whether they ended. No hook fires on a kill."""

import sqlite3
import time
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple

from segue.core import records
from segue.core.processes import is_gone, is_running
from segue.core.workcopy import WorkCopy, state_file

VERSION = 1
SCHEMA = """CREATE TABLE agents (
    tool, id, process, began_at, has_ended DEFAULT 0, is_briefed DEFAULT 0, is_settled DEFAULT 0, PRIMARY KEY (tool, id)
)"""
KEEP_DAYS = 14

Flag = Literal["has_ended", "is_briefed", "is_settled"]


class Agent(NamedTuple):
    """A conversation that began in this working copy.

    It `is_briefed` once it has been told of unfinished conversations. It `is_settled` once a later agent has been
    told of it, or has seen that there is nothing to tell.
    """

    tool: str
    id: str
    process: str | None
    began_at: float
    has_ended: bool
    is_briefed: bool
    is_settled: bool

    def is_running(self) -> bool:
        """Say whether the conversation is still open in its tool."""
        return not self.has_ended and is_running(self.process)

    def was_killed(self) -> bool:
        """Say whether the tool's process is gone although the conversation never ended."""
        return not self.has_ended and is_gone(self.process)


class Presence:
    """The record of the conversations in one working copy."""

    def __init__(self, workcopy: WorkCopy) -> None:
        self._root = workcopy.root

    def agents(self) -> list[Agent]:
        """Return the recorded conversations, newest first."""
        with self._opened() as database:
            return [Agent(*row) for row in database.execute("SELECT * FROM agents ORDER BY began_at DESC")]

    def begin(self, tool: str, conversation_id: str, process: str | None) -> None:
        """Record that a conversation is active, at its start and at each prompt.

        It is briefed again if it is in a new process, or had ended. It is no longer settled, as it has moved on.
        """
        now = time.time()
        with self._opened(write=True) as database:
            database.execute("DELETE FROM agents WHERE began_at < ?", (now - KEEP_DAYS * 86_400,))
            database.execute(
                """INSERT INTO agents (tool, id, process, began_at) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET
                is_briefed = is_briefed AND process IS excluded.process AND NOT has_ended,
                process = excluded.process, began_at = excluded.began_at, has_ended = 0, is_settled = 0""",
                (tool, conversation_id, process, now),
            )

    def mark(self, tool: str, conversation_id: str, flag: Flag) -> bool:
        """Set one of an agent's flags. Returns False if it was set already, so of racing callers only one gets True."""
        assert flag in Agent._fields
        with self._opened(write=True) as database:
            row = (tool, conversation_id, time.time())
            database.execute("INSERT OR IGNORE INTO agents (tool, id, began_at) VALUES (?, ?, ?)", row)
            change = f"UPDATE agents SET {flag} = 1 WHERE tool = ? AND id = ? AND NOT {flag}"
            return database.execute(change, (tool, conversation_id)).rowcount > 0

    def _opened(self, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        return records.opened(state_file(self._root, "agents.db", create=write), SCHEMA, VERSION, write)
