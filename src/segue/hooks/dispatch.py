"""One event: the tool's own payload in, its own reply out. Whatever goes wrong is logged, and blocks nothing."""

import json
import os
from contextlib import ExitStack
from typing import Any

from segue.core.settings import project_settings
from segue.core.workcopy import WorkCopy
from segue.guard.scope import Bounds
from segue.history.archive.auto.trigger import archive_soon
from segue.hooks.bounds import reply_to_call
from segue.hooks.faults import logged
from segue.hooks.session_brief import brief_again
from segue.hooks.snapshots import snapshot_soon
from segue.tools.registry import ENTRIES, plain_tool
from segue.tools.tool import Tool
from segue.tools.wiring import WATCH_VARIABLE, Event

FOLDER_CHANGES = ("cd ", "pushd ", "-C", "-Location")


def handle(
    tool_name: str, event_name: str, payload: bytes, deliveries: ExitStack | None = None
) -> dict[str, Any] | None:
    """Act on one of a tool's events. Returns the reply in the tool's own form, or None if there is nothing to say.

    Mail in the reply is marked as read when `deliveries` closes without an error, or at once if that is not given.
    """
    if deliveries is None:
        with ExitStack() as own_deliveries:
            return handle(tool_name, event_name, payload, own_deliveries)

    tool = plain_tool(tool_name)
    text = payload.decode(errors="replace").lstrip("\ufeff")  # on Windows, each shell on the way may add a mark
    fields = json.loads(text)
    event = tool.wiring.parse(event_name, fields)
    if not event or _is_from_another_tool(tool, fields):
        return None

    bounds = Bounds.current()
    if bounds:  # the agent is one that Segue runs
        return reply_to_call(tool, event_name, event, bounds, deliveries) if event.kind == "before_call" else None

    workcopy = WorkCopy.at(event.cwd)
    if event.kind == "before_call":
        reason = _guard(event, workcopy)
        return tool.wiring.denial(event_name, f"Segue's guard stopped this command. {reason}") if reason else None

    if event.kind in ("start", "prompt") and WATCH_VARIABLE in os.environ:
        with logged():
            from segue.tools.hook_watch import report_open

            report_open(event.id)

    if event.kind in ("start", "end"):
        with logged():  # a start catches up on the conversations that were killed, or whose tools report no end
            archive_soon(at_once=event.kind == "end")

    if event.kind == "end":
        with logged():
            from segue.history.index.background import keep_warm

            keep_warm()
        _on_end(tool, event, workcopy)
        return None

    if event.kind == "start":
        _on_start(tool, event, workcopy)
    context = _gather_context(tool, event, workcopy, deliveries)
    return tool.wiring.context(event_name, context) if context else None


def _is_from_another_tool(tool: Tool, fields: dict[str, Any]) -> bool:
    """Say whether another tool is running this tool's hook. That agent must not take this tool's mail."""
    for entry in ENTRIES:
        if entry.foreign_hook_variable and entry.name != tool.name:
            other_id = os.environ.get(entry.foreign_hook_variable)
            if other_id and other_id in fields.values():
                return True
    return False


def _guard(event: Event, workcopy: WorkCopy) -> str | None:
    """Return why the guard denies the event's shell command, or None if the command may run."""
    if not workcopy.is_set_up():
        return _guard_from_outside(event)
    if not event.command:
        return None
    from segue.guard.judge import GuardPolicy, judge

    policy = GuardPolicy()
    with logged():  # a mistake in the settings must not switch the guard off
        policy = GuardPolicy.of(project_settings(workcopy))
    with logged():
        snapshot_soon(workcopy)
    reason = judge(event.command, os.path.join(event.cwd, event.folder), workcopy, policy, event.is_powershell)
    if reason:
        with logged():
            _log_denial(event, workcopy)
    return reason


def _guard_from_outside(event: Event) -> str | None:
    """Judge a command that starts where Segue is not set up. It may still go into a repository where Segue is."""
    may_change_folder = event.folder or any(sign in event.command for sign in FOLDER_CHANGES)
    if not may_change_folder:
        return None
    from segue.guard.judge import GuardPolicy, judge

    return judge(event.command, os.path.join(event.cwd, event.folder), None, GuardPolicy(), event.is_powershell)


def _log_denial(event: Event, workcopy: WorkCopy) -> None:
    from segue.session.events import log_event
    from segue.session.lease import lease_show

    lease = lease_show(cwd=workcopy.root)
    is_in_session = lease.state == "active"
    orchestrator = lease.orchestrator if is_in_session else None
    session_id = lease.session_id if is_in_session else None
    log_event(workcopy, "command_denied", orchestrator, session_id, conversation=event.id)


def _on_start(tool: Tool, event: Event, workcopy: WorkCopy) -> None:
    """Note the commit at which the conversation starts."""
    if not event.id:
        return
    with logged():
        from segue.history.start_commits import note_start

        note_start(tool.name, event.id, workcopy)


def _on_end(tool: Tool, event: Event, workcopy: WorkCopy) -> None:
    """Make a checkpoint, once: some tools report the end several times."""
    if not workcopy.is_set_up():
        return
    from segue.conversation.overview import Source
    from segue.mail.names import agent_name
    from segue.mail.presence import Presence
    from segue.session.handoff import checkpoint

    is_first_report = Presence(workcopy).mark(tool.name, event.id, "has_ended")
    if is_first_report:
        source = Source(tool.name, event.id) if event.id else None
        checkpoint(sender=agent_name(None, tool.name), conversation=source, cwd=workcopy.root)


def _gather_context(tool: Tool, event: Event, workcopy: WorkCopy, deliveries: ExitStack) -> str:
    """Return what the model is to be told: its session's brief, unfinished conversations, and its mail."""
    brief = ""
    with logged():  # a session needs no settings file
        brief = brief_again(tool, event, workcopy)
    if not workcopy.is_set_up():
        return brief
    from segue.hooks import briefing

    is_start_or_prompt = event.kind != "after_call"
    if is_start_or_prompt:
        with logged():
            briefing.note_presence(tool, event, workcopy)
    with logged():
        snapshot_soon(workcopy, at_once=event.kind == "prompt")
    if event.kind not in tool.wiring.heard:  # the reply would not reach the model, so no mail may be taken
        return brief

    sections = [brief]
    if is_start_or_prompt:
        with logged():
            sections.append(briefing.unfinished(tool, event, workcopy))
    with logged():
        sections.append(briefing.mail(tool, event, workcopy, deliveries))
    return "\n\n".join(filter(None, sections))
