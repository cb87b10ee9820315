"""Where a session stands: what it began with, and how far it has come. It needs only `.segue/`."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from segue.core.errors import SegueError, suggestion
from segue.core.files import write_atomically
from segue.core.git import git, try_git
from segue.core.workcopy import FOLDER, WorkCopy, state_file
from segue.session.lease import Lease, changing

VERSION = 1
TYPES = ("housekeeping", "feature", "deep")
MAX_HASHED = 1 << 20


class Journal(msgspec.Struct):
    """`start` is the commit that it began at, and `dirty` has a print of each file that was uncommitted then.

    `ignored` has the files and folders that git ignored then, and those that a check has made since.
    `earlier` has the id and orchestrator of each unclosed session that it carries on. It began when the first did.
    `close` notes the `branch` that it commits on, older edits that a hook has `taken`, and what the user said it
    `solves`; then its `pull`, a number and a head; then its result, `closed`. `verdict` is that pull request's since.
    """

    version: int
    session_id: str
    type: str
    began_at: datetime
    start: str | None
    dirty: dict[str, str]
    ignored: list[str] = []
    earlier: dict[str, str] = {}
    is_surveyed: bool = False
    branch: str | None = None
    taken: list[str] = []
    solves: list[str] = []
    pull: tuple[int, str] | None = None
    closed: dict[str, Any] | None = None
    verdict: str | None = None

    def ids(self) -> list[str]:
        return [*self.earlier, self.session_id]

    def is_among(self, session_ids: list[str]) -> bool:
        return any(id in session_ids for id in self.ids())

    def is_its_work(self, root: Path, path: str) -> bool:
        """Whether an uncommitted file has changed since the session began. One that was ignored is the user's."""
        if any(key_of(path) == each or (each.endswith("/") and key_of(path).startswith(each)) for each in self.ignored):
            return False
        return self.dirty.get(key_of(path)) != _print(root / path)

    def was_dirty(self, path: str) -> bool:
        return key_of(path) in self.dirty


def session_type(name: str) -> str:
    if (kind := name.strip().lower()) not in TYPES:
        raise SegueError("usage", f"{name} is not a type of session.", suggestion(kind, list(TYPES)))
    return kind


def new_journal(workcopy: WorkCopy, lease: Lease, type: str) -> Journal:
    dirty = {key_of(path): _print(workcopy.root / path) for path in uncommitted(workcopy.root)}
    ignored = [key_of(each[3:]) for each in _status(workcopy.root, "--ignored=matching") if each.startswith("!!")]
    start = try_git(workcopy.root, "rev-parse", "-q", "--verify", "HEAD")
    return Journal(VERSION, lease.session_id, type, lease.acquired_at, start, dirty, ignored)


def carried_on(old: Journal, leader: str, lease: Lease, type: str) -> Journal:
    """Only on request, since what has changed since `leader` stopped may be the user's own."""
    earlier = old.earlier | {old.session_id: leader}
    return msgspec.structs.replace(old, session_id=lease.session_id, type=type, earlier=earlier)


def journal_of(workcopy: WorkCopy, lease: Lease) -> Journal:
    """A session that a run or an earlier Segue began has none saved, so times tell what was there before it."""
    if (path := _file(workcopy, lease.session_id)).exists():
        return _load(path)
    older = (path for path in uncommitted(workcopy.root) if not _is_newer(workcopy.root / path, lease.acquired_at))
    start = try_git(workcopy.root, "rev-list", "-1", f"--before={lease.acquired_at.isoformat()}", "HEAD")
    dirty = {key_of(path): _print(workcopy.root / path) for path in older}
    return Journal(VERSION, lease.session_id, "feature", lease.acquired_at, start, dirty)


def last_closed(workcopy: WorkCopy) -> Journal | None:
    """The latest session's, if it was closed."""
    paths = (workcopy.root / FOLDER).glob("journals/*.json")
    journal = (path := max(paths, key=os.path.getmtime, default=None)) and _load(path)
    return journal if journal and journal.closed else None


def save_journal(workcopy: WorkCopy, journal: Journal) -> None:
    """The caller holds the lease's lock."""
    write_atomically(_file(workcopy, journal.session_id, create=True), [msgspec.json.encode(journal)])


def amend(workcopy: WorkCopy, journal: Journal, **changes: object) -> None:
    with changing(workcopy):
        saved = _load(path) if (path := _file(workcopy, journal.session_id)).exists() else journal
        save_journal(workcopy, msgspec.structs.replace(saved, **changes))


@contextmanager
def noting_litter(workcopy: WorkCopy, journal: Journal) -> Iterator[None]:
    """A file that a check leaves behind, or an older edit that it reformats, must not pass for the session's work."""
    root, before = workcopy.root, uncommitted(workcopy.root)
    older = [path for path in before if journal.was_dirty(path) and not journal.is_its_work(root, path)]
    try:
        yield
    finally:
        made = [key_of(path) for path, state in uncommitted(root).items() if state == "??" and path not in before]
        dirty = journal.dirty | {key_of(path): _print(root / path) for path in older}
        if made or dirty != journal.dirty:
            journal.ignored, journal.dirty = [*journal.ignored, *made], dirty
            amend(workcopy, journal, ignored=journal.ignored, dirty=dirty)


def uncommitted(root: Path) -> dict[str, str]:
    """Each path with git's two letters. One that was taken out of the index is listed twice, and keeps the first."""
    states: dict[str, str] = {}
    for entry in _status(root):
        states.setdefault(entry[3:], entry[:2])
    return states


def key_of(path: str) -> str:
    """As a journal has it, since JSON holds no stray bytes."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _status(root: Path, *options: str) -> list[str]:
    words = ("--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return list(filter(None, os.fsdecode(git(root, *words, *options)).split("\0")))


def _print(path: Path) -> str:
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
        if (journal := msgspec.json.decode(path.read_bytes(), type=Journal)).version == VERSION:
            return journal
    raise SegueError("unreadable", f"{path} is damaged, or is from a newer Segue.", "Delete it, and go on.")
