"""What only the forge knows: stale issues and failing CI."""

from datetime import UTC, datetime
from pathlib import Path

from segue.core.git import try_git
from segue.forge.protocol import Forge
from segue.work.discovery.findings import Finding, unplaced

MAX_ISSUES = 1000


def stale_issues(forge: Forge, days: int) -> list[Finding]:
    ages = [(each, (datetime.now(UTC) - each.updated_at).days) for each in forge.issues(MAX_ISSUES)]
    return [
        unplaced(
            "stale-issue", str(each.number), "low", f"Issue {each.number} is stale: {each.title}", f"{age} days idle"
        )
        for each, age in reversed(ages)
        if age >= days
    ]


def failing_ci(forge: Forge, root: Path) -> list[Finding]:
    """On HEAD or, if that has no CI, on what was last pushed. A dismissal must not hide a later commit's failure."""
    for commit in dict.fromkeys(
        try_git(root, "rev-parse", "--verify", "--quiet", ref) for ref in ("HEAD", "@{upstream}")
    ):
        if commit and (ci := forge.ci(commit)).state != "none":
            names = dict.fromkeys(ci.failing or ["the pipeline"] * (ci.state == "failed"))
            return [unplaced("ci", f"{commit} {name}", "high", f"CI fails at {commit[:7]}: {name}") for name in names]
    return []
