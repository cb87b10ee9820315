"""Find Oh My Pi's conversations, which are in `sessions/<workspace>/<time>_<id>.jsonl`."""

import os
from collections.abc import Iterator
from pathlib import Path

from segue.core.system import is_windows
from segue.tools.pi.store import PiStore, conversation_id_of
from segue.tools.store import Ref, Store, files

SUBAGENT_DEPTH = 4  # folders below `sessions`


class OmpStore(Store):
    """Oh My Pi's folder, which is `~/.omp/agent` by default.

    Oh My Pi also obeys Pi's variable. A folder that this variable names is listed as Pi's, so that it is listed once.
    """

    def default_root(self) -> Path:
        """Return `~/.omp/agent`."""
        return Path.home() / ".omp" / "agent"

    @property
    def data_folder(self) -> Path:
        """The folder of `sessions` and `blobs`. It is the root, unless the user has moved the data to XDG's folder."""
        data_home = os.environ.get("XDG_DATA_HOME")
        if data_home and not self._configured and not is_windows() and os.path.isdir(f"{data_home}/omp"):
            return Path(data_home, "omp")
        return self.root

    def exists(self) -> bool:
        """Say whether the root or the data folder exists."""
        return self.root.exists() or self.data_folder.exists()

    def environment(self) -> dict[str, str]:
        """Return the variable that makes Oh My Pi use this store."""
        return {PiStore.variable: str(self.root)} if self._configured else {}

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield the conversations, and their sub-agents' conversations."""
        for name, path, stat in files(self.data_folder / "sessions", ".jsonl", SUBAGENT_DEPTH, problems):
            if conversation_id := conversation_id_of(name, path):
                yield self.file_ref(conversation_id, path, stat)


STORE = OmpStore
