"""Local branches that nobody has committed to lately."""

import time
from pathlib import Path
from typing import NamedTuple

from segue.core.git import trunk_names, try_git
from segue.work.discovery.findings import Finding, unplaced


class StaleBranch(NamedTuple):
    """`days` is the age of its last commit. `is_merged` is into HEAD."""

    name: str
    days: int
    is_merged: bool


def stale_branches(root: Path, days: int) -> list[StaleBranch]:
    """The oldest first, without the current branch and the default one."""
    spared = {*trunk_names(root), try_git(root, "branch", "--show-current")}
    merged = _refs(root, "--merged=HEAD", "--format=%(refname:lstrip=2)")
    rows = (
        row.split(" ")
        for row in _refs(root, "--sort=committerdate", "--format=%(refname:lstrip=2) %(committerdate:unix)")
    )
    branches = (StaleBranch(name, int(time.time() - int(at)) // 86_400, name in merged) for name, at in rows)
    return [each for each in branches if each.days >= days and each.name not in spared]


def probe(root: Path, days: int) -> list[Finding]:
    return [
        unplaced(
            "stale-branch",
            each.name,
            "low" if each.is_merged else "medium",
            f"Branch {each.name} is stale, and {'merged' if each.is_merged else 'not merged'}",
            f"{each.days} days old",
        )
        for each in stale_branches(root, days)
    ]


def _refs(root: Path, *options: str) -> list[str]:
    return [line for line in (try_git(root, "for-each-ref", *options, "refs/heads") or "").split("\n") if line]
