"""Find the records of a thread's live branch.

A fork or a rewind starts a new file that holds none of the earlier turns. Its header has a `history_base`, which
says how much of another file comes first. That file may have a base of its own.

A thread can also be rewound in place: a `thread_rolled_back` event takes back the last few turns before it.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from segue.conversation.marks import unmark
from segue.conversation.model import Message, is_prompt
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.tools.codex.goals import GOAL_EVENT
from segue.tools.codex.records import RECORDS, Payload, Record, prompt_parts
from segue.tools.codex.store import base_id, rollouts
from segue.tools.reader import Reading, StartOver

ROLLBACK = b'"thread_rolled_back"'


class Span(NamedTuple):
    """The part of a file between two byte offsets. An `end` of None means the end of the file."""

    path: str
    start: int = 0
    end: int | None = None
    end_ordinal: int = 0

    def ends_before(self, record: Record, offset: int) -> bool:
        """Say whether a record lies past the end. Ordinals are preferred: they stay right if the file is rewritten."""
        if self.end_ordinal and isinstance(record.ordinal, int):
            return record.ordinal >= self.end_ordinal
        return self.end is not None and offset >= self.end


def header(path: str) -> Payload:
    """Return the file's first `session_meta`, or an empty payload. A second one would be its parent's."""
    first = next(jsonl.head(path, RECORDS), Record())
    kind, payload = first.unwrapped()
    return payload if kind == "session_meta" else Payload()


def spans(root: Path, path: str, skipped: Counter[str]) -> list[Span]:
    """Return the spans that hold a thread's history, oldest first. `path` is the thread's live file."""
    found = [Span(path)]
    paths: dict[str, str] = {}
    while base := as_dict(header(found[0].path).history_base):
        paths = paths or _paths_by_base_id(root)
        earlier_path = paths.get(as_text(base.get("thread_id")))
        is_circular = any(span.path == earlier_path for span in found)
        if not earlier_path or is_circular:
            skipped["earlier turns, whose file is gone"] += 1
            break
        earlier = Span(
            path=earlier_path,
            end=as_int(base.get("end_byte_offset")),
            end_ordinal=as_int(base.get("end_ordinal_exclusive")),
        )
        found.insert(0, earlier)
    return found


def spans_from(path: str, position: str) -> list[Span]:
    """Return what is left to read from a saved position.

    Raises `StartOver` if the file changed before that position, or if a later rollback may reach back past it.
    The same goes for a later report on a goal, since only the earlier records tell whether the goal is new.
    """
    offset, fingerprint = map(int, position.split(":"))
    if jsonl.fingerprint(path, offset) != fingerprint or jsonl.contains(path, ROLLBACK, offset):
        raise StartOver
    if jsonl.contains(path, GOAL_EVENT.encode(), offset):
        raise StartOver
    return [Span(path, start=offset)]


def live_records(history: list[Span], reading: Reading) -> Iterator[tuple[Span, int, Record]]:
    """Yield each record that was not rolled back, with its span and byte offset."""
    has_rollback = any(jsonl.contains(span.path, ROLLBACK, span.start) for span in history)
    if not has_rollback:
        yield from _records(history, reading.skipped)
        return
    # A rollback comes after the turns that it removes, so the few files that have one are decoded twice.
    gaps = _rolled_back(history, reading.legacy)
    for number, entry in enumerate(_records(history, reading.skipped)):
        while gaps and number >= gaps[0].stop:
            gaps.pop(0)
        if not gaps or number not in gaps[0]:
            yield entry


def _paths_by_base_id(root: Path) -> dict[str, str]:
    """Map the id that a `history_base` uses to each rollout's path."""
    # In reverse order a plain file comes after its compressed twin, and so replaces it.
    found = sorted(rollouts(root, []), reverse=True)
    return {base_id(ids): path for ids, path, _ in found}


def _records(history: list[Span], skipped: Counter[str]) -> Iterator[tuple[Span, int, Record]]:
    """Yield every record in the spans, with its span and byte offset."""
    for span in history:
        for offset, record in jsonl.records(span.path, RECORDS, skipped, span.start):
            if span.end is not None and span.ends_before(record, offset):
                break
            yield span, offset, record


def _rolled_back(history: list[Span], legacy: bool) -> list[range]:
    """Return the ranges of record numbers that rollbacks removed, in order."""
    turn_starts: list[int] = []
    gaps: list[range] = []
    for number, (_, _, record) in enumerate(_records(history, Counter())):
        kind, payload = record.unwrapped()
        if kind == "response_item" and payload.role == "user":
            message = unmark(Message("user", prompt_parts(payload, Reading(legacy=legacy))))
            if is_prompt(message):
                turn_starts.append(number)
        elif payload.type == "thread_rolled_back":
            turn_count = min(as_int(payload.num_turns), len(turn_starts))
            if turn_count <= 0:
                continue
            start = turn_starts[-turn_count]
            del turn_starts[-turn_count:]
            gaps = [gap for gap in gaps if gap.start < start]  # the new gap covers any later one
            gaps.append(range(start, number))
    return gaps
