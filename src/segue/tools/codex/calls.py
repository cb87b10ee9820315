"""Work out what Codex's calls really did, by combining the model's items with the screen's events.

The model's copy of an output is cut short, while the screen's event has all of it. In "code mode" the model makes
only one kind of call, a script, and the commands and patches that the script ran appear in events alone.
"""

import re
from typing import Any, NamedTuple
from urllib.parse import unquote

from segue.conversation.calls import command_line, tool_call
from segue.conversation.images import from_url
from segue.conversation.model import ToolCall, ToolResult
from segue.core.coerce import as_dict, as_text, dicts
from segue.core.jsonl import loads
from segue.tools.codex.records import Payload, texts

SCRIPT_CALL = "exec"
SCRIPT_TOOL_USE = re.compile(r"\btools\.(\w+)")
TOOLS_WITH_EVENTS = frozenset({"exec_command", "apply_patch"})
CHUNK_KEY_WITHIN = 200  # characters

# The lines that Codex puts before a command's output, in either of two forms.
OUTPUT_HEADER = re.compile(
    r"(?:Chunk ID: \w+\nWall time: [^\n]*\nProcess exited with code (?P<process_code>-?\d+)"
    r"|Exit code: (?P<exit_code>-?\d+)\nWall time: [^\n]*)\n"
    r"(?:(?:Original token count|Total output lines): \d+\n)?Output:\n"
)
STILL_RUNNING = re.compile(r"Chunk ID: \w+\nWall time: [^\n]*\nProcess running")
FAILURE_OPENINGS = ("Script failed", "apply_patch verification failed")


class ScriptAction(NamedTuple):
    """A command or a patch that a script ran."""

    call: ToolCall
    result: ToolResult


def call_of(payload: Payload) -> ToolCall:
    """Turn a call item into a call. A built-in call has no name, and is named after its type."""
    name = as_text(payload.name) or as_text(payload.type).removesuffix("_call")
    namespace = as_text(payload.namespace)
    if namespace.startswith("mcp__"):
        name = f"{namespace.rstrip('_')}__{name}"
    arguments = payload.arguments or payload.input or payload.action
    return tool_call(payload.call_id or payload.id, name, arguments)


def result_of(payload: Payload, event: dict[str, Any]) -> ToolResult:
    """Turn an output item into a result. `event` is what the screen showed of the same call, and may be empty."""
    stored = payload.output
    if isinstance(stored, dict):
        stored = stored.get("content")
    text = as_text(stored) or "\n".join(texts(stored))
    output, exit_code = _output_and_exit_code(text, event)
    images = [from_url(block.get("image_url")) for block in dicts(stored)]
    return ToolResult(
        call_id=as_text(payload.call_id),
        output=_with_exit_code(output, exit_code),
        is_error=bool(exit_code) or _has_failed(event) or output.startswith(FAILURE_OPENINGS),
        images=tuple(filter(None, images)),
    )


def screen_event(payload: Payload) -> dict[str, Any]:
    """Return what an event says about a call. An older `exec_command_end` event is given the newer form."""
    if payload.type == "exec_command_end":
        return {
            "id": payload.call_id,
            "aggregated_output": payload.aggregated_output,
            "exit_code": payload.exit_code,
        }
    return as_dict(payload.item)


def script_action(event: dict[str, Any], names_folder: bool) -> ScriptAction | None:
    """Rebuild the command or patch that a script ran from the screen's event. Returns None for other events.

    A command keeps its folder only if `names_folder` says that the script chose one.
    """
    call_id = as_text(event.get("id"))
    kind = event.get("type")
    if kind == "CommandExecution":
        arguments = {"cmd": command_line(event.get("command"))}
        if names_folder:
            folder_url = as_text(event.get("cwd"))
            arguments["workdir"] = unquote(folder_url.removeprefix("file://"))
        call = tool_call(call_id, "exec_command", arguments)
        output = _with_exit_code(as_text(event.get("aggregated_output")), event.get("exit_code"))
    elif kind == "FileChange":
        call = tool_call(call_id, "apply_patch", _patch(as_dict(event.get("changes"))))
        printed = as_text(event.get("stdout")) + as_text(event.get("stderr"))
        output = printed or as_text(event.get("status"))
    else:
        return None
    result = ToolResult(call_id=call_id, output=output, is_error=_has_failed(event))
    return ScriptAction(call, result)


