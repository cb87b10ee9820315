"""Uncommitted work as commits under private refs. The user's index, branch and stash are never touched."""

import hashlib
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from fnmatch import fnmatch
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.locks import locked
from segue.core.safe_git import QuietGit, Status
from segue.core.workcopy import FOLDER, WorkCopy, state_file

REFS = "refs/segue/snapshots"
KEEP_DAYS, KEEP_COUNT = 14, 500
MAX_FILE = 50_000_000
SECRET_FILES = (".env", ".env.*", "*.pem", "*.key", "id_rsa", "id_ed25519", ".netrc", ".pypirc")
IDENTITY = {f"GIT_{who}_{what}": "segue" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


class Snapshot(NamedTuple):
    """`id` is a commit, so git can show it. `is_here` is false for one from another worktree."""

    id: str
    taken_at: datetime
    summary: str
    is_here: bool


class Restored(NamedTuple):
    """`saved` is a snapshot of what was there before, if anything was uncommitted."""

    id: str
    files: list[str]
    saved: str | None


def list_snapshots(*, cwd: str | os.PathLike[str] | None = None) -> list[Snapshot]:
    """Newest first."""
    return [snapshot for _, _, snapshot in Snapshots(WorkCopy.at(cwd)).stored()]


def restore_snapshot(id: str | None = None, *, cwd: str | os.PathLike[str] | None = None) -> Restored:
    """Put back the files that a snapshot had changed (by default the newest unlike now), saving what is there."""
    snapshots = Snapshots(WorkCopy.at(cwd))
    now = None if id else snapshots.take("before a restore")
    matches = [
        each
        for _, _, each in snapshots.stored()
        if (each.id.startswith(id[:12]) or each.id.endswith(id) if id else each.is_here and each.id != now)
    ]
    if not matches:
        problem = "There is no such snapshot." if id else "No snapshot here differs from the files as they are."
        raise SegueError("not_found", problem, "Run segue checkpoint --list.")
    if id and len(names := {each.id for each in matches}) > 1:
        raise SegueError("ambiguous", f"{id} could be {', '.join(sorted(names))}.", "Give more of the id.")
    return snapshots.restore(matches[0].id)


class Snapshots:
    def __init__(self, workcopy: WorkCopy) -> None:
        workcopy.require_git()
        self.workcopy, self.git = workcopy, QuietGit(workcopy.root)
        self.left_out: list[str] = []
        self._worktree = hashlib.sha256(os.fsencode(workcopy.root)).hexdigest()[:8]

    def stored(self) -> list[tuple[str, str, Snapshot]]:
        """Each with its ref and its tree."""
        rows = self.git("for-each-ref", "--sort=-refname", "--format=%(refname) %(tree) %(objectname) %(subject)", REFS)
        found = []
        for ref, tree, commit, summary in (row.split(" ", 3) for row in rows.split("\n") if row):
            taken, _, worktree = ref.rpartition("/")[2].partition("-")
            at = datetime.fromtimestamp(int(taken) / 1e9, UTC)
            found.append((ref, tree, Snapshot(commit[:12], at, summary, worktree == self._worktree)))
        return found

    def take(self, reason: str) -> str | None:
        """The snapshot of the work as it is now, which may be an earlier one. None if all is committed."""
        with self._locked():
            return self._take(reason)

    def restore(self, snapshot: str) -> Restored:
        with self._locked(), self._own_index() as index:
            changes = self.git("diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-status", snapshot).split(
                "\0"
            )
            states = dict(zip(changes[1::2], changes[::2], strict=False))
            if folders := [path for path in states if (self.workcopy.root / path).is_dir() and not self._is_file(path)]:
                message = f"{folders[0]} is now a folder, and restoring the file of that name would delete it."
                raise SegueError("write_failed", message, "Move it away first.")
            saved = self._take("before a restore", also=[path for path in states if self._is_file(path)])
            self.git("read-tree", snapshot, variables=index)
            for path in (path for path, state in states.items() if state == "D" and self._is_file(path)):
                (self.workcopy.root / path).unlink()
            kept = [path for path, state in states.items() if state != "D"]
            self.git("checkout-index", "--force", "-z", "--stdin", stdin=_joined(kept), variables=index)
        return Restored(snapshot, list(states), saved)

    def _take(self, reason: str, also: list[str] | None = None) -> str | None:
        """`also` are files that are about to be overwritten, and so are saved even if they are ignored or huge."""
        status, stored = self.git.status(), self.stored()
        self.left_out = [path for path in status.paths if not self._is_wanted(path)]
        paths = [*set(status.paths).difference(self.left_out), *(also or [])]
        with self._own_index() as index:
            self.git("read-tree", status.commit or "--empty", variables=index)
            clean = self.git("write-tree", variables=index)
            self.git(
                "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=_joined(paths), variables=index
            )
            tree = self.git("write-tree", variables=index)
        last = next(((each, snapshot.id) for _, each, snapshot in stored if snapshot.is_here), ("", ""))
        commit = None if tree == clean else last[1] if tree == last[0] else self._commit(tree, status, reason)
        self._expire(stored, keep=commit)
        return commit

    def _commit(self, tree: str, status: Status, reason: str) -> str:
        files = f"{len(status.paths)} file{'s' * (len(status.paths) != 1)}"
        message = f"{files} on {status.branch or 'no branch'}, {reason}"
        parent = ["-p", status.commit] if status.commit else []
        commit = self.git("commit-tree", "--no-gpg-sign", *parent, "-m", message, tree, variables=IDENTITY)
        self.git("update-ref", f"{REFS}/{time.time_ns()}-{self._worktree}", commit)
        return commit[:12]

    def _expire(self, stored: list[tuple[str, str, Snapshot]], keep: str | None) -> None:
        oldest = time.time() - KEEP_DAYS * 86_400
        old = [
            f"delete {ref}\n"
            for number, (ref, _, each) in enumerate(stored)
            if each.id != keep and (number >= KEEP_COUNT or each.taken_at.timestamp() < oldest)
        ]
        if old:
            self.git("update-ref", "--stdin", stdin="".join(old).encode())

    def _is_file(self, path: str) -> bool:
        """And not one that lies behind a link, out of the working copy."""
        full = self.workcopy.root / path
        return (full.is_symlink() or full.is_file()) and full.parent.resolve() == full.parent

    def _is_wanted(self, path: str) -> bool:
        """A deleted file is; a nested repository is not, and nor are credentials, since a mirror takes every ref."""
        name = os.path.basename(path)
        if any(fnmatch(name, each) for each in SECRET_FILES) and not name.endswith((".example", ".sample")):
            return False
        if self._is_file(path):
            return (self.workcopy.root / path).lstat().st_size <= MAX_FILE
        return not os.path.lexists(self.workcopy.root / path)

    @contextmanager
    def _own_index(self) -> Iterator[dict[str, str]]:
        with tempfile.TemporaryDirectory(dir=self.workcopy.root / FOLDER) as folder:
            yield {"GIT_INDEX_FILE": os.path.join(folder, "index")}

    def _locked(self) -> AbstractContextManager[int]:
        busy = SegueError("busy", "Another snapshot is being taken.", "Try again in a moment.")
        return locked(state_file(self.workcopy.root, "snapshot.lock", create=True), 30, busy)


def _joined(paths: list[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
