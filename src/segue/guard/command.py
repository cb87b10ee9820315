"""A command as the guard sees it, and the state of the shell that runs it."""

import os
from typing import NamedTuple

from segue.guard.budget import Budget

UNKNOWN = "\0"
"""Stands in a word for what only running the script would tell."""

PATHS = f"{UNKNOWN}.paths"
"""A word that is unknown, except that it names files."""

MADE_BY_MKTEMP = "made-by-mktemp"
MAX_PATH = 4096  # no system enters a longer path


class Command(NamedTuple):
    """A program and its arguments, as the shell would pass them."""

    words: list[str]
    cwd: str
    stdin: str = ""  # the text that it is fed
    upstream: tuple[str, ...] = ()  # the words of the command that is piped into it
    if_cd_failed: str = ""  # where it runs instead, after a `cd` that may not have worked
    is_in_order: bool = True  # false if later parts of the script may run before it, as in a loop or a pipeline


class Changes:
    """What the parts of a script that have been seen so far may have done to files."""

    def __init__(self) -> None:
        self._may_be_any_file = False
        self._file_names: set[str] = set()

    def note_any_file(self) -> None:
        """Record a step that could change any file, such as a program that the guard knows nothing of."""
        self._may_be_any_file = True

    def note_write(self, path: str) -> None:
        """Record a write to one path. Only the file's name is kept, in case the folder was misjudged."""
        if UNKNOWN in path or has_wildcard(path):
            self.note_any_file()
        else:
            self._file_names.add(_real_name(path))

    def may_affect(self, path: str) -> bool:
        """Say whether the file at `path` may have been changed."""
        return self._may_be_any_file or _real_name(path) in self._file_names


class Scope:
    """One shell's folder and variables. The budget and the changes are shared by all the shells of a script."""

    def __init__(self, cwd: str, budget: Budget, changes: Changes) -> None:
        self.cwd = cwd
        self.budget = budget
        self.changes = changes
        self.variables: dict[str, str] = {}
        self._before_doubtful_cd = ""
        self._cd_worked_until = 0

    def inner(self, cwd: str | None = None) -> "Scope":
        """Return the scope of a shell that this shell starts."""
        self.budget.spend(len(self.variables))
        scope = Scope(cwd or self.cwd, self.budget, self.changes)
        scope.variables = dict(self.variables)
        return scope

    def lookup(self, name: str) -> str:
        """Return a variable's value, or UNKNOWN."""
        if name in self.variables:
            return self.variables[name]
        if name == "PWD":
            return self.cwd
        if name == "HOME":
            return os.path.expanduser("~")
        if name == "TMPDIR":
            return os.environ.get("TMPDIR") or "/tmp"
        return UNKNOWN

    def change_folder(self, target: str, is_checked: bool = False, worked_until: int = 0) -> None:
        """Follow a `cd`.

        It may fail, unless the folder exists or the script `is_checked` for that. Commands that start before the
        position `worked_until` are chained to it, and run only if it worked.
        """
        previous = self.cwd
        path = os.path.join(previous, target)
        if len(path) > MAX_PATH:
            path = UNKNOWN
        exists = MADE_BY_MKTEMP in path or (UNKNOWN not in path and os.path.isdir(path))

        self.variables["OLDPWD"] = previous
        self.cwd = _shortened(path)
        self._before_doubtful_cd = "" if exists or is_checked else previous
        self._cd_worked_until = worked_until

    def folder_if_cd_failed(self, position: int) -> str:
        """Return where the command at `position` runs if the last `cd` failed. Empty if that cannot happen."""
        return self._before_doubtful_cd if position >= self._cd_worked_until else ""


def has_wildcard(word: str) -> bool:
    """Say whether a shell or git may read the word as a pattern."""
    return any(character in word for character in "*?[{")


def _shortened(path: str) -> str:
    """Drop a last `FOLDER/..`, so that the path does not grow along a chain of `cd FOLDER` and `cd ..`."""
    folder, name = os.path.split(path)
    if name != ".." or UNKNOWN in path or os.path.islink(folder) or os.path.basename(folder) in ("", ".", ".."):
        return path
    return os.path.dirname(folder)


def _real_name(path: str) -> str:
    return os.path.basename(os.path.realpath(path)).lower()
