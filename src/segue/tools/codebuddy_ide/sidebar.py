"""A workspace's index, from which the IDE lists its conversations. All of them share it."""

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

BACKUP = ".index_bak.json"
LOCK_SECONDS = 10


class Sidebar:
    """One that cannot be understood is refused, since writing over it would unlist every other conversation."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / INDEX
        source = next(filter(Path.exists, (self.path, folder / BACKUP)), None)
        self.index = _load(source) if source else {"conversations": []}
        if not isinstance(self.index.get("conversations"), list):
            message = f"CodeBuddy IDE's list of conversations, {source}, is damaged or of an unknown schema."
            raise SegueError("tool_unavailable", message, "Open the workspace in the IDE, quit it and try again.")

    def add(self, entry: dict[str, Any]) -> None:
        self.index["conversations"] = [*self._others(entry["id"]), entry]
        self.index["current"] = self.index.get("current") or entry["id"]
        self._save()

    def remove(self, conversation_id: str) -> None:
        others = self._others(conversation_id)
        if others == self.index["conversations"]:
            return
        self.index["conversations"] = others
        if self.index.get("current") == conversation_id:
            del self.index["current"]
            if newest := max(dicts(others), key=lambda entry: as_text(entry.get("lastMessageAt")), default=None):
                self.index["current"] = newest.get("id")
        if self.index == {"conversations": []} and not self.path.with_name(BACKUP).exists():
            self.path.unlink()
        else:
            self._save()

    def _others(self, conversation_id: str) -> list[object]:
        return [entry for entry in self.index["conversations"] if as_dict(entry).get("id") != conversation_id]

    def _save(self) -> None:
        write_atomically(self.path, [json.dumps(self.index, indent=2).encode()])


def _load(path: Path) -> dict[str, Any]:
    """Nothing is mended, since the other entries are written back. A name may end in half a surrogate pair."""
    try:
        return as_dict(json.loads(path.read_bytes(), strict=False))
    except ValueError:
        return {}


@contextmanager
def opened(folder: Path) -> Iterator[Sidebar]:
    """Two different copies may be written into one workspace at once."""
    busy = SegueError("copy_busy", "Another copy is being added to this workspace.", "Run again when it is done.")
    with locked(state_dir() / "locks" / f"codebuddy-ide-{folder.name}.lock", LOCK_SECONDS, busy):
        yield Sidebar(folder)
