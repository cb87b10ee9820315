"""One event: the tool's own payload in, its own reply out. Whatever goes wrong is logged, and blocks nothing."""

import json
import os
from collections.abc import Callable
from typing import Any

from segue.core.settings import project_settings
from segue.core.workcopy import WorkCopy
from segue.guard.scope import Bounds
from segue.hooks.bounds import objection
from segue.hooks.faults import logged
from segue.hooks.session_brief import brief_again
from segue.hooks.snapshots import snapshot_soon
from segue.tools.registry import plain_tool
from segue.tools.tool import Tool
from segue.tools.wiring import Event


def handle(tool_name: str, event_name: str, payload: bytes) -> dict[str, Any] | None:
    tool = plain_tool(tool_name)
    event = tool.wiring.parse(event_name, json.loads(payload.decode("utf-8-sig", "replace")))
    if not event:
        return None
    if bounds := Bounds.current():
        reason = objection(event, bounds) if event.kind == "before_call" else None
        return tool.wiring.denial(event_name, f"Segue's guard stopped this. {reason}") if reason else None
    workcopy = WorkCopy.at(event.cwd)
    if event.kind == "start" and event.id:
        with logged():
            from segue.history.start_commits import note_start

            note_start(tool.name, event.id, workcopy)
    if event.kind == "before_call":
        reason = _guard(event, workcopy if workcopy.is_set_up() else None)
        return tool.wiring.denial(event_name, reason) if reason else None
    if event.kind == "end":
        if workcopy.is_set_up():
            _end(tool, event, workcopy)
        return None
    brief = ""
    with logged():  # a session needs no settings file
        brief = brief_again(tool, event, workcopy)
    context = "\n\n".join(filter(None, [brief, _context(tool, event, workcopy) if workcopy.is_set_up() else ""]))
    return tool.wiring.context(event_name, context) if context else None


def _guard(event: Event, workcopy: WorkCopy | None) -> str | None:
    """From outside, a command may still go into a repository that is set up."""
    if not (event.command if workcopy else event.folder or "cd " in event.command or "-C" in event.command):
        return None
    from segue.guard.judge import GuardPolicy, judge

    policy = GuardPolicy()
    if workcopy:
        with logged():  # a mistake in the settings must not switch the guard off
            policy = GuardPolicy.of(project_settings(workcopy))
        with logged():
            snapshot_soon(workcopy)
    reason = judge(event.command, os.path.join(event.cwd, event.folder), workcopy, policy)
    if reason and workcopy:
        with logged():
            from segue.session.events import log_event
            from segue.session.lease import lease_show

            lease = lease_show(cwd=workcopy.root)
            holder = (lease.orchestrator, lease.session_id) if lease.state == "active" else (None, None)
            log_event(workcopy, "command_denied", *holder, conversation=event.id)
    return reason and f"Segue's guard stopped this command. {reason}"


def _end(tool: Tool, event: Event, workcopy: WorkCopy) -> None:
    from segue.conversation.overview import Source
    from segue.mail.names import agent_name
    from segue.mail.presence import Presence
    from segue.session.handoff import checkpoint

    if Presence(workcopy).mark(tool.name, event.id, "has_ended"):
        source = Source(tool.name, event.id) if event.id else None
        checkpoint(sender=agent_name(None, tool.name), conversation=source, cwd=workcopy.root)


def _context(tool: Tool, event: Event, workcopy: WorkCopy) -> str:
    from segue.hooks import briefing

    sections: list[Callable[[Tool, Event, WorkCopy], str]] = [briefing.mail]
    if event.kind != "after_call":
        sections.insert(0, briefing.unfinished)
        with logged():
            briefing.note_presence(tool, event, workcopy)
    with logged():
        snapshot_soon(workcopy, at_once=event.kind == "prompt")
    texts = []
    for section in sections if event.kind in tool.wiring.heard else ():
        with logged():
            texts.append(section(tool, event, workcopy))
    return "\n\n".join(filter(None, texts))
