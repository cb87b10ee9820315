"""Give the holder of the lease its brief again, after a compaction or a resume."""

import os

from segue.core.workcopy import WorkCopy, state_file
from segue.tools.registry import all_tools
from segue.tools.tool import Tool
from segue.tools.wiring import Event


def brief_again(tool: Tool, event: Event, workcopy: WorkCopy) -> str:
    """Return the session's brief if the conversation that leads it has just started again. Otherwise return no text.

    Some tools' models do not hear the start. Then a marker file keeps the brief due until an event that they do hear.
    """
    due = state_file(workcopy.root, "brief.due")
    has_lease = state_file(workcopy.root, "lease.json").exists()
    is_due = event.kind == "start" or due.exists()
    if not (has_lease and is_due and _holds_lease(tool, event, workcopy)):
        return ""
    if event.kind not in tool.wiring.heard:
        due.touch(mode=0o600)
        return ""
    from segue.session.showing import current_brief

    due.unlink(missing_ok=True)
    _, brief = current_brief(workcopy)
    return f"This conversation leads a session that still holds the lease. Its brief:\n{brief['text']}"


def _holds_lease(tool: Tool, event: Event, workcopy: WorkCopy) -> bool:
    """Say whether the event comes from the conversation that leads the live session."""
    from segue.session.lease import VARIABLE, read_lease

    lease = read_lease(workcopy)
    tools_with_these_hooks = {other.name for other in all_tools().values() if tool.name in (other.name, other.hooks_of)}
    if not lease or not lease.is_live() or lease.orchestrator not in tools_with_these_hooks:
        return False
    return lease.conversation == f"{tool.name}:{event.id}" or os.environ.get(VARIABLE) == lease.session_id
