"""Read the live branch of a CodeBuddy Code conversation into Segue's model."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from segue.conversation.model import Image, Message, Part, Text, ToolResult
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.times import parse_time
from segue.tools.chain import live_branch
from segue.tools.codebuddy.links import Links
from segue.tools.codebuddy.records import CONTENT_TYPES, INTERRUPTED, RECORDS, RESULT_TYPES, REWIND, Record, parts_of
from segue.tools.codebuddy.store import location_of
from segue.tools.reader import Glance, Reader, Reading, words_of
from segue.tools.store import Ref

# A title is written only once, so it is looked for in this many bytes at the end and at the start of a large file.
TITLE_WINDOW = 2 * 1024 * 1024
TITLE_WINDOW_AT_START = 256 * 1024
PLACEHOLDER_TITLES = ("(No content)", "/compact")
PROMPT_SEARCH_RECORDS = 500  # with no prompt in this many records, the first reply serves as the title

TOO_MANY_REQUESTS = 429
LIMIT_CODES = (*range(6000, 6009), 14001, 14003, 14012, 14013, 14014, 14018, 14019)  # the vendor's rate and plan limits


class CodeBuddyReader(Reader):
    """Reads CodeBuddy Code's conversations."""

    def glance(self, ref: Ref) -> Glance:
        """Describe a conversation from the two ends of its file."""
        first_record, first_words = _read_opening(ref.path)
        updated_at, ending = _find_ending(ref.path)
        return Glance(
            title=_stored_title(ref) or first_words,
            workspace=as_text(first_record.cwd) or _workspace_from_meta(ref),
            started_at=parse_time(first_record.timestamp),
            updated_at=updated_at,
            ending=ending,
            parent=location_of(ref).parent,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages, from the start or from a saved position."""
        location = location_of(ref)
        branch = live_branch(ref.path, RECORDS, Links(reading).link_of, reading)
        counted_reply_id = None
        for position, records in _group_by_message(branch):
            parts: list[Part] = []
            for record in records:
                # A fork starts with its parent's records, whose tokens were not spent in this conversation.
                is_inherited = not location.parent and record.session_id not in (None, ref.id)
                # The records of one reply may each repeat its tokens.
                reply_id = record.detail("messageId")
                is_counted = reply_id and reply_id == counted_reply_id
                if not (is_inherited or is_counted) and _count_tokens(record, reading):
                    counted_reply_id = reply_id
                parts += parts_of(record, reading, location)
            if parts:
                reading.position = position
                yield _message(records[0], parts)


def _message(first: Record, parts: list[Part]) -> Message:
    at = parse_time(first.timestamp)
    if first.is_reply():
        return Message(role="assistant", parts=parts, at=at, model=as_text(first.detail("model")) or None)
    return Message(role="user", parts=parts, at=at)


def _group_by_message(branch: Iterable[tuple[str, Record]]) -> Iterator[tuple[str, list[Record]]]:
    """Yield the records of each message, with the position of its first record."""
    start = ""
    group: list[Record] = []
    for position, record in branch:
        if group and not _is_same_message(group[-1], record):
            yield start, group
            group = []
        if not group:
            start = position
        group.append(record)
    if group:
        yield start, group


def _is_same_message(previous: Record, record: Record) -> bool:
    if previous.is_reply() and record.is_reply():
        return bool(previous.detail("messageId") == record.detail("messageId"))
    return previous.type in RESULT_TYPES and record.type in RESULT_TYPES


def _count_tokens(record: Record, reading: Reading) -> bool:
    """Add a record's tokens to the total, and say whether it had any. They are stored in one of two shapes."""
    if usage := as_dict(record.detail("usage")):
        details = dicts(usage.get("inputTokensDetails"))
        reading.spend(
            input_tokens=as_int(usage.get("inputTokens")),
            output_tokens=as_int(usage.get("outputTokens")),
            cached_tokens=sum(as_int(detail.get("cached_tokens")) for detail in details),
        )
    elif usage := as_dict(as_dict(record.message).get("usage")):
        reading.spend(
            input_tokens=as_int(usage.get("input_tokens")),
            output_tokens=as_int(usage.get("output_tokens")),
            cached_tokens=as_int(usage.get("cache_read_input_tokens")),
        )
    return bool(usage)


def _read_opening(path: str) -> tuple[Record, str]:
    """Return the first record that names a workspace, and the first prompt (or else the first reply)."""
    first = None
    first_reply = ""
    for number, record in enumerate(jsonl.head(path, RECORDS)):
        if not first or (record.cwd and not first.cwd):
            first = record
        if record.type == "message":
            words = words_of(Message(role="user", parts=parts_of(record, Reading())))
            if words and record.role == "user":
                return first, words
            first_reply = first_reply or words
        if first_reply and number > PROMPT_SEARCH_RECORDS:
            break
    if first:
        return first, first_reply
    if Path(path).stat().st_size:
        raise ValueError("none of its lines is a record")
    return Record(), ""  # CodeBuddy creates the file before anything is said


def _stored_title(ref: Ref) -> str:
    """Return the newest title that the person set, else the newest that the model made, else the newest topic."""
    data = jsonl.last_bytes(ref.path, TITLE_WINDOW)
    if len(data) == TITLE_WINDOW:
        with open(ref.path, "rb") as file:
            data = file.read(TITLE_WINDOW_AT_START) + b"\n" + data

    title_records = list(jsonl.last_with(data, b'-title"', RECORDS))
    candidates = [record.custom_title for record in title_records]
    candidates += [record.ai_title for record in title_records]
    candidates += [record.topic for record in jsonl.last_with(data, b'"topic"', RECORDS)]
    for title in map(as_text, candidates):
        if title.strip() and title not in PLACEHOLDER_TITLES:
            return title
    return ""


def _workspace_from_meta(ref: Ref) -> str | None:
    path = Path(ref.path).with_suffix(".meta.json")
    if not path.is_file():
        return None
    meta = as_dict(jsonl.loads(path.read_bytes()))
    return as_text(meta.get("cwd")) or None


def _find_ending(path: str) -> tuple[datetime | None, Ending | None]:
    """Return the time of the last message, and how the conversation stopped."""
    updated_at = None
    for record in jsonl.tail(path, RECORDS):
        if record.type == REWIND:
            # A rewind goes back to just before a prompt: to the end of a turn or, with no parent, to the very start.
            ending = Ending("finished") if record.parent_id else None
            return updated_at, ending
        if record.type in CONTENT_TYPES:
            updated_at = updated_at or parse_time(record.timestamp)
            if ending := _ending_at(record):
                return updated_at, ending
    return updated_at, None


def _ending_at(record: Record) -> Ending | None:
    """Say how a conversation ended if this is its last record. None means that the record before it decides."""
    if record.is_notice():
        error = as_dict(record.detail("error"))
        if error.get("status") == TOO_MANY_REQUESTS or error.get("code") in LIMIT_CODES:
            return Ending("usage_limit")
        if record.detail("error") or record.text() == INTERRUPTED:
            return Ending("interrupted")
        return None
    if record.is_reply():
        is_final_answer = record.type == "message" and record.status != "incomplete"
        return Ending("finished" if is_final_answer else "interrupted")
    parts = parts_of(record, Reading())
    awaits_reply = any(isinstance(part, Text | Image | ToolResult) for part in parts)
    if awaits_reply or record.text().startswith("<turn_aborted>"):
        return Ending("interrupted")
    return None


READER = CodeBuddyReader
