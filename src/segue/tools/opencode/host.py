"""OpenCode as a running program: the variables that it sets, and how it resumes a conversation."""

import sqlite3

from segue.core.sqlite import read_only
from segue.tools.host import Host
from segue.tools.store import Ref


class OpenCodeHost(Host):
    """Recognises OpenCode as the caller, and resumes its conversations."""

    id_variable = "OPENCODE_SESSION_ID"  # version 2 only
    marker = "OPENCODE"
    other_variables = ("OPENCODE_PID", "AGENT", "AI_AGENT")

    def resume_arguments(self, ref: Ref) -> list[str]:
        """Return the arguments that resume the conversation."""
        return ["--session", ref.id]

    def is_running(self, ref: Ref) -> bool:
        """Say whether version 2 has marked a turn as under way.

        A kill leaves the mark. That still counts, because OpenCode's next service resumes the turn.
        """
        query = "SELECT 1 FROM session_v2 WHERE id = ? AND time_suspended IS NOT NULL"
        try:
            with read_only(ref.path) as database:
                return bool(database.execute(query, (ref.id,)).fetchone())
        except (OSError, sqlite3.Error):
            return False


HOST = OpenCodeHost
