"""The Runs page: one project's runs, its lease and mail, and this machine's remote jobs."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from starlette.requests import Request
from starlette.responses import Response

from segue.board import diffs
from segue.board.addresses import project_with_key
from segue.board.markup import is_web_page
from segue.board.templating import render, without_job_aliases
from segue.commands.activity import Activity
from segue.core.errors import SegueError
from segue.core.system import is_windows
from segue.core.workcopy import FOLDER, WorkCopy
from segue.mail.mailbox import Mailbox
from segue.remote.record import saved_statuses
from segue.session.lease import lease_show
from segue.work.running.run_labels import RunLabels, run_labels
from segue.work.running.saved_runs import list_runs, run_feed, show_run
from segue.work.running.task_diff import task_diff

STAGES = ("preparing", "building", "checking", "reviewing", "merging", "done")
MAX_LETTERS = 10
MAX_FEED_ENTRIES = 60
MAX_DIFF_FILES = 100

Item = TypeVar("Item")


def page(request: Request) -> Response:
    """Show one run. By default, show the latest run of the first project that has runs."""
    activity = Activity()
    known_projects = activity.projects()
    projects = [root for root in known_projects if os.path.isdir(root / FOLDER)]
    key = request.path_params.get("project")
    project = project_with_key(key, known_projects) if key else _first_with_runs(projects)

    errors: list[SegueError] = []
    jobs = [] if is_windows() else _or_nothing(saved_statuses, errors)
    if project is None:
        return render(request, "runs.html", project=None, projects=projects, run=None, jobs=jobs, errors=errors)

    summaries = list_runs(cwd=project)
    run_id = request.path_params.get("run") or (summaries[0].id if summaries else None)
    run = show_run(run_id, cwd=project) if run_id else None
    mailbox = Mailbox(WorkCopy.at(project))
    labels = run_labels(run.id, cwd=project) if run else RunLabels(titles={}, job_aliases=set())
    response = render(
        request,
        "runs.html",
        project=project,
        projects=projects,
        summaries=summaries,
        run=run,
        titles=labels.titles,
        job_aliases=labels.job_aliases,
        feed=run_feed(run.id, cwd=project)[-MAX_FEED_ENTRIES:] if run else [],
        stages=STAGES,
        conversations=activity.conversations(),
        is_web_page=is_web_page,
        lease=lease_show(cwd=project),
        letters=_or_nothing(lambda: mailbox.latest(MAX_LETTERS), errors),
        unread=_or_nothing(lambda: list(mailbox.counts([]).items()), []),
        jobs=jobs,
        errors=errors,
    )
    return without_job_aliases(response, labels.job_aliases)


def diff(request: Request) -> Response:
    """Return what one task changed."""
    project = project_with_key(request.path_params["project"], Activity().projects())
    patch = task_diff(request.path_params["run"], request.path_params["task"], cwd=project)
    changes = diffs.of_git_patch(patch)
    return render(request, "task_diff.html", diffs=changes[:MAX_DIFF_FILES], hidden=len(changes[MAX_DIFF_FILES:]))


def _first_with_runs(projects: list[Path]) -> Path | None:
    with_runs = (root for root in projects if list_runs(cwd=root))
    return next(with_runs, projects[0] if projects else None)


def _or_nothing(read: Callable[[], list[Item]], errors: list[SegueError]) -> list[Item]:
    """Return what `read` gives. If it fails, note the error, since the rest of the page is still worth seeing."""
    try:
        return read()
    except SegueError as error:
        errors.append(error)
        return []
