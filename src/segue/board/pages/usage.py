"""The Usage page: the figures of `segue usage`, as charts and as tables."""

from datetime import date, timedelta

from starlette.requests import Request
from starlette.responses import Response

from segue.board.addresses import project_with_key, text_parameter
from segue.board.charts import Measure, day_chart
from segue.board.templating import render
from segue.commands.activity import Activity
from segue.conversation.labels import dollars, token_count
from segue.core.errors import SegueError
from segue.history.usage.query import spending
from segue.history.usage.report import KEYS, added_up, grouped
from segue.tools.registry import tools_and_profiles

PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days", "all": "All time"}
MEASURES: dict[str, Measure] = {"cost": lambda row: row.cost or 0, "tokens": lambda row: row.tokens()}


def page(request: Request) -> Response:
    """Show the usage of a period. By default that is 30 days, or all time if those days have no usage."""
    period = text_parameter(request, "days")
    measure_name = text_parameter(request, "show")
    if period not in (None, *PERIODS) or measure_name not in (None, *MEASURES):
        raise SegueError("usage", "The address names an unknown period or measure.", "Open Usage from the menu.")
    tool = text_parameter(request, "tool")
    key = text_parameter(request, "project")
    projects = Activity().projects()
    cwd = project_with_key(key, projects) if key else None

    for days in [period] if period else ["30", "all"]:
        first_day = None if days == "all" else date.today() - timedelta(days=int(days) - 1)
        spent = spending(tool=tool, cwd=cwd, since=first_day.isoformat() if first_day else None)
        if spent.slices:
            break

    totals = added_up("total", spent.slices)
    measure_name = measure_name or ("cost" if totals.cost else "tokens")
    measure = MEASURES[measure_name]
    groups = {
        by: sorted(grouped(spent.slices, KEYS[by]), key=measure, reverse=True) for by in ("tool", "model", "project")
    }
    return render(
        request,
        "usage.html",
        form={"days": days, "show": measure_name, "tool": tool, "project": key},
        periods=PERIODS,
        tools=[name for name, each in tools_and_profiles().items() if each.is_installed()],
        projects=projects,
        spent=spent,
        totals=totals,
        groups=groups,
        day_rows=sorted(grouped(spent.slices, KEYS["day"]), reverse=True),
        chart=day_chart(spent.slices, spent.limits, measure, first_day) if spent.slices else None,
        measure=measure,
        written=dollars if measure_name == "cost" else lambda count: token_count(round(count)),
    )
