"""Turn a draft into the JSON document that OpenCode imports.

Both versions take `{"info", "messages"}`, and keep a call's result inside the call. They differ in most field names.
"""

import difflib
from collections.abc import Iterator
from itertools import count
from typing import Any

from segue.conversation.calls import Edit, actions
from segue.conversation.dialect import Dialect, Form, translate
from segue.conversation.images import to_url
from segue.conversation.marks import UNFINISHED, is_from_segue
from segue.conversation.model import Image, Message, Text, ToolCall, ToolResult
from segue.conversation.todos import Todo, todo_objects
from segue.core.times import milliseconds
from segue.tools.writer import Draft

Json = dict[str, Any]


def _dialect(shell_call: str, path_key: str) -> Dialect:
    return Dialect(
        shell=Form(shell_call, ("command",)),
        read=Form("read", (path_key,)),
        write=Form("write", (path_key, "content")),
        edit=Form("edit", (path_key, "oldString", "newString")),
    )


def _todo_arguments(todos: list[Todo]) -> Json:
    return {"todos": [item | {"priority": "medium"} for item in todo_objects(todos, text_key="content")]}


DIALECT_1 = _dialect(shell_call="bash", path_key="filePath")._replace(todos=Form("todowrite", _todo_arguments))
DIALECT_2 = _dialect(shell_call="shell", path_key="path")
NO_USAGE = {"cost": 0, "tokens": {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}}
PROVIDER = "segue"

# An id is 12 hex digits that rise with time, then 14 characters that make it unique.
IDS_PER_MILLISECOND = 4096
ID_TIME_RANGE = 16**12
ID_SUFFIX_LENGTH = 14
SLUG_LENGTH = 8


# Version 2


def version_2(draft: Draft, now: int) -> Json:
    """Return version 2's document. `now` is in milliseconds.

    The session names no model, because a model that the user has not set up would fail the resume.
    """
    ids = _ids(draft, now)
    results = draft.results()
    timed_messages = _prompts_and_replies(draft)
    rows = []
    for number, (at, message) in enumerate(timed_messages):
        row: Json = {"id": f"msg_{next(ids)}", "type": message.role}
        if is_from_segue(message):  # sent to the model as a user turn, but not drawn
            row |= {"type": "synthetic", "time": {"created": at}, "text": _text(message)}
        elif message.role == "user":
            row |= _prompt_2(message, at)
        else:
            row |= _reply_2(message, at, results)
        rows.append(row)
        if _ends_turn(timed_messages, number):
            rows.append({"id": f"msg_{next(ids)}", "type": "idle", "time": {"created": at}, "outcome": "succeeded"})

    created, _ = timed_messages[0]
    info = {**_session_info(draft, created, now), **NO_USAGE, "location": {"directory": draft.workspace}}
    return {"info": info, "messages": rows}


def _ends_turn(timed_messages: list[tuple[int, Message]], number: int) -> bool:
    """Say whether a message is the last of all, or a reply that a prompt follows."""
    if number + 1 == len(timed_messages):
        return True
    _, message = timed_messages[number]
    _, following = timed_messages[number + 1]
    return message.role == "assistant" and following.role == "user"


def _prompt_2(message: Message, at: int) -> Json:
    files = []
    for image in _images(message):
        files.append({"data": image.data, "mime": image.media_type, "source": {"type": "inline"}})
    return {"time": {"created": at}, "text": _text(message), "files": files}


def _reply_2(message: Message, at: int, results: dict[str, ToolResult]) -> Json:
    calls = [_call_2(call, results[call.id], at) for call in _calls(message)]
    return {
        "time": {"created": at, "completed": at},  # a reply that is not completed is silently dropped
        "agent": "build",
        "model": {"id": message.model or "unknown", "providerID": PROVIDER},
        "content": _text_parts(message) + calls,
        "finish": _finish_reason(message),
    }


def _call_2(call: ToolCall, result: ToolResult, at: int) -> Json:
    state: Json
    if _has_failed(call, result):
        error = {"type": "tool.execution", "message": result.output}
        state = {"status": "error", "input": call.input, "error": error}
    else:
        content = [{"type": "file", "uri": to_url(image), "mime": image.media_type} for image in result.images]
        if result.output or not content:
            content.insert(0, {"type": "text", "text": result.output})
        state = {"status": "completed", "input": call.input, "content": content, "metadata": _metadata_2(call, result)}
    return {"type": "tool", "id": call.id, "name": call.name, "state": state, "time": {"created": at, "completed": at}}


def _metadata_2(call: ToolCall, result: ToolResult) -> Json:
    """Return what the screen needs besides the input: an edit's diff, or a command's exit code."""
    match actions(call):
        case [Edit() as edit]:
            patch = _patch(edit)
            file = {
                "file": edit.path,
                "patch": patch,
                "status": "modified",
                "additions": max(patch.count("\n+") - 1, 0),  # without the `+++` header
                "deletions": patch.count("\n-"),
            }
            return {"files": [file]}
    return {"exit": int(result.is_error)} if call.kind == "shell" else {}


# Version 1


