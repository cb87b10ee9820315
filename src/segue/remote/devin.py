"""Hosted Devin, through the organization-scoped v3 API. A job is what Devin calls a session."""

from typing import Annotated, Any

import msgspec

from segue.core.http import Service, ServiceError
from segue.remote import devin_access
from segue.remote.provider import RESULT_SCHEMA, Matches, Observation, Order, Phase

PAGE_SIZE = 200
MAX_PAGES = 25
PREFIX = "devin-"  # an id needs this in a path, but may lack it in a reply
STARTING_STATUSES = ("new", "claimed", "resuming")
# The phase of a running session, by its status detail.
RUNNING_PHASES: dict[str | None, Phase] = {
    None: "working",
    "working": "working",
    "finished": "finished",
    "waiting_for_user": "waiting_for_user",
}
# The status details which mean that a budget or a quota ran out.
LIMITS = (
    "usage_limit_exceeded out_of_credits out_of_quota no_quota_allocation payment_declined contract_expired "
    "org_usage_limit_exceeded user_usage_limit_exceeded total_session_limit_exceeded"
).split()


class _Named(msgspec.Struct):
    """Any reply about one session. The id's pattern is strict, because the id goes into paths."""

    session_id: Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9_-]{1,200}\Z")]

    def id(self) -> str:
        """Return the id without its prefix, as it is stored and compared."""
        return self.session_id.removeprefix(PREFIX)


class _Listed(_Named):
    tags: list[str]


class _Page(msgspec.Struct):
    items: list[_Listed]
    end_cursor: str | None = None
    has_next_page: bool | None = None


class _Session(_Named):
    status: str
    status_detail: str | None = None
    structured_output: Any = None
    is_archived: bool | None = None


class Devin(Service):
    """A client for one Devin organization. It implements `Provider`."""

    repeats_limited_writes = False  # a call that changes something is never sent twice

    def __init__(self) -> None:
        key, organization = devin_access.credentials()
        self.account = f"{devin_access.address()}/v3/organizations/{organization}"
        super().__init__("Devin", self.account, {"Authorization": f"Bearer {key}"}, devin_access.KEY_HINT)

    def create(self, order: Order, tag: str, request: str) -> str:
        """Start a session, and return its id."""
        body = {
            "prompt": _with_request(order.text, request),
            "repos": [order.repository],
            "tags": [tag],
            "max_acu_limit": order.max_acu_limit,
            "structured_output_schema": RESULT_SCHEMA,
            # Both lists are always sent, because a missing list may mean all that the organization has.
            "secret_ids": order.secrets,
            "knowledge_ids": [],
        }
        return self.call("POST", "/sessions", body).json(_Named).id()

    def reconcile(self, tag: str) -> Matches:
        """Find the sessions that have `tag`."""
        found = self._tagged(tag, {})
        if found.is_whole and not found.ids:  # whether archived ones are listed by default is not documented
            return self._tagged(tag, {"is_archived": "true"})
        return found

    def get(self, id: str) -> Observation:
        """Return a session's phase, and its output so far."""
        session = self.call("GET", f"/sessions/{PREFIX}{id}").json(_Session)
        if session.id() != id:
            raise ServiceError("malformed_reply", "Devin answered about another job.", "Check its address.")
        return Observation(_phase(session), session.structured_output)

    def message(self, id: str, text: str, request: str) -> None:
        """Send a session more instructions."""
        body = {"message": _with_request(text, request)}
        reply = self.call("POST", f"/sessions/{PREFIX}{id}/messages", body)
        reply.json(_Named)  # a reply of another shape does not prove that the message arrived

    def cancel(self, id: str) -> None:
        """End a session for good."""
        reply = self.call("DELETE", f"/sessions/{PREFIX}{id}")
        reply.json(_Named)  # as in `message`

    def check_access(self) -> None:
        """Check the key by listing one session, which starts no work."""
        self.call("GET", "/sessions", query={"first": 1}).json(_Page)

    def _tagged(self, tag: str, filters: dict[str, str]) -> Matches:
        """List the sessions with `tag`, page by page. The result is not whole if the pages loop or never end."""
        ids: set[str] = set()
        cursors: list[str] = []
        while len(cursors) < MAX_PAGES:
            query = {"tags": tag, "first": PAGE_SIZE, **filters}
            if cursors:
                query["after"] = cursors[-1]
            page = self.call("GET", "/sessions", query=query).json(_Page)
            for session in page.items:
                if tag in session.tags:  # Devin may have ignored the filter
                    ids.add(session.id())
            has_more = bool(page.end_cursor) if page.has_next_page is None else page.has_next_page
            if not has_more:
                return Matches(ids, is_whole=True)
            if not page.end_cursor or page.end_cursor in cursors:
                break
            cursors.append(page.end_cursor)
        return Matches(ids, is_whole=False)


def _with_request(text: str, request: str) -> str:
    """Add the request id that the result must echo, so that an old result cannot pass for a new one."""
    return (
        f"{text}\n\n---\nOnly when all of this is done and pushed, give your structured output, "
        f"with this request id in its `request` field.\nRequest id: {request}"
    )


def _phase(session: _Session) -> Phase:
    """Translate Devin's status and status detail into a phase."""
    status = session.status
    detail = session.status_detail
    if "error" in (status, detail):
        return "failed"
    if status == "exit":
        return "terminated"
    if detail == "waiting_for_approval":
        return "waiting_for_approval"
    if detail in LIMITS:
        return "limit_reached"
    if session.is_archived:  # before suspension, since archiving puts it to sleep
        return "archived"
    if status == "suspended":
        return "idle" if detail == "inactivity" else "suspended"
    if status == "running":
        return RUNNING_PHASES.get(detail, "unknown")
    if status in STARTING_STATUSES:
        return "starting"
    return "unknown"
