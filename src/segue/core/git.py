"""Run git, ask it the common questions, and name a repository the same on every machine."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from segue.core.errors import SegueError
from segue.core.leftovers import scratch_folder
from segue.core.system import startable

# Set by git for its hooks. They would turn a command on one repository against another.
REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX")
NETWORK_SECONDS = 600
USUAL_TRUNKS = ("main", "master", "trunk", "develop")
NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}

# https://login@host:port/owner/name
URL_FORM = r"(?!file:)\w[\w+.-]*://(?:[^/]*@)?(?P<host>[^/]+?)(?::\d*)?/(?P<name>[^?#]+).*"
# login@host:owner/name. A host of one letter would be a Windows drive.
SCP_FORM = r"(?!file:)(?:[^/]*@)?(?P<host>[^/:\\]{2,}):/?(?P<name>.+)"


class GitError(SegueError):
    """Git failed. The message is git's own, without any login that an address in it had."""

    def __init__(self, message: str) -> None:
        without_login = re.sub(r"://[^/@\s]+@", "://", message)
        super().__init__("git_failed", without_login, "Fix what git reports, and try again.")


def git(
    folder: str | Path,
    *arguments: str,
    stdin: bytes | IO[bytes] = b"",
    timeout: float | None = None,
    may_prompt: bool = False,
    variables: Mapping[str, str] = {},
) -> bytes:
    """Run git in a folder and return its output. Raises GitError if it fails.

    Unless it `may_prompt`, git and ssh have no terminal to ask on.
    """
    environment = _environment()
    if not may_prompt:
        environment.update(NO_PROMPTS)
    environment.update(variables)
    try:
        done = subprocess.run(
            startable(["git", "-C", os.fspath(folder), *arguments]),
            input=stdin if isinstance(stdin, bytes) else None,
            stdin=None if isinstance(stdin, bytes) else stdin,
            env=environment,
            capture_output=True,
            timeout=timeout,
            start_new_session=not may_prompt,
        )
    except FileNotFoundError:
        raise GitError("git is not installed.") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git did not finish in {timeout:g} seconds.") from None
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip()
        raise GitError(complaint or f"git exited with {done.returncode}.")
    return done.stdout


@contextmanager
def reading(folder: str | Path, *arguments: str, stdin: IO[bytes]) -> Iterator[IO[bytes]]:
    """Run git and yield its output as a stream, for when there may be too much to hold."""
    command = startable(["git", "-C", os.fspath(folder), *arguments])
    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, env=_environment()) as process:
        assert process.stdout
        yield process.stdout


def try_git(folder: str | Path, *arguments: str, timeout: float | None = None) -> str | None:
    """Run git and return its output as text, or None if it fails or prints nothing."""
    try:
        return git(folder, *arguments, timeout=timeout).decode(errors="replace").rstrip("\n") or None
    except GitError:
        return None


def entries(folder: str | Path, command: str, *arguments: str, variables: Mapping[str, str] = {}) -> set[str]:
    """Run a git command with `-z`, and return the entries that it lists."""
    return set(split_entries(git(folder, command, "-z", *arguments, variables=variables)))


def fetch(folder: str | Path, *refspecs: str) -> None:
    """Fetch from the origin, without tags and without touching FETCH_HEAD."""
    git(folder, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "origin", *refspecs, timeout=NETWORK_SECONDS)


def push(folder: str | Path, refspec: str, *options: str) -> None:
    """Push to the origin, without tags."""
    tracked = "remote.origin.fetch=+refs/heads/*:refs/remotes/origin/*"  # or a single-branch clone would not note it
    words = ("-c", tracked, "push", "--quiet", "--no-follow-tags", *options, "origin", refspec)
    git(folder, *words, timeout=NETWORK_SECONDS)


def current_branch(folder: str | Path) -> str | None:
    """Return the branch that is checked out, or None if HEAD is detached."""
    ref = try_git(folder, "symbolic-ref", "-q", "HEAD")
    return ref and ref.removeprefix("refs/heads/")


def commit_of(folder: str | Path, name: str) -> str | None:
    """Return the id of the commit that a branch, tag or other name points at, or None if there is no such commit."""
    return try_git(folder, "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")


def is_ancestor(folder: str | Path, older: str, newer: str) -> bool:
    """Say whether the commit with the full id `older` is `newer` or is in its history."""
    return try_git(folder, "merge-base", older, newer) == older


def default_branch(folder: str | Path) -> str | None:
    """Return the origin's default branch, if this clone has recorded it. The origin is not contacted."""
    target = try_git(folder, "symbolic-ref", "-q", "refs/remotes/origin/HEAD")
    return target and target.removeprefix("refs/remotes/origin/")


def trunk_names(folder: str | Path) -> list[str]:
    """Return the names that a trunk may have here, the likeliest first. The branches need not exist."""
    default = default_branch(folder)
    names = [default, *USUAL_TRUNKS] if default else USUAL_TRUNKS
    return list(dict.fromkeys(names))


@contextmanager
def scratch_index(parent: Path | None = None) -> Iterator[dict[str, str]]:
    """Yield the variables that make git use a temporary index, so that the user's own index is left alone.

    The index is kept in a new folder under `parent`, by default the system's folder for temporary files.
    """
    with scratch_folder("segue-index-", parent) as folder:
        yield {"GIT_INDEX_FILE": os.path.join(folder, "index")}


def split_entries(listing: str | bytes) -> list[str]:
    """Split what git printed under `-z` into its entries, in order. Bytes are decoded as file names are."""
    return [entry for entry in os.fsdecode(listing).split("\0") if entry]


def join_entries(names: Iterable[str]) -> bytes:
    """Join entries into the input that git reads under `-z`."""
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def top_level(folder: str | Path) -> str | None:
    """Return the real path of the working copy that a folder is in, or None outside git."""
    top = try_git(folder, "rev-parse", "--show-toplevel")
    return top and os.path.realpath(top)


def repository_of(folder: str | Path) -> str | None:
    """Return the `identity` of the folder's origin, or None if it has no origin."""
    url = try_git(folder, "config", "--get", "remote.origin.url")
    return url and identity(url)


def identity(url: str, keep_case: bool = False) -> str:
    """Name a repository as `host/owner/name`, whichever protocol, login, port or letter case its URL has."""
    path = url.strip().rstrip("/").removesuffix(".git").rstrip("/")
    remote = re.fullmatch(URL_FORM, path) or re.fullmatch(SCP_FORM, path)
    if remote:
        host = remote["host"].lower()
        name = remote["name"].removesuffix(".git")
        return f"{host}/{name if keep_case else name.lower()}"

    # The origin is a folder. Its path may have a person's name in it, so only a digest is kept.
    path = path.removeprefix("file://")
    digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
    return f"local/{os.path.basename(path)}-{digest}".lower()


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in REDIRECTING}
