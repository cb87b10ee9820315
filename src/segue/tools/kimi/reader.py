"""Read a Kimi Code conversation into Segue's model, without the turns that were undone."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from segue.conversation.model import Message, Part, Summary, Text
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.failures import failure_in, reset_time_in
from segue.tools.kimi.parts import Content, call_of
from segue.tools.kimi.records import CLEAR, COMPACTION, LOOP_EVENT, MESSAGE, RECORDS, TURN_END, UNDO, Record
from segue.tools.kimi.store import MAIN_AGENT, STATE_FILE, conversation_folder
from segue.tools.reader import CLEARED, Glance, Reader, Reading, ending_at, first_prompt
from segue.tools.store import Ref

PROMPT_SEARCH_RECORDS = 500
PLAN_MODES = {"plan_mode.enter": True, "plan_mode.exit": False, "plan_mode.cancel": False}


class KimiReader(Reader):
    """Reads Kimi Code's conversations."""

    def glance(self, ref: Ref) -> Glance:
        """Describe a conversation from its state and the two ends of its log."""
        if next(jsonl.head(ref.path, RECORDS), None) is None:
            raise ValueError("none of its lines is a record")
        state = read_state(ref)
        is_sub_agent = Path(ref.path).parent.name != MAIN_AGENT
        name = "" if is_sub_agent else _chosen_title(state)
        opening = list(islice(jsonl.head(ref.path, RECORDS), PROMPT_SEARCH_RECORDS))
        first_message = next(_messages(ref, opening, Reading()), None)
        updated_at, ending = _find_ending(ref)
        return Glance(
            title=name or first_prompt(_messages(ref, opening, Reading())),
            workspace=as_text(state.get("cwd") or state.get("workDir")) or None,
            started_at=first_message.at if first_message else parse_time(state.get("createdAt")),
            updated_at=updated_at,
            ending=ending,
            parent=conversation_folder(ref).name if is_sub_agent else None,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages, always from the start."""
        return _messages(ref, _live_records(ref.path, reading), reading)


def read_state(ref: Ref) -> dict[str, Any]:
    """Return a conversation's `state.json`. A file that is missing or damaged counts as empty."""
    return jsonl.read_object(conversation_folder(ref) / STATE_FILE)


def _chosen_title(state: dict[str, Any]) -> str:
    """Return the title that the person or a model chose. Any other title is only the first prompt, cut short."""
    is_chosen = state.get("isCustomTitle") or state.get("titleKind") in ("custom", "generated")
    return as_text(state.get("title")) if is_chosen else as_text(state.get("customTitle"))


def _live_records(path: str, reading: Reading) -> Iterator[Record]:
    """Yield the records that no undo took back."""
    undone = _undone_ranges(path)
    skip_until = 0
    for offset, record in jsonl.records(path, RECORDS, reading.skipped):
        skip_until = max(skip_until, undone.get(offset, 0))
        if offset >= skip_until:
            yield record


def _undone_ranges(path: str) -> dict[int, int]:
    """Return the offset at which each undone stretch of the log ends, by the offset at which it starts."""
    ranges: dict[int, int] = {}
    if not jsonl.contains(path, f'"{UNDO}"'.encode()):
        return ranges
    turn_starts: list[int] = []
    for offset, record in jsonl.records(path, RECORDS, Counter()):
        count = as_int(record.count)
        if record.starts_turn():
            turn_starts.append(offset)
        elif record.type in (COMPACTION, CLEAR):  # an undo cannot reach across these
            turn_starts.clear()
        elif record.type == UNDO and 0 < count <= len(turn_starts):
            ranges[turn_starts[-count]] = offset
            del turn_starts[-count:]
    return ranges


def _messages(ref: Ref, records: Iterable[Record], reading: Reading) -> Iterator[Message]:
    """Yield the messages in some records. A reply is spread over several records, which are joined."""
    content = Content(Path(ref.path).parent, reading)
    reply: list[Part] = []
    replied_at = None
    model = None
    plan_mode = None
    for record in records:
        if record.type == "llm.request":
            model = as_text(record.model) or None
        elif record.type == "usage.record":
            _count_tokens(as_dict(record.usage), reading)
        plan_mode = PLAN_MODES.get(as_text(record.type), plan_mode)

        message = _message_of(record, content, reading)
        is_piece_of_reply = record.type == LOOP_EVENT and message and message.role == "assistant"
        if message and is_piece_of_reply:
            reply += message.parts
            replied_at = message.at
            continue
        ends_reply = message or as_dict(record.event).get("type") in ("step.begin", "step.end")
        if reply and ends_reply:
            yield Message(role="assistant", parts=reply, at=replied_at, model=model, plan_mode=plan_mode)
            reply = []
        if message:
            yield Message(role=message.role, parts=message.parts, at=message.at, plan_mode=plan_mode)
    if reply:
        yield Message(role="assistant", parts=reply, at=replied_at, model=model, plan_mode=plan_mode)


def _message_of(record: Record, content: Content, reading: Reading) -> Message | None:
    """Return what one record adds to the conversation, which may be only a piece of a reply."""
    parts: list[Part] = []
    is_reply = False
    if record.type == MESSAGE:
        stored = as_dict(record.message)
        parts = content.message_parts(stored)
        is_reply = stored.get("role") == "assistant"
    elif record.type == LOOP_EVENT:
        event = as_dict(record.event)
        parts = _event_parts(event, content, reading)
        is_reply = event.get("type") != "tool.result"
    elif record.type == COMPACTION:
        parts = [_summary(record, content)]
    elif record.type == CLEAR:
        parts = [Summary(CLEARED)]
    elif not record.is_bookkeeping():
        reading.pass_over(record.type)
    if not parts:
        return None
    return Message(role="assistant" if is_reply else "user", parts=parts, at=parse_time(record.time))


def _event_parts(event: dict[str, Any], content: Content, reading: Reading) -> list[Part]:
    kind = event.get("type")
    if kind == "content.part":
        return content.parts([event.get("part")])
    if kind == "tool.call":
        return [call_of(event.get("toolCallId"), event.get("name"), event.get("args"))]
    if kind == "tool.result":
        result = as_dict(event.get("result"))
        return [content.result(event.get("toolCallId"), result.get("output"), result.get("isError"))]
    if kind not in ("step.begin", "step.end"):
        reading.pass_over(kind)
    return []


def _summary(record: Record, content: Content) -> Summary:
    """Read a compaction. Early versions stored its summary as a whole message."""
    stored = as_dict(record.summary).get("content") or record.summary or record.context_summary
    text = "\n".join(part.text for part in content.parts(stored) if isinstance(part, Text))
    return Summary(text, kept_prompts=as_int(record.kept_user_message_count))


def _count_tokens(usage: dict[str, Any], reading: Reading) -> None:
    cache_reads = as_int(usage.get("inputCacheRead"))
    input_tokens = as_int(usage.get("inputOther")) + as_int(usage.get("inputCacheCreation")) + cache_reads
    reading.spend(input_tokens, as_int(usage.get("output")), cache_reads)


def _find_ending(ref: Ref) -> tuple[datetime | None, Ending | None]:
    """Return the time of the last live message, and how the conversation stopped there."""
    content = Content(Path(ref.path).parent, Reading())
    turns_to_skip = 0
    for record in jsonl.tail(ref.path, RECORDS):
        if record.type == UNDO:
            turns_to_skip += max(as_int(record.count), 0)
        elif turns_to_skip:
            if record.starts_turn():
                turns_to_skip -= 1
        elif limit := usage_limit(record):
            return parse_time(record.time), limit
        elif message := _message_of(record, content, Reading()):
            ending = ending_at(message)
            if ending:
                return message.at, ending
    return None, None


def usage_limit(record: Record) -> Ending | None:
    """Return the usage limit that ended a turn, if this record is such an end."""
    if record.type != TURN_END or record.reason != "failed":
        return None
    error = as_dict(record.error)
    words = as_text(error.get("message"))
    if error.get("code") != "provider.rate_limit" and failure_in(words) != "usage_limit":
        return None
    return Ending("usage_limit", reset_time_in(words, parse_time(record.time)))


READER = KimiReader
