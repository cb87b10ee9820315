"""Read the live branch of a Qwen Code conversation into Segue's model."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from segue.conversation.model import GitState, Message, Summary
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.chain import Link, live_branch
from segue.tools.qwen.records import KNOWN_TYPES, RECORDS, TOO_MANY_REQUESTS, Commands, Record, message_of
from segue.tools.qwen.summaries import COMPACTION, Prompts, summary_of
from segue.tools.reader import Glance, Reader, Reading, StartOver, ending_at, filed_workspace, words_of
from segue.tools.store import Ref

TITLE_WINDOW = 256 * 1024  # bytes; Qwen Code appends the title again and again, so that it stays near the end
PROMPT_SEARCH_RECORDS = 500  # with no prompt in this many records, the first reply serves as the title
RESET_TIME = re.compile(r"reset at (?:(\d{4})-)?(\d\d-\d\d)[ T](\d\d:\d\d:\d\d) UTC")


class QwenReader(Reader):
    """Reads Qwen Code's conversations."""

    def glance(self, ref: Ref) -> Glance:
        """Describe a conversation from the two ends of its file."""
        first_record, first_words = _read_opening(ref.path)
        name = _custom_title(ref.path)
        updated_at, ending = _find_ending(ref.path)
        folder = Path(ref.path).parent
        is_sub_agent = folder.parent.name == "subagents"
        return Glance(
            title=name or first_words,
            workspace=_workspace(ref.path, as_text(first_record.cwd)) or None,
            started_at=parse_time(first_record.timestamp),
            updated_at=updated_at,
            ending=ending,
            parent=folder.name if is_sub_agent else None,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages, from the start or from a saved position."""
        last_summary = ""
        commands = Commands()
        for position, stored in _live_records(ref.path, reading):
            record = stored if reading.legacy else commands.restored(stored)
            if not reading.git_at_start and as_text(record.git_branch):
                reading.git_at_start = GitState(branch=as_text(record.git_branch))
            reading.note_branch(record.git_branch)
            _count_tokens(record, reading)
            message = message_of(record, reading, self.store.root)
            if record.subtype == COMPACTION:
                summary = summary_of(record)
                # Clearing old output is also recorded as a compaction, which repeats the last summary.
                if summary and summary != last_summary:
                    last_summary = summary
                    message = Message(role="user", parts=[Summary(summary)], at=parse_time(record.timestamp))
            if message:
                reading.position = position if record is stored else None  # a command lies before its prompt
                yield message


def _live_records(path: str, reading: Reading) -> Iterator[tuple[str, Record]]:
    """Yield the records of the live branch, with their positions. Records that share an id are merged."""
    repeats: dict[str, list[Record]] = {}  # for each id, the records after the first
    prompts = Prompts()

    def link_of(record: Record) -> Link | None:
        if record.type not in KNOWN_TYPES:
            reading.pass_over(record.type)
        uuid = as_text(record.uuid)
        if uuid in repeats:
            repeats[uuid].append(record)
        elif uuid:
            repeats[uuid] = []

        link = record.link()
        if link and record.subtype == COMPACTION:
            if reading.start:  # the summary may belong before the saved position
                raise StartOver
            return link._replace(ahead_of=prompts.first_kept(record))
        prompts.note(record)
        return link

    for position, record in live_branch(path, RECORDS, link_of, reading):
        for repeat in repeats.get(as_text(record.uuid), ()):
            record = _merged(record, repeat)
        yield position, record


def _merged(record: Record, repeat: Record) -> Record:
    """Add the new content and the token counts of a later record with the same id."""
    blocks = record.blocks()
    new_blocks = [block for block in repeat.blocks() if block not in blocks]
    usage = repeat.usage_metadata or record.usage_metadata
    return replace(record, message={"parts": blocks + new_blocks}, usage_metadata=usage)


def _count_tokens(record: Record, reading: Reading) -> None:
    usage = as_dict(record.usage_metadata)
    input_tokens = as_int(usage.get("promptTokenCount"))
    total_tokens = as_int(usage.get("totalTokenCount"))
    reply_tokens = as_int(usage.get("candidatesTokenCount"))
    reading.spend(
        input_tokens=input_tokens,
        # Some providers count reasoning within the reply's tokens and some do not. The total always includes it.
        output_tokens=max(total_tokens - input_tokens, reply_tokens),
        cached_tokens=as_int(usage.get("cachedContentTokenCount")),
    )


def _workspace(path: str, first_cwd: str) -> str:
    """Return the folder that the conversation is in now. `/cd` moves the file to the new folder's `chats`."""
    last_record = next(jsonl.tail(path, RECORDS), Record())
    return filed_workspace(Path(path).parents[1].name, first_cwd, as_text(last_record.cwd))


def _custom_title(path: str) -> str:
    """Return the newest name given to the conversation, or ""."""
    tail = jsonl.last_bytes(path, TITLE_WINDOW)
    for record in jsonl.last_with(tail, b'"custom_title"', RECORDS):
        if title := as_text(record.payload("customTitle")):
            return title
    return ""


def _read_opening(path: str) -> tuple[Record, str]:
    """Return the first record that names a workspace, and the first prompt (or else the first reply)."""
    first = None
    first_reply = ""
    commands = Commands()
    for number, record in enumerate(jsonl.head(path, RECORDS)):
        has_workspace = first and first.cwd
        if record.type in KNOWN_TYPES and not has_workspace:
            first = record
        if message := message_of(commands.restored(record), Reading()):
            words = words_of(message)
            if words and message.role == "user":
                return first or record, words
            first_reply = first_reply or words
        if first_reply and number > PROMPT_SEARCH_RECORDS:
            break
    if not first:
        raise ValueError("none of its lines is a record")
    return first, first_reply


def _find_ending(path: str) -> tuple[datetime | None, Ending | None]:
    """Return the time of the last live message, and how the conversation stopped there."""
    limit = None
    rewound_to = None
    for record in jsonl.tail(path, RECORDS):
        if rewound_to and record.uuid != rewound_to:  # a rewind undid this record
            continue
        is_rewind = record.subtype == "rewind"
        if is_rewind and record.parent_uuid is None:  # a rewind undid everything
            break
        rewound_to = record.parent_uuid if is_rewind else None

        limit = limit or _usage_limit(record)
        message = message_of(record, Reading())
        if message and (ending := ending_at(message)):
            if limit and ending.kind == "interrupted":
                return message.at, limit
            return message.at, ending
    return None, None


def _usage_limit(record: Record) -> Ending | None:
    """Read a usage limit from a telemetry record, which is the only trace of a refused request."""
    event = as_dict(record.payload("uiEvent"))
    if event.get("status_code") != TOO_MANY_REQUESTS:
        return None
    refused_at = parse_time(record.timestamp)
    reset = RESET_TIME.search(as_text(event.get("error_message")))
    if not (refused_at and reset):
        return Ending("usage_limit")

    year, month_and_day, time = reset.groups()
    if not year:
        is_next_year = month_and_day < f"{refused_at:%m-%d}"
        year = refused_at.year + 1 if is_next_year else refused_at.year
    return Ending("usage_limit", parse_time(f"{year}-{month_and_day}T{time}"))


READER = QwenReader
