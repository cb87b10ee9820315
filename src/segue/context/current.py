"""Find the session that a command acts on, and decide who in it may be given private text."""

import os
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.guard.scope import Bounds
from segue.history.caller import callers, calling_tool
from segue.session.lease import VARIABLE, Folder, Lease, held
from segue.session.participants import ROLES, Participant, Role, participant_named
from segue.session.roles import decide
from segue.session.settings import session_settings
from segue.session.showing import current_brief


class Session(NamedTuple):
    """The session that holds the lease, and its selected participants."""

    workcopy: WorkCopy
    lease: Lease
    participants: list[Participant]


def current_session(session_id: str | None, cwd: Folder) -> Session:
    """Return the session that holds the working copy's lease.

    The caller's session id is checked only if there is one, because a builder calls this without holding the lease.
    """
    workcopy = WorkCopy.at(cwd).owner()
    lease, brief = current_brief(workcopy)
    if session_id or os.environ.get(VARIABLE):
        held(workcopy, session_id)
    try:
        participants = [participant_named(entry["name"]) for entry in brief["participants"]]
    except (LookupError, TypeError, AttributeError):
        raise SegueError("brief_invalid", "The session's brief is damaged.", "Start a new session.") from None
    return Session(workcopy=workcopy, lease=lease, participants=participants)


def calling_product(selected: list[Participant]) -> str | None:
    """Return the product whose agent is running this command, or None for a plain shell.

    An agent that cannot be identified is refused, because it may not be allowed to read private text.
    """
    tool = calling_tool()
    if not tool:
        if callers() or Bounds.current():
            hint = "In a run, a builder that is allowed to read the packet already has it in its prompt."
            raise SegueError("recipient_refused", "An agent is calling, but Segue cannot tell which.", hint)
        return None
    # An IDE and its CLI set the same variables. Of the two, choose the product that takes part in the session.
    family = tool.hooks_of or tool.name
    candidates = [caller.name for caller in callers() if (caller.hooks_of or caller.name) == family]
    for participant in selected:
        if participant.product in candidates:
            return participant.product
    return tool.name


def approved(
    workcopy: WorkCopy, selected: list[Participant], product: str, roles: tuple[Role, ...] = ROLES
) -> Participant:
    """Return the selected participant for `product`, if it may take context in one of `roles`.

    Raises `recipient_refused` otherwise.
    """
    hint = "Use another participant."
    matching = [participant for participant in selected if participant.product == product]
    if not matching:
        raise SegueError("recipient_refused", f"{product} is not a selected participant.", hint)
    participant = matching[0]
    policy = session_settings(workcopy).policy
    decisions = [decide(participant, role, policy, is_bounded=True, needs=["take_context"]) for role in roles]
    if not any(decision.status == "eligible" for decision in decisions):
        raise SegueError("recipient_refused", decisions[-1].reason, hint)
    return participant
