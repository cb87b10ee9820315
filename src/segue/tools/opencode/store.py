"""Find OpenCode's conversations in `opencode.db`, and in `opencode-CHANNEL.db` for builds such as Nix's.

The database also holds credentials, so every query here and in `session.py` names the tables that it reads.
"""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from segue.tools.opencode.product import OPENCODE, Product
from segue.tools.store import Ref, Store, entries

if TYPE_CHECKING:
    from sqlite3 import Connection

ID_LENGTH = 26

# For each version's table: a subquery whose text changes with the newest message of the conversation `s`.
# The stamp needs it, because a conversation's own time stands still during a step. Indexes make it cheap.
NEWEST_MESSAGE = {
    "session": """
        SELECT m.id || m.time_updated || ifnull((SELECT total(time_updated) FROM part WHERE message_id = m.id), '')
        FROM message m WHERE m.session_id = s.id ORDER BY m.time_created DESC, m.id DESC LIMIT 1""",
    "session_v2": "SELECT id || time_updated FROM session_message WHERE session_id = s.id ORDER BY seq DESC LIMIT 1",
}


class Listed(NamedTuple):
    """Where the current state of a conversation is."""

    table: str
    updated: int  # in milliseconds
    stamp: str


class OpenCodeStore(Store):
    """OpenCode's data folder, which is `~/.local/share/opencode` by default."""

    product: ClassVar[Product] = OPENCODE
    other_variables = ("OPENCODE_DB",)

    def default_root(self) -> Path:
        """Return the product's folder in the XDG data folder."""
        data_home = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
        return Path(data_home).absolute() / self.product.name

    @property
    def database(self) -> Path:
        """The path of the database that copies go into: the main database, or else the newest channel's."""
        return self.databases([])[0]

    def databases(self, problems: list[str]) -> list[Path]:
        """Return the paths of the databases: the main database, then each channel's, newest first.

        `OPENCODE_DB` names the only database, by its full path or within the root.
        """
        named = os.environ.get(self.product.variable("DB"))
        if named and not self.is_profile:
            return [self.root / named]
        found = [entry for entry in entries(self.root, problems) if entry.name.endswith(".db") and entry.is_file()]
        channels = [entry for entry in found if entry.name.startswith(f"{self.product.name}-")]
        channels.sort(key=lambda entry: entry.stat().st_mtime, reverse=True)
        paths = [Path(entry.path) for entry in channels]
        main = self.root / f"{self.product.name}.db"
        return [main, *paths] if not paths or main.exists() else paths

    def exists(self) -> bool:
        """Say whether the data folder or the database exists."""
        return self.root.exists() or self.database.exists()

    def environment(self) -> dict[str, str]:
        """Return the variable that makes OpenCode use this database."""
        return {self.product.variable("DB"): str(self.database)} if self._configured else {}

    def environment_for(self, ref: Ref | None) -> dict[str, str]:
        """Name the conversation's database if there are several, since a build of OpenCode opens only its own."""
        if ref and ref.path and len(self.databases([])) > 1:
            return {self.product.variable("DB"): ref.path}
        return self.environment()

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield the conversations of both versions, from every database."""
        for path in self.databases(problems):
            yield from self._scan_database(str(path), problems)

    def _scan_database(self, path: str, problems: list[str]) -> Iterator[Ref]:
        try:
            os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return
        # Imported only now, so that a machine without OpenCode does not pay for it.
        import sqlite3

        from segue.core.sqlite import read_only

        try:
            with read_only(path) as database:
                found = listed(database, problems)
        except sqlite3.Error as error:
            problems.append(f"{error}: {path}")
            return
        for conversation_id, entry in found.items():
            yield Ref(self.tool, conversation_id, path, entry.stamp, entry.updated / 1000)


def session_id(hex_digits: str) -> str:
    """Make a conversation id in OpenCode's form."""
    return f"ses_{hex_digits[:ID_LENGTH]}"


def listed(database: "Connection", problems: list[str], only: str | None = None) -> dict[str, Listed]:
    """Return every conversation by id, or just the conversation `only`.

    Version 2 takes over version 1's conversations once, and the two copies then diverge. The copy that was updated
    later wins. On a tie version 1 wins, because the takeover loses detail.
    """
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    condition = "s.id = ?" if only else "typeof(s.id) = 'text'"
    values = [only] if only else []
    found: dict[str, Listed] = {}
    for table, newest_message in NEWEST_MESSAGE.items():
        if table not in tables:
            continue
        query = f"""
            SELECT id, CAST(ifnull(time_updated, 0) AS INTEGER), quote(title) || ifnull(({newest_message}), '')
            FROM {table} s WHERE {condition}"""
        try:
            for conversation_id, updated, state in database.execute(query, values):
                if conversation_id not in found or updated > found[conversation_id].updated:
                    stamp = f"{table}:{updated}:{zlib.crc32(state.encode())}"
                    found[conversation_id] = Listed(table, updated, stamp)
        except database.DatabaseError as error:
            problems.append(f"The table {table} cannot be read: {error}")
    return found


STORE = OpenCodeStore
