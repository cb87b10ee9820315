"""Fetch single entries of the team's archive from git, without a clone.

The team index says which blob an entry is, and the text always comes from git. The index is asked every time, so an
entry that was deleted from the archive is no longer shown, even if it was fetched before.
"""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from segue.core import git
from segue.core.errors import SegueError, cause
from segue.core.files import make_private_dirs, write_atomically
from segue.core.ids import MAX_CANDIDATES
from segue.core.leftovers import scratch_folder
from segue.core.paths import cache_dir
from segue.core.wording import list_names
from segue.history.archive.entry import header_in, short_name
from segue.history.archive.repository import NETWORK_SECONDS, Repository
from segue.history.archive.setup import checked_url
from segue.history.archive.store import current_folder
from segue.history.archive.unpacked import Unpacked
from segue.history.archive.unpacking import hash_name, is_intact
from segue.history.team.connection import Connection, reading_snapshot, storable
from segue.history.team.schema import Remote, recorded_remote
from segue.tools.store import Ref

KEPT_SECONDS = 24 * 3600
BLOB_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")

MATCHING_ENTRIES = """
SELECT path, blob, tool, id, parent, family, author, id = %(wanted)s OR name = %(wanted)s AS is_exact
FROM segue_entries
WHERE (name = %(wanted)s OR starts_with(lower(id), %(part)s) OR right(lower(id), length(%(part)s)) = %(part)s)
    AND (%(tool)s::text IS NULL OR tool = %(tool)s)
ORDER BY is_exact DESC, updated_at DESC
LIMIT %(limit)s
"""

NEWEST_IN_THREAD = """
WITH RECURSIVE thread (tool, id) AS (
    SELECT %(tool)s::text, %(id)s::text
    UNION
    SELECT copy.tool, copy.id
    FROM segue_entries AS copy JOIN thread ON copy.source_tool = thread.tool AND copy.source_id = thread.id
    WHERE copy.family = %(family)s
)
SELECT path, blob, id
FROM segue_entries JOIN thread USING (tool, id)
WHERE family = %(family)s AND author = %(author)s
ORDER BY updated_at DESC, generation DESC
LIMIT 1
"""


def fetch_entries(wanted: str, tool: str | None = None) -> list[Ref]:
    """Fetch the entries of the one conversation whose id is, starts with or ends with `wanted`, newest first.

    A conversation has one entry for each workspace that it was in. The list is empty if the index has no such
    conversation. Raises `ambiguous`, `pull_failed`, and the errors of `connected`.
    """
    with _looking_up(wanted) as connection:
        remote = recorded_remote(connection)
        if not remote:
            return []
        rows = _matching_rows(connection, wanted, tool)
    return _fetch_rows(rows, remote) if rows else []


def fetch_newest_in_thread(wanted: str, tool: str | None = None) -> Ref | None:
    """Fetch the newest of a conversation and the copies in which its author carried it on.

    A sub-agent stands for the conversation that it worked for. Returns None if the index has no such conversation.
    `fetch_entries` describes the arguments and the errors.
    """
    with _looking_up(wanted) as connection:
        remote = recorded_remote(connection)
        if not remote:
            return None
        rows = _matching_rows(connection, wanted, tool)
        if not rows:
            return None
        start = rows[0]
        if start.parent:
            parents = [row for row in _select(connection, start.parent, start.tool) if row.is_exact]
            start = parents[0] if parents else start
        newest = connection.execute(NEWEST_IN_THREAD, start._asdict()).fetchall()
    [ref] = _fetch_rows(newest, remote)
    return ref


@contextmanager
def _looking_up(wanted: str) -> Iterator[Connection]:
    """Open the index. If the server is down, the error says why it was asked, since the id may just be mistyped."""
    try:
        with reading_snapshot() as connection:
            yield connection
    except SegueError as error:
        if error.code != "service_unavailable":
            raise
        message = f"No conversation on this machine has the id {wanted}. {error.message}"
        raise SegueError(error.code, message, "Check the id with segue list, or check the server.") from None


