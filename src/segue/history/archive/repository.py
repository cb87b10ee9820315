"""Work with the archive's bare clone.

The clone's branch is what the remote is known to have. Everything not yet sent is one commit under `UNSENT`, which is
rebuilt on the branch whenever the branch moves. So a kill can never leave a merge, a rebase or an index half done.
"""

import getpass
import hashlib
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
from segue.core.files import PRIVATE_FILE
from segue.core.locks import locked
from segue.core.paths import state_dir
from segue.core.wording import counted
from segue.history.archive.entry import FOLDER, parse_header

UNSENT = "refs/segue/unsent"
FORMER = "refs/segue/former"
LOCK_SECONDS = 60
NETWORK_SECONDS = 900
TRIES = 12
TRIES_WITHOUT_RACE = 3  # after this many, a push is retried only if another push got in its way
RETRY_STEP_SECONDS = 0.1
MAIN_BRANCH = "refs/heads/main"
LEFTOVERS = (
    "entries/draft",
    "repository.git/*.lock",
    "repository.git/refs/**/*.lock",
    "repository.git/fast_import_crash_*",
    "repository.git/objects/*/tmp_*",
    "repository.git/objects/pack/.tmp-*",
)
SETTINGS = {
    "gc.autoDetach": "false",  # nothing may keep running in the background once the lock is released
    "core.compression": "1",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
}


class File(NamedTuple):
    """A file in a commit. `blob` is git's id for its content."""

    mode: str
    blob: str
    size: int


