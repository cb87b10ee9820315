"""Find Devin CLI's databases, and list the conversations in them."""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segue.core.system import is_macos, is_windows
from segue.tools.store import Ref, Store

if TYPE_CHECKING:
    from sqlite3 import Connection

DATABASE = "sessions.db"
BUILDS = ("cli", "cli-next")  # preview builds keep a database of their own
COLUMNS = ("id", "title", "working_directory", "model", "created_at", "last_activity_at", "main_chain_id", "hidden")
MAX_SECONDS = 1e11  # a larger time cannot be in seconds
SUBAGENT = "@"  # a sub-agent's id is `<agent>@<its parent's id>`


class DevinStore(Store):
    """Devin's store: `cli/sessions.db` in its data folder. The variable or a configured root may name the file."""

    variable = "CHISEL_SESSION_DB"

    def default_root(self) -> Path:
        """Return the first data folder that Devin CLI has used, or else the usual folder."""
        folders = _data_folders()
        for folder in folders:
            if os.path.isdir(folder / "cli"):
                return folder
        return folders[0]

    def exists(self) -> bool:
        """Say whether there is any database."""
        return bool(self._databases())

    def environment(self) -> dict[str, str]:
        """Return the variable that points Devin at a configured root's database."""
        databases = self._databases() if self._configured else []
        return {self.variable: databases[0]} if databases else {}

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """List every conversation. If several databases have the same id, the newest conversation wins."""
        refs: list[Ref] = []
        for path in self._databases():
            refs.extend(self._refs(path, problems))
        refs.sort(key=lambda ref: ref.modified)
        newest_by_id = {ref.id: ref for ref in refs}
        return iter(newest_by_id.values())

    def _databases(self) -> list[str]:
        if os.path.isfile(self.root):
            return [str(self.root)]
        data_folders = _data_folders()
        roots = data_folders if self.root in data_folders else [self.root]
        paths = []
        for root in roots:
            for build in (*BUILDS, ""):  # the root may itself be a build's folder
                paths.append(os.path.join(root, build, DATABASE))
        return [path for path in paths if os.path.isfile(path)]

    def _refs(self, path: str, problems: list[str]) -> Iterator[Ref]:
        import sqlite3

        from segue.core.sqlite import read_only

        try:
            with read_only(path) as database:
                for row in conversations(database):
                    # All conversations share the file, so only a conversation's own row shows that it changed.
                    stamp = str(zlib.crc32(repr(row).encode()))
                    modified = _modified_time(row.get("last_activity_at"), path)
                    yield Ref(self.tool, row["id"], path, stamp, modified)
        except (OSError, sqlite3.Error) as error:
            problems.append(f"{error}: {path}")


def conversations(database: "Connection", only: str | None = None) -> Iterator[dict[str, Any]]:
    """Yield a row for each conversation that Devin shows, and for each of its sub-agents.

    `only` limits this to one conversation's id. A row's `newest` is its highest node id.
    """
    from segue.core.sqlite import columns

    names = [name for name in columns(database, "sessions") if name in COLUMNS]  # older versions lack some
    newest = "(SELECT max(node_id) FROM message_nodes WHERE session_id = sessions.id)"
    query = f"SELECT {', '.join([*names, newest])} FROM sessions"
    has_subagents = {"session_id", "agent_id", "chain_node_id"} <= set(columns(database, "subagent_heads"))
    rows = database.execute(f"{query} WHERE id = ?", (only,)) if only else database.execute(query)
    for values in rows:
        row = dict(zip([*names, "newest"], values, strict=True))
        if row.get("hidden") == 1 or not isinstance(row.get("id"), str):
            continue
        yield row
        if has_subagents:
            yield from _subagents(database, row)


def main_id(ref: Ref) -> str:
    """Return the id under which Devin keeps the conversation. A sub-agent's messages are kept with its parent's."""
    _agent, _, conversation_id = ref.id.rpartition(SUBAGENT)
    return conversation_id


def _subagents(database: "Connection", parent: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a copy of the parent's row for each of its sub-agents, with the sub-agent's own id and head."""
    query = "SELECT agent_id, chain_node_id FROM subagent_heads WHERE session_id = ?"
    for agent, head in database.execute(query, (parent["id"],)):
        subagent_id = f"{agent}{SUBAGENT}{parent['id']}"
        yield parent | {"id": subagent_id, "title": "", "main_chain_id": head, "newest": None}


def _data_folders() -> list[Path]:
    """Return the folders where Devin may keep its data on this system, the usual folder first."""
    if is_windows():
        app_data = os.environ.get("APPDATA") or Path.home() / "AppData/Roaming"
        return [Path(app_data) / "devin"]
    data_home = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    folders = [Path(data_home) / "devin"]
    if is_macos():  # Devin's versions differ in which folder they use here
        folders.append(Path.home() / "Library/Application Support/devin")
    return folders


def _modified_time(stored: object, path: str) -> float:
    """Return the stored time if it is a plausible count of seconds, or else the database file's time."""
    if isinstance(stored, int | float) and 0 < stored < MAX_SECONDS:
        return stored
    return os.path.getmtime(path)


STORE = DevinStore
