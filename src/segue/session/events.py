"""A local log of decisions, in `.segue/events.jsonl`. Nothing is uploaded."""

import os
from contextlib import suppress
from datetime import UTC, datetime

from segue.core.errors import SegueError
from segue.core.serialize import to_json
from segue.core.workcopy import WorkCopy, state_file

VERSION = 1


def log_event(
    workcopy: WorkCopy, event: str, orchestrator: str | None, session_id: str | None, **facts: object
) -> None:
    """One append, which the system keeps whole. A log that cannot be written stops no work."""
    line = {"version": VERSION, "at": datetime.now(UTC), "event": event, "orchestrator": orchestrator}
    with suppress(OSError, SegueError):
        path = state_file(workcopy.root, "events.jsonl", create=True)
        with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(f"{to_json(line | {'session_id': session_id} | facts)}\n".encode())
