"""Turn the messages of a replayed Gemini CLI log into Segue's model.

A message's `type` is "user", "gemini", or a notice that only the screen shows. A "gemini" message has `thoughts`,
`tokens` and `toolCalls` beside its `content`, and each call holds its own `result`.
"""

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
from segue.tools.gemini.parts import THANKS, as_typed, reply_parts, sent_parts, text_of
from segue.tools.gemini.projects import root_of, workspace_of
from segue.tools.reader import Glance, Reader, Reading, StartOver, ending_at, words_of
from segue.tools.store import Ref

WINDOW = 4 * 1024 * 1024  # bytes that a glance replays at each end of a log
NOTICE_TYPES = ("info", "warning", "error")
CANNED_REPLIES = (THANKS, "[The previous response was interrupted before it completed.]")
USAGE_LIMIT = re.compile(r"quota|usage limit|rate.?limit|exhausted|\b429\b", re.IGNORECASE)


class GeminiReader(Reader):
    """Reads Gemini CLI's conversations. A reading position is `<byte offset>:<message id>`."""

    def glance(self, ref: Ref) -> Glance:
        """Describe a conversation from the two ends of its log."""
        head = Log(ref.path, Reading(), end=WINDOW)
        tail = head
        if ref.size > WINDOW and ref.path.endswith(".jsonl"):
            tail = Log(ref.path, Reading(), start=ref.size - WINDOW)
        header = head.header | tail.header
        if not (header.get("sessionId") or head.live):
            raise ValueError("it contains no conversation records")

        folder = Path(ref.path).parent.name
        parent = None if folder == "chats" else folder
        first_words = _first_words(head)
        name = "" if parent else as_text(header.get("summary"))  # a sub-agent's summary is its answer, not a title
        last_record, ending = _find_ending(tail)
        if first_words and not ending:
            ending = Ending("interrupted")
        return Glance(
            title=name or first_words,
            workspace=workspace_of(root_of(ref.path), ref.path, as_text(header.get("projectHash"))),
            started_at=parse_time(header.get("startTime")),
            updated_at=parse_time(last_record.get("timestamp")) or parse_time(header.get("lastUpdated")),
            ending=ending,
            parent=parent,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages, from the start or from a saved position."""
        offset, _, first_id = (reading.start or "0").partition(":")
        log = Log(ref.path, reading, start=int(offset))
        if reading.start and next(iter(log.live), None) != first_id:
            raise StartOver

        answered: set[str] = set()  # the calls whose results were yielded since the last reply
        for entry in log.entries():
            for message in _messages(log.message(entry), reading, root_of(ref.path)):
                # A result is stored twice: with its call, and again in a message of its own.
                parts = [part for part in message.parts if not _is_answer_to(part, answered)]
                answers = {part.call_id for part in message.parts if isinstance(part, ToolResult)}
                if message.role == "user":
                    answered |= answers
                else:
                    answered = set()

                # A reply is written again as its calls finish, so only a prompt is a safe place to resume reading.
                can_resume_here = entry.offset and is_prompt(message) and not answers
                reading.position = f"{entry.offset}:{entry.id}" if can_resume_here else None
                if parts:
                    yield replace(message, parts=parts)


def _is_answer_to(part: Part, call_ids: set[str]) -> bool:
    return isinstance(part, ToolResult) and part.call_id in call_ids


def _messages(record: Record, reading: Reading, root: Path | None = None) -> list[Message]:
    """Read one record. A reply that has results becomes two messages: the reply, and then the results."""
    kind = record.get("type")
    content = record.get("content")
    at = parse_time(record.get("timestamp"))
    messages = []
    if is_summary(record):
        messages = [Message(role="user", parts=[Summary(text_of(content))], at=at)]
    elif kind == "user":
        typed = text_of(record.get("displayContent"))
        parts = as_typed(sent_parts(content, reading, root), typed)
        messages = [Message(role="user", parts=parts, at=at)]
    elif kind == "gemini":
        calls = dicts(record.get("toolCalls"))
        results: list[Part] = [_result(call, reading, root) for call in calls if call.get("result")]
        finished_at = parse_time(calls[-1].get("timestamp")) if calls else None
        model = as_text(record.get("model")) or None
        _count_tokens(record, reading)
        messages = [
            Message(role="assistant", parts=_reply(record, reading), at=at, model=model),
            Message(role="user", parts=results, at=finished_at or at),
        ]
    elif kind not in NOTICE_TYPES:
        reading.pass_over(kind)
    return [message for message in messages if message.parts]


def _count_tokens(record: Record, reading: Reading) -> None:
    tokens = as_dict(record.get("tokens"))
    reading.spend(
        input_tokens=as_int(tokens.get("input")),
        output_tokens=as_int(tokens.get("output")) + as_int(tokens.get("thoughts")),
        cached_tokens=as_int(tokens.get("cached")),
    )


def _reply(record: Record, reading: Reading) -> list[Part]:
    """Return a reply's thoughts, content and calls.

    Resuming makes Gemini CLI copy the thoughts and calls into the content too. Those repeats are skipped.
    """
    thought_texts = [_thought_text(thought) for thought in dicts(record.get("thoughts"))]
    thoughts = [Reasoning(text) for text in thought_texts if text]
    calls = []
    for call in dicts(record.get("toolCalls")):
        calls.append(tool_call(call.get("id"), call.get("name"), call.get("args")))
    call_ids = {call.id for call in calls}

    content = []
    for part in reply_parts(record.get("content"), reading):
        if isinstance(part, Reasoning) and thoughts:
            continue
        if isinstance(part, ToolCall) and part.id in call_ids:
            continue
        if isinstance(part, Text) and part.text in CANNED_REPLIES:
            continue
        content.append(part)
    return [*thoughts, *content, *calls]


def _thought_text(thought: Record) -> str:
    subject = as_text(thought.get("subject"))
    description = as_text(thought.get("description"))
    text = f"**{subject}** {description}" if subject else description
    return text.strip()


def _result(call: Record, reading: Reading, root: Path | None) -> ToolResult:
    """Read the result that is stored with a call.

    After a patch, the field also holds the results of calls that were made at the same time. In older versions it
    may have plain text beside the result, or only plain text.
    """
    call_id = as_text(call.get("id"))
    parts = sent_parts(call["result"], reading, root)
    results = [part for part in parts if isinstance(part, ToolResult)]
    matching = [result for result in results if result.call_id == call_id]
    candidates = matching or results
    result = candidates[0] if candidates else ToolResult(call_id=call_id, output="")

    texts = [result.output, text_of(call["result"])]
    return ToolResult(
        call_id=call_id,
        output="\n".join(filter(None, texts)),
        is_error=result.is_error or call.get("status") in ("error", "cancelled"),
        images=result.images,
    )


def _first_words(log: Log) -> str:
    """Return the first prompt, or else the first reply."""
    first_reply = ""
    for entry in log.entries():
        for message in _messages(log.message(entry), Reading()):
            words = words_of(message)
            if words and message.role == "user":
                return words
            first_reply = first_reply or words
    return first_reply


def _find_ending(log: Log) -> tuple[Record, Ending | None]:
    """Return the last record in which something was said, and how the conversation stopped there."""
    hit_limit = False
    for entry in reversed(log.entries()):
        record = log.message(entry)
        if record.get("type") in NOTICE_TYPES and USAGE_LIMIT.search(text_of(record.get("content"))):
            hit_limit = True
        if _completes_task(record):
            return record, Ending("finished")
        for message in _messages(record, Reading()):
            ending = ending_at(message)
            if not ending:
                continue
            if hit_limit and ending.kind == "interrupted":
                return record, Ending("usage_limit")
            return record, ending
    return {}, None


def _completes_task(record: Record) -> bool:
    """Say whether a reply called `complete_task`, which is the only way for a sub-agent to finish."""
    calls = dicts(record.get("toolCalls"))
    return any(call.get("name") == "complete_task" and call.get("result") for call in calls)


READER = GeminiReader
