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
from segue.core.git import ask, git
from segue.core.workcopy import FOLDER, WorkCopy, state_file
from segue.session.lease import Lease, changing

VERSION = 1
TYPES = ("housekeeping", "feature", "deep")
MAX_HASHED = 1 << 20


class Journal(msgspec.Struct):
    """`start` is the commit that it began at, and `dirty` has a print of each file that was uncommitted then.

    `ignored` has the files and folders that git ignored then, and those that a check has made since.
    `branch` is set once `close` begins to commit, and `pull`, a number and a head, once it has a pull request.
    `closed` is the result of `close`, and `is_reviewed` says whether its pull request has had a verdict since.
    """

    version: int
    session_id: str
    type: str
    start: str | None
    dirty: dict[str, str]
    ignored: list[str] = []
    is_surveyed: bool = False
    branch: str | None = None
    pull: tuple[int, str] | None = None
    closed: dict[str, Any] | None = None
    is_reviewed: bool = False

    def is_its_work(self, root: Path, path: str) -> bool:
        """Whether an uncommitted file has changed since the session began. One that was ignored is the user's."""
        if any(_key(path) == each or (each.endswith("/") and _key(path).startswith(each)) for each in self.ignored):
            return False
        return self.dirty.get(_key(path)) != _print(root / path)

    def was_dirty(self, path: str) -> bool:
        return _key(path) in self.dirty


def session_type(name: str) -> str:
    if (kind := name.strip().lower()) not in TYPES:
        raise SegueError("usage", f"{name} is not a type of session.", suggestion(kind, list(TYPES)))
    return kind


def new_journal(copy: WorkCopy, session_id: str, type: str) -> Journal:
    dirty = {_key(path): _print(copy.root / path) for path in uncommitted(copy.root)}
    ignored = [_key(each[3:]) for each in _status(copy.root, "--ignored=matching") if each.startswith("!!")]
    return Journal(VERSION, session_id, type, ask(copy.root, "rev-parse", "-q", "--verify", "HEAD"), dirty, ignored)


def journal_of(copy: WorkCopy, lease: Lease) -> Journal:
    """A session that a run or an earlier Segue began has none saved, so times tell what was there before it."""
    if (path := _file(copy, lease.session_id)).exists():
        return _load(path)
    older = (path for path in uncommitted(copy.root) if not _is_newer(copy.root / path, lease.acquired_at))
    start = ask(copy.root, "rev-list", "-1", f"--before={lease.acquired_at.isoformat()}", "HEAD")
    return Journal(VERSION, lease.session_id, "feature", start, {_key(it): _print(copy.root / it) for it in older})


def last_closed(copy: WorkCopy) -> Journal | None:
    """The latest session's, if it was closed."""
    paths = (copy.root / FOLDER).glob("journals/*.json")
    journal = (path := max(paths, key=os.path.getmtime, default=None)) and _load(path)
    return journal if journal and journal.closed else None


def save_journal(copy: WorkCopy, journal: Journal) -> None:
    """The caller holds the lease's lock."""
    write_atomically(_file(copy, journal.session_id, create=True), [msgspec.json.encode(journal)])


def amend(copy: WorkCopy, journal: Journal, **changes: object) -> None:
    with changing(copy):
        saved = _load(path) if (path := _file(copy, journal.session_id)).exists() else journal
        save_journal(copy, msgspec.structs.replace(saved, **changes))


@contextmanager
def noting_litter(copy: WorkCopy, journal: Journal) -> Iterator[None]:
    """What a check leaves behind, such as a coverage file, must not pass for the session's work."""
    before = set(_status(copy.root))
    try:
        yield
    finally:
        if made := [_key(each[3:]) for each in _status(copy.root) if each.startswith("??") and each not in before]:
            journal.ignored = [*journal.ignored, *made]
            amend(copy, journal, ignored=journal.ignored)


def uncommitted(root: Path) -> list[str]:
    return list(dict.fromkeys(entry[3:] for entry in _status(root)))


def _status(root: Path, *options: str) -> list[str]:
    words = ("--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return list(filter(None, os.fsdecode(git(root, *words, *options)).split("\0")))


def _key(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _print(path: Path) -> str:
    with suppress(OSError):
        found = path.lstat()
        if stat.S_ISREG(found.st_mode) and found.st_size <= MAX_HASHED:
            return f"{found.st_mode:o} {hashlib.sha256(path.read_bytes()).hexdigest()[:32]}"
        return f"{found.st_mode:o} {found.st_size} {found.st_mtime_ns}"
    return "gone"


def _is_newer(path: Path, moment: datetime) -> bool:
    return os.path.lexists(path) and path.lstat().st_mtime >= moment.timestamp()


def _file(copy: WorkCopy, session_id: str, create: bool = False) -> Path:
    return state_file(copy.root, f"journals/{session_id}.json", create)


def _load(path: Path) -> Journal:
    with suppress(OSError, msgspec.DecodeError):
        if (journal := msgspec.json.decode(path.read_bytes(), type=Journal)).version == VERSION:
            return journal
    raise SegueError("unreadable", f"{path} is damaged, or is from a newer Segue.", "Delete it, and go on.")
