"""Remember which versions of each tool have passed the self-test on this machine. An empty file marks a pass."""

import re
from pathlib import Path

from segue.core.files import private_file
from segue.core.paths import state_dir


def version_in(output: str) -> str | None:
    """Return the version number in what a program printed for `--version`."""
    match = re.search(r"\d+\.\d+(\.\d+)?", output)
    return match[0] if match else None


def has_passed(tool_name: str, version: str) -> bool:
    """Say whether this version of the tool passed its latest self-test."""
    return _mark(tool_name, version).exists()


def remember(tool_name: str, version: str, passed: bool) -> None:
    """Record a result. A failure cancels an earlier pass."""
    mark = _mark(tool_name, version)
    if passed:
        private_file(mark)
    else:
        mark.unlink(missing_ok=True)


def _mark(tool_name: str, version: str) -> Path:
    return state_dir() / "selftest" / f"{tool_name}-{version}.passed"
