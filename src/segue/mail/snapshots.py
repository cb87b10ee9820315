"""Uncommitted work as commits under private refs. The user's index, branch and stash are never touched."""

import hashlib
import os
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.git import join_entries, scratch_index, split_entries
from segue.core.ids import full_id
from segue.core.locks import locked
from segue.core.safe_git import QuietGit, Status
from segue.core.wording import counted
from segue.core.workcopy import FOLDER, WorkCopy, state_file
from segue.mail.credential_files import is_credential_file

REFS = "refs/segue/snapshots"
KEEP_DAYS = 14
KEEP_COUNT = 500
ID_LENGTH = 12
LOCK_SECONDS = 30
MAX_FILE = 50_000_000
IDENTITY = {
    "GIT_AUTHOR_NAME": "segue",
    "GIT_AUTHOR_EMAIL": "segue",
    "GIT_COMMITTER_NAME": "segue",
    "GIT_COMMITTER_EMAIL": "segue",
}


class Snapshot(NamedTuple):
    """Uncommitted work at one moment. `id` is a commit. `is_here` is false if it is from another worktree."""

    id: str
    taken_at: datetime
    summary: str
    is_here: bool


class Restored(NamedTuple):
    """The result of a restore. `saved` is a snapshot of what was there before, if anything was uncommitted."""

    id: str
    files: list[str]
    saved: str | None


class Stored(NamedTuple):
    """A snapshot, with the ref that keeps it and the tree that it holds."""

    ref: str
    tree: str
    snapshot: Snapshot


def list_snapshots(*, cwd: str | os.PathLike[str] | None = None) -> list[Snapshot]:
    """List the snapshots of all the repository's worktrees, newest first."""
    return [stored.snapshot for stored in Snapshots(WorkCopy.at(cwd)).stored()]


def restore_snapshot(id: str | None = None, *, cwd: str | os.PathLike[str] | None = None) -> Restored:
    """Put back the files that a snapshot had changed, after taking a snapshot of what is there now.

    Without `id`, use this worktree's newest snapshot that differs from the files as they are.
    """
    snapshots = Snapshots(WorkCopy.at(cwd))
    if id:
        ids = [stored.snapshot.id for stored in snapshots.stored()]
        typed = id[:ID_LENGTH]  # git prints the whole id of the commit
        return snapshots.restore(full_id(typed, ids, "snapshot", "segue checkpoint --list"))

    current = snapshots.take("before a restore")
    for stored in snapshots.stored():
        if stored.snapshot.is_here and stored.snapshot.id != current:
            return snapshots.restore(stored.snapshot.id)
    message = "No snapshot here differs from the files as they are."
    raise SegueError("not_found", message, "Run segue checkpoint --list.")


