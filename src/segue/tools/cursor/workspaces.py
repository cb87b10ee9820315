"""The folders that have been opened in Cursor."""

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
from segue.tools.cursor.composer import stored
from segue.tools.store import files

WORKSPACE_LIST = "composer.composerData"  # up to 2.6, each workspace lists its own chats
DRIVE = re.compile(r"/[A-Za-z]:")


class Opened(NamedTuple):
    """`storage` is named by the workspace's id, which cannot be worked out from its path."""

    storage: Path
    uri: str

    @property
    def database(self) -> Path:
        return self.storage / "state.vscdb"

    @property
    def path(self) -> str:
        return path_of(self.uri)

    def chats(self) -> list[str]:
        """The ids in its own list. From 3.0 only the open tabs are left there."""
        index = self._list()
        listed = [head.get("composerId") for head in dicts(index.get("allComposers"))]
        return [as_text(each) for each in listed + as_list(index.get("selectedComposerIds"))]

    def has_list(self) -> bool:
        return isinstance(self._list().get("allComposers"), list)

    def identifier(self) -> dict[str, Any]:
        uri = {"fsPath": self.path, "external": self.uri, "path": unquote(urlsplit(self.uri).path), "scheme": "file"}
        return {"id": self.storage.name, "uri": {"$mid": 1} | uri}

    def _list(self) -> dict[str, Any]:
        with suppress(OSError, sqlite3.Error), read_only(self.database) as database:
            return stored(database, WORKSPACE_LIST, "ItemTable")
        return {}


def opened(root: Path) -> list[Opened]:
    """The last used first, since a folder that was made anew has several ids."""
    found = []
    for name, path, _ in files(root / "workspaceStorage", "workspace.json", 1, []):
        if name == "workspace.json" and os.access(path, os.R_OK):
            about = as_dict(loads(Path(path).read_bytes()))
            # A window of several folders is named by its `.code-workspace` file.
            if uri := as_text(about.get("folder") or about.get("workspace")):
                found.append(Opened(Path(path).parent, uri))
    return sorted(found, key=_last_used, reverse=True)


def path_of(uri: str) -> str:
    """The path in a file URI. For a remote folder, it is the path on that machine."""
    scheme, _, rest = uri.partition("://")
    host, slash, path = rest.partition("/")
    path = unquote(slash + path)
    if DRIVE.match(path):
        return path[1:].replace("/", "\\")
    return f"//{host}{path}".replace("/", "\\") if scheme == "file" and host else path


def _last_used(workspace: Opened) -> float:
    return (workspace.database if workspace.database.exists() else workspace.storage).stat().st_mtime
