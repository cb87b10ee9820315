"""The Home page: quota, who is working, what needs the person, and recent threads."""

from starlette.requests import Request
from starlette.responses import Response

from segue.board.templating import render, without_job_aliases
from segue.commands.activity import Activity
from segue.history.listing import list_conversations
from segue.history.usage.quota import quota
from segue.work.running.run_labels import run_labels

RECENT_THREADS = 30


def page(request: Request) -> Response:
    """Show the Home page."""
    activity = Activity()
    open_runs = activity.open_runs()
    job_aliases: set[str] = set()
    for each in open_runs:
        job_aliases |= run_labels(each.run.id, cwd=each.project).job_aliases

    response = render(
        request,
        "home.html",
        quotas=quota().tools,
        agents=activity.running_agents(),
        waiting_runs=[each for each in open_runs if each.needs_person()],
        other_runs=[each for each in open_runs if not each.needs_person()],
        listing=list_conversations(limit=RECENT_THREADS, threads=True),
    )
    return without_job_aliases(response, job_aliases)
