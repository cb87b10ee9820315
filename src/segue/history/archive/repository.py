"""The archive's bare clone.

Its branch is what the remote is known to have. What is not sent yet is one commit under `UNSENT`, which is rebuilt on
the branch whenever that moves. So there is never a merge, a rebase or an index for a kill to leave half done.
"""

import getpass
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from segue.core import git
from segue.core.errors import SegueError, cause
from segue.core.locks import locked
from segue.core.paths import state_dir
from segue.history.archive.entry import FOLDER, parse_header

UNSENT = "refs/segue/unsent"
FORMER = "refs/segue/former"
LOCK_SECONDS = 60
NETWORK_SECONDS = 900
TRIES = 12
SETTINGS = {
    "gc.autoDetach": "false",  # nothing may go on in the background once the lock is given up
    "core.compression": "1",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
}


class File(NamedTuple):
    mode: str
    blob: str
    size: int


class Repository:
    def __init__(self, folder: Path, may_prompt: bool = False) -> None:
        self.folder, self.may_prompt = folder, may_prompt
        self.path = folder / "repository.git"

    @cached_property
    def url(self) -> str | None:
        return git.try_git(self.path, "--git-dir=.", "config", "--local", "remote.origin.url")

    @property
    def branch(self) -> str:
        return self.run("symbolic-ref", "HEAD").decode().strip()

    @cached_property
    def author(self) -> str:
        return git.try_git(self.path, "config", "user.name") or getpass.getuser()

    def run(self, *arguments: str, stdin: bytes | IO[bytes] = b"") -> bytes:
        return git.git(self.path, "--git-dir=.", *arguments, stdin=stdin)

    def commit_at(self, name: str) -> str | None:
        return git.try_git(self.path, "--git-dir=.", "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")

    def files(self, commit: str | None) -> dict[str, File]:
        listing = self.run("ls-tree", "-r", "-l", "-z", commit, "--", FOLDER) if commit else b""
        rows = (row.partition("\t") for row in listing.decode(errors="replace").split("\0") if row)
        found = {path: about.split() for about, _, path in rows}
        return {path: File(mode, blob, int(size.strip("-") or 0)) for path, (mode, _, blob, size) in found.items()}

    def unsent(self) -> dict[str, File]:
        if not (commit := self.commit_at(UNSENT)):
            return {}
        before = self.files(self.commit_at(f"{commit}~1"))
        return {path: file for path, file in self.files(commit).items() if before.get(path) != file}

    def unscrubbed(self, files: dict[str, File]) -> int:
        with self.contents([file.blob for file in files.values()]) as contents:
            return sum(not parse_header(data.partition(b"\n")[0]).scrubbed for data in contents)

    def everything(self) -> dict[str, File]:
        unsent = self.unsent()  # first, so that what a rival sends meanwhile is in one or the other
        return self.files(self.commit_at(self.branch)) | unsent

    @contextmanager
    def locked(self) -> Iterator[None]:
        busy = SegueError("busy", "Another command is using the archive.", "Run again when it has finished.")
        try:
            with locked(state_dir() / "locks" / f"archive-{self.folder.name}.lock", LOCK_SECONDS, busy):
                for stale in (*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")):  # of a git that was killed
                    stale.unlink(missing_ok=True)
                yield
        except OSError as error:
            hint = "Check the disk's space and permissions."
            raise SegueError("write_failed", f"Cannot write the archive: {cause(error)}", hint) from None

    def stage(self, blobs: dict[str, str]) -> str | None:
        """Make the unsent commit anew, on the branch, with these files too. None if it would change nothing."""
        parent = self.commit_at(self.branch)
        there = self.files(parent)
        wanted = {path: file.blob for path, file in self.unsent().items()} | blobs
        changes = {path: blob for path, blob in wanted.items() if path not in there or there[path].blob != blob}
        if not changes:
            self.run("update-ref", "-d", UNSENT)
            return None
        message = f"Archive {len(changes)} conversation{'s' * (len(changes) > 1)}\n"
        lines = [
            f"reset {UNSENT}",
            f"commit {UNSENT}",
            f"committer {self._committer()}",
            f"data {len(message)}",
            message,
        ]
        lines[-1] += f"from {parent}" if parent else ""
        lines += [f"M 100644 {blob} {path}" for path, blob in changes.items()]
        self.run("fast-import", "--quiet", "--force", "--done", stdin="\n".join([*lines, "done\n"]).encode())
        return self.commit_at(UNSENT)

    def fetch(self) -> None:
        """If the remote has lost history, this clone may have the last of it, and keeps that under `FORMER`."""
        if not self.url:
            return
        if before := self.commit_at(self.branch):
            self.run("update-ref", f"{FORMER}/{before}", before)
        self._remote("fetch", "--quiet", "--no-tags", "--prune", "origin", "+refs/heads/*:refs/heads/*")
        self.follow_a_real_branch()
        if self.commit_at(self.branch):
            for kept in self.run("for-each-ref", "--format=%(refname)", f"--merged={self.branch}", FORMER).split():
                self.run("update-ref", "-d", kept.decode())

    def follow_a_real_branch(self) -> None:
        """The remote's branch may have been renamed, or its HEAD may name one that nobody ever pushed."""
        branches = self.run("for-each-ref", "--format=%(refname)", "refs/heads").decode().split()
        if branches and self.branch not in branches:
            self.run("symbolic-ref", "HEAD", min(branches, key=lambda each: each != "refs/heads/main"))

    def send(self) -> str | None:
        """Put the unsent commit on the branch, at the remote too. Returns it."""
        failure = SegueError("push_failed", "")
        for attempt in range(TRIES):
            before = self.commit_at(self.branch)
            self.fetch()
            if attempt > 2 and self.commit_at(self.branch) == before and "lock" not in failure.message:
                break  # refused for some reason other than a rival
            if not (commit := self.stage({})):
                return None
            try:
                if self.url:
                    self._remote("push", "--quiet", "origin", f"{commit}:{self.branch}")
            except git.GitError as error:
                failure = error
                time.sleep(random.uniform(0, 0.1 * (attempt + 1)))
            else:
                self.run("update-ref", self.branch, commit)
                self.run("update-ref", "-d", UNSENT)
                return commit
        raise failure

    @contextmanager
    def contents(self, blobs: list[str]) -> Iterator[Iterator[bytes]]:
        """Each blob's bytes in turn, with one in memory at a time."""
        with tempfile.TemporaryFile(dir=self.folder) as names:
            names.write("".join(f"{blob}\n" for blob in blobs).encode())
            names.seek(0)
            with git.reading(self.path, "--git-dir=.", "cat-file", "--batch", stdin=names) as output:
                yield (output.read(int(line.split()[2]) + 1)[:-1] for line in output)

    def _remote(self, *arguments: str) -> None:
        timeout = None if self.may_prompt else NETWORK_SECONDS
        git.git(self.path, "--git-dir=.", *arguments, timeout=timeout, may_prompt=self.may_prompt)

    def _committer(self) -> str:
        name, email = self.author, git.try_git(self.path, "config", "user.email") or ""
        clean = str.maketrans("", "", "<>\n")
        return f"{name.translate(clean)} <{email.translate(clean)}> {int(time.time())} +0000"
