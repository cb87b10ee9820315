"""Jira Cloud's REST API, version 3."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import msgspec

from segue.core.errors import SegueError
from segue.core.http import Reply, Service, ServiceError
from segue.core.terminal import one_line
from segue.tracker.access import HINT, access, without_secrets
from segue.tracker.settings import TrackerSettings

FIELDS = "key,summary,status,assignee,updated,project"
PAGE, MAX_PAGES = 100, 200


class Shape(msgspec.Struct, rename="camel"):
    pass


class Account(Shape):
    account_id: str = ""  # a deleted account may have none


class Keyed(Shape):
    key: str


class Status(Shape):
    id: str
    name: str
    status_category: Keyed | None = None

    @property
    def category(self) -> str | None:
        return self.status_category.key if self.status_category else None


class Fields(Shape):
    status: Status
    summary: str = ""
    assignee: Account | None = None
    updated: str | None = None
    project: Keyed | None = None


class Issue(Shape):
    id: str
    key: str
    fields: Fields


class Page(Shape):
    issues: list[Issue]
    is_last: bool | None = None
    next_page_token: str | None = None


class Transition(Shape):
    id: str
    name: str
    to: Status
    has_screen: bool = False
    is_available: bool = True


class Transitions(Shape):
    transitions: list[Transition]


class Comment(Shape):
    body: msgspec.Raw
    author: Account | None = None


class Comments(Shape):
    comments: list[Comment]
    start_at: int
    total: int


class Link(Shape):
    object: dict[str, Any]
    global_id: str | None = None


class Permission(Shape):
    have_permission: bool


class Permissions(Shape):
    permissions: dict[str, Permission]


class Problems(Shape):
    error_messages: list[str] = []
    errors: dict[str, str] = {}


class Jira(Service):
    """One project of one site."""

    repeats_limited_writes = False  # after the wait, what was read before the write might no longer hold

    def __init__(self, settings: TrackerSettings) -> None:
        base, authorization = access(settings.site)
        headers = {"Authorization": authorization, "Accept": "application/json"}
        super().__init__("Jira", f"{base}/rest/api/3", headers, HINT)
        self.settings = settings

    @cached_property
    def me(self) -> str:
        """Ask this first: with a bad token, other calls answer as if to a stranger who can see nothing."""
        if account_id := self.call("GET", "/myself").json(Account).account_id:
            return account_id
        raise ServiceError("malformed_reply", "Jira did not say whose token this is.", "Check its address.")

    def holds(self, issue: Issue) -> bool:
        project = self.settings.project
        is_its_key = re.fullmatch(f"{project}-[0-9]+", issue.key)
        return bool(is_its_key) and issue.fields.project in (None, Keyed(project))

    def url(self, issue: Issue) -> str:
        return f"{self.settings.site}/browse/{issue.key}"

    def can_browse(self) -> bool:
        query = {"projectKey": self.settings.project, "permissions": "BROWSE_PROJECTS"}
        reply = self.call("GET", "/mypermissions", query=query, expect=[404])
        return reply.status != 404 and Permission(True) in reply.json(Permissions).permissions.values()

    def search(self, jql: str, size: int, token: str | None) -> Page:
        query = {"jql": jql, "fields": FIELDS, "maxResults": size} | ({"nextPageToken": token} if token else {})
        return self.call("GET", "/search/jql", query=query).json(Page)

    def issue(self, key: str) -> Issue:
        """A moved issue comes back under its new key, which may be another project's."""
        reply = self.call("GET", f"/issue/{key}", query={"fields": FIELDS}, expect=[404])
        if reply.status == 404:
            raise SegueError("not_found", f"Jira has no {key}, or hides it from this account.", "Check the key.")
        if not self.holds(issue := reply.json(Issue)):
            message = f"{key} has moved out of the project {self.settings.project}."
            raise SegueError("wrong_project", message, "Change it in Jira itself.")
        return issue

    def transitions(self, issue: Issue) -> list[Transition]:
        offered = self.call("GET", f"/issue/{issue.key}/transitions").json(Transitions).transitions
        return [each for each in offered if each.is_available]

    def links(self, issue: Issue) -> list[Link]:
        return self.call("GET", f"/issue/{issue.key}/remotelink").json(list[Link])

    def comments(self, issue: Issue) -> Iterator[Comment]:
        """It fails rather than give only some."""
        start = 0
        for _ in range(MAX_PAGES):
            query = {"startAt": start, "maxResults": PAGE, "orderBy": "created"}
            page = self.call("GET", f"/issue/{issue.key}/comment", query=query).json(Comments)
            yield from page.comments
            if page.start_at != start:
                break
            if (start := start + len(page.comments)) >= page.total:
                return
            if not page.comments:
                break
        raise ServiceError("malformed_reply", f"Jira did not list all comments of {issue.key}.", "Try again later.")

    def explain(self, reply: Reply) -> str:
        try:
            problems = reply.json(Problems)
        except ServiceError:
            return ""
        texts = [*problems.error_messages, *(f"{field}: {text}" for field, text in problems.errors.items())]
        return one_line(without_secrets(" ".join(texts)))

    def _send(self, method: str, url: str, body: object, query: Mapping[str, Any]) -> Reply:
        reply = super()._send(method, url, body, query)
        if reply.status == 401 or re.search("FAILED|DENIED", reply.headers.get("x-seraph-loginreason", "")):
            raise ServiceError("unauthorized", "Jira refused the credentials.", HINT, reply.status)
        return reply
