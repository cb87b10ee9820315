"""Price a turn from its tool's store, for a tool that does not say what the turn cost."""

import time
from contextlib import suppress
from datetime import datetime

from segue.core.errors import SegueError
from segue.history.stores import Found
from segue.history.usage.conversation_cost import cost_of
from segue.tools.profiles import store_in_use
from segue.tools.runner import Report
from segue.tools.tool import Tool

CHECK_SECONDS = 2


class TurnCost:
    """Sets a report's cost from the requests that its conversation has made since `started_at`."""

    def __init__(self, tool: Tool, started_at: datetime) -> None:
        self.tool = store_in_use(tool)
        self.started_at = started_at
        self._next_check = 0.0

    def update_while_running(self, report: Report) -> None:
        """Update the cost now and then, so that a budget can stop a long turn."""
        if report.id and not self.tool.runner.reports_cost and time.monotonic() >= self._next_check:
            self._update(report)
            self._next_check = time.monotonic() + CHECK_SECONDS

    def settle(self, report: Report) -> None:
        """Set the final cost. A tool's own figure is kept, because it includes requests that are in no store."""
        if not (self.tool.runner.reports_cost and report.cost):
            self._update(report)

    def _update(self, report: Report) -> None:
        with suppress(SegueError, OSError):  # an unreadable store must not fail the turn
            ref = self.tool.store.locate(report.id) if report.id else None
            if ref:
                spent = cost_of(Found(self.tool, ref), since=self.started_at)
                report.cost = spent.cost or 0.0
                report.unpriced_models = spent.unpriced_models
