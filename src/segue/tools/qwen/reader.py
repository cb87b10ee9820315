import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from segue.conversation.model import GitState, Message, Summary
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.chain import Link, live_branch
from segue.tools.gemini.parts import ending_at
from segue.tools.qwen.records import RECORDS, TYPES, Record, message_of
from segue.tools.qwen.summaries import COMPACTION, Prompts, summary_of
from segue.tools.reader import Glance, Reader, Reading, StartOver, words_of
from segue.tools.store import Ref

TITLE_WINDOW = 1 << 18  # Qwen Code appends the title again and again, so that it stays near the end
RESET = re.compile(r"reset at (\d{4}-)?(\d\d-\d\d)[ T](\d\d:\d\d:\d\d) UTC")


class QwenReader(Reader):
    def glance(self, ref: Ref) -> Glance:
        first, words = _opening(ref.path)
        titled = jsonl.last_with(jsonl.last_bytes(ref.path, TITLE_WINDOW), b'"custom_title"', RECORDS)
        name = next(filter(None, (as_text(record.payload("customTitle")) for record in titled)), "")
        updated_at, ending = _end(ref.path)
        folder = Path(ref.path).parent
        return Glance(
            title=name or words,
            workspace=as_text(first.cwd) or None,
            started_at=parse_time(first.timestamp),
            updated_at=updated_at,
            ending=ending,
            parent=folder.name if folder.parent.name == "subagents" else None,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        summary = ""
        for position, record in _branch(ref.path, reading):
            if not reading.git_at_start and (branch := as_text(record.git_branch)):
                reading.git_at_start = GitState(branch=branch)
            _count_usage(record, reading)
            message = message_of(record, reading, self.store.root)
            # Clearing old output is recorded as a compaction too, which repeats the last summary.
            if record.subtype == COMPACTION and (text := summary_of(record)) not in ("", summary):
                summary = text
                message = Message("user", [Summary(text)], parse_time(record.timestamp))
            if message:
                reading.position = position
                yield message


def _branch(path: str, reading: Reading) -> Iterator[tuple[str, Record]]:
    """The live records. One that repeats an id adds its parts to the first."""
    fragments: dict[str, list[Record]] = {}
    prompts = Prompts()

    def link_of(record: Record) -> Link | None:
        if record.type not in TYPES:
            reading.pass_over(record.type)
        if uuid := as_text(record.uuid):
            fragments[uuid] = [*fragments[uuid], record] if uuid in fragments else []
        link = record.link()
        if link and record.subtype == COMPACTION:
            if reading.start:  # its summary may belong further back
                raise StartOver
            return link._replace(ahead_of=prompts.first_kept(record))
        prompts.note(record)
        return link

    for position, record in live_branch(path, RECORDS, link_of, reading):
        for fragment in fragments.get(as_text(record.uuid), ()):
            blocks = record.blocks() + [block for block in fragment.blocks() if block not in record.blocks()]
            usage = fragment.usage_metadata or record.usage_metadata
            record = replace(record, message={"parts": blocks}, usage_metadata=usage)
        yield position, record


def _count_usage(record: Record, reading: Reading) -> None:
    """Only the total says whether a provider counts the thoughts within the reply's tokens."""
    usage = as_dict(record.usage_metadata)
    sent = as_int(usage.get("promptTokenCount"))
    written = max(as_int(usage.get("totalTokenCount")) - sent, as_int(usage.get("candidatesTokenCount")))
    reading.spend(sent, written, as_int(usage.get("cachedContentTokenCount")))


def _opening(path: str) -> tuple[Record, str]:
    """The first record with a workspace, and the first prompt (or else the first reply)."""
    first = None
    reply = ""
    for number, record in enumerate(jsonl.head(path, RECORDS)):
        if record.type in TYPES and not (first and first.cwd):
            first = record
        if (message := message_of(record, Reading())) and (words := words_of(message)):
            if message.role == "user":
                return first or record, words
            reply = reply or words
        if reply and number > 500:
            break
    if not first:
        raise ValueError("none of its lines is a record")
    return first, reply


def _end(path: str) -> tuple[datetime | None, Ending | None]:
    """When the last live message was said, and how the conversation stopped there."""
    limit = rewound_to = None
    for record in jsonl.tail(path, RECORDS):
        if rewound_to and record.uuid != rewound_to:
            continue
        if record.subtype == "rewind" and record.parent_uuid is None:
            break
        rewound_to = record.parent_uuid if record.subtype == "rewind" else None
        limit = limit or _limit(as_dict(record.payload("uiEvent")), parse_time(record.timestamp))
        if (message := message_of(record, Reading())) and (ending := ending_at(message)):
            return message.at, limit if limit and ending.kind == "interrupted" else ending
    return None, None


def _limit(event: dict[str, Any], at: datetime | None) -> Ending | None:
    """Only the telemetry has a refusal. The time that it names may lack a year."""
    if event.get("status_code") != 429:
        return None
    if not (at and (reset := RESET.search(as_text(event.get("error_message"))))):
        return Ending("usage_limit")
    year = reset[1] or f"{at.year + (reset[2] < f'{at:%m-%d}')}-"
    return Ending("usage_limit", parse_time(f"{year}{reset[2]}T{reset[3]}"))


READER = QwenReader
