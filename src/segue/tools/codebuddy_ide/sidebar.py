"""Edit a workspace's index, from which the IDE lists that workspace's conversations.

The index is `{"conversations": [{"id": ..., "name": ...}], "current": id}`. It also lists the user's own
conversations, so everything but the copy's entry is written back unchanged.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from segue.core.coerce import as_dict, as_text, dicts
from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.locks import locked
from segue.core.paths import state_dir
from segue.tools.codebuddy_ide.store import INDEX

BACKUP = ".index_bak.json"  # the IDE's own backup of the index
LOCK_SECONDS = 10


class Sidebar:
    """A workspace's index. A damaged index is refused, because overwriting it would unlist every conversation."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / INDEX
        self._backup = folder / BACKUP
        source = self._path if self._path.exists() else self._backup
        self._index = _load(source) if source.exists() else {"conversations": []}
        if not isinstance(self._index.get("conversations"), list):
            message = f"CodeBuddy IDE's list of conversations, {source}, is damaged or of an unknown schema."
            raise SegueError("tool_unavailable", message, "Open the workspace in the IDE, quit it and try again.")

    def add(self, entry: dict[str, Any]) -> None:
        """List a conversation. It becomes the current conversation only if there is none."""
        self._index["conversations"] = [*self._entries_except(entry["id"]), entry]
        if not self._index.get("current"):
            self._index["current"] = entry["id"]
        self._save()

    def remove(self, conversation_id: str) -> None:
        """Unlist a conversation. If it was the current conversation, the newest other one takes its place."""
        others = self._entries_except(conversation_id)
        if others == self._index["conversations"]:
            return
        self._index["conversations"] = others
        if self._index.get("current") == conversation_id:
            del self._index["current"]
            newest = max(dicts(others), key=_last_message_time, default=None)
            if newest:
                self._index["current"] = newest.get("id")

        is_empty = self._index == {"conversations": []}
        if is_empty and not self._backup.exists():  # with no index, the backup would be read instead
            self._path.unlink()
        else:
            self._save()

    def _entries_except(self, conversation_id: str) -> list[object]:
        return [entry for entry in self._index["conversations"] if as_dict(entry).get("id") != conversation_id]

    def _save(self) -> None:
        write_atomically(self._path, [json.dumps(self._index, indent=2).encode()])


def _last_message_time(entry: dict[str, Any]) -> str:
    return as_text(entry.get("lastMessageAt"))


def _load(path: Path) -> dict[str, Any]:
    """Decode the index exactly as it is.

    Segue's usual decoder repairs text, such as a name that ends in half a surrogate pair. That would change the
    user's own entries when they are written back.
    """
    try:
        return as_dict(json.loads(path.read_bytes(), strict=False))
    except ValueError:
        return {}


@contextmanager
def open_sidebar(folder: Path) -> Iterator[Sidebar]:
    """Open a workspace's index under a lock, since two different copies may be written there at once."""
    busy = SegueError("copy_busy", "Another copy is being added to this workspace.", "Run again when it is done.")
    with locked(state_dir() / "locks" / f"codebuddy-ide-{folder.name}.lock", LOCK_SECONDS, busy):
        yield Sidebar(folder)
