"""The project's open issues."""

import os
from datetime import datetime
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.times import parse_time
from segue.core.workcopy import WorkCopy
from segue.tracker import jql
from segue.tracker.access import without_secrets
from segue.tracker.jira import MAX_PAGES, PAGE, Issue, Jira
from segue.tracker.settings import required_settings


class QueueItem(NamedTuple):
    """`category` is the status's: `new` or `indeterminate`."""

    key: str
    title: str
    status: str
    category: str | None
    is_assigned: bool
    is_mine: bool
    updated_at: datetime | None
    url: str


class Queue(NamedTuple):
    """`foreign` counts the answers that were left out for being another project's."""

    project: str
    items: list[QueueItem]
    is_cut_short: bool
    foreign: int


def tracker_queue(limit: int = 50, *, cwd: str | os.PathLike[str] | None = None) -> Queue:
    """Issues that are not done, the most recently updated first unless `jql` sorts them. A limit of 0 is none."""
    if limit < 0:
        raise SegueError("usage", "The limit is below 0.", "Give a number of issues, or 0 for all.")
    settings = required_settings(WorkCopy.at(cwd))
    jira, query = Jira(settings), jql.open_issues(settings.project, settings.jql)
    me, foreign = jira.me, 0
    found: dict[str, Issue] = {}
    tokens: list[str | None] = [None]
    while True:
        page = jira.search(query, min(limit + 1, PAGE) if limit else PAGE, tokens[-1])
        found |= {issue.key: issue for issue in page.issues if jira.holds(issue)}
        foreign += sum(not jira.holds(issue) for issue in page.issues)
        token, is_over = page.next_page_token or None, 0 < limit < len(found)
        is_last = not token if page.is_last is None else page.is_last
        if is_last or is_over or token in tokens or len(tokens) == MAX_PAGES:
            break
        tokens.append(token)
    if not found and not jira.can_browse():
        message = f"Jira has no project {settings.project}, or hides it from this account."
        raise SegueError("not_found", message, "Check project under [tracker], and the account's permissions.")
    items = [_item(jira, issue, me) for issue in list(found.values())[: limit or None]]
    return Queue(settings.project, items, is_over or not is_last, foreign)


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
