from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from segue.conversation.model import GitState, Message, Text
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.copilot.details import read_details
from segue.tools.copilot.events import EVENTS, Event, Replay, is_prompt
from segue.tools.copilot.store import DETAILS
from segue.tools.reader import Glance, Reader, Reading, StartOver, words_of
from segue.tools.store import Ref

ENDS_COMPACTION = ("session.compaction_complete", "session.compaction_start", "session.resume")


class CopilotReader(Reader):
    def glance(self, ref: Ref) -> Glance:
        first = next(jsonl.head(ref.path, EVENTS), None)
        if not first:
            raise ValueError("none of its lines is a record")
        start, details = as_dict(first.data), read_details(Path(ref.path).with_name(DETAILS))
        updated_at, ending = _end(ref.path)
        return Glance(
            title=details.get("name") or details.get("summary") or _first_words(ref.path),
            workspace=details.get("cwd") or as_text(as_dict(start.get("context")).get("cwd")) or None,
            started_at=parse_time(start.get("startTime") or first.timestamp),
            updated_at=updated_at,
            ending=ending,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        start = _start(ref.path, reading.start)
        replay, ledger = Replay(ref.path, reading, start), _Bookkeeping(ref.id, reading)
        # Work goes on while a summary is made. The model keeps those messages, so they wait to come after it.
        waiting: list[Message] | None = None
        for offset, event in jsonl.records(ref.path, EVENTS, reading.skipped, start):
            ledger.note(event)
            message = replay.message(offset, event)
            reading.position = None
            if event.type in ENDS_COMPACTION and event.is_main():
                yield from filter(None, [message, *(waiting or [])])
                waiting = [] if event.type == "session.compaction_start" else None
            elif message and waiting is not None:
                waiting.append(message)
            elif message:
                reading.position = f"{offset}:{event.id}" if as_text(event.id) else None
                yield message
        yield from waiting or []


def _start(path: str, position: str | None) -> int:
    """A rewind cuts the file short, so a position holds only while its event is still in its place."""
    if not position:
        return 0
    place, _, event_id = position.partition(":")
    found = jsonl.records(path, EVENTS, Counter(), int(place), int(place) + 1)
    if [event.id for _, event in found] != [event_id]:
        raise StartOver
    return int(place)


class _Bookkeeping:
    """The git state and the tokens. Older versions store no record a request, only totals when they shut down."""

    def __init__(self, conversation_id: str, reading: Reading) -> None:
        self.conversation_id, self.reading = conversation_id, reading
        self.has_records = self.is_inherited = False

    def note(self, event: Event) -> None:
        data = as_dict(event.data)
        if event.type == "session.start":
            commit, branch = (as_text(as_dict(data.get("context")).get(key)) for key in ("headCommit", "branch"))
            self.reading.git_at_start = GitState(commit or None, branch or None) if commit or branch else None
        elif event.type == "session.usage_record":
            self.has_records, usage = True, as_dict(data.get("usage"))
            if event.is_main():  # a fork repeats its parent's records. A sub-agent's go with the reply that began it
                owner = as_dict(usage.get("accounting")).get("sourceSessionId")
                self.is_inherited = owner not in (None, self.conversation_id)
            if not self.is_inherited:
                self._spend(usage)
        elif event.type == "assistant.message" and not self.has_records:
            self._spend(data)
        elif event.type == "session.shutdown" and not self.has_records and (totals := data.get("modelMetrics")):
            self.reading.usage = None
            for model in as_dict(totals).values():
                self._spend(as_dict(as_dict(model).get("usage")))

    def _spend(self, usage: dict[str, Any]) -> None:
        self.reading.spend(*(as_int(usage.get(name)) for name in ("inputTokens", "outputTokens", "cacheReadTokens")))


def _first_words(path: str) -> str:
    """The first prompt, or for want of one the first reply."""
    reply = ""
    for event in filter(Event.is_main, islice(jsonl.head(path, EVENTS), 500)):
        data = as_dict(event.data)
        text = as_text(data.get("content"))
        if is_prompt(event.type, data):
            if words := words_of(Message("user", [Text(text)])):
                return words
        elif event.type == "assistant.message":
            reply = reply or text
    return reply


def _end(path: str) -> tuple[datetime | None, Ending | None]:
    """When and how the last turn ended. Merely opening a conversation adds events too."""
    stopped = None
    for event in filter(Event.is_main, jsonl.tail(path, EVENTS)):
        data, at = as_dict(event.data), parse_time(event.timestamp)
        if event.type in ("session.error", "abort"):
            is_limit = data.get("errorType") in ("rate_limit", "quota") or data.get("statusCode") in (402, 429)
            stopped = stopped or (at, Ending("usage_limit" if is_limit else "interrupted"))
        elif event.type == "session.task_complete":  # how a turn ends on autopilot
            return stopped or (at, Ending("interrupted" if data.get("success") is False else "finished"))
        elif event.type == "assistant.message" or is_prompt(event.type, data):
            is_done = event.type == "assistant.message" and not data.get("toolRequests")
            return stopped or (at, Ending("finished" if is_done else "interrupted"))
    return None, None


READER = CopilotReader
