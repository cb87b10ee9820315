"""Bring the team index up to date with the archive's remote.

Publishers take turns, and each fetches the archive only once its turn has come, so that an older state never replaces
a newer one. Entries are written in batches, and a publisher that is killed loses only the batch that it was writing.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from segue.core import git
from segue.core.errors import SegueError
from segue.core.leftovers import scratch_folder
from segue.core.locks import announce_wait
from segue.history.archive.entry import header_in
from segue.history.archive.pulling import fetch_archive
from segue.history.archive.repository import File, Repository
from segue.history.archive.setup import current
from segue.history.archive.store import Archive
from segue.history.archive.unpacking import Changes, Skipped, reason_to_skip
from segue.history.stores import Found
from segue.history.team import schema
from segue.history.team.connection import Connection, connected
from segue.history.team.families import join_families
from segue.history.team.loading import Batch
from segue.tools.store import Ref

Progress = Callable[[int, int], object]

LOCK_KEY = int.from_bytes(b"segue")  # names the publishers' advisory lock, which ends with its connection


class _Indexed(NamedTuple):
    """An entry that the database has: its row's number, and git's id for the content that was indexed."""

    number: int
    blob: str


def archive_publish(*, may_prompt: bool = False, progress: Progress | None = None) -> Changes:
    """Load the archive's new and changed entries into the team index, and remove the deleted entries from the index.

    Only what the remote has is published. Entries that were pushed without scrubbing are skipped, and named in the
    result. `progress(done, total)` is called for each entry.

    Raises `wrong_archive` if the archive has no remote, or if the database indexes another archive.
    """
    repository = current(may_prompt)
    remote = _remote_of(repository)
    with connected() as connection:
        _wait_for_turn(connection)
        schema.prepare(connection, remote)
        with repository.locked():
            fetch_archive(repository)
            files = repository.files(repository.commit_at(repository.branch))
        changes = _Publisher(connection, repository).publish(files, progress)
        join_families(connection)
        if changes.added or changes.updated or changes.removed:
            connection.execute("VACUUM (ANALYZE) segue_entries, segue_passages, segue_vectors")
    return changes


class _Publisher:
    """Makes the database's entries match the files of one commit."""

    def __init__(self, connection: Connection, repository: Repository) -> None:
        self.connection = connection
        self.repository = repository
        self.archive = Archive()
        self.skipped: list[Skipped] = []
        rows = connection.execute("SELECT path, number, blob FROM segue_entries")
        self.before = {row.path: _Indexed(number=row.number, blob=row.blob) for row in rows}

    def publish(self, files: dict[str, File], progress: Progress | None) -> Changes:
        wanted = self._entry_blobs(files)
        deleted = self.before.keys() - wanted.keys()
        removals = Batch()
        for path in deleted:
            removals.remove(self.before[path].number)
        removals.write(self.connection)  # first, since an entry may have been deleted for what it gave away

        unchanged = {path for path, indexed in self.before.items() if indexed.blob == wanted.get(path)}
        to_load = {path: blob for path, blob in wanted.items() if path not in unchanged}
        loaded = self._load(to_load, progress)
        after = unchanged | loaded
        return Changes(
            entries=len(after),
            added=len(loaded - self.before.keys()),
            updated=len(loaded & self.before.keys()),
            removed=len(self.before.keys() - after),
            skipped=self.skipped,
        )

    def _entry_blobs(self, files: dict[str, File]) -> dict[str, str]:
        """Return the blob of each file that may be an entry, by path."""
        blobs = {}
        for path, file in files.items():
            if reason := reason_to_skip(path, file):
                self.skipped.append(Skipped(path=path, reason=reason))
            elif path.endswith(".jsonl"):
                blobs[path] = file.blob
        return blobs

    def _load(self, blobs: dict[str, str], progress: Progress | None) -> set[str]:
        """Replace these entries in the database, and return the paths of the entries that were not skipped."""
        loaded = set()
        last_number = max((indexed.number for indexed in self.before.values()), default=0)
        batch = Batch()
        with scratch_folder("segue-publish-") as folder, self.repository.contents(list(blobs.values())) as contents:
            scratch = folder / "entry.jsonl"  # the archive's reader reads files
            for done, (path, data) in enumerate(zip(blobs, contents, strict=True), 1):
                if path in self.before:
                    batch.remove(self.before[path].number)
                try:
                    batch.add(last_number + done, path, self._as_found(data, blobs[path], scratch))
                    loaded.add(path)
                except (ValueError, SegueError) as error:
                    self.skipped.append(Skipped(path=path, reason=str(error.__cause__ or error).rstrip(".")))
                if batch.is_full():
                    batch.write(self.connection)
                    batch = Batch()
                if progress:
                    progress(done, len(blobs))
        batch.write(self.connection)
        return loaded

    def _as_found(self, data: bytes, blob: str, scratch: Path) -> Found:
        """Put an entry where it can be read. Raises ValueError with the reason if the entry must be skipped."""
        header = header_in(data)
        if not header.scrubbed:
            raise ValueError("it was pushed without scrubbing")
        scratch.write_bytes(data)
        modified = header.updated_at.timestamp()
        ref = Ref(tool=header.tool, id=header.id, path=str(scratch), stamp=blob, modified=modified, size=len(data))
        return Found(self.archive, ref)


def _remote_of(repository: Repository) -> schema.Remote:
    if not repository.url:
        hint = "Run segue archive init with the URL of your team's archive."
        raise SegueError("wrong_archive", "Your archive has no remote, so it is private and is not published.", hint)
    return schema.Remote(identity=git.identity(repository.url), url=_without_credentials(repository.url))


def _without_credentials(url: str) -> str:
    """Remove what every reader of the database must not see. Over SSH the login is part of the address, and stays."""
    if url.lower().startswith(("http://", "https://")):
        without_login = re.sub(r"://[^/]*@", "://", url, count=1)
        return re.sub(r"[?#].*", "", without_login)
    return re.sub(r"(://[^/:@]*):[^/]*@", r"\1@", url, count=1)


def _wait_for_turn(connection: Connection) -> None:
    [attempt] = connection.execute("SELECT pg_try_advisory_lock(%s) AS has_lock", [LOCK_KEY])
    if not attempt.has_lock:
        announce_wait("Another command is publishing to the team index.")
        connection.execute("SELECT pg_advisory_lock(%s)", [LOCK_KEY])
