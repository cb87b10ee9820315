"""Turn a draft into the lines of Grok Build's two logs: one for its screen, and one for its model."""

import json
from collections.abc import Iterator
from datetime import datetime

from segue.conversation.calls import Edit, Write, actions
from segue.conversation.images import to_url
from segue.conversation.marks import is_from_segue
from segue.conversation.model import Image, Message, Part, Text, ToolCall, ToolResult
from segue.core.times import milliseconds
from segue.tools.grok.updates import PROMPT, TURN_END, Json
from segue.tools.runner import describe_call
from segue.tools.writer import Draft, plain_output

SCREEN_KINDS = {"shell": "execute", "read": "read", "write": "edit", "edit": "edit", "search": "search"}


def update_lines(draft: Draft) -> Iterator[Json]:
    """Yield the lines of `updates.jsonl`."""
    calls = draft.calls()
    for at, message, prompt_number in _numbered(draft):
        for part in message.parts:
            if isinstance(part, ToolCall):
                update = _call_update(part)
            elif isinstance(part, ToolResult):
                update = _result_update(calls[part.call_id], part)
            elif message.role == "assistant":
                update = {"sessionUpdate": "agent_message_chunk", "content": _screen_block(part)}
            else:
                notes: Json = {"promptIndex": prompt_number}
                if is_from_segue(message):
                    notes["hideFromScrollback"] = True
                update = {"sessionUpdate": PROMPT, "content": _screen_block(part), "_meta": notes}
            yield _line(draft, at, "session/update", update)

        ends_turn = message.role == "assistant" and not any(isinstance(part, ToolCall) for part in message.parts)
        if ends_turn:
            end = {"sessionUpdate": TURN_END, "prompt_id": f"{draft.id}-{prompt_number}", "stop_reason": "end_turn"}
            yield _line(draft, at, "_x.ai/session/update", end)


def history_lines(draft: Draft) -> Iterator[Json]:
    """Yield the lines of `chat_history.jsonl`. Grok Build adds its own system prompt when it resumes."""
    # Grok Build takes the first message for its own description of the machine, and replaces it when it compacts.
    description = f"<user_info>\nWorkspace Path: {draft.workspace}\n</user_info>"
    yield {"type": "user", "content": [{"type": "text", "text": description}]}
    for _, message, prompt_number in _numbered(draft):
        results = [part for part in message.parts if isinstance(part, ToolResult)]
        if results:
            yield from map(_history_result, results)
        elif message.role == "assistant":
            yield _history_reply(message)
        else:
            blocks = [_history_block(part) for part in message.parts]
            yield {"type": "user", "content": blocks, "prompt_index": prompt_number}


def _numbered(draft: Draft) -> Iterator[tuple[datetime, Message, int]]:
    """Yield each message with its time and its prompt's number. A rewind finds a prompt in both logs by that number."""
    prompt_number = -1
    for at, message in draft.timed():
        if message.role == "user" and not isinstance(message.parts[0], ToolResult):
            prompt_number += 1
        yield at, message, prompt_number


def _line(draft: Draft, at: datetime, method: str, update: Json) -> Json:
    params = {"sessionId": draft.id, "update": update, "_meta": {"agentTimestampMs": milliseconds(at)}}
    return {"timestamp": int(at.timestamp()), "method": method, "params": params}


def _screen_block(part: Part) -> Json:
    if isinstance(part, Image):
        return {"type": "image", "data": part.data, "mimeType": part.media_type}
    assert isinstance(part, Text)
    return {"type": "text", "text": part.text}


def _call_update(call: ToolCall) -> Json:
    return {
        "sessionUpdate": "tool_call",
        "toolCallId": call.id,
        "title": describe_call(call.name, call.input),
        "kind": SCREEN_KINDS.get(call.kind, "other"),
        "rawInput": call.input,
        "_meta": {"x.ai/tool": {"name": call.name}},
    }


def _result_update(call: ToolCall, result: ToolResult) -> Json:
    content: list[Json] = [{"type": "content", "content": {"type": "text", "text": plain_output(result)}}]
    for action in actions(call):
        if isinstance(action, Edit):
            content.append({"type": "diff", "path": action.path, "oldText": action.old, "newText": action.new})
        elif isinstance(action, Write):
            content.append({"type": "diff", "path": action.path, "oldText": "", "newText": action.content})
    return {
        "sessionUpdate": "tool_call_update",
        "toolCallId": call.id,
        "status": "failed" if result.is_error else "completed",
        "content": content,
    }


def _history_block(part: Part) -> Json:
    if isinstance(part, Image):
        return {"type": "image", "url": to_url(part)}
    return _screen_block(part)


def _history_reply(message: Message) -> Json:
    texts = [part.text for part in message.parts if isinstance(part, Text)]
    calls = [
        {"id": part.id, "name": part.name, "arguments": json.dumps(part.input, ensure_ascii=False)}
        for part in message.parts
        if isinstance(part, ToolCall)
    ]
    return {"type": "assistant", "content": "\n\n".join(texts), "tool_calls": calls}


def _history_result(result: ToolResult) -> Json:
    """Encode a result without its images. Grok Build would send those in a form that other providers refuse."""
    return {"type": "tool_result", "tool_call_id": result.call_id, "content": plain_output(result)}
