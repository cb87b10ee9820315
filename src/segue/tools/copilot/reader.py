"""Read a Copilot CLI conversation into Segue's model, with its title, tokens and ending."""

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
from segue.tools.copilot.events import EVENTS, Event, Replay, events_at, is_prompt
from segue.tools.copilot.store import DETAILS_FILE
from segue.tools.reader import Glance, Reader, Reading, StartOver, words_of
from segue.tools.store import Ref

# A compaction ends when it completes, or is abandoned when another starts or the conversation is resumed.
ENDS_COMPACTION = ("session.compaction_complete", "session.compaction_start", "session.resume")
PROMPT_SEARCH_EVENTS = 500  # with no prompt in this many events, the first reply serves as the title
LIMIT_ERRORS = ("rate_limit", "quota")
LIMIT_STATUSES = (402, 429)  # HTTP: Payment Required, Too Many Requests


class CopilotReader(Reader):
    """Reads Copilot CLI's conversations. A reading position is `<byte offset>:<event id>`."""

    def glance(self, ref: Ref) -> Glance:
        """Describe a conversation from `workspace.yaml` and the two ends of its log."""
        first = next(jsonl.head(ref.path, EVENTS), None)
        if not first:
            raise ValueError("none of its lines is a record")
        start = as_dict(first.data)
        context = as_dict(start.get("context"))
        details = read_details(Path(ref.path).with_name(DETAILS_FILE))
        updated_at, ending = _find_ending(ref.path)
        return Glance(
            title=details.get("name") or details.get("summary") or _first_words(ref.path),
            workspace=details.get("cwd") or as_text(context.get("cwd")) or None,
            started_at=parse_time(start.get("startTime") or first.timestamp),
            updated_at=updated_at,
            ending=ending,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages, from the start or from a saved position."""
        start = _start_offset(ref.path, reading.start)
        replay = Replay(ref.path, reading, start)
        bookkeeping = _Bookkeeping(ref.id, reading)
        # Work continues while a summary is being made. The model keeps those messages, so they belong after it.
        is_compacting = False
        held_back: list[Message] = []
        for offset, event in jsonl.records(ref.path, EVENTS, reading.skipped, start):
            bookkeeping.note(event)
            message = replay.message(offset, event)
            reading.position = None
            if event.type in ENDS_COMPACTION and event.is_main():
                if message:
                    yield message
                yield from held_back
                held_back = []
                is_compacting = event.type == "session.compaction_start"
            elif message and is_compacting:
                held_back.append(message)
            elif message:
                if as_text(event.id):
                    reading.position = f"{offset}:{event.id}"
                yield message
        yield from held_back


def _start_offset(path: str, position: str | None) -> int:
    """Return the offset of a saved position. A rewind truncates the log, so the event must still be there."""
    if not position:
        return 0
    offset, _, event_id = position.partition(":")
    ids_there = [event.id for event in events_at(path, int(offset))]
    if ids_there != [event_id]:
        raise StartOver
    return int(offset)


class _Bookkeeping:
    """Collects the git state and the token counts.

    Newer versions write a usage record for each request. Older versions have partial counts on replies, and
    write the totals when they shut down.
    """

    def __init__(self, conversation_id: str, reading: Reading) -> None:
        self._conversation_id = conversation_id
        self._reading = reading
        self._has_usage_records = False
        self._is_inherited = False

    def note(self, event: Event) -> None:
        """Take what is needed from the next event."""
        data = as_dict(event.data)
        if event.type == "session.start":
            self._reading.git_at_start = _git_state(as_dict(data.get("context")))
        elif event.type == "session.resume":
            self._reading.note_branch(as_dict(data.get("context")).get("branch"))
        elif event.type == "session.context_changed":
            self._reading.note_branch(data.get("branch"))
        elif event.type == "session.usage_record":
            self._note_usage_record(event, as_dict(data.get("usage")))
        elif self._has_usage_records:
            return
        elif event.type == "assistant.message":
            self._count_tokens(data)
        elif event.type == "session.shutdown" and data.get("modelMetrics"):
            self._reading.usage = None  # the totals replace the counts so far
            for metrics in as_dict(data["modelMetrics"]).values():
                self._count_tokens(as_dict(as_dict(metrics).get("usage")))

    def _note_usage_record(self, event: Event, usage: dict[str, Any]) -> None:
        """Count a request, unless a fork copied the record from its parent."""
        self._has_usage_records = True
        if event.is_main():  # a sub-agent's record is inherited if the reply that started the sub-agent was
            owner = as_dict(usage.get("accounting")).get("sourceSessionId")
            self._is_inherited = owner not in (None, self._conversation_id)
        if not self._is_inherited:
            self._count_tokens(usage)

    def _count_tokens(self, usage: dict[str, Any]) -> None:
        self._reading.spend(
            input_tokens=as_int(usage.get("inputTokens")),
            output_tokens=as_int(usage.get("outputTokens")),
            cached_tokens=as_int(usage.get("cacheReadTokens")),
        )


def _git_state(context: dict[str, Any]) -> GitState | None:
    commit = as_text(context.get("headCommit")) or None
    branch = as_text(context.get("branch")) or None
    return GitState(commit=commit, branch=branch) if commit or branch else None


def _first_words(path: str) -> str:
    """Return the first prompt, or else the first reply."""
    first_reply = ""
    for event in islice(jsonl.head(path, EVENTS), PROMPT_SEARCH_EVENTS):
        if not event.is_main():
            continue
        data = as_dict(event.data)
        text = as_text(data.get("content"))
        if is_prompt(event.type, data):
            words = words_of(Message(role="user", parts=[Text(text)]))
            if words:
                return words
        elif event.type == "assistant.message":
            first_reply = first_reply or text
    return first_reply


def _find_ending(path: str) -> tuple[datetime | None, Ending | None]:
    """Return when and how the last turn ended. Merely opening a conversation adds events, which are ignored."""
    last_failure = None
    for event in jsonl.tail(path, EVENTS):
        if not event.is_main():
            continue
        data = as_dict(event.data)
        at = parse_time(event.timestamp)
        if event.type in ("session.error", "abort"):
            hit_limit = data.get("errorType") in LIMIT_ERRORS or data.get("statusCode") in LIMIT_STATUSES
            ending = Ending("usage_limit" if hit_limit else "interrupted")
            last_failure = last_failure or (at, ending)
            continue

        if event.type == "session.task_complete":  # how a turn ends on autopilot
            is_finished = data.get("success") is not False
        elif event.type == "assistant.message":
            is_finished = not data.get("toolRequests")
        elif is_prompt(event.type, data):
            is_finished = False
        else:
            continue
        return last_failure or (at, Ending("finished" if is_finished else "interrupted"))
    return None, None


READER = CopilotReader
