"""Read the calls of one of Copilot's rounds, and their results."""

from typing import Any

from msgspec.structs import replace

from segue.conversation.calls import tool_call
from segue.conversation.model import CallKind, ToolCall, ToolResult
from segue.core.coerce import as_dict, as_text, dicts

OWN_KINDS: dict[str, CallKind] = {
    "run_in_terminal": "shell",
    "create_file": "write",
    "replace_string_in_file": "edit",
    "multi_replace_string_in_file": "edit",
    "insert_edit_into_file": "edit",
    "file_search": "search",
    "semantic_search": "search",
    "fetch_webpage": "web",
    "runSubagent": "agent",
    "manage_todo_list": "plan",
}
TODO_STATES = {"not-started": "pending", "in-progress": "in_progress"}


def call_of(call_id: object, name: object, arguments: object) -> ToolCall:
    """Build a call, with its kind. A todo list is put in the form that other tools use."""
    call = tool_call(call_id, name, arguments)
    call = replace(call, kind=OWN_KINDS.get(call.name, call.kind))
    if call.kind == "plan" and "todoList" in call.input:
        return replace(call, input={"todos": [_todo(item) for item in dicts(call.input["todoList"])]})
    return call


def calls_and_results(
    stored_round: dict[str, Any], stored_results: dict[str, Any]
) -> tuple[list[ToolCall], list[ToolResult]]:
    """Return a round's calls and their results. A call with several replacements becomes a call for each."""
    calls = []
    results = []
    for stored in dicts(stored_round.get("toolCalls")):
        whole = call_of(stored.get("id"), stored.get("name"), stored.get("arguments"))
        items = dicts(as_dict(stored_results.get(whole.id)).get("content"))
        output = "\n".join(_output(item.get("value")) for item in items)
        for call in _one_for_each_replacement(whole):
            calls.append(call)
            if whole.id in stored_results:
                results.append(ToolResult(call.id, output))
    return calls, results


def _one_for_each_replacement(call: ToolCall) -> list[ToolCall]:
    replacements = dicts(call.input.get("replacements")) if call.kind == "edit" else []
    calls = [replace(call, id=f"{call.id}_{number}", input=each) for number, each in enumerate(replacements, start=1)]
    return calls or [call]


def _todo(item: dict[str, Any]) -> dict[str, str]:
    state = as_text(item.get("status"))
    return {"content": as_text(item.get("title")), "status": TODO_STATES.get(state, state)}


def _output(value: object) -> str:
    """Return the text of a result, which is either plain or a tree of the pieces of a prompt."""
    if isinstance(value, str):
        return value
    pieces: list[str] = []
    waiting = [as_dict(as_dict(value).get("node"))]
    while waiting:
        node = waiting.pop()
        if text := as_text(node.get("text")):
            if node.get("lineBreakBefore") and pieces and not pieces[-1].endswith("\n"):
                pieces.append("\n")
            pieces.append(text)
        waiting += reversed(dicts(node.get("children")))
    return "".join(pieces)
