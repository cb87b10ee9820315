"""List the project's open issues."""

import os
from datetime import datetime
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.times import parse_time
from segue.core.workcopy import WorkCopy
from segue.tracker import jql
from segue.tracker.access import without_secrets
from segue.tracker.jira import MAX_PAGES, PAGE_SIZE, Issue, Jira
from segue.tracker.settings import required_settings


class QueueItem(NamedTuple):
    """An open issue. `category` is its status's category: `new` or `indeterminate` (under way)."""

    key: str
    title: str
    status: str
    category: str | None
    is_assigned: bool
    is_mine: bool
    updated_at: datetime | None
    url: str


class Queue(NamedTuple):
    """A project's open issues. `foreign` counts the issues that were left out because they are another project's."""

    project: str
    items: list[QueueItem]
    is_cut_short: bool
    foreign: int


class _Matches(NamedTuple):
    """What a search found. `foreign` counts the issues of other projects, which are not in `issues`."""

    issues: list[Issue]
    is_cut_short: bool
    foreign: int


def tracker_queue(limit: int = 50, *, cwd: str | os.PathLike[str] | None = None) -> Queue:
    """List the Jira project's issues that are not done, up to `limit`. A limit of 0 lists them all.

    The most recently updated issue comes first, unless the `jql` setting gives another order.
    """
    if limit < 0:
        raise SegueError("usage", "The limit is below 0.", "Give a number of issues, or 0 for all.")
    settings = required_settings(WorkCopy.at(cwd))
    jira = Jira(settings)
    query = jql.open_issues(settings.project, settings.jql)
    me = jira.me  # check the token first, or a bad token would look like an empty queue
    matches = _search(jira, query, limit)
    # A hidden project gives no issues either, and must not pass for a project with no work left.
    if not matches.issues and not jira.can_browse():
        message = f"Jira has no project {settings.project}, or hides it from this account."
        raise SegueError("not_found", message, "Check project under [tracker], and the account's permissions.")
    return Queue(
        project=settings.project,
        items=[_item(jira, issue, me) for issue in matches.issues],
        is_cut_short=matches.is_cut_short,
        foreign=matches.foreign,
    )


def _search(jira: Jira, query: str, limit: int) -> _Matches:
    """Read the query's pages until they end or hold more than `limit` issues."""
    page_size = min(limit + 1, PAGE_SIZE) if limit else PAGE_SIZE  # one extra shows whether there are more
    issues: dict[str, Issue] = {}  # by key, because an issue can turn up on two pages
    foreign = 0
    tokens: list[str | None] = [None]
    while True:
        page = jira.search(query, page_size, tokens[-1])
        for issue in page.issues:
            if jira.holds(issue):
                issues[issue.key] = issue
            else:
                foreign += 1
        next_token = page.next_page_token or None
        is_last = next_token is None if page.is_last is None else page.is_last
        is_over_limit = 0 < limit < len(issues)
        is_endless = next_token in tokens or len(tokens) == MAX_PAGES
        if is_last or is_over_limit or is_endless:
            break
        tokens.append(next_token)
    kept = list(issues.values())
    if is_over_limit:
        kept = kept[:limit]
    return _Matches(issues=kept, is_cut_short=is_over_limit or not is_last, foreign=foreign)


def _item(jira: Jira, issue: Issue, me: str) -> QueueItem:
    fields = issue.fields
    return QueueItem(
        key=issue.key,
        title=without_secrets(fields.summary),
        status=fields.status.name,
        category=fields.status.category,
        is_assigned=fields.assignee is not None,
        is_mine=fields.assignee is not None and fields.assignee.account_id == me,
        updated_at=parse_time(fields.updated),
        url=jira.url(issue),
    )