class Repository:
    """The bare clone in an archive's `folder`. Hold `locked()` while changing it."""

    def __init__(self, folder: Path, may_prompt: bool = False) -> None:
        self.folder = folder
        self.may_prompt = may_prompt
        self.path = folder / "repository.git"
        self.lock_seconds = LOCK_SECONDS
        self.network_seconds = NETWORK_SECONDS

    @cached_property
    def url(self) -> str | None:
        """The remote's URL, or None for a private archive."""
        return git.try_git(self.path, "--git-dir=.", "config", "--local", "remote.origin.url")

    @property
    def branch(self) -> str:
        """The branch's full name, such as refs/heads/main."""
        return self.run("symbolic-ref", "HEAD").decode().strip()

    @cached_property
    def author(self) -> str:
        """The user's name in git, or else their login name."""
        return git.try_git(self.path, "config", "user.name") or getpass.getuser()

    def run(self, *arguments: str, stdin: bytes | IO[bytes] = b"") -> bytes:
        """Run a git command in the clone, and return its output."""
        return git.git(self.path, "--git-dir=.", *arguments, stdin=stdin)

    def commit_at(self, name: str) -> str | None:
        """Return the commit that a name points at, or None.

        Unlike `git.commit_of`, this names the git folder, which git requires under `safe.bareRepository=explicit`.
        """
        return git.try_git(self.path, "--git-dir=.", "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")

    def files(self, commit: str | None) -> dict[str, File]:
        """Return the files in a commit's folder of conversations, by path."""
        if not commit:
            return {}
        listing = self.run("ls-tree", "-r", "-l", "-z", commit, "--", FOLDER).decode(errors="replace")
        files = {}
        for row in git.split_entries(listing):
            details, _, path = row.partition("\t")
            mode, _type, blob, size = details.split()
            files[path] = File(mode=mode, blob=blob, size=0 if size == "-" else int(size))  # a submodule has no size
        return files

    def unsent(self) -> dict[str, File]:
        """Return the files that the unsent commit adds or changes."""
        commit = self.commit_at(UNSENT)
        if not commit:
            return {}
        before = self.files(self.commit_at(f"{commit}~1"))
        return {path: file for path, file in self.files(commit).items() if before.get(path) != file}

    def unscrubbed(self, files: dict[str, File]) -> int:
        """Count the entries among `files` that were packed without scrubbing."""
        count = 0
        with self.contents([file.blob for file in files.values()]) as contents:
            for data in contents:
                first_line, _, _ = data.partition(b"\n")
                if not parse_header(first_line).scrubbed:
                    count += 1
        return count

    def everything(self) -> dict[str, File]:
        """Return every file, whether or not it has been sent."""
        unsent = self.unsent()  # first, so that a file which another command sends meanwhile is not missed
        return self.files(self.commit_at(self.branch)) | unsent

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other commands away from the archive. An OSError inside becomes `write_failed`."""
        busy = SegueError("busy", "Another command is using the archive.", "Try again when it has finished.")
        try:
            with locked(state_dir() / "locks" / f"archive-{self.folder.name}.lock", self.lock_seconds, busy):
                self._clear_leftovers()
                yield
        except OSError as error:
            hint = "Check the disk's space and permissions."
            raise SegueError("write_failed", f"Cannot write the archive: {cause(error)}", hint) from None

    def stage(self, blobs: dict[str, str]) -> str | None:
        """Rebuild the unsent commit on the branch, adding `blobs` by path. Return it, or None if it would be empty."""
        parent = self.commit_at(self.branch)
        sent = {path: file.blob for path, file in self.files(parent).items()}
        waiting = {path: file.blob for path, file in self.unsent().items()}
        changes = {path: blob for path, blob in (waiting | blobs).items() if sent.get(path) != blob}
        if not changes:
            self.run("update-ref", "-d", UNSENT)
            return None
        self.run("fast-import", "--quiet", "--force", "--done", stdin=self._commit_script(parent, changes))
        return self.commit_at(UNSENT)

    def fetch(self) -> None:
        """Bring the branch up to date with the remote.

        If the remote's history was rewritten, this clone may have the last copy of it, which is kept under `FORMER`.
        """
        if not self.url:
            return
        if before := self.commit_at(self.branch):
            self.run("update-ref", f"{FORMER}/{before}", before)
        self._run_remote("fetch", "--quiet", "--no-tags", "--prune", "origin", "+refs/heads/*:refs/heads/*")
        self.follow_a_real_branch()
        if self.commit_at(self.branch):
            for still_in_history in self._refs(f"--merged={self.branch}", FORMER):
                self.run("update-ref", "-d", still_in_history)

    def follow_a_real_branch(self) -> None:
        """Switch to a branch that exists. The remote's may have been renamed, or may never have been pushed."""
        branches = self._refs("refs/heads")
        if branches and self.branch not in branches:
            chosen = MAIN_BRANCH if MAIN_BRANCH in branches else branches[0]
            self.run("symbolic-ref", "HEAD", chosen)

    def send(self) -> str | None:
        """Put the unsent commit on the branch, here and at the remote. Return it, or None if nothing was left to send.

        If someone else pushes first, the commit is rebuilt on their commit and sent again.
        """
        failure = SegueError("push_failed", "")
        for attempt in range(TRIES):
            before = self.commit_at(self.branch)
            self.fetch()
            if attempt >= TRIES_WITHOUT_RACE:
                lost_a_race = self.commit_at(self.branch) != before or "lock" in failure.message
                if not lost_a_race:
                    break

            commit = self.stage({})
            if not commit:
                return None
            try:
                if self.url:
                    self._run_remote("push", "--quiet", "origin", f"{commit}:{self.branch}")
            except git.GitError as error:
                failure = error
                time.sleep(random.uniform(0, RETRY_STEP_SECONDS * (attempt + 1)))
            else:
                self.run("update-ref", self.branch, commit)
                self.run("update-ref", "-d", UNSENT)
                return commit
        raise failure

    @contextmanager
    def contents(self, blobs: list[str]) -> Iterator[Iterator[bytes]]:
        """Give an iterator over the content of each blob, which holds one blob in memory at a time."""
        with tempfile.TemporaryFile(dir=self.folder) as names:
            names.write("".join(f"{blob}\n" for blob in blobs).encode())
            names.seek(0)
            with git.reading(self.path, "--git-dir=.", "cat-file", "--batch", stdin=names) as output:
                yield _read_batch(output)

    def _clear_leftovers(self) -> None:
        """Delete what a killed command left. The caller holds the lock, so no other git is writing here."""
        for pattern in LEFTOVERS:
            for path in self.folder.glob(pattern):
                path.chmod(PRIVATE_FILE)  # Windows cannot delete a read-only file
                path.unlink(missing_ok=True)

    def _refs(self, *filters: str) -> list[str]:
        return self.run("for-each-ref", "--format=%(refname)", *filters).decode().split()

    def _run_remote(self, *arguments: str) -> None:
        timeout = None if self.may_prompt else self.network_seconds  # a person may take any time to type a password
        git.git(self.path, "--git-dir=.", *arguments, timeout=timeout, may_prompt=self.may_prompt)

    def _commit_script(self, parent: str | None, blobs: dict[str, str]) -> bytes:
        """Write the input for `git fast-import` that makes the unsent commit."""
        message = f"Archive {counted(len(blobs), 'conversation')}\n"
        lines = [
            f"reset {UNSENT}",
            f"commit {UNSENT}",
            f"committer {self._committer()}",
            f"data {len(message)}",
            message,
        ]
        if parent:
            lines.append(f"from {parent}")
        lines += [f"M 100644 {blob} {path}" for path, blob in blobs.items()]
        lines.append("done\n")
        return "\n".join(lines).encode()

    def _committer(self) -> str:
        email = git.try_git(self.path, "config", "user.email") or ""
        without_delimiters = str.maketrans("", "", "<>\n")
        name = self.author.translate(without_delimiters)
        return f"{name} <{email.translate(without_delimiters)}> {int(time.time())} +0000"


def blob_id(data: bytes, hash_name: str) -> str:
    """Compute the id that git gives a file with this content."""
    digest = hashlib.new(hash_name, b"blob %d\0" % len(data))
    digest.update(data)
    return digest.hexdigest()


def _read_batch(output: IO[bytes]) -> Iterator[bytes]:
    """Split the output of `git cat-file --batch`, where a blob is a header line, its content and a line break."""
    for line in output:
        _blob, _type, size = line.split()
        content = output.read(int(size))
        output.read(1)
        yield content
