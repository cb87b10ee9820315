"""Hosted Devin, through the organization-scoped v3 API. A job is what Devin calls a session."""

from typing import Annotated, Any

import msgspec

from segue.core.http import Service, ServiceError
from segue.remote import devin_access
from segue.remote.provider import RESULT_SCHEMA, Matches, Observation, Order, Phase

PAGE, MAX_PAGES = 200, 25
PREFIX = "devin-"  # paths need it, and answers may lack it
PHASES: dict[str, Phase] = {"new": "starting", "claimed": "starting", "resuming": "starting"}
RUNNING: dict[str | None, Phase] = {
    None: "working",
    "working": "working",
    "finished": "finished",
    "waiting_for_user": "waiting_for_user",
}
LIMITS = (
    "usage_limit_exceeded out_of_credits out_of_quota no_quota_allocation payment_declined contract_expired "
    "org_usage_limit_exceeded user_usage_limit_exceeded total_session_limit_exceeded"
).split()


class _Named(msgspec.Struct):
    session_id: Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9_-]{1,200}\Z")]

    def id(self) -> str:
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
    repeats_limited_writes = False

    def __init__(self) -> None:
        key, organization = devin_access.credentials()
        self.account = f"{devin_access.address()}/v3/organizations/{organization}"
        super().__init__("Devin", self.account, {"Authorization": f"Bearer {key}"}, devin_access.KEY_HINT)

    def create(self, order: Order, tag: str, request: str) -> str:
        body = {
            "prompt": _with_request(order.text, request),
            "repos": [order.repository],
            "tags": [tag],
            "max_acu_limit": order.max_acu_limit,
            "structured_output_schema": RESULT_SCHEMA,
            "secret_ids": order.secrets,  # left out, either list may mean all that the organization has
            "knowledge_ids": [],
        }
        return self.call("POST", "/sessions", body).json(_Named).id()

    def reconcile(self, tag: str) -> Matches:
        found = self._tagged(tag, {})
        if found.is_whole and not found.ids:  # whether archived ones are listed by default is not documented
            return self._tagged(tag, {"is_archived": "true"})
        return found

    def get(self, id: str) -> Observation:
        session = self.call("GET", f"/sessions/{PREFIX}{id}").json(_Session)
        if session.id() != id:
            raise ServiceError("malformed_reply", "Devin answered about another job.", "Check its address.")
        return Observation(_phase(session), session.structured_output)

    def message(self, id: str, text: str, request: str) -> None:
        self.call("POST", f"/sessions/{PREFIX}{id}/messages", {"message": _with_request(text, request)}).json(_Named)

    def cancel(self, id: str) -> None:
        self.call("DELETE", f"/sessions/{PREFIX}{id}").json(_Named)

    def check_access(self) -> None:
        """It starts no work."""
        self.call("GET", "/sessions", query={"first": 1}).json(_Page)

    def _tagged(self, tag: str, filters: dict[str, str]) -> Matches:
        ids: set[str] = set()
        cursors: list[str] = []
        while len(cursors) < MAX_PAGES:
            query = {"tags": tag, "first": PAGE, **filters, **({"after": cursors[-1]} if cursors else {})}
            page = self.call("GET", "/sessions", query=query).json(_Page)
            ids |= {each.id() for each in page.items if tag in each.tags}  # the filter may have been ignored
            if not (page.end_cursor if page.has_next_page is None else page.has_next_page):
                return Matches(ids, True)
            if not page.end_cursor or page.end_cursor in cursors:
                break
            cursors.append(page.end_cursor)
        return Matches(ids, False)


def _with_request(text: str, request: str) -> str:
    return (
        f"{text}\n\n---\nOnly when all of this is done and pushed, give your structured output, "
        f"with this request id in its `request` field.\nRequest id: {request}"
    )


def _phase(session: _Session) -> Phase:
    status, detail = session.status, session.status_detail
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
    return RUNNING.get(detail, "unknown") if status == "running" else PHASES.get(status, "unknown")
