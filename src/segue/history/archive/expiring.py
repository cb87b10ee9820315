"""Find the conversations that their tools are about to delete, and that the archive does not have."""

import time
from typing import NamedTuple

from segue.history.archive.pushing import PastPushes, worth_archiving
from segue.history.archive.setup import current, has_archive
from segue.history.index.catalog import Catalog
from segue.history.stores import chosen_tools
from segue.tools.tool import Tool

WARNING_DAYS = 7
DAY_SECONDS = 86_400


class Expiring(NamedTuple):
    """How many of a tool's conversations are at risk. The tool keeps a conversation for `retention_days`."""

    tool: Tool
    retention_days: float
    conversations: int


def expiring() -> list[Expiring]:
    """Count, for each tool, the unarchived conversations that it will delete within `WARNING_DAYS`."""
    results = []
    for tool in chosen_tools(None):
        days = tool.store.retention_days()
        if days is not None and (count := _count_at_risk(tool, days)):
            results.append(Expiring(tool=tool, retention_days=days, conversations=count))
    return results


def _count_at_risk(tool: Tool, retention_days: float) -> int:
    catalog = Catalog([tool])
    oldest_safe = time.time() - (retention_days - WARNING_DAYS) * DAY_SECONDS
    rows = []
    for row in catalog.select(None, since=None, subagents=False):
        last_used = catalog.found[row.key].ref.modified if tool.store.ages_by_file_date else row.updated_at
        if last_used < oldest_safe and not row.unreadable:
            rows.append(row)
    if rows and has_archive():
        past = PastPushes(current())
        rows = [row for row in rows if not past.is_archived(catalog.found[row.key])]
    return len(worth_archiving(catalog, rows))
