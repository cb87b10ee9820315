"""Run git, and name a repository the same on every machine."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from segue.core.errors import SegueError

# Set by git for its hooks. They would turn a command on one repository against another.
REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX")
NETWORK_SECONDS = 600
USUAL_TRUNKS = ("main", "master", "trunk", "develop")
NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}


class GitError(SegueError):
    def __init__(self, message: str) -> None:
        super().__init__("git_failed", re.sub(r"://[^/@\s]+@", "://", message), "Mend what git reports, and try again.")


def git(
    folder: str | Path,
    *arguments: str,
    stdin: bytes | IO[bytes] = b"",
    timeout: float | None = None,
    may_prompt: bool = False,
    variables: Mapping[str, str] = {},
) -> bytes:
    """Its output. Unless it `may_prompt`, git and ssh have no terminal to ask on."""
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments],
            input=stdin if isinstance(stdin, bytes) else None,
            stdin=None if isinstance(stdin, bytes) else stdin,
            env={**_environment(), **({} if may_prompt else NO_PROMPTS), **variables},
            capture_output=True,
            timeout=timeout,
            start_new_session=not may_prompt,
        )
    except FileNotFoundError:
        raise GitError("git is not installed.") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git did not finish in {timeout:g} seconds.") from None
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip() or f"git exited with {done.returncode}.")
    return done.stdout


@contextmanager
def reading(folder: str | Path, *arguments: str, stdin: IO[bytes]) -> Iterator[IO[bytes]]:
    """Its output as a stream, for when there may be too much to hold."""
    command = ["git", "-C", os.fspath(folder), *arguments]
    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, env=_environment()) as process:
        assert process.stdout
        yield process.stdout


def try_git(folder: str | Path, *arguments: str, timeout: float | None = None) -> str | None:
    """Git's answer to a question, or None if it has none."""
    try:
        return git(folder, *arguments, timeout=timeout).decode(errors="replace").rstrip("\n") or None
    except GitError:
        return None


def entries(folder: str | Path, command: str, *arguments: str, variables: Mapping[str, str] = {}) -> set[str]:
    """What a command lists under `-z`, decoded as file names are."""
    return set(split_entries(git(folder, command, "-z", *arguments, variables=variables)))


def fetch(folder: str | Path, *refspecs: str) -> None:
    git(folder, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "origin", *refspecs, timeout=NETWORK_SECONDS)


def push(folder: str | Path, refspec: str, *options: str) -> None:
    tracked = "remote.origin.fetch=+refs/heads/*:refs/remotes/origin/*"  # or a single-branch clone would not note it
    words = ("-c", tracked, "push", "--quiet", "--no-follow-tags", *options, "origin", refspec)
    git(folder, *words, timeout=NETWORK_SECONDS)


def current_branch(folder: str | Path) -> str | None:
    return (try_git(folder, "symbolic-ref", "-q", "HEAD") or "").removeprefix("refs/heads/") or None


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
    import tempfile

    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield {"GIT_INDEX_FILE": os.path.join(folder, "index")}


def split_entries(listing: str | bytes) -> list[str]:
    """Split what git printed under `-z` into its entries, in order. Bytes are decoded as file names are."""
    return [entry for entry in os.fsdecode(listing).split("\0") if entry]


def join_entries(names: Iterable[str]) -> bytes:
    """Join entries into the input that git reads under `-z`."""
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def top_level(folder: str | Path) -> str | None:
    top = try_git(folder, "rev-parse", "--show-toplevel")
    return top and os.path.realpath(top)


def repository_of(folder: str | Path) -> str | None:
    url = try_git(folder, "config", "--get", "remote.origin.url")
    return url and identity(url)


def identity(url: str, keep_case: bool = False) -> str:
    """`host/owner/name`, whichever protocol, login, port or letter case the URL has."""
    path = url.strip().rstrip("/").removesuffix(".git").rstrip("/")
    remote = re.fullmatch(r"(?!file:)\w[\w+.-]*://(?:[^/]*@)?([^/]+?)(?::\d*)?/([^?#]+).*", path) or re.fullmatch(
        r"(?!file:)(?:[^/]*@)?([^/:\\]{2,}):/?(.+)", path
    )
    if remote:
        name = remote[2].removesuffix(".git")
        return f"{remote[1].lower()}/{name if keep_case else name.lower()}"
    path = path.removeprefix("file://")  # a folder, whose path may have a person's name in it
    return f"local/{os.path.basename(path)}-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}".lower()


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in REDIRECTING}
