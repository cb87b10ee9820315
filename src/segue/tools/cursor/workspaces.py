"""Find the folders that have been opened in Cursor.

Each has a `workspaceStorage/<id>/` folder, with its URI in `workspace.json` and a small database of its own. The id
cannot be worked out from the path. These are called windows here, to tell them from Segue's workspaces.
"""

import os
import re
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from segue.core.coerce import as_dict, as_list, as_text, dicts
from segue.core.jsonl import loads
from segue.core.sqlite import read_only
from segue.tools.cursor.composer import read_row
from segue.tools.store import files

WORKSPACE_LIST = "composer.composerData"  # up to Cursor 2.6, each workspace lists its own chats under this key
WINDOWS_DRIVE = re.compile(r"/[A-Za-z]:")


class Window(NamedTuple):
    """A folder that has been opened in Cursor. `storage` is where Cursor keeps its state."""

    storage: Path
    uri: str

    @property
    def id(self) -> str:
        """Cursor's id for the workspace."""
        return self.storage.name

    @property
    def database(self) -> Path:
        """The path of the window's own database."""
        return self.storage / "state.vscdb"

    @property
    def path(self) -> str:
        """The path of the opened folder."""
        return path_of(self.uri)

    def chat_ids(self) -> list[str]:
        """Return the chats in the window's own list. From Cursor 3.0, only the open tabs are left there."""
        index = self._read_list()
        listed = [head.get("composerId") for head in dicts(index.get("allComposers"))]
        open_tabs = as_list(index.get("selectedComposerIds"))
        return [as_text(chat_id) for chat_id in listed + open_tabs]

    def has_list(self) -> bool:
        """Say whether the window lists its own chats."""
        return isinstance(self._read_list().get("allComposers"), list)

    def identifier(self) -> dict[str, Any]:
        """Return the `workspaceIdentifier` by which a chat names this window."""
        return {
            "id": self.id,
            "uri": {
                "$mid": 1,  # VS Code's mark for a serialised URI
                "fsPath": self.path,
                "external": self.uri,
                "path": unquote(urlsplit(self.uri).path),
                "scheme": "file",
            },
        }

    def _read_list(self) -> dict[str, Any]:
        with suppress(OSError, sqlite3.Error), read_only(self.database) as database:
            return read_row(database, WORKSPACE_LIST, "ItemTable")
        return {}


def known_windows(root: Path) -> list[Window]:
    """Return every window, last used first. The order matters because a recreated folder has several ids."""
    windows = []
    for name, path, _ in files(root / "workspaceStorage", "workspace.json", 1, []):
        if name != "workspace.json" or not os.access(path, os.R_OK):
            continue
        fields = as_dict(loads(Path(path).read_bytes()))
        # A window with several folders is named by its `.code-workspace` file.
        uri = as_text(fields.get("folder") or fields.get("workspace"))
        if uri:
            windows.append(Window(storage=Path(path).parent, uri=uri))
    return sorted(windows, key=_last_used, reverse=True)


def path_of(uri: str) -> str:
    """Return the path in a file URI. For a remote folder, that is its path on the remote machine."""
    scheme, _, rest = uri.partition("://")
    host, slash, encoded_path = rest.partition("/")
    path = unquote(slash + encoded_path)
    if WINDOWS_DRIVE.match(path):
        return path.removeprefix("/").replace("/", "\\")
    if scheme == "file" and host:  # a Windows network share
        return f"//{host}{path}".replace("/", "\\")
    return path


def _last_used(window: Window) -> float:
    path = window.database if window.database.exists() else window.storage
    return path.stat().st_mtime
