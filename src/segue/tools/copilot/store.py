"""Find Copilot CLI's conversations.

They are under `~/.copilot`:

    session-state/<id>/events.jsonl      the log
    session-state/<id>/workspace.yaml    the conversation's name and workspace
    session-state/<id>.jsonl             the log, as early versions stored it
"""

import os
from collections.abc import Iterator
from pathlib import Path

from segue.tools.store import Ref, Store, entries, with_title_stamp

CONVERSATIONS = "session-state"
EVENTS_FILE = "events.jsonl"
DETAILS_FILE = "workspace.yaml"


class CopilotStore(Store):
    """Lists Copilot CLI's conversations."""

    variable = "COPILOT_HOME"

    def default_root(self) -> Path:
        """Return `~/.copilot`."""
        return Path.home() / ".copilot"

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield each conversation once, even if it is stored in both layouts."""
        folder = str(self.root / CONVERSATIONS)
        ids = [entry.name.removesuffix(".jsonl") for entry in entries(folder, problems)]
        for conversation_id in dict.fromkeys(ids):
            try:
                ref = self._ref(conversation_id, os.path.join(folder, conversation_id))
            except OSError as error:
                problems.append(f"{error.strerror}: {error.filename}")
                continue
            if ref:
                yield ref

    def _ref(self, conversation_id: str, folder: str) -> Ref | None:
        """Find a conversation's log. Return None for a conversation that was opened and never used."""
        for path in (os.path.join(folder, EVENTS_FILE), f"{folder}.jsonl"):
            try:
                stat = os.stat(path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            ref = self.file_ref(conversation_id, path, stat)
            return with_title_stamp(ref, os.path.join(folder, DETAILS_FILE))
        return None


STORE = CopilotStore
