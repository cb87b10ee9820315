"""The `[discover]` table of a repository's settings."""

from typing import NamedTuple

from segue.core.settings import project_settings
from segue.core.workcopy import WorkCopy

KEYS = {"exclude": list, "stale_branch_days": int, "stale_issue_days": int}


class DiscoverSettings(NamedTuple):
    """What discovery leaves out, and when it calls a branch or an issue stale."""

    exclude: tuple[str, ...] = ()  # Patterns as in .gitignore.
    stale_branch_days: int = 7
    stale_issue_days: int = 30


def discover_settings(workcopy: WorkCopy) -> DiscoverSettings:
    """Read and check the `[discover]` table."""
    table = project_settings(workcopy).section("discover", KEYS)
    for key in ("stale_branch_days", "stale_issue_days"):
        if table.values.get(key, 0) < 0:
            raise table.invalid(key, "cannot be less than 0", "Raise it, or leave it out.")

    patterns = []
    for typed in table.texts("exclude"):
        pattern = typed.strip().replace("\\", "/")
        if pattern.startswith("!") or "\0" in pattern:  # With !, git would bring back files that it ignores.
            raise table.invalid("exclude", "cannot have a pattern with ! or a null", "List only what to leave out.")
        if pattern.startswith("./"):  # Git writes "from the root" as /name.
            pattern = pattern.removeprefix(".")
        patterns.append(pattern)
    return DiscoverSettings(**table.values)._replace(exclude=tuple(patterns))
