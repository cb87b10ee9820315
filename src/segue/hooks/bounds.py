"""An agent that Segue runs is guarded and kept to its scope. It gets only its own mail, and sends no checkpoint."""

import os
from contextlib import ExitStack
from functools import partial
from typing import Any

from segue.core.workcopy import WorkCopy
from segue.guard.scope import REFUSALS_VARIABLE, Bounds
from segue.hooks.faults import logged
from segue.tools.tool import Tool
from segue.tools.wiring import Event


def reply_to_call(
    tool: Tool, event_name: str, event: Event, bounds: Bounds, deliveries: ExitStack
) -> dict[str, Any] | None:
    """Refuse a call that is out of bounds. If the call may go ahead, hand the agent its new mail."""
    reason = objection(event, bounds)
    if reason:
        with logged():
            _record_refusal(event)
        return tool.wiring.denial(event_name, f"Segue's guard stopped this. {reason}")
    with logged():
        return _deliver_mail(tool, event_name, deliveries)
    return None


def _record_refusal(event: Event) -> None:
    """Add the refused command or files to the list that the run shows to the user."""
    path = os.environ.get(REFUSALS_VARIABLE)
    if path:
        refused = event.command or ", ".join(event.writes)
        with open(path, "a", encoding="utf-8", errors="replace") as file:
            file.write(" ".join(refused.split()) + "\n")


def _deliver_mail(tool: Tool, event_name: str, deliveries: ExitStack) -> dict[str, Any] | None:
    from segue.mail.builder_mail import BuilderMail, mail_for_model

    mail = BuilderMail.current()
    letters = mail.waiting() if mail else []
    if not (mail and letters):
        return None
    from segue.hooks.briefing import MAIL_ROOM
    from segue.mail.mailbox import Delivery

    text = mail_for_model(letters)
    if len(text.encode()) > MAIL_ROOM:  # the tool would cut it short, so the run delivers it after the turn
        return None
    reply = tool.wiring.context(event_name, text)
    deliveries.enter_context(Delivery(letters, mark_read=partial(mail.mark_delivered, letters)))
    return reply


def objection(event: Event, bounds: Bounds) -> str | None:
    """Return why a run's agent may not make this call, or None if the call may go ahead."""
    folder = os.path.join(event.cwd, event.folder)
    if event.command:
        reason = _judge_command(event, folder, bounds)
        if reason:
            return reason
    for path in event.writes:
        reason = bounds.objection(os.path.join(folder, os.path.expanduser(path)))
        if reason:
            return reason
    return None


def _judge_command(event: Event, folder: str, bounds: Bounds) -> str | None:
    from segue.guard.judge import GuardPolicy, judge, pattern_words

    allowed = tuple(pattern_words(pattern) for pattern in bounds.allow)
    denied = tuple(pattern_words(pattern) for pattern in bounds.deny)
    return judge(event.command, folder, WorkCopy.at(bounds.root), GuardPolicy(allowed, denied), event.is_powershell)
