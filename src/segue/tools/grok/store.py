"""Find Grok Build's conversations."""

import os
from collections.abc import Iterator
from pathlib import Path

from segue.tools.store import Ref, Store, entries, with_title_stamp

CONVERSATIONS = "sessions"
UPDATES_FILE = "updates.jsonl"
SUMMARY_FILE = "summary.json"


class GrokStore(Store):
    """Grok Build's folder, which is `~/.grok` by default."""

    variable = "GROK_HOME"

    def default_root(self) -> Path:
        """Return `~/.grok`."""
        return Path.home() / ".grok"

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield each conversation that has a file of updates."""
        for workspace_folder in entries(self.root / CONVERSATIONS, problems):
            for folder in entries(workspace_folder, problems):
                path = os.path.join(folder.path, UPDATES_FILE)
                try:
                    yield self.file_ref(folder.name, path, os.stat(path))
                except (FileNotFoundError, NotADirectoryError):
                    continue
                except OSError as error:
                    problems.append(f"{error.strerror}: {path}")

    def file_ref(self, conversation_id: str, path: str, stat: os.stat_result) -> Ref:
        """Make a reference whose stamp also changes with the summary, since a new title changes only that file."""
        ref = super().file_ref(conversation_id, path, stat)
        return with_title_stamp(ref, os.path.join(os.path.dirname(path), SUMMARY_FILE))


STORE = GrokStore
