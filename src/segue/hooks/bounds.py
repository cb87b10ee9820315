"""An agent that Segue runs is guarded and kept to its scope. It takes no mail and sends no checkpoint."""

import os

from segue.core.workcopy import WorkCopy
from segue.guard.scope import Bounds
from segue.tools.wiring import Event


def objection(event: Event, bounds: Bounds) -> str | None:
    if event.command:
        import shlex

        from segue.guard.judge import GuardPolicy, judge

        policy = GuardPolicy(tuple(map(shlex.split, bounds.allow)), tuple(map(shlex.split, bounds.deny)))
        if reason := judge(event.command, os.path.join(event.cwd, event.folder), WorkCopy.at(bounds.root), policy):
            return reason
    paths = (os.path.join(event.cwd, event.folder, os.path.expanduser(path)) for path in event.writes)
    return next(filter(None, map(bounds.objection, paths)), None)
