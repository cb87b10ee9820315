"""Write a copy that Claude Code can list, draw and resume.

A copy is one file and needs no registration. It holds a chain of `user` and `assistant` records, then a title.
"""

import difflib
import os
import re
import shutil
import struct
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from segue.conversation.calls import Edit, Read, Shell, Write, actions
from segue.conversation.dialect import Dialect, Form
from segue.conversation.marks import is_from_segue
from segue.conversation.model import Image, Message, Part, ToolCall, ToolResult
from segue.conversation.prepare import Limits
from segue.conversation.todos import Todo, todo_objects
from segue.core.coerce import as_text
from segue.core.files import write_new
from segue.core.jsonl import encode_lines
from segue.core.system import composed
from segue.core.times import iso
from segue.tools.claude.records import FOREIGN_CALL_PREFIX, SYNTHETIC_MODEL
from segue.tools.store import Ref, read_settings
from segue.tools.writer import Draft, Writer, base_36, result_parts

BUILT_IN_CALLS = frozenset(
    "Bash BashOutput KillShell Read Write Edit MultiEdit NotebookEdit Grep Glob WebFetch WebSearch Agent Task"
    " Skill TodoWrite TaskCreate TaskUpdate TaskList TaskGet TaskOutput TaskStop ToolSearch AskUserQuestion"
    " EnterPlanMode ExitPlanMode".split()
)
MAX_CALL_NAME = 64
MAX_FOLDER_NAME = 200
DIFF_HEADER_LINES = 3  # `---`, `+++` and `@@`
LONG_CONTEXT_SUFFIX = "[1m]"
LONG_CONTEXT_WINDOW = 1_000_000


def _todo_arguments(todos: list[Todo]) -> dict[str, Any]:
    items = todo_objects(todos, text_key="content")
    return {"todos": [item | {"activeForm": item["content"]} for item in items]}


class ClaudeWriter(Writer):
    """Adds copies to Claude Code's store, and deletes them."""

    limits = Limits(
        window=200_000,
        dialect=Dialect(
            shell=Form("Bash", ("command",)),
            read=Form("Read", ("file_path",)),
            write=Form("Write", ("file_path", "content")),
            edit=Form("Edit", ("file_path", "old_string", "new_string")),
            todos=Form("TodoWrite", _todo_arguments),
        ),
    )

    def stated_window(self) -> int | None:
        """Return a million tokens if the chosen model's name asks for that. Claude Code records no window."""
        model = os.environ.get("ANTHROPIC_MODEL") or read_settings(self.store.root / "settings.json").get("model")
        return LONG_CONTEXT_WINDOW if as_text(model).lower().endswith(LONG_CONTEXT_SUFFIX) else None

    def write(self, draft: Draft) -> list[str]:
        """Write the copy into its workspace's project folder, which is the folder that the picker lists."""
        folder_name = _chosen_folder() or project_folder(draft.workspace)
        path = self.store.root / "projects" / folder_name / f"{draft.id}.jsonl"
        write_new(path, encode_lines(_records(draft)))
        return []

    def delete(self, ref: Ref) -> None:
        """Remove the conversation's file, and the folder of sub-agents and spilled output beside it."""
        path = Path(ref.path)
        path.unlink()
        shutil.rmtree(path.with_suffix(""), ignore_errors=True)


