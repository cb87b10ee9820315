"""Find the editor's chats.

They are under Cursor's `User` folder:

    globalStorage/state.vscdb               every chat, in the table `cursorDiskKV`, under these keys:
        composerData:<id>                       the chat's title, times and order of bubbles
        bubbleId:<id>:<bubble's id>             one piece of a message
    workspaceStorage/<id>/workspace.json    a folder that has been opened

Exported transcripts are elsewhere, and `cursor_cli.exports` finds them.
"""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.paths import user_dir
from segue.tools.cursor_cli.exports import exports
from segue.tools.store import Ref, Store, log_of

COMPOSER_PREFIX = "composerData:"

# Selects the id, the composer and a stamp of the bubbles for each chat between two keys.
# - A chat's id starts at character 14 of its key, after "composerData:".
# - Bubbles are counted in the index of keys, so no bubble is read.
# - Only a composer without bubble rows is parsed, to leave out drafts. A look-up of a single key keeps them.
# - The LIMIT stops SQLite from merging the two queries, which would count the bubbles twice.
SELECT_CHATS = """
SELECT id, CAST(value AS BLOB), bubbles FROM (
    SELECT substr(key, 14) AS id, value, (
        SELECT count(*) || ':' || max(rowid) FROM cursorDiskKV
        WHERE key > 'bubbleId:' || substr(chat.key, 14) || ':' AND key < 'bubbleId:' || substr(chat.key, 14) || ';'
    ) AS bubbles
    FROM cursorDiskKV AS chat WHERE key BETWEEN :first AND :last AND value IS NOT NULL LIMIT -1
)
WHERE CASE
    WHEN :first = :last OR bubbles IS NOT NULL OR NOT json_valid(CAST(value AS TEXT)) THEN TRUE
    ELSE instr(json_extract(CAST(value AS TEXT), '$.fullConversationHeadersOnly[0]', '$.conversation[0]'), '{')
        OR instr(json_extract(CAST(value AS TEXT), '$.conversationMap'), ':')
END
"""


class CursorStore(Store):
    """Lists the chats in the editor's database, and the transcripts of chats that no database has."""

    def default_root(self) -> Path:
        """Return Cursor's `User` folder."""
        return user_dir("config", "Cursor", roaming=True) / "User"

    def exists(self) -> bool:
        """Say whether the editor's folder, or any transcript, is here."""
        return self.root.exists() or any(self._transcripts(set(), []))

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield every chat, except drafts in which nothing was said."""
        first_key, last_key = key_range(COMPOSER_PREFIX)
        chats = self._chats(first_key, last_key, problems)
        yield from chats
        yield from self._transcripts({ref.id for ref in chats}, problems)

    def locate(self, conversation_id: str) -> Ref | None:
        """Find a chat, even a draft. An unreadable database is an error, so that an id never seems free by mistake."""
        key = COMPOSER_PREFIX + conversation_id
        problems: list[str] = []
        chats = self._chats(key, key, problems)
        if problems:
            raise SegueError("list_failed", f"Cannot read Cursor's chats: {problems[0]}", "Quit Cursor and try again.")
        for ref in chats or self._transcripts(set(), []):
            if ref.id == conversation_id:
                return ref
        return None

    def _chats(self, first_key: str, last_key: str, problems: list[str]) -> list[Ref]:
        """Return the chats whose keys are in this range."""
        path = str(database_in(self.root))
        if not os.path.exists(path):
            return []
        import sqlite3

        from segue.core.sqlite import columns, read_only

        refs = []
        try:
            modified = max(os.path.getmtime(file) for file in (path, log_of(path)) if os.path.exists(file))
            with read_only(path) as database:
                if not columns(database, "cursorDiskKV"):
                    return []
                rows = database.execute(SELECT_CHATS, {"first": first_key, "last": last_key})
                for chat_id, composer, bubbles in rows:
                    stamp = f"{zlib.crc32(composer)}:{bubbles}"
                    ref = Ref(tool=self.tool, id=chat_id, path=path, stamp=stamp, modified=modified, size=len(composer))
                    refs.append(ref)
        except (OSError, sqlite3.Error) as error:
            problems.append(f"{error}: {path}")
            return []
        return refs

    def _transcripts(self, editor_ids: set[str], problems: list[str]) -> list[Ref]:
        """Return one transcript for each chat that neither the editor nor the command-line agent has."""
        refs = []
        for chat_id, path, stat in exports(problems):
            if chat_id not in editor_ids:
                refs.append(self.file_ref(chat_id, path, stat))
        if not refs:
            return []
        from segue.tools.registry import tool_named

        cli_ids = {ref.id for ref in tool_named("cursor-cli").store.scan([])}
        # The last file for an id wins: JSON over text, and then the newest.
        refs.sort(key=lambda ref: (ref.path.endswith(".jsonl"), ref.modified))
        best = {ref.id: ref for ref in refs if ref.id not in cli_ids}
        return list(best.values())


def database_in(root: Path) -> Path:
    """Return the path of the database that holds every chat."""
    return root / "globalStorage" / "state.vscdb"


def is_transcript(ref: Ref) -> bool:
    """Say whether a chat is known only from an exported transcript."""
    return not ref.path.endswith(".vscdb")


def key_range(prefix: str) -> tuple[str, str]:
    """Return the bounds of the keys under a prefix that ends in a colon. Unlike LIKE, a range uses the index."""
    return prefix, prefix.removesuffix(":") + ";"  # ";" is the character after ":"


STORE = CursorStore
