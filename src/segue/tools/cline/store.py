"""Find Cline's conversations.

They are under `~/.cline/data/sessions/<id>/`:

    <id>.json                   the manifest: title, workspace and status
    <id>.messages.json          every message
    <id>.compaction.json        what the model is sent in place of the first messages
    <agent>.messages.json       a sub-agent's messages
"""

import os
from collections.abc import Iterator
from pathlib import Path

from segue.tools.store import Ref, Store, entries, expanded, files

DATA_VARIABLE = "CLINE_DATA_DIR"
CONVERSATIONS_VARIABLE = "CLINE_SESSION_DATA_DIR"
DATABASES_VARIABLE = "CLINE_DB_DATA_DIR"
MANIFEST_SUFFIX = ".json"
MESSAGES_SUFFIX = ".messages.json"
COMPACTION_SUFFIX = ".compaction.json"


class ClineStore(Store):
    """Lists Cline's conversations."""

    variable = "CLINE_DIR"
    other_variables = (DATA_VARIABLE, CONVERSATIONS_VARIABLE, DATABASES_VARIABLE)

    def default_root(self) -> Path:
        """Return `~/.cline`."""
        return Path.home() / ".cline"

    def exists(self) -> bool:
        """Say whether Cline has a store on this machine, which may be outside its root."""
        return self.root.exists() or self.conversations_folder().exists()

    def data_folder(self) -> Path:
        """Return the folder that holds Cline's conversations, databases and settings, unless they were moved."""
        return self._moved(DATA_VARIABLE) or self.root / "data"

    def conversations_folder(self) -> Path:
        """Return the folder that holds a folder for each conversation."""
        return self._moved(CONVERSATIONS_VARIABLE) or self.data_folder() / "sessions"

    def database(self) -> Path:
        """Return the database in which Cline lists its conversations."""
        folder = self._moved(DATABASES_VARIABLE) or self.data_folder() / "db"
        return folder / "sessions.db"

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield every conversation and sub-agent."""
        for folder in entries(self.conversations_folder(), problems):
            if folder.name.startswith("."):  # a copy that is still being written
                continue
            found = {name: (path, stat) for name, path, stat in files(folder.path, ".json", 0, problems)}
            for name, (path, stat) in found.items():
                if name == folder.name + MESSAGES_SUFFIX:
                    ref = self.file_ref(folder.name, path, stat)
                    # Renaming or compacting a conversation changes only one of the other files.
                    last_change = max(other.st_mtime_ns for _, other in found.values())
                    yield ref._replace(stamp=f"{ref.stamp}:{last_change}")
                elif name.endswith(MESSAGES_SUFFIX):
                    yield self.file_ref(f"{name.removesuffix(MESSAGES_SUFFIX)}_{folder.name}", path, stat)

    def _moved(self, variable: str) -> Path | None:
        """Return the folder that a variable names. A profile ignores these variables."""
        value = os.environ.get(variable, "").strip()
        return expanded(value) if value and not self.is_profile else None


STORE = ClineStore
