"""Find WorkBuddy's conversations: CodeBuddy's files under `~/.workbuddy` or `~/.workbuddy-ai`.

Deleting a conversation in the sidebar leaves its file, and only marks its row in the database.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from segue.tools.codebuddy.store import CodeBuddyStore, location_of
from segue.tools.store import Ref, log_of

DATABASE = "workbuddy.db"
CHINESE_EDITION = ".workbuddy"
INTERNATIONAL_EDITION = ".workbuddy-ai"
READ_COLUMNS = ("id", "custom_title", "title", "cwd", "deleted_at")


class Row(NamedTuple):
    """What the sidebar's database says about a conversation."""

    title: str = ""
    workspace: str = ""
    is_deleted: bool = False


class WorkBuddyStore(CodeBuddyStore):
    """Lists the conversations of both editions. `root`, where copies go, is the edition that was used last."""

    variable = "WORKBUDDY_CONFIG_DIR"

    def __init__(self, tool: str, configured_root: Path | None) -> None:
        editions = [Path.home() / CHINESE_EDITION, Path.home() / INTERNATIONAL_EDITION]
        self._editions = [root for root in editions if os.path.isdir(root)]
        super().__init__(tool, configured_root)
        is_root_chosen = configured_root or os.environ.get(self.variable)
        self._roots = [self.root] if is_root_chosen else self._editions
        self._rows_by_root: dict[Path, dict[str, Row]] = {}

    def default_root(self) -> Path:
        """Return the folder of the edition that was used last."""
        return max(self._editions, key=_last_used, default=Path.home() / CHINESE_EDITION)

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield every conversation that was not deleted in the sidebar."""
        for root in self._roots or [self.root]:
            rows = _read_rows(root / DATABASE, problems)
            self._rows_by_root[root] = rows
            for ref in self.scan_root(root, problems):
                row = rows.get(ref.id, Row())
                if not row.is_deleted:
                    yield _with_title_stamp(ref, row.title)

    def row(self, ref: Ref) -> Row:
        """Return a conversation's row as of the last scan, so that a listing opens the database only once."""
        root = location_of(ref).root
        if root not in self._rows_by_root:
            self._rows_by_root[root] = _read_rows(root / DATABASE, [])
        return self._rows_by_root[root].get(ref.id, Row())


def _last_used(root: Path) -> float:
    paths = (root / DATABASE, log_of(root / DATABASE))
    times = [os.path.getmtime(path) for path in paths if os.path.exists(path)]
    return max(times, default=0)


def _with_title_stamp(ref: Ref, title: str) -> Ref:
    """Add the title to the stamp, because renaming a conversation changes only the database."""
    if not title:
        return ref
    from zlib import crc32

    return ref._replace(stamp=f"{ref.stamp}:{crc32(title.encode())}")


def _read_rows(path: Path, problems: list[str]) -> dict[str, Row]:
    """Return the sidebar's rows by conversation id. A column that this release lacks is read as NULL."""
    if not os.path.exists(path):
        return {}
    import sqlite3

    from segue.core.sqlite import columns, read_only

    try:
        with read_only(path) as database:
            present = columns(database, "sessions")
            if not present:
                return {}
            selected = ", ".join(name if name in present else "NULL" for name in READ_COLUMNS)
            found = database.execute(f"SELECT {selected} FROM sessions").fetchall()
    except (sqlite3.Error, OSError) as error:  # the files can be listed without the database
        problems.append(f"{error}: {path}")
        return {}

    rows = {}
    for conversation_id, custom_title, title, cwd, deleted_at in found:
        rows[conversation_id] = Row(
            title=str(custom_title or title or ""),
            workspace=str(cwd or ""),
            is_deleted=bool(deleted_at),
        )
    return rows


STORE = WorkBuddyStore