def version_1(draft: Draft, now: int, model: str) -> Json:
    """Return version 1's document. `now` is in milliseconds.

    The prompts name `model`, as `provider/model`, and OpenCode sends the next turn to that model.
    """
    ids = _ids(draft, now)
    results = draft.results()
    timed_messages = _prompts_and_replies(draft)
    provider, _, model_id = model.partition("/")
    rows = []
    prompt_id = ""
    for at, message in timed_messages:
        message_id = f"msg_{next(ids)}"
        info: Json = {"id": message_id, "sessionID": draft.id, "role": message.role, "agent": "build"}
        parts = _text_parts(message)
        if is_from_segue(message):
            parts = [part | {"synthetic": True} for part in parts]  # sent to the model, but not drawn
        if message.role == "user":
            prompt_id = message_id
            info["time"] = {"created": at}
            info["model"] = {"providerID": provider, "modelID": model_id}
            parts += [_file_1(image) for image in _images(message)]
        else:
            info |= _reply_info_1(message, at, prompt_id, draft.workspace)
            parts += [_call_1(call, results[call.id], at, draft.workspace) for call in _calls(message)]
        for part in parts + _attachments_1(parts):
            part.update(id=f"prt_{next(ids)}", sessionID=draft.id, messageID=message_id)
        rows.append({"info": info, "parts": parts})

    created, _ = timed_messages[0]
    session = {
        **_session_info(draft, created, now),
        "slug": draft.id[-SLUG_LENGTH:],
        "directory": draft.workspace,
        "version": "1.0.0",
    }
    return {"info": session, "messages": rows}


def _reply_info_1(message: Message, at: int, prompt_id: str, workspace: str) -> Json:
    return {
        **NO_USAGE,
        "time": {"created": at, "completed": at},
        "parentID": prompt_id,
        "mode": "build",
        "providerID": PROVIDER,
        "modelID": message.model or "unknown",
        "finish": _finish_reason(message),
        "path": {"cwd": workspace, "root": workspace},
    }


def _call_1(call: ToolCall, result: ToolResult, at: int, workspace: str) -> Json:
    # The call is in version 2's dialect already, so it has at most one action, and translates to one call.
    call = translate(call, DIALECT_1, workspace)[0]
    state: Json = {"status": "error", "input": call.input, "time": {"start": at, "end": at}}
    if _has_failed(call, result):
        state["error"] = result.output
    else:
        state.update(
            status="completed",
            output=result.output,
            title="",
            metadata=_metadata_1(call, result),
            attachments=[_file_1(image) for image in result.images],
        )
    return {"type": "tool", "callID": call.id, "tool": call.name, "state": state}


def _metadata_1(call: ToolCall, result: ToolResult) -> Json:
    """Return what the screen needs besides the input: an edit's diff, or a command's exit code and output."""
    metadata: Json = {}
    match actions(call):
        case [Edit() as edit]:
            metadata["diff"] = _patch(edit)
        case _ if call.kind == "shell":
            metadata["exit"] = int(result.is_error)
    if call.kind == "shell":
        metadata["output"] = result.output
    return metadata


def _file_1(image: Image) -> Json:
    return {"type": "file", "mime": image.media_type, "url": to_url(image)}


def _attachments_1(parts: list[Json]) -> list[Json]:
    """Return the files inside the calls' results. They need ids, as parts do."""
    attachments = []
    for part in parts:
        attachments += part.get("state", {}).get("attachments", [])
    return attachments


# Both versions


def _session_info(draft: Draft, created: int, now: int) -> Json:
    return {
        "id": draft.id,
        "projectID": "global",  # the import works out the real project
        "title": draft.title,
        "time": {"created": created, "updated": now},
    }


def _ids(draft: Draft, now: int) -> Iterator[str]:
    """Yield ids that rise with time, as OpenCode's own do, and that are unique across conversations."""
    suffix = draft.id[-ID_SUFFIX_LENGTH:]
    for number in count(now * IDS_PER_MILLISECOND):
        yield f"{number % ID_TIME_RANGE:012x}{suffix}"


def _prompts_and_replies(draft: Draft) -> list[tuple[int, Message]]:
    """Return the messages with their times in milliseconds. Results are left out: they go inside their calls."""
    timed_messages = []
    for at, message in draft.timed():
        if not isinstance(message.parts[0], ToolResult):
            timed_messages.append((milliseconds(at), message))
    return timed_messages


def _text(message: Message) -> str:
    return "\n\n".join(part.text for part in message.parts if isinstance(part, Text))


def _text_parts(message: Message) -> list[Json]:
    """Return the message's text as a single part, or no part if it has no text."""
    text = _text(message)
    return [{"type": "text", "text": text}] if text else []


def _images(message: Message) -> list[Image]:
    return [part for part in message.parts if isinstance(part, Image)]


def _calls(message: Message) -> list[ToolCall]:
    return [part for part in message.parts if isinstance(part, ToolCall)]


def _finish_reason(message: Message) -> str:
    return "tool-calls" if _calls(message) else "stop"


def _has_failed(call: ToolCall, result: ToolResult) -> bool:
    """Say whether OpenCode would call this an error. A command that ran is completed, whatever its exit code."""
    command_ran = call.kind == "shell" and result.output != UNFINISHED
    return result.is_error and not command_ran


def _patch(edit: Edit) -> str:
    lines = difflib.unified_diff(edit.old.splitlines(), edit.new.splitlines(), edit.path, edit.path, lineterm="")
    return "".join(f"{line}\n" for line in lines)
