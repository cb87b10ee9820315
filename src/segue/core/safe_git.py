"""Git on the user's own working copy. Hooks use it, so it must run no program that the repository names."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from segue.core import git

NO_PROGRAMS = {"core.hooksPath": os.devnull, "core.fsmonitor": "false", "log.showSignature": "false"}
STATUS_OPTIONS = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=dirty")

# How many fields stand before the path in a status row, by the row's kind: changed, unmerged or untracked.
FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


class Status(NamedTuple):
    """Where a working copy stands. `commit` is None before the first commit, and `branch` when HEAD is detached."""

    commit: str | None
    branch: str | None
    paths: list[str]


class QuietGit:
    """Runs git with the repository's hooks and filters turned off, and without taking optional locks."""

    def __init__(self, root: Path, timeout: float | None = None) -> None:
        self.root = root
        self.timeout = timeout
        self._options = ["--no-optional-locks"]
        for name, value in (self._filters_turned_off() | NO_PROGRAMS).items():
            self._options += ["-c", f"{name}={value}"]

    def __call__(self, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] = {}) -> str:
        """Run git and return its output, decoded as file names are."""
        output = git.git(self.root, *self._options, *arguments, stdin=stdin, timeout=self.timeout, variables=variables)
        return os.fsdecode(output).rstrip("\n")

    def status(self, untracked: bool = True) -> Status:
        """Return the commit, the branch and the paths with uncommitted changes."""
        untracked_option = "--untracked-files=all" if untracked else "--untracked-files=no"
        headers = {}
        paths = []
        for row in git.split_entries(self("status", *STATUS_OPTIONS, untracked_option)):
            kind = row[0]
            if kind == "#":
                _, name, value, *_ = row.split()
                headers[name] = value
            elif kind in FIELDS_BEFORE_PATH:
                paths.append(row.split(" ", FIELDS_BEFORE_PATH[kind])[-1])

        commit = headers["branch.oid"]
        branch = headers["branch.head"]
        return Status(
            commit=None if commit == "(initial)" else commit,
            branch=None if branch == "(detached)" else branch,
            paths=paths,
        )

    def _filters_turned_off(self) -> dict[str, str]:
        """Return the settings that disable the repository's own filters. The user's global filters stay."""
        listing = git.try_git(self.root, "config", "--show-scope", "--get-regexp", r"^filter\.", timeout=self.timeout)
        overrides = {}
        for row in (listing or "").split("\n"):
            if row.startswith(("local", "worktree")):
                name = row.split()[1]
                overrides[name] = "false" if name.endswith(".required") else ""
        return overrides
