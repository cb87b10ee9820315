"""The fields of a session's brief, as it is saved in `.segue/sessions/` and returned to callers."""

from datetime import datetime
from typing import Any, NotRequired, TypedDict


class BriefParticipant(TypedDict):
    """What one participant may do in a session."""

    name: str
    transport: str
    roles: dict[str, dict[str, Any]]  # by role, the fields of a `roles.Decision`
    only_bounded_work: bool
    merge_authority: bool
    capabilities: dict[str, str]  # for each: automatic, handoff or unavailable
    gaps: list[str]  # the capabilities that are unavailable
    readiness: str


class Brief(TypedDict):
    """The facts and rules that an orchestrator works by. `text` has them as a page to read."""

    version: int
    session_id: str
    repo: str | None
    host: str  # the tool that started the session
    orchestrator: str  # the tool that leads it
    started_at: str
    read_only: bool
    participants: list[BriefParticipant]
    gate: dict[str, str]
    rules: list[str]
    text: str

    # Present only where they apply
    type: NotRequired[str]
    carries_on: NotRequired[str]  # the id of an unclosed session that this session took over
    tracker: NotRequired[dict[str, Any]]
    context: NotRequired[dict[str, Any]]

    # Added by `session_start` or `session_show`, and never saved
    path: NotRequired[str | None]
    active: NotRequired[bool]
    expires_at: NotRequired[datetime | None]
