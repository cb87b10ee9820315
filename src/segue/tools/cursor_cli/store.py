"""Find the chats of Cursor's command-line agent.

They are under `~/.cursor`:

    chats/<MD5 of the workspace>/<id>/store.db     a chat
    chats/<MD5 of the workspace>/<id>/meta.json    the side file, with its workspace, title and times
    acp-sessions/<id>/store.db                     a chat in which an editor drove the agent
"""

import os
from collections.abc import Iterator
from pathlib import Path

from segue.core.system import is_windows
from segue.tools.store import Ref, Store, files, log_of

DATABASE = "store.db"
SIDE_FILE = "meta.json"
CHATS = "chats"
EDITOR_SESSIONS = "acp-sessions"
DEPTHS = {CHATS: 2, EDITOR_SESSIONS: 1}  # folders between each of these and a database


class CursorCliStore(Store):
    """Lists the agent's chats."""

    variable = "CURSOR_CONFIG_DIR"
    side_variables = ("CURSOR_DATA_DIR",)

    def default_root(self) -> Path:
        """Return `$XDG_CONFIG_HOME/cursor` if that variable is set, and otherwise `~/.cursor`."""
        config = os.environ.get("XDG_CONFIG_HOME")
        if config and not is_windows():
            return Path(config) / "cursor"
        return Path.home() / ".cursor"

    def exists(self) -> bool:
        """Say whether the agent has a store here. The editor keeps its extensions here too, and those do not count."""
        if not (self.root / "extensions").exists():
            return self.root.exists()
        return any((self.root / name).exists() for name in (CHATS, EDITOR_SESSIONS, "cli-config.json"))

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield every chat."""
        for folder, depth in DEPTHS.items():
            for name, path, stat in files(self.root / folder, DATABASE, depth, problems):
                if name != DATABASE:
                    continue
                chat_folder = os.path.dirname(path)
                ref = self.file_ref(os.path.basename(chat_folder), path, stat)
                # While the agent runs, new turns go to SQLite's log and the database file does not change.
                ref = _including_file(ref, log_of(path))
                yield _including_file(ref, os.path.join(chat_folder, SIDE_FILE))


def folder_name(workspace: str | Path) -> str:
    """Return the name of the folder under `chats` that holds a workspace's chats."""
    import hashlib  # only here, because scanning must import little

    return hashlib.md5(os.fsencode(workspace), usedforsecurity=False).hexdigest()


def folder_of(ref: Ref) -> str:
    """Return the name of the folder that holds a chat: a workspace's `folder_name`, or `EDITOR_SESSIONS`."""
    return Path(ref.path).parent.parent.name


def _including_file(ref: Ref, path: str) -> Ref:
    """Add another file to a chat's stamp, time and size, unless that file is missing or empty."""
    try:
        stat = os.stat(path)
    except OSError:
        return ref
    if not stat.st_size:
        return ref
    return ref._replace(
        stamp=f"{ref.stamp}:{stat.st_mtime_ns}:{stat.st_size}",
        modified=max(ref.modified, stat.st_mtime),
        size=ref.size + stat.st_size,
    )


STORE = CursorCliStore
