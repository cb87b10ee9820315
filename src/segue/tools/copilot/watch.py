"""Watch Copilot CLI's screen for a usage limit."""

import os
from collections.abc import Sequence
from pathlib import Path

from segue.core.process_tree import open_files
from segue.tools.copilot.store import CONVERSATIONS
from segue.tools.store import Ref
from segue.tools.watch import Watch


class CopilotWatch(Watch):
    """Follows the conversations that Copilot CLI has marked as in use. An error is stored only after the last retry."""

    def open_conversations(self, pids: Sequence[int]) -> list[Ref]:
        """Return the conversations in whose folders the process holds an `inuse.<pid>` file open."""
        for pid in pids:
            marks = [Path(path) for path in open_files(pid) if os.path.basename(path).startswith(f"inuse.{pid}.")]
            ids = [mark.parent.name for mark in marks if mark.parent.parent.name == CONVERSATIONS]
            if ids:
                return self.refs_of(ids)
        return []


WATCH = CopilotWatch
