import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from segue.conversation.calls import tool_call
from segue.conversation.model import Message, Part, Reasoning, Summary, Text, ToolCall, ToolResult, is_prompt
from segue.conversation.overview import Ending
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.times import parse_time
from segue.tools.gemini.log import Log, Record, is_summary
from segue.tools.gemini.parts import THANKS, as_typed, ending_at, reply_parts, sent_parts, text_of
from segue.tools.gemini.projects import workspace_of
from segue.tools.reader import Glance, Reader, Reading, StartOver, words_of
from segue.tools.store import Ref

WINDOW = 4 << 20  # how much of either end a glance replays
NOTICES = ("info", "warning", "error")
CANNED = (THANKS, "[The previous response was interrupted before it completed.]")
LIMIT = re.compile(r"quota|usage limit|rate.?limit|exhausted|\b429\b", re.IGNORECASE)


class GeminiReader(Reader):
    def glance(self, ref: Ref) -> Glance:
        opening = closing = Log(ref.path, Reading(), end=WINDOW)
        if ref.size > WINDOW and ref.path.endswith(".jsonl"):
            closing = Log(ref.path, Reading(), start=ref.size - WINDOW)
        header = opening.header | closing.header
        if not (header.get("sessionId") or opening.live):
            raise ValueError("none of it is a conversation's record")
        folder = Path(ref.path).parent.name
        parent = None if folder == "chats" else folder
        words = _first_words(opening)
        last, ending = _end(closing)
        return Glance(
            title=words if parent else as_text(header.get("summary")) or words,  # a sub-agent's summary is its answer
            workspace=workspace_of(self.store.root, ref.path, as_text(header.get("projectHash"))),
            started_at=parse_time(header.get("startTime")),
            updated_at=parse_time(last.get("timestamp")) or parse_time(header.get("lastUpdated")),
            ending=ending or (Ending("interrupted") if words else None),
            parent=parent,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        offset, _, first_id = (reading.start or "0").partition(":")
        log = Log(ref.path, reading, int(offset))
        if reading.start and next(iter(log.live), None) != first_id:
            raise StartOver
        answered: set[str] = set()
        for entry in log.entries():
            for message in _messages(log.message(entry), reading, self.store.root):
                # A result is stored with its call, and again in a message of its own.
                answers = {part.call_id for part in message.parts if isinstance(part, ToolResult)}
                parts = [p for p in message.parts if not (isinstance(p, ToolResult) and p.call_id in answered)]
                answered = answered | answers if message.role == "user" else set()
                # A reply is written again as its calls finish, so only a prompt is a safe place to go on from.
                is_safe = entry.offset and is_prompt(message) and not answers
                reading.position = f"{entry.offset}:{entry.id}" if is_safe else None
                if parts:
                    yield replace(message, parts=parts)


def _messages(record: Record, reading: Reading, root: Path | None = None) -> list[Message]:
    kind, content, at = record.get("type"), record.get("content"), parse_time(record.get("timestamp"))
    messages = []
    if is_summary(record):
        messages = [Message("user", [Summary(text_of(content))], at)]
    elif kind == "user":
        typed = text_of(record.get("displayContent"))
        messages = [Message("user", as_typed(sent_parts(content, reading, root), typed), at)]
    elif kind == "gemini":
        calls = dicts(record.get("toolCalls"))
        results: list[Part] = [_result(call, reading, root) for call in calls if call.get("result")]
        done_at = parse_time(calls[-1].get("timestamp")) if calls else None
        reply = Message("assistant", _reply(record, reading), at, as_text(record.get("model")) or None)
        messages = [reply, Message("user", results, done_at or at)]
    elif kind not in NOTICES:
        reading.pass_over(kind)
    return [message for message in messages if message.parts]


def _reply(record: Record, reading: Reading) -> list[Part]:
    """Resuming copies the thoughts and the calls into the content."""
    tokens = {key: as_int(value) for key, value in as_dict(record.get("tokens")).items()}
    reading.spend(tokens.get("input", 0), tokens.get("output", 0) + tokens.get("thoughts", 0), tokens.get("cached", 0))
    thoughts = [Reasoning(text) for thought in dicts(record.get("thoughts")) if (text := _thought(thought))]
    calls = [tool_call(call.get("id"), call.get("name"), call.get("args")) for call in dicts(record.get("toolCalls"))]
    ids = {call.id for call in calls}
    content = [
        part
        for part in reply_parts(record.get("content"), reading)
        if not (isinstance(part, Reasoning) and thoughts)
        and not (isinstance(part, ToolCall) and part.id in ids)
        and not (isinstance(part, Text) and part.text in CANNED)
    ]
    return [*thoughts, *content, *calls]


def _thought(thought: Record) -> str:
    subject, description = as_text(thought.get("subject")), as_text(thought.get("description"))
    return (f"**{subject}** {description}" if subject else description).strip()


def _result(call: Record, reading: Reading, root: Path | None) -> ToolResult:
    """A patched result also holds those of the calls made with it. An old one may have text beside it, or only text."""
    call_id, parts = as_text(call.get("id")), sent_parts(call["result"], reading, root)
    results = [part for part in parts if isinstance(part, ToolResult)] or [ToolResult(call_id, "")]
    result = next((each for each in results if each.call_id == call_id), results[0])
    output = "\n".join(filter(None, [result.output, text_of(call["result"])]))
    return ToolResult(call_id, output, result.is_error or call.get("status") in ("error", "cancelled"), result.images)


def _first_words(log: Log) -> str:
    """The first prompt, or else the first reply."""
    reply = ""
    for entry in log.entries():
        for message in _messages(log.message(entry), Reading()):
            if (words := words_of(message)) and message.role == "user":
                return words
            reply = reply or words
    return reply


def _end(log: Log) -> tuple[Record, Ending | None]:
    """The last record in which something was said, and how the conversation stopped there."""
    is_limited = False
    for entry in reversed(log.entries()):
        record = log.message(entry)
        is_limited |= record.get("type") in NOTICES and bool(LIMIT.search(text_of(record.get("content"))))
        if any(call.get("name") == "complete_task" and call.get("result") for call in dicts(record.get("toolCalls"))):
            return record, Ending("finished")  # the only way in which a sub-agent finishes
        if ending := next(filter(None, map(ending_at, _messages(record, Reading()))), None):
            return record, Ending("usage_limit") if is_limited and ending.kind == "interrupted" else ending
    return {}, None


READER = GeminiReader
