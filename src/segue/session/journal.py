"""Where a session stands: what it began with, and how far it has come. It needs only `.segue/`."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from segue.core.errors import SegueError, suggestion
from segue.core.files import write_atomically
from segue.core.git import commit_of, git, split_entries, try_git
from segue.core.workcopy import FOLDER, WorkCopy, state_file
from segue.session.lease import Lease, changing

VERSION = 1
TYPES = ("housekeeping", "feature", "deep")
MAX_HASHED = 1 << 20

# Two of the codes of `git status --porcelain`
UNTRACKED = "??"
IGNORED = "!!"


class Journal(msgspec.Struct):
    """What a session began with, and how far it has come. The field names are a stored format."""

    version: int
    session_id: str
    type: str
    began_at: datetime  # if it carries on other sessions, when the first of those began
    start: str | None  # the commit that it began at
    dirty: dict[str, str]  # a fingerprint of each file that was uncommitted then
    ignored: list[str] = []  # the files and folders that git ignored then, and those that a check has made since
    earlier: dict[str, str] = {}  # the orchestrator of each unclosed session that it carries on, by id
    is_surveyed: bool = False

    # Recorded by `close` as it goes, so that it can be repeated
    branch: str | None = None  # the branch that it commits on
    taken: list[str] = []  # the user's older edits that a git hook added to the commit
    solves: list[str] = []  # the issues that the user said it solves
    pull: tuple[int, str] | None = None  # the pull request's number and head
    closed: dict[str, Any] | None = None  # the result of closing
    verdict: str | None = None  # the verdict on the pull request since then
    title: str | None = None  # what the user asked of the pull request: its title, whether it is a draft, and its base
    draft: bool = False
    base: str | None = None
    closed_head: str | None = None  # the commit that was checked out when the session was closed

    def ids(self) -> list[str]:
        """Return the ids of the sessions that this session carries on, and then its own."""
        return [*self.earlier, self.session_id]

    def is_among(self, session_ids: list[str]) -> bool:
        """Say whether the list holds this session, or a session that it carries on."""
        return any(id in session_ids for id in self.ids())

    def is_its_work(self, root: Path, path: str) -> bool:
        """Say whether an uncommitted file has changed since the session began. A file that was ignored never counts."""
        key = key_of(path)
        for ignored in self.ignored:
            is_in_folder = ignored.endswith("/") and key.startswith(ignored)
            if key == ignored or is_in_folder:
                return False
        return self.dirty.get(key) != _fingerprint(root / path)

    def was_dirty(self, path: str) -> bool:
        """Say whether the file was already uncommitted when the session began."""
        return key_of(path) in self.dirty


def session_type(name: str) -> str:
    """Return a type of session in its standard form. Raises `usage` if there is no such type."""
    kind = name.strip().lower()
    if kind not in TYPES:
        raise SegueError("usage", f"{name} is not a type of session.", suggestion(kind, list(TYPES)))
    return kind


def new_journal(workcopy: WorkCopy, lease: Lease, type: str) -> Journal:
    """Record how the working copy looks as a session begins. Nothing is saved."""
    root = workcopy.root
    ignored = [key_of(path) for code, path in _status(root, "--ignored=matching") if code == IGNORED]
    return Journal(
        version=VERSION,
        session_id=lease.session_id,
        type=type,
        began_at=lease.acquired_at,
        start=commit_of(root, "HEAD"),
        dirty=_fingerprints(root, uncommitted(root)),
        ignored=ignored,
    )


def carried_on(old: Journal, leader: str, lease: Lease, type: str) -> Journal:
    """Return the journal for a new session that takes over an unclosed session, which `leader` led.

    This is done only on request, because what has changed since `leader` stopped may be the user's own work.
    """
    earlier = old.earlier | {old.session_id: leader}
    return msgspec.structs.replace(old, session_id=lease.session_id, type=type, earlier=earlier)


def journal_of(workcopy: WorkCopy, lease: Lease) -> Journal:
    """Load the journal of the lease's session.

    A session begun by a run or an earlier Segue has none saved. Its journal is worked out from files' times instead.
    """
    saved = _file(workcopy, lease.session_id)
    if saved.exists():
        return _load(saved)
    root = workcopy.root
    older = [path for path in uncommitted(root) if not _is_newer(root / path, lease.acquired_at)]
    start = try_git(root, "rev-list", "-1", f"--before={lease.acquired_at.isoformat()}", "HEAD")
    return Journal(
        version=VERSION,
        session_id=lease.session_id,
        type="feature",
        began_at=lease.acquired_at,
        start=start,
        dirty=_fingerprints(root, older),
    )


def last_closed(workcopy: WorkCopy) -> Journal | None:
    """Return the latest session's journal, if that session was closed."""
    paths = list((workcopy.root / FOLDER).glob("journals/*.json"))
    if not paths:
        return None
    journal = _load(max(paths, key=os.path.getmtime))
    return journal if journal.closed else None


