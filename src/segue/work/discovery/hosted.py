"""Find what only the forge knows: stale issues and failing CI."""

from datetime import UTC, datetime
from pathlib import Path

from segue.core.git import commit_of
from segue.forge.protocol import Ci, Forge
from segue.work.discovery.findings import Finding, finding_without_file

MAX_ISSUES = 1000
SHORT_COMMIT_LENGTH = 7


def stale_issues(forge: Forge, days: int) -> list[Finding]:
    """Return a finding for each open issue that nobody has updated for `days`, the longest idle first."""
    findings = []
    for issue in reversed(forge.issues(MAX_ISSUES)):
        idle_days = (datetime.now(UTC) - issue.updated_at).days
        if idle_days < days:
            continue
        finding = finding_without_file(
            probe="stale-issue",
            key=str(issue.number),
            severity="low",
            title=f"Issue {issue.number} is stale: {issue.title}",
            detail=f"{idle_days} days idle",
        )
        findings.append(finding)
    return findings


def failing_ci(forge: Forge, root: Path) -> list[Finding]:
    """Return a finding for each failing check on HEAD. If HEAD has no CI, look at what was last pushed."""
    commits = [commit_of(root, "HEAD"), commit_of(root, "@{upstream}")]
    for commit in dict.fromkeys(commits):
        if not commit:
            continue
        ci = forge.ci(commit)
        if ci.state != "none":
            return [_ci_finding(commit, check) for check in _failing_checks(ci)]
    return []


def _failing_checks(ci: Ci) -> list[str]:
    if ci.state == "failed" and not ci.failing:
        return ["the pipeline"]
    return list(dict.fromkeys(ci.failing))


def _ci_finding(commit: str, check: str) -> Finding:
    return finding_without_file(
        probe="ci",
        key=f"{commit} {check}",  # With the commit, so that a dismissal does not hide a later commit's failure.
        severity="high",
        title=f"CI fails at {commit[:SHORT_COMMIT_LENGTH]}: {check}",
    )
