"""Git on the user's own working copy. Hooks use it, so it must run no program that the repository names."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from segue.core import git


class Status(NamedTuple):
    """`commit` is None before the first one, and `branch` when HEAD is detached."""

    commit: str | None
    branch: str | None
    paths: list[str]


class QuietGit:
    def __init__(self, root: Path, timeout: float | None = None) -> None:
        self.root, self.timeout = root, timeout
        listing = git.try_git(root, "config", "--show-scope", "--get-regexp", r"^filter\.", timeout=timeout) or ""
        names = [row.split()[1] for row in listing.split("\n") if row.startswith(("local", "worktree"))]
        off = {name: "false" if name.endswith(".required") else "" for name in names}
        off |= {"core.hooksPath": os.devnull, "core.fsmonitor": "false", "log.showSignature": "false"}
        self._options = ["--no-optional-locks", *(word for pair in off.items() for word in ("-c", "=".join(pair)))]

    def __call__(self, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] = {}) -> str:
        output = git.git(self.root, *self._options, *arguments, stdin=stdin, timeout=self.timeout, variables=variables)
        return os.fsdecode(output).rstrip("\n")

    def status(self, untracked: bool = True) -> Status:
        options = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=dirty"]
        rows = self("status", *options, f"--untracked-files={'all' if untracked else 'no'}").split("\0")
        facts = {row.split()[1]: row.split()[2] for row in rows if row.startswith("# ")}
        fields = {"1": 8, "u": 10, "?": 1}
        paths = [row.split(" ", fields[row[0]])[-1] for row in rows if row[:1] in fields]
        commit, branch = facts["branch.oid"], facts["branch.head"]
        return Status(None if commit == "(initial)" else commit, None if branch == "(detached)" else branch, paths)