def save_journal(workcopy: WorkCopy, journal: Journal) -> None:
    """Write the journal. The caller must hold the lease's lock."""
    write_atomically(_file(workcopy, journal.session_id, create=True), [msgspec.json.encode(journal)])


def amend(workcopy: WorkCopy, journal: Journal, **changes: object) -> None:
    """Change some fields of the saved journal, under the lease's lock. `journal` itself is not changed."""
    with changing(workcopy):
        path = _file(workcopy, journal.session_id)
        saved = _load(path) if path.exists() else journal
        save_journal(workcopy, msgspec.structs.replace(saved, **changes))


@contextmanager
def noting_litter(workcopy: WorkCopy, journal: Journal) -> Iterator[None]:
    """Record the files that checks create, and the older edits that they reformat, as not being the session's work."""
    root = workcopy.root
    before = uncommitted(root)
    older_edits = [path for path in before if journal.was_dirty(path) and not journal.is_its_work(root, path)]
    try:
        yield
    finally:
        untracked = [path for path, code in uncommitted(root).items() if code == UNTRACKED]
        created = [key_of(path) for path in untracked if path not in before]
        dirty = journal.dirty | _fingerprints(root, older_edits)
        if created or dirty != journal.dirty:
            journal.ignored = [*journal.ignored, *created]
            journal.dirty = dirty
            amend(workcopy, journal, ignored=journal.ignored, dirty=dirty)


def uncommitted(root: Path) -> dict[str, str]:
    """Return git's two-letter status for each uncommitted path."""
    states: dict[str, str] = {}
    for code, path in _status(root):
        states.setdefault(path, code)  # a file taken out of the index is listed twice, and keeps its first code
    return states


def key_of(path: str) -> str:
    """Return a path as a journal stores it. Bytes that are not UTF-8 are escaped, because JSON cannot hold them."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _status(root: Path, *options: str) -> list[tuple[str, str]]:
    """Return the two-letter code and the path of each entry of `git status`."""
    command = ("--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    entries = split_entries(git(root, *command, *options))
    return [(entry[:2], entry[3:]) for entry in entries]  # each reads "XY path"


def _fingerprints(root: Path, paths: Iterable[str]) -> dict[str, str]:
    return {key_of(path): _fingerprint(root / path) for path in paths}


def _fingerprint(path: Path) -> str:
    """Return text that changes when the file does: a hash for a small file, and otherwise its size and time."""
    with suppress(OSError):
        found = path.lstat()
        if stat.S_ISREG(found.st_mode) and found.st_size <= MAX_HASHED:
            return f"{found.st_mode:o} {hashlib.sha256(path.read_bytes()).hexdigest()[:32]}"
        return f"{found.st_mode:o} {found.st_size} {found.st_mtime_ns}"
    return "gone"


def _is_newer(path: Path, moment: datetime) -> bool:
    return os.path.lexists(path) and path.lstat().st_mtime >= moment.timestamp()


def _file(workcopy: WorkCopy, session_id: str, create: bool = False) -> Path:
    return state_file(workcopy.root, f"journals/{session_id}.json", create)


def _load(path: Path) -> Journal:
    with suppress(OSError, msgspec.DecodeError):
        journal = msgspec.json.decode(path.read_bytes(), type=Journal)
        if journal.version == VERSION:
            return journal
    raise SegueError("unreadable", f"{path} is damaged, or is from a newer Segue.", "Delete it, and go on.")
