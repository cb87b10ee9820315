"""Watch a tool whose files do not say which conversation a process has open, by asking Segue's installed hooks.

The watch names a folder in the agent's environment. Each hook then leaves `<agent's pid>.json` there.
"""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from segue.core.coerce import as_text
from segue.core.processes import starter
from segue.tools.store import Ref
from segue.tools.watch import Additions, Watch, process_record
from segue.tools.wiring import WATCH_VARIABLE


class HookWatch(Watch, ABC):
    """Follows the conversation that the agent's hooks reported last."""

    @abstractmethod
    def has_hooks(self, workspace: str) -> bool:
        """Say whether the tool will run Segue's hooks in this workspace."""

    def prepare(self, flags: Sequence[str], workspace: str) -> Additions:
        """Name the folder for the hooks' reports."""
        if not self.has_hooks(workspace):
            return Additions(blind_because=f"that needs the hooks from `segue install {self.tool.name} --apply`")
        return Additions(variables=[(WATCH_VARIABLE, str(self.scratch))])

    def open_conversations(self, pids: Sequence[int]) -> list[Ref]:
        """Return the conversation on screen."""
        record = process_record(self.scratch, pids)
        return self.refs_of([as_text(record.get("id"))])


def report_open(conversation_id: str) -> None:
    """Tell the watch, from a hook, which conversation the agent has open. Does nothing if the watch has ended."""
    folder = Path(os.environ[WATCH_VARIABLE])
    agent_pid = (starter() or "").partition("@")[0]
    if agent_pid and folder.is_dir():
        (folder / f"{agent_pid}.json").write_text(json.dumps({"id": conversation_id}), encoding="utf-8")
