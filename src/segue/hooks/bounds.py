"""An agent that Segue runs is guarded and kept to its scope. It takes no mail and sends no checkpoint."""

import os

from segue.core.workcopy import WorkCopy
from segue.guard.scope import Bounds
from segue.tools.wiring import Event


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
    import shlex

    from segue.guard.judge import GuardPolicy, judge

    allowed = tuple(shlex.split(pattern) for pattern in bounds.allow)
    denied = tuple(shlex.split(pattern) for pattern in bounds.deny)
    return judge(event.command, folder, WorkCopy.at(bounds.root), GuardPolicy(allowed, denied), event.is_powershell)
