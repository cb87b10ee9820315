"""A run's feed: what happened, in order. It is one JSON object a line, in `.segue/runs/ID.feed`."""

import os
import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.files import PRIVATE_FILE
from segue.core.workcopy import WorkCopy, state_file
from segue.work.checking.gate import Gate

VERSION = 1
GATE_LINES = 10  # of each failed check
MAX_TEXT = 4000
MAX_REDACTED = 2 * MAX_TEXT  # more than is kept, so that a secret is still whole when it is looked for

Kind = Literal["run", "stage", "turn", "call", "refused", "answer", "question", "mail", "gate", "problem", "warning"]


class FeedEntry(NamedTuple):
    """One event of a run. `task` is None for an event of the whole run.

    `tokens` and `cost` are the run's totals at that time. To read on from an entry, give its `position` as `after`.
    """

    position: int
    at: datetime
    task: str | None
    kind: str
    text: str
    tokens: int
    cost: float


class _Line(msgspec.Struct):
    """An entry as it is stored."""

    version: int
    at: datetime
    task: str | None
    kind: str
    text: str
    tokens: int
    cost: float


class FeedWriter:
    """Adds to the feed of a run that is under way. The caller must hold the run's lock."""

    def __init__(self, workcopy: WorkCopy, run_id: str) -> None:
        self._path = feed_file(workcopy, run_id)
        self._redactor = Redactor(os.environ)
        self._lock = threading.Lock()

    def add(self, task: str | None, kind: Kind, text: str, tokens: int, cost: float) -> None:
        """Add an entry, with secrets redacted. A feed that cannot be written does not stop the run."""
        with self._lock, suppress(OSError):
            shown = self._redactor.text(well_formed(text[:MAX_REDACTED]))[:MAX_TEXT]
            line = _Line(VERSION, datetime.now(UTC), task, kind, shown, tokens, cost)
            descriptor = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, PRIVATE_FILE)
            with open(descriptor, "ab") as file:
                size = os.fstat(descriptor).st_size
                was_cut_off = size > 0 and os.pread(descriptor, 1, size - 1) != b"\n"
                if was_cut_off:
                    file.write(b"\n")
                file.write(msgspec.json.encode(line) + b"\n")


def gate_entry(gate: Gate) -> str:
    """Return a gate's status, and the last lines of each failed check. Test runners put their totals there."""
    lines: list[str] = [gate.status]
    for check in gate.checks:
        if not check.passed:
            lines += [f"$ {check.command}", *check.output.splitlines()[-GATE_LINES:]]
    return "\n".join(lines)


def feed_file(workcopy: WorkCopy, run_id: str) -> Path:
    """Return the path of a run's feed."""
    return state_file(workcopy.root, f"runs/{run_id}.feed")


def read_feed(workcopy: WorkCopy, run_id: str, after: int = 0) -> list[FeedEntry]:
    """Return the entries after a position. A damaged line is skipped, and an unfinished line is left for later."""
    entries = []
    with suppress(FileNotFoundError), feed_file(workcopy, run_id).open("rb") as file:
        position = file.seek(after)
        for text in file:
            if not text.endswith(b"\n"):
                break
            position += len(text)
            with suppress(msgspec.DecodeError):
                line = msgspec.json.decode(text, type=_Line)
                entries.append(FeedEntry(position, line.at, line.task, line.kind, line.text, line.tokens, line.cost))
    return entries
