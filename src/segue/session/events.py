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
    """Append an event to the log. If the log cannot be written, the event is dropped, so that no work stops."""
    record = {
        "version": VERSION,
        "at": datetime.now(UTC),
        "event": event,
        "orchestrator": orchestrator,
        "session_id": session_id,
        **facts,
    }
    with suppress(OSError, SegueError):
        path = state_file(workcopy.root, "events.jsonl", create=True)
        # One unbuffered append, so that lines from different processes do not mix.
        with open(path, "ab", buffering=0, opener=_open_private) as file:
            file.write(f"{to_json(record)}\n".encode())


def _open_private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)
