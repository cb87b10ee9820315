"""OpenCode as a running program: the variables that it sets, and how it resumes a conversation."""

import sqlite3
from functools import cached_property
from typing import ClassVar

from segue.core.sqlite import read_only
from segue.tools.host import Host
from segue.tools.store import Ref


class OpenCodeHost(Host):
    """Recognises OpenCode as the caller, and resumes its conversations."""

    id_variable = "OPENCODE_SESSION_ID"  # version 2 only
    marker = "OPENCODE"
    other_variables: ClassVar[tuple[str, ...]] = ("OPENCODE_PID", "AGENT", "AI_AGENT")
    plan_flags = ("--agent", "plan")
    prompt_flag = "--prompt"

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

    def takes_prompt_on_resume(self) -> bool:
        """Say whether the program is version 2. Version 1 ignores the prompt when it resumes."""
        return not self._is_version_1

    def plan_arguments(self) -> list[str]:
        """Return the arguments that choose the plan agent. Only version 1 has a flag for that."""
        return super().plan_arguments() if self._is_version_1 else []

    @cached_property
    def _is_version_1(self) -> bool:
        """Whether the program on the PATH is version 1. A missing program counts as the newest version."""
        from segue.tools.opencode.program import Program
        from segue.tools.opencode.store import OpenCodeStore
        from segue.tools.registry import tool_named

        path = tool_named(self.store.tool).program_path()
        assert isinstance(self.store, OpenCodeStore)
        if not path:
            return not self.store.product.has_version_2
        return Program(path, self.store).is_version_1


HOST = OpenCodeHost
