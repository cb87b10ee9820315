"""Give the holder of the lease its brief again, after a compaction or a resume."""

import os

from segue.core.workcopy import WorkCopy, state_file
from segue.tools.registry import all_tools
from segue.tools.tool import Tool
from segue.tools.wiring import Event


def brief_again(tool: Tool, event: Event, workcopy: WorkCopy) -> str:
    """Where a tool's model does not hear the start, a mark waits for the next event that it does hear."""
    due = state_file(workcopy.root, "brief.due")
    if not (state_file(workcopy.root, "lease.json").exists() and (event.kind == "start" or due.exists())):
        return ""
    from segue.session.lease import VARIABLE, read_lease
    from segue.session.showing import current_brief

    lease = read_lease(workcopy)
    same_hooks = {each.name for each in all_tools().values() if tool.name in (each.name, each.hooks_of)}
    if not (lease and lease.is_live() and lease.orchestrator in same_hooks):
        return ""
    if lease.conversation != f"{tool.name}:{event.id}" and os.environ.get(VARIABLE) != lease.session_id:
        return ""
    if event.kind not in tool.wiring.heard:
        due.touch(mode=0o600)
        return ""
    due.unlink(missing_ok=True)
    _, brief = current_brief(workcopy)
    return f"This conversation leads a session that still holds the lease. Its brief:\n{brief['text']}"
