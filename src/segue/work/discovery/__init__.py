"""Find forgotten work: one probe a file, and the user's decisions on what they find."""

from segue.work.discovery.branches import stale_branches
from segue.work.discovery.discover import Discovery, discover
from segue.work.discovery.findings import Finding

__all__ = ["Discovery", "Finding", "discover", "stale_branches"]
