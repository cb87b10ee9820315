"""Find the conversations of VS Code's chat.

They are under the editor's `User` folder, as `<id>.jsonl`, or as `<id>.json` in older versions:

    workspaceStorage/<window>/chatSessions/     those of a folder, which `<window>/workspace.json` names
    globalStorage/emptyWindowChatSessions/      those of a window with no folder
"""

import os
from collections.abc import Iterator
from pathlib import Path

from segue.core.paths import user_dir
from segue.tools.store import Ref, Store, entries, files

LOG_SUFFIX = ".jsonl"


class VsCodeStore(Store):
    """Lists the chats of VS Code."""

    def default_root(self) -> Path:
        """Return VS Code's `User` folder."""
        return user_dir("config", "Code", roaming=True) / "User"

    def exists(self) -> bool:
        """Say whether the editor's chat has been opened. Many people use the editor without it."""
        return any(os.path.isdir(folder) for folder in self._folders([]))

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield every conversation. If a conversation is stored in both forms, the editor reads the log."""
        for folder in self._folders(problems):
            found = {name: (path, stat) for name, path, stat in files(folder, (".json", LOG_SUFFIX), 0, problems)}
            for name, (path, stat) in found.items():
                conversation_id = name.rpartition(".")[0]
                if name.endswith(LOG_SUFFIX) or conversation_id + LOG_SUFFIX not in found:
                    yield self.file_ref(conversation_id, path, stat)

    def _folders(self, problems: list[str]) -> Iterator[str]:
        for window in entries(self.root / "workspaceStorage", problems):
            yield os.path.join(window.path, "chatSessions")
        yield str(self.root / "globalStorage/emptyWindowChatSessions")


STORE = VsCodeStore