def project_folder(workspace: str) -> str:
    """Return Claude Code's folder name for a workspace.

    Each UTF-16 unit that is not an ASCII letter or digit becomes a dash. A long name is cut, and ends in a hash.
    """
    encoded = composed(workspace).encode("utf-16-le", "surrogatepass")
    units = struct.unpack(f"<{len(encoded) // 2}H", encoded)
    name = re.sub("[^a-zA-Z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= MAX_FOLDER_NAME:
        return name
    return f"{name[:MAX_FOLDER_NAME]}-{base_36(_absolute_java_hash(units))}"


def _absolute_java_hash(units: tuple[int, ...]) -> int:
    """Return the absolute value of Java's `String.hashCode`, which is a signed 32-bit number."""
    unsigned = 0
    for unit in units:
        unsigned = (unsigned * 31 + unit) % 2**32
    return min(unsigned, 2**32 - unsigned)


def _chosen_folder() -> str | None:
    """Return the project folder that the user named. Claude Code obeys the name only in a moved store."""
    if os.environ.get("CLAUDE_CONFIG_DIR"):
        return os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")
    return None


def _records(draft: Draft) -> Iterator[dict[str, Any]]:
    """Yield the file's records. They have no `entrypoint`, because the picker hides some of its values."""
    calls = draft.calls()
    parent_uuid = None
    for at, message in draft.timed():
        for body in _bodies(message, calls):
            record_uuid = str(uuid.uuid4())
            yield {
                "parentUuid": parent_uuid,  # without the links, only the last record is resumed
                "uuid": record_uuid,
                "isSidechain": False,
                "sessionId": draft.id,
                "cwd": composed(draft.workspace),
                "timestamp": iso(at),
                "userType": "external",
                "type": message.role,
                **body,
            }
            parent_uuid = record_uuid
    yield {"type": "custom-title", "customTitle": draft.title, "sessionId": draft.id}


def _bodies(message: Message, calls: dict[str, ToolCall]) -> Iterator[dict[str, Any]]:
    """Yield the content of a message's records. Each result needs a record of its own, for its display data."""
    if message.role == "assistant":
        yield {"message": _reply(message.parts)}
    elif is_from_segue(message):
        yield {"message": _user_message(message.parts), "isMeta": True}  # sent to the model, but not drawn
    elif not isinstance(message.parts[0], ToolResult):
        yield {"message": _user_message(message.parts)}
    else:
        for part in message.parts:
            if isinstance(part, ToolResult):
                yield {
                    "message": _user_message([part]),
                    "toolUseResult": _display_data(calls[part.call_id], part),
                }


def _user_message(parts: list[Part]) -> dict[str, Any]:
    return {"role": "user", "content": [_block(part) for part in parts]}


def _reply(parts: list[Part]) -> dict[str, Any]:
    return {
        "id": f"msg_{uuid.uuid4().hex}",  # replies that share an id are merged and reordered
        "type": "message",
        "role": "assistant",
        "model": SYNTHETIC_MODEL,  # a foreign name brings a warning that the model could not be restored
        "content": [_block(part) for part in parts],
        "stop_reason": "tool_use" if isinstance(parts[-1], ToolCall) else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }


def _block(part: Part) -> dict[str, Any]:
    """Turn a part into a content block."""
    if isinstance(part, Image):
        source = {"type": "base64", "media_type": part.media_type, "data": part.data}
        return {"type": "image", "source": source}
    if isinstance(part, ToolCall):
        return {"type": "tool_use", "id": part.id, "name": _visible_name(part.name), "input": part.input}
    if isinstance(part, ToolResult):
        content: object = part.output
        if part.images:
            content = [_block(inner) for inner in result_parts(part)]
        return {"type": "tool_result", "tool_use_id": part.call_id, "content": content, "is_error": part.is_error}
    return {"type": "text", "text": part.text}


def _visible_name(name: str) -> str:
    """Return a call name that the screen will draw. It draws only built-in calls and MCP calls."""
    if name in BUILT_IN_CALLS or name.startswith("mcp__"):
        return name
    return (FOREIGN_CALL_PREFIX + name)[:MAX_CALL_NAME]


def _display_data(call: ToolCall, result: ToolResult) -> object:
    """Return a result's `toolUseResult`. The screen draws nothing unless this has the shape that the call expects."""
    if result.is_error:
        return result.output
    match actions(call):
        case [Shell()]:
            return {"stdout": result.output, "stderr": "", "interrupted": False}
        case [Read(path)]:
            line_count = result.output.count("\n") + 1
            file = {"filePath": path, "content": "", "numLines": line_count, "startLine": 1, "totalLines": line_count}
            return {"type": "text", "file": file}
        case [Write(path, content)]:
            return {
                "type": "create",
                "filePath": path,
                "content": content,
                "structuredPatch": [],
                "originalFile": None,
            }
        case [Edit(path, old, new)]:
            return {
                "filePath": path,
                "oldString": old,
                "newString": new,
                "originalFile": "",
                "replaceAll": False,
                "structuredPatch": [_hunk(old, new)],
                "userModified": False,
            }
    return result.output


def _hunk(old: str, new: str) -> dict[str, Any]:
    """Describe an edit as a single hunk. Its place in the file is unknown, so it starts at line 1."""
    old_lines = old.splitlines()
    new_lines = new.splitlines()
    diff = list(difflib.unified_diff(old_lines, new_lines, lineterm="", n=len(old_lines)))
    return {
        "oldStart": 1,
        "oldLines": len(old_lines),
        "newStart": 1,
        "newLines": len(new_lines),
        "lines": diff[DIFF_HEADER_LINES:],
    }


WRITER = ClaudeWriter
