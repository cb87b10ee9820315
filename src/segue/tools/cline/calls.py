"""Read Cline's calls. One call may run several commands or read several files, with a result for each."""

import shlex

from msgspec.structs import replace

from segue.conversation.calls import tool_call
from segue.conversation.model import CallKind, ToolCall
from segue.core.coerce import as_dict, as_list, as_text

SHELL = "run_commands"
READ = "read_files"
EDITOR = "editor"
OWN_KINDS: dict[str, CallKind] = {SHELL: "shell", READ: "read", "search_codebase": "search", "fetch_web_content": "web"}


def split_call(call_id: str, name: object, arguments: object) -> list[ToolCall]:
    """Return a call for each command or file in a stored call, because other tools take only one at a time."""
    call = tool_call(call_id, name, arguments)
    call = replace(call, kind=_kind(call))
    inputs = []
    if name == SHELL:
        inputs = [{"command": command} for command in commands_in(arguments)]
    elif name == READ:
        inputs = [as_dict(file) or {"path": file} for file in as_list(call.input.get("files"))]

    calls = []
    for number, call_input in enumerate(inputs, start=1):
        numbered_id = call_id if number == 1 else f"{call_id}_{number}"
        calls.append(replace(call, id=numbered_id, input=call_input))
    return calls or [call]


def commands_in(value: object) -> list[str]:
    """Return the commands in the arguments of a `run_commands` call, in any of the shapes that Cline accepts."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, list):
        return [command for item in value for command in commands_in(item)]
    fields = as_dict(value)
    if "commands" in fields:
        return commands_in(fields["commands"])
    command = as_text(fields.get("command") or fields.get("cmd"))
    if program_arguments := as_list(fields.get("args")):
        command = shlex.join([command, *map(str, program_arguments)])
    return [command] if command else []


def _kind(call: ToolCall) -> CallKind:
    if call.name != EDITOR:
        return OWN_KINDS.get(call.name, call.kind)
    changes_existing_file = call.input.get("old_text") or call.input.get("insert_line")
    return "edit" if changes_existing_file else "write"
