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
PAGE_SIZE = 100
MAX_PAGES = 200


class Shape(msgspec.Struct, rename="camel"):
    """A part of one of Jira's replies. Only the fields that Segue reads are declared."""


class Account(Shape):
    """A Jira user."""

    account_id: str = ""  # a deleted account may have none


class Keyed(Shape):
    """A project or a status category, of which only the key matters."""

    key: str


class Status(Shape):
    """A step of the project's workflow."""

    id: str
    name: str
    status_category: Keyed | None = None

    @property
    def category(self) -> str | None:
        """Return Jira's own grouping of the status: `new`, `indeterminate` (under way) or `done`."""
        return self.status_category.key if self.status_category else None


class Fields(Shape):
    """The fields of an issue that `FIELDS` asks for."""

    status: Status
    summary: str = ""
    assignee: Account | None = None
    updated: str | None = None
    project: Keyed | None = None


class Issue(Shape):
    """An issue, such as ABC-12."""

    id: str
    key: str
    fields: Fields


class Page(Shape):
    """One page of a search."""

    issues: list[Issue]
    is_last: bool | None = None
    next_page_token: str | None = None


class Transition(Shape):
    """A way from an issue's status to another. One that `has_screen` may ask for more fields."""

    id: str
    name: str
    to: Status
    has_screen: bool = False
    is_available: bool = True


class Transitions(Shape):
    """The reply that lists an issue's transitions."""

    transitions: list[Transition]


class Comment(Shape):
    """A comment. Its body stays unparsed, because it is only searched for a marker."""

    body: msgspec.Raw
    author: Account | None = None


class Comments(Shape):
    """One page of an issue's comments."""

    comments: list[Comment]
    start_at: int
    total: int


class Link(Shape):
    """A link from an issue to a page outside Jira."""

    object: dict[str, Any]
    global_id: str | None = None


class Permission(Shape):
    """Whether the account has one permission."""

    have_permission: bool


class Permissions(Shape):
    """The reply that lists the account's permissions."""

    permissions: dict[str, Permission]


class Problems(Shape):
    """The body of an error. `errors` has a message for each field that Jira refused."""

    error_messages: list[str] = []
    errors: dict[str, str] = {}


class Jira(Service):
    """A client for one project of one Jira site."""

    repeats_limited_writes = False  # after the wait, what was read before the write might no longer hold

    def __init__(self, settings: TrackerSettings) -> None:
        base, authorization = access(settings.site)
        headers = {"Authorization": authorization, "Accept": "application/json"}
        super().__init__("Jira", f"{base}/rest/api/3", headers, HINT)
        self.settings = settings

    @cached_property
    def me(self) -> str:
        """Return the id of the account that the token belongs to.

        Ask this first. With a bad token, other calls do not fail: they answer as if to a stranger who can see nothing.
        """
        account = self.call("GET", "/myself").json(Account)
        if not account.account_id:
            raise ServiceError("malformed_reply", "Jira did not say whose token this is.", "Check the site's address.")
        return account.account_id

    def holds(self, issue: Issue) -> bool:
        """Say whether the issue belongs to the configured project, by its key and by its project field."""
        project = self.settings.project
        has_project_key = re.fullmatch(f"{project}-[0-9]+", issue.key) is not None
        return has_project_key and issue.fields.project in (None, Keyed(project))

    def url(self, issue: Issue) -> str:
        """Return the address of the issue's web page."""
        return f"{self.settings.site}/browse/{issue.key}"

    def can_browse(self) -> bool:
        """Say whether the project exists and this account may see it."""
        query = {"projectKey": self.settings.project, "permissions": "BROWSE_PROJECTS"}
        reply = self.call("GET", "/mypermissions", query=query, expect=[404])
        if reply.status == 404:
            return False
        permissions = reply.json(Permissions).permissions
        return any(permission.have_permission for permission in permissions.values())

    def search(self, jql: str, size: int, token: str | None) -> Page:
        """Return one page of the issues that match `jql`. `token` comes from the previous page."""
        query = {"jql": jql, "fields": FIELDS, "maxResults": size}
        if token:
            query["nextPageToken"] = token
        return self.call("GET", "/search/jql", query=query).json(Page)

    def issue(self, key: str) -> Issue:
        """Read an issue of the configured project."""
        reply = self.call("GET", f"/issue/{key}", query={"fields": FIELDS}, expect=[404])
        if reply.status == 404:
            raise SegueError("not_found", f"Jira has no {key}, or hides it from this account.", "Check the key.")
        issue = reply.json(Issue)
        # A moved issue comes back under its new key, which may be another project's.
        if not self.holds(issue):
            message = f"{key} has moved out of the project {self.settings.project}."
            raise SegueError("wrong_project", message, "Change it in Jira itself.")
        return issue

    def transitions(self, issue: Issue) -> list[Transition]:
        """Return the transitions that this account can make from the issue's current status."""
        reply = self.call("GET", f"/issue/{issue.key}/transitions").json(Transitions)
        return [transition for transition in reply.transitions if transition.is_available]

    def links(self, issue: Issue) -> list[Link]:
        """Return the issue's links to pages outside Jira."""
        return self.call("GET", f"/issue/{issue.key}/remotelink").json(list[Link])

    def comments(self, issue: Issue) -> Iterator[Comment]:
        """Yield all of the issue's comments, oldest first.

        Raises if the list is incomplete, because a missed comment would be posted again.
        """
        start = 0
        for _ in range(MAX_PAGES):
            query = {"startAt": start, "maxResults": PAGE_SIZE, "orderBy": "created"}
            page = self.call("GET", f"/issue/{issue.key}/comment", query=query).json(Comments)
            yield from page.comments
            if page.start_at != start:
                break
            start += len(page.comments)
            if start >= page.total:
                return
            if not page.comments:
                break
        raise ServiceError("malformed_reply", f"Jira did not list all comments of {issue.key}.", "Try again later.")

    def explain(self, reply: Reply) -> str:
        """Return Jira's reasons for an error on one line, without secrets."""
        try:
            problems = reply.json(Problems)
        except ServiceError:
            return ""
        field_errors = [f"{field}: {text}" for field, text in problems.errors.items()]
        reasons = " ".join(problems.error_messages + field_errors)
        return one_line(without_secrets(reasons))

    def _send(self, method: str, url: str, body: object, query: Mapping[str, Any]) -> Reply:
        """Send a request, and raise if the login failed. Jira may report that only in a header."""
        reply = super()._send(method, url, body, query)
        login_result = reply.headers.get("x-seraph-loginreason", "")
        if reply.status == 401 or re.search("FAILED|DENIED", login_result):
            raise ServiceError("unauthorized", "Jira refused the credentials.", HINT, reply.status)
        return reply