def _matching_rows(connection: Connection, wanted: str, tool: str | None) -> list[Any]:
    """Return the rows of the only conversation that matches, newest first. Raises `ambiguous` if several match."""
    if not wanted.strip():
        return []
    rows = _select(connection, wanted, tool)
    rows = [row for row in rows if row.is_exact] or rows
    names = sorted({f"{row.id} ({row.tool})" for row in rows})
    if len(names) > 1:
        message = f"In the team index, {wanted} could be {list_names(names, MAX_CANDIDATES)}."
        raise SegueError("ambiguous", message, "Give more of the id, or name the tool.")
    return rows


def _select(connection: Connection, wanted: str, tool: str | None) -> list[Any]:
    part = storable(wanted.strip().lower())
    parameters = {"wanted": storable(wanted), "part": part, "tool": tool, "limit": MAX_CANDIDATES}
    return connection.execute(MATCHING_ENTRIES, parameters).fetchall()


def _fetch_rows(rows: list[Any], remote: Remote) -> list[Ref]:
    """Fetch these rows' entries into the cache folder."""
    folder = cache_dir() / "team-entries"
    try:
        make_private_dirs(folder)
        _remove_old_files(folder)
        return [_fetched(row, remote, folder) for row in rows]
    except OSError as error:
        hint = "Check the disk's space and permissions."
        raise SegueError("write_failed", f"Cannot keep the team's entry: {cause(error)}", hint) from None


def _fetched(row: Any, remote: Remote, folder: Path) -> Ref:
    """Return an entry's file in `folder`, which is fetched unless it is there. Its name never comes from the index."""
    if not BLOB_ID.fullmatch(row.blob):
        raise SegueError("malformed_reply", f"The team index names no blob for {row.id}.", "Publish the index anew.")
    entry = short_name(row.path)
    path = next(folder.glob(f"*,{entry},{row.blob}.jsonl"), None)
    if not path or not is_intact(path):
        data = _fetch_blob(row.blob, _url_of(remote), folder)
        try:
            header = header_in(data)
        except ValueError as error:
            raise SegueError("unreadable", f"Cannot read the team's entry {row.id}: {error}.") from None
        path = folder / Unpacked(tool=header.tool, id=header.id, entry=entry, blob=row.blob).file_name()
        write_atomically(path, [data])
    name = Unpacked.of(path.name)
    stat = path.stat()
    return Ref(tool=name.tool, id=name.id, path=str(path), stamp=row.blob, modified=stat.st_mtime, size=stat.st_size)


def _url_of(remote: Remote) -> str:
    """Return the URL to fetch from. If the user has set up this archive, their own URL for it is known to work."""
    folder = current_folder()
    own_url = folder and Repository(folder).url
    if own_url and git.identity(own_url) == remote.identity:
        return own_url
    return checked_url(remote.url)


def _fetch_blob(blob: str, url: str, folder: Path) -> bytes:
    """Fetch one blob into an empty repository, and return its content."""
    with scratch_folder("fetch-", folder) as scratch:
        git.git(scratch, "init", "--quiet", "--bare", f"--object-format={hash_name(blob)}")
        # Version 2 of git's protocol lets a client ask for any object. No helper program is allowed as a protocol.
        settings = ("-c", "protocol.version=2", "--git-dir=.")
        fetch = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--", url, blob)
        try:
            protocols = {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
            git.git(scratch, *settings, *fetch, timeout=NETWORK_SECONDS, variables=protocols)
        except git.GitError as error:
            hint = "You need read access to the team's archive, with no password to type."
            raise SegueError("pull_failed", f"Cannot fetch the entry from git: {error.message}", hint) from None
        return git.git(scratch, "--git-dir=.", "cat-file", "blob", blob)


def _remove_old_files(folder: Path) -> None:
    """Remove the entries that were fetched long ago, and what a killed fetch left behind."""
    oldest_kept = time.time() - KEPT_SECONDS
    for path in folder.iterdir():
        with suppress(OSError):  # another command may be removing the same file
            if path.stat().st_mtime >= oldest_kept:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
