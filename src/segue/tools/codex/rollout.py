"""Turn a draft into the records of a rollout.

Everything is written twice: as a `response_item` for the model, and as an `item_completed` event for the screen.
Without the events, a resumed copy has a blank screen.
"""

import difflib
import json
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from segue.conversation.calls import Edit, Shell, Write, actions, patch_of
from segue.conversation.images import to_url
from segue.conversation.marks import is_from_segue
from segue.conversation.model import Image, Message, Part, Text, ToolCall, ToolResult
from segue.core.times import iso
from segue.tools.writer import Draft, result_parts

Json = dict[str, Any]
DIFF_HEADER_LINES = 2  # `---` and `+++`


class _Item(NamedTuple):
    """One piece of a message, in both of its forms. The screen draws a call only with its result."""

    for_model: Json
    for_screen: Json | None = None


def rollout_records(draft: Draft, provider: str) -> Iterator[Json]:
    """Yield the records of the copy's file, numbered in order."""
    for ordinal, (at, kind, payload) in enumerate(_payloads(draft, provider)):
        yield {"timestamp": iso(at), "ordinal": ordinal, "type": kind, "payload": payload}


def _payloads(draft: Draft, provider: str) -> Iterator[tuple[datetime, str, Json]]:
    """Yield each record's time, kind and payload: the header, then the turns.

    There is no `turn_context`, because naming another model makes Codex compact the thread when it resumes.
    """
    calls = draft.calls()
    timed_messages = list(draft.timed())
    started_at, _ = timed_messages[0]
    yield started_at, "session_meta", _header(draft, provider, started_at)

    turn_id = ""
    for number, (at, message) in enumerate(timed_messages):
        # The screen draws only what lies between `task_started` and `task_complete`.
        if _opens_turn(message):
            turn_id = f"turn-{number}"
            yield at, "event_msg", {"type": "task_started", "turn_id": turn_id}
        for position, item in enumerate(_items(message, calls, draft.workspace)):
            if item.for_screen:  # before the model's item, in the order that Codex uses
                event = {
                    "type": "item_completed",
                    "thread_id": draft.id,
                    "turn_id": turn_id,
                    "item": {"id": f"item-{number}-{position}", **item.for_screen},
                }
                yield at, "event_msg", event
            yield at, "response_item", item.for_model
        is_last = number + 1 == len(timed_messages)
        if is_last or _opens_turn(timed_messages[number + 1][1]):
            yield at, "event_msg", {"type": "task_complete", "turn_id": turn_id}


def _header(draft: Draft, provider: str, started_at: datetime) -> Json:
    return {
        "id": draft.id,
        "timestamp": iso(started_at),
        "cwd": draft.workspace,
        "model_provider": provider,  # an unknown provider fails the resume, and a missing one locks the screen
        "thread_name": draft.title,  # for Segue's own reader, since the first prompt may not be in the copy
        "originator": "segue",
        "cli_version": "0.2.0",
        "source": "cli",  # the picker hides "exec"
        "history_mode": "paginated",  # the legacy mode draws no calls
        "multi_agent_version": "v2",  # without it, the model is not offered the sub-agent tools directly
    }


def _opens_turn(message: Message) -> bool:
    return message.role == "user" and not isinstance(message.parts[0], ToolResult)


def _items(message: Message, calls: dict[str, ToolCall], workspace: str) -> Iterator[_Item]:
    """Yield a message's items. Those for the model have no ids, because OpenAI accepts only its own."""
    if _opens_turn(message):
        prompt = {"type": "UserMessage", "content": _content(message.parts, "")}
        yield _Item(
            for_model={"type": "message", "role": "user", "content": _content(message.parts, "input_")},
            for_screen=None if is_from_segue(message) else prompt,
        )
        return
    for part in message.parts:
        if isinstance(part, Text):
            yield _Item(
                for_model={"type": "message", "role": "assistant", "content": _content([part], "output_")},
                for_screen={"type": "AgentMessage", "content": [{"type": "Text", "text": part.text}]},
            )
        elif isinstance(part, ToolCall):
            yield _Item(for_model=_call_item(part))
        elif isinstance(part, ToolResult):
            call = calls[part.call_id]
            yield _Item(for_model=_output_item(call, part), for_screen=_screen_call(call, part, workspace))


def _is_patch(call: ToolCall) -> bool:
    return call.name == "apply_patch" and bool(patch_of(call))


def _call_item(call: ToolCall) -> Json:
    if _is_patch(call):
        return {"type": "custom_tool_call", "input": patch_of(call), "call_id": call.id, "name": call.name}
    # Codex silently drops a call whose arguments are an object and not a string.
    arguments = json.dumps(call.input, ensure_ascii=False)
    return {"type": "function_call", "arguments": arguments, "call_id": call.id, "name": call.name}


def _output_item(call: ToolCall, result: ToolResult) -> Json:
    kind = "custom_tool_call_output" if _is_patch(call) else "function_call_output"
    output = _content(result_parts(result), "input_") if result.images else result.output
    return {"type": kind, "call_id": result.call_id, "output": output}


def _content(parts: list[Part], type_prefix: str) -> list[Json]:
    """Turn texts and images into blocks, whose types are `input_text`, `output_text`, `text` and so on."""
    blocks = []
    for part in parts:
        if isinstance(part, Image):
            blocks.append({"type": f"{type_prefix}image", "image_url": to_url(part)})
        elif isinstance(part, Text):
            blocks.append({"type": f"{type_prefix}text", "text": part.text})
    return blocks


def _screen_call(call: ToolCall, result: ToolResult, workspace: str) -> Json:
    """Describe a finished call for the screen: as a command, as a file change, or else as a generic call."""
    common = {"id": call.id, "status": "failed" if result.is_error else "completed"}
    call_actions = actions(call)
    if call_actions and isinstance(call_actions[0], Shell):
        return {
            **common,
            "type": "CommandExecution",
            "command": ["bash", "-lc", call_actions[0].command],
            "cwd": Path(workspace).as_uri(),
            "parsed_cmd": [],
            "source": "agent",
            "aggregated_output": result.output,
            "exit_code": int(result.is_error),
        }
    file_actions = [action for action in call_actions if isinstance(action, Write | Edit)]
    if file_actions:
        return {**common, "type": "FileChange", "changes": _file_changes(file_actions, workspace)}
    return {
        **common,
        "type": "DynamicToolCall",
        "tool": call.name,
        "arguments": call.input,
        "content_items": [{"type": "inputText", "text": result.output}],
        "success": not result.is_error,
    }


def _file_changes(file_actions: list[Write | Edit], workspace: str) -> dict[str, dict[str, str]]:
    """Map each file's path to its change. Several edits of one file are joined into one diff."""
    changes: dict[str, dict[str, str]] = {}
    for action in file_actions:
        path = os.path.join(workspace, action.path)
        if isinstance(action, Write):
            changes[path] = {"type": "add", "content": action.content}
        else:
            earlier_diff = changes.get(path, {}).get("unified_diff", "")
            changes[path] = {"type": "update", "unified_diff": earlier_diff + _hunks(action)}
    return changes


def _hunks(edit: Edit) -> str:
    """Return an edit as a unified diff without the file header."""
    diff = list(difflib.unified_diff(edit.old.splitlines(), edit.new.splitlines(), lineterm=""))
    return "".join(f"{line}\n" for line in diff[DIFF_HEADER_LINES:])
