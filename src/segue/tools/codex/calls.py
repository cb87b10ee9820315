"""What Codex's calls really did. The model's side of a call is cut short, or in code mode only a script."""

import re
from typing import Any
from urllib.parse import unquote

from segue.conversation.calls import command_line, tool_call
from segue.conversation.images import from_url
from segue.conversation.model import ToolCall, ToolResult
from segue.core.coerce import as_dict, as_text, dicts
from segue.core.jsonl import loads
from segue.tools.codex.records import Payload, texts

SCRIPT = "exec"
WRAPPED = re.compile(
    r"(?:Chunk ID: \w+\nWall time: [^\n]*\nProcess exited with code (-?\d+)|Exit code: (-?\d+)\nWall time: [^\n]*)\n"
    r"(?:(?:Original token count|Total output lines): \d+\n)?Output:\n"
)
STILL_RUNNING = re.compile(r"Chunk ID: \w+\nWall time: [^\n]*\nProcess running")
Ran = tuple[ToolCall, ToolResult]


def call_of(payload: Payload) -> ToolCall:
    name, namespace = as_text(payload.name) or as_text(payload.type).removesuffix("_call"), as_text(payload.namespace)
    if namespace.startswith("mcp__"):
        name = f"{namespace.rstrip('_')}__{name}"
    return tool_call(payload.call_id or payload.id, name, payload.arguments or payload.input or payload.action)


def result_of(payload: Payload, event: dict[str, Any]) -> ToolResult:
    """`event` is what the screen showed of the same call, if anything."""
    stored = payload.output.get("content") if isinstance(payload.output, dict) else payload.output
    output = as_text(stored) or "\n".join(texts(stored))
    whole, code = as_text(event.get("aggregated_output")), None
    if wrapped := WRAPPED.match(output):
        output, code = whole or output[wrapped.end() :], int(wrapped[1] or wrapped[2])
    elif output.startswith('{"output":') and "exit_code" in as_dict(as_dict(inner := loads(output)).get("metadata")):
        output, code = whole or as_text(inner["output"]), inner["metadata"]["exit_code"]
    elif whole and STILL_RUNNING.match(output):
        output, code = whole, event.get("exit_code")
    images = tuple(filter(None, (from_url(block.get("image_url")) for block in dicts(stored))))
    failed = bool(code) or _failed(event) or output.startswith(("Script failed", "apply_patch verification failed"))
    return ToolResult(as_text(payload.call_id), _with_code(output, code), failed, images)


def ran(event: dict[str, Any], has_folder: bool) -> Ran | None:
    """The command or patch that a script ran, from the screen's account of it."""
    call_id = as_text(event.get("id"))
    if event.get("type") == "CommandExecution":
        folder = {"workdir": unquote(as_text(event.get("cwd")).removeprefix("file://"))} if has_folder else {}
        call = tool_call(call_id, "exec_command", {"cmd": command_line(event.get("command"))} | folder)
        output = _with_code(as_text(event.get("aggregated_output")), event.get("exit_code"))
    elif event.get("type") == "FileChange":
        call = tool_call(call_id, "apply_patch", _patch(as_dict(event.get("changes"))))
        output = as_text(event.get("stdout")) + as_text(event.get("stderr")) or as_text(event.get("status"))
    else:
        return None
    return call, ToolResult(call_id, output, _failed(event))


def adds_nothing(script: ToolCall, payload: Payload, steps: list[Ran]) -> bool:
    """Whether `steps` are all that a script did and printed, so that they can stand in its place."""
    used = set(re.findall(r"\btools\.(\w+)", as_text(script.input.get("input"))))
    printed = texts(payload.output)
    if not steps or used - {"exec_command", "apply_patch"} or len(printed) < len(dicts(payload.output)):
        return False
    head, _, first = (printed or [""])[0].partition("Output:\n")
    return head.startswith("Script completed") and all(
        text == "{}" or '{"chunk_id":' in text[:200] or any(text.strip() in result.output for _, result in steps)
        for text in (first, *printed[1:])
    )


def _failed(event: dict[str, Any]) -> bool:
    return event.get("status") in ("failed", "declined") or bool(event.get("exit_code"))


def _with_code(output: str, code: object) -> str:
    return f"Exit code {code}\n{output}" if code else output


def _patch(changes: dict[str, Any]) -> str:
    lines = ["*** Begin Patch"]
    for path, change in changes.items():
        kind, moved = as_dict(change).get("type"), as_dict(change).get("move_path")
        if kind == "add":
            content = as_text(change.get("content")).removesuffix("\n")
            lines += [f"*** Add File: {path}", *(f"+{line}" for line in content.split("\n"))]
        elif kind == "delete":
            lines.append(f"*** Delete File: {path}")
        else:
            diff = as_text(as_dict(change).get("unified_diff")).removesuffix("\n").split("\n")
            lines += [f"*** Update File: {path}", *([f"*** Move to: {moved}"] if moved else [])]
            lines += ["@@" if line.startswith("@@") else line for line in diff if not line.startswith("\\")]
    return "\n".join([*lines, "*** End Patch\n"])
