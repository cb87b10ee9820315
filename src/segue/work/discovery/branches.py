"""Find local branches that nobody has committed to lately."""

from pathlib import Path
from typing import NamedTuple

from segue.core.git import trunk_names, try_git
from segue.work.discovery.findings import Finding, days_since, finding_without_file


class StaleBranch(NamedTuple):
    """A local branch with no recent commit."""

    name: str
    days: int  # The age of its last commit.
    is_merged: bool  # Whether HEAD has all of its commits.


def stale_branches(root: Path, days: int) -> list[StaleBranch]:
    """Return the branches with no commit for `days`, oldest first, except the current branch and the trunks."""
    exempt = {*trunk_names(root), try_git(root, "branch", "--show-current")}
    merged = _list_branches(root, "--merged=HEAD", "--format=%(refname:lstrip=2)")
    stale = []
    for row in _list_branches(root, "--sort=committerdate", "--format=%(refname:lstrip=2) %(committerdate:unix)"):
        name, committed_at = row.split(" ")
        age = days_since(int(committed_at))
        if age >= days and name not in exempt:
            stale.append(StaleBranch(name=name, days=age, is_merged=name in merged))
    return stale


def probe(root: Path, days: int) -> list[Finding]:
    """Return a finding for each stale branch. An unmerged branch is more severe, since its work may be forgotten."""
    findings = []
    for branch in stale_branches(root, days):
        status = "merged" if branch.is_merged else "not merged"
        finding = finding_without_file(
            probe="stale-branch",
            key=branch.name,
            severity="low" if branch.is_merged else "medium",
            title=f"Branch {branch.name} is stale, and {status}",
            detail=f"{branch.days} days old",
        )
        findings.append(finding)
    return findings


def _list_branches(root: Path, *options: str) -> list[str]:
    listing = try_git(root, "for-each-ref", *options, "refs/heads")
    return listing.split("\n") if listing else []
