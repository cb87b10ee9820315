"""Find Goose's conversations.

They are in `sessions/sessions.db`, in Goose's data folder:

    sessions        a row for each conversation
    messages        a row for each message, with its blocks in `content_json`
    usage_ledger    a row for each request, in newer versions
"""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segue.core.system import is_windows
from segue.core.times import parse_time
from segue.tools.store import Ref, Store

if TYPE_CHECKING:
    from sqlite3 import Connection

ROOT_VARIABLE = "GOOSE_PATH_ROOT"  # names a folder that has `data` and `config` in it


class GooseStore(Store):
    """Lists Goose's conversations. `GOOSE_PATH_ROOT` wins over Segue's settings."""

    other_variables = (ROOT_VARIABLE,)

    def __init__(self, tool: str, configured_root: Path | None) -> None:
        if os.path.isabs(os.environ.get(ROOT_VARIABLE, "")):
            configured_root = None
        super().__init__(tool, configured_root)

    def default_root(self) -> Path:
        """Return Goose's data folder."""
        return goose_folder("data")

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield every conversation and sub-agent that has a message."""
        path = str(self.root / "sessions/sessions.db")
        if not os.path.isfile(path):
            return
        import sqlite3

        from segue.core.sqlite import read_only

        # Goose rewrites a conversation's rows when it compacts or edits it, and never reuses a row's id.
        query = "SELECT *, (SELECT count(*) || ':' || max(id) FROM messages WHERE session_id = sessions.id) AS stamp"
        try:
            with read_only(path) as database:
                for row in rows(database, f"{query} FROM sessions"):
                    if row["stamp"] and row.get("session_type") != "hidden":
                        yield self._ref(row, path)
        except (OSError, sqlite3.Error) as error:
            problems.append(f"{error}: {path}")

    def _ref(self, row: dict[str, Any], path: str) -> Ref:
        # All conversations share the file, so only a conversation's own row shows that it changed.
        stamp = str(zlib.crc32(repr(row).encode()))
        updated_at = parse_time(row.get("updated_at"))
        modified = updated_at.timestamp() if updated_at else os.path.getmtime(path)
        return Ref(self.tool, str(row["id"]), path, stamp, modified)


def goose_folder(kind: str) -> Path:
    """Return Goose's "data" or "config" folder. On macOS it uses the same folders as on Linux."""
    root = os.environ.get(ROOT_VARIABLE, "")
    if os.path.isabs(root):
        return Path(root, kind)
    if is_windows():
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming", "Block/goose", kind)
    named = os.environ.get(f"XDG_{kind.upper()}_HOME", "")
    usual = Path.home() / (".local/share" if kind == "data" else ".config")
    return Path(named if os.path.isabs(named) else usual, "goose")


def rows(database: "Connection", query: str, *values: object) -> Iterator[dict[str, Any]]:
    """Yield a query's rows by column name, because each version of Goose has added columns."""
    cursor = database.execute(query, values)
    names = [column[0] for column in cursor.description]
    for row in cursor:
        yield dict(zip(names, row, strict=True))


STORE = GooseStore
