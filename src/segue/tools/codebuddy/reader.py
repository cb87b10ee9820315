from collections.abc import Iterable, Iterator
from pathlib import Path

from segue.conversation.model import Image, Message, Text, ToolResult
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.times import parse_time
from segue.tools.chain import live_branch
from segue.tools.codebuddy.links import Links
from segue.tools.codebuddy.records import INTERRUPTED, RECORDS, RESULTS, REWIND, SAID, Record, parts_of
from segue.tools.codebuddy.store import location_of
from segue.tools.reader import Glance, Reader, Reading, words_of
from segue.tools.store import Ref

TITLE_WINDOW = 2 << 20  # a title is written once, so it is looked for at both ends of a large file
NO_TITLES = ("(No content)", "/compact")
LIMIT_CODES = (*range(6000, 6009), 14001, 14003, 14012, 14013, 14014, 14018, 14019)  # the vendor's rate and plan limits


class CodeBuddyReader(Reader):
    def glance(self, ref: Ref) -> Glance:
        first, prompt = _opening(ref.path)
        updated_at = ending = None
        for record in jsonl.tail(ref.path, RECORDS):
            if record.type == REWIND:  # it goes back to just before a prompt
                ending = Ending("finished") if record.parent_id else None
                break
            if record.type in SAID:
                updated_at = updated_at or parse_time(record.timestamp)
                if ending := _ending(record):
                    break
        return Glance(
            title=_name(ref) or prompt,
            workspace=as_text(first.cwd) or _noted_workspace(ref),
            started_at=parse_time(first.timestamp),
            updated_at=updated_at,
            ending=ending,
            parent=location_of(ref).parent,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        location = location_of(ref)
        counted = None
        for position, records in _grouped(live_branch(ref.path, RECORDS, Links(reading).link_of, reading)):
            for record in records:
                is_own = location.parent or record.session_id in (None, ref.id)  # a fork's first records are not
                reply = record.detail("messageId")
                if is_own and (not reply or reply != counted) and _count_usage(record, reading):
                    counted = reply
            first = records[0]
            if parts := [part for record in records for part in parts_of(record, reading, location)]:
                reading.position, at = position, parse_time(first.timestamp)
                if first.is_reply():
                    yield Message("assistant", parts, at, as_text(first.detail("model")) or None)
                else:
                    yield Message("user", parts, at)


def _grouped(branch: Iterable[tuple[str, Record]]) -> Iterator[tuple[str, list[Record]]]:
    """The records of each message, with the position of the first."""
    start, group = "", list[Record]()
    for position, record in branch:
        if group and not _is_same_message(group[-1], record):
            yield start, group
            group = []
        start = start if group else position
        group.append(record)
    if group:
        yield start, group


def _is_same_message(before: Record, record: Record) -> bool:
    if before.is_reply() and record.is_reply():
        return bool(before.detail("messageId") == record.detail("messageId"))
    return before.type in RESULTS and record.type in RESULTS


def _count_usage(record: Record, reading: Reading) -> bool:
    if usage := as_dict(record.detail("usage")):
        cached = sum(as_int(each.get("cached_tokens")) for each in dicts(usage.get("inputTokensDetails")))
        reading.spend(as_int(usage.get("inputTokens")), as_int(usage.get("outputTokens")), cached)
    elif usage := as_dict(as_dict(record.message).get("usage")):
        cached = as_int(usage.get("cache_read_input_tokens"))
        reading.spend(as_int(usage.get("input_tokens")), as_int(usage.get("output_tokens")), cached)
    return bool(usage)


def _opening(path: str) -> tuple[Record, str]:
    """The first record with a workspace, and the first prompt (or the first reply)."""
    first = None
    reply = ""
    for number, record in enumerate(jsonl.head(path, RECORDS)):
        first = record if not first or (record.cwd and not first.cwd) else first
        text = words_of(Message("user", parts_of(record, Reading()))) if record.type == "message" else ""
        if text and record.role == "user":
            return first, text
        reply = reply or text
        if reply and number > 500:
            break
    if first:
        return first, reply
    if Path(path).stat().st_size:
        raise ValueError("none of its lines is a record")
    return Record(), ""  # CodeBuddy makes the file before anything is said


def _name(ref: Ref) -> str:
    data = jsonl.last_bytes(ref.path, TITLE_WINDOW)
    if len(data) == TITLE_WINDOW:
        with open(ref.path, "rb") as file:
            data = file.read(TITLE_WINDOW // 8) + b"\n" + data
    titles = list(jsonl.last_with(data, b'-title"', RECORDS))
    names = [each.custom_title for each in titles] + [each.ai_title for each in titles]
    names += [each.topic for each in jsonl.last_with(data, b'"topic"', RECORDS)]
    return next((name for name in map(as_text, names) if name.strip() and name not in NO_TITLES), "")


def _noted_workspace(ref: Ref) -> str | None:
    note = Path(ref.path).with_suffix(".meta.json")
    return as_text(as_dict(jsonl.loads(note.read_bytes())).get("cwd")) or None if note.is_file() else None


def _ending(record: Record) -> Ending | None:
    """How the conversation ended if this is its last record, or None if the one before must say."""
    if record.is_notice():
        error = as_dict(record.detail("error"))
        if error.get("status") == 429 or error.get("code") in LIMIT_CODES:
            return Ending("usage_limit")
        return Ending("interrupted") if record.detail("error") or record.text() == INTERRUPTED else None
    if record.is_reply():
        return Ending("finished" if record.type == "message" and record.status != "incomplete" else "interrupted")
    is_open = any(isinstance(part, Text | Image | ToolResult) for part in parts_of(record, Reading()))
    return Ending("interrupted") if is_open or record.text().startswith("<turn_aborted>") else None


READER = CodeBuddyReader
