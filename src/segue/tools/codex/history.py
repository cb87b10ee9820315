"""The records of a thread's live branch: across the files of its forks and rewinds, and without rolled-back turns."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from segue.conversation.marks import unmark
from segue.conversation.model import Message, is_prompt
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.tools.codex.records import RECORDS, Payload, Record, prompt_parts
from segue.tools.codex.store import rollouts
from segue.tools.reader import StartOver

ROLLBACK = b'"thread_rolled_back"'


class Span(NamedTuple):
    """Part of a file. Its end is best known by ordinal, which stays right if the file is saved anew."""

    path: str
    start: int = 0
    end: int | None = None
    end_ordinal: int = 0


def header(path: str) -> Payload:
    """The file's own `session_meta`. A second one is its parent's."""
    kind, payload = next(jsonl.head(path, RECORDS), Record()).unwrapped()
    return payload if kind == "session_meta" else Payload()


def spans(root: Path, path: str, skipped: Counter[str]) -> list[Span]:
    """A fork's or a rewind's file holds no earlier turns, only how much of another file comes before it."""
    found = [Span(path)]
    paths: dict[str, str] = {}
    while base := as_dict(header(found[0].path).history_base):
        if not paths:  # sorted so that a plain file wins over its packed twin
            paths = {stem[-36:]: each for stem, each, _ in sorted(rollouts(root, []), reverse=True)}
        earlier = paths.get(as_text(base.get("thread_id")))
        if not earlier or any(span.path == earlier for span in found):
            skipped["earlier turns, whose file is gone"] += 1
            break
        ends = (as_int(base.get("end_byte_offset")), as_int(base.get("end_ordinal_exclusive")))
        found.insert(0, Span(earlier, 0, *ends))
    return found


def resumed(path: str, position: str) -> list[Span]:
    offset, fingerprint = map(int, position.split(":"))
    if jsonl.fingerprint(path, offset) != fingerprint or jsonl.contains(path, ROLLBACK, offset):
        raise StartOver
    return [Span(path, offset)]


def live_records(files: list[Span], skipped: Counter[str]) -> Iterator[tuple[Span, int, Record]]:
    # A rollback comes after the turns that it removes, so the few files that have one are decoded twice.
    has_rollback = any(jsonl.contains(span.path, ROLLBACK, span.start) for span in files)
    gaps = _rolled_back(files) if has_rollback else []
    for number, entry in enumerate(_records(files, skipped)):
        while gaps and number >= gaps[0].stop:
            gaps.pop(0)
        if not gaps or number not in gaps[0]:
            yield entry


def _records(files: list[Span], skipped: Counter[str]) -> Iterator[tuple[Span, int, Record]]:
    for span in files:
        for offset, record in jsonl.records(span.path, RECORDS, skipped, span.start):
            if span.end is not None:
                by_ordinal = span.end_ordinal and isinstance(record.ordinal, int)
                if record.ordinal >= span.end_ordinal if by_ordinal else offset >= span.end:
                    break
            yield span, offset, record


def _rolled_back(files: list[Span]) -> list[range]:
    turns: list[int] = []
    gaps: list[range] = []
    for number, (_, _, record) in enumerate(_records(files, Counter())):
        kind, payload = record.unwrapped()
        if kind == "response_item" and payload.role == "user":
            turns += [number] if is_prompt(unmark(Message("user", prompt_parts(payload)))) else []
        elif payload.type == "thread_rolled_back" and turns and (count := as_int(payload.num_turns)) > 0:
            start = turns[-count:][0]
            del turns[-count:]
            gaps = [*(gap for gap in gaps if gap.start < start), range(start, number)]
    return gaps
