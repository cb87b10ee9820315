"""Decode a conversation's `updates.jsonl` and `summary.json`.

Each line is `{"timestamp", "method", "params": {"update", "_meta"}}`, where `update.sessionUpdate` names its kind.
A rewind removes nothing: it appends a `rewind_marker` with the number of the first prompt that it takes back.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.grok.store import SUMMARY_FILE
from segue.tools.store import Ref

Json = dict[str, Any]
PROMPT = "user_message_chunk"
REWIND = "rewind_marker"
TURN_END = "turn_completed"


class Update(NamedTuple):
    """One line of the file."""

    kind: str
    fields: Json
    at: datetime | None
    reply: object  # the same for all the updates that one reply of the model made

    @property
    def notes(self) -> Json:
        """What Grok Build added to the update, such as a prompt's number."""
        return as_dict(self.fields.get("_meta"))


def update_of(record: Json) -> Update:
    """Unwrap a line. The oldest files have no wrapper around `params`."""
    params = as_dict(record.get("params")) or record
    fields = as_dict(params.get("update"))
    notes = as_dict(params.get("_meta"))
    return Update(
        kind=as_text(fields.get("sessionUpdate")),
        fields=fields,
        # A fork gives `timestamp` a new value, but keeps the notes.
        at=parse_time(notes.get("agentTimestampMs") or record.get("timestamp")),
        reply=notes.get("streamStartMs"),
    )


def live_updates(path: str, skipped: Counter[str]) -> Iterator[Update]:
    """Yield the updates that no rewind took back."""
    rewound = _rewound_spans(path)
    for offset, record in jsonl.records(path, jsonl.OBJECTS, skipped):
        while rewound and offset >= rewound[0].stop:
            rewound.pop(0)
        if not rewound or offset not in rewound[0]:
            yield update_of(record)


def _rewound_spans(path: str) -> list[range]:
    """Return the spans of offsets that rewinds took back, in order and without overlaps."""
    if not jsonl.contains(path, f'"{REWIND}"'.encode()):
        return []
    spans: list[range] = []
    prompt_offsets: dict[int, int] = {}  # by the prompt's number
    for offset, record in jsonl.records(path, jsonl.OBJECTS, Counter()):
        update = update_of(record)
        if update.kind == PROMPT and "promptIndex" in update.notes:
            prompt_offsets.setdefault(as_int(update.notes["promptIndex"]), offset)
        elif update.kind == REWIND:
            target = as_int(update.fields.get("target_prompt_index"))
            taken_back = [number for number in prompt_offsets if number >= target]
            start = min((prompt_offsets.pop(number) for number in taken_back), default=offset)
            spans = [span for span in spans if span.start < start]
            spans.append(range(start, offset))
    return spans


def summary_of(ref: Ref) -> Json:
    """Return a conversation's `summary.json`."""
    return jsonl.read_object(Path(ref.path).with_name(SUMMARY_FILE))


def is_subagent(summary: Json) -> bool:
    """Say whether a summary is that of a sub-agent's conversation."""
    return as_text(summary.get("session_kind")).startswith("subagent")
