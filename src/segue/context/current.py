"""The session that a command acts on, and who in it may be given private text."""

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
    workcopy: WorkCopy
    lease: Lease
    participants: list[Participant]


def current_session(session_id: str | None, cwd: Folder) -> Session:
    """The one that holds the lease. A builder is not its holder, so an id is checked only if one is given."""
    lease, brief = current_brief(workcopy := WorkCopy.at(cwd).owner())
    if session_id or os.environ.get(VARIABLE):
        held(workcopy, session_id)
    try:
        return Session(workcopy, lease, [participant_named(each["name"]) for each in brief["participants"]])
    except (LookupError, TypeError, AttributeError):
        raise SegueError("brief_invalid", "The session's brief is damaged.", "Start a new session.") from None


def calling_product(selected: list[Participant]) -> str | None:
    """An IDE and its CLI set the same variables, so of those two it is the one that takes part."""
    if not (tool := calling_tool()):
        if callers() or Bounds.current():
            message = "An agent is calling, but Segue cannot tell which."
            raise SegueError(
                "recipient_refused", message, "A builder in a run has the packet in its prompt, if it may."
            )
        return None
    twins = [each.name for each in callers() if (each.hooks_of or each.name) == (tool.hooks_of or tool.name)]
    return next((each.product for each in selected if each.product in twins), tool.name)


def approved(
    workcopy: WorkCopy, selected: list[Participant], product: str, roles: tuple[Role, ...] = ROLES
) -> Participant:
    """It takes part, and may have one of these roles in work that needs context."""
    hint = "Use another participant."
    if not (who := next((each for each in selected if each.product == product), None)):
        raise SegueError("recipient_refused", f"{product} is not a selected participant.", hint)
    policy = session_settings(workcopy).policy
    decisions = [decide(who, role, policy, is_bounded=True, needs=["take_context"]) for role in roles]
    if not any(each.status == "eligible" for each in decisions):
        raise SegueError("recipient_refused", decisions[-1].reason, hint)
    return who
