"""What `doctor` checks of the machine: its platform, and the versions of git and SQLite."""

import re
import sqlite3
from collections.abc import Iterator

from segue.commands.tool_checks import Check
from segue.core.git import try_git
from segue.core.system import WSL_HINT, is_windows, wsl_notice

MACHINE = "machine"
OLDEST_GIT = (2, 30)  # for `rev-parse --end-of-options`
OLDEST_SQLITE = (3, 35)  # for RETURNING


def machine_checks() -> Iterator[Check]:
    """Yield a check for each thing that this machine lacks."""
    if is_windows():
        yield Check(MACHINE, "platform", "warn", wsl_notice(), WSL_HINT)

    git_version = re.search(r"(\d+)\.(\d+)", try_git(".", "--version") or "")
    if not git_version:
        yield Check(MACHINE, "git", "warn", "not installed, so only conversations are available", "Install git.")
    elif (int(git_version[1]), int(git_version[2])) < OLDEST_GIT:
        yield Check(MACHINE, "git", "fail", _too_old(git_version[0], OLDEST_GIT), "Upgrade git.")

    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        fix = "Install Segue with a newer build of Python."
        yield Check(MACHINE, "sqlite", "fail", _too_old(sqlite3.sqlite_version, OLDEST_SQLITE), fix)


def _too_old(version: str, oldest: tuple[int, int]) -> str:
    major, minor = oldest
    return f"{version}; Segue needs {major}.{minor} or newer"
