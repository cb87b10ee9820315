"""The `[discover]` table of a repository's settings."""

from typing import NamedTuple

from segue.core.settings import project_settings
from segue.core.workcopy import WorkCopy

DAYS = ("stale_branch_days", "stale_issue_days")


class DiscoverSettings(NamedTuple):
    exclude: tuple[str, ...] = ()
    stale_branch_days: int = 7
    stale_issue_days: int = 30


def discover_settings(workcopy: WorkCopy) -> DiscoverSettings:
    table = project_settings(workcopy).section("discover", {"exclude": list} | dict.fromkeys(DAYS, int))
    for key in DAYS:
        if table.values.get(key, 0) < 0:
            raise table.invalid(key, "cannot be less than 0", "Raise it, or leave it out.")
    exclude = tuple(each.strip().replace("\\", "/") for each in table.texts("exclude"))
    if any(each.startswith("!") or "\0" in each for each in exclude):  # git would bring back files that it ignores
        raise table.invalid("exclude", "cannot have a pattern with ! or a null", "List only what to leave out.")
    exclude = tuple(each[1:] if each.startswith("./") else each for each in exclude)
    return DiscoverSettings(**table.values)._replace(exclude=exclude)