class Snapshots:
    """Takes and restores a working copy's snapshots. `left_out` names the files that the last snapshot skipped."""

    def __init__(self, workcopy: WorkCopy) -> None:
        workcopy.require_git()
        self.workcopy = workcopy
        self.git = QuietGit(workcopy.root)
        self.left_out: list[str] = []
        self._worktree_id = hashlib.sha256(os.fsencode(workcopy.root)).hexdigest()[:8]

    def stored(self) -> list[Stored]:
        """Return the repository's snapshots, newest first. Each ref is named `NANOSECONDS-WORKTREE_ID`."""
        row_format = "--format=%(refname) %(tree) %(objectname) %(subject)"
        rows = self.git("for-each-ref", "--sort=-refname", row_format, REFS)
        found = []
        for row in filter(None, rows.split("\n")):
            ref, tree, commit, summary = row.split(" ", 3)
            nanoseconds, _, worktree_id = ref.rpartition("/")[2].partition("-")
            snapshot = Snapshot(
                id=commit[:ID_LENGTH],
                taken_at=datetime.fromtimestamp(int(nanoseconds) / 1e9, UTC),
                summary=summary,
                is_here=worktree_id == self._worktree_id,
            )
            found.append(Stored(ref, tree, snapshot))
        return found

    def take(self, reason: str) -> str | None:
        """Snapshot the uncommitted work, and return the snapshot's id, or None if all is committed.

        If nothing has changed since the last snapshot, that snapshot's id is returned.
        """
        with self._locked():
            return self._take(reason)

    def restore(self, snapshot: str) -> Restored:
        """Put back the files that `snapshot` had changed, after taking a snapshot of what they replace."""
        root = self.workcopy.root
        with self._locked(), scratch_index(root / FOLDER) as index:
            states = self._changes_in(snapshot)
            for path in states:
                if (root / path).is_dir() and not self._is_file(path):
                    message = f"{path} is now a folder, and restoring the file of that name would delete the folder."
                    raise SegueError("write_failed", message, "Move the folder away first.")

            overwritten = [path for path in states if self._is_file(path)]
            saved = self._take("before a restore", also=overwritten)

            self.git("read-tree", snapshot, variables=index)
            for path in overwritten:
                if states[path] == "D":
                    (root / path).unlink()
            written = [path for path, state in states.items() if state != "D"]
            self.git("checkout-index", "--force", "-z", "--stdin", stdin=join_entries(written), variables=index)
        return Restored(snapshot, list(states), saved)

    def _changes_in(self, snapshot: str) -> dict[str, str]:
        """Return the paths that a snapshot changed, each with git's letter for the change, such as D for deleted."""
        listing = self.git("diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-status", snapshot)
        entries = split_entries(listing)  # a letter, its path, the next letter, and so on
        return dict(zip(entries[1::2], entries[::2], strict=True))

    def _take(self, reason: str, also: Sequence[str] = ()) -> str | None:
        """Do the work of `take`. The files in `also` are about to be overwritten, so even ignored ones are saved."""
        status = self.git.status()
        stored = self.stored()
        self.left_out = [path for path in status.paths if not self._is_wanted(path)]
        paths = [*set(status.paths).difference(self.left_out), *also]

        with scratch_index(self.workcopy.root / FOLDER) as index:
            self.git("read-tree", status.commit or "--empty", variables=index)
            committed_tree = self.git("write-tree", variables=index)
            update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]
            self.git(*update, stdin=join_entries(paths), variables=index)
            tree = self.git("write-tree", variables=index)

        previous = next((candidate for candidate in stored if candidate.snapshot.is_here), None)
        if tree == committed_tree:
            snapshot_id = None
        elif previous and tree == previous.tree:
            snapshot_id = previous.snapshot.id
        else:
            snapshot_id = self._commit(tree, status, reason)
        self._expire(stored, keep=snapshot_id)
        return snapshot_id

    def _commit(self, tree: str, status: Status, reason: str) -> str:
        files = counted(len(status.paths), "file")
        message = f"{files} on {status.branch or 'no branch'}, {reason}"
        parent = ["-p", status.commit] if status.commit else []
        commit = self.git("commit-tree", "--no-gpg-sign", *parent, "-m", message, tree, variables=IDENTITY)
        self.git("update-ref", f"{REFS}/{time.time_ns()}-{self._worktree_id}", commit)
        return commit[:ID_LENGTH]

    def _expire(self, stored: list[Stored], keep: str | None) -> None:
        """Delete the snapshots that are too old or too many, except the snapshot with the id `keep`."""
        oldest_kept = time.time() - KEEP_DAYS * 86_400
        commands = []
        for number, (ref, _, snapshot) in enumerate(stored):
            has_expired = number >= KEEP_COUNT or snapshot.taken_at.timestamp() < oldest_kept
            if has_expired and snapshot.id != keep:
                commands.append(f"delete {ref}\n")
        if commands:
            self.git("update-ref", "--stdin", stdin="".join(commands).encode())

    def _is_file(self, path: str) -> bool:
        """Say whether `path` is a file or a link, and does not lie behind a link that may leave the working copy."""
        full = self.workcopy.root / path
        is_behind_link = full.parent.resolve() != full.parent
        return (full.is_symlink() or full.is_file()) and not is_behind_link

    def _is_wanted(self, path: str) -> bool:
        """Say whether a changed path belongs in a snapshot.

        Credentials do not, since `git push --mirror` sends every ref. Nor do huge files and nested repositories.
        """
        if is_credential_file(path):
            return False
        full = self.workcopy.root / path
        if self._is_file(path):
            return full.lstat().st_size <= MAX_FILE
        return not os.path.lexists(full)  # a deletion is wanted, and a folder here is a nested repository

    def _locked(self) -> AbstractContextManager[int]:
        busy = SegueError("busy", "Another snapshot is being taken.", "Try again in a moment.")
        return locked(state_file(self.workcopy.root, "snapshot.lock", create=True), LOCK_SECONDS, busy)
