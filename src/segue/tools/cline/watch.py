"""Watch Cline's screen for a usage limit."""

import os
from collections.abc import Sequence
from pathlib import Path

from segue.tools.hook_watch import HookWatch
from segue.tools.watch import Additions

BACKEND_VARIABLE = "CLINE_SESSION_BACKEND_MODE"


class ClineWatch(HookWatch):
    """Follows the conversation that the hooks report. An error is stored only after the last retry."""

    conversation_flags = ("--id",)

    @staticmethod
    def is_shared_daemon(command: list[str]) -> bool:
        """Say whether a command line is that of Cline's hub."""
        return "--cline-hub-daemon" in command

    def has_hooks(self, workspace: str) -> bool:
        """Say whether the user or the project has Segue's hook for the start of a turn."""
        for folder in (self.tool.store.root, Path(workspace, ".cline")):
            for script in folder.glob("hooks/TaskStart.*"):
                if os.access(script, os.R_OK) and b" hook cline " in script.read_bytes():
                    return True
        return False

    def prepare(self, flags: Sequence[str], workspace: str) -> Additions:
        """Keep the conversation in the agent's own process. Cline's hub would run the hooks for every terminal."""
        additions = super().prepare(flags, workspace)
        if additions.blind_because:
            return additions
        if os.environ.get(BACKEND_VARIABLE, "local") != "local":
            return Additions(blind_because=f"{BACKEND_VARIABLE} is not `local`")
        return Additions(variables=[*additions.variables, (BACKEND_VARIABLE, "local")])


WATCH = ClineWatch
