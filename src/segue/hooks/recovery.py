"""Tell the next agent about a conversation that was cut off."""

import os
import shlex
from collections.abc import Iterator

from segue.conversation.calls import Shell, actions
from segue.conversation.model import Text, ToolCall
from segue.conversation.overview import Overview
from segue.conversation.secrets import Redactor
from segue.core.fence import fenced
from segue.core.terminal import one_line
from segue.history.reading import messages, overview
from segue.history.stores import Found
from segue.hooks.faults import logged
from segue.mail.presence import Agent, Presence
from segue.tools.reader import Reading
from segue.tools.registry import tool_named
from segue.tools.tool import Tool

MAX_CHECKED = 8
MAX_REPORTED = 2
QUICK_TO_READ = 30 << 20  # a larger conversation is described by its title alone
MAX_STEP_LENGTH = 300


def reports(agents: list[Agent], presence: Presence, listener: Tool) -> Iterator[str]:
    """Yield a report for the tool `listener` on each of these conversations that was killed or hit a limit.

    A conversation that has been reported, or has stopped with nothing to report, is marked as settled.
    """
    redactor = Redactor(os.environ)
    reported = 0
    for agent in agents[:MAX_CHECKED]:
        if reported == MAX_REPORTED:
            return
        with logged():
            tool = tool_named(agent.tool)
            ref = tool.store.locate(agent.id)
            found = Found(tool, ref) if ref else None
            about = overview(found, redactor) if found else None
            how_it_stopped = _how_it_stopped(agent, tool, about)
            if not how_it_stopped and agent.is_running():
                continue

            is_first_to_see = presence.mark(agent.tool, agent.id, "is_settled")
            if how_it_stopped and is_first_to_see:
                reported += 1
                steps = _last_steps(found, about, redactor) if found and about else ""
                yield _report(agent, how_it_stopped, listener, steps)


def _how_it_stopped(agent: Agent, tool: Tool, about: Overview | None) -> str | None:
    """Say in a sentence how a conversation was cut off. Returns None if it was not."""
    ending = about.ending if about else None
    if not ending:
        return None

    subject = f"A {tool.label} conversation in this working copy"
    if ending.kind == "usage_limit":
        until = f" until {ending.resets_at.astimezone():%b %d %H:%M}" if ending.resets_at else ""
        warning = " It is still open, and may carry on by itself at the reset." if agent.is_running() else ""
        return f"{subject} hit a usage limit{until}.{warning}"

    if agent.has_ended or agent.is_running():
        return None
    # Where a missing end proves nothing, only an open turn shows that the conversation was cut off.
    would_have_reported_end = agent.process and tool.wiring.always_ends
    if ending.kind == "finished" and not would_have_reported_end:
        return None
    return f"{subject} began and never ended: it was probably killed."


def _last_steps(found: Found, about: Overview, redactor: Redactor) -> str:
    """List the conversation's title and its last prompt, reply and call, a line each."""
    steps = {"Title": about.title}
    if found.ref.size < QUICK_TO_READ:
        for message in messages(found, Reading()):
            text_label = "Last prompt" if message.role == "user" else "Last reply"
            for part in message.parts:
                if isinstance(part, Text):
                    steps[text_label] = part.text
                elif isinstance(part, ToolCall):
                    steps["Last call"] = _describe_call(part)

    lines = []
    for label, text in steps.items():
        safe_text = one_line(redactor.text(text))
        lines.append(f"{label}: {safe_text[:MAX_STEP_LENGTH]}")
    return "\n".join(lines)


def _describe_call(call: ToolCall) -> str:
    action = next(iter(actions(call)), None)
    if action is None:
        return call.name
    if isinstance(action, Shell):
        return action.command
    return f"{call.name} {action[0]}"  # an action's first field is what it acts on


def _report(agent: Agent, how_it_stopped: str, listener: Tool, steps: str) -> str:
    quoted_id = shlex.quote(one_line(agent.id))
    return (
        f"{how_it_stopped}\n{fenced(steps, 'what it was doing')}\n"
        f"Tell the user. If they want you to take it over, read `segue show {quoted_id} --last 20` and `git status`. "
        f"They can also bring the whole conversation here with `segue to {listener.name} {quoted_id}`. "
        "If its edits seem lost, see `segue checkpoint --list`."
    )