def is_redundant(script: ToolCall, output_item: Payload, actions: list[ScriptAction]) -> bool:
    """Say whether `actions` cover all that a script did and printed, so that they can replace it."""
    source = as_text(script.input.get("input"))
    tools_used = set(SCRIPT_TOOL_USE.findall(source))
    if not actions or not tools_used <= TOOLS_WITH_EVENTS:
        return False
    printed = texts(output_item.output)
    has_other_blocks = len(printed) < len(dicts(output_item.output))  # such as images
    if not printed or has_other_blocks:
        return False
    header, _, first_output = printed[0].partition("Output:\n")
    if not header.startswith("Script completed"):
        return False
    return all(_repeats_an_action(text, actions) for text in (first_output, *printed[1:]))


def _repeats_an_action(printed: str, actions: list[ScriptAction]) -> bool:
    """Say whether text that a script printed is only the result of one of its actions."""
    is_patch_result = printed == "{}"
    is_command_result = '{"chunk_id":' in printed[:CHUNK_KEY_WITHIN]
    if is_patch_result or is_command_result:
        return True
    return any(printed.strip() in action.result.output for action in actions)


def _output_and_exit_code(text: str, event: dict[str, Any]) -> tuple[str, object]:
    """Take a command's output and exit code out of Codex's wrapping. The screen's uncut output is preferred."""
    uncut = as_text(event.get("aggregated_output"))
    if header := OUTPUT_HEADER.match(text):
        exit_code = int(header["process_code"] or header["exit_code"])
        return uncut or text[header.end() :], exit_code
    if text.startswith('{"output":'):  # older versions wrap the output in JSON
        wrapper = as_dict(loads(text))
        metadata = as_dict(wrapper.get("metadata"))
        if "exit_code" in metadata:
            return uncut or as_text(wrapper["output"]), metadata["exit_code"]
    if uncut and STILL_RUNNING.match(text):
        return uncut, event.get("exit_code")
    return text, None


def _has_failed(event: dict[str, Any]) -> bool:
    return event.get("status") in ("failed", "declined") or bool(event.get("exit_code"))


def _with_exit_code(output: str, exit_code: object) -> str:
    return f"Exit code {exit_code}\n{output}" if exit_code else output


def _patch(changes: dict[str, Any]) -> str:
    """Write a `FileChange` event's changes in the format of `apply_patch`."""
    lines = ["*** Begin Patch"]
    for path, change in changes.items():
        lines += _patch_lines(path, as_dict(change))
    lines.append("*** End Patch\n")
    return "\n".join(lines)


def _patch_lines(path: str, change: dict[str, Any]) -> list[str]:
    """Return the lines of a patch that add, delete or update one file."""
    if change.get("type") == "delete":
        return [f"*** Delete File: {path}"]
    if change.get("type") == "add":
        content = as_text(change.get("content")).removesuffix("\n")
        added = [f"+{line}" for line in content.split("\n")]
        return [f"*** Add File: {path}", *added]

    lines = [f"*** Update File: {path}"]
    if new_path := change.get("move_path"):
        lines.append(f"*** Move to: {new_path}")
    diff = as_text(change.get("unified_diff")).removesuffix("\n")
    for line in diff.split("\n"):
        if line.startswith("@@"):  # this format has no line numbers
            lines.append("@@")
        elif not line.startswith("\\"):  # "\ No newline at end of file"
            lines.append(line)
    return lines
